import { keyOf } from "../../../platform/kubernetes/resources.ts";
import { isReady } from "../../model.ts";
import { newestOf, type ObjectRecord } from "../../state/object-record.ts";
import type { Trial } from "../../state/workload-record.ts";
import { RECHECK_AFTER } from "../change/detect-change.ts";
import { digestOfContent } from "../change/fingerprint.ts";
import { lackOf, readerOf, timelineOf } from "../change/timeline.ts";
import { keysOf } from "../change/versions.ts";
import { isRollingOut } from "../pods/availability.ts";
import { bornOn } from "../pods/staleness.ts";
import type { WorkloadState } from "./workload-restart.ts";

/**
 * An input that a workload's old Pods have not run on either: `template`, or else another object's key. Its old Pods may be
 * gone by the time that a new one fails, so once there is a trial, only what has changed since that began is added.
 */
export function alsoChanged(workload: WorkloadState, trial = workload.status?.trial): string | undefined {
  const { ref, spec, pods, fresh, timeline, otherObjects } = workload;
  const since = trial && changedSince(workload, trial);
  if (trial) return since === "template" ? since : (trial.alsoChanged ?? since);

  // A Pod that is Ready on an earlier pending version has run on these inputs too.
  const old = pods.filter((pod) => !bornOn(pod, timeline) || (isReady(pod) && !fresh.includes(pod)));
  if (pods.length > 0 && (old.every(({ terminating }) => terminating) || isRollingOut(workload, pods)))
    return "template";
  const [newest] = old.filter(isReady).sort((a, b) => b.createdAt - a.createdAt);
  const changed = spec?.references.find((reference) => {
    const key = keyOf({ ...ref, ...reference });
    const { content, record, writes = new Map() } = otherObjects.get(key) ?? {};
    if (key !== keyOf(ref) && record && provenAt(record, workload) > timeline.newest.at) return true;
    // The event of an edit can be late, and the record then lacks it.
    if (content && record && digestOfContent(content) !== newestOf(record).digest) return true;
    if (!newest) return record?.restart !== undefined;
    // `managedFields` may tell of a mere label, so they speak only for an object that has no record.
    return lackOf(
      readerOf(newest),
      reference.keys,
      record && timelineOf(record, {}),
      record ? new Map() : writes,
    );
  });
  return changed && keyOf({ ...ref, ...changed });
}

/** A value can fail on a Pod that is Ready, and for as long after its pass as a recheck waits. */
function provenAt({ object, restart, recheck }: ObjectRecord, { record }: WorkloadState): number {
  const trial = restart && record?.restarts?.[keyOf(object)]?.trial;
  const passedAt = trial?.result?.is === "passed" ? trial.result.at : Infinity;
  return Math.max(recheck?.at ?? 0, trial ? passedAt + RECHECK_AFTER : 0);
}

/** An edit that has been reverted counts too, since a new Pod may have read it. */
function changedSince(
  { ref, spec, inputs = {}, otherObjects }: WorkloadState,
  trial: Trial,
): string | undefined {
  const { inputs: before = inputs, startedAt } = trial;
  const wasEdited = (key: string): boolean => {
    const { keys } = spec?.references.find((reference) => keyOf({ ...ref, ...reference }) === key) ?? {};
    const edits = otherObjects.get(key)?.record?.versions.slice(1) ?? [];
    const edited = keysOf(
      edits.filter(({ at }) => at > startedAt),
      {},
    );
    return edited?.some((name) => keys?.includes(name) ?? true) ?? true;
  };
  return Object.keys(inputs).find((key) => inputs[key] !== before[key] || wasEdited(key));
}
