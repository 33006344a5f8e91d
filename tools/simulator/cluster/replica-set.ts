import { HASH_LABEL } from "../../../functions/config-watcher/model.ts";
import type { ApiServer, Pod, Resources } from "./api-server.ts";
import { controlledBy, controllerUid, createPod, isAvailable, isLive, isReady, readySince } from "./pods.ts";

/** `related` are all the Pods of its Deployment. */
export function syncReplicaSet(
  server: ApiServer,
  replicaSet: Resources["replicasets"],
  related: Pod[],
): void {
  const { metadata, spec } = replicaSet;
  const { replicas = 1, template = {}, minReadySeconds } = spec ?? {};
  const now = server.clock.now();
  const live = related.filter(isLive);
  const pods = live.filter((pod) => claim(server, replicaSet, pod));
  for (let count = pods.length; count < replicas; count++) createPod(server, replicaSet, template);
  if (pods.length > replicas)
    for (const pod of firstToGo(pods, live, now).slice(0, pods.length - replicas))
      server.delete("pods", pod.metadata.name);
  server.setStatus("replicasets", metadata.name, {
    observedGeneration: metadata.generation,
    replicas: pods.length,
    readyReplicas: pods.filter(isReady).length,
    availableReplicas: pods.filter((pod) => isAvailable(pod, minReadySeconds, now)).length,
  });
}

/** Adopts a Pod that matches and has no controller, and releases one of its own that no longer matches. */
function claim(server: ApiServer, replicaSet: Resources["replicasets"], pod: Pod): boolean {
  const { uid, labels } = replicaSet.metadata;
  const matches = pod.metadata.labels?.[HASH_LABEL] === labels?.[HASH_LABEL];
  const controller = controllerUid(pod);
  const setOwner = (owner: object): unknown =>
    server.patch("pods", pod.metadata.name, { metadata: { ownerReferences: [owner] } }, "cluster", true);
  if (controller === uid && !matches) setOwner({ uid, $patch: "delete" });
  if (controller === undefined && matches) setOwner(controlledBy(replicaSet));
  return matches && (controller ?? uid) === uid;
}

/** Kubernetes' order, in which ages count only by their powers of two. */
function firstToGo(pods: Pod[], related: Pod[], now: number): Pod[] {
  const age = (since = now): number => Math.floor(Math.log2(Math.max(1, now - since) * 1e6));
  const rank = (pod: Pod): number[] => [
    Number(pod.spec?.nodeName !== undefined),
    Number(pod.status?.phase === "Running"),
    Number(isReady(pod)),
    Number(pod.metadata.annotations?.["controller.kubernetes.io/pod-deletion-cost"] ?? 0),
    -related.filter(({ spec }) => spec?.nodeName === pod.spec?.nodeName).length,
    age(readySince(pod)),
    -Math.max(0, ...(pod.status?.containerStatuses ?? []).map(({ restartCount }) => restartCount)),
    age(Date.parse(pod.metadata.creationTimestamp)),
    Number.parseInt(pod.metadata.uid, 16),
  ];
  return pods
    .map((pod) => ({ pod, rank: rank(pod) }))
    .sort((a, b) => a.rank.map((each, index) => each - (b.rank[index] ?? 0)).find(Boolean) ?? 0)
    .map(({ pod }) => pod);
}
