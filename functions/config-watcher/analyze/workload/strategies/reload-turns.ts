import { SECOND } from "../../../../platform/duration.ts";
import { isLive, isReady, type Pod, readyFirst, shortUid } from "../../../model.ts";
import type { ReloadProgress } from "../../../state/workload-record.ts";
import { availableAt } from "../../pods/availability.ts";
import type { WorkloadRestart } from "../workload-restart.ts";
import { isRefusal, meaningOfMiss } from "./reload-answers.ts";
import { missOf, runningCall } from "./reload-calls.ts";
import {
  fallenByFiles,
  FIRST_STAYS_READY,
  progressOf,
  SILENT_AFTER,
  watchesFiles,
} from "./reload-progress.ts";

// One Pod goes first. If it cannot be reloaded, and has come to no harm, another takes its place.

export interface Turn {
  progress: ReloadProgress;
  pods: Pod[];
  /** When the first Pod gives up its place, if nothing changes. */
  endsAt?: number;
}

/** Until the first Pod has passed, it is the only one. So is a Pod that has refused. */
export function whoseTurn(workload: WorkloadRestart, cleared: Pod[], now: number): Turn {
  const progress = progressOf(workload);
  const { first, passed, refused } = progress;
  const find = (uid: string | undefined): Pod | undefined =>
    workload.pods.find((pod) => isLive(pod) && !pod.nodeLost && shortUid(pod) === uid);
  const only = (pod: Pod | undefined): Pod[] => (pod && cleared.includes(pod) ? [pod] : []);
  if (passed) return { progress, pods: refused ? only(find(refused.pod) ?? cleared[0]) : cleared };

  const holder = find(refused?.pod) ?? find(first?.pod);
  const endsAt = holder && first ? placeEndsAt(workload, holder, first, cleared, now) : 0;
  if (endsAt > now) return { progress, pods: only(holder), endsAt };
  const missedAt = (pod: Pod): number => missOf(workload, pod)?.at ?? 0;
  const [next] = cleared
    .filter((pod) => !runningCall(workload, pod, now))
    .sort((a, b) => readyFirst(a, b) || missedAt(a) - missedAt(b));
  if (!next) return { progress, pods: [] };
  // Choosing the same Pod again, with nothing new to say, would store a later time at every reconcile.
  if (next === holder && first?.wasReady === isReady(next) && missedAt(next) <= first.at)
    return { progress, pods: [next] };
  // One that crashes is replaced, and its replacement tells.
  const hasFallen = watchesFiles(workload) && !next.restarted && fallenByFiles(workload).includes(next);
  const wasReady = isReady(next) || hasFallen;
  return { progress: { ...progress, first: { pod: shortUid(next), at: now, wasReady } }, pods: [next] };
}

function placeEndsAt(
  workload: WorkloadRestart,
  pod: Pod,
  first: NonNullable<ReloadProgress["first"]>,
  cleared: Pod[],
  now: number,
): number {
  const miss = missOf(workload, pod);
  const hasMissed = miss !== undefined && miss.at > first.at;
  if (!isReady(pod)) {
    // A value that hangs or kills the app must reach no second Pod.
    const isBestThereIs = cleared.includes(pod) && !cleared.some(isReady) && !hasMissed;
    return first.wasReady || isBestThereIs ? Infinity : 0;
  }
  if (isRefusal(miss) || shortUid(pod) === progressOf(workload).refused?.pod) return Infinity;
  const call = runningCall(workload, pod, now);
  // The value may have killed it, and it may be Ready only between two crashes.
  const recoversAt = first.wasReady ? availableAt(pod, workload, workload.policy) : 0;
  if (call) return Math.max(recoversAt, call.at + SILENT_AFTER);
  // It has turned Ready since it was chosen, and is chosen afresh.
  if (!first.wasReady && cleared.includes(pod)) return 0;
  if (!hasMissed) return Infinity;
  const readySince = Math.max(miss.at, (pod.readySince ?? 0) + SECOND);
  return Math.max(recoversAt, meaningOfMiss(miss).reachesApp === "no" ? 0 : readySince + FIRST_STAYS_READY);
}
