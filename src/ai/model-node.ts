import {
  asSchema,
  generateText,
  jsonSchema,
  type ModelMessage,
  type Output,
  type StepResult,
  streamText,
  type Tool,
  type ToolModelMessage,
  type ToolSet,
} from "ai";
import type { MaybePromise } from "../core/promise.js";
import { GraphError, type Runtime } from "../index.js";
import { getErrorText } from "../tools/run-call.js";
import { createToolMessage, getToolCalls } from "./calls.js";
import { type EventBody, pickCallFields, toEventBody } from "./events.js";
import { createMessageId } from "./ids.js";
import { type Message, markValid, type NewMessage } from "./messages.js";
import { repairConversation } from "./repair.js";

type GenerateOptions = Parameters<typeof generateText<ToolSet>>[0];
type EmitEvent = (event: EventBody, messageId?: string) => MaybePromise<void>;

/** The options of `generateText` that the graph takes over, and what stands in for each. */
const TAKEN_OVER = {
  prompt: "system",
  messages: "the state's messages, or prepare",
  experimental_output: "output",
  prepareStep: "prepare",
  experimental_prepareStep: "prepare",
  stopWhen: "the run's recursionLimit",
  maxRetries: "retry: { maxAttempts }",
  abortSignal: "the run's signal",
  toolApproval: "each tool's needsApproval",
};

/** The options of the AI SDK's `generateText`, less those that the graph takes over. */
export type ModelSettings = Omit<GenerateOptions, keyof typeof TAKEN_OVER | "tools" | "output">;

/** Any state with a conversation. */
export interface MessagesState {
  readonly messages: readonly Message[];
}

/** The options of {@link modelNode}. */
export interface ModelOptions<State = MessagesState, Context = unknown, Value = never>
  extends Omit<ModelSettings, "system"> {
  /** The tools that the model may call. This node only offers them: the tool node runs them. */
  readonly tools?: ToolSet | undefined;
  /** The system prompt. It is not stored in the state. */
  readonly system?:
    | GenerateOptions["system"]
    | ((state: State, runtime: Runtime<Context>) => MaybePromise<GenerateOptions["system"]>);
  /** What the last answer must be, such as `Output.object({ schema })`. It is written to the key `output`. */
  readonly output?: Output.Output<Value> | undefined;
  /** Changes one call: its model, its settings, or the messages that the model sees. The state keeps them all. */
  readonly prepare?:
    | ((
        state: State,
        runtime: Runtime<Context>,
      ) => MaybePromise<(Partial<ModelSettings> & { messages?: readonly ModelMessage[] }) | undefined>)
    | undefined;
  /** Streams from the provider even while nobody reads the `messages` stream mode, as an idle timeout needs. */
  readonly alwaysStream?: boolean | undefined;
}

/** What a model node writes. */
export type ModelUpdate<Value> = [Value] extends [never]
  ? { messages: NewMessage[] }
  : { messages: NewMessage[]; output: Value | undefined };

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
  checkModelOptions(options);
  const { tools = {}, system, prepare, alwaysStream, ...settings } = options;
  const offered = Object.fromEntries(Object.entries(tools).map(([name, tool]) => [name, toDeclaredTool(tool)]));
  const isObserved = [settings, ...Object.values(tools)].flatMap(Object.keys).some((key) => OBSERVERS.test(key));
  return async (state, runtime) => {
    const id = createMessageId(runtime);
    const changes = await prepare?.(state, runtime);
    const { prompt, repairs } = repairConversation(state.messages);
    const call = {
      ...settings,
      system: typeof system === "function" ? await system(state, runtime) : system,
      ...changes,
      ...(changes?.messages
        ? { messages: repairConversation(changes.messages as Message[]).prompt }
        : isObserved
          ? { messages: prompt }
          : skipValidation(prompt)),
      tools: offered,
      maxRetries: 0,
      abortSignal: runtime.signal,
    } as GenerateOptions;
    const streams = alwaysStream || runtime.isStreamed("messages");
    const emit: EmitEvent = (event, messageId = id) => runtime.emitMessage({ ...event, messageId });
    const result = streams ? await streamAnswer(call, emit) : await generateText(call);
    const step = (await result.steps).at(-1);
    if (!step) throw new Error("The model gave no answer.");
    const answer = getAssistantMessage(step);
    const output = settings.output && { output: getToolCalls(answer).length === 0 ? await result.output : undefined };
    await emit({ type: "finish-step", finishReason: step.finishReason, usage: step.usage });
    const rejections = await rejectUnusableCalls(step, answer, `${id}.refused`, emit);
    return { messages: [...repairs, markValid({ ...answer, id }), ...rejections], ...output } as ModelUpdate<Value>;
  };
}

function checkModelOptions(options: Pick<ModelOptions<never, never, unknown>, "model" | "output" | "tools">): void {
  const { model, output, tools } = options;
  const refuse = (message: string): never => {
    throw new GraphError("INVALID_OPTION", message);
  };
  if (typeof model !== "string" && !model?.specificationVersion)
    refuse("model must be a language model of the AI SDK.");
  if (output && !output.parseCompleteOutput) refuse("output must be one of the AI SDK's: Output.object({ schema }).");
  if (Array.isArray(tools)) refuse("tools must be an object of the AI SDK's tools by name, not a list.");
  for (const [name, instead] of Object.entries(TAKEN_OVER))
    if (name in options) refuse(`${name} is not an option here. Use ${instead}.`);
}

/**
 * A tool as the model sees it. The AI SDK can neither run it nor parse its input, so the conversation keeps what the
 * model wrote, and the tool node parses that once.
 */
function toDeclaredTool({ execute, needsApproval, ...tool }: Tool): Tool {
  const schema = asSchema(tool.inputSchema);
  return { ...tool, inputSchema: jsonSchema(() => schema.jsonSchema) } as Tool;
}

/** The settings and tool hooks that are shown a call's `messages`, rather than those of its step. */
const OBSERVERS = /telemetry|repairToolCall|onStart|onInput/i;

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
    prepareStep: () => ({ messages: prompt }),
  };
}

async function streamAnswer(call: GenerateOptions, emit: EmitEvent) {
  // Errors come as parts. Without a handler the AI SDK would print them too.
  const result = streamText({ ...(call as Parameters<typeof streamText<ToolSet>>[0]), onError: () => {} });
  for await (const part of result.fullStream) {
    if (part.type === "error") throw part.error;
    const event = toEventBody(part);
    if (event) await emit(event);
  }
  call.abortSignal?.throwIfAborted();
  return result;
}

function getAssistantMessage({ response, finishReason, rawFinishReason }: StepResult<ToolSet>): ModelMessage {
  if (finishReason === "error") throw new Error(`The model broke off its answer (${rawFinishReason ?? "error"}).`);
  return response.messages.find(({ role }) => role === "assistant") ?? { role: "assistant", content: [] };
}

/** Answers the calls that must not run: those that the AI SDK could not read, and all in an answer that was cut short. */
async function rejectUnusableCalls(
  { toolCalls, finishReason }: StepResult<ToolSet>,
  answer: ModelMessage,
  id: string,
  emit: EmitEvent,
): Promise<NewMessage[]> {
  const isCut = finishReason === "length" || finishReason === "content-filter";
  const content: ToolModelMessage["content"] = [];
  for (const call of getToolCalls(answer)) {
    const unread = toolCalls.find(({ toolCallId, invalid }) => invalid && toolCallId === call.toolCallId);
    if (!isCut && !unread) continue;
    const error = isCut ? `Not run, since the answer was cut short (${finishReason}).` : getErrorText(unread?.error);
    content.push(...createToolMessage(call, { type: "error-text", value: error }).content);
    await emit({ type: "tool-error", ...pickCallFields(call), error }, id);
  }
  return content.length > 0 ? [{ role: "tool", content, id }] : [];
}
