import type { ModelMessage, ToolCallPart, ToolModelMessage, ToolResultPart } from "ai";
import type { Message, NewMessage } from "./messages.js";

/** The calls in a message that are ours to answer. Those that the provider runs are not. */
export function callsIn(message: ModelMessage | undefined): ToolCallPart[] {
  const calls: ToolCallPart[] = [];
  if (message?.role !== "assistant" || typeof message.content === "string") return calls;
  // This runs for each message at each model call, and `filter` is slow on a frozen list.
  for (const part of message.content) if (part.type === "tool-call" && !part.providerExecuted) calls.push(part);
  return calls;
}

/** Whether a message has the result of a call. */
export function answers(message: ModelMessage, { toolCallId }: ToolCallPart): boolean {
  if (message.role !== "tool") return false;
  for (const part of message.content) if (part.type === "tool-result" && part.toolCallId === toolCallId) return true;
  return false;
}

/** The last message that is not a tool's, and the results that follow it. */
export function lastExchange(messages: readonly ModelMessage[]): readonly ModelMessage[] {
  return messages.slice(messages.findLastIndex(({ role }) => role !== "tool"));
}

/** The message that answers one call. */
export function resultOf({ toolCallId, toolName }: ToolCallPart, output: ToolResultPart["output"]): ToolModelMessage {
  return { role: "tool", content: [{ type: "tool-result", toolCallId, toolName, output }] };
}

const UNFINISHED = "This call was interrupted, and has no result.";

/**
 * Answers the calls that a discarded pause or a failed run has left open, since providers refuse such a conversation.
 * Gives the whole conversation, and the writes that make the state the same.
 */
export function closeOpenCalls(messages: readonly Message[]): { prompt: ModelMessage[]; repairs: NewMessage[] } {
  const prompt: ModelMessage[] = [];
  const repairs: NewMessage[] = [];
  let open: ToolCallPart[] = [];
  for (const [index, message] of messages.entries()) {
    // A model may answer with nothing, but takes no empty message back.
    if (message.role !== "assistant" || message.content.length > 0) prompt.push(message);
    open = message.role === "tool" ? open.filter((call) => !answers(message, call)) : callsIn(message);
    if (open.length === 0 || messages[index + 1]?.role === "tool") continue;
    const content = open.flatMap((call) => resultOf(call, { type: "error-text", value: UNFINISHED }).content);
    prompt.push({ role: "tool", content });
    repairs.push({ role: "tool", content, id: `${message.id}.closed`, after: message.id });
  }
  return { prompt, repairs };
}
