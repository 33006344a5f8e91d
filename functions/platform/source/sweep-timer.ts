import type { Clock } from "../clock.ts";
import { MINUTE, SECOND } from "../duration.ts";

export const SWEEP_INTERVAL = 5 * MINUTE;
/** The Pod that this one replaces runs on for a while, and may take a restart with it when it goes. */
const SECOND_SWEEP = MINUTE;
const AFTER_FAILURE = 15 * SECOND;
/** Lets the watches that expire together, or the namespaces that are labelled together, share a sweep. */
export const GATHER = SECOND;

/** Takes the place of a PingSource. `sweep` resolves to whether it reached the end. */
export class SweepTimer {
  readonly #clock: Clock;
  readonly #sweep: () => Promise<boolean>;
  readonly #onError: (error: unknown) => void;
  readonly #secondAt: number;
  #dueAt = Infinity;
  #cancel: (() => void) | undefined;
  #stopped = false;

  constructor(clock: Clock, sweep: () => Promise<boolean>, onError: (error: unknown) => void) {
    this.#clock = clock;
    this.#secondAt = clock.now() + SECOND_SWEEP;
    this.#sweep = sweep;
    this.#onError = onError;
  }

  /** Sees to it that a sweep begins no later than this. */
  within(milliseconds: number): void {
    const dueAt = this.#clock.now() + milliseconds;
    if (this.#stopped || dueAt >= this.#dueAt) return;
    this.#cancel?.();
    this.#dueAt = dueAt;
    this.#cancel = this.#clock.after(milliseconds, () => void this.#run());
  }

  stop(): void {
    this.#stopped = true;
    this.#cancel?.();
  }

  async #run(): Promise<void> {
    this.#dueAt = Infinity;
    const untilSecond = this.#secondAt - this.#clock.now();
    this.within(untilSecond > GATHER ? untilSecond : SWEEP_INTERVAL);
    try {
      if (!(await this.#sweep())) this.within(GATHER);
    } catch (error) {
      this.#onError(error);
      this.within(AFTER_FAILURE);
    }
  }
}
