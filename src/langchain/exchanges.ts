// Providers refuse a conversation unless each answer is followed at once by the results of its calls. A tool may write
// a message beside its result, such as a screenshot, and the results of the other calls must then go before that one:
//
//     answer(a, b), result(a), screenshot, result(b)    becomes    answer(a, b), result(a), result(b), screenshot
import { ToolMessage } from "@langchain/core/messages";
import { addAnsweredCalls, listCalls } from "./calls.js";
import { freezeMessage, type Message } from "./message.js";
import { hasResult } from "./open-calls.js";

/** Puts each result from `start` on with the answer that called for it. It gives the same list if all are in place. */
export function groupResults(conversation: readonly Message[], start: number): readonly Message[] {
  const isCaller = (message: Message, index: number): boolean => index < start && listCalls(message).length > 0;
  const first = Math.max(conversation.findLastIndex(isCaller), 0);
  const exchanges: [Message, ...Message[]][] = [];
  const byCall = new Map<string | undefined, Message[]>();
  for (const message of conversation.slice(first)) {
    const known = ToolMessage.isInstance(message) && byCall.get(message.tool_call_id);
    if (known) known.push(message);
    else {
      const exchange: [Message] = [message];
      exchanges.push(exchange);
      for (const { id } of listCalls(message)) byCall.set(id, exchange);
    }
  }
  const grouped = exchanges.flatMap(([answer, ...results]) => {
    const completed = addAnsweredCalls(answer, (id) => hasResult(results, id));
    return [completed === answer ? answer : freezeMessage(completed, answer.id), ...results];
  });
  const isSame = grouped.every((message, index) => message === conversation[first + index]);
  return isSame ? conversation : [...conversation.slice(0, first), ...grouped];
}
