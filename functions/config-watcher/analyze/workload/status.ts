import type { WorkloadStatus } from "../../state/workload-record.ts";
import { type Event, identify, storedBlocker } from "../report/event.ts";
import { availableIn, isBroken, isHealthy, isProven, isSilentlyShort } from "./capacity.ts";
import { type StrategyPlan, startsPods } from "./strategies/strategy.ts";
import { changeOf, type WorkloadRestart, hasBegun } from "./workload-restart.ts";

/** What the rest of the plan has found out about a workload. */
export interface Findings {
  done: boolean;
  /** It waits at a gate, so what it does now is no beginning. */
  gated: boolean;
  failing: boolean;
  /** The object's halt covers it. */
  halted: boolean;
  unhealthy: boolean;
}

export function begins(member: WorkloadRestart, { actions }: StrategyPlan, { gated }: Findings): boolean {
  return !gated && startsPods(actions) && !hasBegun(member);
}

/** After a further edit, what still blocks is news again. */
export function newsId({ changes }: WorkloadRestart, event: Event): string {
  return identify({ about: changes.at(-1)?.id, ...event });
}

/** The workload's status as it should be stored now. */
export function nextStatus(
  member: WorkloadRestart,
  plan: StrategyPlan,
  findings: Findings,
  now: number,
): WorkloadStatus {
  const { status: before, restart } = member;
  const { blockers = [], events = [] } = plan;
  const change = changeOf(member);
  const proven = isProven(member, now);
  const reported = [...events, ...blockers].map((event) => newsId(member, event));
  const isSameNews = reported.join() === (before?.reported ?? []).join();
  const status: WorkloadStatus = {
    ...before,
    restart: restart.id ?? "",
    provenFor: proven ? change : undefined,
    failedFor: findings.failing ? change : proven ? undefined : before?.failedFor,
    halted: findings.halted || undefined,
    rolledFor: plan.rolledFor,
    shortSince: isSilentlyShort(member, now) ? (before?.shortSince ?? now) : undefined,
    noSurge: plan.noSurge ?? before?.noSurge,
    ...(!isSameNews && { reported, blockers: blockers.map(storedBlocker) }),
  };
  if (findings.done) {
    const { restart: id, startedAt, provenFor: proof, rolledFor } = status;
    return { restart: id, change, startedAt, provenFor: proof, rolledFor, finishedAt: now };
  }
  if (plan.noSurge && !proven) return { ...status, startedAt: undefined };
  if (!begins(member, plan, findings)) return status;
  const availableBefore = Math.max(before?.availableBefore ?? 0, availableIn(member, now));
  const standIn =
    before?.startedAt === undefined
      ? !findings.unhealthy && !isHealthy(member, now) && !isBroken(member)
      : before.standIn;
  return {
    ...status,
    standIn: standIn || undefined,
    change,
    startedAt: now,
    availableBefore,
    wasUnhealthy: findings.unhealthy || (before?.wasUnhealthy && !isHealthy(member, now)) || undefined,
  };
}
