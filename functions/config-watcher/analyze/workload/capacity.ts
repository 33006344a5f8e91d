import { soonestAfter } from "../../../platform/clock.ts";
import { isLive, isReady, type Pod } from "../../model.ts";
import { kindOf } from "../../workloads/kinds.ts";
import { availableAt, desiredOf, isStarting, isStranded } from "../pods/availability.ts";
import { changeOf, type Group, hasBegun } from "./workload-restart.ts";

// How a workload is doing in its restart.

export function desiredIn({ workload, pods, wave }: Group, now: number): number {
  return workload ? desiredOf({ workload, pods, wave, now }) : 0;
}

export function availableIn({ workload, policy, pods: all }: Group, now: number, pods = all): number {
  return workload ? pods.filter((pod) => availableAt(pod, workload, policy) <= now).length : 0;
}

/** The unready Pods that this restart has neither made nor is going to replace. */
export function unrelatedUnready({ workload, pods, stale, fresh }: Group, now: number): Pod[] {
  const isOurs = (pod: Pod): boolean => stale.includes(pod) || fresh.includes(pod);
  return pods.filter(
    (pod) =>
      workload &&
      isLive(pod) &&
      !isReady(pod) &&
      !isStarting(pod, now) &&
      !isOurs(pod) &&
      !isStranded(workload, pod, now),
  );
}

export function isWhole(group: Group, now: number): boolean {
  return availableIn(group, now) + unrelatedUnready(group, now).length >= desiredIn(group, now);
}

export function isHealthy(group: Group, now: number): boolean {
  return group.pods.filter(isReady).length >= desiredIn(group, now);
}

/** Whether a Pod is missing that its controller has no reason to hold back, and would not report as refused. */
export function isSilentlyShort(group: Group, now: number): boolean {
  const { workload, pods } = group;
  if (!workload || !kindOf(workload)?.hidesRefusals || !hasBegun(group)) return false;
  return pods.length < desiredIn(group, now) && pods.every((pod) => isLive(pod) && isReady(pod));
}

/** Whether one of its replacements has become available. */
export function isProven(group: Group, now: number): boolean {
  return group.status?.provenFor === changeOf(group) || availableIn(group, now, group.fresh) > 0;
}

/** Whether content that has since been superseded has broken it, or was still being tried on it. */
export function isBroken(group: Group): boolean {
  if (group.status?.wasUnhealthy) return false;
  const failedFor = group.status?.failedFor;
  return (
    group.superseded.some((pod) => !isReady(pod)) ||
    (failedFor !== undefined && failedFor !== changeOf(group))
  );
}

/** The places that a stale Pod has left, and no available Pod has filled. */
export function unfilledIn(group: Group, now: number): number {
  const staleUnavailable = group.stale.length - availableIn(group, now, group.stale);
  return Math.max(0, desiredIn(group, now) - availableIn(group, now) - staleUnavailable);
}

/** When the next Pod that is Ready will have been so for long enough. */
export function nextAvailableAt({ workload, policy, pods }: Group, now: number): number {
  return soonestAfter(now, workload ? pods.map((pod) => availableAt(pod, workload, policy)) : []);
}
