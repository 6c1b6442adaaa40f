import type { CheckpointSource, ThreadStatus } from "../../../types/api/results.js";
import type { LogEntry } from "./record.js";

/** Which checkpoint a document is. Format 1 has a flag in place of the source, set if a run stopped there. */
type CheckpointHeader = readonly [id: number, parent: number, time: number, source: CheckpointSource | 0 | 1];

/** A thread is one JSON document, and its log is the edits that made it. These are the fields that storage reads. */
export type ThreadDocument = {
  /** Random, so that no two threads share a checkpoint id or a task id. */
  readonly nonce?: string;
  readonly mark?: CheckpointHeader;
  readonly status?: ThreadStatus;
};

/** What it takes to decide when to write the whole document again. */
export interface LogUsage {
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
export interface LoadedDocument {
  readonly document: ThreadDocument;
  readonly seq: number;
  /** The checkpoint that the record shows, or 0 if it holds progress within a step. */
  readonly shows: number;
  readonly usage: Readonly<LogUsage>;
}

/** A thread with no record. */
export const EMPTY_DOCUMENT: LoadedDocument = {
  document: {},
  seq: 0,
  shows: 0,
  usage: { base: 1, load: 0, size: 0, passing: 0 },
};

/** Takes one more record into account. */
export function addUsage(usage: LogUsage, { seq, base }: LogEntry, length: number): void {
  if (base === seq) Object.assign(usage, { base, load: 0, size: length });
  usage.load += length;
}

/** The id by which users know a checkpoint. A thread's ids sort as texts in the order they were made. */
export function formatCheckpointId({ nonce }: ThreadDocument, id: number): string {
  return `${String(id).padStart(10, "0")}-${nonce}`;
}

/**
 * A loaded document as a checkpoint. Progress within a step must not pass for the checkpoint at the step's start, which
 * never changes, so it is one of its own, and takes the number of its record.
 */
export function toCheckpoint({ document, seq, shows }: Omit<LoadedDocument, "usage">): ThreadDocument {
  const { mark } = document;
  return shows === 0 && mark ? { ...document, mark: [seq, mark[0], mark[2], "stop"] } : document;
}
