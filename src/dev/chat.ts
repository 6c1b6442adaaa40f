// Reads stored messages, be they the AI SDK's or LangChain's, into the one form that the inspector shows.
import { getChild, isJsonArray, isJsonObject, type Json, type JsonObject } from "../core/json.js";

/** The tokens of one model call. */
export interface TokenUsage {
  readonly input: number;
  readonly output: number;
}

export type ChatPart =
  | { readonly type: "text" | "reasoning"; readonly text: string }
  | { readonly type: "call"; readonly callId: string; readonly name: string; readonly value: Json }
  | {
      readonly type: "result";
      readonly callId: string;
      readonly name: string;
      readonly value: Json;
      readonly outcome: "done" | "failed" | "denied";
    }
  /** A file, an image, or anything else. */
  | { readonly type: "other"; readonly name: string; readonly value: Json };

export interface ChatMessage {
  readonly id: string | undefined;
  readonly role: string;
  readonly parts: readonly ChatPart[];
  readonly usage?: TokenUsage | undefined;
  /** What the model is given in place of this message and all before it. */
  readonly summary?: string | undefined;
  /** Why it may not be the whole answer. */
  readonly cutShort?: string | undefined;
}

const LANGCHAIN_ROLES = new Map([
  ["human", "user"],
  ["ai", "assistant"],
]);
const CUT_SHORT = new Map([
  ["length", "cut short by the token limit"],
  ["content-filter", "cut short by a filter"],
]);

/** The messages in a value, if it is a list of nothing else. */
export function toChat(tree: Json | undefined): ChatMessage[] | undefined {
  if (!isJsonArray(tree) || !toChatMessage(tree[0])) return undefined;
  const messages = tree.map(toChatMessage);
  return messages.every((message) => message !== undefined) ? messages : undefined;
}

/** The message that a value is, if it is one. */
export function toChatMessage(tree: Json | undefined): ChatMessage | undefined {
  const instance = getChild(tree, "$class");
  if (isJsonArray(instance) && instance[0] === "LangChainMessage") return readLangChainMessage(instance[1]);
  if (!isJsonObject(tree) || typeof tree.role !== "string") return undefined;
  if (typeof tree.content !== "string" && !isJsonArray(tree.content)) return undefined;
  return {
    id: toText(tree.id) || undefined,
    role: tree.role,
    parts: readContent(tree.content),
    usage: toUsage(getChild(tree.usage, "inputTokens"), getChild(tree.usage, "outputTokens")),
    summary: toText(getChild(tree.compaction, "text")) || undefined,
    cutShort: tree.incomplete === true ? "incomplete" : CUT_SHORT.get(toText(tree.finishReason)),
  };
}

/** A model call's usage, if its provider has told any. */
export function toUsage(input: unknown, output: unknown): TokenUsage | undefined {
  const [inputCount, outputCount] = [input, output].map((count) => (typeof count === "number" ? count : undefined));
  return (inputCount ?? outputCount) === undefined ? undefined : { input: inputCount ?? 0, output: outputCount ?? 0 };
}

function readLangChainMessage(stored: Json | undefined): ChatMessage {
  const [type, data] = [toText(getChild(stored, "type")), toFields(getChild(stored, "data"))];
  const { content = "", tool_calls: calls, usage_metadata: usage } = data;
  const outcome = data.status === "error" ? "failed" : "done";
  const parts: ChatPart[] =
    type === "tool"
      ? [{ type: "result", callId: toText(data.tool_call_id), name: toText(data.name), value: content, outcome }]
      : // Some providers repeat each call in the content.
        readContent(content).filter((part) => part.type !== "other" || !/^tool_(use|call)$/.test(part.name));
  for (const { id, name, args = null } of isJsonArray(calls) ? calls.map(toFields) : [])
    parts.push({ type: "call", callId: toText(id), name: toText(name), value: args });
  return {
    id: toText(data.id) || undefined,
    role: LANGCHAIN_ROLES.get(type) ?? (toText(data.role) || type),
    parts,
    usage: toUsage(getChild(usage, "input_tokens"), getChild(usage, "output_tokens")),
  };
}

function readContent(content: Json): ChatPart[] {
  return isJsonArray(content) ? content.map(readPart) : content ? [{ type: "text", text: toText(content) }] : [];
}

function readPart(tree: Json): ChatPart {
  if (typeof tree === "string") return { type: "text", text: tree };
  const part = toFields(tree);
  const call = { callId: toText(part.toolCallId), name: toText(part.toolName) };
  switch (part.type) {
    case "text":
      return { type: "text", text: toText(part.text) };
    case "reasoning":
    case "thinking":
      return { type: "reasoning", text: toText(part.text ?? part.reasoning ?? part.thinking) };
    case "tool-call":
      return { type: "call", ...call, value: part.input ?? null };
    case "tool-result": {
      const { type, value, reason } = toFields(part.output);
      const outcome = type === "execution-denied" ? "denied" : toText(type).startsWith("error") ? "failed" : "done";
      return { type: "result", ...call, value: value ?? reason ?? null, outcome };
    }
    default:
      return { type: "other", name: toText(part.type) || "part", value: tree };
  }
}

function toFields(tree: Json | undefined): JsonObject {
  return isJsonObject(tree) ? tree : {};
}

function toText(tree: Json | undefined): string {
  return typeof tree === "string" ? tree : "";
}
