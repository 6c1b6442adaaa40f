import type { ModelMessage, ToolCallPart } from "ai";
import { answers, callsIn, resultOf } from "./calls.js";
import type { Message, NewMessage } from "./messages.js";

/**
 * Providers refuse a conversation unless each call is followed at once by its result. A discarded pause leaves a call
 * open, and an edit can come between the two. Gives what to send, and the writes that mend the state too.
 */
export function repaired(messages: readonly Message[]): { prompt: ModelMessage[]; repairs: NewMessage[] } {
  const all = Array.from(messages);
  const prompt: ModelMessage[] = [];
  const repairs: NewMessage[] = [];
  let open: ToolCallPart[] = [];
  for (let index = 0; index < all.length; index++) {
    const message = all[index]!;
    if (canFollow(message, prompt.at(-1))) prompt.push(message);
    open = message.role === "tool" ? open.filter((call) => !answers(message, call)) : callsIn(message);
    if (open.length === 0 || all[index + 1]?.role === "tool") continue;
    const result = takeResult(all, index + 1, open[0]!) ?? unfinished(open[0]!, `${message.id}.closed`);
    all.splice(index + 1, 0, result);
    repairs.push({ ...result, after: message.id });
  }
  return { prompt, repairs };
}

/** A model may answer with nothing, and trimming may cut a result off from its call. No provider takes either. */
function canFollow({ role, content }: ModelMessage, previous: ModelMessage | undefined): boolean {
  if (role === "tool") return previous?.role === "assistant" || previous?.role === "tool";
  return role !== "assistant" || content.length > 0;
}

/** Takes out a call's result that comes later. Some models use an id again, so the search ends at the next such call. */
function takeResult(all: Message[], from: number, call: ToolCallPart): Message | undefined {
  for (let index = from; index < all.length; index++) {
    if (answers(all[index]!, call)) return all.splice(index, 1)[0];
    if (callsIn(all[index]).some(({ toolCallId }) => toolCallId === call.toolCallId)) break;
  }
  return undefined;
}

function unfinished(call: ToolCallPart, id: string): Message {
  return { ...resultOf(call, { type: "error-text", value: "This call was interrupted, and has no result." }), id };
}
