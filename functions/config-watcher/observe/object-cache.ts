import type { Observed } from "../analyze/change/detect-change.ts";
import type { Context } from "../context.ts";
import { parseRecord } from "../state/object-record.ts";
import { type ObjectRead, observeObject } from "./object.ts";

/** Short enough that a pause takes effect as promptly as it would behind one slow call. */
const GOOD_FOR = 500;

/** Reconciles come in quick pairs: the source's and the worker's, or an eviction and what follows from it. They share one read. */
export class ObjectCache {
  #kept: ObjectRead | undefined;

  /** What is kept serves once, so a reconcile that loses a race reads afresh. */
  async read(context: Context, request: Observed["request"]): Promise<ObjectRead> {
    const kept = this.#kept;
    this.forget();
    if (!kept || context.clock.now() - kept.readAt > GOOD_FOR) return observeObject(context, request);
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
