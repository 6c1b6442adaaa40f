// What a model is sent for a conversation that `repairConversation` has put in order.
import type { ModelMessage, ToolCallPart } from "ai";
import { getAnswerParts, getToolCalls, hasResult } from "./calls.js";
import type { Message } from "./messages.js";
import { omitAbandonedCalls } from "./provider-calls.js";
import { toShownCall } from "./tool-input.js";

/** The messages as the AI SDK's own loop would send them. */
export function toPrompt(messages: readonly Message[]): ModelMessage[] {
  const prompt = applySummary(messages);
  for (const [index, message] of prompt.entries()) {
    const parts = getAnswerParts(message);
    if (message.role !== "assistant" || parts.length === 0) continue;
    if (parts.length > 1 && prompt[index + 2]?.role === "tool") sortResults(prompt, index + 1, getToolCalls(message));
    for (const part of parts) {
      if (!("parsed" in part)) continue;
      prompt[index] = { ...message, content: parts.map((one) => (one.type === "tool-call" ? toShownCall(one) : one)) };
      break;
    }
  }
  return omitAbandonedCalls(prompt);
}

/** Puts the latest summary in the place of what it covers. System messages stay. */
function applySummary(messages: readonly Message[]): ModelMessage[] {
  const last = messages.findLastIndex(({ compaction }) => compaction);
  const summary = messages[last]?.compaction;
  if (!summary) return Array.from(messages);
  return [
    ...messages.slice(0, last + 1).filter(({ role }) => role === "system"),
    { role: "user", content: `A summary of the conversation so far:\n\n${summary.text}` },
    ...messages.slice(last + 1),
  ];
}

/** Results are stored as they are known, so that of a call which could not run comes first. Google goes by their order. */
function sortResults(prompt: ModelMessage[], start: number, calls: readonly ToolCallPart[]): void {
  let end = start;
  while (prompt[end]?.role === "tool") end++;
  const ranked = prompt.slice(start, end).map((message, offset) => {
    const likely = calls[offset];
    return {
      message,
      rank: likely && hasResult(message, likely) ? offset : calls.findIndex((call) => hasResult(message, call)),
    };
  });
  for (const [offset, { message }] of ranked.sort((a, b) => a.rank - b.rank).entries())
    prompt[start + offset] = message;
}
