import { sleep } from "../clock.ts";
import { SECOND } from "../duration.ts";
import { type Item, MAX_QUEUED, MAX_WORKERS, type Work } from "./queue.ts";
import type { CallOutcome } from "./self-call.ts";
import { Worker, type WorkerOptions } from "./worker.ts";

/** A call can take far longer, behind a cold start. The object does not wait for that. */
export const PATIENCE = 2 * SECOND;
/** After a failed call, workers start without one for so long before the next is tried. */
export const WHILE_UNREACHABLE = 30 * SECOND;
const HAND_OVERS_AT_ONCE = 8;
/** With no answer at all, that sends 160 objects a second. */
const HAND_OVER_PATIENCE = 50;

export interface PoolOptions extends WorkerOptions {
  /** Sends the `continue` event for an object. */
  call: (item: Item) => Promise<CallOutcome>;
  onUnreachable: (item: Item, problem: string) => void;
}

/**
 * Keeps a worker free while anything is queued. Each worker runs inside a call that the function makes to
 * itself, because Knative stops an instance that has no request in flight. The call carries an object, since
 * it may reach another instance.
 */
export class WorkerPool {
  readonly #options: PoolOptions;
  readonly #workers = new Map<Worker, Promise<void>>();
  #hiring: Promise<void> | undefined;
  #unreachable = { until: 0, problem: "" };
  #shuttingDown = false;

  constructor(options: PoolOptions) {
    this.#options = options;
  }

  enqueue(work: Work): void {
    this.#options.queue.enqueue(work);
    this.#hire();
  }

  /** Takes in a `continue` event, and resolves when its call may end. Undefined if there is no room. */
  accept(work: Work): Promise<void> | undefined {
    const { queue } = this.#options;
    if (this.#shuttingDown || (queue.size >= MAX_QUEUED && !queue.has(work.ref))) return undefined;
    queue.receive(work);
    return this.#needsWorker() ? this.#startWorker() : Promise.resolve();
  }

  /** Ends the workers, and hands each object to another instance if one can be reached. */
  async shutdown(): Promise<void> {
    const { queue, clock, call } = this.#options;
    this.#shuttingDown = true;
    for (const worker of this.#workers.keys()) worker.stop();
    await Promise.all([...this.#workers.values(), this.#hiring]);
    const handOver = async (item: Item): Promise<void> => {
      // The route may still lead here for a moment.
      for (let attempt = 1; (await call(item)).kind === "busy" && attempt < 3; attempt++)
        await sleep(clock, 100);
      queue.release(item, undefined);
    };
    const calls: Promise<void>[] = [];
    const handOverAll = async (): Promise<void> => {
      for (let item; (item = queue.takeToHandOver({ evenIfCapped: true }));) {
        const sent = handOver(item);
        calls.push(sent);
        // The next instance may start only after this one has gone. Knative still delivers what was sent.
        await this.#atMost(HAND_OVER_PATIENCE, sent);
      }
    };
    await Promise.all(Array.from({ length: HAND_OVERS_AT_ONCE }, handOverAll));
    await Promise.all(calls);
  }

  #needsWorker(): boolean {
    const workers = [...this.#workers.keys()];
    return !this.#shuttingDown && workers.length < MAX_WORKERS && workers.every(({ busy }) => busy);
  }

  #hire(): void {
    if (this.#hiring || !this.#needsWorker()) return;
    const item = this.#options.queue.takeToHandOver();
    if (!item) return;
    this.#hiring = this.#handOver(item).finally(() => {
      this.#hiring = undefined;
      this.#hire();
    });
  }

  async #handOver(item: Item): Promise<void> {
    const { queue } = this.#options;
    const outcome = await this.#atMost(PATIENCE, this.#call(item));
    const isAccepted = outcome?.kind === "accepted";
    // If it is no longer being handed over, the call came back to this instance.
    if (item.state === "handingOver") queue.release(item, isAccepted ? undefined : item);
    if (!isAccepted && this.#needsWorker()) void this.#startWorker();
  }

  /** Undefined if the work takes longer. It goes on all the same. */
  #atMost<T>(milliseconds: number, work: Promise<T>): Promise<T | undefined> {
    return new Promise((resolve, reject) => {
      const cancel = this.#options.clock.after(milliseconds, () => resolve(undefined));
      void work.then(resolve, reject).finally(cancel);
    });
  }

  async #call(item: Item): Promise<CallOutcome> {
    const { clock, call, onUnreachable } = this.#options;
    const isKnownToFail = clock.now() < this.#unreachable.until;
    const outcome: CallOutcome = isKnownToFail
      ? { kind: "failed", problem: this.#unreachable.problem }
      : await call(item);
    if (outcome.kind !== "failed" || this.#shuttingDown) return outcome;
    if (!isKnownToFail)
      this.#unreachable = { until: clock.now() + WHILE_UNREACHABLE, problem: outcome.problem };
    if (!isKnownToFail || this.#workers.size === 0) onUnreachable(item, outcome.problem);
    return outcome;
  }

  #startWorker(): Promise<void> {
    const worker = new Worker(this.#options);
    // It starts a moment later, so that it is counted before it takes anything.
    const shift = Promise.resolve().then(async () => {
      await worker.run(() => this.#hire());
      this.#workers.delete(worker);
      this.#hire();
      // The two calls overlap, so that there is no moment with none in flight.
      await this.#hiring;
    });
    this.#workers.set(worker, shift);
    return shift;
  }
}
