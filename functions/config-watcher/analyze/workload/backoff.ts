import { SECOND } from "../../../platform/duration.ts";
import { isLive, isReady } from "../../model.ts";
import type { Backoff } from "../../state/workload-record.ts";
import { kindOf } from "../../workloads/kinds.ts";
import { PENDING_AFTER } from "../pods/availability.ts";
import type { Event } from "../report/event.ts";
import { isReason } from "../report/reasons.ts";
import type { ActionError } from "../report/refusals.ts";
import { otherWays } from "./strategies/choice.ts";
import type { Action } from "./strategies/strategy.ts";
import type { WorkloadRestart } from "./workload-restart.ts";

/** A reconcile of one waiting workload makes 5 calls, so this keeps it under one call in 10 s, sweeps included. */
export const LONGEST_BACKOFF = 90 * SECOND;
/** Refusals in a row before they are more than the ordinary pacing of a restart. */
const PERSISTENT = 3;
const ONCE_PERSISTENT = 20 * SECOND;
/** A budget may cover several workloads, so progress with one of them brings the others' next tries forward. */
const AFTER_PROGRESS = 5 * SECOND;

function readyCount({ pods }: WorkloadRestart): number {
  return pods.filter(isReady).length;
}

/** Waits as long again as it has been refused for, and at least 20 s once that is persistent: 0.5 s, 1 s, 2 s, 20 s, 24 s. */
export function nextBackoff(
  { reason, message, retryAfter, podUnready, verb = "evict" }: ActionError & { verb?: Action["verb"] },
  member: WorkloadRestart,
  removed: number,
  now: number,
): Backoff {
  const ready = readyCount(member) - removed;
  const last = member.status?.backoff;
  const before = last?.reason === reason && last.ready === ready ? last : undefined;
  const since = before?.since ?? now;
  const attempts = (before?.attempts ?? 0) + 1;
  const least = attempts > PERSISTENT && reason !== "ApiError" ? ONCE_PERSISTENT : 0;
  // An app that does not answer is told of at the first try after 2 minutes, so one is made then.
  const toWarn = reason === "ReplacementPending" ? since + PENDING_AFTER - now : 0;
  const pause = Math.min(
    Math.max(now - since + 500, least, retryAfter ?? 0),
    toWarn > 0 ? toWarn : LONGEST_BACKOFF,
    LONGEST_BACKOFF,
  );
  // Whole seconds let the workloads of one object share a reconcile.
  const retryAt = pause < 2 * SECOND ? now + pause : Math.ceil((now + pause) / SECOND) * SECOND;
  return {
    verb: verb === "probe" ? "evict" : verb,
    strategy: member.strategy,
    reason,
    message,
    since,
    attempts,
    triedAt: now,
    ready,
    podUnready,
    retryAt,
  };
}

/** When to try again. Another Ready Pod may have opened the budget, so that ends the wait. */
export function retryAt(member: WorkloadRestart): number {
  const backoff = member.status?.backoff;
  if (!backoff || backoff.probed || hasMoreReady(member, backoff)) return 0;
  const { reason, since, triedAt } = backoff;
  const hasMoved =
    reason === "BudgetBlocked" &&
    since < member.restart.progressAt &&
    triedAt < member.restart.progressAt + AFTER_PROGRESS;
  return hasMoved ? Math.min(backoff.retryAt, triedAt + AFTER_PROGRESS) : backoff.retryAt;
}

function hasMoreReady(member: WorkloadRestart, { reason, ready }: Backoff): boolean {
  return reason === "BudgetBlocked" && readyCount(member) > ready;
}

/** What is left of the actions. An eviction that keeps being refused is tried as a dry run, which needs no claim. */
export function afterBackoff(member: WorkloadRestart, actions: Action[], now: number): Action[] {
  const backoff = member.status?.backoff;
  const due = retryAt(member);
  if (!backoff || due === 0) return actions;
  const isHopeless =
    backoff.verb === "evict" && backoff.attempts >= PERSISTENT && backoff.reason !== "ApiError";
  return actions.flatMap((action): Action[] => {
    if (action.verb !== backoff.verb) return [action];
    if (due > now) return [];
    return [isHopeless ? { verb: "probe", pods: action.pods.slice(0, 1) } : action];
  });
}

/** The refusal as a Warning, unless it is only the ordinary pacing of a restart. */
export function backoffEvent(member: WorkloadRestart): Event | undefined {
  const backoff = member.status?.backoff;
  if (!backoff || !member.missed) return undefined;
  if (backoff.reason === "ReplacementPending" && backoff.triedAt < backoff.since + PENDING_AFTER)
    return undefined;
  if (backoff.reason === "ApiError" && backoff.attempts < PERSISTENT) return undefined;
  if (backoff.reason === "BudgetBlocked" && !backoff.podUnready && isPacing(member, backoff))
    return undefined;
  const reason = isReason(backoff.reason) ? backoff.reason : "ApiError";
  const remedy =
    reason === "BudgetBlocked" && !backoff.podUnready
      ? ` ${budgetRemedy(member)} The restart resumes when the budget allows.`
      : "";
  return { reason, message: backoff.message + remedy, workloads: member.workload ? [member.workload] : [] };
}

export function budgetRemedy(member: WorkloadRestart): string {
  const { workload } = member;
  const scales = workload && kindOf(workload)?.followsNodes !== true;
  const first = scales ? "Add a replica if the budget sets minAvailable, or loosen it" : "Loosen the budget";
  return `${[first, ...(workload ? otherWays({ ...member, workload }) : [])].join(", or ")}.`;
}

/** A budget tighter than the wave refuses until a replacement is Ready, and its controller needs a moment to notice. */
function isPacing(member: WorkloadRestart, backoff: Backoff): boolean {
  const underWay =
    member.pods.some((pod) => pod.terminating) ||
    member.fresh.some((pod) => isLive(pod) && !isReady(pod) && !pod.trouble && !pod.waiting?.isError);
  const begun = member.fresh.length > 0 || member.pods.length < (member.workload?.spec?.desired ?? 0);
  return underWay || readyCount(member) !== backoff.ready || (begun && backoff.attempts < PERSISTENT);
}
