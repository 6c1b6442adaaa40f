import type { ThreadStatus } from "../../types/results.js";
import type { Entry } from "./record.js";

/** Which checkpoint a document is: its number, its parent's (0 for none), its time, and whether a run stopped at it. */
export type Mark = readonly [id: number, parent: number, time: number, stopped: 0 | 1];

/** A thread is one JSON document, and its log is the edits that made it. These are the fields that storage reads. */
export type Document = {
  /** Random, so that no two threads share a checkpoint id or a task id. */
  readonly nonce?: string;
  readonly mark?: Mark;
  readonly status?: ThreadStatus;
};

/** What it takes to decide when to write the whole document again. */
export interface Usage {
  /** The latest record that holds the whole document. */
  base: number;
  /** The characters that a reader has to load: that record, and all since. */
  load: number;
  /** The document's characters, when it was last measured. */
  size: number;
  /** How many of those lay outside the state, and so end with their step. */
  passing: number;
}

/** A thread's document as of one record. */
export interface Loaded {
  readonly document: Document;
  readonly seq: number;
  readonly usage: Readonly<Usage>;
}

/** A thread with no record. */
export const UNWRITTEN: Loaded = { document: {}, seq: 0, usage: { base: 1, load: 0, size: 0, passing: 0 } };

/** Takes one more record into account. */
export function tally(usage: Usage, { seq, base }: Entry, length: number): void {
  if (base === seq) Object.assign(usage, { base, load: 0, size: length });
  usage.load += length;
}

/** The id by which users know a checkpoint. A thread's ids sort as texts in the order they were made. */
export function checkpointIdOf({ nonce }: Document, id: number): string {
  return `${String(id).padStart(10, "0")}-${nonce}`;
}
