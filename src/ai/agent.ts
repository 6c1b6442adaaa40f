import type { ToolSet } from "ai";
import {
  type Asks,
  Command,
  type CommandTypes,
  type CompiledGraph,
  type CompileOptions,
  type Edge,
  END,
  type LastValue,
  lastValue,
  type ParentCommand,
  type RetryPolicy,
  type Schema,
  type Spec,
  START,
  StateGraph,
  type StorageOf,
  type TimeoutPolicy,
  type Writes,
} from "../index.js";
import type { ToolQuestion } from "../tools/questions.js";
import { getErrorText } from "../tools/run-call.js";
import { type MessagesValue, messages } from "./messages.js";
import { type MessagesState, type ModelOptions, modelNode } from "./model-node.js";
import { ToolReply } from "./reply.js";
import { modelRetry } from "./retry.js";
import { type CommandsOf, type ToolNodeOptions, toolNode } from "./tool-node.js";
import { toolRequest, toolRouter } from "./tool-router.js";

type AgentCheckpointer = CompileOptions["checkpointer"];
type AgentNode = "model" | "tools";

/** The options of {@link createAgent}: those of the model node, the tool node and `compile`, and the nodes' policies. */
export interface AgentOptions<Tools extends ToolSet, Given, Context, ContextIn, Value, Ask, Answer>
  extends Omit<ModelOptions<MessagesState, NoInfer<Context>, Value>, "timeout">,
    ToolNodeOptions,
    Omit<CompileOptions<Given, AgentNode, AgentNode>, "routes"> {
  /** The tools that the model may call, by name. */
  readonly tools?: Tools | undefined;
  /** Per-run values, which `system`, `prepare` and the tools receive. */
  readonly context?: Schema<ContextIn, Context> | undefined;
  /** When a model call is tried again. Default: three attempts. */
  readonly retry?: RetryPolicy | undefined;
  /** How long one attempt at a model call may take. Default: no limit. */
  readonly timeout?: number | TimeoutPolicy | undefined;
  /** When a tool that threw is tried again. Default: never, since it may have had its effect. */
  readonly toolRetry?: RetryPolicy | undefined;
  /** How long one attempt at a tool call may take. The model is told of a timeout, as of any error. */
  readonly toolTimeout?: number | TimeoutPolicy | undefined;
  /** All that the tools may ask, where some call `interrupt` themselves. */
  readonly ask?: Schema<Ask, unknown> | undefined;
  /** All that they take as an answer, where that is not only `true` or `false`. */
  readonly answer?: Schema<Answer, unknown> | undefined;
}

/** An agent's state. It has `output` if the agent has that option. */
export type AgentState<Value = never> = [Value] extends [never]
  ? { messages: MessagesValue }
  : { messages: MessagesValue; output: LastValue<Value, "optional"> };

/** What {@link createAgent} gives: an ordinary compiled graph. */
export type Agent<
  Tools extends ToolSet = Record<never, never>,
  Given = undefined,
  Context = undefined,
  ContextIn = Context,
  Value = never,
  Ask = ToolQuestion,
  Answer = boolean,
> = CompiledGraph<
  Spec<AgentState<Value>, { messages: MessagesValue }, never, Context, ContextIn>,
  AgentNode,
  | Edge<typeof START, "model">
  | Writes<"model", [Value] extends [never] ? { messages: true } : { messages: true; output?: true }>
  | Writes<"tools", { messages?: true }>
  | Handoffs<CommandsOf<Tools>>
  | ([Given] extends [undefined | "none"] ? never : Asks<"tools", Ask, Answer>),
  StorageOf<Given>
>;

type Handoffs<Returned> = Returned extends { readonly "~command": infer Types extends CommandTypes }
  ? Types["details"]["scope"] extends "parent"
    ? ParentCommand<Types>
    : never
  : never;

/**
 * A graph that calls a model, runs the tools that it asks for, and calls it again, until it answers without a call.
 * Each tool call is a task of its own. A tool with `needsApproval` pauses the run, and takes `true` or `false`.
 *
 * @example
 * const agent = createAgent({ model, tools, system: "Be brief.", checkpointer: new MemoryCheckpointer() });
 * await agent.invoke({ messages: [{ role: "user", content: "Hi" }] }, { threadId: "t1" });
 */
export function createAgent<
  Tools extends ToolSet = Record<never, never>,
  Given extends AgentCheckpointer = undefined,
  Context = undefined,
  ContextIn = Context,
  Value = never,
  Ask = ToolQuestion,
  Answer = boolean,
>(
  options: AgentOptions<Tools, Given, Context, ContextIn, Value, Ask, Answer>,
): NoInfer<Agent<Tools, Given, Context, ContextIn, Value, Ask, Answer>> {
  const { checkpointer, store, cache, name, migrate, leaseMs, hooks, interruptBefore, interruptAfter, ...rest } =
    options as AgentOptions<ToolSet, AgentCheckpointer, unknown, unknown, unknown, unknown, unknown>;
  const { context, retry, timeout, toolRetry, toolTimeout, onToolError = getErrorText, ask, answer, ...model } = rest;
  const { tools = {} } = model;
  const conversation = { messages: messages() };
  const state = { ...conversation, ...(model.output && { output: lastValue().optional() }) } as AgentState<unknown>;

  return StateGraph.dynamic(state, { input: conversation, context })
    .addNode("model", modelNode(model), { retry: { ...modelRetry, ...retry }, timeout, ends: [] })
    .addNode("tools", toolNode(tools, { onToolError: rethrow }), {
      input: toolRequest,
      ask,
      answer,
      ends: ["model"],
      retry: toolRetry,
      timeout: toolTimeout,
      onError: async (error, { call }, runtime) =>
        new Command({ goto: "model", update: await new ToolReply(call, runtime).fail(await onToolError(error, call)) }),
    })
    .addEdge(START, "model")
    .addConditionalEdges("model", toolRouter(tools, "tools"), ["tools", END])
    .addEdge("tools", "model")
    .compile({ checkpointer, store, cache, name, migrate, leaseMs, hooks, interruptBefore, interruptAfter }) as never;
}

/** Leaves a tool's error to the node's policies. */
function rethrow(error: unknown): never {
  throw error;
}
