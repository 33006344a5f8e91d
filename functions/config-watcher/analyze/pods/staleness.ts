import { SECOND } from "../../../platform/duration.ts";
import { listOf } from "../../../platform/phrases.ts";
import type { Policy } from "../../annotations/object.ts";
import { isLive, type OptIn, type Pod } from "../../model.ts";
import type { Change, Restart } from "../../state/object-record.ts";
import { isEdit, keysOf } from "../change/changes.ts";
import { predates } from "../change/cutoff.ts";

/** Whether the Pod was there before any of the pending changes, and so is no replacement. */
export function predatesRestart(pod: Pod, { firstCutoff, changes, firstEditAt }: Restart): boolean {
  const cutoff = firstCutoff ?? changes[0]?.cutoff;
  // A cutoff over a selection has not seen the workload's other Pods, so they go by the time of the edit.
  if (cutoff?.targets !== undefined && !pod.selected && pod.createdAt + SECOND <= firstEditAt) return true;
  return cutoff !== undefined && predates(pod, cutoff);
}

/** How a Pod is reached: as a whole, as a consumer of some keys, or both. */
export interface Reach {
  whole: boolean;
  consumer: boolean;
  /** By the coming and going of an object that it can start without. */
  optional: boolean;
}

export function reachOf({ selected }: Pod, policy: Policy, optIn: OptIn | undefined): Reach {
  const { restartConsumers = false, restartOnDelete = false, podDeleteSelector } = policy;
  const consumer = optIn !== undefined || restartConsumers;
  return {
    whole: selected || optIn?.whole === true,
    consumer,
    optional: consumer || (restartOnDelete && (selected || !podDeleteSelector)),
  };
}

/** The newest change that the Pod has missed. It is stale if there is one. */
export function missedChange(pod: Pod, reach: Reach, changes: Change[]): Change | undefined {
  return changes.findLast(
    (change) => change.cutoff && predates(pod, change.cutoff) && concerns(change, pod, reach),
  );
}

function concerns(
  { keys, missingSince, deleted, asked }: Change,
  pod: Pod,
  { whole, consumer, optional }: Reach,
): boolean {
  const reads = consumer ? pod.reads : undefined;
  const canDoWithout = optional && pod.reads?.optional === true;
  if (deleted) return canDoWithout;
  // We learn of a deletion a little after it, and stamps are rounded down.
  if (missingSince !== undefined) return canDoWithout && pod.createdAt >= missingSince - 2 * SECOND;
  if (whole) return true;
  return (
    reads !== undefined && (asked || !keys || !reads.keys || reads.keys.some((key) => keys.includes(key)))
  );
}

/** Why these changes would not reach the running Pods as files. New Pods count too, so the answer holds for a whole restart. */
export function whyNotRefreshed(pods: Pod[], changes: Change[]): string | undefined {
  if (changes.some(({ asked }) => asked)) return "a restart was asked for";
  const changed = changes.every(isEdit) ? keysOf(changes) : undefined;
  for (const { readsOnce = [], mount } of pods.filter(isLive)) {
    for (const { by, keys } of readsOnce) {
      const missed = keys ? keys.filter((key) => changed?.includes(key) ?? true) : changed;
      if (missed?.length !== 0) return `its Pods get ${missed ? listOf(missed, 3) : "the object"} by ${by}`;
    }
    if (!mount) return "its Pods do not mount the object";
  }
  return undefined;
}

/** A Pod that a selector names may get the content some other way. Any other has to refer to the object. */
export function readsContent({ reads }: Pod, { podDeleteSelector }: Policy): boolean {
  return reads !== undefined || podDeleteSelector !== undefined;
}
