import { type InferToolOutput, NoSuchToolError, type Tool, type ToolCallPart, type ToolSet } from "ai";
import { checkKeys } from "../core/suggest.js";
import { Command, type CommandTypes, GraphError, isInterrupt, type Runtime, type Schema } from "../index.js";
import { listAskedValues } from "../integration/index.js";
import { getLastExchange, hasResult } from "./calls.js";
import { getErrorText } from "./events.js";
import type { NewMessage } from "./messages.js";
import { ToolReply } from "./reply.js";
import { createToolOptions, findTool, parseToolInput, type ToolRequest } from "./tool-router.js";

/** What a tool node pauses with. An `approval` takes `true` or `false`. A tool without `execute` asks for its `result`. */
export interface ToolQuestion {
  readonly type: "approval" | "result";
  readonly toolCallId: string;
  readonly toolName: string;
  readonly input: unknown;
}

/** The options of {@link toolNode}. */
export interface ToolNodeOptions {
  /**
   * Gives the text that the model gets when a tool throws. Default: the error's message. If it throws, the task fails,
   * and the node's own `retry` and `onError` apply.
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
  const { onToolError = getErrorText } = options;
  const node = async (request: ToolRequest, runtime: Runtime): Promise<unknown> => {
    const { call, messages } = request;
    if (!call) {
      const fix = "Add it with { input: toolRequest }, and lead to it with toolRouter().";
      throw new GraphError("INVALID_ROUTE", `Node '${runtime.node}' runs one tool call, and was given none. ${fix}`);
    }
    // The model node has refused this call. Its task still leads back to the model.
    if (getLastExchange(messages).some((message) => hasResult(message, call))) return undefined;
    const reply = new ToolReply(call, runtime);
    try {
      return await runToolCall(tools, request, runtime, reply);
    } catch (error) {
      if (isInterrupt(error) || runtime.signal.aborted) throw error;
      return reply.fail(await onToolError(error, call));
    }
  };
  return node as never;
}

const approvalSchema: Schema<boolean> = {
  "~standard": {
    version: 1,
    vendor: "stepgraph",
    validate: (value) =>
      typeof value === "boolean" ? { value } : { issues: [{ message: "An approval takes true or false" }] },
  },
};

async function runToolCall(tools: ToolSet, request: ToolRequest, runtime: Runtime, reply: ToolReply): Promise<unknown> {
  const { call, messages, needsApproval } = request;
  const { toolCallId, toolName } = call;
  const tool = findTool(tools, call);
  if (!tool) return reply.fail(new NoSuchToolError({ toolName, availableTools: Object.keys(tools) }).message);
  const parsed = await parseToolInput(tool, call);
  if ("error" in parsed) return reply.fail(parsed.error.message);

  const question = { toolCallId, toolName, input: call.input };
  // An edit of the messages makes the router decide again. An approval that has been asked for still has to be given.
  const asks = needsApproval || (typeof tool.needsApproval === "function" && hasAskedApproval(runtime));
  if (asks && !runtime.interrupt({ type: "approval", ...question }, { answer: approvalSchema })) return reply.deny();
  const output = tool.execute
    ? await readFinalOutput(tool.execute(parsed.input, createToolOptions(call, messages, runtime)), reply)
    : runtime.interrupt({ type: "result", ...question });
  if (output instanceof Command) return [await reply.succeed(describeCommand(output)), output];
  return reply.succeed(output, () => tool.toModelOutput?.({ toolCallId, input: parsed.input, output }));
}

function hasAskedApproval(runtime: Runtime): boolean {
  return listAskedValues(runtime).some((value) => Object(value).type === "approval" && "toolCallId" in Object(value));
}

/** A tool that is an async generator reports its progress, and its last value is its result. */
async function readFinalOutput(output: unknown, reply: ToolReply): Promise<unknown> {
  if (!isAsyncIterable(output)) return output;
  let last: unknown;
  for await (last of output) await reply.reportProgress(last);
  return last;
}

function isAsyncIterable(value: unknown): value is AsyncIterable<unknown> {
  return Symbol.asyncIterator in Object(value);
}

function describeCommand({ goto }: Command): string {
  const names = goto.map((target) => (typeof target === "string" ? target : target.node));
  return names.length > 0 ? `Handed over to ${names.join(", ")}.` : "Done.";
}
