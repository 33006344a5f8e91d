import type { V1Eviction } from "@kubernetes/client-node";
import pLimit from "p-limit";
import type { Kubernetes } from "../../platform/kubernetes/client.ts";
import { failedWith } from "../../platform/kubernetes/errors.ts";
import { type Address, pods } from "../../platform/kubernetes/resources.ts";
import type { Rebuff } from "../analyze/backoff.ts";
import type { Pod } from "../model.ts";
import { rebuffOf } from "./action-errors.ts";

/** Evictions under one budget all update its status, and more than a few at once only conflict. */
const AT_ONCE = 8;

export interface Removal {
  removed: Pod[];
  /** The first refusal, if there was one. */
  rebuff: Rebuff | undefined;
}

/** The UID precondition spares a replacement that has taken the same name, as a StatefulSet's does. */
async function evictPod(kubernetes: Kubernetes, namespace: string, { name, uid }: Pod): Promise<void> {
  const address: Address<V1Eviction> = {
    ...pods(namespace, name),
    subresource: "eviction",
    model: undefined,
  };
  const deleteOptions = { preconditions: { uid } };
  const eviction = {
    apiVersion: "policy/v1",
    kind: "Eviction",
    metadata: { name, namespace },
    deleteOptions,
  };
  // A repeat is for the next look to decide, on fresh facts.
  await kubernetes.create(address, eviction, { retries: 0 });
}

/** The only place where Pods are removed. */
export async function removePods(
  kubernetes: Kubernetes,
  namespace: string,
  targets: Pod[],
  how: "evict" | "delete",
): Promise<Removal> {
  const removal: Removal = { removed: [], rebuff: undefined };
  let pointless = false;
  await pLimit(AT_ONCE).map(targets, async (pod) => {
    if (pointless) return;
    try {
      if (how === "evict") await evictPod(kubernetes, namespace, pod);
      else if (!(await kubernetes.delete(pods(namespace, pod.name), { preconditions: { uid: pod.uid } })))
        return;
      removal.removed.push(pod);
    } catch (error) {
      if (isGone(error)) return;
      const rebuff = rebuffOf(error, `Pod ${pod.name}`, pod);
      if (!removal.rebuff || (rebuff.podUnready && !removal.rebuff.podUnready)) removal.rebuff = rebuff;
      // A webhook may object to this Pod alone, and a budget treats unready Pods apart. The rest would hit them all.
      pointless ||=
        rebuff.reason !== "EvictionDenied" && !(rebuff.reason === "BudgetBlocked" && rebuff.podUnready);
    }
  });
  return removal;
}

function isGone(error: unknown): boolean {
  return failedWith(error, "notFound") || (failedWith(error, "conflict") && /\bUID\b/.test(error.detail));
}
