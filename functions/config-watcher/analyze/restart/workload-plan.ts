import { soonestAfter } from "../../../platform/clock.ts";
import { describe } from "../../../platform/kubernetes/resources.ts";
import { isTaken } from "../../../platform/scheduling/semaphore.ts";
import { isLive } from "../../model.ts";
import { isRollingOut } from "../pods/availability.ts";
import type { Event } from "../report/event.ts";
import { afterBackoff, backoffEvent, retryAt } from "../workload/backoff.ts";
import { isBroken, isHealthy, isProven, isWhole, nextAvailableAt } from "../workload/capacity.ts";
import { failureEvent, nextDiagnosisAt, strandedEvents, stuckEvents } from "../workload/diagnosis.ts";
import { type Step, stepOf } from "../workload/step.ts";
import { withoutPendingUpgrades } from "../workload/strategies/pending-upgrades.ts";
import { STRATEGIES } from "../workload/strategies/strategies.ts";
import { type GroupPlan, startsPods, type Verdict } from "../workload/strategies/strategy.ts";
import type { Group } from "../workload/workload-restart.ts";
import { slotOf } from "./gates/cap.ts";
import { type Facts, isAtNewContent } from "./gates/gate.ts";
import { type ClosedGate, closedGates, stopsEverything } from "./gates/gates.ts";
import { bestFirst, type Fleet, fleetFor, isBystander, isHalted, provenFor } from "./object-restart.ts";

/** Where one workload stands, and what is to be done about it now. */
export interface WorkloadPlan {
  group: Group;
  /** What its strategy does, once no gate holds it. */
  verdicts: Verdict[];
  step: Step | undefined;
  /** A pause or a delay. The rest of the plan is what would happen without it. */
  stop: ClosedGate | undefined;
  /** The first other gate that is closed. */
  gate: ClosedGate | undefined;
  /** It is the first to try the content. */
  canary?: boolean;
  /** No Pod is stale, and the workload is whole again. */
  done: boolean;
  /** It waits for its turn, or for a person. That time does not count towards a stall. */
  resting: "queued" | "held" | undefined;
  blockers: Event[];
  /** Other news that holds, told already or not. */
  events: Event[];
  rolledFor: string | undefined;
  /** Workloads are not watched, and the end of a rollout may show only in their status. */
  rollingOut: boolean;
  /** When the plan could differ though no Pod has changed. */
  requeueAt: number;
}

/** Plans them one after another, since each that begins leaves less room for the next. */
export function planWorkloads(groups: Group[], facts: Facts, now: number): WorkloadPlan[] {
  let { fleet } = facts;
  const plans = bestFirst(groups, now).map((group) => {
    const plan = planWorkload(group, { ...facts, fleet: fleetFor(group, fleet, now) }, now);
    const goes = !plan.gate && plan.step !== undefined && startsPods(plan.step.actions);
    if (goes && facts.slots && !isTaken(facts.slots, slotOf(group)))
      fleet = { ...fleet, admitted: fleet.admitted + 1 };
    if (triesContent(plan, goes, fleet, now)) fleet = { ...fleet, unproven: [...fleet.unproven, group] };
    const isFirst = provenFor(group, fleet) === 0 && (fleet.unproven[0] ?? fleet.failing[0]) === group;
    return { ...plan, canary: isFirst && groups.length > 1 && facts.policy.canary !== false };
  });
  const places = new Map(groups.map((group, place) => [group, place]));
  return plans.sort((a, b) => (places.get(a.group) ?? 0) - (places.get(b.group) ?? 0));
}

/** One that only waits a moment for its own Pods keeps its place. One that is refused or held gives it up. */
function triesContent(
  { group, gate, resting, rollingOut }: WorkloadPlan,
  goes: boolean,
  fleet: Fleet,
  now: number,
): boolean {
  if (gate || resting || !isAtNewContent(group) || isProven(group, now) || isBystander(group, fleet, now))
    return false;
  return goes || (!group.status?.backoff && (isBroken(group) || (isHealthy(group, now) && !rollingOut)));
}

/** Asks the gates, then the strategy, then the backoff. */
function planWorkload(group: Group, facts: Facts, now: number): WorkloadPlan {
  const { workload, pods, stale } = group;
  const open = planStrategy(group, now);
  const done = stale.length === 0 && !open.inFlight && isWhole(group, now);
  const closed = done ? [] : closedGates(group, facts, now);
  const gate = closed.find((each) => !stopsEverything(each));
  const plan = gate ? planStrategy({ ...group, fixOnly: true }, now) : open;

  const failure = done ? undefined : failureEvent(group, now);
  const found = [
    failure,
    backoffEvent(group),
    ...stuckEvents(group, now),
    ...(plan.blockers ?? []),
    invalidEvent(group, gate),
  ];
  const blockers = done ? [] : found.filter((each) => each !== undefined);
  const events = [...(open.events ?? []), ...strandedEvents(group, now)];
  const actions = afterBackoff(group, plan.actions, now);
  const findings = {
    done,
    gated: gate !== undefined,
    failing: failure !== undefined,
    halted: isHalted(facts.fleet) && gate?.name === "halt" && failure === undefined,
    bystander: isBystander(group, facts.fleet, now),
  };
  const isIdle = actions.length === 0 && !failure && !pods.some((pod) => pod.detached && isLive(pod));
  const rest =
    plan.held || gate?.name === "annotations"
      ? "held"
      : gate?.wait === "RestartQueued"
        ? "queued"
        : undefined;
  return {
    group,
    verdicts: open.verdicts,
    step: stepOf(group, { ...plan, actions, blockers, events: gate ? [] : events }, findings, now),
    stop: closed.find(stopsEverything),
    gate,
    done,
    resting: isIdle ? rest : undefined,
    blockers,
    events,
    rolledFor: plan.rolledFor,
    rollingOut: workload !== undefined && isRollingOut(workload, pods),
    requeueAt: soonestAfter(now, [
      plan.requeueAt,
      gate?.until,
      retryAt(group),
      nextAvailableAt(group, now),
      nextDiagnosisAt(group, now),
    ]),
  };
}

function planStrategy(group: Group, now: number): GroupPlan {
  const strategy = STRATEGIES[group.strategy];
  const plan = withoutPendingUpgrades(group, now, (rest) => strategy.plan(rest, now));
  // The strategy may have been changed in the middle of the restart.
  const others = Object.values(STRATEGIES).filter((other) => other !== strategy);
  const undo = others.flatMap((other) => other.release?.(group) ?? []);
  return undo.length > 0 ? { ...plan, actions: undo, claim: undefined } : plan;
}

function invalidEvent({ workload }: Group, gate: ClosedGate | undefined): Event | undefined {
  if (!workload || gate?.name !== "annotations") return undefined;
  return {
    reason: gate.wait,
    message: `${describe(workload)}: ${gate.message}`,
    workloads: [workload],
    about: gate.message,
  };
}
