import { keyOf } from "../../../platform/kubernetes/resources.ts";
import { isDetached, isLive, isReady, type ObjectRef, type Pod } from "../../model.ts";
import { isRecheck, type ObjectRecord } from "../../state/object-record.ts";
import { othersIn, statusIn } from "../../state/workload-record.ts";
import { kindOf } from "../../workloads/kinds.ts";
import { compare } from "../change/fingerprint.ts";
import { mayHold, overlap, readerOf, timelineOf } from "../change/timeline.ts";
import { concerningVersion, isStale } from "../pods/staleness.ts";
import { isAheadOfRecord } from "../pods/targets.ts";
import { referenceTo } from "./inputs.ts";
import type { WorkloadState } from "./workload-restart.ts";

/** Another object whose content has failed, and which a new Pod of this workload would be the next to read. */
export function heldBy(workload: WorkloadState): ObjectRef | undefined {
  return [...workload.otherObjects.values()].find(({ record }) => record && holds(record, workload))?.record
    ?.object;
}

/** Another object with a change that the workload reads, and that a Job below this order may have yet to check. */
export function uncheckedBy(workload: WorkloadState, order: number): ObjectRef | undefined {
  const other = otherChanges(workload).find(
    ({ record, state }) => state === "unseen" || (record.restart?.checkOrder ?? Infinity) < order,
  );
  return other?.record.object;
}

/**
 * Whether another object's restart may need this Pod to stay detached: it is taking a broken Pod past a budget, or it has
 * begun here, neither rolls out nor reloads, and may find the Pod stale.
 */
export function isCountedOn(pod: Pod, { ref, record, others, otherObjects }: WorkloadState): boolean {
  return others.some((status) => {
    if (status.obstacles?.evict) return true;
    const reloads = status.trial?.reload !== undefined && !status.obstacles?.reload;
    if (status.startedAt === undefined || status.rolledFor !== undefined || reloads) return false;
    const [other] = othersIn(record, ref).find(([, each]) => each === status) ?? [];
    const { record: theirs, writes = new Map() } = (other && otherObjects.get(keyOf(other))) ?? {};
    const timeline = theirs && timelineOf(theirs, {});
    if (!timeline?.pending.some(({ id }) => id === status.version)) return true;
    return isStale(pod, { keys: undefined, optional: true }, { timeline, writes });
  });
}

interface OtherChange {
  record: ObjectRecord;
  /** `brought` once that object's restart has finished with this workload. */
  state: "unseen" | "pending" | "brought";
}

/** The other objects with a change that the workload reads, and whose restarts have not ended. */
export function otherChanges(workload: WorkloadState): OtherChange[] {
  return [...workload.otherObjects.values()].flatMap((other): OtherChange | [] => {
    const { record, content } = other;
    const reference = record && referenceTo(record.object, workload);
    if (!record || !content || !reference || record.goneAt !== undefined) return [];
    const unseen = isAheadOfRecord(other) && compare(record.fingerprint, content, {});
    if (
      unseen &&
      overlap(
        unseen.changed?.map(([key]) => key),
        reference.keys,
      )
    )
      return { record, state: "unseen" };
    if (!record.restart || isRecheck(record)) return [];
    const timeline = timelineOf(record, {});
    const version = concerningVersion({ keys: reference.keys, optional: false }, timeline);
    const status = statusIn(workload.record, record.object, timeline.pending);
    const isBrought = status?.finishedAt !== undefined && status.version === version?.id;
    return version ? { record, state: isBrought ? "brought" : "pending" } : [];
  });
}

/**
 * Whether another object's fix may be waiting for this workload, which then must not wait for that fix. Two restarts that hold
 * would wait for each other, the fix may need this Job to pass, and it has no room to surge beside a Pod that is only left to evict.
 */
function standsBeforeFix({ restart, spec, pods }: WorkloadState): boolean {
  const hasPodToEvict = pods.some(isDetached) && pods.filter(isLive).every(isReady);
  return restart.holds !== undefined || spec?.jobs !== undefined || hasPodToEvict;
}

function holds(record: ObjectRecord, workload: WorkloadState): boolean {
  const { object, restart, goneAt } = record;
  if (!restart?.holds || goneAt !== undefined || keyOf(object) === keyOf(workload.ref)) return false;
  if (restart.holds === "unproven" && standsBeforeFix(workload)) return false;

  const timeline = timelineOf(record, {});
  const status = statusIn(workload.record, object, timeline.pending);
  // A workload that only a selector names is known by its status alone.
  const reference = referenceTo(object, workload);
  if (!reference && (!status || status.finishedAt !== undefined)) return false;
  const version = concerningVersion({ keys: reference?.keys, optional: false }, timeline);
  // Once that version has halted, what an earlier one did to this workload no longer counts.
  const { trial } = status ?? {};
  const isOfVersion = trial?.version === version?.id;
  const result = isOfVersion || restart.holds === "unproven" ? trial?.result?.is : undefined;
  // The workload that has failed has nothing more to lose, and this object's change may be its fix.
  if (!version || result === "failed" || (result === "passed" && isOfVersion)) return false;
  return (
    kindOf(workload)?.asJob !== undefined ||
    workload.pods
      .filter(isLive)
      .flatMap((pod) => mayHold({ ...readerOf(pod), reloadedOn: undefined }, timeline.versions))
      .some((held) => overlap(timeline.missed.get(held), reference?.keys))
  );
}
