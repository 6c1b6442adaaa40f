import { isPlainObject } from "../core/freeze.js";
import { Overwrite } from "../core/overwrite.js";
import type { Assistant } from "./assistant.js";
import { fromProtocolMessages } from "./message-input.js";
import { isConversation, type StoredMessage } from "./messages.js";

/** Reads the state that a write would change. */
export type StateReader = () => Promise<unknown>;

/** A client's input or edit, as the graph takes it. Only an `edit` can overwrite, as `{ __overwrite__: value }`. */
export async function toGraphUpdate(
  { graph, view }: Assistant,
  sent: unknown,
  kind: "input" | "edit",
  readState: StateReader,
): Promise<unknown> {
  const convert = async (name: string, value: unknown): Promise<unknown> => {
    const overwrites = kind === "edit" && isPlainObject(value) && "__overwrite__" in value;
    let write = overwrites ? value.__overwrite__ : value;
    if (isConversation(graph.keys.get(name))) {
      const hasIds = [write].flat().some((message) => isPlainObject(message) && "id" in message);
      const known: StoredMessage[] = (hasIds && Object(await readState())[name]) || [];
      const messages = fromProtocolMessages(write, name, known, kind === "edit" || view.allow.messages);
      const unchanged = new Set(overwrites ? [] : known);
      write = messages.filter((message) => !unchanged.has(message));
    }
    return overwrites ? new Overwrite(write as never) : write;
  };
  const convertAll = (pairs: [string, unknown][]) =>
    Promise.all(pairs.map(async ([name, value]) => [name, await convert(name, value)] as const));

  // The graph itself refuses what has any other shape.
  if (graph.isEntrypoint) return sent;
  if (isPlainObject(sent)) return Object.fromEntries(await convertAll(Object.entries(sent)));
  return Array.isArray(sent) && sent.every((pair) => Array.isArray(pair) && pair.length === 2)
    ? convertAll(sent)
    : sent;
}
