import { soonestAfter } from "../../../platform/clock.ts";
import { describe } from "../../../platform/kubernetes/resources.ts";
import { isTaken } from "../../../platform/scheduling/semaphore.ts";
import { isDetached } from "../../model.ts";
import { isRollingOut } from "../pods/availability.ts";
import { isBroken } from "../pods/verdict.ts";
import { type Event, isBlocker } from "../report/event.ts";
import { afterBackoff, retryAt } from "../workload/backoff.ts";
import { isHealthy, nextAvailableAt } from "../workload/capacity.ts";
import { diagnose, nextDiagnosisAt } from "../workload/diagnosis.ts";
import { referenceTo } from "../workload/inputs.ts";
import { type Step, stepOf } from "../workload/step.ts";
import { whySteppedDown } from "../workload/strategies/choice.ts";
import { withoutPendingUpgrades } from "../workload/strategies/pending-upgrades.ts";
import { watchesFiles } from "../workload/strategies/reload-progress.ts";
import { STRATEGIES } from "../workload/strategies/strategies.ts";
import { type StrategyPlan, triesContent, type Verdict } from "../workload/strategies/strategy.ts";
import { givesWayAt } from "../workload/trial.ts";
import { nextUrgentAt } from "../workload/urgency.ts";
import { MAY_REPLACE, type MayReplace, type WorkloadRestart } from "../workload/workload-restart.ts";
import { bestFirst, isHarmedByEarlierEdit } from "./canary-order.ts";
import { slotOf } from "./gates/cap.ts";
import type { ClosedGate, Facts } from "./gates/gate.ts";
import { closedGates, stopsEverything } from "./gates/gates.ts";
import { isJudged, mayBeCanary, type ObjectRestart, passedFor, restartSeenBy } from "./object-restart.ts";

/** Where one workload stands, and what is to be done about it now. */
export interface WorkloadPlan {
  workload: WorkloadRestart;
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
  /** It is a canary that cannot start, and leaves its slot to whoever waits. */
  yields: boolean;
  /** It waits for its turn, or for a person. That time does not count towards a stall. */
  resting: "queued" | "held" | undefined;
  blockers: Event[];
  /** Other news that holds, told already or not. */
  events: Event[];
  waitsFor: string | undefined;
  /** Workloads are not watched, and the end of a rollout may show only in their status. */
  rollingOut: boolean;
  /** When the plan could differ though no Pod has changed. */
  requeueAt: number;
}

/** Plans them one after another, since each that begins leaves less room for the next. */
export function planWorkloads(workloads: WorkloadRestart[], facts: Facts, now: number): WorkloadPlan[] {
  let { object } = facts;
  const plans = bestFirst(workloads, now).map((workload) => {
    const plan = planWorkload(workload, { ...facts, object: restartSeenBy(workload, object) }, now);
    const goes = plan.step !== undefined && triesContent(plan.step.actions);
    if (goes && !plan.gate && facts.slots && !isTaken(facts.slots, slotOf(workload)))
      object = { ...object, admitted: object.admitted + 1 };
    if (!mayBeCanary(workload)) return plan;
    if (isJudged(workload, object) && takesCanarysPlace(plan, goes, now))
      object = { ...object, trying: [...object.trying, workload] };
    const isFirst = passedFor(workload, object) === 0 && (object.trying[0] ?? object.failed[0]) === workload;
    return { ...plan, canary: isFirst && workloads.length > 1 && facts.policy.canary !== false };
  });
  const places = new Map(workloads.map((workload, place) => [workload, place]));
  return plans.sort((a, b) => (places.get(a.workload) ?? 0) - (places.get(b.workload) ?? 0));
}

/** A workload that only waits a moment for its own Pods keeps its place. One that is refused or held gives it up. */
function takesCanarysPlace(plan: WorkloadPlan, goes: boolean, now: number): boolean {
  const { workload, gate, resting, rollingOut, blockers } = plan;
  if (workload.phase !== "waiting") return goes && workload.phase === "refused";
  const isHeldUp = gate !== undefined || resting !== undefined || blockers.length > 0;
  const isNext = isHarmedByEarlierEdit(workload, now) || (isHealthy(workload, now) && !rollingOut);
  return goes || (workload.isBehind && !isHeldUp && isNext);
}

/** Asks the gates, then the strategy, then the backoff. */
function planWorkload(workload: WorkloadRestart, facts: Facts, now: number): WorkloadPlan {
  const { ref, pods, phase, status, trial } = workload;
  const closed = phase === "done" ? [] : closedGates(workload, facts, now);
  const gates = closed.filter((each) => !stopsEverything(each));
  const [gate] = gates;
  const mayReplace = leastAllowed(workload, gates, facts.object, now);
  const open = planStrategy(workload, "all", now);
  const plan = mayReplace === "all" ? open : planStrategy(workload, mayReplace, now);

  const actions = afterBackoff(workload, plan.actions, now);
  const found = [
    ...diagnose(workload, now, facts.hasRevision),
    ...(phase === "done" ? [] : (plan.blockers ?? [])),
    ...workloadGateEvents(workload, gates),
  ];
  const blockers = found.filter(isBlocker);
  const news = found.filter((event) => !isBlocker(event));
  const events = [...stepDownEvents(workload), ...(open.events ?? []), ...news];
  const told = { ...plan, actions, blockers, events: gate ? (status ? news : []) : events };
  // A workload that only waits for its turn needs no write, unless its status is all that can tell other objects of a halt,
  // or has to keep how healthy it was.
  const isHaltUntold = gates.some(({ wait }) => wait === "RestartHalted") && !referenceTo(ref, workload);
  const needsStatus = isHaltUntold || watchesFiles(workload);
  const onlyWaits =
    mayReplace !== "all" && !status && !trial && actions.length + blockers.length === 0 && !needsStatus;

  // Broken Pods pass the gate one after another, so it is followed until the last has gone.
  const isMending = mayReplace === "broken" && workload.stale.some((pod) => isBroken(pod, now));
  const isUnderWay = phase === "failed" || phase === "trying" || pods.some(isDetached);
  const rest = plan.held
    ? "held"
    : gate?.state === "held" || gate?.state === "queued"
      ? gate.state
      : undefined;
  return {
    workload,
    verdicts: open.verdicts,
    step: onlyWaits ? undefined : stepOf(workload, told, mayReplace, now),
    stop: closed.find(stopsEverything),
    gate,
    waitsForSlot: gate?.needsSlot === true && wouldAct(workload, facts.object, now),
    yields: phase === "refused" && passedFor(workload, facts.object) === 0,
    resting: actions.length === 0 && !isUnderWay && !isMending ? rest : undefined,
    blockers,
    events,
    waitsFor: plan.waitsFor,
    rollingOut: isRollingOut(workload, pods),
    requeueAt: soonestAfter(now, [
      plan.requeueAt,
      gate?.until,
      retryAt(workload),
      phase === "trying" && trial ? givesWayAt(workload, trial, now) : undefined,
      nextUrgentAt(workload, now),
      nextAvailableAt(workload, now),
      nextDiagnosisAt(workload, now),
    ]),
  };
}

function wouldAct(workload: WorkloadRestart, { failed }: ObjectRestart, now: number): boolean {
  const { actions } = planStrategy(workload, allowedByTrial(workload, failed, now), now);
  return triesContent(afterBackoff(workload, actions, now));
}

/** The least that its trial and each closed gate allow. */
function leastAllowed(
  workload: WorkloadRestart,
  gates: ClosedGate[],
  { failed }: ObjectRestart,
  now: number,
): MayReplace {
  const isKnownToFail = workload.phase !== "failed" && failed.length > 0;
  const limits = [
    allowedByTrial(workload, failed, now),
    ...gates.map(({ lets }) => (isKnownToFail ? "none" : lets)),
  ];
  return MAY_REPLACE.find((each) => limits.includes(each)) ?? "none";
}

/** A retry takes a Ready Pod only from a workload that has lost none, and never from a second one. */
function allowedByTrial(workload: WorkloadRestart, failed: WorkloadRestart[], now: number): MayReplace {
  const { phase, status, trial, strategy, failure } = workload;
  if (failure) return now >= failure.retryAt ? "all" : "none";
  if (phase !== "failed" || !STRATEGIES[strategy].takesCanary) return "all";
  if (!trial?.retry) return "none";
  return isHealthy(workload, now) && (status?.startedAt !== undefined || (failed[0] ?? workload) === workload)
    ? "all"
    : "broken";
}

function planStrategy(workload: WorkloadRestart, mayReplace: MayReplace, now: number): StrategyPlan {
  const strategy = STRATEGIES[workload.strategy];
  const plan = withoutPendingUpgrades(workload, now, (rest) => strategy.plan(rest, mayReplace, now));
  // The strategy may have been changed in the middle of the restart.
  const others = Object.values(STRATEGIES).filter((other) => other !== strategy);
  const undo = others.flatMap((other) => other.release?.(workload) ?? []);
  return undo.length > 0 ? { ...plan, actions: undo, claim: undefined } : plan;
}

function stepDownEvents(workload: WorkloadRestart): Event[] {
  const { uid, strategy, notReloaded, version, phase, isBehind } = workload;
  if (!uid || phase === "done" || !isBehind) return [];
  const workloads = [workload];
  const events: Event[] = [];
  if (notReloaded?.flag) {
    const message = `${describe(workload)} is restarted instead of reloaded, because ${notReloaded.why}. To allow it, install with ${notReloaded.flag}.`;
    events.push({
      reason: "MissingPermission",
      message,
      workloads,
      about: `reload ${version.id}`,
      isPassing: true,
    });
  }
  const why = whySteppedDown(workload);
  if (why) {
    const message = `${describe(workload)} is restarted by ${strategy} instead, because ${why}.`;
    events.push({ reason: "StrategyChanged", message, workloads, about: `${strategy} ${version.id}` });
  }
  return events;
}

function workloadGateEvents(workload: WorkloadRestart, gates: ClosedGate[]): Event[] {
  return gates.flatMap(({ toldBy, wait, message }) =>
    toldBy === "workload"
      ? { reason: wait, message: `${describe(workload)}: ${message}`, workloads: [workload], about: message }
      : [],
  );
}

export function isOpen({ workload }: WorkloadPlan): boolean {
  return workload.phase !== "done";
}

export function waitsForCopies(plans: WorkloadPlan[]): boolean {
  return plans.some(({ gate }) => gate?.isShared);
}
