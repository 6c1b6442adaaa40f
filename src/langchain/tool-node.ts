import {
  type BaseMessage,
  type ToolCall as ModelToolCall,
  ToolMessage,
  type ToolMessageFields,
} from "@langchain/core/messages";
import { checkOption, quoteNames } from "../core/errors.js";
import { isInstance } from "../core/realm.js";
import { checkKeys } from "../core/suggest.js";
import { type Command, type CommandTypes, GraphError, type MessageEvent, type Runtime } from "../index.js";
import { canStore, peekTaskId } from "../integration/index.js";
import type { ToolCall } from "../tools/questions.js";
import { checkToolRequest } from "../tools/route.js";
import { getErrorText, runToolCall, type ToolOutcome } from "../tools/run-call.js";
import { parseArguments } from "./arguments.js";
import { Caller } from "./caller.js";
import { findCallProblem } from "./calls.js";
import { enableAsyncContext } from "./config.js";
import { toEvents } from "./events.js";
import { type AnyTool, invokeTool } from "./invoke-tool.js";
import { explainLeftover } from "./leftovers.js";
import { freezeMessage, type Message } from "./message.js";
import { DENIED, getLastExchange, hasResult } from "./open-calls.js";
import type { ToolRequest } from "./tool-router.js";

/** Whether a call must be approved first. A function gets the arguments as the tool would. */
export type ApprovalRule<Args> = boolean | ((args: Args, runtime: Runtime) => boolean | PromiseLike<boolean>);

/** The options of {@link toolNode}. */
export interface ToolNodeOptions<Tool extends AnyTool = AnyTool> {
  /** The tools whose calls pause for an approval, by name. */
  readonly needsApproval?: { readonly [Name in Tool["name"]]?: ApprovalRule<ArgsOf<Tool, Name>> } | undefined;
  /**
   * Gives the text that the model gets when a tool throws. Default: the error's message. If it throws, the task fails,
   * and the node's own `retry` and `onError` apply.
   */
  readonly onToolError?: ((error: unknown, call: ToolCall) => string | Promise<string>) | undefined;
}

/** The arguments of the tool with this name, if the tools' types show their names and arguments. */
type ArgsOf<Tool, Name> = string extends Name
  ? UnknownArgs
  : Extract<Tool, { name: Name }> extends { func(args: infer Args, ...rest: never): unknown }
    ? Args
    : UnknownArgs;

type UnknownArgs = ModelToolCall["args"];

/** The Commands that these tools return. */
type CommandsOf<Tool> = Tool extends { func(...args: never): infer Result } ? OnlyCommands<Awaited<Result>> : never;

type OnlyCommands<Output> = unknown extends Output ? never : Extract<Output, { readonly "~command": CommandTypes }>;

/** What a tool node returns. */
export type ToolUpdate<Commands> = [Commands] extends [never]
  ? { messages: BaseMessage[] }
  : ({ messages: BaseMessage[] } | Commands)[];

/**
 * A node that runs one tool call, which {@link toolRouter} sends to it, and appends the result. An unknown tool, bad
 * arguments, a refusal and an error are results too, so the model can react.
 *
 * @example
 * builder.addNode("tools", toolNode([search, refund], { needsApproval: { refund: true } }), { input: toolRequest });
 */
export function toolNode<Tool extends AnyTool>(
  tools: readonly Tool[],
  options: NoInfer<ToolNodeOptions<Tool>> = {},
): (request: ToolRequest, runtime: Runtime<unknown, never, never>) => Promise<ToolUpdate<CommandsOf<Tool>>> {
  checkKeys("toolNode", options, ["needsApproval", "onToolError"]);
  const { needsApproval = {}, onToolError = getErrorText } = options;
  const byName = indexTools(tools);
  checkKeys("needsApproval", needsApproval, [...byName.keys()]);
  const rules = new Map<string, ApprovalRule<unknown> | undefined>(Object.entries(needsApproval));
  for (const [name, rule] of rules)
    checkOption(`needsApproval.${name}`, rule, /boolean|function/.test(typeof rule), "a boolean or a function");

  enableAsyncContext();

  const run = async (request: ToolRequest, runtime: Runtime): Promise<ToolOutcome> => {
    const { call, messages } = request;
    const describeError = (error: unknown): string | Promise<string> => {
      const leftover = explainLeftover(error);
      if (leftover) throw leftover;
      return onToolError(error, call);
    };
    const fail = async (error: Error): Promise<ToolOutcome> => ({
      type: "error",
      error,
      text: await describeError(error),
    });
    const [tool, rule] = [byName.get(call.toolName), rules.get(call.toolName)];
    if (!tool)
      return fail(new Error(`There is no tool '${call.toolName}'. Use one of ${quoteNames([...byName.keys()])}.`));
    const problem = findCallProblem(getLastExchange(messages)[0], call.toolCallId);
    if (problem) return fail(new Error(problem));
    // Nobody is asked to approve a call that cannot run.
    const args = rule ? await parseArguments(tool, call.input) : undefined;
    if (isInstance(args, Error)) return fail(args);
    const asks = typeof rule === "function" ? await rule(args?.parsed, runtime) : rule;
    const shown = args ? { ...call, input: args.input } : call;
    const execute = (): Promise<unknown> => invokeTool(tool, { call: shown, messages }, runtime);
    return runToolCall(
      { call: shown, needsApproval: Boolean(asks), isApprovalComputed: true, execute, describeError },
      runtime,
    );
  };

  const node = async (request: ToolRequest, runtime: Runtime): Promise<unknown> => {
    checkToolRequest(request, runtime);
    const { call, messages } = request;
    // An edit has given the result. The task still leads back to the model.
    if (hasResult(getLastExchange(messages), call.toolCallId)) return undefined;
    const outcome = await run(request, runtime);
    const commands = outcome.type === "command" ? [outcome.command] : [];
    if (commands.some((command) => writesResult(command, call))) return commands;
    const message = toStorable(toResult(outcome, call), runtime, `${peekTaskId(runtime)}-${call.toolCallId}`);
    Caller.from(runtime).sentIds.add(message.id);
    for (const event of toEvents(message)) await runtime.emitMessage(describeOutcome(event, outcome));
    return commands.length > 0 ? [{ messages: [message] }, ...commands] : { messages: [message] };
  };
  return node as never;
}

function indexTools(tools: readonly AnyTool[]): Map<string, AnyTool> {
  const isList = Array.isArray(tools) && tools.every((tool) => typeof tool?.invoke === "function" && tool.name);
  checkOption("toolNode's first argument", tools ?? null, isList, "a list of LangChain's tools");
  const byName = new Map(tools.map((tool) => [tool.name, tool]));
  const twin = tools.find((tool) => byName.get(tool.name) !== tool);
  if (twin) throw new GraphError("INVALID_OPTION", `toolNode has two tools named '${twin.name}'. Rename one.`);
  return byName;
}

/** Whether a tool's Command has the call's result in it, as LangGraph asks of one. */
function writesResult({ update }: Command, call: ToolCall): boolean {
  const { messages = [] } = Array.isArray(update) ? Object.fromEntries(update) : Object(update);
  return [messages].flat().some((message) => Object(message).tool_call_id === call.toolCallId);
}

function toResult(outcome: ToolOutcome, call: ToolCall): BaseMessage {
  const create = (
    content: string,
    fields: Pick<ToolMessageFields, "status" | "metadata"> = { status: "success" },
  ): BaseMessage => new ToolMessage({ ...fields, content, name: call.toolName, tool_call_id: call.toolCallId });
  if (outcome.type === "denied") return create(outcome.text, DENIED);
  if (outcome.type === "error") return create(outcome.text, { status: "error" });
  if (outcome.type === "command") return create(outcome.text);
  const { output } = outcome;
  if (ToolMessage.isInstance(output)) return output;
  return create(typeof output === "string" ? output : (JSON.stringify(output) ?? ""));
}

/** The tool has run, so an artifact that cannot be stored must not fail its task. It is kept as its JSON, if it has any. */
function toStorable(result: BaseMessage, runtime: Runtime, id: string): Message {
  const message = freezeMessage(result, id);
  if (!ToolMessage.isInstance(message) || canStore(runtime, message.artifact)) return message;
  return freezeMessage(new ToolMessage({ ...message, artifact: toJson(message.artifact) }), id);
}

function toJson(value: unknown): unknown {
  try {
    return JSON.parse(JSON.stringify(value));
  } catch {
    return undefined;
  }
}

/** What was thrown goes along for a server's log, where no JSON or spread picks it up. */
function describeOutcome(event: MessageEvent, outcome: ToolOutcome): MessageEvent {
  if (outcome.type === "error") return Object.defineProperty(event, "cause", { value: outcome.error });
  const { error: _, ...call } = event;
  return outcome.type === "denied" ? { ...call, type: "tool-output-denied" } : event;
}
