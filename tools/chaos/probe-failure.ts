import { setTimeout as sleep } from "node:timers/promises";
import type { V1Pod } from "@kubernetes/client-node";
import type { Kubernetes } from "../../functions/platform/kubernetes/client.ts";
import { failedWith } from "../../functions/platform/kubernetes/errors.ts";
import { pods, type Stored } from "../../functions/platform/kubernetes/resources.ts";

/** Makes a Ready Pod unready for a moment. Its containers keep their start times, as under a real kubelet. */
export async function failProbe(kubernetes: Kubernetes, pod: Stored<V1Pod>, duration: number): Promise<void> {
  await setReady(kubernetes, pod, false);
  await sleep(duration);
  await setReady(kubernetes, pod, true);
}

async function setReady(kubernetes: Kubernetes, pod: Stored<V1Pod>, ready: boolean): Promise<void> {
  const { namespace, name, uid } = pod.metadata;
  const readiness = { status: ready ? "True" : "False", lastTransitionTime: new Date().toISOString() };
  const status = {
    conditions: pod.status?.conditions?.map((each) =>
      each.type.endsWith("Ready") ? { ...each, ...readiness } : each,
    ),
    containerStatuses: pod.status?.containerStatuses?.map((each) => ({ ...each, ready })),
  };
  try {
    await kubernetes.patch(
      { ...pods(namespace, name), subresource: "status" },
      { metadata: { uid }, status },
    );
  } catch (error) {
    // The Pod has been replaced meanwhile, in a StatefulSet under the same name.
    const isRenewed = failedWith(error, "rejected") && error.detail.includes("metadata.uid");
    if (!isRenewed && !failedWith(error, "notFound", "conflict")) throw error;
  }
}
