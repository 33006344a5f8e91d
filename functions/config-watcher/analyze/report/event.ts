import { shortHash } from "../../../platform/hash.ts";
import { listOf } from "../../../platform/phrases.ts";
import { truncate } from "../../../platform/printable.ts";
import type { OwnerRef } from "../../model.ts";
import { type Reason, REASONS } from "./reasons.ts";

/** Something to tell the operator. It becomes a log line and an Event on the object. */
export interface Event {
  reason: Reason;
  message: string;
  /** A Warning goes on these too. */
  workloads?: OwnerRef[];
  /** With the reason and the workloads, what makes two events the same news. */
  about?: string;
  /** It goes on its workload alone, and tells how long the restart of that took. */
  span?: { startedAt: number; finishedAt: number; inPlace?: boolean };
  /** The restart goes on, though its reason usually blocks. */
  isPassing?: boolean;
  /** It has been said before. */
  repeat?: boolean;
  /** The number of Pods that it says were left alone. */
  skipped?: number;
  /** On the events that mark a restart's start, end and stall. */
  progress?: Progress;
}

export interface Progress {
  /** The object's `resourceVersion` when the change was seen. */
  change: string;
  keys: string[] | undefined;
  total: number;
  remaining: number;
  /** How many of the total are reloaded in place, and how many Jobs run. */
  reloaded?: number;
  jobs?: number;
  duration: number;
}

/** The function, `plan` and `status` all go by this. */
export function isBlocker({ reason, isPassing }: Event): boolean {
  return REASONS[reason].blocks && !isPassing;
}

export function changedKeys(keys: string[] | undefined): string {
  if (keys?.length === 0) return "No key has changed.";
  return keys ? `Changed keys: ${listOf(keys, 8)}.` : "The content changed.";
}

export function namesOf(pods: { name: string }[], shown?: number): string {
  return listOf(pods.map(({ name }) => name).sort(), shown);
}

export function describeChange(change: string): string {
  return `the change at resourceVersion ${change}`;
}

/** Equal for two Events that are the same news. */
export function identify({ reason, about, workloads = [], skipped }: Event): string {
  return shortHash(JSON.stringify([reason, about, skipped ? [] : workloads.map(({ uid }) => uid)]), 8);
}

export function storedBlocker({ reason, message }: Event): { reason: string; message: string } {
  return { reason, message: truncate(message, 600) };
}
