import type { ToolCallPart, ToolSet } from "ai";
import { END, type Runtime, type Schema, type Send, typed } from "../index.js";
import { sendToolCalls } from "../tools/route.js";
import { findTool, getLastExchange, getToolCalls, listOpenCalls } from "./calls.js";
import type { Message } from "./messages.js";
import type { MessagesState } from "./model-node.js";
import { findApprovalId, listAwaitedProviderCalls } from "./provider-calls.js";
import { ToolReply } from "./reply.js";
import { addParsedInput, isCurrent, parseToolInput, toShownCall } from "./tool-input.js";
import { createToolOptions, findRefinement, type ToolSetup } from "./tool-setup.js";

/** What the tool node receives for one call. */
export interface ToolRequest {
  readonly call: ToolCallPart;
  /** Whether to ask first. It is stored, so that a refusal holds whoever resumes the run. */
  readonly needsApproval: boolean;
  readonly messages: readonly Message[];
  /** How many calls of its answer may run at once, if that is limited. */
  readonly concurrency?: number | undefined;
}

/** The `input` option of a tool node. */
export const toolRequest: Schema<ToolRequest, ToolRequest> = /* @__PURE__ */ typed<ToolRequest>();

/**
 * A router that sends each call of the model's last answer to the node `to`, as a task of its own. An answer without
 * calls goes to `otherwise`, which is `END` by default.
 *
 * @example
 * builder.addConditionalEdges("model", toolRouter(tools, "tools"));
 */
export function toolRouter<const To extends string, const Otherwise extends string = typeof END>(
  tools: ToolSet,
  to: To,
  otherwise: Otherwise = END as Otherwise,
): (state: MessagesState, runtime: Runtime) => Promise<NoInfer<Otherwise> | Send<NoInfer<To>, ToolRequest>[]> {
  return createToolRouter({ tools }, to, otherwise);
}

/** The same for an agent's tools and options. */
export function createToolRouter<To extends string, Otherwise extends string>(
  setup: ToolSetup,
  to: To,
  otherwise: Otherwise,
): (state: MessagesState, runtime: Runtime) => Promise<Otherwise | Send<To, ToolRequest>[]> {
  const limit = setup.toolCallConcurrency !== undefined && { concurrency: setup.toolCallConcurrency };
  return async ({ messages }, runtime) => {
    const calls = listCallsToSend(messages, setup.tools);
    if (calls.length === 0) return otherwise;
    const toRequest = async (stored: ToolCallPart): Promise<ToolRequest> => {
      const call = await parseEditedCall(setup, stored, messages);
      return { call, messages, needsApproval: await needsApproval(setup, call, messages, runtime), ...limit };
    };
    return sendToolCalls(to, await Promise.all(calls.map(toRequest)));
  };
}

/** Emits the last answer's open calls as they now stand, once the steps after the model have had their say. */
export async function announceCalls(setup: ToolSetup, messages: readonly Message[], runtime: Runtime): Promise<void> {
  if (!runtime.isStreamed("messages")) return;
  for (const call of listOpenCalls(messages)) {
    const tool = findTool(setup.tools, call);
    const parsed = tool && (await parseToolInput(tool, call, findRefinement(setup, call)));
    const isValid = parsed !== undefined && "input" in parsed;
    const shown = toShownCall(isValid && !isCurrent(call) ? addParsedInput(call, parsed.input) : call);
    await new ToolReply(shown, tool, runtime).announce(getLastExchange(messages)[0]?.id ?? "", !isValid);
  }
}

/**
 * A call that has its result already, or that the provider will go on with, is sent too: its task does nothing, and
 * leads back to the model. As in the AI SDK, the run ends after an answer that stopped for no known reason.
 */
function listCallsToSend(messages: readonly Message[], tools: ToolSet): ToolCallPart[] {
  const [answer] = getLastExchange(messages);
  if (answer?.role !== "assistant") return [];
  const own = answer.finishReason === "other" ? [] : getToolCalls(answer);
  return [...own, ...listAwaitedProviderCalls(messages, tools)];
}

/**
 * A question shows the input that the tool will get, so a call that may ask is parsed here if an edit has changed it. An
 * answer without a finish reason is from a release that showed the input as it was written, and its questions must stay.
 */
async function parseEditedCall(
  setup: ToolSetup,
  call: ToolCallPart,
  messages: readonly Message[],
): Promise<ToolCallPart> {
  const tool = findTool(setup.tools, call);
  const mayAsk = tool && !call.providerExecuted && (tool.needsApproval || !tool.execute);
  if (!mayAsk || isCurrent(call) || !getLastExchange(messages)[0]?.finishReason) return call;
  const parsed = await parseToolInput(tool, call, findRefinement(setup, call));
  return "error" in parsed ? call : addParsedInput(call, parsed.input);
}

async function needsApproval(
  setup: ToolSetup,
  call: ToolCallPart,
  messages: readonly Message[],
  runtime: Runtime,
): Promise<boolean> {
  if (call.providerExecuted) return findApprovalId(messages, call) !== undefined;
  const tool = findTool(setup.tools, call);
  if (typeof tool?.needsApproval !== "function") return Boolean(tool?.needsApproval);
  const parsed = await parseToolInput(tool, call, findRefinement(setup, call));
  if ("error" in parsed) return true;
  return Boolean(
    await tool.needsApproval(parsed.input, await createToolOptions(setup, tool, { call, messages }, runtime)),
  );
}
