// Temporal limits a payload to 2 MB, so a long text goes into the shared database, and a reference takes its place.
// A text of 100,000 characters for workflow "w" becomes `{ log: "w/<random id>", pieces: 4 }`.
import { GraphError } from "../core/errors.js";
import { createId } from "../core/fingerprint.js";
import type { PayloadRef } from "./protocol.js";

/** The longest text that is passed as it is. A longer one is cut into pieces of this size. */
export const PIECE_SIZE = 32_768;
/** At three bytes a character, a response and its local activity's marker together stay below gRPC's 4 MB. */
export const PIECES_PER_REQUEST = 10;

/** Append-only logs of text in the shared database. A log's name starts with its workflow's id and a slash. */
export interface ScratchStore {
  /** Adds pieces in one commit. With `after`, only if the log has just that many, so that a repeat adds nothing. */
  write(log: string, pieces: readonly string[], after?: number): Promise<void>;
  /** Returns the next pieces, or none at the end. */
  read(log: string, after: number): Promise<readonly string[]>;
  /** Removes all the logs of a workflow. */
  clear(workflowId: string): Promise<void>;
}

/** Cuts a text into pieces, never within a surrogate pair. */
export function splitText(text: string): string[] {
  const pieces: string[] = [];
  for (let start = 0, end = 0; start < text.length; start = end) {
    end = start + PIECE_SIZE - Number((text.codePointAt(start + PIECE_SIZE - 1) ?? 0) > 0xffff);
    pieces.push(text.slice(start, end));
  }
  return pieces;
}

/** Writes a text to a scratch log if it is long. */
export async function storePayload(scratch: ScratchStore, workflowId: string, text: string): Promise<PayloadRef> {
  if (text.length <= PIECE_SIZE) return text;
  const [log, pieces] = [`${workflowId}/${createId()}`, splitText(text)];
  for (let after = 0; after < pieces.length; after += PIECES_PER_REQUEST)
    await scratch.write(log, pieces.slice(after, after + PIECES_PER_REQUEST), after);
  return { log, pieces: pieces.length };
}

/** Returns the text that a reference stands for. */
export async function loadPayload(scratch: ScratchStore, ref: PayloadRef): Promise<string> {
  if (typeof ref === "string") return ref;
  const pieces: string[] = [];
  while (pieces.length < ref.pieces) {
    const next = await scratch.read(ref.log, pieces.length);
    if (next.length === 0) throw createMissingDataError(ref.log);
    pieces.push(...next);
  }
  return pieces.join("");
}

/** The error for a scratch log that should exist, and does not. */
export function createMissingDataError(log: string): GraphError {
  const why = "It was removed after keepMs, or the workers do not all use one database.";
  return new GraphError("UNKNOWN_RUN", `The data of a run ('${log}') is not in the checkpointer. ${why}`);
}
