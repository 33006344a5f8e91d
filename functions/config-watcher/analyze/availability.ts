import { MINUTE, SECOND } from "../../platform/duration.ts";
import type { Pod, Workload } from "../model.ts";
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

export function maxUnavailableOf({ kind, spec }: Workload, policy: Policy): number {
  const amount = spec && (policy.maxUnavailable ?? spec.maxUnavailable);
  if (!amount) return 1;
  // A DaemonSet rounds its own percentage up; everything else rounds down.
  const round = kind === "DaemonSet" && !policy.maxUnavailable ? Math.ceil : Math.floor;
  // 25% of 3 replicas is 0. A Deployment would add a Pod first; an eviction cannot, so allow 1.
  return Math.max(1, amount.percent ? round((amount.value * spec.desired) / 100) : amount.value);
}

/** A StatefulSet's Pods are named `web-0`, `web-1` and so on. */
export function ordinalOf({ name }: Pod): number {
  return Number(name.slice(name.lastIndexOf("-") + 1));
}

/** Whether the workload's own controller is replacing Pods of an outdated template. */
export function isRollingOut({ kind, spec }: Workload, pods: Pod[]): boolean {
  if (!spec || spec.paused || spec.onDelete || spec.pastDeadline) return false;
  if (spec.outdated) return true;
  // The status trails the Pods, so look at them too.
  const live = pods.filter(isLive);
  if (kind === "Deployment") return new Set(live.map(({ controller }) => controller?.uid)).size > 1;
  if (kind !== "StatefulSet" || spec.updateRevision === undefined) return false;
  return live.some((pod) => ordinalOf(pod) >= spec.firstOrdinal && pod.revision !== spec.updateRevision);
}
