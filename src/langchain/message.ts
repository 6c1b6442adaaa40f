// A message in the state is a frozen copy of the one that was written. So no two threads share anything that can change,
// and the checkpointer encodes each message once.

import { BaseMessage, type BaseMessageLike, coerceMessageLikeToMessage } from "@langchain/core/messages";
import { describeType } from "../core/errors.js";
import { deepFreeze, type Fields, freezeShallow, isConstant, mutableCopy, readMemo } from "../core/freeze.js";
import { share } from "../core/shared.js";
import { InvalidUpdateError } from "../index.js";
import { markCutCalls } from "./calls.js";
import { createMessage, readFields } from "./codec.js";

/** A message in the state. */
export type Message = BaseMessage & { readonly id: string };

/** Whether a message is one that this module has made. */
export function isFrozenMessage(value: unknown): value is Message {
  return BaseMessage.isInstance(value) && readMemo(value) !== undefined;
}

/** Anything that LangChain takes for a message, as the state holds it. `createId` is asked if it has no id. */
export function toMessage(like: unknown, createId: (message: BaseMessage) => string): Message {
  if (isFrozenMessage(like)) return like;
  const message = coerce(like);
  const { id, content } = message;
  if (typeof content !== "string" && !Array.isArray(content))
    throw new InvalidUpdateError(`A message's content must be a string or a list, not ${describeType(content)}.`);
  if (typeof (id ?? "") !== "string") throw new InvalidUpdateError("A message's id must be a string.");
  if (!id && message.type === "remove") throw new InvalidUpdateError("A RemoveMessage needs an id.");
  return freezeMessage(message, id || createId(message));
}

/** The messages that have been made for a write ahead of its channel. */
const madeAhead = /* @__PURE__ */ share("messagesMadeAhead", () => new WeakMap<object, Message[]>());

/** The messages of a write, each with an id. */
export function toMessages(write: unknown): Message[] {
  return madeAhead.get(Object(write)) ?? [write].flat().map((item) => toMessage(item, () => crypto.randomUUID()));
}

/** Makes a write's messages now, and gives an equal write that comes to those. A cache's copy of it gets new ids. */
export function makeAhead(given: unknown): { write: unknown[]; messages: Message[] } {
  const [write, messages] = [[given].flat(), toMessages(given)];
  madeAhead.set(write, messages);
  return { write, messages };
}

/** A frozen copy of a message, under this id and with these changes. A chunk becomes a whole message. */
export function freezeMessage(message: BaseMessage, id: string, changes?: Fields): Message {
  const { tool_call_chunks: _, ...given } = readFields(message);
  const fields: Fields = deepFreeze({ ...given, ...markCutCalls(message), ...changes, id });
  const { content } = fields;
  const copy = createMessage(message.type, {
    ...fields,
    content: Array.isArray(content) ? lockList(content) : content,
  });
  Object.freeze(copy.lc_kwargs);
  return freezeShallow(copy, isConstant(fields)) as Message;
}

function coerce(like: unknown): BaseMessage {
  try {
    return coerceMessageLikeToMessage(mutableCopy(like) as BaseMessageLike);
  } catch (cause) {
    const wanted = `It takes LangChain's messages, such as new HumanMessage("Hi") or { role: "user", content: "Hi" }`;
    throw new InvalidUpdateError(`${wanted}, and cannot make one of ${describeType(like)}.`, { cause });
  }
}

/** As good as frozen, but for its `length`. To copy a message, LangChain calls `push()` with no items on its content. */
function lockList(items: readonly unknown[]): unknown[] {
  const list: unknown[] = [];
  for (const [index, value] of items.entries()) Object.defineProperty(list, index, { value, enumerable: true });
  return Object.preventExtensions(list);
}
