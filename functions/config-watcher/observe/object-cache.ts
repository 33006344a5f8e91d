import type { Observed } from "../analyze/change/detect-change.ts";
import type { Context } from "../context.ts";
import { parseRecord } from "../state/object-record.ts";
import { type ObjectRead, observeObject } from "./object.ts";

/** Short enough that a pause takes effect as promptly as it would behind one slow call. */
const GOOD_FOR = 500;

/** Reconciles come in quick pairs: the source's and the worker's, or an eviction and what follows from it. They share one read. */
export class ObjectCache {
  /** All that is left is to store the end of the restart. That write fails if the record has changed, so any read will do. */
  expectsEnd = false;
  /** Whether the last read is recent enough to touch a Pod by. */
  isFresh = true;
  #kept: ObjectRead | undefined;

  /** What is kept serves once, so a reconcile that loses a race reads afresh. */
  async read(context: Context, request: Observed["request"]): Promise<ObjectRead> {
    const isOld = context.clock.now() - (this.#kept?.readAt ?? 0) > GOOD_FOR;
    const kept = isOld && !this.expectsEnd ? undefined : this.#kept;
    this.forget();
    this.isFresh = !kept || !isOld;
    if (!kept) return observeObject(context, request);
    // The stored text has the lock in it, which the plan's record had not.
    return { ...kept, observed: { ...kept.observed, request, stored: parseRecord(kept.lease.text) } };
  }

  /** Other objects write the slots and the shared record, so with either nothing is kept. */
  keep(read: ObjectRead): void {
    this.#kept = read.slotsLease || read.sharedLease || !this.isFresh ? undefined : read;
  }

  forget(): void {
    this.#kept = undefined;
  }
}
