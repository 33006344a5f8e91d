import { isDeepStrictEqual } from "node:util";
import { HOUR, MINUTE } from "../../../platform/duration.ts";
import { isLive, isReady, type Pod } from "../../model.ts";
import type { ObjectRecord, Version } from "../../state/object-record.ts";
import type { Trial } from "../../state/workload-record.ts";
import { predates, takeCutoff } from "../change/cutoff.ts";
import { type Keys, overlap, timelineOf } from "../change/timeline.ts";
import { isEdit } from "../change/versions.ts";
import { stuckAt } from "../pods/availability.ts";
import { bornOn, readsContent } from "../pods/staleness.ts";
import { isBroken } from "../pods/verdict.ts";
import { alsoChanged } from "./also-changed.ts";
import { availableIn, desiredIn, hasLostPods } from "./capacity.ts";
import { referenceTo } from "./inputs.ts";
import { fallenByFiles } from "./strategies/reload-progress.ts";
import { STRATEGIES } from "./strategies/strategies.ts";
import type { WorkloadState } from "./workload-restart.ts";

// A trial begins with the first write that takes a version to a workload, or with the first Pod that anyone starts on it.

const RETRY_AFTER = HOUR;
/** A canary that has started no container in this long gives way to another. */
const TO_START = MINUTE;

export function newTrial(workload: WorkloadState, now: number): Trial {
  const { version, inputs, usualStart } = workload;
  return {
    version: version.id,
    inputs,
    usualStart,
    alsoChanged: alsoChanged(workload),
    startedAt: now,
    unavailableBefore: unavailableBefore(workload, now),
  };
}

/** The Pods that it lacks for reasons of its own. What an earlier pending version has cost it does not count. */
export function unavailableBefore(workload: WorkloadState, now: number): number {
  const { pods, fresh, superseded, leaving, status, spec } = workload;
  const earlier = (status?.trial ?? status)?.unavailableBefore;
  const harmed = [...superseded, ...leaving, ...fallenByFiles(workload, workload.timeline.pending[0])];
  const ours = new Set([...fresh, ...(earlier === undefined ? harmed : [])]);
  // A StatefulSet creates its Pods one by one, so it may lack the rest only because of a new one.
  const isFilling =
    earlier === undefined && fresh.length > 0 && (spec?.sticksOnBrokenPods || fresh.length === pods.length);
  const wanted = Math.min(desiredIn(workload, now), isFilling ? pods.length : Infinity);
  const short = wanted - pods.filter((pod) => isReady(pod) || ours.has(pod)).length;
  // Another object's bad value may have broken an extra Pod, and cost no Ready one.
  const broken = pods.filter((pod) => isBroken(pod, now) && !ours.has(pod)).length;
  return Math.min(Math.max(short, broken), earlier ?? Infinity);
}

/** The fresh Pods that say something about the content. */
export function evidenceIn({ fresh, policy }: WorkloadState): Pod[] {
  return fresh.filter((pod) => readsContent(pod, policy));
}

/**
 * Something else is replacing its Pods, as a release does that also changes the image. Under `Recreate`, or with a
 * StatefulSet's only Pod, the old Pods go first, and for a while there is none.
 */
export function isTriedByOthers(workload: WorkloadState): boolean {
  const { pods, spec, isConcerned } = workload;
  const awaitsPods = isConcerned && (spec?.desired ?? 0) > 0 && !pods.some(isLive);
  return awaitsPods || evidenceIn(workload).length > 0;
}

/** Its trial of the version that concerns it, with the result as of now. Undefined if there has been none. */
export function judgeTrial(workload: WorkloadState, now: number): Trial | undefined {
  const { status, version, failure, failing, strategy, inputs } = workload;
  const stored = status?.trial?.version === version.id ? status.trial : undefined;
  if (!stored && !failure && !isTriedByOthers(workload)) return undefined;
  const trial = stored
    ? { ...stored, inputs: stored.inputs ?? inputs, alsoChanged: alsoChanged(workload) }
    : newTrial(workload, now);
  const { result: before } = trial;
  const withResult = (is: "passed" | "failed", reason?: string): Trial => ({
    ...trial,
    result: before?.is === is ? before : { is, at: now, reason },
    ...(before?.is !== "failed" && is === "failed" && { keys: keysReadBy(workload) }),
    ...(before?.is === "passed" && is === "failed" && { hasPassed: true }),
  });

  if (failure || failing.length > 0 || (before?.is === "failed" && !isCleared(workload, trial, now))) {
    const failed = withResult("failed", STRATEGIES[strategy].failsAs ?? "ReplacementFailing");
    return failure ? failed : withRetry(failed, workload, now);
  }
  const evidence = evidenceIn(workload);
  const passes = workload.spec?.jobs ? !workload.isBehind : availableIn(workload, now, evidence) > 0;
  if (before?.is === "passed" || passes) return { ...withResult("passed"), retry: undefined };
  const isRefused = before?.is === "refused" && !evidence.some(({ hasRun }) => hasRun);
  return { ...trial, result: isRefused ? before : undefined, retry: undefined };
}

function keysReadBy({ reaches }: WorkloadState): Keys {
  if (reaches.some(({ keys }) => !keys)) return undefined;
  return [...new Set(reaches.flatMap(({ keys = [] }) => keys))];
}

/**
 * A failure stands until a replacement is available, even if the Pods have gone. After a revert there may be nothing
 * left to replace, and then the Pods that it has spared speak for the content.
 */
function isCleared(workload: WorkloadState, { inputs = {}, result }: Trial, now: number): boolean {
  const { pods, fresh, stale, skips, otherObjects, spec } = workload;
  // A Job's failure is in its run, which a later Job takes the place of.
  if (spec?.jobs) return true;
  if (pods.some(isLive) || (spec?.desired ?? 0) > 0)
    return availableIn(workload, now, stale.length + skips.length > 0 ? fresh : pods) > 0;
  return Object.keys(inputs).some((key) => {
    const { record } = otherObjects.get(key) ?? {};
    return record && hasReturned(record, referenceTo(record.object, workload)?.keys, result?.at ?? 0);
  });
}

/** Whether those keys have, since that time, gone back to the content that was in service before the one that they had then. */
function hasReturned(record: ObjectRecord, keys: Keys, time: number): boolean {
  const { versions, differences } = timelineOf(record, {});
  const differs = (version: Version): boolean => overlap(differences.get(version), keys);
  const wasInService = (version: Version, index: number): boolean =>
    index === 0 ||
    !isEdit(version) ||
    (version.outcome !== undefined && version.outcome.reason !== "RestartCancelled");
  return versions.some((version, index) => {
    const [earlier, later] = [versions.slice(0, index), versions.slice(index + 1)];
    const mayHaveBegun = (version.writtenAt ?? earlier.at(-1)?.seenAt ?? 0) <= time;
    const served = earlier.findLast(wasInService);
    return (
      mayHaveBegun && served && differs(version) && !differs(served) && later.every(({ at }) => at > time)
    );
  });
}

/**
 * A good change can be blamed for a bad one beside it. So a failed trial is tried again with other inputs, and hourly.
 * The failure stands meanwhile. The retry is over once a newer Pod fails too.
 */
function withRetry(
  trial: Trial,
  { inputs = trial.inputs, pods, failing }: WorkloadState,
  now: number,
): Trial {
  const { startedAt, result, retry } = trial;
  if (!isDeepStrictEqual(inputs, trial.inputs) || now - Math.max(startedAt, result?.at ?? 0) >= RETRY_AFTER)
    return { ...trial, inputs, startedAt: now, retry: takeCutoff(pods) };
  if (!retry || failing.every((pod) => predates(pod, retry))) return trial;
  // It has failed with these inputs too, so their return no longer speaks for the content.
  return { ...trial, retry: undefined, result: result && { ...result, at: now } };
}

/** When a trial with no result stops holding up the others: one that has reached no app, and has no Pod on its way that it has paid for. */
export function givesWayAt(workload: WorkloadState, trial: Trial, now: number): number {
  const { fresh, pods, leaving, timeline, strategy } = workload;
  // Something else may replace a new Pod before it has told anything. The next then gets a minute of its own.
  const cutShort = pods.filter((pod) => pod.terminating && bornOn(pod, timeline) && !leaving.includes(pod));
  const isComing = fresh.length > 0 || pods.some((pod) => pod.terminating && now < stuckAt(pod));
  const stays =
    STRATEGIES[strategy].keepsPlace?.(workload) ||
    [...fresh, ...cutShort].some(({ hasRun }) => hasRun) ||
    (isComing && hasLostPods(workload, trial, now));
  const firstPodAt = fresh.reduce((first, pod) => Math.min(first, pod.createdAt), fresh[0]?.createdAt ?? 0);
  return stays ? Infinity : Math.max(trial.startedAt, firstPodAt) + TO_START;
}
