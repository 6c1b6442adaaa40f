import { Document } from "@langchain/core/documents";
import {
  AIMessage,
  AIMessageChunk,
  BaseMessage,
  BaseMessageChunk,
  ChatMessage,
  FunctionMessage,
  HumanMessage,
  RemoveMessage,
  SystemMessage,
  ToolMessage,
} from "@langchain/core/messages";
import type { Fields } from "../core/freeze.js";
import type { ClassCodec } from "../index.js";

/** A message as it is stored. */
export interface StoredMessage {
  readonly type: string;
  readonly data: Fields;
}

const BLANK_MESSAGES = new Map<string, () => BaseMessage>([
  ["human", () => new HumanMessage("")],
  ["ai", () => new AIMessage("")],
  ["AIMessageChunk", () => new AIMessageChunk("")],
  ["system", () => new SystemMessage("")],
  ["tool", () => new ToolMessage("", "")],
  ["generic", () => new ChatMessage("", "")],
  ["function", () => new FunctionMessage({ content: "", name: "" })],
  ["remove", () => new RemoveMessage({ id: "" })],
]);

/**
 * Stores LangChain's messages. `messages()` puts it to use in its whole process, so pass it under `codecs` only where
 * that is never called, as for a `remoteGraph` in a client.
 */
export const messageCodec: ClassCodec<BaseMessage, StoredMessage> = {
  name: "LangChainMessage",
  test: (value) => BaseMessage.isInstance(value),
  encode(message) {
    checkType(message.type);
    // A task's result must be the same on a replay, so a model's chunk stays one.
    const type = BaseMessageChunk.isInstance(message) && message.type === "ai" ? "AIMessageChunk" : message.type;
    return { type, data: readFields(message) };
  },
  decode: ({ type, data: { type: _, ...fields } }) => createMessage(type, fields),
};

/** Stores the `Document`s that retrievers give. `messages()` puts it to use as it does {@link messageCodec}. */
export const documentCodec: ClassCodec<Document, Document> = {
  name: "stepgraph.LangChainDocument",
  // By name, since a program may load LangChain twice, as ESM and as CommonJS.
  test: (value) => value instanceof Document || (value.constructor?.name === "Document" && "pageContent" in value),
  encode: (document) => ({ ...document }),
  decode: (fields) => Object.assign(new Document(fields), fields),
};

/** All that a message holds, but its type. Its own `toJSON` leaves out whatever was set after its constructor. */
export function readFields(message: BaseMessage): Fields {
  const isData = ([key, value]: [string, unknown]): boolean =>
    value !== undefined && key !== "type" && !key.startsWith("lc_");
  return Object.fromEntries(Object.entries(message).filter(isData));
}

/** A message with exactly these fields. They go around its constructor, which would change some of them in place. */
export function createMessage(type: string, fields: Fields): BaseMessage {
  const message = checkType(type)();
  for (const [key, value] of Object.entries(fields))
    Object.defineProperty(message, key, { value, enumerable: true, writable: true, configurable: true });
  message.lc_kwargs = { ...fields };
  return message;
}

function checkType(type: string): () => BaseMessage {
  const createBlank = BLANK_MESSAGES.get(type);
  if (createBlank) return createBlank;
  throw new Error(`LangChain has no message of the type '${type}'`);
}
