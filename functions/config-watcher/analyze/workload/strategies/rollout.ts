import { shortHash } from "../../../../platform/hash.ts";
import { describe } from "../../../../platform/kubernetes/resources.ts";
import { PREFIXES } from "../../../annotations/values.ts";
import { isReady, type ObjectRef, type Workload } from "../../../model.ts";
import type { Obstacles } from "../../../state/workload-record.ts";
import { kindOf } from "../../../workloads/kinds.ts";
import { allowedUnavailable, isRollingOut, maxUnavailableOf } from "../../pods/availability.ts";
import { describeChange, type Event } from "../../report/event.ts";
import type { Reason } from "../../report/reasons.ts";
import { backoffEvent } from "../backoff.ts";
import { urgentPods } from "../urgency.ts";
import type { Clearance, WorkloadRestart } from "../workload-restart.ts";
import { maxSurgeOf, obstacleToRollout, stepsDown } from "./choice.ts";
import type { Strategy, StrategyPlan } from "./strategy.ts";
import { planWave, type WavePlan } from "./waves.ts";

/** Has the workload's own controller replace the Pods, as `kubectl rollout restart` does. */
export const rolloutStrategy: Strategy = {
  needs: ["rollout"],
  takesCanary: true,
  replaces: "all",
  atRisk: (workload, policy) =>
    maxSurgeOf(workload) > 0 || workload.spec?.prefersRollout
      ? allowedUnavailable(workload, {})
      : maxUnavailableOf(workload, policy),
  isBusy: ({ workload, pods }) => workload !== undefined && isRollingOut(workload, pods),
  obstacle: obstacleToRollout,
  plan(member, clearance, now) {
    const { workload, pods, changes, status, phase } = member;
    if (!workload) return { actions: [], verdicts: [] };
    const marked = markOf(member, workload, now);
    const undone = undoing({ ...member, workload }, marked, clearance, now);
    if (undone) return undone;
    const isPutBack = isRevert(member) && (marked ?? "") === status?.markedBefore;
    const rolledFor = changes.some(({ id }) => id === marked)
      ? marked
      : isPutBack
        ? undefined
        : status?.rolledFor;
    const { change, blocker, met } = decide(member, workload, { marked, rolledFor }, now);
    const common = {
      rolledFor,
      met,
      held: blocker?.reason === "RolloutUnsupported",
      blockers: blocker ? [blocker] : [],
      events: rolledFor === undefined ? [] : rolloutEvents(workload, rolledFor, phase === "done"),
    };

    const wave = planWave({ ...member, workload }, clearance, now, () => ({ detached: 0, all: 0 }));
    // A patch reaches the Pods that serve too. Behind a gate it is only for a rollout of ours that has broken some.
    const mayPatch =
      clearance === "all" ||
      (wave.evict.length > 0 && (status?.startedAt !== undefined || !pods.some(isReady)));
    if (change !== undefined && mayPatch)
      return { ...common, ...patching(member, workload, change, change, now) };
    // Once its controller has seen the fix, a Pod that comes back is made from the new template.
    const isStuck = sticks(workload) && marked === member.missed?.id;
    const evicts = isStuck || change !== undefined || phase === "failing";
    return {
      ...common,
      ...evicting(member, wave, evicts, common.held ? "RolloutUnsupported" : "OwnRollout"),
    };
  },
};

/**
 * A revert puts the template back as it was, so that the Pods which never left the content stay. Any that may have
 * are then evicted, if the workload can spare a Pod. Undefined if it takes a whole rollout after all.
 */
function undoing(
  member: WorkloadRestart & { workload: Workload },
  marked: string | undefined,
  clearance: Clearance,
  now: number,
): StrategyPlan | undefined {
  const { workload, pods, stale, fresh, status, change } = member;
  const before = status?.markedBefore;
  const hasSpared = pods.some((pod) => isReady(pod) && !stale.includes(pod) && !fresh.includes(pod));
  if (!isRevert(member) || before === undefined || !hasSpared || marked === change) return undefined;
  if ((marked ?? "") !== before) {
    const mayPatch = clearance === "all" || (clearance !== "none" && urgentPods(member, now).length > 0);
    return mayPatch ? patching(member, workload, change, before || null, now) : { actions: [], verdicts: [] };
  }
  const rollingOut = isRollingOut(workload, pods);
  const mayEvict = allowedUnavailable(workload, {}) > 0 && !backoffEvent(member);
  if (stale.length > 0 && !rollingOut && !mayEvict) return undefined;
  const wave = planWave(member, clearance, now);
  return { rolledFor: change, ...evicting(member, wave, !rollingOut || sticks(workload), "OwnRollout") };
}

function isRevert({ changes, change }: WorkloadRestart): boolean {
  return changes.some(({ id, spares }) => id === change && spares);
}

function sticks({ spec }: Workload): boolean {
  return spec?.sticksOnBrokenPods === true && !spec.outdated;
}

/** `mark` is what our annotation is to hold. */
function patching(
  { ref, stale }: WorkloadRestart,
  workload: Workload,
  change: string,
  mark: string | null,
  now: number,
): StrategyPlan {
  const { name, spec } = workload;
  const kind = kindOf(workload);
  if (!kind?.restartPatch) return { actions: [], verdicts: [] };
  // With the version as a precondition, two instances cannot both patch, nor an old change follow a new one.
  const patch = {
    metadata: { resourceVersion: spec?.resourceVersion },
    ...kind.restartPatch({ annotation: restartAnnotation(ref), change: mark, stale, now }),
  };
  return {
    actions: [{ verb: "rollout", pods: stale, type: kind.type, name, patch, change }],
    verdicts: stale.map((pod) => ({ action: "rollout", pod, workload, wave: 1 })),
    markedBefore: kind.isRestarting ? undefined : (spec?.restartedFor ?? ""),
  };
}

function evicting(
  { workload, stale }: WorkloadRestart,
  { evict, claim, requeueAt }: WavePlan,
  evicts: boolean,
  reason: "RolloutUnsupported" | "OwnRollout",
): StrategyPlan {
  return {
    actions: evicts && evict.length > 0 ? [{ verb: "evict", pods: evict }] : [],
    verdicts: stale.map((pod) => ({ action: "wait", pod, workload, reason, wave: undefined })),
    claim,
    requeueAt,
  };
}

/** One annotation for each object, so that two objects on one workload do not overwrite each other's mark. */
export function restartAnnotation({ kind, name }: ObjectRef): string {
  return `${PREFIXES[0]}restart-${shortHash(`${kind}/${name}`, 10)}`;
}

/** The change that the workload itself says it has been patched for. */
function markOf(
  { stale, missed, status }: WorkloadRestart,
  workload: Workload,
  now: number,
): string | undefined {
  const { spec } = workload;
  const isRestarting = spec && kindOf(workload)?.isRestarting?.(spec, stale, now);
  if (isRestarting === undefined) return spec?.restartedFor;
  return isRestarting ? (missed?.id ?? status?.rolledFor) : undefined;
}

/** The change to patch the workload for now, or what is wrong. */
function decide(
  member: WorkloadRestart,
  workload: Workload,
  { marked, rolledFor }: Record<"marked" | "rolledFor", string | undefined>,
  now: number,
): { change?: string; blocker?: Event; met?: Obstacles } {
  const { pods, stale, missed, changes } = member;
  const blocked = (reason: Reason, message: string): { blocker: Event } => ({
    blocker: { reason, message: `${describe(workload)} ${message}`, workloads: [workload] },
  });
  const obstacle = missed && obstacleToRollout(workload);
  if (obstacle) return blocked("RolloutUnsupported", obstacle);

  const position = (id: string | undefined): number => changes.findIndex((change) => change.id === id);
  const rollingOut = isRollingOut(workload, pods);
  if (missed && position(rolledFor) < position(missed.id)) {
    // Someone else's rollout replaces the stale Pods anyway, unless they are what holds it up.
    const leaveToOthers = rollingOut && rolledFor === undefined && stale.every(isReady);
    return leaveToOthers ? {} : { change: missed.id };
  }
  if (workload.spec?.pastDeadline) {
    return blocked(
      "RolloutFailed",
      "did not finish its rollout within progressDeadlineSeconds. Fix the configuration, and it rolls out again.",
    );
  }
  if (missed && marked !== rolledFor && !rollingOut) {
    const met = { noRollout: { cause: "undone", message: "", at: now } };
    if (stepsDown(member, met)) return { met };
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
