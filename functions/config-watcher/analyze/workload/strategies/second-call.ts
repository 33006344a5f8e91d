import { SECOND } from "../../../../platform/duration.ts";
import { isLive, isReady, type Pod, readyFirst, RUNNING, shortUid } from "../../../model.ts";
import { isRollingOut } from "../../pods/availability.ts";
import { otherChanges } from "../hold.ts";
import { positionOf, type WorkloadState } from "../workload-restart.ts";
import { isRefusal, TO_RELOAD } from "./reload-answers.ts";
import { runningCall } from "./reload-calls.ts";
import { FIRST_STAYS_READY, progressOf, SECOND_CALL_AFTER, SILENT_AFTER } from "./reload-progress.ts";

// A Pod's second call rests on its own note. If its files were late, this is the call that loads the content.

/** A container that has crashed and is not running reads its files anew when it starts. After a cancel, a call would load what has been dropped. */
export function owedSecondCall({ spec, pods, stale, timeline }: WorkloadState): Pod[] {
  if (spec?.policy.reload?.by === "watch" || spec?.policy.skipRestart) return [];
  const cancelledAt = Math.max(...timeline.versions.map(({ outcome }) => outcome?.cancelledAt ?? 0));
  const behind = new Set(stale);
  return pods.filter((pod) => {
    const { note, trouble, startedAt, exempt } = pod;
    if (note?.state !== "reloaded" || note.at <= cancelledAt) return false;
    const isNow = timeline.isRecheck || positionOf(timeline, note.change) >= 0;
    return isNow && isLive(pod) && (!trouble || startedAt !== undefined) && !exempt && !behind.has(pod);
  });
}

/** A Ready Pod that keeps missing its second call may lack the content. It is reloaded from the start, or else restarted. */
export function startsOver(pod: Pod): boolean {
  const { state, miss } = pod.note ?? {};
  if (state !== "reloaded" || !miss?.wasReady || miss.cause === RUNNING || isRefusal(miss)) return false;
  return isReady(pod) && miss.at - miss.since >= TO_RELOAD;
}

/**
 * The calls are put off while they would load another object's change too, or while a rollout is replacing the Pods.
 * An unready Pod is called all the same: it serves nobody, and may be what holds those up.
 */
export function dueForSecondCall(workload: WorkloadState, now: number): Pod[] {
  const due = owedSecondCall(workload).filter(({ note, firstReadAt, nodeLost }) => {
    const { at = 0, miss } = note ?? {};
    // A call that was missed waits for the next recheck.
    const lastAt = miss && miss.cause !== RUNNING && !isRefusal(miss) ? miss.at : at;
    return lastAt + SECOND_CALL_AFTER <= now && firstReadAt !== undefined && !nodeLost;
  });
  const isFailing = workload.status?.trial?.result?.is === "failed";
  const loadsOthers = (): boolean =>
    !isFailing && otherChanges(workload).some(({ state }) => state !== "brought");
  const isPutOff = due.length > 0 && (loadsOthers() || isRollingOut(workload, workload.pods));
  return isPutOff ? due.filter((pod) => !isReady(pod)) : due;
}

/** One goes first here too. A failing Pod serves nobody, and may be failing on the content before, so it never waits. */
export function secondCalls(workload: WorkloadState, now: number): { pods: Pod[]; requeueAt: number } {
  const { pods, failing, failure, policy } = workload;
  const due = dueForSecondCall(workload, now).sort(readyFirst);
  if (failure) {
    const refuser = due.filter((pod) => shortUid(pod) === progressOf(workload).refused?.pod);
    const turn = workload.stale.length > 0 ? refuser : [...refuser, ...due].slice(0, 1);
    return { pods: now >= failure.retryAt ? turn : [], requeueAt: Infinity };
  }
  if (failing.length > 0) return { pods: due.filter((pod) => failing.includes(pod)), requeueAt: Infinity };

  const since = Math.min(...due.map(({ note }) => note?.at ?? 0));
  const called = pods.flatMap((pod) => {
    const { state, at = 0, miss } = pod.note ?? {};
    const calledAt = state === "rechecked" ? at : (runningCall(workload, pod, now)?.at ?? miss?.at ?? 0);
    return isLive(pod) && calledAt > since ? { pod, at: calledAt, hasAccepted: state === "rechecked" } : [];
  });
  const accepted = called.filter(({ pod, hasAccepted }) => hasAccepted && isReady(pod));
  const passesAt = Math.min(...accepted.map(({ at }) => at + (policy.minReady ?? FIRST_STAYS_READY)));
  if (passesAt <= now) return { pods: due, requeueAt: Infinity };
  // A Pod that has not accepted its call keeps the others waiting for as long as it could still come to harm.
  const awaited = called.flatMap(({ pod, at, hasAccepted }) => {
    if (!isReady(pod))
      return (pod.unreadySince ?? 0) + SECOND > at && hasAccepted ? Infinity : at + SILENT_AFTER;
    return hasAccepted ? passesAt : at + SILENT_AFTER;
  });
  const waitsUntil = Math.max(...awaited);
  const uncalled = due.filter((pod) => !runningCall(workload, pod, now));
  return {
    pods: waitsUntil > now ? uncalled.filter((pod) => !isReady(pod)) : uncalled.slice(0, 1),
    requeueAt: Math.min(passesAt, waitsUntil),
  };
}
