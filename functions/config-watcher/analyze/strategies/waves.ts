import { soonestAfter } from "../../../platform/clock.ts";
import { MINUTE, SECOND } from "../../../platform/duration.ts";
import { describe } from "../../../platform/kubernetes/resources.ts";
import { type Pod, shortUid, type Workload } from "../../model.ts";
import type { Wave } from "../../state/wave-record.ts";
import { kindOf } from "../../workloads/kinds.ts";
import type { Policy } from "../annotations.ts";
import { availableAt, isLive, isReady, isRollingOut, isStarting, maxUnavailableOf } from "../availability.ts";

/** A restart with no progress for this long is stalled. */
export const STALL_AFTER = 10 * MINUTE;
/** Outlasts any reconcile that could still be acting on the claim. */
export const CLAIM_LAPSE = MINUTE;
/** Whoever made a claim gets this long before others finish the job. */
const CLAIM_GRACE = 3 * SECOND;
/** Keeps the claims inside a Lease of 16 KiB. */
const MAX_CLAIMS = 500;

export interface WaveInput {
  workload: Workload;
  /** All of the workload's Pods, targeted or not. */
  pods: Pod[];
  /** Those to replace. None is terminating. */
  stale: Pod[];
  /** Those of the stale that were born on pending content. */
  superseded: Pod[];
  wave: Wave | undefined;
  /** Of the list that `pods` came from. */
  resourceVersion: string;
  policy: Policy;
  /** Our last evictions were refused, so the claims on stale Pods are known to be idle. */
  retrying: boolean;
  now: number;
}

export interface WavePlan {
  evict: Pod[];
  /** The other stale Pods, in the order that they will go. */
  queued: Pod[];
  /** To be stored before evicting. */
  claim: Wave;
  maxUnavailable: number;
  /** When the answer could differ though no Pod has changed. */
  requeueAt: number;
}

/** Which Pods may be evicted now. */
export function planWave(input: WaveInput): WavePlan {
  const { workload, pods, wave, policy, now } = input;
  const claimedAt = (pod: Pod): number => wave?.claims[shortUid(pod)] ?? -Infinity;
  const claimed = pods.filter((pod) => isLive(pod) && now - claimedAt(pod) < CLAIM_LAPSE);
  const stale = new Set(input.stale);
  // An abandoned claim is weighed afresh, since other Pods may have failed after it was made.
  const abandoned = new Set(
    claimed.filter((pod) => stale.has(pod) && (input.retrying || now - claimedAt(pod) >= CLAIM_GRACE)),
  );
  const taken = new Set(claimed.filter((pod) => !abandoned.has(pod)));

  const desired = desiredOf(input);
  const maxUnavailable = maxUnavailableOf(workload, policy);
  const available = pods.filter((pod) => !taken.has(pod) && availableAt(pod, workload, policy) <= now).length;
  // An unknown controller may add its replacement early, so go by what is leaving too.
  const leaving = workload.spec ? 0 : taken.size + pods.filter((pod) => pod.terminating).length;
  // 8 desired, 7 available and a maxUnavailable of 2 leave room for 1.
  const room = isRollingOut(workload, pods) ? 0 : maxUnavailable - Math.max(desired - available, leaving);

  const queue = input.stale.toSorted(
    (a, b) =>
      Number(isReady(a)) - Number(isReady(b)) ||
      Number(abandoned.has(b)) - Number(abandoned.has(a)) ||
      (kindOf(workload)?.order?.(a, b) ?? a.createdAt - b.createdAt) ||
      (a.name < b.name ? -1 : 1),
  );
  const free = queue.filter((pod) => !taken.has(pod));
  // Replacing a Pod that is still starting, for each of a run of edits, would keep the rest from their turn.
  const starting = input.superseded.filter((pod) => isStarting(pod, now));
  // A Pod that is not Ready serves nobody, so it costs nothing. That is how a fix gets in.
  const chosen = [
    ...free.filter((pod) => !isReady(pod) && !starting.includes(pod)),
    ...free.filter(isReady).slice(0, Math.max(0, room)),
  ];
  let places = MAX_CLAIMS - claimed.length;
  const evict = new Set(chosen.filter((pod) => abandoned.has(pod) || places-- > 0));

  const claims = [...claimed, ...evict].map(
    (pod) => [shortUid(pod), evict.has(pod) ? now : claimedAt(pod)] as const,
  );
  const lapses = [...taken].map((pod) => claimedAt(pod) + (stale.has(pod) ? CLAIM_GRACE : CLAIM_LAPSE));
  return {
    evict: [...evict],
    queued: queue.filter((pod) => !evict.has(pod)),
    claim: {
      ...wave,
      version: 1,
      workload: describe(workload),
      at: now,
      resourceVersion: input.resourceVersion,
      claims: Object.fromEntries(claims),
      desired: workload.spec ? undefined : desired,
    },
    maxUnavailable,
    requeueAt: soonestAfter(now, [...lapses, ...starting.map(({ startsBy }) => startsBy)]),
  };
}

/**
 * A controller of unknown kind does not say how many Pods it wants, so the count from before the first
 * eviction stands in. It is taken again after a stall with every Pod Ready: the controller has scaled down.
 */
export function desiredOf({
  workload,
  pods,
  wave,
  now,
}: Pick<WaveInput, "workload" | "pods" | "wave" | "now">): number {
  if (workload.spec) return workload.spec.desired;
  const live = pods.filter(isLive);
  if (wave?.desired === undefined || (now - wave.at >= STALL_AFTER && live.every(isReady)))
    return live.length;
  return Math.max(wave.desired, live.length);
}
