import type { Clock } from "../clock.ts";
import { MINUTE } from "../duration.ts";
import { isWithinShare } from "../kubernetes/fair-limit.ts";
import { keyOf, type ObjectRef } from "../kubernetes/resources.ts";
import { Line } from "./line.ts";
import { Lock } from "./lock.ts";
import { Session } from "./session.ts";

/** Objects beyond this many are left to the sweep. */
export const MAX_QUEUED = 10_000;
/** So is a longer wait, which is not worth keeping an instance up for. */
export const LONGEST_WAIT = 10 * MINUTE;
export const MAX_WORKERS = 32;
/** Objects that only wait never take more workers than this. */
const WAITING_AT_ONCE = 4;

/** An object that is to be reconciled again. */
export interface Work {
  ref: ObjectRef;
  uid?: string | undefined;
  requeueAt: number;
  waiting?: boolean | undefined;
  /** The holder of its lock, who has handed over. */
  takeOver?: string | undefined;
  session?: Session | undefined;
  /** Of the event that the work goes back to, for the log. */
  eventId?: string | undefined;
}

export interface Item {
  readonly ref: ObjectRef;
  readonly lock: Lock;
  uid: string | undefined;
  eventId?: string | undefined;
  requeueAt: number;
  waiting: boolean;
  session: Session;
  state: "idle" | "running" | "handingOver";
  /** It was enqueued again while it was not idle, so it is due again whatever comes of that. */
  dirty: boolean;
  /** Reconciles that have failed in a row. */
  failures: number;
}

/** The objects that this instance will reconcile again. Those with work to do go first, in turn by namespace. */
export class WorkQueue {
  readonly #clock: Clock;
  readonly #items = new Map<string, Item>();
  /** When each namespace last had a turn, as a count of turns. */
  readonly #lastTurn = new Map<string | undefined, number>();
  /** The order in which the items came, which breaks ties. */
  readonly #arrivals = new Map<Item, number>();
  // Each idle item is in one of these two. `#place` keeps that true, and must follow each change to an item.
  readonly #moving = this.#newLine();
  readonly #waiting = this.#newLine();
  readonly #running = new Set<Item>();
  readonly #runningWaiters = new Set<Item>();
  /** The namespaces that have their share of the workers. */
  #full = new Set<string | undefined>();
  readonly #listeners = new Set<() => void>();
  #turns = 0;
  #arrived = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  get size(): number {
    return this.#items.size;
  }

  /** Whether an object is in the middle of its work: due, and not just waiting. */
  get hasWorkDue(): boolean {
    return this.#moving.firstDueAt <= this.#clock.now();
  }

  has(ref: ObjectRef): boolean {
    return this.#items.has(keyOf(ref));
  }

  enqueue({ ref, uid, requeueAt, waiting = false, takeOver, session, eventId }: Work): void {
    let item = this.#items.get(keyOf(ref));
    if (!item && (this.size >= MAX_QUEUED || this.#isTooLate(requeueAt))) return session?.end();
    if (item) {
      item.uid = uid ?? item.uid;
      item.waiting &&= waiting;
      item.dirty = item.state !== "idle";
      const [kept, dropped] = session?.holdsReads ? [session, item.session] : [item.session, session];
      dropped?.end();
      // Another instance has had the object if it hands over a lock that is not ours.
      kept.hasMissedNews ||= session
        ? kept !== session
        : (takeOver ?? item.lock.current) !== item.lock.current;
      item.session = kept;
      item.session.wakeAt(requeueAt);
    } else {
      const start = { lock: new Lock(), state: "idle", dirty: false, failures: 0 } as const;
      item = { ...start, ref, uid, requeueAt, waiting, session: session ?? new Session() };
      this.#items.set(keyOf(ref), item);
      this.#arrivals.set(item, this.#arrived++);
    }
    item.eventId = eventId ?? item.eventId;
    item.lock.inherit(takeOver);
    item.session.onWake = () => {
      this.#place(item);
      this.notify();
    };
    this.#place(item);
    this.notify();
  }

  /** The most deserving object that is due. It is nobody else's until `release`. */
  take(): Item | undefined {
    const now = this.#clock.now();
    const item = this.#moving.next(now) ?? (this.#isCapped ? undefined : this.#waiting.next(now));
    if (!item) return undefined;
    this.#lastTurn.set(item.ref.namespace, ++this.#turns);
    item.state = "running";
    item.session.wakeTime = Infinity;
    this.#running.add(item);
    this.#shareWorkers();
    this.#place(item);
    return item;
  }

  /** The object that can best bear the trip to another instance. It stays here until `release`. */
  takeToHandOver({ evenIfCapped = false } = {}): Item | undefined {
    const item =
      (evenIfCapped || !this.#isCapped ? this.#waiting.dueLast : undefined) ?? this.#moving.dueLast;
    if (!item) return undefined;
    item.state = "handingOver";
    this.#place(item);
    return item;
  }

  /** Takes back an object that has been handed over to this same instance. */
  receive(work: Work): void {
    const item = this.#items.get(keyOf(work.ref));
    if (item?.state === "handingOver") this.release(item, item);
    this.enqueue(work);
  }

  /** Without `next` the object leaves the queue, unless it has been enqueued again meanwhile. */
  release(item: Item, next: Pick<Work, "requeueAt" | "waiting"> | undefined): void {
    item.waiting = !item.dirty && next?.waiting === true;
    item.requeueAt = next?.requeueAt ?? Infinity;
    // A wake or a later enqueue may be all that makes it due, so `requeueAt` alone does not tell.
    const stays = (item.dirty || next !== undefined) && !this.#isTooLate(dueTime(item));
    item.state = "idle";
    item.dirty = false;
    if (this.#running.delete(item)) this.#shareWorkers();
    if (!stays) {
      this.#items.delete(keyOf(item.ref));
      this.#arrivals.delete(item);
      item.session.end();
    }
    this.#place(item);
    if (this.size === 0) this.#lastTurn.clear();
    this.notify();
  }

  /** Resolves when the next object is due, when anything changes, or at `latest`. */
  changed(latest: number): Promise<void> {
    const wakeAt = Math.min(
      latest,
      this.#moving.firstDueAt,
      this.#isCapped ? Infinity : this.#waiting.firstDueAt,
    );
    return new Promise((resolve) => {
      const wake = (): void => {
        cancel();
        this.#listeners.delete(wake);
        resolve();
      };
      const cancel = this.#clock.after(wakeAt - this.#clock.now(), wake);
      this.#listeners.add(wake);
    });
  }

  notify(): void {
    for (const wake of this.#listeners) wake();
  }

  #isTooLate(requeueAt: number): boolean {
    return requeueAt - this.#clock.now() > LONGEST_WAIT;
  }

  get #isCapped(): boolean {
    return this.#runningWaiters.size >= WAITING_AT_ONCE;
  }

  #newLine(): Line<Item> {
    return new Line(
      (namespace) => this.#lastTurn.get(namespace) ?? 0,
      (namespace) => this.#full.has(namespace),
    );
  }

  #shareWorkers(): void {
    const held = new Map<string | undefined, number>();
    for (const { ref } of this.#running) held.set(ref.namespace, (held.get(ref.namespace) ?? 0) + 1);
    const free = MAX_WORKERS - this.#running.size;
    const before = this.#full;
    this.#full = new Set(
      [...held].flatMap(([namespace, count]) => (isWithinShare(count, free) ? [] : [namespace])),
    );
    for (const namespace of [...before, ...this.#full])
      for (const line of [this.#moving, this.#waiting]) line.rerank(namespace);
  }

  /** Puts an item where it now belongs, which is nowhere once it has left. Its namespace is reranked in both lines. */
  #place(item: Item): void {
    this.#moving.delete(item);
    this.#waiting.delete(item);
    this.#runningWaiters.delete(item);
    const arrival = this.#arrivals.get(item);
    if (arrival === undefined) return;
    if (item.state === "idle")
      (item.waiting ? this.#waiting : this.#moving).add(item, dueTime(item), arrival);
    else if (item.state === "running" && item.waiting) this.#runningWaiters.add(item);
  }
}

export function dueTime({ requeueAt, session }: Item): number {
  return Math.min(requeueAt, session.wakeTime);
}
