import {
  assistantModelMessageSchema,
  generateId,
  type ModelMessage,
  systemModelMessageSchema,
  toolModelMessageSchema,
  userModelMessageSchema,
} from "ai";
import { BinaryOperatorAggregate, InvalidUpdateError, list } from "../index.js";

/** A message in the state: one of the AI SDK's, with an id. */
export type Message = ModelMessage & { readonly id: string };

/** A message as it is written. */
export type NewMessage = ModelMessage & {
  /** Replaces the message with this id, if there is one. Default: a new id. */
  readonly id?: string | undefined;
  /** Puts the message behind the one with this id. Default: at the end. */
  readonly after?: string | undefined;
};

/** What {@link removeMessage} gives. */
export interface MessageRemoval {
  readonly remove: string;
}

/** What a node writes to {@link messages}. The items of a list take effect in order. */
export type MessagesUpdate = NewMessage | MessageRemoval | readonly (NewMessage | MessageRemoval)[];

type Edit = (Message & { readonly after?: string | undefined }) | MessageRemoval;

/** Holds a conversation. Made by {@link messages}. */
export class MessagesValue extends BinaryOperatorAggregate<readonly Message[], MessagesUpdate> {
  /** Marks a conversation, for code that cannot import this class. */
  readonly "~messages" = true;

  constructor() {
    super(merge, () => []);
  }

  /** Ids are given as a write is made, so that routers, streams, parent graphs and replays all see the same ones. */
  override prepare(update: MessagesUpdate): MessagesUpdate {
    return [update].flat().map((item) => identified(checked(item)));
  }

  protected override fold(conversation: readonly Message[], updates: readonly MessagesUpdate[]): readonly Message[] {
    return merge(conversation, updates.flat());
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

const madeHere = new WeakSet<object>();

/** Spares a message that is valid by construction the schema, which costs more than the step that writes it. */
export function wellFormed(message: NewMessage): NewMessage {
  madeHere.add(message);
  return message;
}

function checked(item: NewMessage | MessageRemoval): NewMessage | MessageRemoval {
  if (madeHere.delete(item)) return item;
  const { id = "new", remove, role } = (item ?? {}) as { id?: unknown; remove?: unknown; role?: unknown };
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

function identified(item: NewMessage | MessageRemoval): Edit {
  return ("remove" in item || item.id !== undefined ? item : { ...item, id: generateId() }) as Edit;
}

const append = /* @__PURE__ */ list<Message>().reduce;

/** A conversation's ids. It hands its set on to the one that is appended to it, so the set is right while the sizes agree. */
const idsOf = new WeakMap<readonly Message[], Set<string>>();

function merge(conversation: readonly Message[], update: MessagesUpdate): readonly Message[] {
  const edits = [update].flat().map(identified);
  const known = idsOf.get(conversation);
  const ids = known?.size === conversation.length ? known : new Set(conversation.map(({ id }) => id));
  for (const edit of edits) {
    if ("remove" in edit || "after" in edit || ids.has(edit.id)) return edited(conversation, edits);
    ids.add(edit.id);
  }
  const longer = append(conversation, edits as Message[]);
  idsOf.set(longer, ids);
  return longer;
}

function edited(conversation: readonly Message[], edits: readonly Edit[]): readonly Message[] {
  let byId = new Map(conversation.map((message) => [message.id ?? generateId(), message]));
  // Two nodes of one step may remove the same message.
  const removed = new Set<string>();
  for (const edit of edits) {
    if ("remove" in edit) {
      if (!byId.delete(edit.remove) && !removed.has(edit.remove)) throw unknown(edit.remove, "to remove");
      removed.add(edit.remove);
      continue;
    }
    const { after, ...rest } = edit;
    const message = "after" in edit ? (rest as Message) : edit;
    if (after === undefined) byId.set(edit.id, message);
    else byId = inserted(byId, after, message);
  }
  return [...byId.values()];
}

function inserted(byId: ReadonlyMap<string, Message>, after: string, message: Message): Map<string, Message> {
  const others = [...byId].filter(([id]) => id !== message.id);
  const index = others.findIndex(([id]) => id === after);
  if (index < 0) throw unknown(after, "to put another behind");
  return new Map(others.toSpliced(index + 1, 0, [message.id, message]));
}

function unknown(id: string, purpose: string): InvalidUpdateError {
  return new InvalidUpdateError(`There is no message '${id}' ${purpose}. Take the id from a message in the state.`);
}
