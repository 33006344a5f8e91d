import { formatTime, HOUR, MINUTE, SECOND } from "../../../../platform/duration.ts";
import { isLive, isReady, type Pod, shortUid } from "../../../model.ts";
import type { ReloadRound, WorkloadStatus } from "../../../state/workload-record.ts";
import { verdictOn } from "../../pods/verdict.ts";
import { availableIn } from "../capacity.ts";
import { describeWorkload, type WorkloadState } from "../workload-restart.ts";
import type { Outcome } from "./strategy.ts";

// How far a reload has got. A Pod's note only excuses that Pod. What lets others follow is kept in the workload's Lease.

/** The first retry is in case the files were late. */
export const RETRY_AFTER = 2 * MINUTE;

export function roundOf({ status, change, restart }: WorkloadState): ReloadRound {
  const id = restart.reopened ? `${change} recheck` : change;
  return status?.round?.id === id ? status.round : { id, accepted: {} };
}

/** Has the Pods that have reloaded count as new ones do, for the content and against it. */
export function reviewReload(
  surveyed: WorkloadState,
  stored: WorkloadStatus | undefined,
  now: number,
): WorkloadState {
  const state = withFirstPod(withNotedPods(withRecheck(surveyed, stored, now), stored), now);
  const { status, pods, stale, fresh, restart, inputs } = state;
  const { refused, ...round } = roundOf(state);
  const noted = pods.filter(
    (pod) => isLive(pod) && !stale.includes(pod) && isNotedSince(pod, restart.lastEditAt),
  );
  const tally = { reloaded: stale.length + noted.length };
  if (!status || !refused) return { ...state, tally };

  const isStillThere = stale.some((pod) => shortUid(pod) === refused.pod);
  if (!isStillThere && availableIn(state, now, fresh) > 0)
    return { ...state, tally, status: { ...status, round } };
  const retryAt = refused.inputs === inputs ? refused.at + (refused.times > 1 ? HOUR : RETRY_AFTER) : 0;
  const retry = stale.length > 0 && retryAt > now ? ` It is tried again at ${formatTime(retryAt)}.` : "";
  const message = `${describeWorkload(state)} refused to reload: ${refused.message}. No Pod is restarted, since a new one would read the same files. See why with kubectl logs, and fix or revert the content.${retry}`;
  return { ...state, tally, failure: { message, retryAt } };
}

/** Nothing shows that the files had arrived, so each Pod is called once more, unless a later change is to reach it. */
function withRecheck(state: WorkloadState, stored: WorkloadStatus | undefined, now: number): WorkloadState {
  const { restart, pods, changes, change, inputs, heldBy, workload } = state;
  const { reload, skipRestart } = workload?.spec?.policy ?? {};
  if (!restart.reopened || stored?.reloadedOn !== inputs || heldBy || skipRestart || reload?.by === "watch")
    return state;
  // One that is unready may still hold the content that made it so. One that keeps crashing is to be reported.
  const isCrashing = (pod: Pod): boolean =>
    pod.trouble !== undefined || (isReady(pod) && verdictOn(pod, state, now) === "failing");
  const isRunning = (pod: Pod): boolean => isLive(pod) && pod.started && !pod.nodeLost && !isCrashing(pod);
  const stale = pods.filter((pod) => isRunning(pod) && !pod.exempt && pod.note?.state === "reloaded");
  if (stale.length === 0) return state;
  const fresh = state.fresh.filter((pod) => !stale.includes(pod));
  const status = { ...stored, ...state.status, change, provenFor: change, finishedAt: undefined };
  return { ...state, stale, fresh, missed: changes.at(-1), status };
}

/** They count once the content is proven without them. One that was unready before says nothing of it. */
function withNotedPods(state: WorkloadState, stored: WorkloadStatus | undefined): WorkloadState {
  const { restart, pods, stale, fresh, change } = state;
  const since = stored?.startedAt;
  if (since === undefined || !(restart.reopened || stored?.provenFor === change)) return state;
  const counts = (pod: Pod): boolean =>
    isLive(pod) && isNotedSince(pod, since) && (isReady(pod) || (pod.unreadySince ?? 0) + SECOND > since);
  const noted = pods.filter((pod) => counts(pod) && !stale.includes(pod) && !fresh.includes(pod));
  return { ...state, fresh: [...fresh, ...noted] };
}

/** The first Pod is judged as if it had started with its reload, and had no probe that could vouch for it sooner. */
function withFirstPod(state: WorkloadState, now: number): WorkloadState {
  const round = roundOf(state);
  const { first, passed, accepted } = round;
  const pod = state.pods.find((each) => isLive(each) && shortUid(each) === first?.pod);
  if (!state.status || !first || !pod || passed) return state;
  const acceptedAt = accepted[first.pod];
  // A value that hangs or kills the app gets no answer, and must reach no second Pod either.
  const wasReached = pod.note?.change === state.change;
  const hasFallen = wasReached && first.wasReady && !isReady(pod) && !pod.nodeLost;
  if (!hasFallen && (acceptedAt === undefined || !isReady(pod))) return state;

  const asNew: Pod = {
    ...pod,
    readySince: pod.readySince && Math.max(pod.readySince, (acceptedAt ?? 0) - SECOND),
    hasProbe: false,
    restarted: pod.restarted && (pod.startedAt ?? Infinity) + SECOND > first.at,
  };
  const hasPassed = availableIn(state, now, [asNew]) > 0;
  const swap = (pods: Pod[]): Pod[] => pods.map((each) => (each === pod ? asNew : each));
  return {
    ...state,
    pods: swap(state.pods),
    stale: swap(state.stale),
    fresh: [...state.fresh.filter((each) => each !== pod), asNew],
    status: hasPassed ? { ...state.status, round: { ...round, passed: true } } : state.status,
  };
}

function isNotedSince({ note }: Pod, time: number): boolean {
  return note !== undefined && note.state !== "refreshing" && note.at >= time;
}

export function learnReload(
  status: WorkloadStatus,
  { taken, refused }: Outcome,
  member: WorkloadState,
  now: number,
): WorkloadStatus {
  const called = taken.flatMap(({ verb, pods }) => (verb === "reload" ? pods : []));
  if (!status.round || (called.length === 0 && !refused)) return status;
  const accepted = {
    ...status.round.accepted,
    ...Object.fromEntries(called.map((pod) => [shortUid(pod), now])),
  };
  if (!refused)
    return { ...status, failedFor: undefined, round: { ...status.round, accepted, refused: undefined } };
  const { pod, how } = refused;
  const times = (status.round.refused?.times ?? 0) + 1;
  const refusal = {
    pod: shortUid(pod),
    message: `Pod ${pod.name} ${how}`,
    at: now,
    times,
    inputs: member.inputs,
  };
  return { ...status, round: { ...status.round, accepted, refused: refusal } };
}
