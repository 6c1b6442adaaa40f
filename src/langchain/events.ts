// Turns LangChain's messages into the parts that the `messages` stream mode has for every kind of model.
import { AIMessage, AIMessageChunk, type BaseMessage, ToolMessage } from "@langchain/core/messages";
import type { MessageEvent } from "../index.js";

/** The parts of one answer of a model, as its chunks come. */
export class AnswerEvents {
  /** The id of each tool call so far, by its index. */
  private readonly calls = new Map<unknown, string>();
  private hasStarted = false;
  /** The text so far. */
  text = "";

  constructor(
    readonly messageId: string,
    private readonly tags: readonly string[] = [],
  ) {}

  /** The parts for a chunk. */
  add(chunk: BaseMessage): MessageEvent[] {
    const events: MessageEvent[] = this.hasStarted ? [] : [{ type: "start-step", tags: this.tags }];
    this.hasStarted = true;
    const [reasoning, { text }] = [readReasoning(chunk), chunk];
    this.text += text;
    if (reasoning) events.push({ type: "reasoning-delta", id: "reasoning", text: reasoning });
    if (text) events.push({ type: "text-delta", id: "text", text });
    for (const { id, index = id, name, args } of (AIMessageChunk.isInstance(chunk) && chunk.tool_call_chunks) || []) {
      if (id && this.calls.get(index) !== id) {
        this.calls.set(index, id);
        events.push({ type: "tool-input-start", id, toolName: name });
      }
      if (args && this.calls.has(index))
        events.push({ type: "tool-input-delta", id: this.calls.get(index), delta: args });
    }
    return this.address(events);
  }

  /** The last parts, or all of them if no chunk has come. */
  finish(message: BaseMessage): MessageEvent[] {
    const { tool_calls = [], usage_metadata } = AIMessage.isInstance(message) ? message : {};
    const calls = tool_calls.map(({ id, name, args }) => ({
      type: "tool-call",
      toolCallId: id,
      toolName: name,
      input: structuredClone(args),
    }));
    const usage = {
      inputTokens: usage_metadata?.input_tokens,
      outputTokens: usage_metadata?.output_tokens,
      totalTokens: usage_metadata?.total_tokens,
    };
    return [...(this.hasStarted ? [] : this.add(message)), ...this.address([...calls, { type: "finish-step", usage }])];
  }

  private address(events: readonly MessageEvent[]): MessageEvent[] {
    return events.map((event) => ({ ...event, messageId: this.messageId }));
  }
}

/** The parts of a whole message. Only a model's and a tool's have any. */
export function toEvents(message: BaseMessage & { readonly id: string }): MessageEvent[] {
  if (!ToolMessage.isInstance(message))
    return message.type === "ai" ? new AnswerEvents(message.id).finish(message) : [];
  const call = { messageId: message.id, toolCallId: message.tool_call_id, toolName: message.name };
  return message.status === "error"
    ? [{ type: "tool-error", ...call, error: message.text }]
    : [{ type: "tool-result", ...call, output: message.content }];
}

function readReasoning({ contentBlocks, additional_kwargs }: BaseMessage): string {
  const blocks = contentBlocks.map((block) => (block.type === "reasoning" ? block.reasoning : "")).join("");
  const { reasoning_content } = additional_kwargs;
  return blocks || (typeof reasoning_content === "string" ? reasoning_content : "");
}
