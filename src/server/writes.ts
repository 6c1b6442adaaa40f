import { type Fields, isPlainObject } from "../core/freeze.js";
import { Overwrite } from "../core/overwrite.js";
import type { Assistant } from "./assistant.js";
import { fromWire } from "./message-input.js";
import { isConversation, type StoredMessage } from "./messages.js";

/** Reads the state that a write would change. */
export type Stored = () => Promise<unknown>;

/** A client's input or edit, as the graph takes it. Only an `edit` can overwrite, as `{ __overwrite__: value }`. */
export async function writesOf(
  { program, view }: Assistant,
  sent: unknown,
  kind: "input" | "edit",
  stored: Stored,
): Promise<unknown> {
  const read = async (name: string, value: unknown): Promise<unknown> => {
    const overwrites = kind === "edit" && isPlainObject(value) && "__overwrite__" in value;
    let write = overwrites ? value.__overwrite__ : value;
    if (isConversation(program.keys.get(name))) {
      const hasIds = [write].flat().some((message) => isPlainObject(message) && "id" in message);
      const known = ((hasIds && ((await stored()) as Fields | undefined)?.[name]) || []) as StoredMessage[];
      const messages = fromWire(write, name, known, kind === "edit" || view.allow.messages);
      const had = new Set(overwrites ? [] : known);
      write = messages.filter((message) => !had.has(message));
    }
    return overwrites ? new Overwrite(write as never) : write;
  };
  const all = (pairs: [string, unknown][]) =>
    Promise.all(pairs.map(async ([name, value]) => [name, await read(name, value)] as const));

  // The graph itself refuses what has any other shape.
  if (program.facade) return sent;
  if (isPlainObject(sent)) return Object.fromEntries(await all(Object.entries(sent)));
  return Array.isArray(sent) && sent.every((pair) => Array.isArray(pair) && pair.length === 2) ? all(sent) : sent;
}
