import { soonestAfter } from "../../../../platform/clock.ts";
import { SECOND } from "../../../../platform/duration.ts";
import { describe } from "../../../../platform/kubernetes/resources.ts";
import { isAttached, isLive, isReady, type Pod, type Workload } from "../../../model.ts";
import type { WorkloadRecord } from "../../../state/workload-record.ts";
import { allowedUnavailable, isRollingOut } from "../../pods/availability.ts";
import { isStarting, isUnschedulable } from "../../pods/verdict.ts";
import type { Event } from "../../report/event.ts";
import { availableIn, desiredIn } from "../capacity.ts";
import { urgentPods } from "../urgency.ts";
import type { WorkloadRestart } from "../workload-restart.ts";
import { fallsBackToEvict, maxSurgeOf, obstacleToSurge } from "./choice.ts";
import { type Claims, readClaims } from "./claims.ts";
import { laterVerdicts } from "./evict.ts";
import type { Action, Strategy, StrategyPlan, Verdict } from "./strategy.ts";
import { planWave } from "./waves.ts";

/** A cluster autoscaler gets this long to find a node for the extra Pod. */
const TO_BE_SCHEDULED = 15 * SECOND;

/**
 * The new Pod first, with no edit to the workload. A detached Pod has left its ReplicaSet, which starts another,
 * but it still serves. It is evicted once the workload can do without it.
 */
export const surgeStrategy: Strategy = {
  needs: ["surge"],
  takesCanary: true,
  replaces: "chosen",
  detaches: true,
  atRisk: () => 0,
  release,
  plan(member, clearance, now) {
    const { workload, pods, stale, record, status } = member;
    if (!workload) return { actions: [], verdicts: [] };
    const obstacle =
      obstacleToSurge(workload) ?? (status?.noSurge?.cause === "noRoom" ? status.noSurge.message : undefined);
    if (obstacle) return blocked(member, workload, obstacle);
    const noRoom = lackOfRoom(member, workload, now);
    if (noRoom) {
      const plan = blocked(member, workload, noRoom);
      const noSurge = { cause: "noRoom", message: noRoom, at: now };
      return {
        ...plan,
        noSurge,
        held: false,
        blockers: fallsBackToEvict(member.wanted, workload, member.policy) ? [] : plan.blockers,
      };
    }

    const desired = desiredIn(member, now);
    const maxSurge = maxSurgeOf(workload);
    const maxUnavailable = allowedUnavailable(workload, member.policy);
    const isHeld = clearance !== "all" || isRollingOut(workload, pods);
    const spare = member.phase === "proven" && !isHeld ? maxUnavailable : undefined;
    const claimsOn = (
      stored: WorkloadRecord["detaching"],
      verb: string,
      isPending: (pod: Pod) => boolean,
    ): Claims =>
      readClaims(stored, { pods, stale, retrying: status?.backoff?.verb === verb, now }, isPending);
    const claims = claimsOn(record?.detaching, "detach", isAttached);
    const extra = pods.filter((pod) => pod.detached && !pod.finished).length + claims.taken.size;
    const { taken: beingEvicted } = claimsOn(record?.claims, "evict", isLive);
    const isCandidate = (pod: Pod): boolean =>
      isAttached(pod) && isReady(pod) && !claims.taken.has(pod) && !beingEvicted.has(pod);
    const toDetach = isHeld || isBeingFixed(member, now) ? 0 : Math.max(0, maxSurge - extra);

    // 8 desired, 10 available and a maxUnavailable of 2 let 4 Pods go. An attached one is replaced at once, while
    // a detached one makes room for the next only when it has stopped, so those stay until the end.
    // What can be detached is not evicted: under a budget that allows no disruption, it could never go.
    const toEvict = stale.filter(isCandidate).length - toDetach;
    const waves = planWave({ ...member, workload }, clearance, now, (surplus) => ({
      detached: surplus + (spare ?? 0),
      all: spare ? Math.min(surplus + spare, toEvict) : 0,
      detachedLast: Boolean(spare),
    }));
    const candidates = waves.queued
      .filter(isCandidate)
      .sort((a, b) => Number(claims.abandoned.has(b)) - Number(claims.abandoned.has(a)));
    const detaching = claims.add(candidates.slice(0, toDetach));

    const first = new Set([...waves.evict, ...detaching.pods, ...stale.filter(({ detached }) => detached)]);
    const later = waves.queued.filter((pod) => !first.has(pod));
    const verdicts = [
      ...[...first].map((pod): Verdict => ({ action: "surge", pod, workload, wave: 1 })),
      ...laterVerdicts(member, workload, later, {
        size: maxSurge + maxUnavailable,
        first: first.size > 0 ? 2 : 1,
      }),
    ];
    const unwanted = pods.filter(
      (pod) => pod.detached && isLive(pod) && (desired === 0 || !stale.includes(pod)),
    );
    const reattach = release(member, unwanted);
    if (reattach.length > 0) return { actions: reattach, verdicts };
    // The ReplicaSet is about to remove the Pods that it has too many of, and chooses the unready ones.
    if (!isRollingOut(workload, pods) && hasSurplus(pods, desired)) return { actions: [], verdicts };

    const actions: Action[] = [
      { verb: "evict", pods: waves.evict },
      { verb: "detach", pods: detaching.pods },
    ];
    const unscheduled = member.fresh
      .filter(isUnschedulable)
      .map(({ createdAt }) => createdAt + TO_BE_SCHEDULED);
    return {
      actions: actions.filter((action) => action.pods.length > 0),
      verdicts,
      claim: { ...waves.claim, detaching: detaching.stored },
      requeueAt: soonestAfter(now, [waves.requeueAt, claims.lapsesAt, ...unscheduled]),
    };
  },
};

/** Another object's restart that has begun here may be counting on them. If not, the end of this one puts them back. */
function release(
  { others, pods }: WorkloadRestart,
  detached = pods.filter((pod) => pod.detached && isLive(pod)),
): Action[] {
  const isShared = others.some(({ startedAt }) => startedAt !== undefined);
  return detached.length > 0 && !isShared ? [{ verb: "reattach", pods: detached }] : [];
}

function hasSurplus(pods: Pod[], desired: number): boolean {
  const attached = pods.filter(isAttached);
  return attached.length > desired && new Set(attached.map(({ controller }) => controller?.uid)).size === 1;
}

/** The replacements of broken Pods will try the new content, so no further Pod has to. */
function isBeingFixed(member: WorkloadRestart, now: number): boolean {
  const isBroken = member.superseded.some((pod) => !isReady(pod)) || urgentPods(member, now).length > 0;
  return member.phase !== "proven" && isBroken;
}

/** Why the extra Pods cannot be had, once nothing that is under way could still make room. */
function lackOfRoom(member: WorkloadRestart, { spec }: Workload, now: number): string | undefined {
  const { pods, fresh } = member;
  const desired = desiredIn(member, now);
  const isMoving =
    pods.some((pod) => pod.terminating || isStarting(pod, now)) || availableIn(member, now) > desired;
  if (isMoving || !pods.some((pod) => pod.detached && isLive(pod))) return undefined;
  const unscheduled = fresh.find((pod) => isUnschedulable(pod) && now >= pod.createdAt + TO_BE_SCHEDULED);
  const cause = unscheduled
    ? "no node can take it"
    : pods.filter(isAttached).length < desired && spec?.replicaFailure;
  return cause
    ? `has no room for an extra Pod (${cause}). Make room, and the next sweep tries again; or set restartStrategy to evict.`
    : undefined;
}

function blocked(member: WorkloadRestart, workload: Workload, why: string): StrategyPlan {
  const blocker: Event = {
    reason: "SurgeBlocked",
    message: `${describe(workload)} ${why}`,
    workloads: [workload],
  };
  return {
    actions: release(member),
    verdicts: member.stale.map((pod) => ({
      action: "wait",
      pod,
      workload,
      reason: blocker.reason,
      wave: undefined,
    })),
    blockers: member.stale.length > 0 ? [blocker] : [],
    held: member.stale.length > 0,
  };
}
