// Calls that the provider runs itself. Most come with their result. One that does not is open, for one of two reasons:
//
//     [call s1]                      the provider has paused its turn, and goes on when the answer is sent back
//     [call m1, approval request]    it waits for a person's word, which is sent back as a tool message
import type { ModelMessage, Tool, ToolCallPart, ToolSet } from "ai";
import { type AnswerPart, findTool, getAnswerParts, getLastExchange } from "./calls.js";

/**
 * The provider's calls in these messages that have neither a result nor an answered approval. `onClear` is told each
 * message before which none is open.
 */
export function listOpenProviderCalls(
  messages: readonly ModelMessage[],
  onClear?: (message: ModelMessage) => void,
): ToolCallPart[] {
  const open = new Map<string, ToolCallPart>();
  const asked = new Map<string, string>();
  for (const message of messages) {
    if (open.size === 0) onClear?.(message);
    const { role, content } = message;
    if (typeof content === "string" || (role !== "assistant" && open.size === 0)) continue;
    for (const part of content) {
      if (part.type === "tool-call" && part.providerExecuted) open.set(part.toolCallId, part);
      else if (open.size === 0) continue;
      else if (part.type === "tool-result") open.delete(part.toolCallId);
      else if (part.type === "tool-approval-request") asked.set(part.approvalId, part.toolCallId);
      else if (part.type === "tool-approval-response") open.delete(asked.get(part.approvalId) ?? "");
    }
  }
  return [...open.values()];
}

/** The open calls of the last turn for which the run goes on: those that ask, and those whose result comes later. */
export function listAwaitedProviderCalls(messages: readonly ModelMessage[], tools: ToolSet): ToolCallPart[] {
  // Without a tool whose result may come later, only the last answer can have one, and a long turn need not be read.
  const mayDefer = Object.values(tools).some(defersResults);
  const turn = mayDefer ? messages.slice(findTurnStart(messages)) : getLastExchange(messages);
  return listOpenProviderCalls(turn).filter(
    (call) => findApprovalId(turn, call) !== undefined || defersResults(findTool(tools, call)),
  );
}

/** The id under which the provider asks for a call's approval, if it does. */
export function findApprovalId(messages: readonly ModelMessage[], { toolCallId }: ToolCallPart): string | undefined {
  const answer = messages.findLast(({ role }) => role === "assistant");
  for (const part of getAnswerParts(answer))
    if (part.type === "tool-approval-request" && part.toolCallId === toolCallId) return part.approvalId;
  return undefined;
}

/** A prompt without the open calls of earlier turns. They can no longer get a result, and providers refuse them. */
export function omitAbandonedCalls(prompt: ModelMessage[]): ModelMessage[] {
  const start = findTurnStart(prompt);
  const abandoned = listOpenProviderCalls(prompt.slice(0, start)).map(({ toolCallId }) => toolCallId);
  if (abandoned.length === 0) return prompt;
  const isAbandoned = (part: AnswerPart): boolean => "toolCallId" in part && abandoned.includes(part.toolCallId);
  // Code that the provider ran may have called our tools, and those calls name it as their caller.
  const omitCaller = (part: AnswerPart): AnswerPart =>
    part.type === "tool-call" && abandoned.some((id) => JSON.stringify(part.providerOptions)?.includes(`"${id}"`))
      ? { ...part, providerOptions: undefined }
      : part;
  return prompt.flatMap((message, index) => {
    const parts = getAnswerParts(message);
    if (index >= start || message.role !== "assistant" || parts.length === 0) return message;
    const content = parts.filter((part) => !isAbandoned(part)).map(omitCaller);
    return content.some(({ type }) => type !== "reasoning") ? { ...message, content } : [];
  });
}

/** Where the messages begin that follow the last one of the user or the system. */
function findTurnStart(messages: readonly ModelMessage[]): number {
  let start = messages.length;
  while (messages[start - 1]?.role === "assistant" || messages[start - 1]?.role === "tool") start--;
  return start;
}

function defersResults(tool: Tool | undefined): boolean {
  return tool?.type === "provider" && tool.supportsDeferredResults === true;
}
