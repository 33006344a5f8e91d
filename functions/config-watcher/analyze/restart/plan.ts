import { isDeepStrictEqual } from "node:util";
import { SECOND } from "../../../platform/duration.ts";
import { keyOf } from "../../../platform/kubernetes/resources.ts";
import { type Semaphore, withSlots } from "../../../platform/scheduling/semaphore.ts";
import {
  amend,
  type ObjectRecord,
  type PastChange,
  type Restart,
  type State,
} from "../../state/object-record.ts";
import type { SharedRecord } from "../../state/shared-record.ts";
import { includesEdit } from "../change/changes.ts";
import type { Detection } from "../change/detect-change.ts";
import { recheckOf } from "../change/recheck.ts";
import { baselineAfter } from "../change/revert.ts";
import { sharedIdFor } from "../change/scope.ts";
import { type Event, identify, storedBlocker } from "../report/event.ts";
import type { Step } from "../workload/step.ts";
import type { Verdict } from "../workload/strategies/strategy.ts";
import { gateEvents } from "./gate-events.ts";
import type { RestartProgress } from "./progress.ts";
import { changedShared } from "./shared.ts";
import type { SlotsWanted } from "./slots.ts";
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
export function updateStatus(
  detection: Detection,
  record: ObjectRecord,
  progress: RestartProgress,
  now: number,
): Plan {
  const { restart, ended, state, steps, verdicts, blockers, workloadBlockers, reports, requeueAt } = progress;
  const isTold = (event: Event): boolean => restart.reported.includes(identify(event));
  const worst = [...workloadBlockers.slice(0, Math.max(1, MAX_BLOCKERS - blockers.length)), ...blockers];
  const news = [...reports, ...blockers].filter((event) => !isTold(event));
  const inSteps = new Set([...news, ...steps.flatMap((step) => step.events)]);
  // Events expire after an hour, so each sweep repeats what is keeping a restart waiting.
  const repeats = detection.sweptAt !== undefined && requeueAt === undefined ? worst : [];
  const repeated = repeats
    .filter((event) => !inSteps.has(event))
    .map((event) => ({ ...event, repeat: true }));
  const common = {
    steps,
    verdicts,
    events: [...detection.events, ...news, ...repeated],
    workloadBlockers,
    workloads: progress.plans,
    slots: changedSlots(detection, progress.wanted, now),
    shared: changedShared(detection, progress.plans, !ended && !["paused", "delayed"].includes(state), now),
    requeueAt,
  };

  if (ended) {
    // An object's appearance that concerned no Pod was no change.
    const isEdit = includesEdit(restart.changes);
    const counts = isEdit || ended !== "NothingToRestart";
    const lastChange = counts
      ? { at: restart.lastEditAt, ...(isEdit && record.lastChange), outcome: ended, ...workDone(restart) }
      : record.lastChange;
    const outcome = counts ? "completed" : detection.outcome === "adopted" ? "adopted" : "unchanged";
    const isDone = ended === "RestartCompleted" || ended === "NothingToRestart";
    const hasSkipped = verdicts.some(({ action }) => action === "skip");
    const hasNewBaseline = isDone && isEdit && !restart.reopened;
    const baseline = hasNewBaseline
      ? baselineAfter(record, restart, hasSkipped, detection.seenAt)
      : record.baseline;
    const earlier = ended === "NothingToRestart" ? record.recheck : undefined;
    const recheck = ended === "RestartCompleted" && isEdit ? recheckOf(restart, now) : earlier;
    return {
      ...common,
      record: { ...record, lastChange, baseline, recheck, restart: undefined },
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
    record: { ...record, restart: { ...restart, ...status } },
    ended: false,
    outcome: state,
  };
}

/** A change that has only replaced Pods needs no counts to tell it from others. */
function workDone({ total, reloaded, jobs }: Restart): Pick<PastChange, "replaced" | "reloaded" | "jobs"> {
  return reloaded || jobs ? { replaced: Math.max(0, total - (reloaded ?? 0)), reloaded, jobs } : {};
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
  return (
    JSON.stringify(amend(next, () => ({ remaining, unavailable, progressAt }))) === JSON.stringify(stored)
  );
}

/** All that holds or would be told, whether or not it has been. Behind a pause or a delay, that is what would follow. */
export function noticesOf({ events, workloads }: Plan): Event[] {
  const open = workloads.filter(isOpen);
  const all = [...events, ...gateEvents(open), ...open.flatMap((each) => [...each.blockers, ...each.events])];
  return [...new Map(all.map((each) => [`${each.reason} ${each.message}`, each])).values()];
}

/** The function tells each notice once, but whoever asks for a plan wants to hear them all. */
export function asUntold(detection: Detection): Detection {
  return { ...detection, record: detection.record && amend(detection.record, () => ({ reported: [] })) };
}
