import { soonestAfter } from "../../../platform/clock.ts";
import { LONGEST_WAIT } from "../../../platform/controller/queue.ts";
import { MINUTE, SECOND } from "../../../platform/duration.ts";
import type { Restart, State } from "../../state/object-record.ts";
import { isReady } from "../../model.ts";
import type { Timeline } from "../change/timeline.ts";
import { STALL_AFTER } from "../pods/availability.ts";
import type { Event } from "../report/event.ts";
import type { Reason } from "../report/reasons.ts";
import { LONGEST_BACKOFF } from "../workload/backoff.ts";
import { availableIn, desiredIn, nextAvailableAt, unfilledIn } from "../workload/capacity.ts";
import type { Step } from "../workload/step.ts";
import { triesContent, type Verdict } from "../workload/strategies/strategy.ts";
import type { WorkloadRestart } from "../workload/workload-restart.ts";
import { gateEvents } from "./gate-events.ts";
import { completedEvent, stalledEvent, startedEvent } from "./milestones.ts";
import { NO_SLOTS, type SlotsWanted, slotsWanted } from "./slots.ts";
import { isOpen, waitsForCopies, type WorkloadPlan } from "./workload-plan.ts";

/** Where a restart stands after one reconcile. */
export interface RestartProgress {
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
  reports: Event[];
  /** Undefined to leave its slots as they are. */
  wanted: SlotsWanted | undefined;
  plans: WorkloadPlan[];
  /** A Pod that has reloaded has not had its second call. */
  isCallOwed?: boolean;
  requeueAt: number | undefined;
}

const SOONEST_RESYNC = 5 * SECOND;
/** What holds up a restart that is followed is told as often as sweeps would tell it. */
const REPEAT_AFTER = 5 * MINUTE;

export function wait(restart: Restart, state: State, blockers: Event[]): RestartProgress {
  const nothing = { steps: [], verdicts: [], workloadBlockers: [], reports: [], plans: [] };
  return { ...nothing, restart, ended: undefined, state, blockers, wanted: NO_SLOTS, requeueAt: undefined };
}

export function finish(restart: Restart, ended: Reason, reports: Event[]): RestartProgress {
  return { ...wait(restart, "restarting", []), ended, reports };
}

/** A workload that something else is replacing the Pods of does not start our restart. */
export function isOurs({ workload }: WorkloadPlan): boolean {
  return workload.isBehind || workload.status?.startedAt !== undefined;
}

/** Moves a restart that is due one step on. `slots` are those that it holds. */
export function advance(
  before: Restart,
  timeline: Timeline,
  plans: WorkloadPlan[],
  slots: ReadonlyMap<string, number>,
  now: number,
): RestartProgress {
  const open = plans.filter(isOpen);
  const steps = plans.flatMap(({ step }) => step ?? []);
  const rests = open.length > 0 && open.every(({ resting }) => resting);
  const goes = (plan: WorkloadPlan): boolean =>
    isOurs(plan) && (!plan.gate || triesContent(plan.step?.actions ?? []));
  const begins = before.startedAt === undefined && plans.some(goes);
  const restart = {
    ...withProgress(before, plans, { rests, begins }, now),
    ...(begins && { startedAt: now }),
  };
  const reports = begins ? [startedEvent(restart, timeline, plans.filter(isOurs))] : [];
  if (open.length === 0)
    return {
      ...finish(restart, "RestartCompleted", [...reports, completedEvent(restart, timeline, now)]),
      steps,
    };

  const worstFirst = open
    .map((plan) => ({ plan, share: shareAvailable(plan, now) }))
    .sort((a, b) => a.share - b.share)
    .map(({ plan }) => plan);
  const workloadBlockers = worstFirst.flatMap(({ blockers }) => blockers);
  const blockers = gateEvents(open);
  const isBlocked = workloadBlockers.length > 0 || open.some(({ gate }) => gate?.state === "blocked");
  const going: RestartProgress = {
    ...wait(restart, isBlocked ? "blocked" : "restarting", blockers),
    steps,
    reports,
    workloadBlockers,
    wanted: slotsWanted(plans, slots, { stalled: false, now }),
  };
  if (rests) {
    const state = open.some(({ resting }) => resting === "held") ? "held" : "queued";
    // A copy is woken once its record says that it waits. It looks once more, in case the news came before that.
    const looksAgain = waitsForCopies(open) ? restart.progressAt + SOONEST_RESYNC : undefined;
    const polls =
      going.wanted?.waits || open.some(({ gate }) => gate?.isPolled)
        ? resyncAt(restart, [], now)
        : looksAgain;
    return { ...going, state, requeueAt: nextOpening(open, now, polls) };
  }

  const patience = open.reduce((most, { workload }) => Math.max(most, patienceFor(workload, restart)), 0);
  const tries = open.flatMap(({ workload: { phase, fresh, trial } }) =>
    phase === "trying" && fresh.length > 0 && trial ? trial.startedAt : [],
  );
  const stallsAt = Math.max(restart.progressAt, ...tries) + patience;
  if (now < stallsAt) {
    const times = open.map(({ requeueAt }) => requeueAt);
    return { ...going, requeueAt: soonestAfter(now, [...times, stallsAt, resyncAt(restart, open, now)]) };
  }
  const stuck = worstFirst.filter(({ resting }) => !resting);
  // A Pod that waits for a node or a registry may start at any moment, so the Pods are still followed.
  const mayStart = stuck.some(
    ({ workload: { phase, fresh } }) => phase !== "failed" && !fresh.every(isReady),
  );
  const clearsAt = stuck.map(({ workload }) =>
    workload.phase === "failed" && workload.failing.length === 0 ? nextAvailableAt(workload, now) : undefined,
  );
  return {
    ...going,
    state: "stalled",
    blockers: [...blockers, stalledEvent(restart, timeline, stuck, patience, now)],
    wanted: slotsWanted(plans, slots, { stalled: true, now }),
    requeueAt: nextOpening(open, now, mayStart ? now + REPEAT_AFTER : undefined, ...clearsAt),
  };
}

/** Whether its follower repeats what it waits for. A restart that polls while it waits for its turn does so in the last poll of each period. */
export function isToldAgain({ state, restart }: RestartProgress, requeueAt: number, now: number): boolean {
  const periodOf = (time: number): number => Math.floor((time - restart.progressAt) / REPEAT_AFTER);
  return state === "stalled" || (["queued", "held"].includes(state) && periodOf(requeueAt) > periodOf(now));
}

/** Undefined if the next sweep comes in good time, so that the Service can scale to zero until then. */
function nextOpening(open: WorkloadPlan[], now: number, ...also: (number | undefined)[]): number | undefined {
  const at = soonestAfter(now, [...also, ...open.map(({ gate }) => gate?.until)]);
  return at - now <= LONGEST_WAIT ? at : undefined;
}

function withProgress(
  before: Restart,
  plans: WorkloadPlan[],
  { rests, begins }: { rests: boolean; begins: boolean },
  now: number,
): Restart {
  const open = plans.filter(isOpen);
  const sum = (amount: (workload: WorkloadRestart) => number): number =>
    open.reduce((total, { workload }) => total + amount(workload), 0);
  const remaining = sum(({ stale }) => stale.length);
  const wasWaiting = begins || ["delayed", "paused", "held", "queued"].includes(before.state);
  const goesOn = wasWaiting && !(rests && ["held", "queued"].includes(before.state));
  // A rollout that waits at a step of its own is not stuck, and the time to a stall runs from about when it goes on.
  const isAtStep = open.some(({ workload }) => workload.spec?.awaitsPromotion);
  const idle = now - before.progressAt;
  const canResume = (idle >= STALL_AFTER && open.some(isResumable)) || (idle >= STALL_AFTER / 2 && isAtStep);
  // Readiness is not progress: a Pod that crashes every few minutes would keep a restart alive for ever.
  const hasMoved = remaining < before.remaining || open.length < plans.length;
  return {
    ...before,
    progressAt: goesOn || canResume || hasMoved ? now : before.progressAt,
    total: before.total + Math.max(0, remaining - before.remaining),
    remaining,
    unavailable: sum((workload) =>
      workload.status?.startedAt === undefined ? 0 : unfilledIn(workload, now),
    ),
  };
}

/** After an outage of ours the last progress is old, yet nothing is stuck if there is an action that nobody has refused. */
function isResumable({ workload, step }: WorkloadPlan): boolean {
  const refused = workload.status?.backoff?.verb;
  return triesContent(step?.actions.filter(({ verb }) => verb !== refused) ?? []);
}

/** Only Pods are watched. All else is read again after as long as there has been no progress: 5 s, 10 s, 20 s and so on. */
function resyncAt({ progressAt }: Restart, open: WorkloadPlan[], now: number): number {
  const soonest = open.some(({ rollingOut }) => rollingOut) ? SECOND : SOONEST_RESYNC;
  return now + Math.min(Math.max(now - progressAt, soonest), LONGEST_BACKOFF);
}

function shareAvailable({ workload }: WorkloadPlan, now: number): number {
  return availableIn(workload, now) / Math.max(1, desiredIn(workload, now));
}

/** How long a workload may go without progress. Waiting out a start-up or `minReady` is no stall, however long it is. */
function patienceFor({ spec, policy, fresh }: WorkloadRestart, { progressAt }: Restart): number {
  // A Pod that has reloaded can be months old when its container starts again.
  const startUp = fresh.reduce(
    (most, pod) => Math.max(most, pod.startsBy - Math.max(pod.createdAt, progressAt)),
    0,
  );
  const { progressDeadline = 0, minReady = 0 } = spec ?? {};
  return Math.max(STALL_AFTER, progressDeadline, startUp) + (policy.minReady ?? minReady);
}
