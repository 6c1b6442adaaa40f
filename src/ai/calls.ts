import type { ModelMessage, ToolCallPart, ToolModelMessage, ToolResultPart } from "ai";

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
