import type { BaseMessage } from "@langchain/core/messages";
import { concatFrozen, deepFreeze } from "../core/freeze.js";
import { hashText } from "../core/ids.js";
import { InvalidUpdateError } from "../index.js";
import { followEdit } from "./calls.js";
import { groupResults } from "./exchanges.js";
import { freezeMessage, type Message, toMessage } from "./message.js";
import { CANCEL_TOOL_CALLS, cancelOpenCalls } from "./open-calls.js";

/** As the id of a `RemoveMessage`, removes all messages before it. */
export const REMOVE_ALL_MESSAGES = "__remove_all__";

/**
 * The ids of each conversation that this module has made, so that an append need not scan it. An append hands the set on
 * to the longer conversation, so a set is whole only for the conversation whose length equals its size.
 */
const knownIds = new WeakMap<object, Set<string>>();

/** Applies the writes of one step, in order. */
export function mergeMessages(conversation: readonly Message[], writes: readonly unknown[]): readonly Message[] {
  let position = conversation.length;
  const edits = writes.map((write) => [write].flat().map((item) => toStoredMessage(item, position++)));
  const known = knownIds.get(conversation);
  const ids = known?.size === conversation.length ? known : new Set(conversation.map(({ id }) => id));
  for (const { id, type } of edits.flat()) {
    if (type === "remove" || ids.has(id)) return applyEdits(conversation, edits);
    ids.add(id);
  }
  const longer = concatFrozen(conversation, edits);
  return remember(hasResults(edits) ? deepFreeze(groupResults(longer, conversation.length)) : longer, ids);
}

/**
 * Makes a conversation of a list that no write has checked, such as one that a `list()` key has stored. It keeps every
 * message, so the second of two with one id gets another.
 */
export function toConversation(list: unknown): readonly Message[] {
  if (Array.isArray(list) && knownIds.has(list)) return list;
  const byId = new Map<string, Message>();
  for (const [position, item] of [list].flat().entries()) {
    const message = toStoredMessage(item, position);
    if (isRemoveAll(message)) byId.clear();
    else if (message.type === "remove") byId.delete(message.id);
    else {
      const unique = byId.has(message.id) ? freezeMessage(message, deriveId(message, position)) : message;
      byId.set(unique.id, unique);
    }
  }
  return remember(deepFreeze([...byId.values()]), new Set(byId.keys()));
}

/** A removal takes effect at the end of its write, so a message that the same write puts back keeps its place. */
function applyEdits(conversation: readonly Message[], writes: readonly (readonly Message[])[]): readonly Message[] {
  const byId = new Map(conversation.map((message) => [message.id, message]));
  // Two nodes of one step may remove the same message.
  const seen = new Set(byId.keys());
  const put = (message: Message): void => {
    if (message.type === "remove" && !seen.has(message.id))
      throw new InvalidUpdateError(`There is no message '${message.id}' to remove. Take the id from the state.`);
    seen.add(message.id);
    const changes = message.type === "ai" && followEdit(byId.get(message.id), message);
    byId.set(message.id, changes ? freezeMessage(message, message.id, changes) : message);
  };
  for (const write of writes) {
    const start = write.findLastIndex(isRemoveAll) + 1;
    if (start > 0) byId.clear();
    for (const message of write.slice(start)) {
      if (message.type !== "remove" || message.id !== CANCEL_TOOL_CALLS.id) put(message);
      else for (const result of cancelOpenCalls([...byId.values()])) put(toStoredMessage(result, 0));
    }
    for (const { id } of write) if (byId.get(id)?.type === "remove") byId.delete(id);
  }
  return remember(deepFreeze(groupResults([...byId.values()], 0)), new Set(byId.keys()));
}

function hasResults(writes: readonly (readonly Message[])[]): boolean {
  return writes.some((write) => write.some(({ type }) => type === "tool"));
}

function remember(conversation: readonly Message[], ids: Set<string>): readonly Message[] {
  knownIds.set(conversation, ids);
  return conversation;
}

function isRemoveAll({ type, id }: Message): boolean {
  return type === "remove" && id === REMOVE_ALL_MESSAGES;
}

/** What was stored without an id must get the same one each time that it is read. */
function toStoredMessage(item: unknown, position: number): Message {
  return toMessage(item, (message) => deriveId(message, position));
}

function deriveId({ type, content }: BaseMessage, position: number): string {
  return hashText(JSON.stringify([position, type, content]));
}
