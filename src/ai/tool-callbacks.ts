import type { Tool, ToolCallPart } from "ai";
import { isInterrupt, type Runtime } from "../index.js";
import { peekTaskId } from "../integration/index.js";
import { pickCallFields } from "./events.js";
import { findStepLog, notify, type ToolPart } from "./step-log.js";
import type { ToolOptions, ToolSetup } from "./tool-setup.js";
import { isVersion7 } from "./version.js";

/** How a tool's `execute` ended. */
export type Ending = { readonly output: unknown } | { readonly error: unknown };

/** One run of a tool. `call` has the parsed input. */
export interface Execution {
  readonly tool: Tool;
  readonly call: ToolCallPart;
  readonly options: ToolOptions;
}

/** Whether there is a callback for the start or the end of a tool call. */
export function hasToolCallbacks(setup: ToolSetup): boolean {
  return findCallbacks(setup).some((callback) => callback);
}

/** Runs a tool between the AI SDK's callbacks, with the events of the installed version. A pause is no end. */
export async function runBetweenCallbacks(
  setup: ToolSetup,
  execution: Execution,
  runtime: Runtime,
  execute: () => unknown,
): Promise<unknown> {
  const [onStart, onEnd] = findCallbacks(setup);
  if (!onStart && !onEnd) return execute();
  await notify(onStart, createEvent(execution, runtime, {}));
  const start = performance.now();
  const end = (ending: Ending): Promise<void> => {
    const ms = performance.now() - start;
    const fields = isVersion7()
      ? { toolOutput: toToolPart(execution, ending), toolExecutionMs: ms }
      : { success: "output" in ending, ...ending, durationMs: ms };
    return notify(onEnd, createEvent(execution, runtime, fields));
  };
  try {
    const output = await execute();
    await end({ output });
    return output;
  } catch (error) {
    if (!isInterrupt(error)) await end({ error });
    throw error;
  }
}

/** What a call came to, as the AI SDK lists it in a step. */
export function toToolPart({ tool, call }: { tool: Tool | undefined; call: ToolCallPart }, ending: Ending): ToolPart {
  const { title, ...fields } = pickCallFields({ ...call, providerMetadata: call.providerOptions }, tool);
  const type = "output" in ending ? "tool-result" : "tool-error";
  return { type, dynamic: false, ...fields, input: call.input, ...ending } as ToolPart;
}

function findCallbacks(setup: ToolSetup): ToolSetup["onToolExecutionStart"][] {
  return [
    setup.onToolExecutionStart ?? setup.experimental_onToolCallStart,
    setup.onToolExecutionEnd ?? setup.experimental_onToolCallFinish,
  ];
}

function createEvent({ tool, call, options }: Execution, runtime: Runtime, fields: object): object {
  const { messages, context } = options;
  const described = pickCallFields({ ...call, providerMetadata: call.providerOptions }, tool);
  const event = { toolCall: { type: "tool-call", ...described, input: call.input }, messages, ...fields };
  const log = findStepLog();
  const { callId = peekTaskId(runtime), model, functionId, metadata } = Object(log?.last);
  if (isVersion7()) return { ...event, callId, toolContext: context };
  const since6 = { ...event, stepNumber: log?.stepNumber, model, functionId, metadata, experimental_context: context };
  // A getter, for the same reason as in a tool's options.
  return Object.defineProperty(since6, "abortSignal", { get: () => runtime.signal });
}
