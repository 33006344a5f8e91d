import type { ApiServer, Pod, Resources } from "./api-server.ts";
import { createPod, hashOf, isAvailable, isLive, isReady } from "./pods.ts";
import { REVISION_LABEL } from "./stateful-set.ts";

/** Stands for the labels of the Nodes, which the model does not have: how many of them its selector matches. */
export const NODES = "simulator/nodes";
const GENERATION = "deprecated.daemonset.template.generation";

/** A rolling update with a `maxUnavailable` of 1, and no surge. */
export function syncDaemonSet(server: ApiServer, set: Resources["daemonsets"], pods: Pod[]): void {
  const { name, generation, annotations = {} } = set.metadata;
  const { template = {}, minReadySeconds } = set.spec ?? {};
  if (annotations[GENERATION] !== String(generation))
    server.patch("daemonsets", name, { metadata: { annotations: { [GENERATION]: String(generation) } } });
  const nodes = Array.from({ length: Number(annotations[NODES]) }, (_, index) => `node-${index}`);
  const isUp = (pod: Pod): boolean => isAvailable(pod, minReadySeconds, server.clock.now());
  const isUpdated = (pod: Pod): boolean => pod.metadata.labels?.[REVISION_LABEL] === hashOf(template);
  const placed = pods.filter((pod) => nodes.includes(requiredNode(pod) ?? ""));

  server.setStatus("daemonsets", name, {
    observedGeneration: generation,
    desiredNumberScheduled: nodes.length,
    currentNumberScheduled: placed.length,
    updatedNumberScheduled: placed.filter(isUpdated).length,
    numberReady: placed.filter(isReady).length,
    numberAvailable: placed.filter(isUp).length,
    numberMisscheduled: pods.length - placed.length,
  });

  for (const node of nodes.filter((each) => !placed.some((pod) => requiredNode(pod) === each))) {
    const nodeSelectorTerms = [{ matchFields: [{ key: "metadata.name", operator: "In", values: [node] }] }];
    const affinity = {
      nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } },
    };
    const labels = { [REVISION_LABEL]: hashOf(template), "pod-template-generation": String(generation) };
    createPod(server, set, { ...template, spec: { containers: [], ...template.spec, affinity } }, { labels });
  }
  const old = placed.filter((pod) => isLive(pod) && !isUpdated(pod));
  const going = [
    ...pods.filter((pod) => !placed.includes(pod)),
    ...(placed.filter(isUp).length === nodes.length ? old.slice(0, 1) : old.filter((pod) => !isUp(pod))),
  ];
  for (const pod of going) server.delete("pods", pod.metadata.name);
}

export function requiredNode({ spec }: Pod): string | undefined {
  const required = spec?.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
  return required?.nodeSelectorTerms[0]?.matchFields?.[0]?.values?.[0];
}
