import { formatDuration } from "../../platform/duration.ts";
import { count, listOf } from "../../platform/phrases.ts";
import { describe } from "../model.ts";
import type { Restart } from "../state/object-record.ts";
import { includesEdit, keysOf } from "./detect/changes.ts";
import { changedKeys, namesOf, type Notice, type Progress } from "./events.ts";
import type { GroupPlan } from "./group-plan.ts";
import type { Group } from "./targets/groups.ts";

// The notices that mark the course of a restart.

function progressOf({ changes, total, remaining, startedAt }: Restart, now: number): Progress {
  return {
    change: changes.at(-1)?.id ?? "",
    keys: keysOf(changes),
    total,
    remaining,
    duration: now - (startedAt ?? now),
  };
}

export function startedNotice(restart: Restart, plans: GroupPlan[]): Notice {
  const progress = progressOf(restart, restart.startedAt ?? 0);
  const cause = includesEdit(restart.changes)
    ? changedKeys(progress.keys)
    : "It was created after Pods that can start without it.";
  const whose = plans.map(
    ({ group }) => `${group.workload ? describe(group.workload) : "no workload"} by ${group.strategy}`,
  );
  const message = `${cause} Replacing ${count(restart.total, "Pod")} for change ${progress.change}: ${listOf(whose)}.`;
  return { reason: "RestartStarted", message, progress };
}

export function completedNotice(restart: Restart, now: number): Notice {
  const progress = progressOf(restart, now);
  const message = `Replaced ${count(restart.total, "Pod")} in ${formatDuration(progress.duration)} for change ${progress.change}. ${changedKeys(progress.keys)}`;
  return { reason: "RestartCompleted", message, progress };
}

/** The message leaves out how long it has been, so that each sweep's repeat counts on the same Event. */
export function stalledNotice(restart: Restart, open: GroupPlan[], now: number): Notice {
  const causes = open.map(({ status, blockers }) =>
    blockers[0] ? `${status} (${blockers[0].reason})` : status,
  );
  return {
    reason: "RestartStalled",
    message: `No progress for over 10m, with ${restart.remaining} of ${count(restart.total, "Pod")} still stale: ${listOf(causes, 3)}. Mend that, and the restart resumes by the next sweep.`,
    workloads: open.flatMap(({ group }) => group.workload ?? []),
    progress: progressOf(restart, now),
  };
}

export function nothingNotice(keys: string, skipped: number): Notice {
  const why = skipped > 0 ? "Every stale Pod was skipped." : "No targeted Pod holds the old content.";
  return { reason: "NothingToRestart", message: `${keys} ${why}` };
}

export function dryRunNotice(keys: string, groups: Group[]): Notice {
  const pods = groups.flatMap(({ stale }) => stale);
  return {
    reason: "DryRun",
    message: `${keys} Dry run, so nothing was touched. Would restart ${count(pods.length, "Pod")}: ${namesOf(pods, 20)}.`,
  };
}
