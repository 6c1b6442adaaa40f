import { asSchema, type ModelMessage, type Tool, type ToolCallPart, type ToolSet } from "ai";
import { getMessage } from "../core/errors.js";
import { GraphError, type Runtime } from "../index.js";
import { getLastExchange } from "./calls.js";
import type { Message } from "./messages.js";
import { refuseOption } from "./options.js";
import { toPrompt } from "./prompt.js";
import type { RefineInput } from "./tool-input.js";
import { isVersion7 } from "./version.js";

type Callback = ((event: object) => unknown) | undefined;

/** The tools with the options for running them, of either version of the AI SDK. */
export interface ToolSetup {
  readonly tools: ToolSet;
  readonly experimental_context?: unknown;
  readonly toolsContext?: Readonly<Record<string, unknown>> | undefined;
  readonly toolCallConcurrency?: number | undefined;
  readonly experimental_refineToolInput?: Readonly<Record<string, RefineInput | undefined>> | undefined;
  readonly experimental_sandbox?: unknown;
  readonly experimental_onToolCallStart?: Callback;
  readonly experimental_onToolCallFinish?: Callback;
  readonly onToolExecutionStart?: Callback;
  readonly onToolExecutionEnd?: Callback;
}

/** Refuses what is no set of tools, and the tools that cannot run as tasks of their own. */
export function checkTools(tools: ToolSet): void {
  if (Array.isArray(tools)) refuseOption("tools must be an object of the AI SDK's tools by name, not a list.");
  for (const [name, tool] of Object.entries(tools)) {
    if (typeof tool !== "object" || tool === null)
      refuseOption(`The tool '${name}' must be one of the AI SDK's: tool({ ... }).`);
    const marks = Object.getOwnPropertySymbols(tool).map(({ description }) => description);
    if (marks.includes("vercel.ai.toolSearch") && tool.needsApproval)
      refuseOption(
        `The search '${name}' runs within the model call, and cannot need an approval. Remove its needsApproval.`,
      );
    if (marks.includes("vercel.ai.tool.asyncToolExecution"))
      refuseOption(`The tool '${name}' waits for calls that outlive their step, and here none does. Leave it out.`);
  }
}

/** What a tool gets as its context, before its `contextSchema`. The run's context stands in for one that is not given. */
export function findToolContext(setup: ToolSetup, toolName: string, runtime: Runtime): unknown {
  return findOwn(setup.toolsContext, toolName) ?? setup.experimental_context ?? runtime.context;
}

/** The function that refines a tool's parsed input, if there is one. */
export function findRefinement(setup: ToolSetup, { toolName }: ToolCallPart): RefineInput | undefined {
  return findOwn(setup.experimental_refineToolInput, toolName);
}

/** The second argument of a tool's functions. Versions 6 and 7 of the AI SDK each have their name for the context. */
export async function createToolOptions(
  setup: ToolSetup,
  tool: Tool,
  { call, messages }: { readonly call: ToolCallPart; readonly messages: readonly Message[] },
  runtime: Runtime,
) {
  const given = findToolContext(setup, call.toolName, runtime);
  const { contextSchema } = Object(tool);
  const context = contextSchema && isVersion7() ? await parseToolContext(contextSchema, given, call) : given;
  return {
    toolCallId: call.toolCallId,
    /** A run that is stopped keeps the result of a tool that never looked at this. */
    get abortSignal(): AbortSignal {
      return runtime.signal;
    },
    context,
    experimental_context: context,
    experimental_sandbox: setup.experimental_sandbox as never,
    /** Those that the model answered with this call. */
    get messages(): ModelMessage[] {
      return toPrompt(messages.slice(0, -getLastExchange(messages).length));
    },
  };
}

/** What {@link createToolOptions} gives. */
export type ToolOptions = Awaited<ReturnType<typeof createToolOptions>>;

async function parseToolContext(
  schema: Tool["inputSchema"],
  value: unknown,
  { toolName }: ToolCallPart,
): Promise<unknown> {
  const result = (await asSchema(schema).validate?.(value)) ?? { success: true, value };
  if (result.success) return result.value;
  const problem = `The context of the tool '${toolName}' does not fit its contextSchema: ${getMessage(result.error)}`;
  throw new GraphError("INVALID_CONTEXT", problem, { cause: result.error });
}

function findOwn<T>(byName: Readonly<Record<string, T>> | undefined, name: string): T | undefined {
  return byName && Object.hasOwn(byName, name) ? byName[name] : undefined;
}
