import { isDeepStrictEqual } from "node:util";
import { SECOND } from "../../../platform/duration.ts";
import { keyOf } from "../../../platform/kubernetes/resources.ts";
import { type Semaphore, withSlots } from "../../../platform/scheduling/semaphore.ts";
import {
  amend,
  amendVersion,
  isRecheck,
  newestOf,
  type ObjectRecord,
  pendingIn,
  type State,
} from "../../state/object-record.ts";
import type { SharedRecord } from "../../state/shared-record.ts";
import { type Detection, RECHECK_AFTER } from "../change/detect-change.ts";
import { sharedIdFor } from "../change/scope.ts";
import { isChange, keysOf, settle } from "../change/versions.ts";
import { type Event, identify, storedBlocker } from "../report/event.ts";
import { type Reason, REASONS } from "../report/reasons.ts";
import type { Step } from "../workload/step.ts";
import type { Verdict } from "../workload/strategies/strategy.ts";
import { gateEvents } from "./gate-events.ts";
import { progressOf } from "./milestones.ts";
import { isToldAgain, type RestartProgress } from "./progress.ts";
import { changedShared } from "./shared.ts";
import { NO_SLOTS, type SlotsWanted } from "./slots.ts";
import { isOpen, waitsForCopies, type WorkloadPlan } from "./workload-plan.ts";

/** Everything that `act` does, and that `plan` and a dry run print. */
export interface Plan {
  /** Undefined to store nothing. */
  record: ObjectRecord | undefined;
  /** The restart is over, so the record is stored after the steps and not before. */
  ended: boolean;
  steps: Step[];
  verdicts: Verdict[];
  /** Told by whoever has stored the record. */
  events: Event[];
  /** All that holds up its workloads, told already or not. */
  workloadBlockers: Event[];
  /** Each workload, with its strategy and the gate that it waits at. */
  workloads: WorkloadPlan[];
  /** The semaphore as it should be, if that is not how it is. It is stored first. */
  slots: Semaphore | undefined;
  /** The same for the record that it shares with other namespaces' copies. */
  shared: SharedRecord | undefined;
  outcome: Exclude<Detection["outcome"], "changed"> | State | "completed";
  /** When to reconcile again if no Pod changes first. Undefined if that can be left to the next sweep. */
  requeueAt: number | undefined;
}

const MAX_BLOCKERS = 5;

export function onlyStore(record: ObjectRecord | undefined, events: Event[], outcome: Plan["outcome"]): Plan {
  return {
    record,
    ended: false,
    steps: [],
    verdicts: [],
    events,
    workloadBlockers: [],
    workloads: [],
    slots: undefined,
    shared: undefined,
    outcome,
    requeueAt: undefined,
  };
}

/** Writes a decision into the record, and keeps of its Events those that have not been told yet. */
export function planOf(
  detection: Detection,
  record: ObjectRecord,
  progress: RestartProgress,
  now: number,
): Plan {
  const isQuiet =
    isRecheck(record) &&
    progress.plans.every(({ workload: { phase, stale } }) => phase !== "failed" && stale.length === 0);
  if (isQuiet && (progress.ended || progress.state === "paused"))
    return afterRecheck(detection, record, progress, now);

  const { restart, ended, state, steps, verdicts, blockers, workloadBlockers, reports, requeueAt } = progress;
  const isTold = (event: Event): boolean => restart.reported.includes(identify(event));
  const worst = [...workloadBlockers.slice(0, Math.max(1, MAX_BLOCKERS - blockers.length)), ...blockers];
  const news = [...reports, ...blockers].filter((event) => !isTold(event));
  const inSteps = new Set([...news, ...steps.flatMap((step) => step.events)]);
  // Events expire after an hour, so what is keeping a restart waiting is repeated by each sweep, or by whoever follows it.
  const isRepeated =
    requeueAt === undefined ? detection.sweptAt !== undefined : isToldAgain(progress, requeueAt, now);
  const repeats = isRepeated ? worst : [];
  const repeated = repeats
    .filter((event) => !inSteps.has(event))
    .map((event) => ({ ...event, repeat: true }));
  const failed = withFirstFailures(isQuiet ? record : reopened(record), detection, progress, now);
  const common = {
    steps,
    verdicts,
    events: [...detection.events, ...news, ...failed.events, ...repeated],
    workloadBlockers,
    workloads: progress.plans,
    slots: changedSlots(detection, progress.wanted, now),
    shared: changedShared(
      detection,
      progress.plans,
      { isGoing: !["paused", "delayed"].includes(state), ended },
      now,
    ),
    requeueAt,
  };

  if (ended) {
    // An object's appearance that concerned no Pod was no change.
    const counts = pendingIn(record).some(isChange) || ended !== "NothingToRestart";
    const outcome = counts ? "completed" : detection.outcome === "adopted" ? "adopted" : "unchanged";
    return {
      ...common,
      record: settled(record, progress, counts ? ended : undefined, now),
      ended: true,
      outcome,
    };
  }
  const status = {
    state,
    waitsFor:
      state !== "paused" && waitsForCopies(progress.plans) ? sharedIdFor(record.fingerprint) : undefined,
    blockers: worst.map(storedBlocker),
    reported: [...reports.filter(({ progress }) => !progress), ...blockers].map(identify),
  };
  return {
    ...common,
    record: { ...failed.record, restart: { ...restart, ...status } },
    ended: false,
    outcome: state,
  };
}

/** A recheck is due if any Pod was started on these versions. One that is outstanding is put off, and takes them in. */
function settled(
  record: ObjectRecord,
  { restart, plans }: RestartProgress,
  reason: Reason | undefined,
  now: number,
): ObjectRecord {
  const { total, reloaded, jobs } = restart;
  const pending = pendingIn(record);
  const isTried = reason === "RestartCompleted" || (reason === "NothingToRestart" && plans.length > 0);
  const due = { at: now + RECHECK_AFTER, after: record.recheck?.after ?? record.settledUpTo };
  const earlier = reason === undefined || reason === "NothingToRestart" ? record.recheck : undefined;
  return {
    ...settle(record, pending.at(-1) ?? newestOf(record), reason && { reason, total, reloaded, jobs }),
    recheck: isTried && pending.some(isChange) ? due : earlier,
  };
}

/** A recheck that finds nothing wrong ends without a word. Under a pause, or with a call still to make, a later sweep repeats it. */
function afterRecheck(
  detection: Detection,
  record: ObjectRecord,
  { steps, ended, isCallOwed }: RestartProgress,
  now: number,
): Plan {
  const next = { ...record, restart: undefined, recheck: ended && !isCallOwed ? undefined : record.recheck };
  const slots = changedSlots(detection, NO_SLOTS, now);
  return { ...onlyStore(next, detection.events, "unchanged"), steps, ended: steps.length > 0, slots };
}

/** A recheck that finds a failure, or a Pod that has not reloaded, makes its versions pending again. */
function reopened(record: ObjectRecord): ObjectRecord {
  const last = pendingIn(record).at(-1);
  if (!isRecheck(record) || !record.recheck || !last) return record;
  const open = pendingIn(record).reduce(
    (rest, { id }) => amendVersion(rest, id, { outcome: undefined }),
    record,
  );
  return { ...open, settledUpTo: record.recheck.after, recheck: undefined };
}

/** A version's first failure is told once, to machines and chats. Each workload has an Event of its own. */
function withFirstFailures(
  record: ObjectRecord,
  { policy }: Detection,
  { restart, plans, workloadBlockers }: RestartProgress,
  now: number,
): { record: ObjectRecord; events: Event[] } {
  const [first] = workloadBlockers.flatMap((event) => {
    const { version } = plans.find(({ blockers }) => blockers.includes(event))?.workload ?? {};
    return REASONS[event.reason].isFailure && version && !version.failure ? { ...event, version } : [];
  });
  if (!first) return { record, events: [] };
  const { reason, message, version } = first;
  const pending = pendingIn(record);
  const progress = progressOf(restart, { pending, keys: keysOf(pending, policy) }, now);
  return {
    record: amendVersion(record, version.id, { failure: reason }),
    events: [{ reason, message, progress }],
  };
}

export function changedSlots(
  { request, slots }: Detection,
  wanted: SlotsWanted | undefined,
  now: number,
): Semaphore | undefined {
  const next = slots && wanted && withSlots(slots, keyOf(request.ref), wanted.held, wanted.waits, now);
  return isDeepStrictEqual(next, slots) ? undefined : next;
}

/** Counts move with every Pod, and the Pods can tell them again. They are stored at most every 2 s. */
export function isOnlyRecount(
  stored: ObjectRecord | undefined,
  next: ObjectRecord | undefined,
  now: number,
): boolean {
  if (
    !stored?.restart ||
    !next ||
    stored.restart.state !== "restarting" ||
    now - stored.restart.progressAt >= 2 * SECOND
  )
    return false;
  const { remaining, unavailable, progressAt } = stored.restart;
  return JSON.stringify(amend(next, { remaining, unavailable, progressAt })) === JSON.stringify(stored);
}

/** All that holds or would be told, whether or not it has been. Behind a pause or a delay, that is what would follow. */
export function noticesOf({ events, workloads }: Plan): Event[] {
  const open = workloads.filter(isOpen);
  const all = [...events, ...gateEvents(open), ...open.flatMap((each) => [...each.blockers, ...each.events])];
  return [...new Map(all.map((each) => [`${each.reason} ${each.message}`, each])).values()];
}

/** The function tells each notice once, but whoever asks for a plan wants to hear them all. */
export function asUntold(detection: Detection): Detection {
  return { ...detection, record: detection.record && amend(detection.record, { reported: [] }) };
}
