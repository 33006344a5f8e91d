/**
 * Lasts for as long as this instance keeps requeueing one object. A controller may hang watches and what they
 * vouch for on it, as the key of a WeakMap. It may end at any moment, so it can only ever save calls.
 */
export class Session {
  /** A sweep began it. */
  readonly swept: boolean;
  /** Set by a controller that has put reads in it. Such a session takes the place of an older one. */
  holdsReads = false;
  /** A request has since been reconciled outside it, so it may not know the latest about the object itself. */
  hasMissedNews = false;
  /** The earliest time asked for since the last reconcile began. */
  wakeTime = Infinity;
  onWake: (() => void) | undefined;
  readonly #end = new AbortController();

  constructor({ swept = false } = {}) {
    this.swept = swept;
  }

  get signal(): AbortSignal {
    return this.#end.signal;
  }

  /** Asks for a reconcile no later than this. */
  wakeAt(time: number): void {
    if (time >= this.wakeTime) return;
    this.wakeTime = time;
    this.onWake?.();
  }

  end(): void {
    this.#end.abort();
  }
}
