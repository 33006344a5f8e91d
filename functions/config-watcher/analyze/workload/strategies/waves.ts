import { soonestAfter } from "../../../../platform/clock.ts";
import { describe } from "../../../../platform/kubernetes/resources.ts";
import { isLive, isReady, type Pod, type Workload } from "../../../model.ts";
import type { WorkloadRecord } from "../../../state/workload-record.ts";
import { kindOf } from "../../../workloads/kinds.ts";
import {
  availableAt,
  desiredOf,
  isCounted,
  isRollingOut,
  isStarting,
  isStranded,
  maxUnavailableOf,
} from "../../pods/availability.ts";
import type { WorkloadRestart } from "../workload-restart.ts";
import { readClaims } from "./claims.ts";

export interface WaveInput extends Pick<
  WorkloadRestart,
  "pods" | "stale" | "superseded" | "fresh" | "record" | "resourceVersion" | "policy" | "fixOnly"
> {
  workload: Workload;
  retrying: boolean;
  /** Replacements have failed on this content, though they may have gone since. */
  hasFailed?: boolean;
  now: number;
}

export interface WavePlan {
  evict: Pod[];
  /** The other stale Pods, in the order that they will go. */
  queued: Pod[];
  /** To be stored before evicting. */
  claim: WorkloadRecord;
  /** When the answer could differ though no Pod has changed. */
  requeueAt: number;
}

/** How many Ready Pods may go, given how many more than desired are available. That number is usually 0 or less. */
export type Room = (surplus: number) => {
  detached: number;
  all: number;
  /** By default the detached Pods are the first to go. */
  detachedLast?: boolean;
};

/** Which Pods may be evicted now. By default the room is the workload's `maxUnavailable`. */
export function planWave(input: WaveInput, roomFor?: Room): WavePlan {
  const { workload, pods, record, policy, now } = input;
  const { taken, abandoned, lapsesAt, add } = readClaims(record?.claims, input, isLive);
  const desired = desiredOf(input);
  const available = pods.filter((pod) => !taken.has(pod) && availableAt(pod, workload, policy) <= now).length;
  // A controller that does not say how many Pods it wants may add its replacement early, so go by what is leaving too.
  const leaving = isCounted(workload) ? taken.size + pods.filter((pod) => pod.terminating).length : 0;
  const isHeld = input.fixOnly === true || isRollingOut(workload, pods);
  // 8 desired, 7 available and a maxUnavailable of 2 leave room for 1.
  const usual = isHeld ? 0 : maxUnavailableOf(workload, policy) - Math.max(desired - available, leaving);
  const room = roomFor?.(available - desired) ?? { detached: usual, all: usual };

  // Whoever claimed a Pod may yet evict it, so it is never put off.
  const turnOf = (pod: Pod): number =>
    !pod.detached ? 0 : room.detachedLast && !abandoned.has(pod) ? 1 : -1;
  const queue = input.stale.toSorted(
    (a, b) =>
      Number(isReady(a)) - Number(isReady(b)) ||
      turnOf(a) - turnOf(b) ||
      Number(abandoned.has(b)) - Number(abandoned.has(a)) ||
      (kindOf(workload)?.order?.(a, b) ?? a.createdAt - b.createdAt) ||
      (a.name < b.name ? -1 : 1),
  );
  const free = queue.filter((pod) => !taken.has(pod));
  const ready = free
    .filter(isReady)
    .filter((pod, place) => place < (pod.detached ? room.detached : room.all));
  const unready = unreadyToEvict(
    free.filter((pod) => !isReady(pod)),
    input,
    { desired, underWay: taken.size > 0 },
  );
  const { pods: evict, stored } = add([...unready, ...ready]);

  const starting = input.superseded.filter((pod) => isStarting(pod, now)).map(({ startsBy }) => startsBy);
  return {
    evict,
    queued: queue.filter((pod) => !evict.includes(pod)),
    claim: {
      ...record,
      version: 1,
      workload: describe(workload),
      at: now,
      resourceVersion: input.resourceVersion,
      claims: stored,
      desired: isCounted(workload) ? desired : undefined,
    },
    requeueAt: soonestAfter(now, [lapsesAt, ...starting]),
  };
}

/**
 * A Pod that pending content has broken goes at no cost: that is how a fix gets in. Any other may only be failing
 * a probe for a moment, and its replacement may be worse. It goes while the replacements are sound, and alone
 * until one has proved that.
 */
function unreadyToEvict(
  unready: Pod[],
  { workload, pods, stale, superseded, fresh, policy, fixOnly, hasFailed, now }: WaveInput,
  { desired, underWay }: { desired: number; underWay: boolean },
): Pod[] {
  // Replacing a Pod that is still starting, for each of a run of edits, would keep the rest from their turn.
  const mayBeBroken = unready.filter((pod) => superseded.includes(pod) && !isStarting(pod, now));
  // If the newest content is failing too, one that has not crashed may hold the last good content there was.
  const isWorse = hasFailed === true || fresh.some(({ trouble }) => trouble);
  const broken = mayBeBroken.filter(({ trouble }) => trouble !== undefined || !isWorse);
  const isAvailable = (pod: Pod): boolean => availableAt(pod, workload, policy) <= now;
  const attached = pods.filter((pod) => isLive(pod) && !pod.detached);
  const replacements = fresh.filter((pod) => isLive(pod) && !isStranded(workload, pod, now));
  const isSound =
    !hasFailed &&
    attached.length >= desired &&
    replacements.every(isAvailable) &&
    stale.every((pod) => !superseded.includes(pod) || isReady(pod));
  if (fixOnly || underWay || !isSound) return broken;
  return replacements.length > 0 ? unready : unready.slice(0, 1);
}
