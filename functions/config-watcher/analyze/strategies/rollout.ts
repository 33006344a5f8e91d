import { shortHash } from "../../../platform/hash.ts";
import { describe, type ObjectRef, type Workload } from "../../model.ts";
import type { Change } from "../../state/object-record.ts";
import { PREFIXES } from "../annotations.ts";
import { isReady, isRollingOut } from "../availability.ts";
import type { Notice } from "../events.ts";
import type { Group } from "../targets/groups.ts";

export interface RolloutPlan {
  /** The change to patch the template for, now. */
  patchFor: string | undefined;
  /** The change that it has been patched for. */
  rolledFor: string | undefined;
  blocker: Notice | undefined;
}

/** One annotation for each object, so that two objects on one workload do not overwrite each other's mark. */
export function restartAnnotation({ kind, name }: ObjectRef): string {
  return `${PREFIXES[0]}restart-${shortHash(`${kind}/${name}`, 10)}`;
}

export function planRollout(
  { pods, stale, missed, tracked }: Group,
  workload: Workload,
  changes: Change[],
): RolloutPlan {
  const marked = workload.spec?.restartedFor;
  const rolledFor = changes.some(({ id }) => id === marked) ? marked : tracked?.rolledFor;
  const waiting: RolloutPlan = { patchFor: undefined, rolledFor, blocker: undefined };
  const blocked = (reason: Notice["reason"], message: string): RolloutPlan => ({
    ...waiting,
    blocker: { reason, message: `${describe(workload)} ${message}`, workloads: [workload] },
  });

  const obstacle = missed && obstacleTo(workload);
  if (obstacle) return blocked("RolloutUnsupported", obstacle);
  const position = (id: string | undefined): number => changes.findIndex((change) => change.id === id);
  const rollingOut = isRollingOut(workload, pods);
  if (missed && position(rolledFor) < position(missed.id)) {
    // Someone else's rollout replaces the stale Pods anyway, unless they are what holds it up.
    const leaveToOthers = rollingOut && rolledFor === undefined && stale.every(isReady);
    return leaveToOthers ? waiting : { ...waiting, patchFor: missed.id };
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
  return waiting;
}

function obstacleTo({ kind, spec }: Workload): string | undefined {
  const remedy = "so a patch to its template would restart nothing.";
  if (!spec || kind === "ReplicaSet")
    return `is not a Deployment, StatefulSet or DaemonSet, ${remedy} Select its Pods and set restartStrategy to evict.`;
  if (spec.onDelete) return `updates OnDelete, ${remedy} Set restartStrategy to evict.`;
  return spec.paused ? `is paused, ${remedy} Resume it, or set restartStrategy to evict.` : undefined;
}
