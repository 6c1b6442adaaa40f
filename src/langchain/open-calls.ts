import { type BaseMessage, ToolMessage } from "@langchain/core/messages";
import { listCalls } from "./calls.js";

/**
 * A write that gives each tool call of the last answer that has no result one that says so. Put it before new input on
 * a thread that may have stopped among its tools, since providers refuse a conversation with an open call.
 *
 * @example
 * await agent.invoke({ messages: [CANCEL_TOOL_CALLS, "Never mind."] }, { threadId, discardPause: true });
 */
export const CANCEL_TOOL_CALLS = { type: "remove", id: "__open_tool_calls__", content: "" } as const;

/** The last message that is not a tool's, and the results that follow it. */
export function getLastExchange(messages: readonly BaseMessage[]): readonly BaseMessage[] {
  return messages.slice(messages.findLastIndex(({ type }) => type !== "tool"));
}

/** Whether an exchange has the result of a call. */
export function hasResult(exchange: readonly BaseMessage[], callId: string): boolean {
  return exchange.some((message) => ToolMessage.isInstance(message) && message.tool_call_id === callId);
}

/** The results that {@link CANCEL_TOOL_CALLS} adds to a conversation. */
export function cancelOpenCalls(messages: readonly BaseMessage[]): ToolMessage[] {
  // A tool that has finished may have written a user's message behind its result.
  const exchange = messages.slice(messages.findLastIndex(({ type }) => type === "ai"));
  const [answer] = exchange;
  const content = "The call was cancelled before it gave a result. It may or may not have taken effect.";
  return listCalls(answer).flatMap(({ id, name }) =>
    id === undefined || hasResult(exchange, id)
      ? []
      : new ToolMessage({ id: `${answer?.id}-${id}`, tool_call_id: id, name, content, ...DENIED }),
  );
}

/** The fields of a result for a call that was not wanted. Unlike an error's, its text is no secret from a client. */
export const DENIED = { status: "error", metadata: { denied: true } } as const;
