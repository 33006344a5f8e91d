import { SECOND } from "../../platform/duration.ts";
import type { Observed } from "../analyze/change/detect-change.ts";
import type { Context } from "../context.ts";
import { parseRecord } from "../state/object-record.ts";
import { type ObjectRead, observeObject } from "./object.ts";

/** To touch a Pod by. Short enough that a pause takes effect as promptly as it would behind one slow call. */
const FRESH = 500;
/** To follow a running restart by, and to end it. A write fails if the record has changed since. */
const RECENT = 5 * SECOND;

/** Reconciles come in quick runs: the source's and the worker's, or an eviction and what follows from it. They share one read. */
export class ObjectCache {
  /** Whether the last read is good enough to touch a Pod by. */
  isFresh = true;
  #kept: ObjectRead | undefined;

  /** What is kept serves once, so a reconcile that loses a race reads afresh. */
  async read(context: Context, request: Observed["request"], expectsToAct: boolean): Promise<ObjectRead> {
    const kept = this.#kept;
    this.forget();
    const age = context.clock.now() - (kept?.readAt ?? -Infinity);
    const onlyFollows = !expectsToAct && kept?.observed.stored.record?.restart?.state === "restarting";
    this.isFresh = true;
    if (!kept || age > (onlyFollows ? RECENT : FRESH)) return observeObject(context, request);
    this.isFresh = age <= FRESH;
    // The stored text has the lock in it, which the plan's record had not.
    return { ...kept, observed: { ...kept.observed, request, stored: parseRecord(kept.lease.text) } };
  }

  /** Other objects write the slots and the shared record, so with either nothing is kept. */
  keep(read: ObjectRead): void {
    this.#kept = read.slotsLease || read.sharedLease ? undefined : read;
  }

  forget(): void {
    this.#kept = undefined;
  }
}
