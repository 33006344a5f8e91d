import { soonestAfter } from "../../../platform/clock.ts";
import { LONGEST_WAIT } from "../../../platform/controller/queue.ts";
import { SECOND } from "../../../platform/duration.ts";
import { isLive } from "../../model.ts";
import type { Restart, State } from "../../state/object-record.ts";
import { statusIn } from "../../state/workload-record.ts";
import { immutableEvent } from "../change/pending.ts";
import { STALL_AFTER } from "../pods/availability.ts";
import { NO_WORKLOAD } from "../pods/targets.ts";
import type { Event } from "../report/event.ts";
import { type Reason, REASONS } from "../report/reasons.ts";
import { LONGEST_BACKOFF } from "../workload/backoff.ts";
import { availableIn, desiredIn, unfilledIn } from "../workload/capacity.ts";
import { triedAt } from "../workload/retry.ts";
import type { Step } from "../workload/step.ts";
import { STRATEGIES } from "../workload/strategies/strategies.ts";
import { triesContent, type Verdict } from "../workload/strategies/strategy.ts";
import { hasBegun, type WorkloadRestart } from "../workload/workload-restart.ts";
import { gateEvents } from "./gate-events.ts";
import { completedEvent, firstFailureEvent, stalledEvent, startedEvent } from "./milestones.ts";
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
  requeueAt: number | undefined;
}

/** The record names this many unfinished workloads, for a release that is rolled back to. */
const MAX_LISTED = 10;
const SOONEST_RESYNC = 5 * SECOND;

export function wait(restart: Restart, state: State, blockers: Event[]): RestartProgress {
  const nothing = {
    steps: [],
    verdicts: [],
    workloadBlockers: [],
    reports: [],
    wanted: NO_SLOTS,
    plans: [],
    requeueAt: undefined,
  };
  return { ...nothing, restart, ended: undefined, state, blockers };
}

export function finish(restart: Restart, ended: Reason, reports: Event[]): RestartProgress {
  return { ...wait(restart, "restarting", []), ended, reports };
}

/** Moves a restart that is due one step on. `slots` are those that it holds. */
export function advance(
  before: Restart,
  plans: WorkloadPlan[],
  slots: ReadonlyMap<string, number>,
  now: number,
): RestartProgress {
  const open = plans.filter(isOpen);
  const steps = plans.flatMap(({ step }) => step ?? []);
  const rests = open.length > 0 && open.every(({ resting }) => resting);
  const hasStarted = before.startedAt !== undefined || plans.some(({ gate }) => !gate);
  const restart = {
    ...withProgress(before, plans, rests, now),
    startedAt: hasStarted ? (before.startedAt ?? now) : undefined,
  };
  const reports = hasStarted && before.startedAt === undefined ? [startedEvent(restart, plans)] : [];
  if (open.length === 0) {
    const last = restart.recreated ? immutableEvent() : completedEvent(restart, now);
    return { ...finish(restart, last.reason, [...reports, last]), steps };
  }

  const worstFirst = open
    .map((plan) => ({ plan, share: shareAvailable(plan, now) }))
    .sort((a, b) => a.share - b.share)
    .map(({ plan }) => plan);
  const workloadBlockers = worstFirst.flatMap(({ blockers }) => blockers);
  const blockers = gateEvents(open);
  const isBlocked = workloadBlockers.length > 0 || open.some(({ gate }) => gate?.state === "blocked");
  const failure = workloadBlockers.find(({ reason }) => REASONS[reason].isFailure);
  if (failure && restart.failingSince === undefined) {
    restart.failingSince = now;
    reports.push(firstFailureEvent(restart, failure, now));
  }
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
    const polls = going.wanted?.waits ? resyncAt(restart, [], now) : looksAgain;
    return { ...going, state, requeueAt: nextOpening(open, now, polls) };
  }

  const patience = open.reduce((most, { member }) => Math.max(most, patienceFor(member)), 0);
  const tries = open.flatMap(({ member }) =>
    member.phase === "trying" && member.fresh.length > 0 ? (triedAt(member) ?? []) : [],
  );
  const stallsAt = Math.max(restart.progressAt, ...tries) + patience;
  const hasDetached = plans.some(
    ({ member }) => STRATEGIES[member.strategy].detaches && member.pods.some(({ detached }) => detached),
  );
  if (now < stallsAt) {
    const surging =
      before.surging ||
      hasDetached ||
      steps.some(({ actions }) => actions.some(({ verb }) => verb === "detach"));
    const times = open.map(({ requeueAt }) => requeueAt);
    const requeueAt = soonestAfter(now, [...times, stallsAt, resyncAt(restart, open, now)]);
    return { ...going, restart: { ...restart, surging: surging || undefined }, requeueAt };
  }
  return {
    ...going,
    restart: { ...restart, gaveUpAt: before.surging && before.state !== "stalled" ? now : restart.gaveUpAt },
    state: "stalled",
    blockers: [
      ...blockers,
      stalledEvent(
        restart,
        worstFirst.filter(({ resting }) => !resting),
        patience,
        now,
      ),
    ],
    wanted: slotsWanted(plans, slots, { stalled: true, now }),
    requeueAt: nextOpening(open, now),
  };
}

/** Undefined if the next sweep comes in good time, so that the Service can scale to zero until then. */
function nextOpening(open: WorkloadPlan[], now: number, also?: number): number | undefined {
  const at = soonestAfter(now, [also, ...open.map(({ gate }) => gate?.until)]);
  return at - now <= LONGEST_WAIT ? at : undefined;
}

function withProgress(before: Restart, plans: WorkloadPlan[], rests: boolean, now: number): Restart {
  const open = plans.filter(isOpen);
  const sum = (amount: (member: WorkloadRestart) => number): number =>
    open.reduce((total, { member }) => total + amount(member), 0);
  const remaining = sum(({ stale }) => stale.length);
  const begins = before.startedAt === undefined && plans.some(({ gate }) => !gate);
  const wasWaiting = begins || ["delayed", "paused", "held", "queued"].includes(before.state);
  const goesOn = wasWaiting && !(rests && ["held", "queued"].includes(before.state));
  const canResume = now - before.progressAt >= STALL_AFTER && open.some((plan) => isResumable(plan, before));
  // Readiness is not progress: a Pod that crashes every few minutes would keep a restart alive for ever.
  const hasMoved = remaining < before.remaining || open.length < plans.length;
  return {
    ...before,
    progressAt: goesOn || canResume || hasMoved ? now : before.progressAt,
    total: before.total + (before.reopened ? 0 : Math.max(0, remaining - before.remaining)),
    remaining,
    unavailable: sum((member) => (member.status?.startedAt === undefined ? 0 : unfilledIn(member, now))),
    blocked: open.filter(({ blockers }) => blockers.length > 0).length,
    workloads: listed(before, open),
  };
}

/** After an outage of ours the last progress is old, yet nothing is stuck if there is an action that nobody has refused. */
function isResumable({ member, step }: WorkloadPlan, { state, surging }: Restart): boolean {
  const refused = member.status?.backoff?.verb;
  const hasDetachedAgain =
    state === "stalled" &&
    !surging &&
    hasBegun(member) &&
    member.pods.some((pod) => pod.detached && isLive(pod));
  return hasDetachedAgain || triesContent(step?.actions.filter(({ verb }) => verb !== refused) ?? []);
}

/** An entry whose workload has no status in its Lease yet is all that says it is unfinished, so it is never cut. */
function listed(before: Restart, open: WorkloadPlan[]): Restart["workloads"] {
  const isOnlyListed = ({ record, ref, status }: WorkloadRestart): boolean =>
    status !== undefined && !statusIn(record, ref, before.id);
  return open
    .filter(({ member, step }) => member.status ?? step)
    .filter(({ member }, index) => index < MAX_LISTED || isOnlyListed(member))
    .map(({ member, rolledFor }) => {
      const { apiVersion, kind, name, uid } = member.workload ?? NO_WORKLOAD;
      return { apiVersion, kind, name, uid, rolledFor, inPlace: member.tally?.reloaded ? true : undefined };
    });
}

/** Only Pods are watched. All else is read again after as long as there has been no progress: 5 s, 10 s, 20 s and so on. */
function resyncAt({ progressAt }: Restart, open: WorkloadPlan[], now: number): number {
  const soonest = open.some(({ rollingOut }) => rollingOut) ? SECOND : SOONEST_RESYNC;
  return now + Math.min(Math.max(now - progressAt, soonest), LONGEST_BACKOFF);
}

function shareAvailable({ member }: WorkloadPlan, now: number): number {
  return availableIn(member, now) / Math.max(1, desiredIn(member, now));
}

/** How long a workload may go without progress. Waiting out a start-up or `minReady` is no stall, however long it is. */
function patienceFor({ workload, policy, fresh }: WorkloadRestart): number {
  const startUp = fresh.reduce((most, { startsBy, createdAt }) => Math.max(most, startsBy - createdAt), 0);
  const { progressDeadline = 0, minReady = 0 } = workload?.spec ?? {};
  return Math.max(STALL_AFTER, progressDeadline, startUp) + (policy.minReady ?? minReady);
}
