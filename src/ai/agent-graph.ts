// Puts an agent's graph together from its options. Its names and keys are only known at run time, so nothing here is typed by them.

import type { LanguageModel, ToolCallPart, ToolSet } from "ai";
import { checkCount } from "../core/errors.js";
import type { Fields } from "../core/freeze.js";
import {
  Command,
  type CompileOptions,
  END,
  GraphError,
  type Hooks,
  lastValue,
  type Runtime,
  START,
  StateGraph,
  TimeoutError,
} from "../index.js";
import { addTraceNote, type TraceNote } from "../tools/trace-notes.js";
import type { AgentOptions, NoKeys } from "./agent-types.js";
import { addSpent, createLimitSteps, createSpentKey, type Limits } from "./limits.js";
import { messages } from "./messages.js";
import type { StreamTarget } from "./model-call.js";
import { createModelNode } from "./model-node.js";
import { checkOptions, refuseOption, TOOL_SETTINGS } from "./options.js";
import { createRethrow, limitToolRetry, modelRetry, unwrapToolError } from "./retry.js";
import { hasLoopCallbacks, stepLogHooks } from "./step-log.js";
import { type AnyStep, createStepNode, type StepPlace } from "./steps.js";
import { createSummarizer } from "./summarize.js";
import { hasToolCallbacks } from "./tool-callbacks.js";
import { createConcurrencyHooks } from "./tool-concurrency.js";
import { toShownCall } from "./tool-input.js";
import { createToolNode, failToolCall } from "./tool-node.js";
import { announceCalls, createToolRouter, type ToolRequest, toolRequest } from "./tool-router.js";
import type { ToolSetup } from "./tool-setup.js";
import { ToolWrites } from "./tool-state.js";
import { toErrorText } from "./version.js";

type Options = AgentOptions<
  ToolSet,
  CompileOptions["checkpointer"],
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
type Builder = Record<"addNode" | "addEdge" | "addConditionalEdges" | "compile", (...args: unknown[]) => Builder>;

interface NamedStep {
  readonly name: string;
  readonly step: AnyStep;
  /** It comes from `limits` or `summarize`, and no step of the user can skip it. */
  readonly isOwn?: boolean;
  readonly retry?: Options["retry"];
}

const COMPILE_OPTIONS = [
  "checkpointer",
  "store",
  "cache",
  "name",
  "migrate",
  "leaseMs",
  "hooks",
  "interruptBefore",
  "interruptAfter",
];

/** The options that bear on the graph, and not on the model node. */
const GRAPH_OPTIONS = [
  ...COMPILE_OPTIONS,
  ...["tools", "state", "context", "inbox", "ask", "answer", "beforeModel", "afterModel", "limits", "summarize"],
  ...["retry", "timeout", "toolRetry", "toolTimeout", "onToolError"],
];

/** The compiled graph for these options. */
export function buildAgent(options: Options): unknown {
  checkOptions("createAgent", options, [...GRAPH_OPTIONS, "output", "prepare", "alwaysStream"], true);
  const { setup, writes } = setUpTools(options);
  const call = pick(options, (name) => !GRAPH_OPTIONS.includes(name) && !TOOL_SETTINGS.includes(name));
  const isLogged = hasLoopCallbacks(call) || hasToolCallbacks(setup);
  const hidesCalls = nameSteps("afterModel", options.afterModel).length > 0;
  const callModel = createModelNode(call as never, setup, { isLogged, hidesCalls, answerSchema: options.answer });
  const { ask, answer, output, timeout, toolRetry, toolTimeout } = options;
  const retry = { ...modelRetry, ...options.retry };
  const { start, before, after } = listSteps(options, retry, { tools: setup.tools, hidesCalls });
  const [entry = "model", ownEntry = "model"] = [before[0]?.name, before.find(({ isOwn }) => isOwn)?.name];

  const graph = createBuilder(options);
  const addNode = (name: string, node: (input: never, runtime: Runtime) => unknown, nodeOptions: Fields): void =>
    void graph.addNode(name, markAsAgent(node, options.model), nodeOptions);
  const addSteps = (steps: readonly NamedStep[], place: StepPlace): void => {
    for (const [index, { name, step, retry }] of steps.entries()) {
      const next = steps[index + 1]?.name ?? place.next;
      const ends = [...new Set([next, ...Object.values(place.targets)])];
      addNode(name, createStepNode(step, { ...place, next }), { ask, answer, retry, ends });
    }
  };
  addNode("model", callModel, { retry, timeout, ends: [] });
  const policies = {
    retry: toolRetry && limitToolRetry(toolRetry),
    timeout: toolTimeout,
    onError: createToolRescue(options, setup.tools, entry),
  };
  addNode("tools", createToolNode(setup, createRethrow(setup.tools), writes), {
    input: toolRequest,
    ask,
    answer,
    ends: [entry],
    ...policies,
  });
  addSteps(start, { next: entry, targets: {} });
  addSteps(before, { next: "model", targets: { [END]: END, model: ownEntry }, output });
  addSteps(after, {
    isAfterModel: true,
    next: "dispatch",
    targets: { [END]: END, model: entry, tools: "dispatch" },
    output,
  });
  const dispatch: AnyStep = (state, runtime) =>
    hidesCalls ? announceCalls(setup, state.messages, runtime) : undefined;
  if (after[0]) graph.addNode("dispatch", dispatch, { ends: [] }).addEdge("model", after[0].name);

  const hooks: Hooks[] = [
    ...(isLogged ? [stepLogHooks] : []),
    ...(setup.toolCallConcurrency ? [createConcurrencyHooks()] : []),
  ];
  return graph
    .addEdge(START, start[0]?.name ?? entry)
    .addConditionalEdges(after[0] ? "dispatch" : "model", createToolRouter(setup, "tools", END), ["tools", END])
    .addEdge("tools", entry)
    .compile({ ...pick(options, (name) => COMPILE_OPTIONS.includes(name)), hooks: hooks.concat(options.hooks ?? []) });
}

function setUpTools(options: Options): { setup: ToolSetup; writes: ToolWrites | undefined } {
  const { tools = {} } = options;
  const writes = typeof tools === "function" ? new ToolWrites() : undefined;
  const settings = pick(options, (name) => TOOL_SETTINGS.includes(name));
  checkCount("toolCallConcurrency", settings.toolCallConcurrency);
  return {
    writes,
    setup: { ...settings, tools: typeof tools === "function" ? tools(writes?.access as never) : tools },
  };
}

function createBuilder({ state = {}, output, limits, context, inbox }: Options): Builder {
  const taken = ["messages", "output", "spent"].find((key) => key in state);
  if (taken) refuseOption(`An agent's state cannot have '${taken}', which is one of its own keys. Rename it.`);
  const input = { messages: messages(), ...state };
  const keys = { ...input, ...(output && { output: lastValue().optional() }), ...(limits && createSpentKey()) };
  return StateGraph.dynamic(keys as never, { input, context, inbox } as never) as never;
}

/** The steps that run once in a turn, before each model call, and after it. */
function listSteps(
  options: Options,
  retry: Options["retry"],
  target: Omit<StreamTarget, "messageId">,
): Record<"start" | "before" | "after", NamedStep[]> {
  const { limits, summarize } = options;
  const start: NamedStep[] = [];
  const [before, after] = [nameSteps("beforeModel", options.beforeModel), nameSteps("afterModel", options.afterModel)];
  if (limits) {
    const steps = createLimitSteps(limits, target);
    start.push({ name: "startLimits", step: steps.start });
    before.push({ name: "checkLimits", step: steps.before, isOwn: true });
    after.unshift({ name: "countSpent", step: steps.after });
  }
  if (summarize) {
    const makeSummary = createSummarizer(summarize, options);
    const step: AnyStep = async (state, runtime) => {
      const made = await makeSummary(state.messages, runtime);
      if (!made) return undefined;
      return {
        messages: made.messages,
        ...(limits && { spent: addSpent(state.spent, { tokens: made.usage.totalTokens }) }),
      };
    };
    before.push({ name: "summarize", step, isOwn: true, retry });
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

/** The `onError` of the tool node. It tells the model of an error that retries have not mended, or of a timeout. */
function createToolRescue(
  { onToolError = describeToolError }: Options,
  tools: ToolSet,
  goto: string,
): (error: unknown, request: ToolRequest, runtime: Runtime) => Promise<unknown> {
  return async (thrown, request, runtime) => {
    const error = unwrapToolError(thrown);
    // The model could do nothing about it.
    if (error instanceof GraphError && error.code === "INVALID_CONTEXT") throw error;
    const call = toShownCall(request.call);
    const message = await failToolCall(tools, call, error, await onToolError(error, call), runtime);
    return new Command({ goto, update: { messages: [message] } });
  };
}

/** The error of a timeout names the node, and speaks to the developer. */
function describeToolError(error: unknown, { toolName }: ToolCallPart): string {
  return error instanceof TimeoutError
    ? `The tool '${toolName}' timed out. It may have had its effect.`
    : toErrorText(error);
}

/** Has a node tell tracing that its run is an agent's. A resumed run may begin with any node. */
function markAsAgent<Input>(node: (input: Input, runtime: Runtime) => unknown, model: LanguageModel): typeof node {
  const { provider, modelId } = typeof model === "string" ? { provider: undefined, modelId: model } : model;
  const note: TraceNote = { type: "agent", provider, modelId };
  return (input, runtime) => {
    addTraceNote(runtime, note);
    return node(input, runtime);
  };
}

function pick(options: object, isWanted: (name: string) => boolean): Fields {
  return Object.fromEntries(Object.entries(options).filter(([name]) => isWanted(name)));
}
