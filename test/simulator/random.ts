/** Random choices that a seed decides. */
export class Random {
  constructor(private state: number) {}

  /** From 0 up to 1. The generator is a counter, put through an integer hash. */
  next(): number {
    this.state = (this.state + 0x9e3779b9) | 0;
    let bits = Math.imul(this.state ^ (this.state >>> 16), 0x21f0aaad);
    bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
    return ((bits ^ (bits >>> 15)) >>> 0) / 2 ** 32;
  }

  /** A whole number, with both ends included. */
  between(low: number, high: number): number {
    return low + Math.floor(this.next() * (high - low + 1));
  }

  /** `true` or nothing, so that a flag which is off does not show in JSON. */
  chance(probability: number): true | undefined {
    return this.next() < probability || undefined;
  }

  pick<T>(items: readonly T[]): T {
    return items[this.between(0, items.length - 1)]!;
  }

  /** One of the keys, each as likely as its weight. */
  weigh<Key extends string>(weights: Record<Key, number>): Key {
    const entries = Object.entries(weights) as [Key, number][];
    let left = this.next() * entries.reduce((sum, [, weight]) => sum + weight, 0);
    for (const [key, weight] of entries) {
      left -= weight;
      if (left < 0) return key;
    }
    throw new Error("All weights are 0.");
  }

  list<T>(low: number, high: number, create: (index: number) => T): T[] {
    return Array.from({ length: this.between(low, high) }, (_, index) => create(index));
  }
}
