import { binarySearch } from "../core/binary-search.js";
import { compareCodePoints } from "../core/order.js";
import { BaseStore, type StoreOptions } from "./base.js";
import type { Shelf, ShelfRange, ShelfRow, ShelfWrite } from "./shelf.js";

/** Up to this many new ids are put in their places one by one. More are sorted in. */
const MAX_SINGLE_INSERTS = 64;

/** The reference for other back ends. */
class MemoryShelf implements Shelf {
  /** A row that was deleted leaves `undefined` until the next sweep, since its id is still listed. */
  private readonly rows = new Map<string, ShelfRow | undefined>();
  private sorted: string[] = [];
  private unsorted: string[] = [];

  put({ id, text, vector }: ShelfWrite, ttlMs: number | undefined): void {
    const now = Date.now();
    if (!this.rows.has(id)) this.unsorted.push(id);
    this.rows.set(id, {
      id,
      text,
      vector,
      createdAt: this.get(id)?.createdAt ?? now,
      updatedAt: now,
      expiresAt: ttlMs && now + ttlMs,
    });
  }

  putIf(row: ShelfWrite, ttlMs: number | undefined, expected: string | undefined): boolean {
    if (this.get(row.id)?.text !== expected) return false;
    this.put(row, ttlMs);
    return true;
  }

  get(id: string): ShelfRow | undefined {
    const row = this.rows.get(id);
    return row?.expiresAt && row.expiresAt <= Date.now() ? undefined : row;
  }

  delete(id: string): void {
    if (this.rows.has(id)) this.rows.set(id, undefined);
  }

  scan({ after, before, containing, limit }: ShelfRange): ShelfRow[] {
    const added = this.unsorted.splice(0);
    if (added.length > MAX_SINGLE_INSERTS) this.sorted = this.sorted.concat(added).sort(compareCodePoints);
    else for (const id of added) this.sorted.splice(this.indexAfter(id), 0, id);
    const page: ShelfRow[] = [];
    for (
      let index = this.indexAfter(after), end = this.indexAfter(before);
      index < end && page.length < limit;
      index++
    ) {
      const row = this.get(this.sorted[index] ?? "");
      if (row && containing.every((substring) => row.text.includes(substring))) page.push(row);
    }
    return page;
  }

  sweep(): void {
    const isKept = (id: string): boolean => !!this.get(id) || !this.rows.delete(id);
    this.sorted = this.sorted.filter(isKept);
    this.unsorted = this.unsorted.filter(isKept);
  }

  close(): void {}

  private indexAfter(id: string): number {
    return binarySearch(this.sorted, (other) => compareCodePoints(other, id) > 0);
  }
}

/**
 * Keeps items in this process, for tests and short-lived programs. It accepts exactly what the databases do.
 *
 * @example
 * const graph = builder.compile({ store: new MemoryStore() });
 */
export class MemoryStore extends BaseStore {
  constructor(options?: StoreOptions) {
    super(new MemoryShelf(), options);
  }
}
