import { MINUTE } from "../../../functions/platform/duration.ts";
import { faultOf } from "../values.ts";
import { describe, type Disruption } from "./disruption.ts";
import type { ObjectHistory } from "./object-history.ts";
import { GIVES_WAY_AFTER, isJudged, newPods } from "./trial.ts";
import { IN_FLIGHT, type Witness, type WorkloadHistory } from "./witness.ts";

// The copies of one content share one canary and one halt, and learn nothing else of each other.

/** A try that has shown nothing in 10 minutes holds up no other copy. */
const HOLDS_FOR = 9 * MINUTE;

/** For the first write to a workload for a copy's newest change. */
export function checkCopies(
  witness: Witness,
  disruption: Disruption,
  object: ObjectHistory,
  isFix: boolean,
): void {
  const { now } = witness;
  const { current } = object;
  const { value } = current;
  if (current !== object.change) return;
  const tolerated = witness.schedule.sharedMaxFailures ?? 0;
  const all = witness.copiesOf(object);
  // A reload that comes before its files proves the content before.
  const isMisled = ({ versions }: ObjectHistory): boolean =>
    versions.some(
      (version) =>
        version.value === value &&
        version.hasLateFiles &&
        witness.workloads.some(({ name, spec }) => spec.reload && version.attempts.has(name)),
    );
  const others = all.filter(
    (copy) =>
      copy !== object &&
      copy.change === copy.current &&
      copy.current.value === value &&
      !copy.current.isCancelled,
  );
  const triedOn = (copy: ObjectHistory): WorkloadHistory[] =>
    witness.workloads.filter(
      (workload) =>
        faultOf(value, workload.name) &&
        isJudged(copy.current, workload) &&
        copy.current.attempts.get(workload.name)?.isOwn,
    );

  const failed = others.filter((copy) =>
    triedOn(copy).some(({ name }) => (copy.current.failures.get(name) ?? Infinity) < now - IN_FLIGHT),
  );
  // Another object's restart can only know of a halt that has been declared.
  const isDeclared =
    (current.told.get(`RestartHalted ${disruption.workload.name}`) ?? Infinity) < now - IN_FLIGHT;
  if (failed.length > tolerated && (disruption.reasons.length === 1 || isDeclared))
    witness.report(
      "shared-halt-ignored",
      `${describe(disruption)}, though ${value} has failed in ${namesOf(failed)}.`,
    );

  const isProven = all.some((copy) => copy.proofs.has(value) || isMisled(copy));
  if (isFix || isProven || object.spec.noCanary || disruption.reasons.length > 1 || !faultOf(value)) return;
  // It has its place already, and its own canary decides which of its workloads go.
  if (current.attempts.size > 0) return;
  const trying = others.filter(
    (copy) =>
      copy.exists &&
      copy.pausedSince === Infinity &&
      triedOn(copy).some((workload) => {
        const at = copy.current.attempts.get(workload.name)?.at ?? 0;
        const startedBy = Math.min(at + GIVES_WAY_AFTER, now - IN_FLIGHT);
        return (
          now - at < HOLDS_FOR &&
          newPods(copy, copy.current, workload).some(({ startedAt }) => startedAt < startedBy)
        );
      }),
  );
  if (trying.length > tolerated)
    witness.report(
      "second-copy",
      `${describe(disruption)}, though ${value} has reached ${namesOf(trying)} and is not proven.`,
    );
}

/** For the words of an Event on that object. */
export function checkDiscretion(witness: Witness, object: ObjectHistory, words: Set<string>): void {
  const foreign = [...witness.schedule.objects, ...witness.schedule.workloads]
    .filter(({ namespace }) => namespace !== object.spec.namespace)
    .flatMap(({ name, namespace = "" }) => [name, namespace])
    .find((word) => word && words.has(word));
  if (foreign) witness.report("other-team-named", `An Event on ${object.name} names ${foreign}.`);
}

function namesOf(copies: ObjectHistory[]): string {
  return copies.map(({ name }) => name).join(" and ");
}
