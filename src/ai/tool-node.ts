import {
  type InferToolOutput,
  type JSONValue,
  NoSuchToolError,
  type Tool,
  type ToolCallPart,
  type ToolResultPart,
  type ToolSet,
} from "ai";
import { Command, type CommandTypes, GraphError, isInterrupt, type Runtime } from "../index.js";
import { answeredIn, lastExchange, resultOf } from "./calls.js";
import { callOf, type EventBody, errorText } from "./events.js";
import { nextMessageId } from "./ids.js";
import type { NewMessage } from "./messages.js";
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
    if (lastExchange(messages).flatMap(answeredIn).includes(call.toolCallId)) return undefined;
    const reply = new Reply(call, runtime);
    try {
      return await answer(tools, request, runtime, reply);
    } catch (error) {
      if (isInterrupt(error) || runtime.signal.aborted) throw error;
      return reply.failed(await onToolError(error, call));
    }
  };
  return node as never;
}

async function answer(tools: ToolSet, request: ToolRequest, runtime: Runtime, reply: Reply): Promise<unknown> {
  const { call, messages, needsApproval } = request;
  const { toolCallId, toolName } = call;
  const tool = toolOf(tools, call);
  if (!tool) return reply.failed(new NoSuchToolError({ toolName, availableTools: Object.keys(tools) }).message);
  const parsed = await parseInput(tool, call);
  if ("error" in parsed) return reply.failed(parsed.error.message);

  const question = { toolCallId, toolName, input: call.input };
  if (needsApproval && !approved({ type: "approval", ...question }, runtime)) return reply.denied();
  const output = tool.execute
    ? await lastOf(tool.execute(parsed.input, optionsOf(call, messages, runtime)), reply)
    : runtime.interrupt({ type: "result", ...question });
  if (output instanceof Command) return [await reply.done(summaryOf(output)), output];
  return reply.done(output, await tool.toModelOutput?.({ toolCallId, input: parsed.input, output }));
}

function approved(question: ToolQuestion, { interrupt }: Runtime): boolean {
  for (;;) {
    const answer = interrupt(question);
    if (typeof answer === "boolean") return answer;
  }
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

/** Makes the update that answers a call, and tells the `messages` stream mode. */
export class Reply {
  private readonly id: string;

  constructor(
    private readonly call: ToolCallPart,
    private readonly runtime: Pick<Runtime, "signal" | "taskId" | "emitMessage">,
  ) {
    this.id = nextMessageId(runtime);
  }

  progress(output: unknown): void | Promise<void> {
    return this.emit({ type: "tool-result", ...callOf(this.call), output: asJson(output), preliminary: true });
  }

  done(output: unknown, forModel?: ToolResultPart["output"]): Promise<{ messages: NewMessage[] }> {
    const value = asJson(output);
    const result = forModel ?? (typeof value === "string" ? { type: "text", value } : { type: "json", value });
    return this.update({ type: "tool-result", ...callOf(this.call), output: value }, result);
  }

  failed(error: string): Promise<{ messages: NewMessage[] }> {
    return this.update({ type: "tool-error", ...callOf(this.call), error }, { type: "error-text", value: error });
  }

  denied(): Promise<{ messages: NewMessage[] }> {
    const output = { type: "execution-denied", reason: "The user denied this call, so it was not run." } as const;
    return this.update({ type: "tool-output-denied", ...callOf(this.call) }, output);
  }

  private async update(event: EventBody, output: ToolResultPart["output"]): Promise<{ messages: NewMessage[] }> {
    await this.emit(event);
    return { messages: [{ ...resultOf(this.call, output), id: this.id }] };
  }

  private emit(event: EventBody): void | Promise<void> {
    return this.runtime.emitMessage({ ...event, messageId: this.id });
  }
}

/** A result as the provider will get it. Unlike a class instance, that can always be stored. */
function asJson(output: unknown): JSONValue {
  return typeof output === "string" ? output : JSON.parse(JSON.stringify(output, widen) ?? "null");
}

/** What JSON would refuse, or turn into `{}`. */
function widen(_: string, value: unknown): unknown {
  if (typeof value === "bigint") return String(value);
  return value instanceof Map || value instanceof Set ? [...value] : value;
}
