import { AIMessage, type BaseMessage } from "@langchain/core/messages";
import { checkOption } from "../core/errors.js";
import { END, type Schema, type Send, typed } from "../index.js";
import type { ToolCall } from "../tools/questions.js";
import { sendToolCalls } from "../tools/route.js";
import { getLastExchange } from "./open-calls.js";

/** What the tool node receives for one call. */
export interface ToolRequest {
  readonly call: ToolCall;
  readonly messages: readonly BaseMessage[];
}

/** The `input` option of a tool node. */
export const toolRequest: Schema<ToolRequest, ToolRequest> = /* @__PURE__ */ typed<ToolRequest>();

/**
 * A router that sends each call of the model's last answer to the node `to`, as a task of its own. An answer without
 * calls goes to `otherwise`, which is `END` by default.
 *
 * @example
 * builder.addConditionalEdges("model", toolRouter("tools"));
 */
export function toolRouter<const To extends string, const Otherwise extends string = typeof END>(
  to: To,
  otherwise: Otherwise = END as Otherwise,
): (state: { readonly messages: readonly BaseMessage[] }) => NoInfer<Otherwise> | Send<NoInfer<To>, ToolRequest>[] {
  checkOption("toolRouter's first argument", to ?? null, typeof to === "string", "the name of the tool node");
  return ({ messages }) => {
    const [answer] = getLastExchange(messages);
    const requests = ((AIMessage.isInstance(answer) && answer.tool_calls) || []).map(({ id, name, args }, index) => ({
      call: { toolCallId: id || `${answer?.id}-${index}`, toolName: name, input: args },
      messages,
    }));
    return requests.length > 0 ? sendToolCalls<To, ToolRequest>(to, requests) : otherwise;
  };
}
