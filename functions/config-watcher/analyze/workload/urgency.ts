import { soonestAfter } from "../../../platform/clock.ts";
import { MINUTE } from "../../../platform/duration.ts";
import { isReady, type Pod } from "../../model.ts";
import { predates } from "../change/cutoff.ts";
import { hasBeenReady, verdictOn } from "../pods/verdict.ts";
import type { WorkloadState } from "./workload-restart.ts";

const TO_FINISH_STARTING = MINUTE;

/** The Pods that go at once, since nothing is lost by it. That is how a fix, or a retry, gets in. */
export function urgentPods(member: WorkloadState, now: number): Pod[] {
  const { superseded, failing, status } = member;
  // A Pod that something else has added is no replacement of ours, and the gates protect it while it starts.
  const isOurs = (status?.tried?.at ?? status?.startedAt) !== undefined;
  const isUrgent = (pod: Pod): boolean => {
    const verdict = verdictOn(pod, member, now);
    const isNew = isOurs && verdict === "pending" && (isReady(pod) || !hasBeenReady(pod));
    return verdict === "failing" || (isNew && leftUntil(pod, member) <= now);
  };
  return [...superseded.filter(isUrgent), ...(status?.tried?.retry ? failing : [])];
}

export function nextUrgentAt(member: WorkloadState, now: number): number {
  return soonestAfter(
    now,
    member.superseded.map((pod) => leftUntil(pod, member)),
  );
}

/** Replacing a Pod that is still starting, for each of a run of edits, would keep the rest from their turn. */
function leftUntil(pod: Pod, { status }: WorkloadState): number {
  return status?.hurried && !predates(pod, status.hurried) ? pod.createdAt + TO_FINISH_STARTING : 0;
}
