import type { V1Binding, V1Pod } from "@kubernetes/client-node";
import pLimit from "p-limit";
import type { Kubernetes } from "../../functions/platform/kubernetes/client.ts";
import { failedWith } from "../../functions/platform/kubernetes/errors.ts";
import { addresser, pods, type Stored } from "../../functions/platform/kubernetes/resources.ts";
import type { Labels } from "../../functions/platform/kubernetes/selector.ts";

type Pod = Stored<V1Pod>;

/** Chooses a Pod's node, and waits until there is one. */
export type Scheduler = (pod: Pod, signal: AbortSignal) => Promise<string>;

export const NODES = ["node-1", "node-2", "node-3"];

/** Or two Pods that repel each other could both find the same node free. */
const oneAtATime = pLimit(1);

/** False if no node has room. Without a `scheduler`, it spreads Pods over `NODES`. */
export async function schedule(
  kubernetes: Kubernetes,
  pod: Pod,
  signal: AbortSignal,
  scheduler: Scheduler | undefined,
): Promise<boolean> {
  const { nodeAffinity, podAntiAffinity } = pod.spec?.affinity ?? {};
  // A DaemonSet names its Pod's node in an affinity.
  const terms = nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;
  const chosen = terms?.[0]?.matchFields?.[0]?.values?.[0] ?? (await scheduler?.(pod, signal));
  const repels =
    podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.[0]?.labelSelector?.matchLabels;
  if (chosen || !repels) return bind(kubernetes, pod, chosen ?? spread(pod, NODES));
  return oneAtATime(async () =>
    bind(kubernetes, pod, spread(pod, await nodesWithout(kubernetes, pod, repels))),
  );
}

function spread({ metadata: { uid } }: Pod, nodes: string[]): string | undefined {
  return nodes[Number.parseInt(uid.slice(0, 8), 16) % nodes.length];
}

/** A Pod that is terminating keeps its node until it has gone. */
async function nodesWithout(kubernetes: Kubernetes, { metadata }: Pod, labels: Labels): Promise<string[]> {
  const labelSelector = Object.entries(labels)
    .map((pair) => pair.join("="))
    .join();
  const others = (await kubernetes.list(pods(metadata.namespace), { labelSelector })).filter(
    (other) => other.metadata.uid !== metadata.uid,
  );
  return NODES.filter((node) => !others.some(({ spec }) => spec?.nodeName === node));
}

async function bind(kubernetes: Kubernetes, pod: Pod, node: string | undefined): Promise<boolean> {
  if (node === undefined) return false;
  const { namespace, name, uid } = pod.metadata;
  const address = { ...addresser<V1Binding>("v1", "pods")(namespace, name), subresource: "binding" };
  try {
    await kubernetes.create(address, { metadata: { name, uid }, target: { kind: "Node", name: node } });
  } catch (error) {
    // An earlier attempt worked, and its answer was lost.
    if (!failedWith(error, "conflict") || !error.detail.includes("already assigned")) throw error;
  }
  return true;
}
