import { scale } from "../../annotations/amount.ts";
import type { Policy } from "../../annotations/object.ts";
import type { Work } from "../../state/object-record.ts";
import type { WorkloadStatus } from "../../state/workload-record.ts";
import type { Timeline } from "../change/timeline.ts";
import { availableIn, desiredIn, hasLostPods } from "../workload/capacity.ts";
import { startError } from "../workload/diagnosis.ts";
import { STRATEGIES } from "../workload/strategies/strategies.ts";
import { positionOf, type WorkloadRestart } from "../workload/workload-restart.ts";
import type { Tally } from "./tally.ts";

/** How the pending versions are faring across all of an object's workloads. */
export interface ObjectRestart {
  /** Those whose failure tells against the content, and those that are trying it. The first to begin comes first. */
  failed: WorkloadRestart[];
  trying: WorkloadRestart[];
  /** For each workload that has passed, the id of the version that it passed on. */
  passed: string[];
  maxFailures: number;
  /** Those that have lost a Ready Pod to an error that keeps its replacement from starting. */
  obstructed: WorkloadRestart[];
  /** Those that a higher `restartOrder` still waits for, the lowest first. */
  unfinished: WorkloadRestart[];
  /** The slots that have been given out in this same plan. */
  admitted: number;
}

/** `finished` are the statuses of the workloads that have no part any more. */
export function surveyRestart(
  workloads: WorkloadRestart[],
  finished: WorkloadStatus[],
  policy: Policy,
  now: number,
): ObjectRestart {
  const trials = [...finished.filter(({ jobs }) => !jobs), ...workloads.filter(mayBeCanary)];
  const passed = trials.flatMap(({ trial }) => (trial?.result?.is === "passed" ? trial.version : []));
  const judged = workloads
    .filter((workload) => isJudged(workload, { passed }))
    .sort((a, b) => (a.trial?.startedAt ?? 0) - (b.trial?.startedAt ?? 0));
  return {
    failed: judged.filter(({ phase }) => phase === "failed"),
    trying: judged.filter((workload) => workload.phase === "trying" && mayBeCanary(workload)),
    passed,
    maxFailures: policy.maxFailures ? scale(policy.maxFailures, workloads.length + finished.length) : 0,
    obstructed: workloads.filter((each) => startError(each, now) && hasLostPods(each, each.trial, now)),
    unfinished: workloads
      .filter((each) => !isFinishedForOrder(each, now))
      .sort((a, b) => orderOf(a) - orderOf(b)),
    admitted: 0,
  };
}

/** Like the total, it counts from the last edit. */
export function workIn(workloads: WorkloadRestart[], finished: WorkloadStatus[], { newest }: Timeline): Work {
  const all = [
    ...workloads.map(({ work }) => work),
    ...finished.filter(({ finishedAt = 0 }) => finishedAt >= newest.at),
  ];
  const sum = (key: keyof Work): number | undefined =>
    all.reduce((total, each) => total + (each?.[key] ?? 0), 0) || undefined;
  return { reloaded: sum("reloaded"), jobs: sum("jobs") };
}

export function mayBeCanary({ strategy }: WorkloadRestart): boolean {
  return !STRATEGIES[strategy].isNeverCanary;
}

/** A workload that was unhealthy before is heeded only for want of a better canary. */
export function isJudged(workload: WorkloadRestart, object: Pick<ObjectRestart, "passed">): boolean {
  const { strategy, wasUnhealthy, policy } = workload;
  return (
    STRATEGIES[strategy].takesCanary &&
    (!wasUnhealthy || (policy.canary !== false && passedFor(workload, object) === 0))
  );
}

/**
 * A workload that was unhealthy before may fail for reasons of its own, so it holds up no healthy one of its order.
 * Between a Job and a workload, the later never holds up the earlier, for which its own next try must wait.
 */
export function restartSeenBy(workload: WorkloadRestart, object: ObjectRestart): ObjectRestart {
  const counts = (other: WorkloadRestart): boolean =>
    (workload.wasUnhealthy || !other.wasUnhealthy || orderOf(other) !== orderOf(workload)) &&
    ((mayBeCanary(other) && mayBeCanary(workload)) || orderOf(other) <= orderOf(workload));
  const place = object.trying.indexOf(workload);
  const ahead = place === -1 ? object.trying : object.trying.slice(0, place);
  return { ...object, failed: object.failed.filter(counts), trying: ahead.filter(counts) };
}

/** Only a pass on this workload's version, or on a later one, counts for it. */
export function passedFor(
  { timeline, version }: WorkloadRestart,
  { passed }: Pick<ObjectRestart, "passed">,
): number {
  const own = positionOf(timeline, version.id);
  return passed.filter((id) => positionOf(timeline, id) >= own).length;
}

export function tallyFor(workload: WorkloadRestart, object: ObjectRestart): Tally {
  const { trying, failed, maxFailures } = object;
  const passed = passedFor(workload, object);
  // Once the content has passed, a workload that was unhealthy before needs no place.
  const isExempt = workload.wasUnhealthy && passed > 0;
  return { trying: isExempt ? 0 : trying.length, passed, failed: failed.length, maxFailures };
}

export function orderOf({ policy }: WorkloadRestart): number {
  return policy.restartOrder ?? 0;
}

function isFinishedForOrder(workload: WorkloadRestart, now: number): boolean {
  const wanted = desiredIn(workload, now) - (workload.trial?.unavailableBefore ?? 0);
  return workload.phase === "done" || (!workload.isBehind && availableIn(workload, now) >= wanted);
}
