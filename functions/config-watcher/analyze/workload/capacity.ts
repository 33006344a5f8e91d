import { soonestAfter } from "../../../platform/clock.ts";
import { isLive, isReady, type Pod } from "../../model.ts";
import { kindOf } from "../../workloads/kinds.ts";
import { availableAt, desiredOf, isStranded } from "../pods/availability.ts";
import { isStarting } from "../pods/verdict.ts";
import { hasBegun, type WorkloadState } from "./workload-restart.ts";

// How many Pods a workload has, wants and has lost.

export function desiredIn({ workload, pods, record }: WorkloadState, now: number): number {
  return workload ? desiredOf({ workload, pods, record, now }) : 0;
}

export function availableIn({ workload, policy, pods: all }: WorkloadState, now: number, pods = all): number {
  return workload ? pods.filter((pod) => availableAt(pod, workload, policy) <= now).length : 0;
}

/** The unready Pods that this restart has neither made nor is going to replace. */
export function unrelatedUnready({ workload, pods, stale, fresh }: WorkloadState, now: number): Pod[] {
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

export function isWhole(member: WorkloadState, now: number): boolean {
  return availableIn(member, now) + unrelatedUnready(member, now).length >= desiredIn(member, now);
}

export function isHealthy(member: WorkloadState, now: number): boolean {
  return member.pods.filter(isReady).length >= desiredIn(member, now);
}

/** Whether a Pod is missing that its controller has no reason to hold back, and would not report as refused. */
export function isSilentlyShort(member: WorkloadState, now: number): boolean {
  const { workload, pods } = member;
  if (!workload || !kindOf(workload)?.hidesRefusals || !hasBegun(member)) return false;
  return pods.length < desiredIn(member, now) && pods.every((pod) => isLive(pod) && isReady(pod));
}

/** The places that a stale Pod has left, and no available Pod has filled. */
export function unfilledIn(member: WorkloadState, now: number): number {
  const staleUnavailable = member.stale.length - availableIn(member, now, member.stale);
  return Math.max(0, desiredIn(member, now) - availableIn(member, now) - staleUnavailable);
}

/** When the next Pod that is Ready will have been so for long enough. */
export function nextAvailableAt({ workload, policy, pods }: WorkloadState, now: number): number {
  return soonestAfter(now, workload ? pods.map((pod) => availableAt(pod, workload, policy)) : []);
}

export function hasLostPods(member: WorkloadState, now: number): boolean {
  const before = Math.min(member.status?.availableBefore ?? Infinity, desiredIn(member, now));
  return member.pods.filter(isReady).length < before;
}
