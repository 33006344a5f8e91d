import { Ranking } from "./ranking.ts";

type Namespace = string | undefined;

/** Objects that wait for a worker, kept in each order that the queue asks for. Between equals, arrival decides. */
export class Line<T extends { readonly ref: { readonly namespace?: Namespace } }> {
  readonly #lastTurnOf: (namespace: Namespace) => number;
  readonly #isFull: (namespace: Namespace) => boolean;
  readonly #soonest = new Ranking<Namespace>();
  readonly #latest = new Ranking<T>();
  // A turn moves all of a namespace's objects at once. So namespaces are ranked, each by its soonest object.
  readonly #byNamespace = new Map<Namespace, Ranking<T>>();
  /** By their last turns. */
  readonly #dueNamespaces = new Ranking<Namespace>();
  /** Those that `next` has not yet found due, by time. */
  readonly #otherNamespaces = new Ranking<Namespace>();

  /** The objects of a namespace that `isFull` are not due, whatever their times. */
  constructor(lastTurnOf: (namespace: Namespace) => number, isFull: (namespace: Namespace) => boolean) {
    this.#isFull = isFull;
    this.#lastTurnOf = lastTurnOf;
  }

  /** Infinity if none can be. */
  get firstDueAt(): number {
    return this.#soonest.first?.rank[0] ?? Infinity;
  }

  get dueLast(): T | undefined {
    return this.#latest.first?.value;
  }

  /** The longest overdue object of the namespace whose last turn is the longest ago. */
  next(now: number): T | undefined {
    for (let top; (top = this.#otherNamespaces.first) && top.rank[0] <= now;) {
      this.#otherNamespaces.delete(top.value);
      this.#dueNamespaces.set(top.value, [this.#lastTurnOf(top.value), ...top.rank]);
    }
    for (let top; (top = this.#dueNamespaces.first);) {
      const soonest = this.#byNamespace.get(top.value)?.first;
      if (soonest && soonest.rank[0] <= now) return soonest.value;
      // The clock has been set back.
      this.rerank(top.value);
    }
    return undefined;
  }

  add(item: T, dueAt: number, arrival: number): void {
    const { namespace } = item.ref;
    const ofNamespace = this.#byNamespace.get(namespace) ?? new Ranking<T>();
    this.#byNamespace.set(namespace, ofNamespace);
    ofNamespace.set(item, [dueAt, arrival]);
    this.#latest.set(item, [-dueAt, arrival]);
    this.rerank(namespace);
  }

  /** Even if the item is not here, this makes the line ask again for its namespace's last turn. */
  delete(item: T): void {
    this.#byNamespace.get(item.ref.namespace)?.delete(item);
    this.#latest.delete(item);
    this.rerank(item.ref.namespace);
  }

  /** Must follow each change in whether the namespace is full. */
  rerank(namespace: Namespace): void {
    const soonest = this.#byNamespace.get(namespace)?.first;
    if (!soonest) this.#byNamespace.delete(namespace);
    this.#dueNamespaces.delete(namespace);
    for (const ranking of [this.#soonest, this.#otherNamespaces]) {
      if (soonest && !this.#isFull(namespace)) ranking.set(namespace, soonest.rank);
      else ranking.delete(namespace);
    }
  }
}
