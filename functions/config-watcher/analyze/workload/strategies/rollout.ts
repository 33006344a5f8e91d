import { shortHash } from "../../../../platform/hash.ts";
import { describe } from "../../../../platform/kubernetes/resources.ts";
import { PREFIXES } from "../../../annotations/values.ts";
import { isReady, type ObjectRef, type Workload } from "../../../model.ts";
import { kindOf } from "../../../workloads/kinds.ts";
import { allowedUnavailable, isRollingOut, maxUnavailableOf } from "../../pods/availability.ts";
import { describeChange, type Event } from "../../report/event.ts";
import type { Reason } from "../../report/reasons.ts";
import type { WorkloadRestart } from "../workload-restart.ts";
import { maxSurgeOf } from "./choice.ts";
import type { Strategy, Verdict } from "./strategy.ts";
import { planWave } from "./waves.ts";

/** Has the workload's own controller replace the Pods, as `kubectl rollout restart` does. */
export const rolloutStrategy: Strategy = {
  needs: ["rollout"],
  takesCanary: true,
  replaces: "all",
  atRisk: (workload, policy) =>
    maxSurgeOf(workload) > 0 ? allowedUnavailable(workload, {}) : maxUnavailableOf(workload, policy),
  isBusy: ({ workload, pods }) => workload !== undefined && isRollingOut(workload, pods),
  plan(member, clearance, now) {
    const { ref, workload, pods, stale, changes, status, phase } = member;
    if (!workload) return { actions: [], verdicts: [] };
    const marked = markOf(member, workload, now);
    const rolledFor = changes.some(({ id }) => id === marked) ? marked : status?.rolledFor;
    const { change, blocker } = decide(member, workload, { marked, rolledFor });
    const common = {
      rolledFor,
      held: blocker?.reason === "RolloutUnsupported",
      blockers: blocker ? [blocker] : [],
      events: rolledFor === undefined ? [] : rolloutEvents(workload, rolledFor, phase === "done"),
    };

    const kind = kindOf(workload);
    const { evict, claim, requeueAt } = planWave({ ...member, workload }, clearance, now, () => ({
      detached: 0,
      all: 0,
    }));
    // A patch reaches the Pods that serve too. Behind a gate it is only for a rollout of ours that has broken some.
    const mayPatch =
      clearance === "all" || (evict.length > 0 && (status?.startedAt !== undefined || !pods.some(isReady)));
    if (change === undefined || !kind?.restartPatch || !mayPatch) {
      const reason = blocker?.reason === "RolloutUnsupported" ? blocker.reason : "OwnRollout";
      const verdicts = stale.map((pod): Verdict => ({
        action: "wait",
        pod,
        workload,
        reason,
        wave: undefined,
      }));
      // Once its controller has seen the fix, a Pod that comes back is made from the new template.
      const isStuck =
        kind?.sticksOnBrokenPods && marked === member.missed?.id && workload.spec?.outdated === false;
      const broken = isStuck || change !== undefined || phase === "failing" ? evict : [];
      return {
        ...common,
        actions: broken.length > 0 ? [{ verb: "evict", pods: broken }] : [],
        verdicts,
        claim,
        requeueAt,
      };
    }
    // With the version as a precondition, two instances cannot both patch, nor an old change follow a new one.
    const patch = {
      metadata: { resourceVersion: workload.spec?.resourceVersion },
      ...kind.restartPatch({ annotation: restartAnnotation(ref), change, stale, now }),
    };
    return {
      ...common,
      actions: [{ verb: "rollout", pods: stale, type: kind.type, name: workload.name, patch, change }],
      verdicts: stale.map((pod) => ({ action: "rollout", pod, workload, wave: 1 })),
    };
  },
};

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
  { pods, stale, missed, changes }: WorkloadRestart,
  workload: Workload,
  { marked, rolledFor }: Record<"marked" | "rolledFor", string | undefined>,
): { change?: string; blocker?: Event } {
  const blocked = (reason: Reason, message: string): { blocker: Event } => ({
    blocker: { reason, message: `${describe(workload)} ${message}`, workloads: [workload] },
  });
  const obstacle = missed && obstacleTo(workload);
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
    return blocked(
      "RolloutFailed",
      "had the patch to its template undone, so its Pods are still stale. Set restartStrategy to evict.",
    );
  }
  return {};
}

function obstacleTo(workload: Workload): string | undefined {
  const { spec } = workload;
  const effect = "so a patch to its template would restart nothing.";
  if (!spec || !kindOf(workload)?.restartPatch)
    return `is not a Deployment, StatefulSet, DaemonSet or Argo Rollout, ${effect} Select its Pods and set restartStrategy to evict.`;
  if (spec.onDelete) return `updates OnDelete, ${effect} Set restartStrategy to evict.`;
  return spec.paused ? `is paused, ${effect} Resume it, or set restartStrategy to evict.` : undefined;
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
