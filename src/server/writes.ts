import type { Snapshot } from "../../types/api/results.js";
import { canonicalize } from "../core/canonical.js";
import { type Fields, isPlainObject } from "../core/freeze.js";
import { Overwrite } from "../core/overwrite.js";
import type { Assistant } from "./assistant.js";
import { ForbiddenError } from "./errors.js";
import { toJson } from "./json.js";
import { beginTurn, fromProtocolMessages } from "./message-input.js";
import { isConversation, type StoredMessage } from "./messages.js";

/** Reads the checkpoint that a write would change. */
export type StateReader = () => Promise<Snapshot | undefined>;

/** A client's input or edit, as the graph takes it. Only an `edit` can overwrite, as `{ __overwrite__: value }`. */
export async function toGraphUpdate(
  { graph, view }: Assistant,
  sent: unknown,
  kind: "input" | "edit",
  readState: StateReader,
): Promise<unknown> {
  const { allow } = view;
  const convert = async (name: string, value: unknown): Promise<unknown> => {
    const overwrites = kind === "edit" && isPlainObject(value) && "__overwrite__" in value;
    let write = overwrites ? value.__overwrite__ : value;
    const key = graph.keys.get(name);
    if (key && isConversation(key)) {
      const snapshot = [write].flat().some(hasId) ? await readState() : undefined;
      const known: StoredMessage[] = Object(snapshot?.values)[name] ?? [];
      const unfinished = snapshot?.tasks.map(({ id }) => id) ?? [];
      const messages = fromProtocolMessages(
        write,
        { key, allow, known, unfinished },
        kind === "edit" || allow.messages,
      );
      const unchanged = new Set(overwrites ? [] : known);
      const changed = messages.filter((message) => !unchanged.has(message));
      write = kind === "input" ? beginTurn(key, changed) : changed;
    }
    return overwrites ? new Overwrite(write as never) : write;
  };
  const convertAll = (pairs: [string, unknown][]) =>
    Promise.all(pairs.map(async ([name, value]) => [name, await convert(name, value)] as const));

  // The graph itself refuses what has any other shape.
  if (graph.isEntrypoint) return sent;
  // CopilotKit sends the list of the page's own tools to every graph.
  const isUnused = ([name, value]: [string, unknown]): boolean =>
    name === "tools" && !graph.keys.has(name) && Array.isArray(value) && value.length === 0;
  if (isPlainObject(sent))
    return Object.fromEntries(await convertAll(Object.entries(sent).filter((pair) => !isUnused(pair))));
  return Array.isArray(sent) && sent.every((pair) => Array.isArray(pair) && pair.length === 2)
    ? convertAll(sent)
    : sent;
}

/**
 * CopilotKit sends its whole state along with an answer, and in it what the user has typed since the question. This gives
 * the keys that have new messages, as they were sent, or `undefined` if the input changes any other key.
 */
export async function pickNewMessages(
  assistant: Assistant,
  sent: unknown,
  readState: StateReader,
): Promise<Fields | undefined> {
  const input = await toGraphUpdate(assistant, sent, "input", readState);
  if (typeof input !== "object" || input === null) return undefined;
  if (Object.keys(input).length === 0) return {};
  const shown = JSON.parse(toJson(assistant.view.filterValues((await readState())?.values)));
  const changed = Object.entries(input).filter(([name, value]) =>
    isConversation(assistant.graph.keys.get(name))
      ? value.length > 0
      : !Object.hasOwn(shown, name) || canonicalize(value) !== canonicalize(shown[name]),
  );
  if (!changed.every(([name]) => isConversation(assistant.graph.keys.get(name)))) return undefined;
  return Object.fromEntries(changed.map(([name]) => [name, Object(sent)[name]]));
}

/** Refuses converted input with a message whose id another run has stored since, because it would replace that one. */
export async function checkNewMessages(
  { graph, view }: Assistant,
  input: unknown,
  readState: StateReader,
): Promise<void> {
  if (view.allow.messages || graph.isEntrypoint || !isPlainObject(input)) return;
  for (const [name, messages] of Object.entries(input)) {
    if (!isConversation(graph.keys.get(name)) || !Array.isArray(messages) || !messages.some(hasId)) continue;
    const known: StoredMessage[] = Object((await readState())?.values)[name] ?? [];
    const ids = new Set(messages.map(({ id }) => id));
    const taken = known.find(({ id }) => ids.has(id));
    if (taken) throw new ForbiddenError(`Replacing message '${taken.id}'`, "messages");
  }
}

function hasId(message: unknown): boolean {
  return isPlainObject(message) && "id" in message;
}
