import type { Cache } from "../../types/api/policies.js";
import { checkCount, checkTime } from "./errors.js";
import { Lru } from "./lru.js";
import { checkKeys } from "./suggest.js";

/** How much a {@link MemoryCache} keeps. */
export interface MemoryCacheOptions {
  /** The most results that it holds. Those used longest ago go first. Default: 1,000. */
  readonly maxEntries?: number | undefined;
  /** How long a result lasts, unless its node says otherwise. Default: one hour. */
  readonly ttlMs?: number | undefined;
}

/** Default keys hold a node's whole input, so their size is bounded too. */
const KEY_CHARACTERS = 32 * 2 ** 20;

/** Keeps the results of nodes and tasks that have a `cache` policy, in this process. */
export class MemoryCache implements Cache {
  private readonly entries: Lru<{ value: unknown; until: number }>;
  private readonly ttlMs: number;

  constructor(options: MemoryCacheOptions = {}) {
    checkKeys("MemoryCache", options, ["maxEntries", "ttlMs"]);
    const { maxEntries = 1_000, ttlMs = 3_600_000 } = options;
    checkCount("maxEntries", maxEntries);
    checkTime("ttlMs", ttlMs === Infinity ? undefined : ttlMs);
    this.entries = new Lru(maxEntries, KEY_CHARACTERS);
    this.ttlMs = ttlMs;
  }

  /** The result under a key, if it is still alive. */
  get(key: string): { readonly value: unknown } | undefined {
    const entry = this.entries.get(key);
    if (entry && entry.until > Date.now()) return entry;
    this.entries.delete(key);
    return undefined;
  }

  /** Keeps a result. */
  set(key: string, value: unknown, ttlMs = this.ttlMs): void {
    this.entries.set(key, { value, until: Date.now() + ttlMs }, key.length);
  }

  /** Forgets every result. */
  clear(): void {
    this.entries.clear();
  }
}
