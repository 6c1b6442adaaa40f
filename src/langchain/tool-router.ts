import type { BaseMessage } from "@langchain/core/messages";
import { checkOption } from "../core/errors.js";
import { END, type Schema, type Send, typed } from "../index.js";
import type { ToolCall } from "../tools/questions.js";
import { sendToolCalls } from "../tools/route.js";
import { listCalls } from "./calls.js";
import { getLastExchange } from "./open-calls.js";

/** What the tool node receives for one call. */
export interface ToolRequest {
  readonly call: ToolCall;
  readonly messages: readonly BaseMessage[];
}

/** The `input` option of a tool node. */
export const toolRequest: Schema<ToolRequest, ToolRequest> = /* @__PURE__ */ Object.assign({}, typed<ToolRequest>(), {
  // After LangGraph's ToolNode a router sees all results, and one that was written for that would go wrong in silence.
  "~refusesRouters": "runs each tool call as a task of its own, so a router after it would see one result at a time",
});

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
    const requests = listCalls(answer).map(({ id, name, args }, index) => ({
      call: { toolCallId: id || `${answer?.id}-${index}`, toolName: name, input: args },
      messages,
    }));
    return requests.length > 0 ? sendToolCalls<To, ToolRequest>(to, requests) : otherwise;
  };
}
