import { GraphError, type Runtime, Send } from "../index.js";
import type { ToolCall } from "./questions.js";

/** Sends each request to the node `to`, as a task of its own. Its call's id keeps it the same task across edits. */
export function sendToolCalls<To extends string, Request extends { readonly call: ToolCall }>(
  to: To,
  requests: readonly Request[],
): Send<To, Request>[] {
  return requests.map((request) => new Send(to, request, { key: request.call.toolCallId }) as never);
}

/** Refuses the input of a tool node that no router has sent a call to. */
export function checkToolRequest(request: { readonly call?: unknown }, { node }: Runtime): void {
  if (request.call) return;
  const fix = "Add it with { input: toolRequest }, and lead to it with toolRouter().";
  throw new GraphError("INVALID_ROUTE", `Node '${node}' runs one tool call, and was given none. ${fix}`);
}
