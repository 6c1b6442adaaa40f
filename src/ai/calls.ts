import type { ModelMessage, ToolCallPart, ToolModelMessage, ToolResultPart } from "ai";
import type { Message, NewMessage } from "./messages.js";

/** The calls in a message that are ours to answer. Those that the provider runs are not. */
export function callsIn(message: ModelMessage | undefined): ToolCallPart[] {
  if (message?.role !== "assistant" || typeof message.content === "string") return [];
  return message.content.filter((part): part is ToolCallPart => part.type === "tool-call" && !part.providerExecuted);
}

/** The ids of the calls that a message answers. */
export function answeredIn(message: ModelMessage): string[] {
  if (message.role !== "tool") return [];
  return message.content.flatMap((part) => (part.type === "tool-result" ? [part.toolCallId] : []));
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
  messages.forEach((message, index) => {
    // A model may answer with nothing, but takes no empty message back.
    if (message.role !== "assistant" || message.content.length > 0) prompt.push(message);
    const answered = answeredIn(message);
    open = message.role === "tool" ? open.filter((call) => !answered.includes(call.toolCallId)) : callsIn(message);
    if (open.length === 0 || messages[index + 1]?.role === "tool") return;
    const content = open.flatMap((call) => resultOf(call, { type: "error-text", value: UNFINISHED }).content);
    prompt.push({ role: "tool", content });
    repairs.push({ role: "tool", content, id: `${message.id}.closed`, after: message.id });
  });
  return { prompt, repairs };
}
