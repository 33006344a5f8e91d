/**
 * Whether a flow that holds `held` places may take one of those that are free. Of 32, a flow alone gets 24, the
 * next 6 and a third 2. So one whose work hangs leaves room for the rest, and one that is alone loses little.
 */
export function isWithinShare(held: number, free: number): boolean {
  return held < 3 * free;
}

/** Bounds how many tasks run at once. Flows take turns, so a long line in one delays another by a single task. */
export class FairLimit {
  /** In the order of their next turns. */
  readonly #lines = new Map<string, (() => void)[]>();
  readonly #held = new Map<string, number>();
  #free: number;

  constructor(atOnce: number) {
    this.#free = atOnce;
  }

  async run<T>(flow: string, task: () => Promise<T>): Promise<T> {
    if (this.#mayStart(flow)) this.#count(flow, 1);
    else await new Promise<void>((start) => this.#lineOf(flow).push(start));
    try {
      return await task();
    } finally {
      this.#count(flow, -1);
      this.#passOn();
    }
  }

  #mayStart(flow: string): boolean {
    return isWithinShare(this.#held.get(flow) ?? 0, this.#free);
  }

  #count(flow: string, change: 1 | -1): void {
    const held = (this.#held.get(flow) ?? 0) + change;
    if (held > 0) this.#held.set(flow, held);
    else this.#held.delete(flow);
    this.#free -= change;
  }

  #lineOf(flow: string): (() => void)[] {
    const line = this.#lines.get(flow) ?? [];
    this.#lines.set(flow, line);
    return line;
  }

  #passOn(): void {
    // A flow that is put back comes round again in this same loop.
    for (const [flow, line] of this.#lines) {
      if (this.#free === 0) return;
      if (!this.#mayStart(flow)) continue;
      this.#lines.delete(flow);
      this.#count(flow, 1);
      line.shift()?.();
      if (line.length > 0) this.#lines.set(flow, line);
    }
  }
}
