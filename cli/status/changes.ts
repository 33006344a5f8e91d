import type { ObjectRecord, PastChange } from "../../functions/config-watcher/api.ts";
import { timestamp } from "../output.ts";
import type { ReportedEvent } from "./event-log.ts";

/** A change, as `status`, `history` and `why` print it. */
export interface ChangeRow {
  at: string | undefined;
  keys: string[] | undefined;
  resourceVersion?: string | undefined;
  manager?: string | undefined;
  outcome?: string | undefined;
  cancelledBy?: string | undefined;
}

export function describeChange({
  at,
  keys,
  resourceVersion,
  manager,
  outcome,
  cancelledBy,
}: PastChange): ChangeRow {
  return { at: timestamp(at), keys, resourceVersion, manager, outcome, cancelledBy };
}

/** Newest first. */
export function changesIn({ lastChange, history = [] }: ObjectRecord): PastChange[] {
  return [...history, ...(lastChange ? [lastChange] : [])].reverse();
}

/** The same, from an object's Events. The newest that tells of a change knows most about it. */
export function changesInEvents(events: ReportedEvent[]): PastChange[] {
  const told: PastChange[] = events
    .toReversed()
    .flatMap(({ status }) => (status?.lastChange ? [status.lastChange] : []));
  const changes = [...new Map(told.map((change) => [change.at, change])).values()].sort(
    (a, b) => b.at - a.at,
  );
  return changes.map((change, place) => (place > 0 ? { outcome: "Superseded", ...change } : change));
}
