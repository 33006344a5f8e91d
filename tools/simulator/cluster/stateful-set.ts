import type { ApiServer, Pod, Resources } from "./api-server.ts";
import { createPod, hashOf, isAvailable, isLive, isReady } from "./pods.ts";

export const REVISION_LABEL = "controller-revision-hash";

/** `OrderedReady`: one Pod at a time, and nothing while any is unavailable, not even one that an update would mend. */
export function syncStatefulSet(server: ApiServer, set: Resources["statefulsets"], pods: Pod[]): void {
  const { name, generation } = set.metadata;
  const { replicas = 1, template = {}, minReadySeconds } = set.spec ?? {};
  const revision = `${name}-${hashOf(template)}`;
  const isUp = (pod: Pod): boolean => isAvailable(pod, minReadySeconds, server.clock.now());
  const isUpdated = (pod: Pod): boolean => pod.metadata.labels?.[REVISION_LABEL] === revision;
  const ordinalOf = (pod: Pod): number => Number(pod.metadata.name.slice(name.length + 1));

  server.setStatus("statefulsets", name, {
    observedGeneration: generation,
    replicas: pods.length,
    readyReplicas: pods.filter(isReady).length,
    availableReplicas: pods.filter(isUp).length,
    updatedReplicas: pods.filter((pod) => isLive(pod) && isUpdated(pod)).length,
    currentRevision: pods.every(isUpdated) ? revision : set.status?.currentRevision,
    updateRevision: revision,
  });

  for (let ordinal = 0; ordinal < replicas; ordinal++) {
    const pod = pods.find((each) => ordinalOf(each) === ordinal);
    if (!pod)
      return createPod(server, set, template, {
        name: `${name}-${ordinal}`,
        labels: { [REVISION_LABEL]: revision },
      });
    if (!isUp(pod)) return;
  }
  const next = pods
    .toSorted((a, b) => ordinalOf(b) - ordinalOf(a))
    .find((pod) => ordinalOf(pod) >= replicas || !isUpdated(pod));
  if (next) server.delete("pods", next.metadata.name);
}
