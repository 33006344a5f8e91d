import TinyQueue from "tinyqueue";

/** Compared number by number, the lowest first. */
export type Rank = readonly [number, ...number[]];

export interface Ranked<T> {
  readonly value: T;
  readonly rank: Rank;
}

/** A set that knows its first member. Each operation takes logarithmic time, amortized. */
export class Ranking<T> {
  readonly #entries = new Map<T, Ranked<T>>();
  /** A heap can only remove its top, so this also holds entries that have been replaced or deleted. */
  #heap = new TinyQueue<Ranked<T>>([], byRank);

  get first(): Ranked<T> | undefined {
    for (let top; (top = this.#heap.peek()); this.#heap.pop())
      if (this.#entries.get(top.value) === top) return top;
    return undefined;
  }

  set(value: T, rank: Rank): void {
    this.delete(value);
    const entry = { value, rank };
    this.#entries.set(value, entry);
    this.#heap.push(entry);
  }

  delete(value: T): void {
    this.#entries.delete(value);
    // Dead entries that never reach the top would pile up. Once they are the majority, they have paid for a rebuild.
    if (this.#heap.length > 2 * this.#entries.size)
      this.#heap = new TinyQueue([...this.#entries.values()], byRank);
  }
}

function byRank({ rank: a }: Ranked<unknown>, { rank: b }: Ranked<unknown>): number {
  let index = 0;
  while (index < a.length && a[index] === b[index]) index++;
  return (a[index] ?? 0) - (b[index] ?? 0);
}
