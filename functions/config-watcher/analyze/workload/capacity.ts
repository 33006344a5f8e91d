import { soonestAfter } from "../../../platform/clock.ts";
import { isLive, isReady, type Pod } from "../../model.ts";
import { kindOf } from "../../workloads/kinds.ts";
import { availableAt, desiredOf, isStarting, isStranded } from "../pods/availability.ts";
import { changeOf, type WorkloadRestart, hasBegun } from "./workload-restart.ts";

// How a workload is doing in its restart.

export function desiredIn({ workload, pods, record }: WorkloadRestart, now: number): number {
  return workload ? desiredOf({ workload, pods, record, now }) : 0;
}

export function availableIn(
  { workload, policy, pods: all }: WorkloadRestart,
  now: number,
  pods = all,
): number {
  return workload ? pods.filter((pod) => availableAt(pod, workload, policy) <= now).length : 0;
}

/** The unready Pods that this restart has neither made nor is going to replace. */
export function unrelatedUnready({ workload, pods, stale, fresh }: WorkloadRestart, now: number): Pod[] {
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

export function isWhole(member: WorkloadRestart, now: number): boolean {
  return availableIn(member, now) + unrelatedUnready(member, now).length >= desiredIn(member, now);
}

export function isHealthy(member: WorkloadRestart, now: number): boolean {
  return member.pods.filter(isReady).length >= desiredIn(member, now);
}

/** Whether a Pod is missing that its controller has no reason to hold back, and would not report as refused. */
export function isSilentlyShort(member: WorkloadRestart, now: number): boolean {
  const { workload, pods } = member;
  if (!workload || !kindOf(workload)?.hidesRefusals || !hasBegun(member)) return false;
  return pods.length < desiredIn(member, now) && pods.every((pod) => isLive(pod) && isReady(pod));
}

/** Whether one of its replacements has become available. */
export function isProven(member: WorkloadRestart, now: number): boolean {
  return member.status?.provenFor === changeOf(member) || availableIn(member, now, member.fresh) > 0;
}

/** Whether content that has since been superseded has broken it, or was still being tried on it. */
export function isBroken(member: WorkloadRestart): boolean {
  if (member.status?.wasUnhealthy) return false;
  const failedFor = member.status?.failedFor;
  return (
    member.superseded.some((pod) => !isReady(pod)) ||
    (failedFor !== undefined && failedFor !== changeOf(member))
  );
}

/** The places that a stale Pod has left, and no available Pod has filled. */
export function unfilledIn(member: WorkloadRestart, now: number): number {
  const staleUnavailable = member.stale.length - availableIn(member, now, member.stale);
  return Math.max(0, desiredIn(member, now) - availableIn(member, now) - staleUnavailable);
}

/** When the next Pod that is Ready will have been so for long enough. */
export function nextAvailableAt({ workload, policy, pods }: WorkloadRestart, now: number): number {
  return soonestAfter(now, workload ? pods.map((pod) => availableAt(pod, workload, policy)) : []);
}
