import { formatDuration } from "../../../platform/duration.ts";
import { describe } from "../../../platform/kubernetes/resources.ts";
import { count, listOf } from "../../../platform/phrases.ts";
import type { Restart } from "../../state/object-record.ts";
import { includesEdit, keysOf } from "../change/changes.ts";
import { changedKeys, describeChange, type Event, namesOf, type Progress } from "../report/event.ts";
import { availableIn, desiredIn } from "../workload/capacity.ts";
import { describeWorkload, type WorkloadRestart } from "../workload/workload-restart.ts";
import type { WorkloadPlan } from "./workload-plan.ts";

// The Events that mark the course of a restart.

function progressOf(
  { changes, total, remaining, reloaded, jobs, startedAt }: Restart,
  now: number,
): Progress {
  return {
    change: changes.at(-1)?.id ?? "",
    keys: keysOf(changes),
    total,
    remaining,
    ...(reloaded && { reloaded }),
    ...(jobs && { jobs }),
    duration: now - (startedAt ?? now),
  };
}

/** `Replaced 2 Pods, reloaded 4 Pods, ran 1 Job`, given those three verbs. */
function describeWork({ total, reloaded = 0, jobs = 0 }: Restart, verbs: [string, string, string]): string {
  const replaced = Math.max(0, total - reloaded);
  const parts = [
    (replaced > 0 || reloaded + jobs === 0) && `${verbs[0]} ${count(replaced, "Pod")}`,
    reloaded > 0 && `${verbs[1]} ${count(reloaded, "Pod")}`,
    jobs > 0 && `${verbs[2]} ${count(jobs, "Job")}`,
  ];
  return parts
    .filter(Boolean)
    .join(" and ")
    .replace(/^./, (first) => first.toUpperCase());
}

export function startedEvent(restart: Restart, plans: WorkloadPlan[]): Event {
  const progress = progressOf(restart, restart.startedAt ?? 0);
  const cause = restart.changes.at(-1)?.deleted
    ? "It was deleted, and these Pods can start without it."
    : includesEdit(restart.changes)
      ? `${restart.changes.some(({ asked }) => asked) ? "A restart was asked for. " : ""}${changedKeys(progress.keys)}`
      : "It was created after Pods that can start without it.";
  const canary = plans.find((plan) => plan.canary);
  const whose = plans.map(
    ({ member }) => `${member.workload ? describe(member.workload) : "no workload"} by ${member.strategy}`,
  );
  const message = `${cause} ${describeWork(restart, ["replacing", "reloading", "running"])} for ${describeChange(progress.change)}: ${listOf(whose)}.${canary ? ` ${describeWorkload(canary.member)} goes first.` : ""}`;
  return { reason: "RestartStarted", message, progress };
}

export function completedEvent(restart: Restart, now: number): Event {
  const progress = progressOf(restart, now);
  const message = `${describeWork(restart, ["replaced", "reloaded", "ran"])} in ${formatDuration(progress.duration)} for ${describeChange(progress.change)}. ${changedKeys(progress.keys)}`;
  return { reason: "RestartCompleted", message, progress };
}

/** The message leaves out how long it has been, so that each sweep's repeat counts on the same Event. */
export function stalledEvent(restart: Restart, open: WorkloadPlan[], patience: number, now: number): Event {
  const causes = open.map((plan) => describeStall(plan, now));
  const unavailable = restart.unavailable
    ? ` and ${count(restart.unavailable, "replacement")} unavailable`
    : "";
  return {
    reason: "RestartStalled",
    message: `No progress for over ${formatDuration(patience)}, with ${restart.remaining} of ${count(restart.total, "Pod")} still stale${unavailable}: ${listOf(causes, 3)}. Mend that, and the restart resumes within 5 minutes.`,
    workloads: open.flatMap(({ member }) => member.workload ?? []),
    progress: progressOf(restart, now),
  };
}

function describeStall(
  { member, rollingOut, waitsFor, blockers: [blocker] }: WorkloadPlan,
  now: number,
): string {
  if (waitsFor) return `${describeWorkload(member)} ${waitsFor}`;
  if (member.workload?.spec?.jobs)
    return `${describeWorkload(member)} has no completed Job${blocker ? ` (${blocker.reason})` : ""}`;
  const availability = member.workload
    ? `${describe(member.workload)} has ${availableIn(member, now)} of ${desiredIn(member, now)} Pods available`
    : "Pods without a workload remain";
  return `${availability}${rollingOut ? " and is in a rollout" : ""}${blocker ? ` (${blocker.reason})` : ""}`;
}

export function nothingEvent(keys: string, skipped: number): Event {
  const why = skipped > 0 ? "Every stale Pod was skipped." : "No targeted Pod holds the old content.";
  return { reason: "NothingToRestart", message: `${keys} ${why}` };
}

export function dryRunEvent(keys: string, restart: Restart, members: WorkloadRestart[]): Event {
  const pods = members.flatMap(({ stale }) => stale);
  const work = describeWork(restart, ["would restart", "would reload", "would run"]);
  return {
    reason: "DryRun",
    message: `${keys} Dry run, so nothing was touched. ${work}${pods.length > 0 ? `: ${namesOf(pods, 20)}` : ""}.`,
  };
}

/** Told once for each change, to machines and chats. Each workload has an Event of its own. */
export function firstFailureEvent(restart: Restart, { reason, message }: Event, now: number): Event {
  return { reason, message, progress: progressOf(restart, now) };
}
