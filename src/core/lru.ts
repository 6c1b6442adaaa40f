/** A map that forgets what was used longest ago, once it holds too many entries or too much weight. */
export class Lru<Value> {
  readonly #entries = new Map<string, { value: Value; weight: number }>();
  #weight = 0;

  constructor(
    private readonly maxEntries: number,
    private readonly maxWeight: number,
  ) {}

  /** The value under a key, which now counts as used. */
  get(key: string): Value | undefined {
    const entry = this.#entries.get(key);
    if (entry && this.#entries.delete(key)) this.#entries.set(key, entry);
    return entry?.value;
  }

  /** Keeps a value. The newest stays even if it alone is too heavy. */
  set(key: string, value: Value, weight: number): void {
    this.delete(key);
    this.#weight += weight;
    for (const oldest of this.#entries.keys()) {
      if (this.#entries.size < this.maxEntries && this.#weight <= this.maxWeight) break;
      this.delete(oldest);
    }
    this.#entries.set(key, { value, weight });
  }

  /** Forgets one key. */
  delete(key: string): void {
    this.#weight -= this.#entries.get(key)?.weight ?? 0;
    this.#entries.delete(key);
  }

  /** Forgets everything. */
  clear(): void {
    this.#entries.clear();
    this.#weight = 0;
  }
}
