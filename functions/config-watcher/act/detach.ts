import type { V1ReplicaSet } from "@kubernetes/client-node";
import type { Kubernetes } from "../../platform/kubernetes/client.ts";
import { failedWith } from "../../platform/kubernetes/errors.ts";
import { evictPod } from "../../platform/kubernetes/eviction.ts";
import { addressOf, pods } from "../../platform/kubernetes/resources.ts";
import { surplusOf } from "../analyze/pods/surplus.ts";
import { CONTROLLER, DETACHED_LABEL, HASH_LABEL, isAttached, type OwnerRef, type Pod } from "../model.ts";
import { isReplicaSet } from "../observe/owners.ts";
import { toAnyPod } from "../observe/pod.ts";
import { replicaSet } from "../workloads/replica-set.ts";

const LOWEST_COST = { "controller.kubernetes.io/pod-deletion-cost": "-2147483647" };

/**
 * Takes a Pod out of its ReplicaSet, which stays among its owners. The Deployment becomes its controller, so that
 * nothing adopts it, and drains, budgets and policies see a managed Pod. False if the Pod is gone.
 */
export function detachPod(
  kubernetes: Kubernetes,
  namespace: string,
  pod: Pod,
  { apiVersion, kind, name, uid }: OwnerRef,
): Promise<boolean> {
  return patchPod(kubernetes, namespace, pod, {
    labels: { [HASH_LABEL]: null, [DETACHED_LABEL]: pod.templateHash },
    ownerReferences: [
      { uid: pod.controller?.uid, controller: false },
      { apiVersion, kind, name, uid, controller: true },
    ],
  });
}

/** With no ReplicaSet left to go back to, it is of a template that the Deployment has dropped, and would run for ever. */
export function reattachPod(kubernetes: Kubernetes, namespace: string, pod: Pod): Promise<boolean> {
  const { controller, keeper } = pod;
  if (keeper !== undefined && controller?.uid === keeper) return evictPod(kubernetes, namespace, pod);
  return patchPod(kubernetes, namespace, pod, {
    labels: { [HASH_LABEL]: pod.templateHash, [DETACHED_LABEL]: null },
    ownerReferences: controller && [
      { uid: controller.uid, controller: true },
      ...(keeper ? [{ uid: keeper, $patch: "delete" }] : []),
    ],
  });
}

/**
 * Comes before reattaching. A ReplicaSet with too many Pods prefers to remove one that shares its node, so it could
 * keep a replacement that is Ready between crashes and remove an old Pod. The lowest deletion cost outranks that.
 */
export async function markReplacements(
  kubernetes: Kubernetes,
  namespace: string,
  returning: Pod[],
): Promise<void> {
  for (const uid of new Set(returning.map(({ controller }) => controller?.uid))) {
    const own = returning.filter(({ controller }) => controller?.uid === uid);
    const { controller, templateHash } = own[0] ?? {};
    if (!controller || !isReplicaSet(controller)) continue;
    try {
      const [set, listed] = await Promise.all([
        kubernetes.get(addressOf<V1ReplicaSet>(replicaSet.type, namespace, controller.name)),
        kubernetes.list(pods(namespace), { labelSelector: `${HASH_LABEL}=${templateHash}` }),
      ]);
      const attached = listed
        .map((pod) => toAnyPod(pod))
        .filter((pod) => pod.controller?.uid === uid && isAttached(pod));
      for (const { name } of surplusOf(attached, own, set?.spec?.replicas ?? 0))
        await kubernetes.patch(pods(namespace, name), { metadata: { annotations: LOWEST_COST } }, CONTROLLER);
    } catch (error) {
      // A Pod that stays detached would be worse than leaving the choice to the ReplicaSet.
      if (!failedWith(error, "notFound", "denied", "forbidden")) throw error;
    }
  }
}

async function patchPod(
  kubernetes: Kubernetes,
  namespace: string,
  pod: Pod,
  fields: object,
): Promise<boolean> {
  // The version keeps a late or repeated patch from undoing whatever has been decided since.
  const metadata = { resourceVersion: pod.resourceVersion, ...fields };
  try {
    await kubernetes.patch(pods(namespace, pod.name), { metadata }, CONTROLLER, "strategic");
    return true;
  } catch (error) {
    if (failedWith(error, "notFound")) return false;
    throw error;
  }
}
