import pLimit from "p-limit";
import type { Kubernetes } from "../platform/kubernetes/client.ts";
import { ApiError, failedWith } from "../platform/kubernetes/errors.ts";
import { evictPod } from "../platform/kubernetes/eviction.ts";
import { nodes } from "../platform/kubernetes/nodes.ts";
import type { FailedEviction } from "./analyze/drain.ts";
import { APP, type Decision, type Node, type NodePatch, type Observed, type Pod } from "./model.ts";
import type { OpenRecord } from "./store.ts";

const EVICTIONS_AT_ONCE = 8;

/**
 * The Lease was read before the Node, and is swapped before the Node is patched, even if it stays the same.
 * Each write carries the version that was read. So a patch lands only if both were current at one moment, and
 * an instance that has fallen behind can undo nothing.
 */
export async function act(
  kubernetes: Kubernetes,
  save: OpenRecord["save"],
  observed: Observed,
  { record, patch, request }: Decision,
): Promise<void> {
  if (record || patch) await save(record ?? observed.record);
  const change = patch ?? request;
  if (change && observed.node) await patchNode(kubernetes, observed.node, change);
}

async function patchNode(
  kubernetes: Kubernetes,
  { name, resourceVersion }: Node,
  { labels, annotations, unschedulable }: NodePatch,
): Promise<void> {
  const body = { metadata: { resourceVersion, labels, annotations }, spec: { unschedulable } };
  try {
    await kubernetes.patch(nodes(undefined, name), body, APP);
  } catch (error) {
    // The step is stored, and every patch is followed by a reconcile, which reads the Node afresh.
    if (!failedWith(error, "conflict", "notFound")) throw error;
  }
}

export async function evictAll(kubernetes: Kubernetes, pods: Pod[]): Promise<FailedEviction[]> {
  const failures = await pLimit(EVICTIONS_AT_ONCE).map(pods, async (pod) => {
    try {
      await evictPod(kubernetes, pod.namespace, pod);
      return [];
    } catch (error) {
      if (!(error instanceof ApiError) || error.failure === "forbidden") throw error;
      // A conflict is another instance's eviction of the same Pod, or a race for its budget.
      return error.failure === "conflict" ? [] : [{ pod, error }];
    }
  });
  return failures.flat();
}
