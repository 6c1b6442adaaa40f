// Finds tool calls and their results in messages. Much of this runs for each message at each model call, so it uses
// loops: `filter` is slow on a frozen list.
import type { AssistantContent, ModelMessage, Tool, ToolCallPart, ToolModelMessage, ToolResultPart, ToolSet } from "ai";

/** A tool's result, as the model gets it. */
export type ToolOutput = ToolResultPart["output"];

/** One part of an answer. */
export type AnswerPart = Exclude<AssistantContent, string>[number];

const NO_PARTS: readonly AnswerPart[] = [];

/** The parts of a message, if it is an answer that has any. */
export function getAnswerParts(message: ModelMessage | undefined): readonly AnswerPart[] {
  return message?.role === "assistant" && typeof message.content !== "string" ? message.content : NO_PARTS;
}

/** The tool calls in a message that the graph must answer. Those that the provider runs are left out. */
export function getToolCalls(message: ModelMessage | undefined): ToolCallPart[] {
  const calls: ToolCallPart[] = [];
  for (const part of getAnswerParts(message)) if (part.type === "tool-call" && !part.providerExecuted) calls.push(part);
  return calls;
}

/** Whether a message has the result of a call. */
export function hasResult(message: ModelMessage, { toolCallId }: ToolCallPart): boolean {
  if (message.role !== "tool") return false;
  for (const part of message.content) if (part.type === "tool-result" && part.toolCallId === toolCallId) return true;
  return false;
}

/** A call's result, if one of these messages has it. */
export function findResult(
  messages: readonly ModelMessage[],
  { toolCallId }: ToolCallPart,
): ToolResultPart | undefined {
  for (const { role, content } of messages)
    if (role === "tool")
      for (const part of content) if (part.type === "tool-result" && part.toolCallId === toolCallId) return part;
  return undefined;
}

/** The calls of the last answer that have no result yet. */
export function listOpenCalls(messages: readonly ModelMessage[]): ToolCallPart[] {
  const [answer, ...results] = getLastExchange(messages);
  return getToolCalls(answer).filter((call) => !findResult(results, call));
}

/** The last message that is not a tool's, and the results that follow it. */
export function getLastExchange<Item extends ModelMessage>(messages: readonly Item[]): readonly Item[] {
  let start = messages.length - 1;
  while (messages[start]?.role === "tool") start--;
  return messages.slice(start);
}

/** The message that answers one call. As in the AI SDK, the result of a call that ran has the call's `providerOptions`. */
export function createToolMessage(
  { toolCallId, toolName }: ToolCallPart,
  output: ToolOutput,
  providerOptions?: ToolCallPart["providerOptions"],
): ToolModelMessage {
  const part = { type: "tool-result", toolCallId, toolName, output } as const;
  return { role: "tool", content: [providerOptions ? { ...part, providerOptions } : part] };
}

/** The tool that a call names. A model may name anything, `constructor` included. */
export function findTool(tools: ToolSet, { toolName }: { readonly toolName: string }): Tool | undefined {
  return Object.hasOwn(tools, toolName) ? tools[toolName] : undefined;
}
