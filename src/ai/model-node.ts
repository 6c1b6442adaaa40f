import { asSchema, type ModelMessage, type Output, type ToolSet } from "ai";
import { checkTime } from "../core/errors.js";
import { type Fields, isPlainObject } from "../core/freeze.js";
import type { MaybePromise } from "../core/promise.js";
import type { Runtime, Schema } from "../index.js";
import { addTraceNote } from "../tools/trace-notes.js";
import { settleCalls, toAnswer } from "./answer.js";
import { getToolCalls } from "./calls.js";
import { addClientResults } from "./client-results.js";
import { createMessageId } from "./ids.js";
import { type Message, type MessageRemoval, type NewMessage, removeMessage } from "./messages.js";
import { generateAnswer, type Step, streamAnswer } from "./model-call.js";
import {
  type Absent,
  checkOptions,
  type GenerateOptions,
  type ModelSettings,
  refuseOption,
  type ToolSettingName,
} from "./options.js";
import { toPrompt } from "./prompt.js";
import { listAwaitedProviderCalls } from "./provider-calls.js";
import { repairConversation } from "./repair.js";
import { findStepLog } from "./step-log.js";
import { InputRecorder } from "./tool-input.js";
import { checkTools, findToolContext, type ToolSetup } from "./tool-setup.js";
import { toUsage } from "./usage.js";
import { isVersion7 } from "./version.js";

/** Any state with a conversation. */
export interface MessagesState {
  readonly messages: readonly Message[];
}

/** What `prepare` may change for one call. To change the tools, choose among them with `activeTools`. */
export interface CallChanges extends Partial<ModelSettings>, Absent<ToolSettingName | "tools" | "output"> {
  /** The messages that the model sees. */
  readonly messages?: readonly ModelMessage[] | undefined;
  /** The AI SDK's time limit for the call, in milliseconds. */
  readonly timeout?: number | undefined;
}

/** The options that {@link modelNode} and an agent share. */
export interface CallOptions<State, Context, Value> extends Omit<ModelSettings, "system">, Absent<"messages"> {
  /** The system prompt. It is not stored in the state. */
  readonly system?:
    | GenerateOptions["system"]
    | ((state: State, runtime: Runtime<Context>) => MaybePromise<GenerateOptions["system"]>);
  /** What the last answer must be, such as `Output.object({ schema })`. It is written to the key `output`. */
  readonly output?: Output.Output<Value> | undefined;
  /** Changes one call: its model, its settings, or the messages that the model sees. The state keeps them all. */
  readonly prepare?: ((state: State, runtime: Runtime<Context>) => MaybePromise<CallChanges | undefined>) | undefined;
  /** Streams from the provider even while nobody reads the `messages` stream mode, as an idle timeout needs. */
  readonly alwaysStream?: boolean | undefined;
}

/** The options of {@link modelNode}. */
export interface ModelOptions<State = MessagesState, Context = unknown, Value = never>
  extends CallOptions<State, Context, Value>,
    Absent<ToolSettingName>,
    Pick<CallChanges, "timeout"> {
  /** The tools that the model may call. This node only offers them: the tool node runs them. */
  readonly tools?: ToolSet | undefined;
}

/** What a model node writes. */
export type ModelUpdate<Value> = [Value] extends [never]
  ? { messages: (NewMessage | MessageRemoval)[] }
  : { messages: (NewMessage | MessageRemoval)[]; output: Value | undefined };

/**
 * A node that calls a model once with the conversation, and appends its answer. The AI SDK's own retries are off, so
 * give the node a policy: `{ retry: modelRetry }`.
 *
 * @example
 * new StateGraph({ messages: messages() }).addNode("model", modelNode({ model, tools }), { retry: modelRetry });
 */
export function modelNode<State extends MessagesState = MessagesState, Context = unknown, Value = never>(
  options: ModelOptions<State, Context, Value>,
): (state: State, runtime: Runtime<Context>) => Promise<ModelUpdate<NoInfer<Value>>> {
  checkOptions("modelNode", options, ["tools", "output", "prepare", "alwaysStream", "timeout"]);
  checkTime("The timeout of modelNode", options?.timeout);
  const { tools = {}, ...rest } = options ?? {};
  return createModelNode(
    rest as CallOptions<MessagesState, unknown, unknown>,
    { tools },
    { isLogged: false, hidesCalls: false },
  ) as never;
}

/** The model node for options that have been checked. With `isLogged`, its callbacks go through the run's log. */
export function createModelNode(
  options: CallOptions<MessagesState, unknown, unknown>,
  setup: ToolSetup,
  {
    isLogged,
    hidesCalls,
    answerSchema,
  }: { readonly isLogged: boolean; readonly hidesCalls: boolean; readonly answerSchema?: Schema | undefined },
): (state: MessagesState, runtime: Runtime) => Promise<Fields> {
  const { prepare, alwaysStream, output, ...given } = options;
  const { model } = given;
  if (typeof model !== "string" && !model?.specificationVersion)
    refuseOption("model must be a language model of the AI SDK.");
  if (output && !output.parseCompleteOutput)
    refuseOption("output must be one of the AI SDK's: Output.object({ schema }).");
  const { tools } = setup;
  checkTools(tools);
  const settings = applyChanges({}, given);
  const offerTools = createToolOffer(setup);
  const isObserved = [settings, ...Object.values(tools)].some(hasObserver);

  return async (state, runtime) => {
    const id = createMessageId(runtime);
    const outdated = findOutdatedAnswer(state.messages, id);
    const kept = outdated ? state.messages.filter((message) => message !== outdated) : state.messages;
    const messages = await addClientResults(kept, tools, answerSchema);
    const shown = messages === state.messages ? state : { ...state, messages };
    const { messages: chosen, ...changes } = (await prepare?.(shown, runtime)) ?? {};
    if (prepare) checkOptions("What prepare returns", changes, ["timeout"]);
    const { repaired, repairs } = repairConversation(shown.messages);
    const prompt = toPrompt(chosen ? repairConversation(chosen as Message[]).repaired : repaired);
    if (prompt.length === 0)
      throw new Error(
        "There is no message to answer. Pass one as input, or give the graph around it a 'messages' key.",
      );
    const changed = applyChanges(settings, changes);
    const [inputs, parser] = [new InputRecorder(), output && deferParsing(output)];
    const plain = {
      ...changed,
      system: typeof changed.system === "function" ? await changed.system(shown, runtime) : changed.system,
      ...(chosen || isObserved || hasObserver(changes) || isVersion7() ? { messages: prompt } : skipValidation(prompt)),
      ...offerTools(inputs, runtime),
      output: parser?.output,
      maxRetries: 0,
      abortSignal: runtime.signal,
    } as GenerateOptions;
    const call = (isLogged && (await findStepLog()?.startStep(plain))) || plain;
    const streams = alwaysStream || runtime.isStreamed("messages");
    const step = await (streams
      ? streamAnswer(call, { messageId: id, tools, hidesCalls }, runtime)
      : generateAnswer(call));

    const { finishReason, usage } = step;
    addTraceNote(runtime, { type: "answer", finishReason, ...toUsage(usage) });
    const answer = toAnswer(step, inputs, id);
    const isLast = (): boolean =>
      getToolCalls(answer).length === 0 && listAwaitedProviderCalls([...prompt, answer], tools).length === 0;
    const parsed = parser && { output: isLast() ? await parser.parse(step) : undefined };
    await runtime.emitMessage({ type: "finish-step", finishReason, usage, messageId: id });
    const settled = await settleCalls(step, answer, { messageId: id, tools, hidesCalls }, runtime);
    return { messages: [...(outdated ? [removeMessage(outdated.id)] : []), ...repairs, answer, ...settled], ...parsed };
  };
}

/** The stopped answer that this call replaces, if an edit has moved it into the state. New input keeps it. */
function findOutdatedAnswer(messages: readonly Message[], id: string): Message | undefined {
  const answer = messages.findLast(({ role }) => role === "assistant");
  return answer?.incomplete && (answer.id === id || answer === messages.at(-1)) ? answer : undefined;
}

/** Lays changes over settings as `prepareStep` does: `undefined` changes nothing, and `providerOptions` are merged. */
function applyChanges(settings: Fields, { instructions, ...changes }: Fields): Fields {
  const all = { ...settings };
  for (const [name, value] of Object.entries({ ...changes, system: instructions ?? changes.system }))
    if (value !== undefined) all[name] = name === "providerOptions" ? mergeDeeply(all[name], value) : value;
  return all;
}

function mergeDeeply(base: unknown, changes: unknown): unknown {
  if (!isPlainObject(base) || !isPlainObject(changes)) return changes === undefined ? base : changes;
  const names = Object.keys({ ...base, ...changes });
  return Object.fromEntries(names.map((name) => [name, mergeDeeply(base[name], changes[name])]));
}

/** Gives the options that offer the tools to one call. The AI SDK parses and repairs their calls, but cannot run them. */
function createToolOffer(setup: ToolSetup): (inputs: InputRecorder, runtime: Runtime) => Fields {
  const { tools, experimental_refineToolInput: refinements = {}, toolCallConcurrency, ...passed } = setup;
  const declared = Object.entries(tools).map(([name, given]) => {
    const { execute, needsApproval, ...tool } = given;
    // For a tool that the provider runs, the AI SDK puts the question into the answer, as a provider would.
    const isHosted = given.type === "provider" && !execute && Object(given).isProviderExecuted !== false;
    return { name, tool: isHosted ? given : tool, schema: asSchema(given.inputSchema) };
  });
  return (inputs, runtime) => {
    const offered = declared.map(({ name, tool, schema }) => [
      name,
      { ...tool, inputSchema: inputs.watchSchema(schema) },
    ]);
    const both = { ...passed, tools: Object.fromEntries(offered) };
    if (!isVersion7()) return { ...both, experimental_context: setup.experimental_context ?? runtime.context };
    const contexts = declared.map(({ name }) => [name, findToolContext(setup, name, runtime)]);
    const watched = Object.entries(refinements).map(([name, refine]) => [
      name,
      refine && inputs.watchRefinement(refine),
    ]);
    return {
      ...both,
      toolsContext: Object.fromEntries(contexts),
      experimental_refineToolInput: Object.fromEntries(watched),
    };
  };
}

/** The AI SDK would parse every answer, since each is the last of its loop. This leaves that for later. */
function deferParsing(output: Output.Output<unknown>): {
  output: Output.Output<unknown>;
  parse(step: Step): Promise<unknown>;
} {
  // Version 7 may choose another text than the step's.
  let chosen: string | undefined;
  const parseCompleteOutput = async ({ text }: { text: string }): Promise<void> => {
    chosen = text;
  };
  return {
    output: Object.assign(Object.create(output), { parseCompleteOutput }),
    parse: ({ text, response, usage, finishReason }) =>
      output.parseCompleteOutput({ text: chosen ?? text }, { response, usage, finishReason }).catch((cause) => {
        if (finishReason !== "length") throw cause;
        throw new Error("The token limit cut the answer short, so it does not fit the output. Raise maxOutputTokens.", {
          cause,
        });
      }),
  };
}

/** Whether settings or a tool have a function that is shown a call's `messages`, rather than those of its step. */
function hasObserver(options: object): boolean {
  return Object.keys(options).some((key) => /telemetry|repairToolCall|onStart|onInput/i.test(key));
}

/**
 * Version 6 of the AI SDK validates a call's `messages` anew each time, which costs more than all else, and the channel
 * has done it once. So `messages` holds only the last user message and any system message, which the AI SDK may refuse,
 * and `prepareStep` supplies the whole prompt.
 */
function skipValidation(prompt: ModelMessage[]): Pick<GenerateOptions, "messages" | "prepareStep"> {
  const request = prompt.findLast(({ role }) => role === "user");
  if (!request) return { messages: prompt };
  return {
    messages: [...prompt.filter(({ role }) => role === "system"), request],
    prepareStep: () => ({ messages: prompt.map(toUnfrozen) }),
  };
}

const unfrozen = new WeakMap<ModelMessage, ModelMessage>();

/** At each call the AI SDK filters the content of every message, which is slow on a frozen list. */
function toUnfrozen(message: ModelMessage): ModelMessage {
  let copy = unfrozen.get(message);
  if (!copy) {
    const { role, content, providerOptions } = message;
    copy = { role, content: typeof content === "string" ? content : [...content] } as ModelMessage;
    if (providerOptions) copy.providerOptions = providerOptions;
    unfrozen.set(message, copy);
  }
  return copy;
}
