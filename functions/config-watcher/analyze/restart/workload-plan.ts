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
import { startsPods, type StrategyPlan, type Verdict } from "../workload/strategies/strategy.ts";
import type { WorkloadRestart } from "../workload/workload-restart.ts";
import { slotOf } from "./gates/cap.ts";
import { type ClosedGate, type Facts, isAtNewContent } from "./gates/gate.ts";
import { closedGates, stopsEverything } from "./gates/gates.ts";
import {
  bestFirst,
  isAlreadyUnhealthy,
  isHalted,
  type ObjectRestart,
  provenFor,
  restartSeenBy,
} from "./object-restart.ts";

/** Where one workload stands, and what is to be done about it now. */
export interface WorkloadPlan {
  member: WorkloadRestart;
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
export function planWorkloads(members: WorkloadRestart[], facts: Facts, now: number): WorkloadPlan[] {
  let { object } = facts;
  const plans = bestFirst(members, now).map((member) => {
    const plan = planWorkload(member, { ...facts, object: restartSeenBy(member, object, now) }, now);
    const goes = !plan.gate && plan.step !== undefined && startsPods(plan.step.actions);
    if (goes && facts.slots && !isTaken(facts.slots, slotOf(member)))
      object = { ...object, admitted: object.admitted + 1 };
    if (triesContent(plan, goes, object, now)) object = { ...object, unproven: [...object.unproven, member] };
    const isFirst = provenFor(member, object) === 0 && (object.unproven[0] ?? object.failing[0]) === member;
    return { ...plan, canary: isFirst && members.length > 1 && facts.policy.canary !== false };
  });
  const places = new Map(members.map((member, place) => [member, place]));
  return plans.sort((a, b) => (places.get(a.member) ?? 0) - (places.get(b.member) ?? 0));
}

/** One that only waits a moment for its own Pods keeps its place. One that is refused or held gives it up. */
function triesContent(
  { member, gate, resting, rollingOut }: WorkloadPlan,
  goes: boolean,
  object: ObjectRestart,
  now: number,
): boolean {
  if (
    gate ||
    resting ||
    !isAtNewContent(member) ||
    isProven(member, now) ||
    isAlreadyUnhealthy(member, object, now)
  )
    return false;
  return goes || (!member.status?.backoff && (isBroken(member) || (isHealthy(member, now) && !rollingOut)));
}

/** Asks the gates, then the strategy, then the backoff. */
function planWorkload(member: WorkloadRestart, facts: Facts, now: number): WorkloadPlan {
  const { workload, pods, stale } = member;
  const open = planStrategy(member, now);
  const done = stale.length === 0 && !open.inFlight && isWhole(member, now);
  const closed = done ? [] : closedGates(member, facts, now);
  const gate = closed.find((each) => !stopsEverything(each));
  const plan = gate ? planStrategy({ ...member, fixOnly: true }, now) : open;

  const failure = done ? undefined : failureEvent(member, now);
  const found = [
    failure,
    backoffEvent(member),
    ...stuckEvents(member, now),
    ...(plan.blockers ?? []),
    invalidEvent(member, gate),
  ];
  const blockers = done ? [] : found.filter((each) => each !== undefined);
  const events = [...(open.events ?? []), ...strandedEvents(member, now)];
  const actions = afterBackoff(member, plan.actions, now);
  const findings = {
    done,
    gated: gate !== undefined,
    failing: failure !== undefined,
    halted: isHalted(facts.object) && gate?.state === "blocked" && failure === undefined,
    unhealthy: isAlreadyUnhealthy(member, facts.object, now),
  };
  const isIdle = actions.length === 0 && !failure && !pods.some((pod) => pod.detached && isLive(pod));
  const rest = plan.held || gate?.state === "held" ? "held" : gate?.state === "queued" ? "queued" : undefined;
  return {
    member,
    verdicts: open.verdicts,
    step: stepOf(member, { ...plan, actions, blockers, events: gate ? [] : events }, findings, now),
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
      retryAt(member),
      nextAvailableAt(member, now),
      nextDiagnosisAt(member, now),
    ]),
  };
}

function planStrategy(member: WorkloadRestart, now: number): StrategyPlan {
  const strategy = STRATEGIES[member.strategy];
  const plan = withoutPendingUpgrades(member, now, (rest) => strategy.plan(rest, now));
  // The strategy may have been changed in the middle of the restart.
  const others = Object.values(STRATEGIES).filter((other) => other !== strategy);
  const undo = others.flatMap((other) => other.release?.(member) ?? []);
  return undo.length > 0 ? { ...plan, actions: undo, claim: undefined } : plan;
}

function invalidEvent({ workload }: WorkloadRestart, gate: ClosedGate | undefined): Event | undefined {
  if (!workload || gate?.toldBy !== "workload") return undefined;
  return {
    reason: gate.wait,
    message: `${describe(workload)}: ${gate.message}`,
    workloads: [workload],
    about: gate.message,
  };
}
