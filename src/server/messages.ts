import type { MessageEvent } from "../../types/api/runtime.js";
import type { Fields } from "../core/freeze.js";
import type { Key } from "../pregel/program.js";
import { toBase64, toJson } from "./json.js";

// The state holds the AI SDK's messages, and the protocol carries LangChain's. The first are known here by shape only.

/** One part of a message's content. */
export type Part = Fields & { readonly type: string };

/** A message as the state holds it, or its removal. */
export interface StoredMessage {
  readonly id?: string | undefined;
  readonly role?: string;
  readonly content?: string | readonly Part[];
  readonly remove?: string;
}

/** Whether a key is a `messages()` channel of `stepgraph/ai`. */
export function isConversation(key: Key | undefined): boolean {
  return key !== undefined && "~messages" in key.channel;
}

/** A message as the protocol carries it. There each tool result is a message of its own. */
export function toWire({ id, role, content = "", remove }: StoredMessage): Fields[] {
  if (remove !== undefined) return [{ type: "remove", id: remove, content: "" }];
  const type = role === "user" ? "human" : role === "assistant" ? "ai" : role;
  const parts = typeof content === "string" ? [{ type: "text", text: content }] : content;
  const ofType = (...types: string[]): Part[] => parts.filter((part) => types.includes(part.type));
  const results = ofType("tool-result").map((part, index) =>
    toolMessage(role === "tool" && index === 0 ? id : `${id}:${index}`, part, part.output as Part),
  );
  if (role === "tool") return results;

  const shown = ofType("text", "image", "file");
  const message: Fields = { type, id, content: ofType("image", "file").length > 0 ? shown.map(block) : joined(shown) };
  if (role !== "assistant") return [message];
  message.tool_calls = ofType("tool-call").map((part) => ({ type: "tool_call", ...callOf(part), args: part.input }));
  const reasoning = joined(ofType("reasoning"));
  if (reasoning) message.additional_kwargs = { reasoning_content: reasoning };
  return [message, ...results];
}

function joined(parts: readonly Part[]): string {
  return parts.map((part) => part.text).join("");
}

function callOf({ toolCallId, toolName }: Fields): Fields {
  return { id: toolCallId, name: toolName };
}

function block({ type, text, image, data = image, mediaType, filename }: Part): Fields {
  if (type === "text") return { type, text };
  const source = data instanceof ArrayBuffer || ArrayBuffer.isView(data) ? toBase64(data) : String(data);
  const url = URL.canParse(source) ? source : `data:${mediaType ?? "image/*"};base64,${source}`;
  const isImage = type === "image" || String(mediaType).startsWith("image/");
  return isImage ? { type: "image_url", image_url: { url } } : { type, url, mimeType: mediaType, filename };
}

function toolMessage(id: unknown, { toolCallId, toolName }: Fields, { type, value, reason }: Part): Fields {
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
export class Tokens {
  /** For each message under way, the ids of its tool calls so far. */
  private readonly calls = new Map<unknown, unknown[]>();

  /** The chunk for a part, if the protocol has one. */
  chunkOf(part: MessageEvent): Fields | undefined {
    const { messageId: id } = part;
    const chunk = (fields: Fields): Fields => ({ type: "AIMessageChunk", id, content: "", ...fields });
    const callChunk = (call: Fields): Fields => chunk({ tool_call_chunks: [{ type: "tool_call_chunk", ...call }] });
    const calls = this.calls.get(id) ?? [];
    switch (part.type) {
      case "start-step": {
        // A retry starts its message over, and the client has to drop what it has.
        const again = this.calls.has(id);
        this.calls.set(id, []);
        return again ? { type: "remove", id, content: "" } : undefined;
      }
      case "text-delta":
        return chunk({ content: part.text });
      case "reasoning-delta":
        return chunk({ additional_kwargs: { reasoning_content: part.text } });
      case "tool-input-start":
        return callChunk({ index: calls.push(part.id) - 1, id: part.id, name: part.toolName, args: "" });
      case "tool-input-delta":
        return callChunk({ index: calls.indexOf(part.id), args: part.delta });
      case "tool-call":
        if (calls.includes(part.toolCallId)) return undefined;
        return callChunk({ index: calls.push(part.toolCallId) - 1, ...callOf(part), args: toJson(part.input) });
      default: {
        const output = outputOf(part);
        // A provider's own tool reports under the id of the model's message, which must stay that message's.
        return output && !this.calls.has(id) ? toolMessage(id, part, output) : undefined;
      }
    }
  }
}

function outputOf({ type, output, error, preliminary }: MessageEvent): Part | undefined {
  if (type === "tool-error") return { type: "error-text", value: error };
  if (type === "tool-output-denied") return { type: "execution-denied" };
  return type === "tool-result" && !preliminary ? { type: "json", value: output } : undefined;
}

/** The event of the protocol's `tools` mode for a stream part, if it has one. */
export function toolEventOf(part: MessageEvent): Fields | undefined {
  const call = { toolCallId: part.toolCallId, name: part.toolName };
  if (part.type === "tool-call") return { event: "on_tool_start", ...call, input: part.input };
  if (part.type === "tool-result" && part.preliminary) return { event: "on_tool_event", ...call, data: part.output };
  if (part.type === "tool-result") return { event: "on_tool_end", ...call, output: part.output };
  const output = outputOf(part);
  return output && { event: "on_tool_error", ...call, error: toolMessage("", part, output).content };
}
