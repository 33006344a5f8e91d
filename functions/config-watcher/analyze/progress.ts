import { soonestAfter } from "../../platform/clock.ts";
import { SECOND } from "../../platform/duration.ts";
import type { Restart, State } from "../state/object-record.ts";
import { statusIn } from "../state/wave-record.ts";
import { LONGEST_BACKOFF } from "./backoff.ts";
import type { Event, Reason } from "./events.ts";
import { availableIn, desiredIn, unfilledIn } from "./health.ts";
import { completedEvent, stalledEvent, startedEvent } from "./restart-events.ts";
import type { Step } from "./step.ts";
import type { Verdict } from "./strategies/strategy.ts";
import { STALL_AFTER } from "./strategies/waves.ts";
import { type Group, NO_WORKLOAD } from "./targets/groups.ts";
import type { WorkloadPlan } from "./workload-plan.ts";

/** Where a restart stands after one reconcile. */
export interface Decision {
  restart: Restart;
  /** Set if the restart is over. */
  ended: Reason | undefined;
  state: State;
  steps: Step[];
  verdicts: Verdict[];
  /** What keeps the object as a whole from going on. */
  blockers: Event[];
  /** What keeps its workloads, the worst first. Their steps tell these. */
  workloadBlockers: Event[];
  /** Other news. Each is told once, however long it holds. */
  standing: Event[];
  requeueAt: number | undefined;
}

/** The record names this many unfinished workloads, for a release that is rolled back to. */
const MAX_LISTED = 10;
const SOONEST_RESYNC = 5 * SECOND;

export function wait(restart: Restart, state: State, blockers: Event[]): Decision {
  const nothing = { steps: [], verdicts: [], workloadBlockers: [], standing: [], requeueAt: undefined };
  return { ...nothing, restart, ended: undefined, state, blockers };
}

export function finish(restart: Restart, ended: Reason, standing: Event[]): Decision {
  return { ...wait(restart, "restarting", []), ended, standing };
}

/** Moves a restart that is due one step on. */
export function advance(before: Restart, plans: WorkloadPlan[], now: number): Decision {
  const open = plans.filter(({ done }) => !done);
  const restart = withProgress(before, plans, now);
  const steps = plans.flatMap(({ step }) => step ?? []);
  const standing = before.startedAt === undefined ? [startedEvent(restart, plans)] : [];
  if (open.length === 0)
    return { ...finish(restart, "RestartCompleted", [...standing, completedEvent(restart, now)]), steps };

  const worstFirst = open.toSorted((a, b) => shareAvailable(a, now) - shareAvailable(b, now));
  const workloadBlockers = worstFirst.flatMap(({ blockers }) => blockers);
  const state = workloadBlockers.length > 0 ? "blocked" : "restarting";
  const going: Decision = { ...wait(restart, state, []), steps, standing, workloadBlockers };
  if (open.every(({ blockers }) => blockers.some(({ reason }) => reason === "RolloutUnsupported")))
    return { ...going, restart: { ...restart, progressAt: before.progressAt }, state: "held" };

  // Waiting out `minReady` is no stall, however long it is.
  const minReady = Math.max(
    ...open.map(({ group }) => group.policy.minReady ?? group.workload?.spec?.minReady ?? 0),
  );
  const stallsAt = restart.progressAt + STALL_AFTER + minReady;
  if (now >= stallsAt)
    return { ...going, state: "stalled", blockers: [stalledEvent(restart, worstFirst, now)] };
  const times = open.map(({ requeueAt }) => requeueAt);
  return { ...going, requeueAt: soonestAfter(now, [...times, stallsAt, resyncAt(restart, open, now)]) };
}

function withProgress(before: Restart, plans: WorkloadPlan[], now: number): Restart {
  const open = plans.filter(({ done }) => !done);
  const sum = (amount: (group: Group) => number): number =>
    open.reduce((total, { group }) => total + amount(group), 0);
  const remaining = sum(({ stale }) => stale.length);
  const wasWaiting = before.startedAt === undefined || ["delayed", "paused", "held"].includes(before.state);
  // After an outage of ours the last progress is old, yet nothing is stuck if there is an action that nobody has refused.
  const canResume =
    now - before.progressAt >= STALL_AFTER &&
    open.some(({ step, group }) => step?.actions.length && !group.status?.backoff);
  // Readiness is not progress: a Pod that crashes every few minutes would keep a restart alive for ever.
  const hasMoved = remaining < before.remaining || open.length < plans.length;
  return {
    ...before,
    startedAt: before.startedAt ?? now,
    progressAt: wasWaiting || canResume || hasMoved ? now : before.progressAt,
    total: before.total + Math.max(0, remaining - before.remaining),
    remaining,
    unavailable: sum((group) => (group.status?.startedAt === undefined ? 0 : unfilledIn(group, now))),
    blocked: open.filter(({ blockers }) => blockers.length > 0).length,
    workloads: listed(before, open),
  };
}

/** An entry whose workload has no status in its Lease yet is all that says it is unfinished, so it is never cut. */
function listed(before: Restart, open: WorkloadPlan[]): Restart["workloads"] {
  const isOnlyListed = ({ wave, ref, status }: Group): boolean =>
    status !== undefined && !statusIn(wave, ref, before.id);
  return open
    .filter(({ group, step }) => group.status ?? step)
    .filter(({ group }, index) => index < MAX_LISTED || isOnlyListed(group))
    .map(({ group, rolledFor }) => {
      const { apiVersion, kind, name, uid } = group.workload ?? NO_WORKLOAD;
      return { apiVersion, kind, name, uid, rolledFor };
    });
}

/** Only Pods are watched. All else is read again after as long as there has been no progress: 5 s, 10 s, 20 s and so on. */
function resyncAt({ progressAt }: Restart, open: WorkloadPlan[], now: number): number {
  const soonest = open.some(({ rollingOut }) => rollingOut) ? SECOND : SOONEST_RESYNC;
  return now + Math.min(Math.max(now - progressAt, soonest), LONGEST_BACKOFF);
}

function shareAvailable({ group }: WorkloadPlan, now: number): number {
  return availableIn(group, now) / Math.max(1, desiredIn(group, now));
}
