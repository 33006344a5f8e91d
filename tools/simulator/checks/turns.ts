import { isDeepStrictEqual } from "node:util";
import { formatDuration, HOUR, MINUTE, SECOND } from "../../../functions/platform/duration.ts";
import { SWEEP_EVERY, WINDOW } from "../schedule.ts";
import { faultOf } from "../values.ts";
import { describe, type Disruption } from "./disruption.ts";
import { excused } from "./exemptions.ts";
import type { ObjectHistory } from "./object-history.ts";
import type { PodHistory } from "./pod-history.ts";
import { isStale, reasonsFor } from "./staleness.ts";
import { bornFor, mayHaveBegun } from "./trial.ts";
import { IN_FLIGHT, type Witness, type WorkloadHistory } from "./witness.ts";

// Each workload gets its turn. These checks look only at runs in which nothing else could hold one.

/** The minute in which a canary gives way, or the longest delay, and half a minute to spare. */
export const TO_GO_ON = 90 * SECOND;
/** A little under the minute that a replacement gets. */
const RUN_OF_EDITS = 50 * SECOND;

/** Only this object has changed, to good content, and no fault, pause, cap, Job or copy has a say. */
export function isUndisturbed(witness: Witness, object: ObjectHistory): boolean {
  const { cap, shared, cronJob } = witness.schedule;
  const since = object.changedSince;
  return (
    !(cap ?? shared ?? cronJob) &&
    object.exists &&
    witness.cluster.hasRoom &&
    Math.max(witness.faultAt, witness.pausedAt, object.cancelledAt) < since - SWEEP_EVERY &&
    witness.pausedFor(object) < 0 &&
    !object.current.isAmended &&
    witness.objects.every(
      (each) =>
        (each === object || each.changedSince === Infinity) &&
        each.versions.every(({ value, isRequest }) => !faultOf(value) && !isRequest),
    )
  );
}

/** It is healthy and stale, and has not begun. */
function isWaiting(witness: Witness, object: ObjectHistory, workload: WorkloadHistory): boolean {
  return (
    !object.touched.has(workload.name) &&
    !workload.spec.interval &&
    !witness.hasBudget(workload) &&
    !witness.isHindered(workload) &&
    witness.isSettled(workload) &&
    workload.shakenAt < object.changedSince - MINUTE &&
    workload.pods.every(({ createdAt }) => createdAt < object.changedSince) &&
    workload.pods.some((pod) => isStale(witness, pod, object))
  );
}

/** A workload that has passed, has given way or was unhealthy before holds up no healthy one. */
export function checkHeld(witness: Witness): void {
  const { now, workloads } = witness;
  for (const object of witness.objects) {
    const { current } = object;
    if (now < Math.max(current.write.toldAt, witness.steppedAt) + TO_GO_ON) continue;
    if (object.changedSince !== current.write.at || !isUndisturbed(witness, object)) continue;
    const readers = workloads.filter(({ spec }) => spec.reads.includes(object.name));
    if (readers.some(({ spec }) => spec.order)) continue;
    const sinceOpening = (now - WINDOW.opens * MINUTE) % HOUR;
    const isOpen =
      sinceOpening > SWEEP_EVERY + MINUTE && sinceOpening < (WINDOW.closes - WINDOW.opens) * MINUTE;
    const held = readers.find((each) => (isOpen || !each.spec.window) && isWaiting(witness, object, each));
    if (held && readers.every((other) => holdsNoOne(witness, object, other)))
      witness.report(
        "held-for-nothing",
        `${held.name} has not begun ${formatDuration(now - current.write.at)} after the edit, though no workload is trying it.`,
      );
  }
}

/** A workload that has begun goes on once its Pods are available, whatever is still terminating, and even after a stall. */
export function checkGoesOn(witness: Witness): void {
  const { now } = witness;
  for (const object of witness.objects.filter((each) => isUndisturbed(witness, each))) {
    const { current } = object;
    const readers = witness.workloads.filter(({ spec }) => spec.reads.includes(object.name));
    for (const workload of readers) {
      const { name, spec, pods } = workload;
      const attempt = current.attempts.get(name);
      if (!attempt?.isOwn || spec.kind || spec.reload || workload.hasHadBudget) continue;
      // A broken Pod is replaced behind a closed gate too, and that is no beginning.
      if (excused("broken", !attempt.wasHealthy && (spec.window ?? spec.interval ?? spec.order))) continue;
      if (spec.recreate || (readers.length > 1 && !current.passed.has(name))) continue;
      // A restart that has stalled may wait for a sweep.
      const since =
        now - TO_GO_ON - (workload.hinderedAt >= object.changedSince || spec.startUp ? SWEEP_EVERY : 0);
      const isIdle =
        Math.max(workload.attemptedAt, witness.steppedAt) < since &&
        witness.isHealthy(workload) &&
        pods.every((pod) => !pod.isLive || pod.isAvailable(since));
      if (isIdle && pods.some((pod) => isStale(witness, pod, object)))
        witness.report(
          "stands-still",
          `${name} has stale Pods, and all of its Pods are available, but none has gone for ${formatDuration(now - workload.attemptedAt)}.`,
        );
    }
  }
}

function holdsNoOne(witness: Witness, object: ObjectHistory, workload: WorkloadHistory): boolean {
  const { now, cluster } = witness;
  const { current } = object;
  const { name, spec, pods } = workload;
  if (!mayHaveBegun(current, workload)) return true;
  if (cluster.outages.get(name) === "database" && !spec.noProbe)
    return workload.hinderedAt < current.write.at - MINUTE;
  if (
    witness.isHindered(workload) ||
    pods.some(({ wasHurt }) => wasHurt) ||
    workload.shakenAt >= current.write.at
  )
    return false;
  // An app has loaded the content before it answers, and only the answer shows that.
  const toAnswer = (spec.reloadTakes ?? 0) * SECOND;
  if (current.passed.has(name)) return (current.passed.get(name) ?? now) + toAnswer < now - TO_GO_ON;
  return (
    (current.attempts.get(name)?.at ?? now) < now - TO_GO_ON &&
    !spec.reload &&
    witness.readyIn(name) >= cluster.desired(name) &&
    pods.every(
      ({ createdAt, hasRun }) => createdAt < current.write.at || (!hasRun && createdAt < now - TO_GO_ON),
    ) &&
    bornFor(object, current, workload).every(({ isReady }) => !isReady)
  );
}

/** For a workload's first write for a version. Among equals, the one that has been stale longest goes first. */
export function checkTurn(witness: Witness, disruption: Disruption, object: ObjectHistory): void {
  const { workload } = disruption;
  const { current } = object;
  if (!isUndisturbed(witness, object) || workload.spec.reload || !witness.isSettled(workload)) return;
  // It has been through a whole restart since the others became stale, and the restarter has had time to see that.
  const first = object.versions.find(({ write }) => write.at === object.changedSince);
  const isRenewed = (pod: PodHistory): boolean =>
    pod.createdAt >= (first?.write.beginsBy ?? Infinity) && pod.isAvailable(current.write.at - IN_FLIGHT);
  const values = new Set(object.versions.map(({ value }) => value));
  if (values.size < object.versions.length || !workload.pods.every((pod) => !pod.isLive || isRenewed(pod)))
    return;
  const waiting = witness.workloads.filter(
    (other) =>
      isDeepStrictEqual({ ...other.spec, name: workload.name }, workload.spec) &&
      workload.shakenAt < object.changedSince &&
      witness.cluster.desired(other.name) === witness.cluster.desired(workload.name) &&
      isWaiting(witness, object, other),
  );
  if (waiting.length === 0) return;
  // Those that are let in together are written to in any order.
  witness.cluster.clock.later(IN_FLIGHT, () => {
    const older = waiting.find(({ name }) => !object.touched.has(name));
    if (older && object.current === current && witness.calmSince <= current.write.at)
      witness.report(
        "out-of-turn",
        `${describe(disruption)} for ${current.value}, though ${older.name} has been stale for longer.`,
      );
  });
}

/** For the eviction of a Pod that is starting. In a run of edits, the replacement of such a Pod gets a minute. */
export function checkTimeToStart(witness: Witness, workload: WorkloadHistory, pod: PodHistory): void {
  const { now } = witness;
  const [object, ...others] = reasonsFor(witness, pod);
  if (!object || others.length > 0 || pod.wasEverReady || now - pod.createdAt > RUN_OF_EDITS) return;
  if (!isUndisturbed(witness, object) || workload.shakenAt >= object.changedSince) return;
  const [first, second, third] = object.versions.slice(-3);
  if (!first || !second || !third || third.write.at - first.write.at > RUN_OF_EDITS) return;
  const isPrompt = [first, second, third].every(({ write }) => write.readAt < write.at + IN_FLIGHT);
  const attempt = second.attempts.get(workload.name);
  const followsOne = workload.pods.some((each) => !each.wasEverReady && each.leftAt === attempt?.at);
  if (isPrompt && followsOne && pod.createdAt > (attempt?.at ?? now) && !second.passed.has(workload.name))
    witness.report(
      "no-time-to-start",
      `${pod.name} was evicted ${formatDuration(now - pod.createdAt)} into its start, for the third edit in a row.`,
    );
}
