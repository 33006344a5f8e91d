import { MINUTE, SECOND } from "../../../functions/platform/duration.ts";
import { excused } from "./exemptions.ts";
import { keysReadBy } from "../values.ts";
import type { ObjectHistory, Version } from "./object-history.ts";
import type { PodHistory } from "./pod-history.ts";
import { IN_FLIGHT, type Witness, type WorkloadHistory } from "./witness.ts";

// How one version has fared on one workload.

/** A little under the minute after which a canary that has started no container gives way. */
export const GIVES_WAY_AFTER = 55 * SECOND;

/** The live Pods that were created after that version began, whoever made them. */
export function bornFor({ name }: ObjectHistory, version: Version, workload: WorkloadHistory): PodHistory[] {
  const attempt = version.attempts.get(workload.name);
  const since = Math.min(version.write.beginsBy, attempt?.isOwn ? attempt.at : Infinity);
  return workload.pods.filter((pod) => pod.isLive && pod.createdAt >= since && pod.reads.includes(name));
}

/** Those that are evidence beyond doubt: made or reloaded for that version, and on its content. */
export function newPods(object: ObjectHistory, version: Version, workload: WorkloadHistory): PodHistory[] {
  const born = bornFor(object, version, workload);
  return workload.pods.filter(
    (pod) =>
      pod.isLive &&
      (version.called.has(pod) ||
        (pod.holds(object.name, version.value) &&
          (born.includes(pod) || pod.hurriedAt >= version.write.toldAt))),
  );
}

/** Whether the workload can be taken to have begun on that version. */
export function mayHaveBegun({ write, attempts }: Version, { name, pods }: WorkloadHistory): boolean {
  const isNew = (pod: PodHistory): boolean => Math.max(pod.createdAt, pod.hurriedAt) >= write.at;
  return excused("begun", attempts.has(name)) || excused("evidence", pods.some(isNew));
}

/** Whether what becomes of its new Pods tells about the content. */
export function isJudged(version: Version, { name, strategy, troubledAt, pods }: WorkloadHistory): boolean {
  const attempt = version.attempts.get(name);
  const wasHealthy =
    attempt?.wasHealthy ?? (version.wereHealthy.has(name) && troubledAt < version.write.at - MINUTE);
  const isOlderAndBroken = ({ createdAt, badReadings }: PodHistory): boolean =>
    createdAt < version.write.at && badReadings.some(({ value }) => value !== version.value);
  return (
    !excused("noCanary", strategy === "delete") &&
    !excused("unhealthyBefore", !wasHealthy) &&
    !excused(
      "brokenBeforeTurn",
      !attempt?.isOwn && pods.some((pod) => pod.leftAt > version.write.at && isOlderAndBroken(pod)),
    )
  );
}

/** It had no Pod as the restart began to follow its workloads, and the namespace's Pods may not have been listed since. */
function isUnnoticed(
  { now }: Witness,
  { write, attempts }: Version,
  { name, pods }: WorkloadHistory,
): boolean {
  const since = pods.filter(({ leftAt }) => leftAt > Math.min(write.toldAt, now));
  const firstAt = Math.min(...since.map(({ createdAt }) => createdAt));
  return excused("newWorkload", !attempts.has(name) && firstAt > write.at && now < firstAt + 4 * MINUTE);
}

/** It takes a canary's place beyond doubt, from the write that began it until it has passed or given way. */
export function isTrying(witness: Witness, object: ObjectHistory, workload: WorkloadHistory): boolean {
  const { now, cluster } = witness;
  const { current } = object;
  const { name } = workload;
  if (!isJudged(current, workload) || current.passed.has(name) || cluster.desired(name) === 0) return false;
  if (isUnnoticed(witness, current, workload)) return false;
  const attempt = current.attempts.get(name);
  const born = bornFor(object, current, workload);
  const since = Math.min(
    attempt?.at ?? Infinity,
    ...workload.pods.map(({ createdAt }) => (createdAt >= current.write.at ? createdAt : Infinity)),
  );
  const hasStarted = (pod: PodHistory): boolean =>
    pod.createdAt < now - IN_FLIGHT &&
    pod.startedAt < since + GIVES_WAY_AFTER &&
    pod.holds(object.name, current.value);
  if (born.some(hasStarted)) return true;
  if (excused("givesWay", workload.hinderedAt >= current.write.at || witness.isHindered(workload)))
    return false;
  if (!attempt?.isOwn || Math.max(workload.editedAt, witness.pausedAt) >= attempt.at) return false;
  const hasLostPod = !workload.spec.reload && witness.readyIn(name) < cluster.desired(name);
  return hasLostPod || !excused("givesWay", now >= since + GIVES_WAY_AFTER);
}

/** The most workloads that the restarter can have seen to pass. */
export function mayHavePassed(
  { workloads }: Witness,
  { passed, attempts, hasLateFiles }: Version,
): WorkloadHistory[] {
  return workloads.filter(
    ({ name, spec }) =>
      passed.has(name) || excused("lateFiles", hasLateFiles && spec.reload && attempts.has(name)),
  );
}

export function isToldAsFailing({ told }: Version, { name }: WorkloadHistory): boolean {
  return told.has(`ReplacementFailing ${name}`) || told.has(`ReloadFailed ${name}`);
}

/** Its failure on the current version is told, and nothing has cleared it. */
export function hasStandingFailure(
  witness: Witness,
  object: ObjectHistory,
  workload: WorkloadHistory,
): boolean {
  const { current } = object;
  const { name, spec, pods } = workload;
  const mayBeCleared =
    !pods.some(({ isLive }) => isLive) &&
    witness.objects.some(
      (other) => other !== object && spec.reads.includes(other.name) && other.newest.at > current.write.at,
    );
  return (
    isJudged(current, workload) &&
    (current.failures.get(name) ?? Infinity) < witness.now - IN_FLIGHT &&
    !excused("lateFiles", current.hasLateFiles && spec.reload) &&
    !excused("staysBlamed", mayBeCleared)
  );
}

/** A good content may be blamed for a bad one beside it, by a workload that has no Pod left to clear it with. */
export function mayStayBlamed(witness: Witness, object: ObjectHistory): boolean {
  const { name, current, versions, exists } = object;
  const copies = witness.copiesOf(object);
  const isDeletedCopy = !exists && copies.length > 0;
  const holdsAny = ({ value }: Version): boolean =>
    [object, ...copies].some((each) => each.exists && each.isPending && each.current.value === value);
  const cannotRetry = (workload: WorkloadHistory): boolean =>
    isDeletedCopy || excused("retryBehindJob", waitsForHaltedJob(witness, object, workload));
  const isBlamedBy = (version: Version, workload: WorkloadHistory): boolean =>
    (cannotRetry(workload) || witness.cluster.desired(workload.name) === 0) &&
    isToldAsFailing(version, workload) &&
    workload.pods.some(
      (pod) =>
        (pod.hasReadBadValue || pod.wasHurt) &&
        pod.reads.includes(name) &&
        pod.leftAt >= version.write.at &&
        (cannotRetry(workload) || !isUndone(witness, object, workload, pod)),
    );
  return (isDeletedCopy ? versions : [current]).some((version) =>
    excused(
      "staysBlamed",
      holdsAny(version) && witness.workloads.some((workload) => isBlamedBy(version, workload)),
    ),
  );
}

/** It has no broken Pod left to replace, and a Job of a lower order waits for a workload that the halt holds. */
function waitsForHaltedJob(witness: Witness, object: ObjectHistory, workload: WorkloadHistory): boolean {
  const { reads = [], order = 0 } = witness.schedule.cronJob ?? {};
  const isHeldAhead = ({ name, spec }: WorkloadHistory): boolean =>
    (spec.order ?? 0) < order && object.current.told.has(`RestartHalted ${name}`);
  return (
    reads.includes(object.name) &&
    order < (workload.spec.order ?? 0) &&
    witness.isHealthy(workload) &&
    witness.workloads.some(isHeldAhead)
  );
}

/** Since the Pod went, another object has returned from the value that broke it to the one that the workload began on. */
function isUndone(
  witness: Witness,
  object: ObjectHistory,
  workload: WorkloadHistory,
  pod: PodHistory,
): boolean {
  const bad = pod.badReadings;
  if (pod.wasHurt || bad.length === 0 || !witness.cluster.workload(workload.name)) return false;
  return bad.every((reading) => {
    const other = witness.object(reading.object);
    const [first, broken, back, ...later] = other?.versions ?? [];
    return (
      other !== object &&
      other?.exists &&
      broken?.write.wasTold &&
      first &&
      back?.value === first.value &&
      keysReadBy(workload.spec).every((key) => first.write.data[key] === other.newest.data[key]) &&
      later.length === 0 &&
      (back?.write.at ?? 0) > pod.leftAt + IN_FLIGHT
    );
  });
}

export function namesOf(named: { name: string }[]): string {
  return named.map(({ name }) => name).join(" and ");
}
