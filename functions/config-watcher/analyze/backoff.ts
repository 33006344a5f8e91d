import { SECOND } from "../../platform/duration.ts";
import type { Refusal } from "../state/object-record.ts";
import { isLive, isReady } from "./availability.ts";
import { isReason, type Notice, type Reason } from "./events.ts";
import type { Group } from "./targets/groups.ts";

/** A write that the API server turned down. */
export interface Rebuff {
  reason: Reason;
  message: string;
  retryAfter: number | undefined;
  podUnready: boolean;
}

function readyCount({ pods }: Group): number {
  return pods.filter(isReady).length;
}

/** Backs off from half a second: to 5 s for a budget, which can open at any moment, and to 30 s for the rest. */
export function nextRefusal(
  { reason, message, retryAfter, podUnready }: Rebuff,
  group: Group,
  evicted: number,
  now: number,
): Refusal {
  const before = group.tracked?.refusal;
  const ready = readyCount(group) - evicted;
  const attempts = before?.reason === reason && before.ready === ready ? before.attempts + 1 : 1;
  const backoff = Math.min(250 * 2 ** attempts, (reason === "BudgetBlocked" ? 5 : 30) * SECOND);
  return {
    reason,
    message,
    attempts,
    ready,
    podUnready,
    retryAt: now + Math.max(backoff, Math.min(retryAfter ?? 0, 60 * SECOND)),
  };
}

/** When to try again. Another Ready Pod may have opened the budget, so that ends the wait. */
export function retryAt(group: Group): number {
  const refusal = group.tracked?.refusal;
  return !refusal || (refusal.reason === "BudgetBlocked" && readyCount(group) > refusal.ready)
    ? 0
    : refusal.retryAt;
}

/** The refusal as a Warning, unless it is only the ordinary pacing of a restart. */
export function refusalNotice(group: Group): Notice | undefined {
  const refusal = group.tracked?.refusal;
  if (!refusal || group.stale.length === 0 || (refusal.reason === "ApiError" && refusal.attempts < 3))
    return undefined;
  if (refusal.reason === "BudgetBlocked" && !refusal.podUnready && isPacing(group, refusal)) return undefined;
  const reason = isReason(refusal.reason) ? refusal.reason : "ApiError";
  return { reason, message: refusal.message, workloads: group.workload ? [group.workload] : [] };
}

/** A budget tighter than the wave refuses until a replacement is Ready, and its controller needs a moment to notice. */
function isPacing(group: Group, refusal: Refusal): boolean {
  const underWay =
    group.pods.some((pod) => pod.terminating) ||
    group.fresh.some((pod) => isLive(pod) && !isReady(pod) && !pod.trouble);
  const begun = group.fresh.length > 0 || group.pods.length < (group.workload?.spec?.desired ?? 0);
  return underWay || readyCount(group) !== refusal.ready || (begun && refusal.attempts < 3);
}
