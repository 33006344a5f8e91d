import type { Clock } from "../clock.ts";
import { MINUTE } from "../duration.ts";
import { keyOf, type ObjectRef } from "../kubernetes/resources.ts";
import { Lock } from "./lock.ts";
import { Session } from "./session.ts";

/** Objects beyond this many are left to the sweep. */
export const MAX_QUEUED = 10_000;
/** So is a longer wait, which is not worth keeping an instance up for. */
export const LONGEST_WAIT = 10 * MINUTE;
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
  readonly #listeners = new Set<() => void>();
  #turns = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  get size(): number {
    return this.#items.size;
  }

  /** Whether an object is in the middle of its work: due, and not just waiting. */
  get hasWorkDue(): boolean {
    return this.#idle().some((item) => !item.waiting && dueTime(item) <= this.#clock.now());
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
      kept.hasMissedNews ||= session !== undefined && kept !== session;
      item.session = kept;
      item.session.wakeAt(requeueAt);
    } else {
      const start = { lock: new Lock(), state: "idle", dirty: false, failures: 0 } as const;
      item = { ...start, ref, uid, requeueAt, waiting, session: session ?? new Session() };
      this.#items.set(keyOf(ref), item);
    }
    item.eventId = eventId ?? item.eventId;
    item.lock.inherit(takeOver);
    item.session.onWake = () => this.notify();
    this.notify();
  }

  /** The most deserving object that is due. It is nobody else's until `release`. */
  take(): Item | undefined {
    const now = this.#clock.now();
    const turnOf = ({ ref }: Item): number => this.#lastTurn.get(ref.namespace) ?? 0;
    const [item] = this.#takable()
      .filter((each) => dueTime(each) <= now)
      .sort(
        (a, b) => Number(a.waiting) - Number(b.waiting) || turnOf(a) - turnOf(b) || dueTime(a) - dueTime(b),
      );
    if (!item) return undefined;
    this.#lastTurn.set(item.ref.namespace, ++this.#turns);
    item.state = "running";
    item.session.wakeTime = Infinity;
    return item;
  }

  /** The object that can best bear the trip to another instance. It stays here until `release`. */
  takeToHandOver({ evenIfCapped = false } = {}): Item | undefined {
    const [item] = (evenIfCapped ? this.#idle() : this.#takable()).sort(
      (a, b) => Number(b.waiting) - Number(a.waiting) || dueTime(b) - dueTime(a),
    );
    if (item) item.state = "handingOver";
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
    if (!stays) {
      this.#items.delete(keyOf(item.ref));
      item.session.end();
    }
    if (this.size === 0) this.#lastTurn.clear();
    this.notify();
  }

  /** Resolves when the next object is due, when anything changes, or at `latest`. */
  changed(latest: number): Promise<void> {
    const wakeAt = this.#takable().reduce((soonest, item) => Math.min(soonest, dueTime(item)), latest);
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

  #idle(): Item[] {
    return [...this.#items.values()].filter(({ state }) => state === "idle");
  }

  #takable(): Item[] {
    const running = [...this.#items.values()].filter(({ state, waiting }) => waiting && state === "running");
    return this.#idle().filter(({ waiting }) => !waiting || running.length < WAITING_AT_ONCE);
  }
}

export function dueTime({ requeueAt, session }: Item): number {
  return Math.min(requeueAt, session.wakeTime);
}
