import { shortHash } from "../../platform/hash.ts";
import { truncate } from "../../platform/printable.ts";
import type { ObjectRecord } from "../state/object-record.ts";
import { includesEdit } from "./detect/changes.ts";
import type { Detection } from "./detect/detect-change.ts";
import type { Notice } from "./events.ts";
import type { Plan } from "./plan.ts";
import type { Decision } from "./progress.ts";

const MAX_BLOCKERS = 5;
const MAX_REPORTED = 100;

/** Writes a decision into the record, and keeps of its notices those that have not been told yet. */
export function settle(detection: Detection, record: ObjectRecord, decision: Decision): Plan {
  const { restart, ended, state, steps, verdicts, requeueAt } = decision;
  const blockers = decision.blockers.slice(-MAX_REPORTED / 2);
  const standing = decision.standing.slice(-MAX_REPORTED / 2);
  const isTold = (notice: Notice): boolean => restart.reported.includes(identify(notice));
  // Events expire after an hour, so each sweep repeats what is keeping a restart waiting.
  const repeats = detection.hint.cause === "sweep" && requeueAt === undefined;
  const notices = [
    ...detection.notices,
    ...standing.filter((notice) => !isTold(notice)),
    ...blockers.flatMap((notice) => (!isTold(notice) ? notice : repeats ? { ...notice, repeat: true } : [])),
  ];

  if (ended) {
    // An object's appearance that concerned no Pod was no change.
    const isEdit = includesEdit(restart.changes);
    const counts = isEdit || ended !== "NothingToRestart";
    const lastChange = counts
      ? { at: restart.lastEditAt, ...(isEdit && record.lastChange), outcome: ended }
      : record.lastChange;
    const outcome = counts ? "completed" : detection.outcome === "adopted" ? "adopted" : "unchanged";
    return {
      record: { ...record, lastChange, restart: undefined },
      steps,
      verdicts,
      notices,
      outcome,
      requeueAt,
    };
  }
  const settled = {
    ...restart,
    state,
    blockers: blockers
      .slice(0, MAX_BLOCKERS)
      .map(({ reason, message }) => ({ reason, message: truncate(message, 600) })),
    reported: [...standing, ...blockers].map(identify),
    claim: requeueAt === undefined ? undefined : restart.claim,
  };
  return { record: { ...record, restart: settled }, steps, verdicts, notices, outcome: state, requeueAt };
}

function identify({ reason, about, workloads = [], skipped }: Notice): string {
  return shortHash(JSON.stringify([reason, about, skipped ? [] : workloads.map(({ uid }) => uid)]), 8);
}
