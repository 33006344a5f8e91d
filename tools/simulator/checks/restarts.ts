import { formatDuration, HOUR, MINUTE, SECOND } from "../../../functions/platform/duration.ts";
import { WINDOW } from "../schedule.ts";
import { describe, type Disruption } from "./disruption.ts";
import { IN_FLIGHT, type Witness } from "./witness.ts";

// No needless restart, and none before its time.

/** An instance can store that a workload has begun, and die. Its first Pod then goes at a later sweep. */
const AFTER_DEATH = 11 * MINUTE;

export function checkNeed(witness: Witness, disruption: Disruption): void {
  const { verb, workload, pod, reasons } = disruption;
  const { now } = witness;
  // Giving up a surge removes a replacement that is not available yet.
  if (!pod.isAvailable(now) && workload.pods.some((each) => each.isLive && each.isDetached)) return;
  if (reasons.length > 0) {
    if (reasons.every((object) => witness.pausedFor(object) > IN_FLIGHT))
      witness.report("pause-ignored", `${describe(disruption)} under a pause.`);
    return;
  }
  // A patch is for all of the Pods. Any that is stale or broken is cause enough, even if it has just gone.
  const hasCause = workload.pods.some(
    (each) => each.leftAt > now - IN_FLIGHT && (each.holdsBadValue || witness.reasonsFor(each).length > 0),
  );
  if (verb !== "patch" || !hasCause)
    witness.report(
      "needless-restart",
      `${describe(disruption)}, though no pending change is newer than the Pod.`,
    );
}

/** Whether no restart that is pending has come to the workload yet. A further edit does not send it back to the gates. */
export function isUntouched(witness: Witness, { workload }: Pick<Disruption, "workload">): boolean {
  return witness.objects.every(
    ({ name, pendingSince }) => !workload.spec.reads.includes(name) || workload.attemptedAt < pendingSince,
  );
}

export function checkGates(witness: Witness, disruption: Disruption): void {
  const { workload, reasons } = disruption;
  const since = Math.min(...reasons.map(({ pendingSince }) => pendingSince));
  // Gates protect only Pods that serve.
  const wasBroken = workload.pods.some(({ hasReadBadValue, leftAt }) => hasReadBadValue && leftAt >= since);
  if (since === Infinity || wasBroken || !isUntouched(witness, disruption) || !witness.isHealthy(workload))
    return;
  const gate = closedGate(witness, disruption, since);
  if (gate) witness.report("gate-passed", `${describe(disruption)}, though ${gate}.`);
}

function closedGate(witness: Witness, { workload, reasons }: Disruption, since: number): string | undefined {
  const { now, schedule } = witness;
  const { window, interval = 0, order = 0 } = workload.spec;
  const slack = witness.faultAt >= since ? AFTER_DEATH : IN_FLIGHT;
  const sinceOpening = (now - WINDOW.opens * MINUTE) % HOUR;
  if (window && sinceOpening > (WINDOW.closes - WINDOW.opens) * MINUTE + slack) return "its window is closed";
  if (now + AFTER_DEATH < workload.begunAt + interval * SECOND)
    return `its last restart began only ${formatDuration(now - workload.begunAt)} ago`;
  if (witness.faultAt >= since) return undefined;

  const others = witness.workloads.filter(
    (other) => other !== workload && other.pods.every(({ hasReadBadValue }) => !hasReadBadValue),
  );
  const isWaitedFor = reasons.every((object) => {
    const isRevert = object.versions.filter(({ value }) => value === object.change?.value).length > 1;
    return (
      !isRevert &&
      others.some(
        (other) =>
          (other.spec.order ?? 0) < order &&
          other.shakenAt < now - IN_FLIGHT &&
          other.pods.some(
            (pod) =>
              pod.isReady &&
              Math.max(pod.createdAt, pod.hurriedAt) < (object.change?.editedAt ?? 0) &&
              witness.reasonsFor(pod).includes(object),
          ),
      )
    );
  });
  if (isWaitedFor) return "a workload of a lower order is unfinished";

  const busy = others.filter(
    (other) =>
      other.attemptedAt > Math.max(now - 50 * SECOND, witness.steppedAt) &&
      // A Pod that has crashed is replaced without a slot.
      !other.pods.some(({ wasKilled, leftAt }) => wasKilled && leftAt >= since && leftAt < Infinity) &&
      !other.hasLackedRoom &&
      !witness.hasBudget(other) &&
      other.pods.some(
        (pod) =>
          pod.isReady && witness.reasonsFor(pod).some(({ change }) => change?.attempts.has(other.name)),
      ) &&
      other.pods.some((pod) => pod.isLive && !pod.wasEverReady),
  );
  return busy.length >= (schedule.cap ?? Infinity)
    ? `the cap is taken up by ${busy.map(({ name }) => name).join(" and ")}`
    : undefined;
}
