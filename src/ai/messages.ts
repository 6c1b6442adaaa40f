import {
  assistantModelMessageSchema,
  type FinishReason,
  generateId,
  type ModelMessage,
  systemModelMessageSchema,
  toolModelMessageSchema,
  userModelMessageSchema,
} from "ai";
import { BinaryOperatorAggregate, InvalidUpdateError, list } from "../index.js";
import type { ToolCall } from "../tools/questions.js";
import type { Usage } from "./usage.js";

/** What a message may hold beside the AI SDK's fields. No provider is sent any of it. */
export interface MessageDetails {
  /** The tokens of the model call that gave this answer. */
  readonly usage?: Usage | undefined;
  /** Why this answer ended. Under `"length"` and `"content-filter"` it was cut short. */
  readonly finishReason?: FinishReason | undefined;
  /** This is the text that had been streamed when the run was stopped. */
  readonly incomplete?: true | undefined;
  /** What a chat's tools gave for the calls that this message of the user left open. */
  readonly toolOutputs?: readonly (ToolCall & { readonly output: unknown })[] | undefined;
  /** A summary, which stands for this message and all before it in what the model is sent. */
  readonly compaction?: { readonly text: string; readonly usage?: Usage | undefined } | undefined;
}

/** A message in the state: one of the AI SDK's, with an id. */
export type Message = ModelMessage & MessageDetails & { readonly id: string };

/** A message as it is written. */
export type NewMessage = ModelMessage &
  MessageDetails &
  Placement & {
    /** Replaces the message with this id, if there is one. Default: a new id. */
    readonly id?: string | undefined;
  };

interface Placement {
  /** Puts the message behind the one with this id. Default: at the end. */
  readonly after?: string | undefined;
  /** If it replaces a message, which must be of its role, all that follow that one are removed. */
  readonly rewind?: boolean | undefined;
}

/** What {@link removeMessage} gives. */
export interface MessageRemoval {
  readonly remove: string;
}

/** What a node writes to {@link messages}. The items of a list take effect in order. */
export type MessagesUpdate = NewMessage | MessageRemoval | readonly (NewMessage | MessageRemoval)[];

type MessageEdit = (Message & Placement) | MessageRemoval;

/** Holds a conversation. Made by {@link messages}. */
export class MessagesValue extends BinaryOperatorAggregate<readonly Message[], MessagesUpdate> {
  /** Marks a conversation, for code that cannot import this class. */
  readonly "~messages" = true;

  constructor() {
    super(mergeMessages, () => []);
  }

  /** Ids are given as a write is made, so that routers, streams, parent graphs and replays all see the same ones. */
  override prepare(update: MessagesUpdate): MessagesUpdate {
    return [update].flat().map((item) => assignId(checkMessage(item)));
  }

  protected override fold(conversation: readonly Message[], updates: readonly MessagesUpdate[]): readonly Message[] {
    return mergeMessages(conversation, updates.flat());
  }
}

/**
 * A conversation that starts empty. A message that is written is appended, or replaces the one with its id.
 *
 * @example
 * const state = { messages: messages() };
 */
export function messages(): MessagesValue {
  return new MessagesValue();
}

/** A write that takes the message with this id out of the conversation. */
export function removeMessage(id: string): MessageRemoval {
  return { remove: id };
}

/** The text of a message, without its reasoning, files and tool calls. */
export function textOf(message: ModelMessage | undefined): string {
  const content = message?.content ?? "";
  return typeof content === "string"
    ? content
    : content.map((part) => (part.type === "text" ? part.text : "")).join("");
}

/** The AI SDK's union of these takes five times as long. */
const SCHEMAS = new Map<unknown, { safeParse(value: unknown): { success: boolean } }>([
  ["system", systemModelMessageSchema],
  ["user", userModelMessageSchema],
  ["assistant", assistantModelMessageSchema],
  ["tool", toolModelMessageSchema],
]);

const knownValid = new WeakSet<object>();

/** Marks a message that is known to be valid. Its write skips the schema, which costs more than the rest of the step. */
export function markValid(message: NewMessage): NewMessage {
  knownValid.add(message);
  return message;
}

function checkMessage(item: NewMessage | MessageRemoval): NewMessage | MessageRemoval {
  if (knownValid.delete(item)) return item;
  const { id = "new", remove, role } = Object(item);
  if (typeof remove === "string") return item;
  // One message that no model takes would fail every later turn of its thread.
  if (!SCHEMAS.get(role)?.safeParse(item).success) {
    throw new InvalidUpdateError(
      `It takes the AI SDK's model messages, such as { role: "user", content: "Hi" }. Those of useChat go through fromChat().`,
    );
  }
  if (typeof id !== "string" || id === "") throw new InvalidUpdateError("A message's id must be a non-empty string.");
  return item;
}

function assignId(item: NewMessage | MessageRemoval): MessageEdit {
  return "remove" in item || hasId(item) ? item : { ...item, id: generateId() };
}

function hasId(message: NewMessage): message is NewMessage & Message {
  return message.id !== undefined;
}

const appendMessages = /* @__PURE__ */ list<Message>().reduce;

/**
 * Caches each conversation's ids, so that an append need not scan it. An append adds to the same set and shares it with
 * the longer conversation, so a set is valid only for the conversation whose length equals its size.
 */
const cachedIds = new WeakMap<readonly Message[], Set<string>>();

function mergeMessages(conversation: readonly Message[], update: MessagesUpdate): readonly Message[] {
  const edits = [update].flat().map(assignId);
  const known = cachedIds.get(conversation);
  const ids = known?.size === conversation.length ? known : new Set(conversation.map(({ id }) => id));
  const added: Message[] = [];
  for (const edit of edits) {
    if ("remove" in edit || "after" in edit || "rewind" in edit || ids.has(edit.id))
      return applyMessageEdits(conversation, edits);
    ids.add(edit.id);
    added.push(edit);
  }
  const longer = appendMessages(conversation, added);
  cachedIds.set(longer, ids);
  return longer;
}

function applyMessageEdits(conversation: readonly Message[], edits: readonly MessageEdit[]): readonly Message[] {
  let byId = new Map(conversation.map((message) => [message.id ?? generateId(), message]));
  // Two nodes of one step may remove the same message.
  const removed = new Set<string>();
  for (const edit of edits) {
    if ("remove" in edit) {
      if (!byId.delete(edit.remove) && !removed.has(edit.remove)) throw createUnknownIdError(edit.remove, "to remove");
      removed.add(edit.remove);
      continue;
    }
    const { after, rewind, ...rest } = edit;
    const message = "after" in edit || "rewind" in edit ? rest : edit;
    if (rewind) byId = rewindTo(byId, message);
    if (after === undefined) byId.set(edit.id, message);
    else byId = insertAfter(byId, after, message);
  }
  return [...byId.values()];
}

/** Drops the message that another replaces, and all that follow it. */
function rewindTo(byId: Map<string, Message>, { id, role }: Message): Map<string, Message> {
  const replaced = byId.get(id);
  if (!replaced) return byId;
  if (replaced.role !== role)
    throw new InvalidUpdateError(
      `A ${role} message cannot take the place of the ${replaced.role} message '${id}'. Give it a new id.`,
    );
  return new Map([...byId].slice(0, [...byId.keys()].indexOf(id)));
}

function insertAfter(byId: ReadonlyMap<string, Message>, after: string, message: Message): Map<string, Message> {
  const others = [...byId].filter(([id]) => id !== message.id);
  const index = others.findIndex(([id]) => id === after);
  if (index < 0) throw createUnknownIdError(after, "to put another behind");
  return new Map(others.toSpliced(index + 1, 0, [message.id, message]));
}

function createUnknownIdError(id: string, purpose: string): InvalidUpdateError {
  return new InvalidUpdateError(`There is no message '${id}' ${purpose}. Take the id from a message in the state.`);
}
