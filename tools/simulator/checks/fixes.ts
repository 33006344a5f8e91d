import { formatDuration, MINUTE, SECOND } from "../../../functions/platform/duration.ts";
import { faultOf } from "../values.ts";
import type { ObjectHistory } from "./object-history.ts";
import type { Witness, WorkloadHistory } from "./witness.ts";

// A fix gets in. A pause, a delay, a budget and a lack of room may hold it, and so may any content that is still bad.

/** Two sweeps: one to resume after a step that sends no event, and one to spare. */
const PATIENCE = 11 * MINUTE;
const AT_ONCE = 10 * SECOND;

function isFree(witness: Witness, workload: WorkloadHistory): boolean {
  return (
    witness.cluster.hasRoom &&
    !witness.hasBudget(workload) &&
    witness.objects.every(
      (object) =>
        !faultOf(object.current.value) && witness.pausedFor(object) < 0 && !witness.mayStayBlamed(object),
    )
  );
}

/** The longest that one new Pod of each workload takes to become available, one after the other. */
export function startUpTime({ workloads }: Witness): number {
  const seconds = workloads.map(({ spec }) =>
    [
      spec.pull,
      spec.init,
      spec.startUp,
      spec.readinessGate,
      spec.minReady,
      spec.minReadySeconds,
      spec.stop,
    ].reduce<number>((total, part = 0) => total + part, 15),
  );
  return seconds.reduce((total, each) => total + each, 0) * SECOND;
}

export function checkFixes(witness: Witness): void {
  const { now } = witness;
  // One workload may still go first.
  const patience = PATIENCE + startUpTime(witness);
  for (const workload of witness.workloads.filter((each) => isFree(witness, each))) {
    const since = Math.max(witness.calmSince, workload.attemptedAt, workload.pods.at(-1)?.createdAt ?? 0);
    const broken = workload.pods.find(
      (pod) =>
        pod.failingFor(now) > patience &&
        // Only the recheck, after the whole restart, makes up for late files.
        !witness.reasonsFor(pod).some(({ name, current }) => pod.mounts(name) && current.hasLateFiles) &&
        witness
          .reasonsFor(pod)
          .some(({ name }) =>
            pod.readings.some(({ object, value }) => object === name && faultOf(value, workload.name)),
          ),
    );
    if (broken && now - since > patience)
      witness.report(
        "fix-waits",
        `${broken.name} is broken, and nothing has been done for ${formatDuration(now - since)} after the fix.`,
      );
  }
}

/** For the moment at which a change is recorded. */
export function expectQuickFix(witness: Witness, object: ObjectHistory): void {
  const { now, cluster } = witness;
  const superseded = object.changes.at(-2);
  if (!superseded || object.spec.restartDelay || object.pendingSince > superseded.recordedAt) return;
  // An instance that has died may still hold the object's lock.
  if (witness.faultAt >= superseded.recordedAt) return;
  // The fix may be blamed for a container that was killed in another namespace.
  const wasKilled = witness.workloads.some(({ pods }) => pods.some((pod) => pod.wasKilled));
  if (wasKilled && witness.copiesOf(object).length > 0) return;
  for (const workload of witness.workloads) {
    if (workload.strategy === "rollout" || workload.spec.recreate || !isFree(witness, workload)) continue;
    const attempt = superseded.attempts.get(workload.name);
    // In a run of edits, a replacement of such a Pod is left to finish starting.
    const isRun = workload.pods.some(
      (pod) => !pod.isLive && !pod.leftAvailable && pod.leftAt >= object.pendingSince,
    );
    // Another object that was blamed beside it may hold the workload until that is cleared.
    const isHeld = witness.objects.some(
      ({ name, isPending, change }) =>
        name !== object.name &&
        isPending &&
        workload.spec.reads.includes(name) &&
        change?.told.has("RestartHalted"),
    );
    if (!attempt?.wasHealthy || !attempt.isOwn || isRun || isHeld) continue;
    const pod = workload.pods.find(
      (each) =>
        each.isLive &&
        !each.wasEverReady &&
        each.createdAt >= attempt.at &&
        each.holds(object.name, superseded.value) &&
        each.holdsBadValue,
    );
    if (!pod) continue;
    cluster.clock.later(AT_ONCE, () => {
      if (
        pod.isLive &&
        !pod.wasEverReady &&
        witness.calmSince <= object.current.editedAt &&
        object.current.recordedAt === now &&
        workload.attemptedAt < now
      )
        witness.report(
          "fix-waits-for-start-up",
          `${pod.name} has never been Ready, and still runs 10 s after ${superseded.value} was superseded.`,
        );
    });
  }
}
