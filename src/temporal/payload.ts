// Temporal limits a payload to 2 MB, so a long text goes into the shared database, and a reference takes its place.
// A text of 100,000 characters for workflow "w" becomes `{ log: "w/<random id>", pieces: 4 }`.
import { createId } from "../core/ids.js";
import { createMissingDataError, SCRATCH_PAGE, type Serializer, type SharedStorage } from "../integration/index.js";
import type { ActivityResult, PayloadRef } from "./protocol.js";

/** A longer text is cut into pieces of this size. At three bytes a character, a page of them is about 1 MB. */
export const PIECE_SIZE = 32_768;

/** The scratch logs, in the database or through a worker. A log's name starts with its workflow's id and a slash. */
export type ScratchStore = Pick<SharedStorage["scratch"], "write" | "read" | "clear">;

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
  for (let after = 0; after < pieces.length; after += SCRATCH_PAGE)
    await scratch.write(log, pieces.slice(after, after + SCRATCH_PAGE), after);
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

/** Returns the value of a result, or throws its error. */
export async function unwrapResult<T>(
  scratch: ScratchStore,
  serializer: Serializer,
  { parcel, failure }: ActivityResult,
): Promise<T> {
  const value = serializer.decode<T>(await loadPayload(scratch, parcel));
  if (failure) throw value;
  return value;
}
