import { soonestAfter } from "../../../platform/clock.ts";
import { describe, keyOf } from "../../../platform/kubernetes/resources.ts";
import { isTaken } from "../../../platform/scheduling/semaphore.ts";
import { isLive, type ObjectRef } from "../../model.ts";
import { isRollingOut } from "../pods/availability.ts";
import { isBroken } from "../pods/verdict.ts";
import { type Event, isBlocker } from "../report/event.ts";
import { afterBackoff, retryAt } from "../workload/backoff.ts";
import { isHealthy, nextAvailableAt } from "../workload/capacity.ts";
import { diagnose, nextDiagnosisAt } from "../workload/diagnosis.ts";
import { givesWayAt, isHarmedByEarlierEdit } from "../workload/phase.ts";
import { hasGivenUp } from "../workload/retry.ts";
import { type Step, stepOf } from "../workload/step.ts";
import { hasSteppedDown } from "../workload/strategies/choice.ts";
import { withoutPendingUpgrades } from "../workload/strategies/pending-upgrades.ts";
import { STRATEGIES } from "../workload/strategies/strategies.ts";
import { triesContent, type StrategyPlan, type Verdict } from "../workload/strategies/strategy.ts";
import { nextUrgentAt } from "../workload/urgency.ts";
import { type Clearance, CLEARANCES, hasBegun, type WorkloadRestart } from "../workload/workload-restart.ts";
import { slotOf } from "./gates/cap.ts";
import { type ClosedGate, type Facts, isAtNewContent } from "./gates/gate.ts";
import { closedGates, stopsEverything } from "./gates/gates.ts";
import {
  bestFirst,
  isHalted,
  isJudged,
  mayBeCanary,
  type ObjectRestart,
  proofsFor,
  restartSeenBy,
} from "./object-restart.ts";
import { isSharedHalted } from "./shared-standing.ts";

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
  /** A slot is all that it lacks to act. Two that stood in line with nothing to do would take turns without end. */
  waitsForSlot: boolean;
  /** It is the first to try the content. */
  canary?: boolean;
  /** It is a canary that cannot start, and leaves its place and its slot to whoever waits. */
  yields: boolean;
  /** It waits for its turn, or for a person. That time does not count towards a stall. */
  resting: "queued" | "held" | undefined;
  blockers: Event[];
  /** Other news that holds, told already or not. */
  events: Event[];
  rolledFor: string | undefined;
  waitsFor: string | undefined;
  /** Workloads are not watched, and the end of a rollout may show only in their status. */
  rollingOut: boolean;
  /** When the plan could differ though no Pod has changed. */
  requeueAt: number;
}

/** Plans them one after another, since each that begins leaves less room for the next. */
export function planWorkloads(members: WorkloadRestart[], facts: Facts, now: number): WorkloadPlan[] {
  let { object } = facts;
  const plans = bestFirst(members, now).map((member) => {
    const plan = planWorkload(member, { ...facts, object: restartSeenBy(member, object) }, now);
    const goes = plan.step !== undefined && triesContent(plan.step.actions);
    if (goes && !plan.gate && facts.slots && !isTaken(facts.slots, slotOf(member)))
      object = { ...object, admitted: object.admitted + 1 };
    if (!mayBeCanary(member)) return plan;
    if (isJudged(member, object) && takesCanarysPlace(plan, goes, now))
      object = { ...object, unproven: [...object.unproven, member] };
    const isFirst = proofsFor(member, object) === 0 && (object.unproven[0] ?? object.failing[0]) === member;
    return { ...plan, canary: isFirst && members.length > 1 && facts.policy.canary !== false };
  });
  const places = new Map(members.map((member, place) => [member, place]));
  return plans.sort((a, b) => (places.get(a.member) ?? 0) - (places.get(b.member) ?? 0));
}

/** One that only waits a moment for its own Pods keeps its place. One that is refused or held gives it up. */
function takesCanarysPlace(
  { member, gate, resting, rollingOut }: WorkloadPlan,
  goes: boolean,
  now: number,
): boolean {
  const { phase, stale, wasUnhealthy } = member;
  if (phase !== "waiting") return goes && phase === "refused";
  const isNext = (isHarmedByEarlierEdit(member) && !wasUnhealthy) || (isHealthy(member, now) && !rollingOut);
  return goes || (stale.length > 0 && !gate && !resting && isNext);
}

/** Asks the gates, then the strategy, then the backoff. */
function planWorkload(member: WorkloadRestart, facts: Facts, now: number): WorkloadPlan {
  const { workload, pods, phase } = member;
  const closed = phase === "done" ? [] : closedGates(member, facts, now);
  const gates = closed.filter((each) => !stopsEverything(each));
  const [gate] = gates;
  const clearance = clearanceOf(member, gates, facts.object, now);
  const open = planStrategy(member, "all", now);
  const plan = clearance === "all" ? open : planStrategy(member, clearance, now);

  const isProven = proofsFor(member, facts.object) > 0;
  const yields = phase === "refused" && !isProven && givesWayAt(member, now) <= now;
  const release = yields && gate ? (STRATEGIES[member.strategy].release?.(member) ?? []) : [];
  const actions = afterBackoff(member, release.length > 0 ? release : plan.actions, now);
  const found = [
    ...diagnose(member, now),
    ...(phase === "done" ? [] : (plan.blockers ?? [])),
    ...workloadGateEvents(member, gates),
  ];
  const blockers = found.filter(isBlocker);
  const news = found.filter((event) => !isBlocker(event));
  const events = [...stepDownEvents(member), ...(open.events ?? []), ...news];
  // A workload that waits only for another object's halt holds nothing, or two such halts would wait for each other.
  const waitsForUs = isAtNewContent(member) && gates.some(({ isForeign }) => !isForeign);
  const isHeld =
    waitsForUs &&
    (hasHalted(member.ref, facts) || (facts.restart.wasHalted === true && !isProven && !member.hasProof));
  const told = { actions, blockers, events: gate ? (member.status ? news : []) : events };

  // Broken Pods pass the gate one after another, so it is followed until the last has gone.
  const isMending = clearance === "broken" && member.stale.some((pod) => isBroken(pod, now));
  const isIdle =
    actions.length === 0 &&
    phase !== "failing" &&
    !isMending &&
    !pods.some((pod) => pod.detached && isLive(pod));
  const rest = plan.held
    ? "held"
    : gate?.state === "held" || gate?.state === "queued"
      ? gate.state
      : undefined;
  return {
    member,
    verdicts: open.verdicts,
    step: stepOf(member, { ...plan, ...told }, { clearance, isHeld, givesWay: release.length > 0 }, now),
    stop: closed.find(stopsEverything),
    gate,
    waitsForSlot: gate?.needsSlot === true && wouldAct(member, facts.object, now),
    yields,
    resting: isIdle ? rest : undefined,
    blockers,
    events,
    rolledFor: plan.rolledFor,
    waitsFor: plan.waitsFor,
    rollingOut: workload !== undefined && isRollingOut(workload, pods),
    requeueAt: soonestAfter(now, [
      plan.requeueAt,
      gate?.until,
      retryAt(member),
      givesWayAt(member, now),
      nextUrgentAt(member, now),
      nextAvailableAt(member, now),
      nextDiagnosisAt(member, now),
    ]),
  };
}

function wouldAct(member: WorkloadRestart, { failing }: ObjectRestart, now: number): boolean {
  const { actions } = planStrategy(member, ownClearance(member, failing, now), now);
  return afterBackoff(member, actions, now).length > 0;
}

/** By its own workloads' failures or by those of its copies. Either holds other objects' restarts too. */
export function hasHalted(
  ref: ObjectRef,
  { object, shared, rules }: Pick<Facts, "object" | "shared" | "rules">,
): boolean {
  return isHalted(object) || (shared !== undefined && isSharedHalted(shared, rules, keyOf(ref)));
}

/** The least that its phase and each closed gate allow. */
function clearanceOf(
  member: WorkloadRestart,
  gates: ClosedGate[],
  { failing }: ObjectRestart,
  now: number,
): Clearance {
  const isKnownToFail = member.phase !== "failing" && failing.length > 0;
  const limits = [
    ownClearance(member, failing, now),
    ...gates.map(({ lets }) => (isKnownToFail ? "none" : lets)),
  ];
  return CLEARANCES.find((each) => limits.includes(each)) ?? "none";
}

/** A retry takes a Ready Pod only from a workload that has lost none, and never from a second one. */
function ownClearance(member: WorkloadRestart, failing: WorkloadRestart[], now: number): Clearance {
  const { phase, status, strategy, failure } = member;
  if (failure) return now >= failure.retryAt ? "all" : "none";
  if (phase !== "failing" || !STRATEGIES[strategy].takesCanary) return hasGivenUp(member) ? "broken" : "all";
  if (!status?.tried?.retry) return "none";
  return isHealthy(member, now) && (hasBegun(member) || failing[0] === member) ? "all" : "broken";
}

function planStrategy(member: WorkloadRestart, clearance: Clearance, now: number): StrategyPlan {
  const strategy = STRATEGIES[member.strategy];
  const plan = withoutPendingUpgrades(member, now, (rest) => strategy.plan(rest, clearance, now));
  // The strategy may have been changed in the middle of the restart.
  const others = Object.values(STRATEGIES).filter((other) => other !== strategy);
  const undo = others.flatMap((other) => other.release?.(member) ?? []);
  return undo.length > 0 ? { ...plan, actions: undo, claim: undefined } : plan;
}

function stepDownEvents(member: WorkloadRestart): Event[] {
  const { workload, strategy, why, notReloaded, change, phase } = member;
  if (!workload || phase === "done") return [];
  const events: Event[] = [];
  if (notReloaded?.flag) {
    const message = `${describe(workload)} is restarted instead of reloaded, because ${notReloaded.why}. To allow it, install with ${notReloaded.flag}.`;
    events.push({
      reason: "MissingPermission",
      message,
      workloads: [workload],
      about: `reload ${change}`,
      isPassing: true,
    });
  }
  if (hasSteppedDown(member)) {
    const message = `${describe(workload)} is restarted by ${strategy} instead, because ${why}.`;
    events.push({
      reason: "StrategyChanged",
      message,
      workloads: [workload],
      about: `${strategy} ${change}`,
    });
  }
  return events;
}

function workloadGateEvents({ workload }: WorkloadRestart, gates: ClosedGate[]): Event[] {
  return gates.flatMap(({ toldBy, wait, message }) =>
    workload && toldBy === "workload"
      ? { reason: wait, message: `${describe(workload)}: ${message}`, workloads: [workload], about: message }
      : [],
  );
}

export function isOpen({ member }: WorkloadPlan): boolean {
  return member.phase !== "done";
}

export function waitsForCopies(plans: WorkloadPlan[]): boolean {
  return plans.some(({ gate }) => gate?.isShared);
}
