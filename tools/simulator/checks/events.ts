import { formatDuration, HOUR, MINUTE } from "../../../functions/platform/duration.ts";
import type { KubernetesEvent } from "../cluster/cluster.ts";
import { faultOf } from "../values.ts";
import { checkDiscretion } from "./copies.ts";
import { startUpTime } from "./fixes.ts";
import type { ObjectHistory, Version } from "./object-history.ts";
import { checkLoaded } from "./reloads.ts";
import { isJudged, isToldAsFailing, newPods } from "./trial.ts";
import { IN_FLIGHT, type Witness, type WorkloadHistory } from "./witness.ts";

// Nothing is silent, and what is said is true. An Event can be lost when its instance dies.

const EVENTS_LAST = HOUR;
/** One sweep, and a minute to spare. */
const BY_NEXT_SWEEP = 6 * MINUTE;
const RECHECK_AFTER = 2 * MINUTE;
const PENDING_AFTER = 2 * MINUTE;

export function takeEvent(
  witness: Witness,
  { type, reason, message, involvedObject }: KubernetesEvent,
): void {
  const { now } = witness;
  const object = involvedObject.kind === "ConfigMap" ? witness.object(involvedObject.name) : undefined;
  if (!object) return;
  object.lastEventAt = now;
  if (type === "Warning" || reason === "RestartQueued" || reason === "RestartDelayed")
    object.lastExplainedAt = now;
  const { change } = object;
  if (!change) return;
  const words = new Set(message.split(/[^\w-]+/));
  checkDiscretion(witness, object, words);
  const named = witness.workloads.filter(({ name }) => words.has(name));
  for (const key of [reason, ...named.map(({ name }) => `${reason} ${name}`)]) change.told.set(key, now);

  if (reason === "JobFailed" && !witness.jobs.some(({ hasFailed }) => hasFailed))
    witness.report("good-pod-blamed", "A Job was reported as failed, and none has.");
  if (reason === "ReplacementFailing" || reason === "ReloadFailed")
    for (const workload of named) takeFailure(witness, object, change, workload, words);
  // A halt and its cause may be told in either order.
  const isHaltTold = (change.told.get("RestartHalted") ?? -Infinity) > now - IN_FLIGHT;
  if (isHaltTold && change.failures.size > (object.spec.maxFailures ?? 0))
    change.haltedAt = Math.min(change.haltedAt, now);
  if (isHaltTold && change.told.has("JobFailed")) change.jobHaltedAt = Math.min(change.jobHaltedAt, now);
  if (reason === "RestartCompleted") {
    checkLoaded(witness, object);
    for (const workload of witness.workloads) witness.review(workload);
    const failed = witness.workloads.find(
      (workload) =>
        isJudged(change, workload) && (change.failures.get(workload.name) ?? Infinity) < now - IN_FLIGHT,
    );
    if (failed && change === object.current)
      witness.report(
        "completed-while-failing",
        `${object.name} got RestartCompleted, though ${failed.name} failed on ${change.value}.`,
      );
  }
}

function takeFailure(
  witness: Witness,
  object: ObjectHistory,
  change: Version,
  workload: WorkloadHistory,
  words: Set<string>,
): void {
  // A report that is on its way as the content changes is still about the last change.
  const isLate = witness.now - change.recordedAt < IN_FLIGHT;
  const since = ((isLate ? object.changes.at(-2) : undefined) ?? change).editedAt - IN_FLIGHT;
  const pods = workload.pods.filter(({ leftAt }) => leftAt >= since);
  const guilty = pods.filter(({ hasReadBadValue, wasKilled }) => hasReadBadValue || wasKilled);
  const innocent = pods.find(({ name }) => words.has(name) && !guilty.some((pod) => pod.name === name));
  if (innocent || guilty.length === 0)
    witness.report(
      "good-pod-blamed",
      `${innocent?.name ?? workload.name} was reported as failing, and has read only good content.`,
    );
  const isRefused = workload.spec.reload === "http" && faultOf(change.value) === "crash";
  const hasFailed = newPods(object, change, workload).some(
    (pod) => isRefused || pod.failingFor(witness.now) >= 0,
  );
  if (hasFailed && faultOf(change.value, workload.name) && !change.failures.has(workload.name))
    change.failures.set(workload.name, witness.now);
}

/** For the moment at which the function takes a restart out of the record. */
export function expectClosingEvent(witness: Witness, object: ObjectHistory): void {
  const { now } = witness;
  witness.cluster.clock.later(IN_FLIGHT, () => {
    if (object.lastEventAt < now && witness.faultAt < now - IN_FLIGHT)
      witness.report("silent", `The restart for ${object.name} ended with no Event.`);
  });
}

export function checkSilence(witness: Witness): void {
  const { now } = witness;
  for (const object of witness.objects) {
    const { change } = object;
    if (!change || !object.exists) continue;
    const readers = witness.workloads.filter(({ spec }) => spec.reads.includes(object.name));
    const movedAt = Math.max(
      object.pendingSince,
      witness.calmSince,
      ...readers.map(({ pods }) => pods.at(-1)?.createdAt ?? 0),
    );
    // A Pod may take all that its start-up probe allows before anything is amiss.
    const allowance = readers.some(({ spec }) => spec.startUp) ? 30 * MINUTE : 0;
    const isStill = now - movedAt > 10 * MINUTE + BY_NEXT_SWEEP + allowance + startUpTime(witness);
    if (isStill && object.lastExplainedAt < now - EVENTS_LAST && witness.faultAt < now - EVENTS_LAST)
      witness.report(
        "silent",
        `The restart for ${object.name} has stood still for ${formatDuration(now - movedAt)}, and no Event says why.`,
      );

    const isFollowed = change === object.current && !change.isCancelled && witness.pausedFor(object) < 0;
    if (!isFollowed || witness.faultAt >= change.recordedAt || now - witness.steppedAt < BY_NEXT_SWEEP)
      continue;
    for (const workload of readers)
      if (isJudged(change, workload) && change.attempts.get(workload.name)?.isOwn)
        checkReplacements(witness, object, change, workload);
  }
}

function checkReplacements(
  witness: Witness,
  object: ObjectHistory,
  change: Version,
  workload: WorkloadHistory,
): void {
  const { now } = witness;
  const { name } = workload;
  // After its end, a restart answers for what fails by the time of its one recheck.
  const dueAt = object.isPending ? now - BY_NEXT_SWEEP : object.endedAt + RECHECK_AFTER - 25_000;
  const isRechecked = object.isPending || (now - dueAt > BY_NEXT_SWEEP && witness.steppedAt < object.endedAt);
  const failing = newPods(object, change, workload).find((pod) => pod.failingFor(now) > now - dueAt);
  // With late files it is the recheck itself that loads the value.
  const isLoadedLate = change.hasLateFiles && workload.spec.reload && !object.isPending;
  if (failing && isRechecked && !isLoadedLate && !isToldAsFailing(change, workload))
    witness.report(
      "failure-unreported",
      `${failing.name} has been failing for ${formatDuration(failing.failingFor(now))}, and no Event says so.`,
    );

  const hasStale = workload.pods.some(
    (pod) =>
      pod.isLive &&
      witness.reasonsFor(pod).includes(object) &&
      !(pod.mounts(object.name) && pod.holds(object.name, change.value)),
  );
  const waiting = workload.pods.find(
    (pod) =>
      pod.isLive &&
      pod.readings.length === 0 &&
      pod.createdAt > change.cutoffAt &&
      now - pod.createdAt > PENDING_AFTER + BY_NEXT_SWEEP,
  );
  if (
    waiting &&
    hasStale &&
    !isToldAsFailing(change, workload) &&
    !change.told.has(`ReplacementPending ${name}`) &&
    !change.told.has(`SurgeBlocked ${name}`)
  )
    witness.report(
      "pending-unreported",
      `${waiting.name} has not started in ${formatDuration(now - waiting.createdAt)}, and no Event says why.`,
    );
}
