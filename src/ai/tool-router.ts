import { asSchema, InvalidToolInputError, type ModelMessage, type Tool, type ToolCallPart, type ToolSet } from "ai";
import { END, type Runtime, type Schema, type Send, typed } from "../index.js";
import { sendToolCalls } from "../tools/route.js";
import { getLastExchange, getToolCalls } from "./calls.js";
import type { Message } from "./messages.js";
import type { MessagesState } from "./model-node.js";

/** What the tool node receives for one call. */
export interface ToolRequest {
  readonly call: ToolCallPart;
  /** Whether to ask first. It is stored, so that a refusal holds whoever resumes the run. */
  readonly needsApproval: boolean;
  readonly messages: readonly Message[];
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
  return async ({ messages }, runtime) => {
    const calls = getToolCalls(getLastExchange(messages)[0]);
    if (calls.length === 0) return otherwise;
    const toRequest = async (call: ToolCallPart): Promise<ToolRequest> => ({
      call,
      messages,
      needsApproval: await needsApproval(tools, call, messages, runtime),
    });
    return sendToolCalls(to, await Promise.all(calls.map(toRequest)));
  };
}

async function needsApproval(
  tools: ToolSet,
  call: ToolCallPart,
  messages: readonly Message[],
  runtime: Runtime,
): Promise<boolean> {
  const tool = findTool(tools, call);
  if (typeof tool?.needsApproval !== "function") return Boolean(tool?.needsApproval);
  const parsed = await parseToolInput(tool, call);
  return (
    "error" in parsed || Boolean(await tool.needsApproval(parsed.input, createToolOptions(call, messages, runtime)))
  );
}

/** The tool that a call names. A model may name anything, `constructor` included. */
export function findTool(tools: ToolSet, { toolName }: ToolCallPart): Tool | undefined {
  return Object.hasOwn(tools, toolName) ? tools[toolName] : undefined;
}

/** A call's input, as its tool's schema gives it. The tool gets a copy, since the state is frozen. */
export async function parseToolInput(tool: Tool, call: ToolCallPart): Promise<{ input: unknown } | { error: Error }> {
  const value = structuredClone(call.input);
  try {
    const result = (await asSchema(tool.inputSchema).validate?.(value)) ?? { success: true, value };
    if (result.success) return { input: result.value };
    throw result.error;
  } catch (cause) {
    return { error: new InvalidToolInputError({ toolName: call.toolName, toolInput: JSON.stringify(value), cause }) };
  }
}

/** The second argument of a tool's functions. Versions 6 and 7 of the AI SDK each have their name for the context. */
export function createToolOptions({ toolCallId }: ToolCallPart, messages: readonly Message[], runtime: Runtime) {
  const { context } = runtime;
  return {
    toolCallId,
    /** A run that is stopped keeps the result of a tool that never looked at this. */
    get abortSignal(): AbortSignal {
      return runtime.signal;
    },
    context,
    experimental_context: context,
    /** Those that the model answered with this call. */
    get messages(): ModelMessage[] {
      return messages.slice(0, -getLastExchange(messages).length);
    },
  };
}
