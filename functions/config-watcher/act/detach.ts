import { Kubernetes } from "../../platform/kubernetes/client.ts";
import { failedWith } from "../../platform/kubernetes/errors.ts";
import { pods } from "../../platform/kubernetes/resources.ts";
import { CONTROLLER, DETACHED_LABEL, HASH_LABEL, type Pod } from "../model.ts";

/**
 * Takes a Pod out of its ReplicaSet. Its owner reference stays, as one that is not a controller's, so that deleting
 * the Deployment still collects it. False if the Pod is gone.
 */
export function detachPod(kubernetes: Kubernetes, namespace: string, pod: Pod): Promise<boolean> {
  return relabel(
    kubernetes,
    namespace,
    pod,
    { [HASH_LABEL]: null, [DETACHED_LABEL]: pod.templateHash },
    false,
  );
}

/** The ReplicaSet would adopt it by itself, but until then it would look like a Pod that nothing recreates. */
export function reattachPod(kubernetes: Kubernetes, namespace: string, pod: Pod): Promise<boolean> {
  return relabel(
    kubernetes,
    namespace,
    pod,
    { [HASH_LABEL]: pod.templateHash, [DETACHED_LABEL]: null },
    true,
  );
}

async function relabel(
  kubernetes: Kubernetes,
  namespace: string,
  pod: Pod,
  labels: object,
  controller: boolean,
): Promise<boolean> {
  const ownerReferences = pod.controller && [{ uid: pod.controller.uid, controller }];
  // The version keeps a late or repeated patch from undoing whatever has been decided since.
  const metadata = { resourceVersion: pod.resourceVersion, labels, ownerReferences };
  try {
    await kubernetes.patch(pods(namespace, pod.name), { metadata }, CONTROLLER, "strategic");
    return true;
  } catch (error) {
    if (failedWith(error, "notFound")) return false;
    throw error;
  }
}
