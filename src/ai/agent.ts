import type { LanguageModel, ToolSet } from "ai";
import type { Fields } from "../core/freeze.js";
import {
  type Channels,
  Command,
  type CompileOptions,
  END,
  GraphError,
  type Hooks,
  lastValue,
  type Runtime,
  START,
  StateGraph,
} from "../index.js";
import type { Approval, ToolQuestion } from "../tools/questions.js";
import { addTraceNote, type TraceNote } from "../tools/trace-notes.js";
import type { Agent, AgentOptions, NoKeys, SpentKey } from "./agent-types.js";
import { addSpent, createLimitSteps, createSpentKey, type Limits } from "./limits.js";
import { messages } from "./messages.js";
import { createModelNode, OWN_MODEL_OPTIONS } from "./model-node.js";
import { checkCount, checkOptions, refuseOption, splitToolSettings } from "./options.js";
import { modelRetry } from "./retry.js";
import { hasLoopCallbacks, stepLogHooks } from "./step-log.js";
import { type AnyStep, createStepNode } from "./steps.js";
import { createSummarizer } from "./summarize.js";
import { hasToolCallbacks } from "./tool-callbacks.js";
import { createConcurrencyHooks } from "./tool-concurrency.js";
import { toShownCall } from "./tool-input.js";
import { createToolNode, failToolCall } from "./tool-node.js";
import { createToolRouter, type ToolRequest, toolRequest } from "./tool-router.js";
import type { ToolSetup } from "./tool-setup.js";
import { ToolWrites } from "./tool-state.js";
import { toErrorText } from "./version.js";

type AgentCheckpointer = CompileOptions["checkpointer"];
type AnyOptions = AgentOptions<
  ToolSet,
  AgentCheckpointer,
  unknown,
  unknown,
  unknown,
  unknown,
  unknown,
  NoKeys,
  NoKeys,
  NoKeys,
  Limits
>;

const OWN_OPTIONS = [
  ...OWN_MODEL_OPTIONS,
  ...["checkpointer", "store", "cache", "name", "migrate", "leaseMs", "hooks", "interruptBefore", "interruptAfter"],
  ...["state", "context", "ask", "answer", "beforeModel", "afterModel", "limits", "summarize"],
  ...["retry", "toolRetry", "toolTimeout", "onToolError"],
];

/**
 * A graph that calls a model, runs the tools that it asks for, and calls it again, until it answers without a call.
 * Each tool call is a task of its own. A tool with `needsApproval` pauses the run, and takes `true` or `false`.
 *
 * @example
 * const agent = createAgent({ model, tools, system: "Be brief.", checkpointer: new MemoryCheckpointer() });
 * await agent.invoke({ messages: [{ role: "user", content: "Hi" }] }, { threadId: "t1" });
 */
export function createAgent<
  Tools extends ToolSet = NoKeys,
  Given extends AgentCheckpointer = undefined,
  Context = undefined,
  ContextIn = Context,
  Value = never,
  Ask = ToolQuestion,
  Answer = Approval,
  Keys extends Channels = NoKeys,
  Before = NoKeys,
  After = NoKeys,
  Limited extends Limits | undefined = undefined,
  Names extends string = never,
>(
  options: AgentOptions<Tools, Given, Context, ContextIn, Value, Ask, Answer, Keys, Before, After, Limited, Names>,
): NoInfer<Agent<Tools, Given, Context, ContextIn, Value, Ask, Answer, Keys, Before & After, SpentKey<Limited>>> {
  checkOptions("createAgent", options, OWN_OPTIONS, true);
  return buildAgent((options ?? {}) as never) as never;
}

function buildAgent(options: AnyOptions): unknown {
  const [toolSettings, all] = splitToolSettings(options);
  const {
    checkpointer,
    store,
    cache,
    name,
    migrate,
    leaseMs,
    hooks = [],
    interruptBefore,
    interruptAfter,
    ...own
  } = all;
  const { state, context, ask, answer, beforeModel, afterModel, limits, summarize, ...loop } = own;
  const {
    tools: given = {},
    retry: ownRetry,
    timeout,
    toolRetry,
    toolTimeout,
    onToolError = toErrorText,
    ...call
  } = loop;
  const writes = typeof given === "function" ? new ToolWrites() : undefined;
  const tools = typeof given === "function" ? given(writes?.access as never) : given;
  const setup: ToolSetup = { ...toolSettings, tools };
  checkCount("toolCallConcurrency", setup.toolCallConcurrency);
  const isLogged = hasLoopCallbacks(call) || hasToolCallbacks(setup);
  const callModel = createModelNode(call as never, setup, isLogged);
  const retry = { ...modelRetry, ...ownRetry };
  const { start, before, after } = listSteps(options);
  const asAgent = markAgent(call.model);

  const [entry = "model", ownEntry = "model"] = [before[0]?.name, before.find(({ isOwn }) => isOwn)?.name];
  const onError = async (error: unknown, request: ToolRequest, runtime: Runtime): Promise<unknown> => {
    // The model could do nothing about it.
    if (error instanceof GraphError && error.code === "INVALID_CONTEXT") throw error;
    const failed = toShownCall(request.call);
    const message = await failToolCall(tools, failed, error, await onToolError(error, failed), runtime);
    return new Command({ goto: entry, update: { messages: [message] } });
  };
  const { keys, input } = createKeys(options);
  // The names and the keys are only known at run time.
  const graph = StateGraph.dynamic(keys as never, { input, context } as never) as unknown as UntypedBuilder;
  graph.addNode("model", asAgent(callModel), { retry, timeout, ends: [] });
  const toolPolicies = { retry: toolRetry, timeout: toolTimeout, onError };
  graph.addNode("tools", asAgent(createToolNode(setup, rethrow, writes)), {
    input: toolRequest,
    ask,
    answer,
    ends: [entry],
    ...toolPolicies,
  });
  const addSteps = (
    steps: readonly NamedStep[],
    last: string,
    targets: Record<string, string>,
    atEnd: Fields,
  ): void => {
    for (const [index, { name: node, step, callsModel }] of steps.entries()) {
      const next = steps[index + 1]?.name ?? last;
      const action = asAgent(createStepNode(step, { next, targets, atEnd }));
      graph.addNode(node, action, {
        ask,
        answer,
        ends: [...new Set([next, ...Object.values(targets)])],
        ...(callsModel && { retry }),
      });
    }
  };
  addSteps(start, entry, {}, {});
  // A run that ends before the model must not show the output of an earlier turn.
  addSteps(before, "model", { [END]: END, model: ownEntry }, call.output ? { output: undefined } : {});
  addSteps(after, "dispatch", { [END]: END, model: entry, tools: "dispatch" }, {});
  if (after[0]) graph.addNode("dispatch", () => {}, { ends: [] }).addEdge("model", after[0].name);

  const ownHooks: Hooks[] = [
    ...(isLogged ? [stepLogHooks] : []),
    ...(setup.toolCallConcurrency ? [createConcurrencyHooks()] : []),
  ];
  return graph
    .addEdge(START, start[0]?.name ?? entry)
    .addConditionalEdges(after[0] ? "dispatch" : "model", createToolRouter(setup, "tools", END), ["tools", END])
    .addEdge("tools", entry)
    .compile({
      checkpointer,
      store,
      cache,
      name,
      migrate,
      leaseMs,
      hooks: [ownHooks, hooks].flat(),
      interruptBefore,
      interruptAfter,
    });
}

type UntypedBuilder = Record<
  "addNode" | "addEdge" | "addConditionalEdges" | "compile",
  (...args: unknown[]) => UntypedBuilder
>;

function createKeys({ state = {}, output, limits }: AnyOptions): Record<"keys" | "input", Fields> {
  const taken = ["messages", "output", "spent"].find((key) => key in state);
  if (taken) refuseOption(`An agent's state cannot have '${taken}', which is one of its own keys.`);
  const input = { messages: messages(), ...state };
  return {
    input,
    keys: { ...input, ...(output && { output: lastValue().optional() }), ...(limits && createSpentKey()) },
  };
}

interface NamedStep {
  readonly name: string;
  readonly step: AnyStep;
  /** It comes from `limits` or `summarize`, and no step of the user can skip it. */
  readonly isOwn?: boolean;
  readonly callsModel?: boolean;
}

/** The steps that run once in a turn, before each model call, and after it. */
function listSteps({
  beforeModel,
  afterModel,
  limits,
  summarize,
  model,
}: AnyOptions): Record<"start" | "before" | "after", NamedStep[]> {
  const [start, before, after]: [NamedStep[], NamedStep[], NamedStep[]] = [
    [],
    nameSteps("beforeModel", beforeModel),
    nameSteps("afterModel", afterModel),
  ];
  if (limits) {
    const steps = createLimitSteps(limits);
    start.push({ name: "startLimits", step: steps.start });
    before.push({ name: "checkLimits", step: steps.before, isOwn: true });
    after.unshift({ name: "countSpent", step: steps.after });
  }
  if (summarize) {
    const makeSummary = createSummarizer(summarize, model);
    const step: AnyStep = async (state, runtime) => {
      const made = await makeSummary(state.messages, runtime);
      return (
        made && {
          messages: [made.message],
          ...(limits && { spent: addSpent(state.spent, { tokens: made.usage.totalTokens }) }),
        }
      );
    };
    before.push({ name: "summarize", step, isOwn: true, callsModel: true });
  }
  return { start, before, after };
}

function nameSteps(option: string, steps: unknown = {}): NamedStep[] {
  const isByName = typeof steps === "object" && steps !== null && !Array.isArray(steps);
  const entries = isByName ? Object.entries(steps).filter(([, step]) => step !== undefined) : [];
  if (!isByName || entries.some(([, step]) => typeof step !== "function"))
    refuseOption(`${option} must be an object of functions by name: { guard: (state) => { ... } }.`);
  return entries.map(([name, step]) => ({ name, step }));
}

/** Makes nodes tell tracing that their run is an agent's. A resumed run may begin with any of them. */
function markAgent(model: LanguageModel): <Input>(node: (input: Input, runtime: Runtime) => unknown) => typeof node {
  const { provider, modelId } = typeof model === "string" ? { provider: undefined, modelId: model } : model;
  const note: TraceNote = { type: "agent", provider, modelId };
  return (node) => (input, runtime) => {
    addTraceNote(runtime, note);
    return node(input, runtime);
  };
}

/** Leaves a tool's error to the node's policies. */
function rethrow(error: unknown): never {
  throw error;
}
