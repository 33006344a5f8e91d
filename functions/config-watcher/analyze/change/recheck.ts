import { MINUTE } from "../../../platform/duration.ts";
import type { Policy } from "../../annotations/object.ts";
import type { Rules } from "../../model.ts";
import type { ObjectRecord, Restart } from "../../state/object-record.ts";
import { keysOf, storable } from "./changes.ts";

// A value can fail after its restart has completed, so one sweep opens that restart again, to look at its Pods.

const RECHECK_AFTER = 2 * MINUTE;

/** What is kept of a restart that has completed. Its one change makes no Pod stale. */
export function recheckOf(restart: Restart, now: number): ObjectRecord["recheck"] {
  const { id, changes, firstCutoff, pods, firstEditAt, lastEditAt, startedAt, total, reloaded, jobs } =
    restart;
  const change = {
    id: changes.at(-1)?.id ?? "",
    keys: storable(keysOf(changes)),
    cutoff: { at: 0, uids: [] },
    done: true,
  };
  const kept = {
    id,
    changes: [change],
    firstCutoff: firstCutoff ?? changes[0]?.cutoff,
    pods,
    firstEditAt,
    lastEditAt,
    startedAt,
    total,
    reloaded,
    jobs,
  };
  const idle = {
    state: "restarting",
    progressAt: now,
    remaining: 0,
    workloads: [],
    blockers: [],
    reported: [],
  };
  return { at: now + RECHECK_AFTER, restart: { ...kept, ...idle, reopened: true } };
}

export function withRecheck(
  { recheck, ...record }: ObjectRecord,
  { sweptAt = 0, policy, rules }: { sweptAt?: number | undefined; policy: Policy; rules: Rules },
): ObjectRecord {
  if (!recheck) return record;
  // A later change may turn out to concern no Pod.
  if (record.restart || sweptAt < recheck.at) return { ...record, recheck };
  const isWanted = policy.problems.length === 0 && !policy.dryRun && !rules.dryRun;
  return isWanted ? { ...record, restart: { ...recheck.restart, progressAt: sweptAt } } : record;
}
