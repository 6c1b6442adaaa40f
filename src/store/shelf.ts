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
  put(row: Pick<ShelfRow, "id" | "text" | "vector">, ttlMs: number | undefined): MaybePromise<void>;
  /** One row, with its text. */
  get(id: string): MaybePromise<ShelfRow | undefined>;
  delete(id: string): MaybePromise<void>;
  /** `"vector"` needs the text too. */
  scan(range: ShelfRange): MaybePromise<readonly ShelfRow[]>;
  /** Frees the space of the rows that have expired. */
  sweep(): MaybePromise<void>;
  /** Lets go of what the back end opened itself. */
  close(): MaybePromise<void>;
}
