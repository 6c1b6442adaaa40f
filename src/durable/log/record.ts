import { GraphError, getMessage } from "../../core/errors.js";
import { hash32 } from "../../core/ids.js";
import type { Patch } from "../delta/diff.js";
import type { LogRecord } from "./thread-log.js";

/** The version of the records that this release writes. It reads all earlier ones. */
const RECORD_FORMAT = 2;

/** What a record of the log says. */
export interface LogEntry {
  readonly seq: number;
  /** The latest record, at or before this one, that holds the whole document. */
  readonly base: number;
  /** The checkpoint that this record shows, or 0 for progress between checkpoints. */
  readonly shows: number;
  /** What changed in the thread's document. */
  readonly edits: readonly Patch[];
}

/** Writes `<format> <checksum> <JSON>`. */
export function toRecord({ seq, base, shows, edits }: LogEntry): LogRecord {
  const json = JSON.stringify([base, shows, edits]);
  return { seq, text: `${RECORD_FORMAT} ${computeChecksum(seq, json)} ${json}` };
}

/** Reads a record, or says that it is damaged or too new. */
export function toEntry(threadId: string, { seq, text }: LogRecord): LogEntry {
  const [prefix = "", format, sum] = /^(\d+) (\w+) /.exec(text) ?? [];
  if (Number(format) > RECORD_FORMAT) {
    const message = `Thread '${threadId}' is stored in format ${format}, and this release reads up to ${RECORD_FORMAT}. Upgrade stepgraph.`;
    throw new GraphError("STORAGE_TOO_NEW", message);
  }
  return readOrReportDamage(threadId, seq, () => {
    const json = text.slice(prefix.length);
    if (!(Number(format) > 0) || sum !== computeChecksum(seq, json)) throw new Error("its checksum does not match");
    const [base, shows, edits] = JSON.parse(json);
    if (!(Number.isInteger(base) && base > 0 && base <= seq && shows <= seq))
      throw new Error("its header is malformed");
    return { seq, base, shows, edits };
  });
}

/** Runs something that reads a record, and blames the record if it throws. */
export function readOrReportDamage<T>(threadId: string, seq: number, read: () => T): T {
  try {
    return read();
  } catch (cause) {
    throw createDamageError(threadId, seq, cause);
  }
}

/** The error for a record that cannot be read. */
export function createDamageError(threadId: string, seq: number, cause: unknown): GraphError {
  const message = `Thread '${threadId}' is damaged at record ${seq}: ${getMessage(cause)}. Restore it from a backup, or delete it.`;
  return new GraphError("STORAGE_DAMAGED", message, { cause });
}

function computeChecksum(seq: number, json: string): string {
  return ((hash32(json) ^ seq) >>> 0).toString(36);
}
