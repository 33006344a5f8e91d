/** Bounds how many tasks run at once. Flows take turns, so a long line in one delays another by a single task. */
export class FairLimit {
  /** In the order of their next turns. */
  readonly #flows = new Map<string, (() => void)[]>();
  #free: number;

  constructor(atOnce: number) {
    this.#free = atOnce;
  }

  async run<T>(flow: string, task: () => Promise<T>): Promise<T> {
    if (this.#free > 0) this.#free--;
    else await new Promise<void>((start) => this.#lineOf(flow).push(start));
    try {
      return await task();
    } finally {
      this.#passOn();
    }
  }

  #lineOf(flow: string): (() => void)[] {
    const line = this.#flows.get(flow) ?? [];
    this.#flows.set(flow, line);
    return line;
  }

  #passOn(): void {
    const [next] = this.#flows;
    if (!next) {
      this.#free++;
      return;
    }
    const [flow, line] = next;
    this.#flows.delete(flow);
    line.shift()?.();
    if (line.length > 0) this.#flows.set(flow, line);
  }
}
