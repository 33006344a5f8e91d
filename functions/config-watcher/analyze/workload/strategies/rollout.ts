import { MINUTE } from "../../../../platform/duration.ts";
import { shortHash } from "../../../../platform/hash.ts";
import { describe } from "../../../../platform/kubernetes/resources.ts";
import { PREFIXES } from "../../../annotations/values.ts";
import { isReady, type ObjectRef, type Workload } from "../../../model.ts";
import type { Obstacles } from "../../../state/workload-record.ts";
import { deployment } from "../../../workloads/deployment.ts";
import { kindOf } from "../../../workloads/kinds.ts";
import { overlap } from "../../change/timeline.ts";
import { allowedUnavailable, isRollingOut } from "../../pods/availability.ts";
import { isStarting } from "../../pods/verdict.ts";
import { describeChange, type Event } from "../../report/event.ts";
import type { Reason } from "../../report/reasons.ts";
import { backoffEvent } from "../backoff.ts";
import { urgentPods } from "../urgency.ts";
import { type MayReplace, positionOf, type WorkloadRestart } from "../workload-restart.ts";
import { costOfRollout, obstacleToRollout } from "./auto.ts";
import { stepsDown } from "./choice.ts";
import type { Strategy, StrategyPlan } from "./strategy.ts";
import { planWave, type WavePlan } from "./waves.ts";

/** Has the workload's own controller replace the Pods, as `kubectl rollout restart` does. */
export const rolloutStrategy: Strategy = {
  needs: ["rollout"],
  takesCanary: true,
  replaces: "all",
  atRisk: costOfRollout,
  isBusy: (workload) =>
    workload.status?.rolledFor !== undefined &&
    workload.status.finishedAt === undefined &&
    isRollingOut(workload, workload.pods),
  obstacle: obstacleToRollout,
  plan(workload, mayReplace, now) {
    const { pods, timeline, status, phase } = workload;
    const marked = markOf(workload, now);
    const undone = undoing(workload, marked, mayReplace, now);
    if (undone) return undone;
    const isPutBack = isRevert(workload) && (marked ?? "") === status?.markedBefore;
    const rolledFor = positionOf(timeline, marked) >= 0 ? marked : isPutBack ? undefined : status?.rolledFor;
    const { change, blocker, met } = decide(workload, { marked, rolledFor }, now);
    const common = {
      rolledFor,
      met,
      held: blocker?.reason === "RolloutUnsupported",
      blockers: blocker ? [blocker] : [],
      events: rolledFor === undefined ? [] : rolloutEvents(workload, rolledFor, phase === "done"),
    };

    const wave = planWave(workload, mayReplace, now, () => ({ detached: 0, all: 0 }));
    // A patch reaches the Pods that serve too. Behind a gate it is only for a rollout of ours that has broken some.
    const mayPatch =
      mayReplace === "all" ||
      (wave.evict.length > 0 && (status?.startedAt !== undefined || !pods.some(isReady)));
    if (change !== undefined && mayPatch) return { ...common, ...patching(workload, change, change, now) };
    // Once its controller has seen the fix, a Pod that comes back is made from the new template.
    const isStuck =
      sticks(workload) &&
      workload.isBehind &&
      marked === rolledFor &&
      change === undefined &&
      rolledFor !== undefined;
    const evicts = isStuck || change !== undefined || phase === "failed";
    return {
      ...common,
      ...evicting(workload, wave, evicts, common.held ? "RolloutUnsupported" : "OwnRollout"),
    };
  },
};

/**
 * A revert puts the template back as it was, so that the Pods which never left the content stay. Any that may have
 * are then evicted, if the workload can spare a Pod. Undefined if it takes a whole rollout after all.
 */
function undoing(
  workload: WorkloadRestart,
  marked: string | undefined,
  mayReplace: MayReplace,
  now: number,
): StrategyPlan | undefined {
  const { pods, stale, fresh, status } = workload;
  const change = workload.version.id;
  const before = status?.markedBefore;
  const hasSpared = pods.some((pod) => isReady(pod) && !stale.includes(pod) && !fresh.includes(pod));
  if (!isRevert(workload) || before === undefined || !hasSpared || marked === change) return undefined;
  if ((marked ?? "") !== before) {
    // New Pods have taken the place of the stale ones, and would have to go for the old ones to stay.
    if (stale.length === 0 && fresh.length > 0) return undefined;
    const mayPatch = mayReplace === "all" || (mayReplace !== "none" && urgentPods(workload, now).length > 0);
    return mayPatch ? patching(workload, change, before || null, now) : { actions: [], verdicts: [] };
  }
  const rollingOut = isRollingOut(workload, pods);
  const mayEvict = allowedUnavailable(workload, {}) > 0 && !backoffEvent(workload);
  if (stale.length > 0 && !rollingOut && !mayEvict) return undefined;
  const wave = planWave(workload, mayReplace, now);
  return { rolledFor: change, ...evicting(workload, wave, !rollingOut || sticks(workload), "OwnRollout") };
}

/** What the workload reads is again what it was before the pending versions. */
function isRevert({ timeline, pods, version }: WorkloadRestart): boolean {
  const { versions, pending, missed } = timeline;
  const before = versions[versions.indexOf(pending[0] ?? version) - 1];
  const changed = before && missed.get(before);
  return !pending.some(({ request }) => request) && pods.every(({ reads }) => !overlap(changed, reads?.keys));
}

function sticks({ spec }: Workload): boolean {
  return spec?.sticksOnBrokenPods === true && !spec.outdated;
}

/** `mark` is what our annotation is to hold. */
function patching(workload: WorkloadRestart, change: string, mark: string | null, now: number): StrategyPlan {
  const { ref, stale, spec, status } = workload;
  // Once the template has been patched in this restart, a fix or a revert has to go the same way.
  const inPlace =
    spec?.restartsInPlace && status?.markedBefore === undefined ? kindOf(workload)?.inPlace : undefined;
  const lender = inPlace ? undefined : spec?.lender;
  const kind = lender ? deployment : kindOf(workload);
  const { name, resourceVersion } = lender ?? { name: workload.name, resourceVersion: spec?.resourceVersion };
  if (!kind?.restartPatch) return { actions: [], verdicts: [] };
  // With the version as a precondition, two instances cannot both patch, nor an old change follow a new one.
  const patch = {
    metadata: { resourceVersion },
    ...(inPlace?.patch(stale, now) ??
      kind.restartPatch({ annotation: restartAnnotation(ref), change: mark })),
  };
  return {
    actions: [{ verb: "rollout", pods: stale, type: kind.type, name, patch, change }],
    verdicts: stale.map((pod) => ({ action: "rollout", pod, workload, wave: 1 })),
    markedBefore: inPlace ? undefined : (spec?.restartedFor ?? ""),
  };
}

function evicting(
  workload: WorkloadRestart,
  { evict, claim, requeueAt }: WavePlan,
  evicts: boolean,
  reason: "RolloutUnsupported" | "OwnRollout",
): StrategyPlan {
  return {
    actions: evicts && evict.length > 0 ? [{ verb: "evict", pods: evict }] : [],
    verdicts: workload.stale.map((pod) => ({ action: "wait", pod, workload, reason, wave: undefined })),
    claim,
    requeueAt,
  };
}

/** One annotation for each object, so that two objects on one workload do not overwrite each other's mark. */
export function restartAnnotation({ kind, name }: ObjectRef): string {
  return `${PREFIXES[0]}restart-${shortHash(`${kind}/${name}`, 10)}`;
}

/** The change that the workload itself says it has been patched for. */
function markOf(workload: WorkloadRestart, now: number): string | undefined {
  const { spec, stale, isBehind, version, status } = workload;
  const isRestarting =
    spec && status?.markedBefore === undefined && kindOf(workload)?.inPlace?.isRestarting(spec, stale, now);
  if (!isRestarting) return spec?.restartedFor;
  return isBehind ? version.id : status?.rolledFor;
}

/** The change to patch the workload for now, or what is wrong. */
function decide(
  workload: WorkloadRestart,
  { marked, rolledFor }: Record<"marked" | "rolledFor", string | undefined>,
  now: number,
): { change?: string; blocker?: Event; met?: Obstacles } {
  const { pods, stale, superseded, isBehind, version, timeline } = workload;
  const blocked = (reason: Reason, message: string): { blocker: Event } => ({
    blocker: { reason, message: `${describe(workload)} ${message}`, workloads: [workload] },
  });
  const obstacle = isBehind && obstacleToRollout(workload);
  if (obstacle) return blocked("RolloutUnsupported", obstacle);

  const rollingOut = isRollingOut(workload, pods);
  if (isBehind && positionOf(timeline, rolledFor) < positionOf(timeline, version.id)) {
    // A rollout that is under way replaces the stale Pods anyway, unless they are what holds it up, or its own.
    const isCovered =
      rollingOut && stale.every(isReady) && (rolledFor === undefined || superseded.length === 0);
    return isCovered ? {} : { change: version.id };
  }
  // A start-up probe may allow more time than the deadline does, and the Deployment's status lags behind its Pods.
  const isProgressing = workload.fresh.some(
    (pod) => isStarting(pod, now) || (pod.readySince ?? 0) > now - MINUTE,
  );
  if (workload.spec?.pastDeadline && !isProgressing) {
    return blocked(
      "RolloutFailed",
      `did not finish its rollout within progressDeadlineSeconds${kindOf(workload)?.inPlace ? ", or the rollout was aborted" : ""}. Fix the configuration, and it rolls out again.`,
    );
  }
  if (isBehind && marked !== rolledFor && !rollingOut) {
    const met = { rollout: { cause: "undone", message: "", at: now } };
    if (stepsDown(workload, met)) return { met };
    return blocked(
      "RolloutFailed",
      "had the patch to its template undone, so its Pods are still stale. Set restartStrategy to evict.",
    );
  }
  return {};
}

function rolloutEvents(workload: Workload, change: string, done: boolean): Event[] {
  const event = (reason: Reason, message: string): Event => ({
    reason,
    message,
    workloads: [workload],
    about: change,
  });
  const started = event("RolloutStarted", `Patched ${describe(workload)} for ${describeChange(change)}.`);
  const completed = event(
    "RolloutCompleted",
    `${describe(workload)} has rolled out ${describeChange(change)}.`,
  );
  return done ? [started, completed] : [started];
}
