import type { Clock } from "../clock.ts";
import { MINUTE, SECOND } from "../duration.ts";
import type { Result } from "./controller.ts";
import { Superseded } from "./lock.ts";
import type { Item, WorkQueue } from "./queue.ts";

/** Short calls let an old Revision, or an instance that is scaled away, pass its objects on. */
export const SHIFT = 20 * SECOND;
/** A hand-over loses what has been read, so work in full swing goes on. Knative cuts a request at 5 minutes. */
export const LONGEST_SHIFT = 4 * MINUTE;
/** The pauses between them add up to 66 s. After that the object is left to the sweep. */
export const MAX_FAILURES = 12;

export interface WorkerOptions {
  queue: WorkQueue;
  clock: Clock;
  reconcile: (item: Item) => Promise<Result>;
  onError: (item: Item, error: unknown) => void;
}

/** Reconciles whichever object is due, for the length of one call. */
export class Worker {
  busy = false;
  readonly #options: WorkerOptions;
  #stopping = false;

  constructor(options: WorkerOptions) {
    this.#options = options;
  }

  /** Ends with its shift, or when the queue is empty. `onTake` is told as each reconcile begins. */
  async run(onTake: () => void): Promise<void> {
    const { queue, clock } = this.#options;
    const startedAt = clock.now();
    const isOver = (): boolean => {
      const age = clock.now() - startedAt;
      return age >= SHIFT && (age >= LONGEST_SHIFT || !queue.hasWorkDue);
    };
    while (!this.#stopping && queue.size > 0 && !isOver()) {
      const item = queue.take();
      if (item) {
        this.busy = true;
        onTake();
        await this.#process(item);
        this.busy = false;
      } else await queue.changed(startedAt + SHIFT);
    }
  }

  /** Makes it end after the reconcile that it is in. */
  stop(): void {
    this.#stopping = true;
    this.#options.queue.notify();
  }

  async #process(item: Item): Promise<void> {
    const { queue, clock, reconcile, onError } = this.#options;
    try {
      const { requeueAt, waiting, uid } = await reconcile(item);
      item.failures = 0;
      item.uid = uid ?? item.uid;
      queue.release(item, requeueAt === undefined ? undefined : { requeueAt, waiting });
    } catch (error) {
      if (error instanceof Superseded) return queue.release(item, undefined);
      onError(item, error);
      const requeueAt = clock.now() + Math.min(250 * 2 ** item.failures++, 10 * SECOND);
      queue.release(item, item.failures < MAX_FAILURES ? { requeueAt, waiting: true } : undefined);
    }
  }
}
