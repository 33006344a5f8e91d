import { setImmediate as settle } from "node:timers/promises";
import type { Clock } from "../../functions/platform/clock.ts";

/** Time that moves only when a test moves it. */
export class FakeClock implements Clock {
  #now = 0;
  readonly #timers = new Set<{ at: number; call: () => void }>();

  now(): number {
    return this.#now;
  }

  after(milliseconds: number, call: () => void): () => void {
    const timer = { at: this.#now + Math.max(0, milliseconds), call };
    this.#timers.add(timer);
    return () => void this.#timers.delete(timer);
  }

  /** Fires the timers in order, and lets the promises of each settle before the next. */
  async advance(milliseconds = 0): Promise<void> {
    const end = this.#now + milliseconds;
    for (;;) {
      await settle();
      const [next] = [...this.#timers].filter(({ at }) => at <= end).sort((a, b) => a.at - b.at);
      this.#now = next?.at ?? end;
      if (!next) return;
      this.#timers.delete(next);
      next.call();
    }
  }
}
