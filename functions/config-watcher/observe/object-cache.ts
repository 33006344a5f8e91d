import type { Observed } from "../analyze/change/detect-change.ts";
import type { Context } from "../context.ts";
import { parseRecord } from "../state/object-record.ts";
import { type ObjectRead, observeObject } from "./object.ts";

/** Short enough that a pause takes effect as promptly as it would behind one slow call. */
const GOOD_FOR = 500;

/** Reconciles come in quick pairs: the source's and the worker's, or an eviction and what follows from it. They share one read. */
export class ObjectCache {
  /** The last read is too old to touch a Pod by. */
  isOld = false;
  #readAt = -Infinity;
  #kept: ObjectRead | undefined;

  /**
   * What is kept serves once, so a reconcile that loses a race reads afresh. However old, it serves to complete a
   * restart: that touches no Pod, and is stored by compare-and-swap.
   */
  async read(
    context: Context,
    request: Observed["request"],
    wouldEnd: (kept: Observed) => boolean,
  ): Promise<ObjectRead> {
    const kept = this.#kept;
    this.forget();
    // The stored text has the lock in it, which the plan's record had not.
    const observed = kept && { ...kept.observed, request, stored: parseRecord(kept.lease.text) };
    const isFresh = context.clock.now() - this.#readAt <= GOOD_FOR;
    this.isOld = !isFresh && observed !== undefined && wouldEnd(observed);
    if (kept && observed && (isFresh || this.isOld)) return { ...kept, observed };
    this.#readAt = context.clock.now();
    return observeObject(context, request);
  }

  /** Other objects write the slots, so under a cap nothing is kept. */
  keep(read: ObjectRead): void {
    this.#kept = read.slotsLease ? undefined : read;
  }

  forget(): void {
    this.#kept = undefined;
  }
}
