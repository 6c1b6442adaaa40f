import { type InferToolOutput, NoSuchToolError, type Tool, type ToolCallPart, type ToolSet } from "ai";
import type { Fields } from "../core/freeze.js";
import { checkKeys } from "../core/suggest.js";
import { type CommandTypes, type Runtime, task } from "../index.js";
import { throwIfStopped } from "../integration/index.js";
import { askApproval, askResult } from "../tools/questions.js";
import { checkToolRequest } from "../tools/route.js";
import { runToolCall, type ToolOutcome } from "../tools/run-call.js";
import { addTraceNote } from "../tools/trace-notes.js";
import { findScope, runInScope } from "./call-scope.js";
import { findResult, findTool, getLastExchange } from "./calls.js";
import { isErrorAnswer } from "./client-results.js";
import type { NewMessage } from "./messages.js";
import { findApprovalId } from "./provider-calls.js";
import { ToolReply } from "./reply.js";
import { findStepLog } from "./step-log.js";
import { type Ending, type Execution, runBetweenCallbacks, toToolPart } from "./tool-callbacks.js";
import { parseToolInput, toShownCall } from "./tool-input.js";
import type { ToolRequest } from "./tool-router.js";
import { checkTools, createToolOptions, findRefinement, type ToolSetup } from "./tool-setup.js";
import type { ToolWrites } from "./tool-state.js";
import { toErrorText } from "./version.js";

/** The options of {@link toolNode}. */
export interface ToolNodeOptions {
  /**
   * Gives the text that the model gets when a tool throws. Default: the error's message, as the AI SDK words it. If it
   * throws, the task fails, and the node's own `retry` and `onError` apply.
   */
  readonly onToolError?: ((error: unknown, call: ToolCallPart) => string | Promise<string>) | undefined;
}

/** The Commands that these tools return. */
export type CommandsOf<Tools extends ToolSet> = {
  [Name in keyof Tools]: Tools[Name] extends Tool ? OnlyCommands<InferToolOutput<Tools[Name]>> : never;
}[keyof Tools];

type OnlyCommands<Output> = unknown extends Output ? never : Extract<Output, { readonly "~command": CommandTypes }>;

/** What a tool node returns. */
export type ToolUpdate<Commands> = [Commands] extends [never]
  ? { messages: NewMessage[] }
  : ({ messages: NewMessage[] } | Commands)[];

/**
 * A node that runs one tool call, which {@link toolRouter} sends to it, and appends the result. An unknown tool, bad
 * arguments, a refusal and an error are results too, so the model can react.
 *
 * @example
 * builder.addNode("tools", toolNode(tools), { input: toolRequest });
 */
export function toolNode<Tools extends ToolSet>(
  tools: Tools,
  options: ToolNodeOptions = {},
): (request: ToolRequest, runtime: Runtime<unknown, never, never>) => Promise<ToolUpdate<CommandsOf<Tools>>> {
  checkKeys("toolNode", options, ["onToolError"]);
  checkTools(tools);
  return createToolNode({ tools }, options.onToolError ?? toErrorText) as never;
}

/** The same for an agent's tools and options. `writes` is there if its tools can write to the state. */
export function createToolNode(
  setup: ToolSetup,
  onToolError: NonNullable<ToolNodeOptions["onToolError"]>,
  writes?: ToolWrites,
): (request: ToolRequest, runtime: Runtime) => Promise<unknown> {
  const { tools } = setup;
  return async (request, runtime) => {
    checkToolRequest(request, runtime);
    const { messages, needsApproval } = request;
    const call = toShownCall(request.call);
    // The model node has settled this call. Its task still leads back to the model.
    const settled = findResult(getLastExchange(messages), call)?.output;
    if (settled?.type === "error-text") addTraceNote(runtime, { type: "tool-error", error: new Error(settled.value) });
    if (settled) return undefined;
    const tool = findTool(tools, call);
    // In the AI SDK, a result that comes after an approval lacks the metadata of its call.
    const reply = new ToolReply(needsApproval ? { ...call, providerOptions: undefined } : call, tool, runtime);
    // The questions of an earlier release, whose answers have no finish reason, must stay as they were.
    const isCurrent = getLastExchange(messages)[0]?.finishReason !== undefined;
    const dynamic = isCurrent && (!tool || tool.type === "dynamic");
    const asked = { ...call, dynamic, ...(isCurrent && findScope(runtime, call.toolCallId)) };
    if (call.providerExecuted) {
      const approvalId = findApprovalId(messages, call);
      return approvalId === undefined
        ? undefined
        : { messages: [await reply.answerProvider(approvalId, askApproval(asked, runtime))] };
    }
    const reject = async (error: Error): Promise<unknown> => {
      addTraceNote(runtime, { type: "tool-error", error });
      return { messages: [await reply.reject(toErrorText(error), error)] };
    };
    if (!tool) return reject(new NoSuchToolError({ toolName: call.toolName, availableTools: Object.keys(tools) }));
    const parsed = await parseToolInput(tool, request.call, findRefinement(setup, call));
    if ("error" in parsed) return reject(parsed.error);

    const execution = {
      tool,
      call: { ...call, input: parsed.input },
      options: await createToolOptions(setup, tool, request, runtime),
    };
    const written: Fields[] = [];
    const run = (): unknown => runInScope(runtime, messages, () => executeTool(execution, reply));
    const execute = (): unknown => {
      // The run may have been stopped while this call waited for its turn.
      if (request.concurrency) throwIfStopped(runtime);
      if (!tool.execute) return askResult(asked, runtime);
      return runBetweenCallbacks(setup, execution, runtime, writes ? () => writes.collect(runtime, written, run) : run);
    };
    const isApprovalComputed = typeof tool.needsApproval === "function";
    const describeError = (error: unknown) => onToolError(error, call);
    const outcome = await runToolCall(
      { call: asked, needsApproval, isApprovalComputed, execute, describeError },
      runtime,
    );
    const update = { messages: [await toMessage(outcome, execution, reply)] };
    if (outcome.type === "command") return [update, ...written, outcome.command];
    return outcome.type === "result" && written.length > 0 ? [update, ...written] : update;
  };
}

/** Answers a call whose tool has thrown, or has timed out. */
export async function failToolCall(
  tools: ToolSet,
  call: ToolCallPart,
  error: unknown,
  text: string,
  runtime: Runtime,
): Promise<NewMessage> {
  addTraceNote(runtime, { type: "tool-error", error });
  const tool = findTool(tools, call);
  return logResult({ tool, call }, { error }, await new ToolReply(call, tool, runtime).fail(text, error));
}

async function toMessage(outcome: ToolOutcome, execution: Execution, reply: ToolReply): Promise<NewMessage> {
  if (outcome.type === "denied") return reply.deny(outcome.reason);
  if (outcome.type === "error")
    return logResult(execution, { error: outcome.error }, await reply.fail(outcome.text, outcome.error));
  if (outcome.type === "command")
    return logResult(execution, { output: outcome.text }, await reply.succeed(outcome.text));
  const [{ tool, call }, { output }] = [execution, outcome];
  if (!tool.execute && isErrorAnswer(output)) return reply.relayError(output.toolError);
  const toModelOutput = () => tool.toModelOutput?.({ toolCallId: call.toolCallId, input: call.input, output });
  return logResult(execution, { output }, await reply.succeed(output, toModelOutput));
}

function logResult(execution: Parameters<typeof toToolPart>[0], ending: Ending, message: NewMessage): NewMessage {
  findStepLog()?.addResult(toToolPart(execution, ending), message);
  return message;
}

/** A tool that is an async generator reports its progress, and its last value is its result. */
async function executeTool({ tool, call, options }: Execution, reply: ToolReply): Promise<unknown> {
  if (Object(tool).replay === "never") await claimCall();
  const output = tool.execute?.(call.input, options);
  if (!isAsyncIterable(output)) return output;
  let last: unknown;
  for await (last of output) await reply.reportProgress(last);
  return last;
}

/** Stores that the call has begun, and throws if that was stored before. */
async function claimCall(): Promise<void> {
  let isFirst = false;
  await task("begin", () => {
    isFirst = true;
  })();
  if (!isFirst) throw new Error("This call was interrupted, and may have had its effect. It is not run again.");
}

function isAsyncIterable(value: unknown): value is AsyncIterable<unknown> {
  return Symbol.asyncIterator in Object(value);
}
