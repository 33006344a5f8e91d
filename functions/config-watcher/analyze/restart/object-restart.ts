import { scale } from "../../annotations/amount.ts";
import type { Policy } from "../../annotations/object.ts";
import type { Restart, Tally } from "../../state/object-record.ts";
import type { WorkloadStatus } from "../../state/workload-record.ts";
import { availableIn, desiredIn, hasLostPods, isHealthy } from "../workload/capacity.ts";
import { startError } from "../workload/diagnosis.ts";
import { isHarmedByEarlierEdit } from "../workload/phase.ts";
import { STRATEGIES } from "../workload/strategies/strategies.ts";
import { hasBegun, type WorkloadRestart } from "../workload/workload-restart.ts";

/** How one change is faring across all of an object's workloads. */
export interface ObjectRestart {
  /** Those whose failure tells against the content. Any that has begun comes first. */
  failing: WorkloadRestart[];
  maxFailures: number;
  /** For each proven workload, the change that it has proved. */
  proofs: string[];
  /** Those that are trying the content. */
  unproven: WorkloadRestart[];
  /** Those that have lost a Ready Pod to an error that keeps its replacement from starting. */
  obstructed: WorkloadRestart[];
  /** Those that a higher `restartOrder` still waits for, the lowest first. */
  unfinished: WorkloadRestart[];
  /** The slots that have been given out in this same plan. */
  admitted: number;
}

/** `finished` are the statuses of the workloads that are members no longer. */
export function surveyRestart(
  members: WorkloadRestart[],
  finished: WorkloadStatus[],
  policy: Policy,
  now: number,
): ObjectRestart {
  const proofs = [
    ...finished.flatMap(({ provenFor }) => provenFor ?? []),
    ...members.filter(({ hasProof, phase }) => hasProof && phase !== "failing").map(({ change }) => change),
  ];
  const judged = members.filter((member) => isJudged(member, { proofs }));
  return {
    failing: judged
      .filter(({ phase }) => phase === "failing")
      .sort((a, b) => Number(hasBegun(b)) - Number(hasBegun(a))),
    maxFailures: policy.maxFailures ? scale(policy.maxFailures, members.length + finished.length) : 0,
    proofs,
    unproven: judged.filter((member) => member.phase === "trying" && mayBeCanary(member)),
    obstructed: members.filter((member) => startError(member, now) && hasLostPods(member, now)),
    unfinished: members
      .filter((member) => !isFinishedForOrder(member, now))
      .sort((a, b) => orderOf(a) - orderOf(b)),
    admitted: 0,
  };
}

/** Like the total, it counts from the last edit. */
export function tallyOf(
  members: WorkloadRestart[],
  finished: WorkloadStatus[],
  { lastEditAt }: Restart,
): Tally {
  const all = [
    ...members.map(({ tally }) => tally),
    ...finished.filter(({ finishedAt = 0 }) => finishedAt >= lastEditAt),
  ];
  const sum = (key: keyof Tally): number | undefined =>
    all.reduce((total, each) => total + (each?.[key] ?? 0), 0) || undefined;
  return { reloaded: sum("reloaded"), jobs: sum("jobs") };
}

export function mayBeCanary({ strategy }: WorkloadRestart): boolean {
  return !STRATEGIES[strategy].isNeverCanary;
}

/** One that was unhealthy before is heeded only for want of a better canary. */
export function isJudged(member: WorkloadRestart, object: Pick<ObjectRestart, "proofs">): boolean {
  const { strategy, wasUnhealthy, policy } = member;
  return (
    STRATEGIES[strategy].takesCanary &&
    (!wasUnhealthy || (policy.canary !== false && proofsFor(member, object) === 0))
  );
}

/**
 * One that was unhealthy before may fail for reasons of its own, so it holds up no healthy one of its order.
 * Between a Job and a workload, the later never holds up the earlier, for which its own next try must wait.
 */
export function restartSeenBy(member: WorkloadRestart, object: ObjectRestart): ObjectRestart {
  const counts = (other: WorkloadRestart): boolean =>
    (member.wasUnhealthy || !other.wasUnhealthy || orderOf(other) !== orderOf(member)) &&
    ((mayBeCanary(other) && mayBeCanary(member)) || orderOf(other) <= orderOf(member));
  return { ...object, failing: object.failing.filter(counts), unproven: object.unproven.filter(counts) };
}

export function isHalted({ failing, maxFailures }: ObjectRestart): boolean {
  return failing.length > maxFailures;
}

/** New content clears every proof, so only those of this workload's change, or of a later one, count. */
export function proofsFor(
  { changes, change }: Pick<WorkloadRestart, "changes" | "change">,
  { proofs }: Pick<ObjectRestart, "proofs">,
): number {
  const position = (id: string): number => changes.findIndex((each) => each.id === id);
  return proofs.filter((id) => position(id) >= position(change)).length;
}

/** The order in which workloads are offered the canary's place, and free slots. Equals stay in order of name. */
export function bestFirst(members: WorkloadRestart[], now: number): WorkloadRestart[] {
  const ranked = members.map((member) => ({
    member,
    rank: [
      urgencyOf(member),
      orderOf(member),
      Number(!isHealthy(member, now)),
      shareAtRisk(member, now),
      -desiredIn(member, now),
    ],
  }));
  const compare = (a: number[], b: number[]): number =>
    a.map((each, index) => each - (b[index] ?? 0)).find(Boolean) ?? 0;
  return ranked.sort((a, b) => compare(a.rank, b.rank)).map(({ member }) => member);
}

/** New content goes first to what the last has broken, and last to a canary that could not start. */
function urgencyOf(member: WorkloadRestart): number {
  const { status, change, phase, superseded, wasUnhealthy } = member;
  if (hasBegun(member)) return phase === "refused" ? 4 : 0;
  if (status?.gaveWayFor === change) return 4;
  if (wasUnhealthy || !isHarmedByEarlierEdit(member)) return 3;
  return superseded.some(({ trouble }) => trouble) || status?.failedFor !== undefined ? 1 : 2;
}

export function orderOf({ policy }: WorkloadRestart): number {
  return policy.restartOrder ?? 0;
}

function isFinishedForOrder(member: WorkloadRestart, now: number): boolean {
  const before = Math.min(member.status?.availableBefore ?? Infinity, desiredIn(member, now));
  return !member.missed && availableIn(member, now) >= before;
}

/** The share of its Pods that a bad value would cost: none under surge, and all of a single replica under evict. */
function shareAtRisk(member: WorkloadRestart, now: number): number {
  const { workload, policy, strategy } = member;
  if (!workload || workload.spec?.recreate) return 1;
  return Math.min(1, STRATEGIES[strategy].atRisk(workload, policy) / Math.max(1, desiredIn(member, now)));
}
