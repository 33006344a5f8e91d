import { messageOf } from "../error-message.ts";
import type { Log } from "../log.ts";

/** Work that nobody waits for, except a process that is about to exit. */
export class Background {
  readonly #running = new Set<Promise<void>>();
  readonly #log: Log;
  readonly #limit: number;

  constructor(log: Log, limit = Infinity) {
    this.#log = log;
    this.#limit = limit;
  }

  get size(): number {
    return this.#running.size;
  }

  /** A failure is logged. So is work beyond the limit, which is dropped. */
  run(purpose: string, work: () => Promise<unknown>): void {
    if (this.#running.size >= this.#limit) {
      this.#log.warn(`Could not ${purpose}: ${this.#limit} others are waiting.`);
      return;
    }
    const task: Promise<void> = work()
      .then(
        () => undefined,
        (error: unknown) => this.#log.warn(`Could not ${purpose}: ${messageOf(error)}`),
      )
      .finally(() => this.#running.delete(task));
    this.#running.add(task);
  }

  async idle(): Promise<void> {
    while (this.#running.size > 0) await Promise.all(this.#running);
  }
}
