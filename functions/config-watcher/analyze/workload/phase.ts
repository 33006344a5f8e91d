import { MINUTE } from "../../../platform/duration.ts";
import { isAttached, isReady } from "../../model.ts";
import { readsContent } from "../pods/staleness.ts";
import { meaningOf } from "../report/reasons.ts";
import { mayHaveLanded } from "../report/refusals.ts";
import { availableIn, desiredIn, hasLostPods, isWhole } from "./capacity.ts";
import { hasFailed, hasGivenUp, triedAt, withRetry } from "./retry.ts";
import { STRATEGIES } from "./strategies/strategies.ts";
import type { Phase, WorkloadRestart, WorkloadState } from "./workload-restart.ts";

/** A canary that has started no container in this long gives way to another. */
const TO_START = MINUTE;

/** Works out, once, where a workload stands. Gates, the canary, slots and Events go by the result. */
export function withPhase(surveyed: WorkloadState, now: number): WorkloadRestart {
  const state = withRetry(surveyed, now);
  const witnesses = state.fresh.filter((pod) => readsContent(pod, state.policy));
  const hasProof = state.status?.provenFor === state.change || availableIn(state, now, witnesses) > 0;
  return { hasProof, phase: phaseOf(state, hasProof, now), wasUnhealthy: wasUnhealthy(state, now), ...state };
}

function phaseOf(state: WorkloadState, hasProof: boolean, now: number): Phase {
  const { missed, status, strategy, lacks } = state;
  if (hasFailed(state, now)) return "failing";
  if (!missed && !STRATEGIES[strategy].isBusy?.(state) && isWhole(state, now)) return "done";
  if (hasGivenUp(state)) return "refused";
  if (hasProof) return "proven";
  const isBlocked = status?.blockers?.some(({ reason }) => !meaningOf(reason).isFailure);
  if (triedAt(state) === undefined) return lacks || status?.backoff || isBlocked ? "refused" : "waiting";
  return isTurnedDown(state) || givesWayAt(state, now) <= now ? "refused" : "trying";
}

/** Its write was refused, its patch has been undone or its Pod will not stop, so no new Pod will come of its try. */
function isTurnedDown({ status, workload, pods, fresh }: WorkloadState): boolean {
  const isRefused = status?.backoff !== undefined && !mayHaveLanded(status.backoff) && pods.every(isAttached);
  const isStuck =
    status?.blockers?.some(({ reason }) => reason === "RolloutFailed" || reason === "PodStuck") ?? false;
  return (isRefused || isStuck) && fresh.length === 0 && !workload?.spec?.pastDeadline;
}

/** When a try that has cost nothing, and has started no container, stops holding up the others. */
export function givesWayAt(state: WorkloadState, now: number): number {
  const { status, change, fresh, strategy } = state;
  const stays =
    STRATEGIES[strategy].isNeverCanary ||
    status?.gaveWayFor === change ||
    fresh.some(({ hasRun }) => hasRun) ||
    // A reload's first Pod may have been called by an instance that has died since.
    (status?.round?.first?.wasReady && !status.backoff) ||
    hasLostPods(state, now);
  return stays ? Infinity : (triedAt(state) ?? Infinity) + TO_START;
}

function wasUnhealthy(state: WorkloadState, now: number): boolean {
  const { status, pods, fresh } = state;
  const isNoted = (status?.wasUnhealthy ?? status?.standIn) === true;
  if (triedAt(state) !== undefined) return isNoted;
  const sound = pods.filter((pod) => isReady(pod) || fresh.includes(pod));
  const isOurDoing = status?.startedAt !== undefined || isHarmedByEarlierEdit(state);
  return sound.length < desiredIn(state, now) && (isNoted || !isOurDoing);
}

/** Whether content that has since been superseded has broken it, or was still being tried on it. */
export function isHarmedByEarlierEdit({ superseded, status, change }: WorkloadState): boolean {
  return superseded.some((pod) => !isReady(pod)) || (status?.failedFor ?? change) !== change;
}
