import { type InferToolOutput, NoSuchToolError, type Tool, type ToolCallPart, type ToolSet } from "ai";
import { Command, type CommandTypes, GraphError, isInterrupt, type Runtime, type Schema } from "../index.js";
import { answers, lastExchange } from "./calls.js";
import { errorText } from "./events.js";
import type { NewMessage } from "./messages.js";
import { Reply } from "./reply.js";
import { optionsOf, parseInput, type ToolRequest, toolOf } from "./tool-router.js";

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
  { onToolError = errorText }: ToolNodeOptions = {},
): (request: ToolRequest, runtime: Runtime<unknown, never, never>) => Promise<ToolUpdate<CommandsOf<Tools>>> {
  const node = async (request: ToolRequest, runtime: Runtime): Promise<unknown> => {
    const { call, messages } = request;
    if (!call) {
      const fix = "Add it with { input: toolRequest }, and lead to it with toolRouter().";
      throw new GraphError("INVALID_ROUTE", `Node '${runtime.node}' runs one tool call, and was given none. ${fix}`);
    }
    // The model node has refused this call. Its task still leads back to the model.
    if (lastExchange(messages).some((message) => answers(message, call))) return undefined;
    const reply = new Reply(call, runtime);
    try {
      return await runCall(tools, request, runtime, reply);
    } catch (error) {
      if (isInterrupt(error) || runtime.signal.aborted) throw error;
      return reply.failed(await onToolError(error, call));
    }
  };
  return node as never;
}

const verdict: Schema<boolean> = {
  "~standard": {
    version: 1,
    vendor: "stepgraph",
    validate: (value) =>
      typeof value === "boolean" ? { value } : { issues: [{ message: "An approval takes true or false" }] },
  },
};

async function runCall(tools: ToolSet, request: ToolRequest, runtime: Runtime, reply: Reply): Promise<unknown> {
  const { call, messages, needsApproval } = request;
  const { toolCallId, toolName } = call;
  const tool = toolOf(tools, call);
  if (!tool) return reply.failed(new NoSuchToolError({ toolName, availableTools: Object.keys(tools) }).message);
  const parsed = await parseInput(tool, call);
  if ("error" in parsed) return reply.failed(parsed.error.message);

  const question = { toolCallId, toolName, input: call.input };
  if (needsApproval && !runtime.interrupt({ type: "approval", ...question }, { answer: verdict }))
    return reply.denied();
  const output = tool.execute
    ? await lastOf(tool.execute(parsed.input, optionsOf(call, messages, runtime)), reply)
    : runtime.interrupt({ type: "result", ...question });
  if (output instanceof Command) return [await reply.done(summaryOf(output)), output];
  return reply.done(output, await tool.toModelOutput?.({ toolCallId, input: parsed.input, output }));
}

/** A tool that is an async generator reports its progress, and its last value is its result. */
async function lastOf(output: unknown, reply: Reply): Promise<unknown> {
  if (!(Symbol.asyncIterator in Object(output))) return output;
  let last: unknown;
  for await (last of output as AsyncIterable<unknown>) await reply.progress(last);
  return last;
}

function summaryOf({ goto }: Command): string {
  const names = goto.map((target) => (typeof target === "string" ? target : target.node));
  return names.length > 0 ? `Handed over to ${names.join(", ")}.` : "Done.";
}
