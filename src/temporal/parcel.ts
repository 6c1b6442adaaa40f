import { GraphError } from "../core/errors.js";
import { createId } from "../core/fingerprint.js";
import type { Parcel } from "./protocol.js";

/** How many characters may enter Temporal's history. A longer text is cut into pieces of this size. */
const PIECE = 32_768;
/** How many pieces travel together. At three bytes a character, they stay well within Temporal's 2 MB for a payload. */
export const BATCH = 12;

/** Logs of text in the shared database. Each belongs to a call, and its name is that call's id, a slash and more. */
export interface Shelf {
  /** Adds pieces in one commit. With `after`, only if the log has just that many, so that a repeat adds nothing. */
  write(log: string, pieces: readonly string[], after?: number): Promise<void>;
  /** The next batch of pieces, or none at the end. */
  read(log: string, after: number): Promise<readonly string[]>;
  /** Removes all the logs of a call. */
  clear(callId: string): Promise<void>;
}

/** Cuts a text up, never within a surrogate pair. */
export function piecesOf(text: string): string[] {
  const pieces: string[] = [];
  for (let start = 0; start < text.length; start += pieces.at(-1)!.length) {
    const splitsPair = (text.codePointAt(start + PIECE - 1) ?? 0) > 0xffff;
    pieces.push(text.slice(start, start + PIECE - Number(splitsPair)));
  }
  return pieces;
}

/** Puts a text on the shelf if it is long. */
export async function pack(shelf: Shelf, callId: string, text: string): Promise<Parcel> {
  if (text.length <= PIECE) return text;
  const [log, pieces] = [`${callId}/${createId()}`, piecesOf(text)];
  for (let after = 0; after < pieces.length; after += BATCH)
    await shelf.write(log, pieces.slice(after, after + BATCH), after);
  return { log, pieces: pieces.length };
}

/** The text that was packed. */
export async function unpack(shelf: Shelf, parcel: Parcel): Promise<string> {
  if (typeof parcel === "string") return parcel;
  const pieces: string[] = [];
  while (pieces.length < parcel.pieces) {
    const batch = await shelf.read(parcel.log, pieces.length);
    if (batch.length === 0) throw gone(parcel.log);
    pieces.push(...batch);
  }
  return pieces.join("");
}

/** The error for a log that should be on the shelf, and is not. */
export function gone(log: string): GraphError {
  const why = "It was removed after keepMs, or the workers do not all use one database.";
  return new GraphError("UNKNOWN_RUN", `The data of a run ('${log}') is not in the checkpointer. ${why}`);
}
