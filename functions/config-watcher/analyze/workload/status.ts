import { isDetached } from "../../model.ts";
import type { Trial, WorkloadStatus } from "../../state/workload-record.ts";
import { type Event, identify, storedBlocker } from "../report/event.ts";
import { mayHaveLanded } from "../report/refusals.ts";
import { isSilentlyShort } from "./capacity.ts";
import { watchesFiles } from "./strategies/reload-progress.ts";
import { STRATEGIES } from "./strategies/strategies.ts";
import { type StrategyPlan, triesContent } from "./strategies/strategy.ts";
import { newTrial, unavailableBefore } from "./trial.ts";
import type { MayReplace, WorkloadRestart } from "./workload-restart.ts";

/** It begins once for each version. What it does behind a gate is no beginning. */
export function begins(
  { status, trial }: WorkloadRestart,
  { actions }: StrategyPlan,
  mayReplace: MayReplace,
): boolean {
  return mayReplace === "all" && triesContent(actions) && (status?.startedAt === undefined || !trial);
}

/** After a further edit, what still blocks is news again. */
export function newsId({ timeline }: WorkloadRestart, event: Event): string {
  return identify({ about: timeline.pending.at(-1)?.id, ...event });
}

/** The workload's status as it should be stored now. */
export function nextStatus(
  workload: WorkloadRestart,
  plan: StrategyPlan,
  mayReplace: MayReplace,
  now: number,
): WorkloadStatus {
  const { status: before, version, phase, isBehind } = workload;
  const { actions, blockers = [], events = [], rolledFor, met } = plan;
  const kept = { version: version.id, trial: nextTrial(workload, plan, now), rolledFor };
  if (phase === "done") {
    const work =
      before?.finishedAt === undefined ? workload.work : { reloaded: before.reloaded, jobs: before.jobs };
    const { startedAt, finishedAt = now, markedBefore } = before ?? {};
    return { ...kept, ...work, startedAt, finishedAt, markedBefore };
  }

  const reported = [...events, ...blockers].map((event) => newsId(workload, event));
  // A notice that has lapsed is not worth a write. A blocker is, since `status` shows it.
  const isSameNews =
    reported.every((id) => before?.reported?.includes(id)) &&
    blockers.length === (before?.blockers?.length ?? 0);
  return {
    ...before,
    ...kept,
    unavailableBefore:
      kept.trial || !watchesFiles(workload)
        ? undefined
        : (before?.unavailableBefore ?? unavailableBefore(workload, now)),
    startedAt: begins(workload, plan, mayReplace) ? now : before?.startedAt,
    finishedAt: isBehind || phase === "failed" ? undefined : before?.finishedAt,
    shortSince: isSilentlyShort(workload, now) ? (before?.shortSince ?? now) : undefined,
    markedBefore: before?.markedBefore ?? (triesContent(actions) ? plan.markedBefore : undefined),
    obstacles: met ? { ...before?.obstacles, ...met } : before?.obstacles,
    ...(!isSameNews && { reported, blockers: blockers.map(storedBlocker) }),
  };
}

/** The trial of an earlier version is kept until there is one of this version, since it tells what has been lost, and to what. */
function nextTrial(
  workload: WorkloadRestart,
  { actions, met, reload, blockers }: StrategyPlan,
  now: number,
): Trial | undefined {
  const { status, phase, strategy, fresh, leaving } = workload;
  const isNew = triesContent(actions) && (!workload.trial || phase === "refused" || isOnlyStored(workload));
  const trial = isNew ? newTrial(workload, now) : workload.trial;
  if (!trial) return phase === "done" ? undefined : status?.trial;
  const isComing =
    triesContent(actions) || fresh.length + leaving.length > 0 || STRATEGIES[strategy].keepsPlace?.(workload);
  const refusal = isComing ? undefined : blockers?.find((blocker) => !mayHaveLanded(blocker));
  const reason = met ? "StrategyChanged" : refusal?.reason;
  return { ...(reason ? refused(trial, reason, now) : trial), reload: reload ?? trial.reload };
}

/** An instance has stored the trial and died. It is still that workload's turn, and its minute runs from the write that is really made. */
export function isOnlyStored({ trial, strategy, pods, fresh, leaving, status }: WorkloadRestart): boolean {
  const hasActed =
    fresh.length + leaving.length > 0 || pods.some(isDetached) || status?.rolledFor === trial?.version;
  return trial !== undefined && !trial.result && STRATEGIES[strategy].replaces !== "none" && !hasActed;
}

/** A trial that has come to nothing leaves the canary's place to another. */
export function refused(trial: Trial, reason: string, now: number): Trial {
  return { ...trial, result: trial.result ?? { is: "refused", at: now, reason } };
}
