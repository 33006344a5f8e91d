import { soonestAfter } from "../../platform/clock.ts";
import { isRollingOut } from "./availability.ts";
import { afterBackoff, backoffEvent, retryAt } from "./backoff.ts";
import type { Event } from "./events.ts";
import type { Facts, Wait } from "./gates/gate.ts";
import { closedGate } from "./gates/gates.ts";
import { failingEvent, isWhole, nextAvailableAt } from "./health.ts";
import { type Step, stepOf } from "./step.ts";
import { STRATEGIES } from "./strategies/strategies.ts";
import type { Verdict } from "./strategies/strategy.ts";
import type { Group } from "./targets/groups.ts";

/** Where one workload stands, and what is to be done about it now. */
export interface WorkloadPlan {
  group: Group;
  verdicts: Verdict[];
  step: Step | undefined;
  /** The gate that it waits at. */
  gate: Wait | undefined;
  /** No Pod is stale, and the workload is whole again. */
  done: boolean;
  blockers: Event[];
  rolledFor: string | undefined;
  /** Workloads are not watched, and the end of a rollout may show only in their status. */
  rollingOut: boolean;
  /** When the plan could differ though no Pod has changed. */
  requeueAt: number;
}

/** Asks the strategy, then the gates, then the backoff. */
export function planWorkload(group: Group, facts: Facts, now: number): WorkloadPlan {
  const { workload, pods, stale } = group;
  const plan = STRATEGIES[group.strategy].plan(group, now);
  const done = stale.length === 0 && !plan.inFlight && isWhole(group, now);
  const gate = done ? undefined : closedGate(group, facts, now);
  const actions = gate ? [] : afterBackoff(group, plan.actions, now);
  const found = [failingEvent(group, now), backoffEvent(group), ...(plan.blockers ?? [])];
  const blockers = done ? [] : found.filter((each) => each !== undefined);
  return {
    group,
    verdicts: plan.verdicts,
    step: gate
      ? undefined
      : stepOf(group, { ...plan, actions, blockers }, { restart: facts.restart, done, now }),
    gate,
    done,
    blockers,
    rolledFor: plan.rolledFor,
    rollingOut: workload !== undefined && isRollingOut(workload, pods),
    requeueAt: soonestAfter(now, [plan.requeueAt, gate?.until, retryAt(group), nextAvailableAt(group, now)]),
  };
}
