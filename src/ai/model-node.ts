import {
  asSchema,
  generateText,
  jsonSchema,
  type ModelMessage,
  type Output,
  type StepResult,
  streamText,
  type Tool,
  type ToolSet,
} from "ai";
import { GraphError, type Runtime } from "../index.js";
import { answeredIn, callsIn, closeOpenCalls, resultOf } from "./calls.js";
import { type EventBody, eventOf } from "./events.js";
import { nextMessageId } from "./ids.js";
import type { Message, NewMessage } from "./messages.js";

type Call = Parameters<typeof generateText<ToolSet>>[0];
type Maybe<T> = T | Promise<T>;

/** The options of `generateText` that the graph takes over, and what stands in for each. */
const TAKEN_OVER = {
  prompt: "system",
  messages: "the state's messages, or prepare",
  experimental_output: "output",
  stopWhen: "the run's recursionLimit",
  maxRetries: "retry: { maxAttempts }",
  abortSignal: "the run's signal",
  toolApproval: "each tool's needsApproval",
};

/** The options of the AI SDK's `generateText`, less those that the graph takes over. */
export type ModelSettings = Omit<Call, keyof typeof TAKEN_OVER | "tools" | "output">;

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
  readonly system?: Call["system"] | ((state: State, runtime: Runtime<Context>) => Maybe<Call["system"]>);
  /** What the last answer must be, such as `Output.object({ schema })`. It is written to the key `output`. */
  readonly output?: Output.Output<Value> | undefined;
  /** Changes one call: its model, its settings, or the messages that the model sees. The state keeps them all. */
  readonly prepare?:
    | ((
        state: State,
        runtime: Runtime<Context>,
      ) => Maybe<(Partial<ModelSettings> & { messages?: readonly ModelMessage[] }) | undefined>)
    | undefined;
  /** Whether to stream from the provider. Default: only while the `messages` stream mode is read. */
  readonly stream?: boolean | undefined;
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
  checkOptions(options);
  const { tools = {}, system, prepare, stream, ...settings } = options;
  const offered = Object.fromEntries(Object.entries(tools).map(([name, tool]) => [name, offer(tool)]));
  return async (state, runtime) => {
    const id = nextMessageId(runtime);
    const changes = await prepare?.(state, runtime);
    const { prompt, repairs } = closeOpenCalls(state.messages);
    const call = {
      ...settings,
      system: typeof system === "function" ? await system(state, runtime) : system,
      ...changes,
      messages: changes?.messages ? closeOpenCalls(changes.messages as Message[]).prompt : prompt,
      tools: offered,
      maxRetries: 0,
      abortSignal: runtime.signal,
    } as Call;
    const result =
      (stream ?? (runtime as { isStreamed?(mode: string): boolean }).isStreamed?.("messages") ?? true)
        ? await streamed(call, (event) => runtime.emitMessage({ ...event, messageId: id }))
        : await generateText(call);
    const messages = [...repairs, ...answerOf((await result.steps).at(-1)!, id)];
    if (!settings.output) return { messages } as ModelUpdate<Value>;
    const isLast = callsIn(messages[repairs.length]).length === 0;
    return { messages, output: isLast ? await result.output : undefined } as ModelUpdate<Value>;
  };
}

function checkOptions(options: Pick<ModelOptions<never, never, unknown>, "model" | "output" | "tools">): void {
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
function offer({ execute, needsApproval, ...tool }: Tool): Tool {
  const schema = asSchema(tool.inputSchema);
  return { ...tool, inputSchema: jsonSchema(() => schema.jsonSchema) } as Tool;
}

async function streamed(call: Call, emit: (event: EventBody) => Maybe<void>) {
  // Errors come as parts. Without a handler the AI SDK would print them too.
  const result = streamText({ ...(call as Parameters<typeof streamText<ToolSet>>[0]), onError: () => {} });
  for await (const part of result.fullStream) {
    if (part.type === "error") throw part.error;
    const event = eventOf(part);
    if (event) await emit(event);
  }
  call.abortSignal?.throwIfAborted();
  return result;
}

/** The model's message, and the results of those of its calls that must not run. */
function answerOf({ response, finishReason }: StepResult<ToolSet>, id: string): NewMessage[] {
  const answer = response.messages.find(({ role }) => role === "assistant") ?? { role: "assistant", content: [] };
  const results = response.messages.filter(({ role }) => role === "tool");
  if (finishReason !== "stop" && finishReason !== "tool-calls") {
    const answered = results.flatMap(answeredIn);
    const value = `This call was not run, since the answer was cut short (${finishReason}).`;
    for (const call of callsIn(answer))
      if (!answered.includes(call.toolCallId)) results.push(resultOf(call, { type: "error-text", value }));
  }
  return [{ ...answer, id }, ...results];
}
