import { soonestAfter } from "../../platform/clock.ts";
import { describe } from "../../platform/kubernetes/resources.ts";
import { count } from "../../platform/phrases.ts";
import { availableAt, isLive, isReady } from "./availability.ts";
import { type Event, namesOf } from "./events.ts";
import { desiredOf } from "./strategies/waves.ts";
import type { Group } from "./targets/groups.ts";

// How a workload is doing in its restart.

export function desiredIn({ workload, pods, wave }: Group, now: number): number {
  return workload ? desiredOf({ workload, pods, wave, now }) : 0;
}

export function availableIn({ workload, policy, pods: all }: Group, now: number, pods = all): number {
  return workload ? pods.filter((pod) => availableAt(pod, workload, policy) <= now).length : 0;
}

export function isWhole(group: Group, now: number): boolean {
  return availableIn(group, now) >= desiredIn(group, now);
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

/** A replacement that has crashed is still suspect while it is Ready between crashes. */
export function failingEvent({ workload, policy, fresh, stale }: Group, now: number): Event | undefined {
  if (!workload) return undefined;
  const failing = fresh.filter(
    (pod) =>
      isLive(pod) && (isReady(pod) ? pod.restarted && availableAt(pod, workload, policy) > now : pod.trouble),
  );
  const [first] = failing;
  if (!first) return undefined;
  const waiting = stale.length > 0 ? `. That holds back ${count(stale.length, "stale Pod")}` : "";
  return {
    reason: "ReplacementFailing",
    message: `New Pods of ${describe(workload)} are failing (${first.trouble ?? "restarted"}): ${namesOf(failing, 3)}${waiting}. See why with kubectl describe pod and kubectl logs. Fixing the configuration resumes the restart.`,
    workloads: [workload],
  };
}
