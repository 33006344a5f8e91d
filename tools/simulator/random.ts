/** Numbers that a seed fixes. */
export class Random {
  #state: number;

  constructor(seed: number) {
    this.#state = Math.imul(seed, 0x85ebca6b);
  }

  /** 32 bits: a counter, mixed until neighbouring seeds have nothing in common. */
  bits(): number {
    let bits = (this.#state = (this.#state + 0x9e3779b9) | 0);
    bits = Math.imul(bits ^ (bits >>> 16), 0x21f0aaad);
    bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
    return (bits ^ (bits >>> 15)) >>> 0;
  }

  /** Both ends included. */
  between(least: number, most: number): number {
    return least + (this.bits() % (most - least + 1));
  }

  chance(share: number): boolean {
    return this.bits() < share * 2 ** 32;
  }

  pick<const T>(items: readonly T[]): T {
    if (items.length === 0) throw new Error("There is nothing to pick from.");
    return items[this.between(0, items.length - 1)] as T;
  }

  /** One of the items by that chance, and otherwise undefined. */
  maybe<const T>(share: number, items: readonly T[]): T | undefined {
    return this.chance(share) ? this.pick(items) : undefined;
  }

  hex(): string {
    return this.bits().toString(16).padStart(8, "0");
  }
}
