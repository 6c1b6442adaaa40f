import type { MessageEvent } from "../../types/api/chunks.js";
import type { Fields } from "../core/freeze.js";
import type { KeyInfo } from "../integration/index.js";
import { encodeBytes, toJson } from "./json.js";

// The state holds the AI SDK's messages, and the protocol carries LangChain's. The server does not import the AI SDK, so
// it has loose types of its own for them.

/** One part of a message's content. */
export type ContentPart = Fields & { readonly type: string; readonly output?: ContentPart };

/** A message as the state holds it, or its removal. */
export interface StoredMessage {
  readonly id?: string | undefined;
  readonly role?: string;
  readonly content?: string | readonly ContentPart[];
  readonly remove?: string;
}

/** Whether a key is a `messages()` channel of `stepgraph/ai`. */
export function isConversation(key: KeyInfo | undefined): boolean {
  return key !== undefined && "~messages" in key.channel;
}

/** A message as the protocol carries it. There each tool result is a message of its own. */
export function toProtocolMessages({ id, role, content = "", remove }: StoredMessage): Fields[] {
  if (remove !== undefined) return [{ type: "remove", id: remove, content: "" }];
  const type = role === "user" ? "human" : role === "assistant" ? "ai" : role;
  const parts = typeof content === "string" ? [{ type: "text", text: content }] : content;
  const findParts = (...types: string[]): ContentPart[] => parts.filter((part) => types.includes(part.type));
  const results = findParts("tool-result").map((part, index) =>
    toToolMessage(role === "tool" && index === 0 ? id : `${id}:${index}`, part, part.output ?? { type: "json" }),
  );
  if (role === "tool") return results;

  const shown = findParts("text", "image", "file");
  const message: Fields = {
    type,
    id,
    content: findParts("image", "file").length > 0 ? shown.map(toContentBlock) : joinText(shown),
  };
  if (role !== "assistant") return [message];
  message.tool_calls = findParts("tool-call").map((part) => ({
    type: "tool_call",
    ...toProtocolCall(part),
    args: part.input,
  }));
  const reasoning = joinText(findParts("reasoning"));
  if (reasoning) message.additional_kwargs = { reasoning_content: reasoning };
  return [message, ...results];
}

function joinText(parts: readonly ContentPart[]): string {
  return parts.map((part) => part.text).join("");
}

function toProtocolCall({ toolCallId, toolName }: Fields): Fields {
  return { id: toolCallId, name: toolName };
}

function toContentBlock({ type, text, image, data = image, mediaType, filename }: ContentPart): Fields {
  if (type === "text") return { type, text };
  const source = data instanceof ArrayBuffer || ArrayBuffer.isView(data) ? encodeBytes(data) : String(data);
  const url = URL.canParse(source) ? source : `data:${mediaType ?? "image/*"};base64,${source}`;
  const isImage = type === "image" || String(mediaType).startsWith("image/");
  return isImage ? { type: "image_url", image_url: { url } } : { type, url, mimeType: mediaType, filename };
}

function toToolMessage(id: unknown, { toolCallId, toolName }: Fields, { type, value, reason }: ContentPart): Fields {
  const output = type === "execution-denied" ? (reason ?? "The call was denied.") : value;
  return {
    type: "tool",
    id,
    name: toolName,
    tool_call_id: toolCallId,
    content: typeof output === "string" ? output : toJson(output),
    status: type === "execution-denied" || type.startsWith("error") ? "error" : "success",
  };
}

/** Turns the AI SDK's stream parts into the chunks that a client joins by their message's id. */
export class MessageChunker {
  /** For each message under way, the ids of its tool calls so far. */
  private readonly calls = new Map<unknown, unknown[]>();

  /** The chunk for a part, if the protocol has one. */
  toChunk(part: MessageEvent): Fields | undefined {
    const { messageId: id } = part;
    const createChunk = (fields: Fields): Fields => ({ type: "AIMessageChunk", id, content: "", ...fields });
    const createCallChunk = (call: Fields): Fields =>
      createChunk({ tool_call_chunks: [{ type: "tool_call_chunk", ...call }] });
    const calls = this.calls.get(id) ?? [];
    switch (part.type) {
      case "start-step": {
        // A retry starts its message over, and the client has to drop what it has.
        const isRetry = this.calls.has(id);
        this.calls.set(id, []);
        return isRetry ? { type: "remove", id, content: "" } : undefined;
      }
      case "text-delta":
        return createChunk({ content: part.text });
      case "reasoning-delta":
        return createChunk({ additional_kwargs: { reasoning_content: part.text } });
      case "tool-input-start":
        return createCallChunk({ index: calls.push(part.id) - 1, id: part.id, name: part.toolName, args: "" });
      case "tool-input-delta":
        return createCallChunk({ index: calls.indexOf(part.id), args: part.delta });
      case "tool-call":
        if (calls.includes(part.toolCallId)) return undefined;
        return createCallChunk({
          index: calls.push(part.toolCallId) - 1,
          ...toProtocolCall(part),
          args: toJson(part.input),
        });
      default: {
        const output = getToolOutput(part);
        // A provider's own tool reports under the id of the model's message, which must stay that message's.
        return output && !this.calls.has(id) ? toToolMessage(id, part, output) : undefined;
      }
    }
  }
}

function getToolOutput({ type, output, error, preliminary }: MessageEvent): ContentPart | undefined {
  if (type === "tool-error") return { type: "error-text", value: error };
  if (type === "tool-output-denied") return { type: "execution-denied" };
  return type === "tool-result" && !preliminary ? { type: "json", value: output } : undefined;
}

/** The event of the protocol's `tools` mode for a stream part, if it has one. */
export function toToolEvent(part: MessageEvent): Fields | undefined {
  const call = { toolCallId: part.toolCallId, name: part.toolName };
  if (part.type === "tool-call") return { event: "on_tool_start", ...call, input: part.input };
  if (part.type === "tool-result" && part.preliminary) return { event: "on_tool_event", ...call, data: part.output };
  if (part.type === "tool-result") return { event: "on_tool_end", ...call, output: part.output };
  const output = getToolOutput(part);
  return output && { event: "on_tool_error", ...call, error: toToolMessage("", part, output).content };
}
