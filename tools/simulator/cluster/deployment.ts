import { HASH_LABEL } from "../../../functions/config-watcher/model.ts";
import { SECOND } from "../../../functions/platform/duration.ts";
import { timestamp } from "../clock.ts";
import type { ApiServer, Pod, Resources } from "./api-server.ts";
import { controlledBy, controllerUid, hashOf, scaled } from "./pods.ts";
import { syncReplicaSet } from "./replica-set.ts";

type Deployment = Resources["deployments"];
type ReplicaSet = Resources["replicasets"];
type Status = NonNullable<Deployment["status"]>;

const PROGRESS_DEADLINE = 600 * SECOND;
const DESIRED = "deployment.kubernetes.io/desired-replicas";

const wanted = ({ spec }: ReplicaSet): number => spec?.replicas ?? 0;
const existing = ({ status }: ReplicaSet): number => status?.replicas ?? 0;
const ready = ({ status }: ReplicaSet): number => status?.readyReplicas ?? 0;
const available = ({ status }: ReplicaSet): number => status?.availableReplicas ?? 0;
const sum = (sets: ReplicaSet[], count: (set: ReplicaSet) => number): number =>
  sets.reduce((total, set) => total + count(set), 0);

export function limitsOf({ spec }: Deployment): { maxSurge: number; maxUnavailable: number } {
  const { replicas = 1, strategy } = spec ?? {};
  const { maxSurge = 0, maxUnavailable = 0 } = strategy?.rollingUpdate ?? {};
  return {
    maxSurge: scaled(maxSurge, replicas, Math.ceil),
    maxUnavailable: scaled(maxUnavailable, replicas, Math.floor),
  };
}

/** One step of the Deployment and of its ReplicaSets. Returns when its progress deadline falls, if one runs. */
export function syncDeployment(server: ApiServer, deployment: Deployment, pods: Pod[]): number | undefined {
  const owned = (): ReplicaSet[] =>
    server.list("replicasets").filter((set) => controllerUid(set) === deployment.metadata.uid);
  const version = server.resourceVersion;
  for (const set of owned()) syncReplicaSet(server, set, pods);
  const newest = newestOf(server, deployment);
  const old = owned().filter((set) => set !== newest);
  // A ReplicaSet that has just acted has a status that is about to change, and brings another step.
  if (server.resourceVersion === version) scale(server, deployment, newest, old, pods);
  return writeStatus(server, deployment, newest, [newest, ...old]);
}

function newestOf(server: ApiServer, deployment: Deployment): ReplicaSet {
  const { template = {}, minReadySeconds } = deployment.spec ?? {};
  const name = `${deployment.metadata.name}-${hashOf(template)}`;
  const labels = { ...template.metadata?.labels, [HASH_LABEL]: hashOf(template) };
  return (
    server.get("replicasets", name) ??
    server.create("replicasets", {
      apiVersion: "apps/v1",
      kind: "ReplicaSet",
      metadata: { name, labels, ownerReferences: [controlledBy(deployment)] },
      spec: {
        replicas: 0,
        minReadySeconds,
        selector: { matchLabels: labels },
        template: { ...template, metadata: { ...template.metadata, labels } },
      },
    })
  );
}

function scale(
  server: ApiServer,
  deployment: Deployment,
  newest: ReplicaSet,
  old: ReplicaSet[],
  pods: Pod[],
): void {
  const { replicas = 1, strategy } = deployment.spec ?? {};
  const resize = (set: ReplicaSet, to: number): void => {
    const metadata = { annotations: { [DESIRED]: String(replicas) } };
    server.patch("replicasets", set.metadata.name, { metadata, spec: { replicas: to } });
  };
  const all = [newest, ...old];
  const active = all.filter((set) => wanted(set) > 0);
  const { maxSurge, maxUnavailable } = limitsOf(deployment);
  if (active.some(({ metadata }) => metadata.annotations?.[DESIRED] !== String(replicas))) {
    // In mid-rollout, each ReplicaSet keeps its share, and the last takes what rounding leaves.
    const total = active.length > 1 && replicas > 0 ? replicas + maxSurge : replicas;
    let left = total;
    for (const set of active) {
      const share = Math.min(left, Math.round((wanted(set) * total) / sum(active, wanted)));
      resize(set, set === active.at(-1) ? left : share);
      left -= share;
    }
    return;
  }
  if (strategy?.type === "Recreate") {
    for (const set of active) if (set !== newest) resize(set, 0);
    const hasOldPods = pods.some((pod) => old.some(({ metadata }) => metadata.uid === controllerUid(pod)));
    if (!hasOldPods && wanted(newest) !== replicas) resize(newest, replicas);
    return;
  }
  const room = Math.max(0, replicas + maxSurge - sum(all, wanted));
  const target = Math.min(replicas, wanted(newest) + room);
  if (target !== wanted(newest)) return resize(newest, target);

  const minAvailable = replicas - (maxSurge === 0 ? Math.max(1, maxUnavailable) : maxUnavailable);
  let removable = sum(all, wanted) - minAvailable - (wanted(newest) - available(newest));
  if (removable <= 0) return;
  let spare = Math.max(0, sum(all, (set) => Math.min(available(set), wanted(set))) - minAvailable);
  for (const set of old) {
    const unhealthy = Math.min(removable, Math.max(0, wanted(set) - available(set)));
    const healthy = Math.min(spare, wanted(set) - unhealthy);
    removable -= unhealthy;
    spare -= healthy;
    if (unhealthy + healthy > 0) resize(set, wanted(set) - unhealthy - healthy);
  }
}

function writeStatus(
  server: ApiServer,
  deployment: Deployment,
  newest: ReplicaSet,
  all: ReplicaSet[],
): number | undefined {
  const { metadata, spec, status: before = {} } = deployment;
  const { replicas = 1 } = spec ?? {};
  const now = server.clock.now();
  const counts = {
    observedGeneration: metadata.generation,
    replicas: sum(all, existing),
    updatedReplicas: existing(newest),
    readyReplicas: sum(all, ready),
    availableReplicas: sum(all, available),
  };
  const last = before.conditions?.find(({ type }) => type === "Progressing");
  const message = `ReplicaSet "${newest.metadata.name}"`;
  const isComplete =
    [counts.replicas, counts.updatedReplicas, counts.availableReplicas].every((each) => each === replicas) ||
    (last?.message === message && last.reason === "NewReplicaSetAvailable");
  const hasMoved = last?.message !== message || (!isComplete && hasProgressed(before, counts));
  const lastUpdateTime = (hasMoved ? undefined : last?.lastUpdateTime) ?? timestamp(now);
  const deadline = Date.parse(lastUpdateTime) + PROGRESS_DEADLINE;
  const isLate = !isComplete && now >= deadline;
  const reason = isComplete
    ? "NewReplicaSetAvailable"
    : isLate
      ? "ProgressDeadlineExceeded"
      : "ReplicaSetUpdated";
  const hasEnough = counts.availableReplicas >= replicas - limitsOf(deployment).maxUnavailable;
  server.setStatus("deployments", metadata.name, {
    ...counts,
    conditions: [
      { type: "Available", status: hasEnough ? "True" : "False" },
      { type: "Progressing", status: isLate ? "False" : "True", reason, message, lastUpdateTime },
    ],
  });
  return isComplete || isLate ? undefined : deadline;
}

function hasProgressed(before: Status, after: Status): boolean {
  const measures = ({
    replicas = 0,
    updatedReplicas = 0,
    readyReplicas = 0,
    availableReplicas = 0,
  }: Status) => [updatedReplicas, updatedReplicas - replicas, readyReplicas, availableReplicas];
  const earlier = measures(before);
  return measures(after).some((measure, index) => measure > (earlier[index] ?? 0));
}
