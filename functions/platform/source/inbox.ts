import pLimit from "p-limit";
import pRetry from "p-retry";
import type { Request } from "../controller/controller.ts";
import { SECOND } from "../duration.ts";
import { keyOf } from "../kubernetes/resources.ts";

export const MAX_WAITING = 1000;
const AT_ONCE = 8;

export interface InboxOptions {
  deliver: (request: Request) => Promise<unknown>;
  onError: (request: Request, error: unknown) => void;
  /** Ends the retries. What is waiting still gets one try. */
  signal: AbortSignal;
}

/**
 * The changes that a watch has seen and the controller has not stored. It drops none, because a sweep cannot tell
 * an edit from an object that it meets for the first time. When it is full, the watch waits instead.
 */
export class Inbox {
  readonly #options: InboxOptions;
  readonly #limit = pLimit(AT_ONCE);
  /** Each object's changes in order. The first is being delivered. */
  readonly #lines = new Map<string, Request[]>();
  #size = 0;
  #waiters: (() => void)[] = [];

  constructor(options: InboxOptions) {
    this.#options = options;
  }

  /** Resolves once the change has a place. */
  async add(request: Request): Promise<void> {
    while (this.#size >= MAX_WAITING) await this.#nextDelivery();
    const key = keyOf(request.ref);
    const line = this.#lines.get(key) ?? [];
    // A reconcile reads the object as it is by then, so of several updates that wait, the last is enough.
    if (line.length > 1 && request.cause === "update" && line.at(-1)?.cause === "update") {
      line[line.length - 1] = request;
      return;
    }
    this.#size++;
    this.#lines.set(key, line);
    if (line.push(request) === 1) void this.#deliverAll(key, line);
  }

  async idle(): Promise<void> {
    while (this.#size > 0) await this.#nextDelivery();
  }

  #nextDelivery(): Promise<void> {
    return new Promise((resolve) => this.#waiters.push(resolve));
  }

  async #deliverAll(key: string, line: Request[]): Promise<void> {
    for (let request; (request = line[0]); line.shift()) {
      await this.#deliver(request);
      this.#size--;
      for (const wake of this.#waiters.splice(0)) wake();
    }
    this.#lines.delete(key);
  }

  /** An object that keeps failing holds no turn while it pauses, so it delays no other. */
  async #deliver(request: Request): Promise<void> {
    const { deliver, onError, signal } = this.#options;
    await pRetry(() => this.#limit(deliver, request), {
      retries: Infinity,
      minTimeout: 100,
      maxTimeout: 30 * SECOND,
      unref: true,
      onFailedAttempt: ({ error }) => onError(request, error),
      shouldRetry: () => !signal.aborted,
    }).catch(() => {});
  }
}
