import { scale } from "../../annotations/amount.ts";
import type { Policy } from "../../annotations/object.ts";
import type { WorkloadStatus } from "../../state/workload-record.ts";
import { availableIn, desiredIn, isBroken, isHealthy, isProven } from "../workload/capacity.ts";
import { failureEvent } from "../workload/diagnosis.ts";
import { STRATEGIES } from "../workload/strategies/strategies.ts";
import { changeOf, hasBegun, type WorkloadRestart } from "../workload/workload-restart.ts";

/** How one change is faring across all of an object's workloads. */
export interface ObjectRestart {
  /** Those whose replacements are failing, leaving out any that were unhealthy before. */
  failing: WorkloadRestart[];
  maxFailures: number;
  /** For each proven workload, the change that it has proved. */
  proofs: string[];
  /** Those in flight that are neither proven nor failing. */
  unproven: WorkloadRestart[];
  /** Those that a higher `restartOrder` still waits for, the lowest first. */
  unfinished: WorkloadRestart[];
  /** The slots that have been given out in this same plan. */
  admitted: number;
}

/** `finished` are the statuses of the workloads that have left the groups. */
export function surveyRestart(
  members: WorkloadRestart[],
  finished: WorkloadStatus[],
  policy: Policy,
  now: number,
): ObjectRestart {
  const judged = members.filter(
    ({ strategy, status }) => STRATEGIES[strategy].takesCanary && !status?.wasUnhealthy,
  );
  const failing = judged.filter(
    (member) =>
      (hasBegun(member) || member.fresh.length > 0 || member.status?.failedFor) && failureEvent(member, now),
  );
  return {
    failing,
    maxFailures: policy.maxFailures ? scale(policy.maxFailures, members.length + finished.length) : 0,
    proofs: [
      ...finished.flatMap(({ provenFor }) => provenFor ?? []),
      ...members.filter((member) => isProven(member, now) && !failing.includes(member)).map(changeOf),
    ],
    unproven: judged.filter(
      (member) =>
        hasBegun(member) && !isProven(member, now) && !failing.includes(member) && !isTurnedDown(member),
    ),
    unfinished: members
      .filter((member) => !isFinishedForOrder(member, now))
      .sort((a, b) => orderOf(a) - orderOf(b)),
    admitted: 0,
  };
}

/** One that went first while unhealthy may fail for reasons of its own, so it holds up no healthy one of its order. */
export function restartSeenBy(member: WorkloadRestart, object: ObjectRestart, now: number): ObjectRestart {
  if (!isHealthy(member, now)) return object;
  const counts = (other: WorkloadRestart): boolean =>
    !other.status?.standIn || orderOf(other) !== orderOf(member);
  return { ...object, failing: object.failing.filter(counts), unproven: object.unproven.filter(counts) };
}

/** Its patch has been undone, or its Pod will not stop, so no new Pod will come of it. */
function isTurnedDown({ status, workload, fresh }: WorkloadRestart): boolean {
  const hasFailed =
    status?.blockers?.some(({ reason }) => reason === "RolloutFailed" || reason === "PodStuck") ?? false;
  return hasFailed && fresh.length === 0 && !workload?.spec?.pastDeadline;
}

export function isHalted({ failing, maxFailures }: ObjectRestart): boolean {
  return failing.length > maxFailures;
}

/** New content clears every proof, so only those of this workload's change, or of a later one, count. */
export function provenFor(member: WorkloadRestart, { proofs }: ObjectRestart): number {
  const position = (id: string): number => member.changes.findIndex((change) => change.id === id);
  return proofs.filter((id) => position(id) >= position(changeOf(member))).length;
}

/** One that is unhealthy for reasons of its own tells nothing about the content. It is the canary only if none is better. */
export function isAlreadyUnhealthy(member: WorkloadRestart, object: ObjectRestart, now: number): boolean {
  return (
    !isHealthy(member, now) &&
    !isBroken(member) &&
    (member.policy.canary === false || provenFor(member, object) > 0)
  );
}

export function orderOf({ policy }: WorkloadRestart): number {
  return policy.restartOrder ?? 0;
}

function isFinishedForOrder(member: WorkloadRestart, now: number): boolean {
  const before = Math.min(member.status?.availableBefore ?? Infinity, desiredIn(member, now));
  return member.stale.length === 0 && availableIn(member, now) >= before;
}

/** The order in which workloads are offered the canary's place, and free slots. */
export function bestFirst(members: WorkloadRestart[], now: number): WorkloadRestart[] {
  const ranked = members.map((member) => {
    const hasFailed =
      member.superseded.some(({ trouble }) => trouble) || member.status?.failedFor !== undefined;
    const urgency = hasBegun(member) ? 0 : !isBroken(member) ? 3 : hasFailed ? 1 : 2;
    return {
      member,
      rank: [
        urgency,
        orderOf(member),
        Number(!isHealthy(member, now)),
        shareAtRisk(member, now),
        -desiredIn(member, now),
      ],
    };
  });
  const compare = (a: number[], b: number[]): number =>
    a.map((each, index) => each - (b[index] ?? 0)).find(Boolean) ?? 0;
  return ranked.sort((a, b) => compare(a.rank, b.rank)).map(({ member }) => member);
}

/** The share of its Pods that a bad value would cost: none under surge, and all of a single replica under evict. */
function shareAtRisk(member: WorkloadRestart, now: number): number {
  const { workload, policy, strategy } = member;
  if (!workload || workload.spec?.recreate) return 1;
  return Math.min(1, STRATEGIES[strategy].atRisk(workload, policy) / Math.max(1, desiredIn(member, now)));
}
