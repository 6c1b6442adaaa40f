import type { ModelMessage, ToolCallPart } from "ai";
import { NO_RESULT } from "../tools/questions.js";
import { createToolMessage, getToolCalls, hasResult } from "./calls.js";
import type { Message, NewMessage } from "./messages.js";

/**
 * Providers refuse a conversation unless each call is followed at once by its result. A discarded pause leaves a call
 * open, and an edit can come between the two. Gives the messages to send, and the writes that repair the state too.
 *
 * For example, `[call A, user, result A]` becomes `[call A, result A, user]`, and `[call A, user]` gets an error as
 * the result of A.
 */
export function repairConversation(messages: readonly Message[]): { repaired: Message[]; repairs: NewMessage[] } {
  const all = Array.from(messages);
  const repaired: Message[] = [];
  const repairs: NewMessage[] = [];
  let open: ToolCallPart[] = [];
  // The loop also visits the results that it inserts.
  for (const [index, message] of all.entries()) {
    if (canFollow(message, repaired.at(-1))) repaired.push(message);
    open = message.role === "tool" ? open.filter((call) => !hasResult(message, call)) : getToolCalls(message);
    const [call] = open;
    if (!call || all[index + 1]?.role === "tool") continue;
    const result = takeToolResult(all, index + 1, call) ?? createMissingResult(call, `${message.id}.closed`);
    all.splice(index + 1, 0, result);
    repairs.push({ ...result, after: message.id });
  }
  return { repaired, repairs };
}

/** A model may answer with nothing, and trimming may cut a result off from its call. No provider takes either. */
function canFollow({ role, content }: ModelMessage, previous: ModelMessage | undefined): boolean {
  if (role === "tool") return previous?.role === "assistant" || previous?.role === "tool";
  return role !== "assistant" || content.length > 0;
}

/** Takes out a call's result that comes later. Some models use an id again, so the search ends at the next such call. */
function takeToolResult(all: Message[], from: number, call: ToolCallPart): Message | undefined {
  for (const [offset, message] of all.slice(from).entries()) {
    if (hasResult(message, call)) return all.splice(from + offset, 1)[0];
    if (getToolCalls(message).some(({ toolCallId }) => toolCallId === call.toolCallId)) break;
  }
  return undefined;
}

function createMissingResult(call: ToolCallPart, id: string): Message {
  return {
    ...createToolMessage(call, { type: "error-text", value: NO_RESULT }),
    id,
  };
}
