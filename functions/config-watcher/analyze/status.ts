import type { ObjectRecord, State } from "../state/object-record.ts";
import { includesEdit } from "./detect/changes.ts";
import type { Detection } from "./detect/detect-change.ts";
import { type Event, identify, storedBlocker } from "./events.ts";
import type { Decision } from "./progress.ts";
import type { Step } from "./step.ts";
import type { Verdict } from "./strategies/strategy.ts";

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
    outcome,
    requeueAt: undefined,
  };
}

/** Writes a decision into the record, and keeps of its Events those that have not been told yet. */
export function updateStatus(detection: Detection, record: ObjectRecord, decision: Decision): Plan {
  const { restart, ended, state, steps, verdicts, blockers, workloadBlockers, standing, requeueAt } =
    decision;
  const isTold = (event: Event): boolean => restart.reported.includes(identify(event));
  const worst = [...workloadBlockers.slice(0, Math.max(1, MAX_BLOCKERS - blockers.length)), ...blockers];
  const news = [...standing, ...blockers].filter((event) => !isTold(event));
  const inSteps = new Set([...news, ...steps.flatMap((step) => step.events)]);
  // Events expire after an hour, so each sweep repeats what is keeping a restart waiting.
  const repeats = detection.swept && requeueAt === undefined ? worst : [];
  const repeated = repeats
    .filter((event) => !inSteps.has(event))
    .map((event) => ({ ...event, repeat: true }));
  const common = {
    steps,
    verdicts,
    events: [...detection.events, ...news, ...repeated],
    workloadBlockers,
    requeueAt,
  };

  if (ended) {
    // An object's appearance that concerned no Pod was no change.
    const isEdit = includesEdit(restart.changes);
    const counts = isEdit || ended !== "NothingToRestart";
    const lastChange = counts
      ? { at: restart.lastEditAt, ...(isEdit && record.lastChange), outcome: ended }
      : record.lastChange;
    const outcome = counts ? "completed" : detection.outcome === "adopted" ? "adopted" : "unchanged";
    return { ...common, record: { ...record, lastChange, restart: undefined }, ended: true, outcome };
  }
  const status = {
    state,
    blockers: worst.map(storedBlocker),
    reported: [...standing, ...blockers].map(identify),
  };
  return {
    ...common,
    record: { ...record, restart: { ...restart, ...status } },
    ended: false,
    outcome: state,
  };
}
