import type { ModelMessage, ToolCallPart, ToolModelMessage, ToolResultPart } from "ai";

/** A tool's result, as the model gets it. */
export type ToolOutput = ToolResultPart["output"];

/** The tool calls in a message that the graph must answer. Those that the provider runs are left out. */
export function getToolCalls(message: ModelMessage | undefined): ToolCallPart[] {
  const calls: ToolCallPart[] = [];
  if (message?.role !== "assistant" || typeof message.content === "string") return calls;
  // This runs for each message at each model call, and `filter` is slow on a frozen list.
  for (const part of message.content) if (part.type === "tool-call" && !part.providerExecuted) calls.push(part);
  return calls;
}

/** Whether a message has the result of a call. */
export function hasResult(message: ModelMessage, { toolCallId }: ToolCallPart): boolean {
  if (message.role !== "tool") return false;
  for (const part of message.content) if (part.type === "tool-result" && part.toolCallId === toolCallId) return true;
  return false;
}

/** The last message that is not a tool's, and the results that follow it. */
export function getLastExchange(messages: readonly ModelMessage[]): readonly ModelMessage[] {
  return messages.slice(messages.findLastIndex(({ role }) => role !== "tool"));
}

/** The message that answers one call. */
export function createToolMessage({ toolCallId, toolName }: ToolCallPart, output: ToolOutput): ToolModelMessage {
  return { role: "tool", content: [{ type: "tool-result", toolCallId, toolName, output }] };
}
