import { MINUTE, SECOND } from "../../platform/duration.ts";
import type { Pod, Workload } from "../model.ts";
import { kindOf } from "../workloads/kinds.ts";
import { scale } from "./amount.ts";
import type { Policy } from "./annotations.ts";

/** Without a probe, Ready says only that the process began. */
const MIN_READY_WITHOUT_PROBE = 10 * SECOND;
const MIN_READY_AFTER_CRASH = MINUTE;

export function isLive(pod: Pod): boolean {
  return !pod.terminating && !pod.finished;
}

export function isReady(pod: Pod): boolean {
  return isLive(pod) && pod.readySince !== undefined;
}

/** When the Pod counts as available, if it stays Ready. */
export function availableAt(pod: Pod, { spec }: Workload, policy: Policy): number {
  if (!isLive(pod) || pod.readySince === undefined) return Infinity;
  const usual = policy.minReady ?? Math.max(spec?.minReady ?? 0, pod.hasProbe ? 0 : MIN_READY_WITHOUT_PROBE);
  const minReady = pod.restarted ? Math.max(usual, MIN_READY_AFTER_CRASH) : usual;
  // The stamp is rounded down, so 12:00:00 may mean 12:00:00.999.
  return minReady === 0 ? 0 : pod.readySince + SECOND + minReady;
}

export function maxUnavailableOf({ spec }: Workload, policy: Policy): number {
  const amount = spec && (policy.maxUnavailable ?? spec.maxUnavailable);
  // 25% of 3 replicas is 0. A Deployment would add a Pod first; an eviction cannot, so allow 1.
  return amount ? Math.max(1, scale(amount, spec.desired)) : 1;
}

/** It may yet turn Ready: nothing has gone wrong, and its probes allow it more time. */
export function isStarting(pod: Pod, now: number): boolean {
  return isLive(pod) && !isReady(pod) && !pod.trouble && now < pod.startsBy;
}

/** Whether the workload's own controller is replacing Pods of an outdated template. */
export function isRollingOut(workload: Workload, pods: Pod[]): boolean {
  const { spec } = workload;
  if (!spec || spec.paused || spec.onDelete || spec.pastDeadline) return false;
  return spec.outdated || (kindOf(workload)?.hasOutdatedPods?.(spec, pods.filter(isLive)) ?? false);
}
