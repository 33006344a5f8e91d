import { SECOND } from "../../../functions/platform/duration.ts";
import { faultOf } from "../values.ts";
import { checkCopies } from "./copies.ts";
import { describe, type Disruption } from "./disruption.ts";
import type { ObjectHistory, Version } from "./object-history.ts";
import { GIVES_WAY_AFTER, isJudged, isToldAsFailing, newPods } from "./trial.ts";
import { IN_FLIGHT, type Witness, type WorkloadHistory } from "./witness.ts";

// A bad value reaches one workload. The strategy delete takes no part in this, on either side.

export function checkSpread(witness: Witness, disruption: Disruption): void {
  const { verb, workload, pod, reasons, hasBegun, startsPod } = disruption;
  if (hasBegun || !startsPod || workload.strategy === "delete" || witness.isSupersededAtStart(pod)) return;
  // A patch is the only way to the Pods that need no canary, though it reaches the sound ones too.
  const isFix =
    verb === "patch" &&
    workload.pods.some((each) => (each.isLive && each.holdsBadValue) || witness.isSupersededAtStart(each));
  for (const each of witness.workloads) witness.review(each);
  for (const object of reasons) {
    const { change } = object;
    // A workload that has a good new Pod may finish.
    if (!change || !object.isPending || object.proofs.get(change.value)?.has(workload.name)) continue;
    // A reload that comes before its files proves the content before.
    if (
      change.hasLateFiles &&
      witness.workloads.some(({ name, spec }) => spec.reload && change.attempts.has(name))
    )
      continue;
    // One that has failed may try again, even if it was not the restarter that gave it the new Pod.
    if (isToldAsFailing(change, workload)) continue;
    const others = witness.workloads.filter((other) => other !== workload);
    checkHalt(witness, disruption, object, change, others);
    checkCopies(witness, disruption, object, isFix);
    const { value } = object.current;
    if (isFix || object.spec.noCanary || object.proofs.has(value) || !faultOf(value, workload.name)) continue;
    checkCanary(witness, disruption, object, others);
    checkHold(witness, disruption, object, others);
  }
}

function checkHalt(
  witness: Witness,
  disruption: Disruption,
  object: ObjectHistory,
  change: Version,
  others: WorkloadHistory[],
): void {
  const { now } = witness;
  // Another object's restart can only know of a halt that has been declared.
  if (disruption.reasons.length > 1 && change.haltedAt > now - IN_FLIGHT) return;
  if (change !== object.current) return;
  const failed = others.filter(
    (other) =>
      isJudged(change, other) &&
      faultOf(change.value, other.name) &&
      ((change.failures.get(other.name) ?? Infinity) < now - IN_FLIGHT ||
        (change.attempts.get(other.name)?.isOwn &&
          newPods(object, change, other).some((pod) => pod.failingFor(now) > 25 * SECOND))),
  );
  if (failed.length > (object.spec.maxFailures ?? 0))
    witness.report(
      "halt-ignored",
      `${describe(disruption)}, though ${namesOf(failed)} failed on ${change.value}.`,
    );
}

/** Each object has its own canary, so only what this object's restart alone can have done counts. */
function checkCanary(
  witness: Witness,
  disruption: Disruption,
  object: ObjectHistory,
  others: WorkloadHistory[],
): void {
  const { current } = object;
  if (disruption.reasons.length > 1 || current !== object.change) return;
  const canaries = others.filter((other) => {
    const attempt = current.attempts.get(other.name);
    if (!attempt?.isOwn || !isJudged(current, other)) return false;
    const startedBy = Math.min(attempt.at + GIVES_WAY_AFTER, witness.now - IN_FLIGHT);
    return newPods(object, current, other).some(({ startedAt }) => startedAt < startedBy);
  });
  if (canaries.length > (object.spec.maxFailures ?? 0))
    witness.report(
      "second-canary",
      `${describe(disruption)}, though ${current.value} has reached ${namesOf(canaries)} and is not proven.`,
    );
}

/** The workload that the last content broke is the next canary, unless it cannot be tried. */
function checkHold(
  witness: Witness,
  disruption: Disruption,
  object: ObjectHistory,
  others: WorkloadHistory[],
): void {
  const { current } = object;
  const halted = object.changes.findLast((change) => change !== current);
  if (!halted || halted.haltedAt > witness.now - IN_FLIGHT || halted.haltedAt < object.pendingSince) return;
  if (object.spec.maxFailures || !object.exists || halted.attempts.has(disruption.workload.name)) return;
  // A Pod that something else has added may have failed there too.
  if (disruption.workload.pods.some((pod) => pod.isLive && pod.holdsBadValue)) return;
  const broken = others.filter(
    (other) =>
      halted.failures.has(other.name) &&
      isJudged(halted, other) &&
      witness.cluster.desired(other.name) > 0 &&
      other.pods.some((pod) => pod.leftAt > current.editedAt && pod.hasReadBadValue) &&
      !witness.hasBudget(other) &&
      !other.hasLackedRoom &&
      // Another object's halt may hold it.
      !witness.objects.some(
        (each) => each !== object && other.spec.reads.includes(each.name) && each.isPending,
      ) &&
      !witness.objects.some(
        (each) =>
          other.spec.reads.includes(each.name) && each.exists && faultOf(each.current.value) === "missing",
      ) &&
      ((other.spec.pull ?? 0) + (other.spec.init ?? 0)) * SECOND < GIVES_WAY_AFTER,
  );
  if (broken.length > 0)
    witness.report(
      "hold-lifted",
      `${describe(disruption)}, though ${namesOf(broken)} failed on ${halted.value}, and ${current.value} is not proven.`,
    );
}

function namesOf(workloads: WorkloadHistory[]): string {
  return workloads.map(({ name }) => name).join(" and ");
}
