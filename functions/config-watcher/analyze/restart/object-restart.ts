import type { WorkloadStatus } from "../../state/workload-record.ts";
import { scale } from "../../annotations/amount.ts";
import type { Policy } from "../../annotations/object.ts";
import { allowedUnavailable, maxUnavailableOf } from "../pods/availability.ts";
import { failureEvent } from "../workload/diagnosis.ts";
import { availableIn, desiredIn, isBroken, isHealthy, isProven } from "../workload/capacity.ts";
import { maxSurgeOf } from "../workload/strategies/choice.ts";
import { changeOf, type Group, hasBegun } from "../workload/workload-restart.ts";

/** How one change is faring across all of an object's workloads. */
export interface Fleet {
  /** Those whose replacements are failing, leaving out any that were unhealthy before. */
  failing: Group[];
  maxFailures: number;
  /** For each proven workload, the change that it has proved. */
  proofs: string[];
  /** Those in flight that are neither proven nor failing. */
  unproven: Group[];
  /** Those that a higher `restartOrder` still waits for, the lowest first. */
  unfinished: Group[];
  /** The slots that have been given out in this same plan. */
  admitted: number;
}

/** `finished` are the statuses of the workloads that have left the groups. */
export function surveyFleet(groups: Group[], finished: WorkloadStatus[], policy: Policy, now: number): Fleet {
  const judged = groups.filter(({ strategy, status }) => strategy !== "delete" && !status?.wasUnhealthy);
  const failing = judged.filter(
    (group) =>
      (hasBegun(group) || group.fresh.length > 0 || group.status?.failedFor) && failureEvent(group, now),
  );
  return {
    failing,
    maxFailures: policy.maxFailures ? scale(policy.maxFailures, groups.length + finished.length) : 0,
    proofs: [
      ...finished.flatMap(({ provenFor }) => provenFor ?? []),
      ...groups.filter((group) => isProven(group, now) && !failing.includes(group)).map(changeOf),
    ],
    unproven: judged.filter(
      (group) => hasBegun(group) && !isProven(group, now) && !failing.includes(group) && !isTurnedDown(group),
    ),
    unfinished: groups
      .filter((group) => !isFinishedForOrder(group, now))
      .sort((a, b) => orderOf(a) - orderOf(b)),
    admitted: 0,
  };
}

/** One that went first while unhealthy may fail for reasons of its own, so it holds up no healthy one of its order. */
export function fleetFor(group: Group, fleet: Fleet, now: number): Fleet {
  if (!isHealthy(group, now)) return fleet;
  const counts = (other: Group): boolean => !other.status?.standIn || orderOf(other) !== orderOf(group);
  return { ...fleet, failing: fleet.failing.filter(counts), unproven: fleet.unproven.filter(counts) };
}

/** Its patch has been undone, or its Pod will not stop, so no new Pod will come of it. */
function isTurnedDown({ status, workload, fresh }: Group): boolean {
  const hasFailed =
    status?.blockers?.some(({ reason }) => reason === "RolloutFailed" || reason === "PodStuck") ?? false;
  return hasFailed && fresh.length === 0 && !workload?.spec?.pastDeadline;
}

export function isHalted({ failing, maxFailures }: Fleet): boolean {
  return failing.length > maxFailures;
}

/** New content clears every proof, so only those of this workload's change, or of a later one, count. */
export function provenFor(group: Group, { proofs }: Fleet): number {
  const position = (id: string): number => group.changes.findIndex((change) => change.id === id);
  return proofs.filter((id) => position(id) >= position(changeOf(group))).length;
}

/** One that is unhealthy for reasons of its own tells nothing about the content. It is the canary only if none is better. */
export function isBystander(group: Group, fleet: Fleet, now: number): boolean {
  return (
    !isHealthy(group, now) &&
    !isBroken(group) &&
    (group.policy.canary === false || provenFor(group, fleet) > 0)
  );
}

export function orderOf({ policy }: Group): number {
  return policy.restartOrder ?? 0;
}

function isFinishedForOrder(group: Group, now: number): boolean {
  const before = Math.min(group.status?.availableBefore ?? Infinity, desiredIn(group, now));
  return group.stale.length === 0 && availableIn(group, now) >= before;
}

/** The order in which workloads are offered the canary's place, and free slots. */
export function bestFirst(groups: Group[], now: number): Group[] {
  const ranked = groups.map((group) => {
    const hasFailed =
      group.superseded.some(({ trouble }) => trouble) || group.status?.failedFor !== undefined;
    const urgency = hasBegun(group) ? 0 : !isBroken(group) ? 3 : hasFailed ? 1 : 2;
    return {
      group,
      rank: [
        urgency,
        orderOf(group),
        Number(!isHealthy(group, now)),
        shareAtRisk(group, now),
        -desiredIn(group, now),
      ],
    };
  });
  const compare = (a: number[], b: number[]): number =>
    a.map((each, index) => each - (b[index] ?? 0)).find(Boolean) ?? 0;
  return ranked.sort((a, b) => compare(a.rank, b.rank)).map(({ group }) => group);
}

/** The share of its Pods that a bad value would cost: none under surge, and all of a single replica under evict. */
function shareAtRisk(group: Group, now: number): number {
  const { workload, policy, strategy } = group;
  if (!workload || strategy === "delete" || workload.spec?.recreate) return 1;
  if (strategy === "surge") return 0;
  const lost =
    strategy === "rollout" && maxSurgeOf(workload) > 0
      ? allowedUnavailable(workload, {})
      : maxUnavailableOf(workload, policy);
  return lost / Math.max(1, desiredIn(group, now));
}
