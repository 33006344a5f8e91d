import { randomUUID } from "node:crypto";
import { MINUTE } from "../duration.ts";

/** Every event and sweep takes the lock over, so nobody waits for it to lapse. */
const LOCK_LENGTH = 10 * MINUTE;
const MAX_INHERITED = 16;

/** A lock, as it is kept in a controller's record. */
export type StoredLock = { holder: string; until: number };

/** Another chain of `continue` events has taken the object over, so this one ends. */
export class Superseded extends Error {}

/**
 * Keeps an object to one chain of `continue` events, the newest. It rides on writes that a controller makes
 * anyway, and only saves work: safety must rest on compare-and-swap. A controller may also ignore it.
 */
export class Lock {
  /** The holder that was last read or written. A `continue` event hands it on. */
  current: string | undefined;
  readonly #holder: string = randomUUID();
  readonly #takesOver: boolean;
  #inherited: string[] = [];

  constructor({ takesOver = false } = {}) {
    this.#takesOver = takesOver;
  }

  get isHeld(): boolean {
    return this.current === this.#holder;
  }

  inherit(holder: string | undefined): void {
    if (holder === undefined) return;
    this.current = holder;
    this.#inherited = [holder, ...this.#inherited].slice(0, MAX_INHERITED);
  }

  /** Throws `Superseded` if the lock that was read stands against this chain. */
  check(stored: StoredLock | undefined, now: number): void {
    const isFree = !stored || stored.until <= now || this.#takesOver;
    if (!isFree && stored.holder !== this.#holder && !this.#inherited.includes(stored.holder))
      throw new Superseded("Another chain of calls has taken the object over.");
    this.current = stored?.holder;
  }

  /** Has `write` store the lock. */
  async take<T>(now: number, write: (lock: StoredLock) => Promise<T>): Promise<T> {
    const written = await write({ holder: this.#holder, until: now + LOCK_LENGTH });
    this.current = this.#holder;
    return written;
  }
}
