import * as v from "valibot";
import { formatDuration, HOUR, MINUTE, SECOND } from "../../../functions/platform/duration.ts";
import { parseJson } from "../../../functions/platform/json.ts";
import type { KubernetesEvent } from "../cluster/cluster.ts";
import { faultOf } from "../values.ts";
import { checkDiscretion } from "./copies.ts";
import { excused } from "./exemptions.ts";
import { startUpTime } from "./fixes.ts";
import type { ObjectHistory, Version } from "./object-history.ts";
import { checkLoaded } from "./reloads.ts";
import { isStale } from "./staleness.ts";
import { hasStandingFailure, isJudged, isToldAsFailing, isTrying, namesOf, newPods } from "./trial.ts";
import { IN_FLIGHT, type Witness, type WorkloadHistory } from "./witness.ts";

// Nothing is silent, and what is said is true. An Event can be lost when its instance dies.

const EVENTS_LAST = HOUR;
/** One sweep, and a minute to spare. */
const BY_NEXT_SWEEP = 6 * MINUTE;
const RECHECK_AFTER = 2 * MINUTE;
const PENDING_AFTER = 2 * MINUTE;

const status = v.object({ resourceVersion: v.string(), state: v.string() });

export function takeEvent(witness: Witness, event: KubernetesEvent): void {
  const { type, reason, message, involvedObject, metadata } = event;
  const { now } = witness;
  const object = involvedObject.kind === "ConfigMap" ? witness.object(involvedObject.name) : undefined;
  if (!object) return;
  if (type === "Warning" || reason === "RestartQueued" || reason === "RestartDelayed")
    object.lastExplainedAt = now;
  const mayBeLost = excused("lostEvent", witness.faultAt >= object.changedSince);
  if (reason === "UpToDate" && object.isPending && object.settled !== object.newest && !mayBeLost)
    witness.report("silent", `The restart for ${object.name} ended with no Event.`);
  const facts = parseJson(metadata?.annotations?.["k8spatterns.io/status"] ?? "");
  const hasStatus = v.is(status, facts);
  // Once the restart for a value has ended, a further end is about other keys.
  const hadEnded = !object.isPending && object.endedAt >= object.current.write.at;
  if (hasStatus) object.takeStatus(facts, now);
  const version = object.versionAt(hasStatus ? Number(facts.resourceVersion) : Infinity);
  const words = new Set(message.split(/[^\w-]+/));
  checkDiscretion(witness, object, words);
  const named = witness.workloads.filter(({ name }) => words.has(name));
  for (const key of [reason, ...named.map(({ name }) => `${reason} ${name}`)]) version.told.set(key, now);

  if (reason === "JobFailed" && !witness.jobs.some(({ hasFailed }) => hasFailed))
    witness.report("good-pod-blamed", "A Job was reported as failed, and none has.");
  if (reason === "ReplacementFailing" || reason === "ReloadFailed")
    for (const workload of named) takeFailure(witness, object, version, workload, words);
  if (reason === "RestartHalted" && !mayHaveFailed(witness))
    witness.report("good-pod-blamed", `The restart for ${object.name} was halted, and nothing has failed.`);
  const isHindered = ({ hinderedAt }: WorkloadHistory): boolean => hinderedAt > -Infinity;
  if (reason === "RolloutFailed" && !mayHaveFailed(witness) && !named.some(isHindered))
    witness.report(
      "good-pod-blamed",
      `The rollout of ${namesOf(named)} was reported as failed, and nothing holds it up.`,
    );
  // A halt and its cause may be told in either order.
  const isHaltTold = (version.told.get("RestartHalted") ?? -Infinity) > now - IN_FLIGHT;
  if (isHaltTold && version.failures.size > (object.spec.maxFailures ?? 0))
    version.haltedAt = Math.min(version.haltedAt, now);

  if (
    (reason === "RestartCompleted" || reason === "NothingToRestart") &&
    version === object.current &&
    !hadEnded
  )
    checkEnd(witness, object, reason);
}

function mayHaveFailed({ objects, workloads }: Witness): boolean {
  return (
    objects.some(({ exists, versions }) => !exists || versions.some(({ value }) => faultOf(value))) ||
    workloads.some(({ pods }) => pods.some((pod) => excused("otherCause", pod.looksBroken)))
  );
}

function checkEnd(witness: Witness, object: ObjectHistory, reason: string): void {
  const { current } = object;
  if (excused("newContent", current.isAmended || current.isCancelled)) return;
  if (reason === "RestartCompleted") checkLoaded(witness, object);
  for (const workload of witness.workloads) witness.review(workload);
  // The end of a restart opens the gate of a release, so it must wait for the result of any workload that is trying.
  const failed = witness.workloads.find(
    (workload) =>
      faultOf(current.value, workload.name) &&
      (hasStandingFailure(witness, object, workload) ||
        (isTrying(witness, object, workload) &&
          newPods(object, current, workload).length > 0 &&
          !current.hasLateFiles)),
  );
  if (failed && !object.isPending)
    witness.report(
      "completed-while-failing",
      `${object.name} got ${reason}, though ${failed.name} has not passed on ${current.value}.`,
    );
}

function takeFailure(
  witness: Witness,
  object: ObjectHistory,
  change: Version,
  workload: WorkloadHistory,
  words: Set<string>,
): void {
  // A report that is on its way as the content changes is still about the last change.
  const isLate = excused("inFlight", witness.now - change.write.toldAt < IN_FLIGHT);
  const edits = object.versions.filter(
    ({ write, isRequest }) => write.at <= change.write.at && write.wasTold && !isRequest,
  );
  const since = (edits.at(isLate ? -2 : -1)?.write.at ?? 0) - IN_FLIGHT;
  const pods = workload.pods.filter(({ leftAt }) => leftAt >= since);
  const guilty = pods.filter(
    (pod) => excused("eachBlamed", pod.hasReadBadValue) || excused("otherCause", pod.looksBroken),
  );
  const innocent = pods.find(({ name }) => words.has(name) && !guilty.some((pod) => pod.name === name));
  if (innocent || guilty.length === 0)
    witness.report(
      "good-pod-blamed",
      `${innocent?.name ?? workload.name} was reported as failing, and has read only good content.`,
    );
  const isRefused = (workload.spec.reload ?? "watch") !== "watch" && faultOf(change.value) === "crash";
  const hasFailed = newPods(object, change, workload).some(
    (pod) => isRefused || pod.failingFor(witness.now) >= 0,
  );
  if (hasFailed && faultOf(change.value, workload.name) && !change.failures.has(workload.name))
    change.failures.set(workload.name, witness.now);
}

export function checkSilence(witness: Witness): void {
  const { now } = witness;
  for (const object of witness.objects) {
    const { current: change } = object;
    if (object.versions.length === 1 || !object.exists) continue;
    const readers = witness.workloads.filter(({ spec }) => spec.reads.includes(object.name));
    const movedAt = Math.max(
      object.changedSince,
      witness.calmSince,
      ...readers.map(({ pods }) => pods.at(-1)?.createdAt ?? 0),
    );
    // A Pod may take all that its start-up probe allows before anything is amiss.
    const allowance = readers.some(({ spec }) => spec.startUp) ? 30 * MINUTE : 0;
    const isStill = now - movedAt > 10 * MINUTE + BY_NEXT_SWEEP + allowance + startUpTime(witness);
    const mayBeLost = excused("lostEvent", witness.faultAt >= now - EVENTS_LAST);
    const isOpen = readers.some(({ pods }) => pods.some((pod) => isStale(witness, pod, object)));
    if (isStill && (isOpen || object.isPending) && object.lastExplainedAt < now - EVENTS_LAST && !mayBeLost)
      witness.report(
        "silent",
        `The restart for ${object.name} has stood still for ${formatDuration(now - movedAt)}, and no Event says why.`,
      );

    const isFollowed =
      !excused("newContent", change.isCancelled || change.isAmended) && witness.pausedFor(object) < 0;
    if (
      !isFollowed ||
      excused("lostEvent", witness.faultAt >= change.write.at) ||
      now - Math.max(witness.steppedAt, change.write.toldAt) < BY_NEXT_SWEEP
    )
      continue;
    // A release that also changes the template has the workload's own rollout try the content.
    const isReleased = ({ templateAt, editedAt }: WorkloadHistory): boolean =>
      templateAt >= change.write.at &&
      templateAt < change.write.at + (object.spec.restartDelay ?? 0) * SECOND - IN_FLIGHT &&
      editedAt === templateAt;
    for (const workload of readers)
      if (
        isJudged(change, workload) &&
        (object.isPending || change.attempts.get(workload.name)?.isOwn || isReleased(workload))
      )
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
  const dueAt = object.isPending ? now - BY_NEXT_SWEEP : change.endedAt + RECHECK_AFTER - 25_000;
  const isRechecked =
    object.isPending ||
    (now - object.endedAt > RECHECK_AFTER + BY_NEXT_SWEEP - 25_000 &&
      !excused("lateFailure", witness.steppedAt >= object.endedAt));
  const isOwn = change.attempts.get(name)?.isOwn;
  const failing = newPods(object, change, workload).find(
    (pod) => pod.failingFor(now) > now - dueAt && (isOwn || faultOf(change.value, name)),
  );
  // With late files it is the recheck itself that loads the value.
  const isLoadedLate = excused("lateFiles", change.hasLateFiles && workload.spec.reload && !object.isPending);
  const isToldElsewhere = excused(
    "ownCanary",
    !isOwn &&
      workload.spec.reload &&
      witness.objects.some(({ current }) => isToldAsFailing(current, workload)),
  );
  if (failing && isRechecked && !isLoadedLate && !isToldAsFailing(change, workload) && !isToldElsewhere)
    witness.report(
      "failure-unreported",
      `${failing.name} has been failing for ${formatDuration(failing.failingFor(now))}, and no Event says so.`,
    );

  const hasStale = workload.pods.some((pod) => isStale(witness, pod, object));
  const waiting = workload.pods.find(
    (pod) =>
      pod.isLive &&
      pod.readings.length === 0 &&
      pod.createdAt > Math.max(change.write.beginsBy, workload.editedAt) &&
      isOwn &&
      now - pod.createdAt > PENDING_AFTER + BY_NEXT_SWEEP,
  );
  // Another object's restart may have made the Pod, and then tells of it.
  const isToldAsPending = witness.objects.some(({ current: { told } }) =>
    ["ReplacementPending", "SurgeBlocked"].some(
      (reason) => (told.get(`${reason} ${name}`) ?? -Infinity) >= change.write.at,
    ),
  );
  if (waiting && hasStale && !isToldAsFailing(change, workload) && !isToldAsPending)
    witness.report(
      "pending-unreported",
      `${waiting.name} has not started in ${formatDuration(now - waiting.createdAt)}, and no Event says why.`,
    );
}
