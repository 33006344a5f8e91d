import type { Restart, State } from "../state/object-record.ts";
import type { Policy } from "./annotations.ts";
import type { Notice, Reason } from "./events.ts";
import type { GroupPlan, Step, Verdict } from "./group-plan.ts";
import { completedNotice, stalledNotice, startedNotice } from "./restart-events.ts";
import { STALL_AFTER } from "./strategies/waves.ts";

/** Where a restart stands after one look. */
export interface Decision {
  restart: Restart;
  /** Set if the restart is over. */
  ended: Reason | undefined;
  state: State;
  steps: Step[];
  verdicts: Verdict[];
  /** What keeps it from going on. */
  blockers: Notice[];
  /** Other news. Each is told once, however long it holds. */
  standing: Notice[];
  requeueAt: number | undefined;
}

export function wait(restart: Restart, state: State, blockers: Notice[]): Decision {
  return {
    restart,
    ended: undefined,
    state,
    steps: [],
    verdicts: [],
    blockers,
    standing: [],
    requeueAt: undefined,
  };
}

export function finish(restart: Restart, ended: Reason, standing: Notice[]): Decision {
  return { ...wait(restart, "restarting", []), ended, standing };
}

/** Moves a restart that is due one step on. */
export function advance(before: Restart, plans: GroupPlan[], policy: Policy, now: number): Decision {
  const open = plans.filter(({ done }) => !done);
  const remaining = plans.reduce((sum, { group }) => sum + group.stale.length, 0);
  const wasWaiting = before.startedAt === undefined || ["delayed", "paused", "held"].includes(before.state);
  // After an outage of ours the last progress is old, yet nothing is stuck if there is a step that nobody has refused.
  const canResume =
    now - before.progressAt >= STALL_AFTER && open.some(({ step, tracked }) => step && !tracked.refusal);
  const restart: Restart = {
    ...before,
    startedAt: before.startedAt ?? now,
    // Readiness is not progress: a Pod that crashes every few minutes would keep a restart alive for ever.
    progressAt: wasWaiting || canResume || remaining < before.remaining ? now : before.progressAt,
    total: before.total + Math.max(0, remaining - before.remaining),
    remaining,
    workloads: open.map(({ tracked }) => tracked),
  };
  const news = plans.flatMap(({ notices }) => notices);
  const started = before.startedAt === undefined ? [startedNotice(restart, plans)] : [];
  if (open.length === 0)
    return finish(restart, "RestartCompleted", [...started, ...news, completedNotice(restart, now)]);

  const blockers = open.flatMap((plan) => plan.blockers);
  const going: Decision = {
    ...wait(restart, blockers.length > 0 ? "blocked" : "restarting", blockers),
    steps: open.flatMap(({ step }) => step ?? []),
    standing: [...started, ...news],
  };
  if (open.every((plan) => plan.blockers.some(({ reason }) => reason === "RolloutUnsupported"))) {
    return { ...going, restart: { ...restart, progressAt: before.progressAt }, state: "held" };
  }
  // Waiting out `minReady` is no stall, however long it is.
  const minReady =
    policy.minReady ?? Math.max(...open.map(({ group }) => group.workload?.spec?.minReady ?? 0));
  const stallsAt = restart.progressAt + STALL_AFTER + minReady;
  if (now >= stallsAt)
    return { ...going, state: "stalled", blockers: [...blockers, stalledNotice(restart, open, now)] };
  return {
    ...going,
    requeueAt: open.reduce((soonest, { requeueAt }) => Math.min(soonest, requeueAt), stallsAt),
  };
}
