import type { Clock } from "../../functions/platform/clock.ts";

/** A Monday, at midnight. */
export const EPOCH = Date.UTC(2026, 0, 5);

interface Timer {
  at: number;
  call: () => void;
  startsPromises: boolean;
}

/** Time that jumps from one timer to the next. Timers of one instant run in the order that they were set. */
export class FakeClock implements Clock {
  #now = EPOCH;
  /** The soonest last. */
  readonly #timers: Timer[] = [];

  now(): number {
    return this.#now;
  }

  after(milliseconds: number, call: () => void): () => void {
    return this.#set(milliseconds, call, true);
  }

  /** For a call that awaits nothing, as in the cluster's models. That saves a turn of the event loop. */
  later(milliseconds: number, call: () => void): () => void {
    return this.#set(milliseconds, call, false);
  }

  async advance(milliseconds: number): Promise<void> {
    const end = this.#now + milliseconds;
    await settle();
    for (let timer; (timer = this.#timers.at(-1)) && timer.at <= end;) {
      this.#timers.pop();
      this.#now = timer.at;
      timer.call();
      if (timer.startsPromises) await settle();
    }
    this.#now = end;
  }

  #set(milliseconds: number, call: () => void, startsPromises: boolean): () => void {
    const timer = { at: this.#now + Math.max(0, Math.ceil(milliseconds)), call, startsPromises };
    this.#timers.splice(this.#timers.findLastIndex(({ at }) => at > timer.at) + 1, 0, timer);
    return () => {
      const index = this.#timers.lastIndexOf(timer);
      if (index >= 0) this.#timers.splice(index, 1);
    };
  }
}

/** A tick that is asked for from inside a promise comes once every promise that can go on has done so. */
function settle(): Promise<void> {
  return new Promise((resolve) => queueMicrotask(() => process.nextTick(resolve)));
}

/** As the API server writes a time: in whole seconds. */
export function timestamp(time: number): string {
  return `${new Date(time).toISOString().slice(0, 19)}Z`;
}
