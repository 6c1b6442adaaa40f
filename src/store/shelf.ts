import type { MaybePromise } from "../core/promise.js";

/** An item, as a back end keeps it. Both texts are opaque: well-formed Unicode, with no NUL. Times are milliseconds. */
export interface ShelfRow {
  readonly id: string;
  readonly text: string;
  readonly vector: Uint8Array | undefined;
  readonly createdAt: number;
  readonly updatedAt: number;
  readonly expiresAt: number | undefined;
}

/** What a write gives of a row. */
export type ShelfWrite = Pick<ShelfRow, "id" | "text" | "vector">;

/** One page of rows, in the code-point order of their ids. */
export interface ShelfRange {
  /** Ids above this one. */
  readonly after: string;
  /** Ids below this one. */
  readonly before: string;
  /** Only rows whose text holds each of these. */
  readonly containing: readonly string[];
  /** What the reader needs beside ids and times. A back end may leave out the rest. */
  readonly needs: "nothing" | "text" | "vector";
  readonly limit: number;
}

/**
 * All that a store's back end must do: keep texts in the order of their ids. A row that has expired, by the back end's
 * clock, counts as absent. `stepgraph/testing` checks an implementation.
 */
export interface Shelf {
  /** Adds a row, or replaces one and keeps its `createdAt`. */
  put(row: ShelfWrite, ttlMs: number | undefined): MaybePromise<void>;
  /**
   * Does what `put` does, but only if the row's text is `expected`, or with `undefined` if there is no row. The test and
   * the write are atomic. Tells whether it wrote. Without this method, a store refuses `update`.
   */
  putIf?(row: ShelfWrite, ttlMs: number | undefined, expected: string | undefined): MaybePromise<boolean>;
  /** One row, with its text. */
  get(id: string): MaybePromise<ShelfRow | undefined>;
  delete(id: string): MaybePromise<void>;
  /** `"vector"` needs the text too. */
  scan(range: ShelfRange): MaybePromise<readonly ShelfRow[]>;
  /** Frees the space of the rows that have expired. */
  sweep(): MaybePromise<void>;
  /** Lets go of what the back end opened itself. */
  close(): MaybePromise<void>;
  /** Whether a call that threw this is worth another try. By default it is if the error speaks of a connection. */
  isTransient?(error: unknown): boolean;
}
