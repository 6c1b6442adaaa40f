// A language model for the AI SDK, written to version 3 of its provider specification, which SDK 6 and 7 both take. Its
// types say only what it uses, so that neither this file nor its declarations need the package `ai`.
import { checkOption, GraphError } from "../core/errors.js";
import { isPlainObject } from "../core/freeze.js";
import { checkKeys } from "../core/suggest.js";

/** A part of a message, as a model is sent it. */
export type PromptPart =
  | { readonly type: "text" | "reasoning"; readonly text: string }
  | { readonly type: "tool-call"; readonly toolCallId: string; readonly toolName: string; readonly input: unknown }
  | {
      readonly type: "tool-result";
      readonly toolCallId: string;
      readonly toolName: string;
      readonly output: { readonly type: string; readonly value?: unknown };
    }
  | { readonly type: "file" | "tool-approval-response" | "reasoning-file" | "custom" };

/** What a model is sent: the system prompt and the conversation. */
export type ModelPrompt = readonly (
  | { readonly role: "system"; readonly content: string }
  | { readonly role: "user" | "assistant" | "tool"; readonly content: readonly PromptPart[] }
)[];

/** One call of a model. It also has the SDK's other options, such as `temperature`. */
export interface ModelCall {
  readonly prompt: ModelPrompt;
  readonly tools?: readonly { readonly name: string }[] | undefined;
  readonly abortSignal?: AbortSignal | undefined;
}

/** A call of a tool. An `input` that is a string is sent as it is, so it can be malformed JSON. */
export interface ScriptedToolCall {
  readonly tool: string;
  readonly input?: unknown;
  readonly id?: string | undefined;
}

/** An answer in full. */
export interface ScriptedAnswer {
  readonly text?: string | undefined;
  /** Sent as JSON text, for a call with an `output` schema. */
  readonly object?: unknown;
  readonly reasoning?: string | undefined;
  readonly toolCalls?: readonly ScriptedToolCall[] | undefined;
  /** By default, it has used no tokens. */
  readonly usage?:
    | { readonly inputTokens?: number | undefined; readonly outputTokens?: number | undefined }
    | undefined;
  readonly finishReason?: FinishReason["unified"] | undefined;
}

/** A text, one or several calls of tools, an answer in full, or an error to throw. */
export type ScriptedReply = string | ScriptedToolCall | readonly ScriptedToolCall[] | ScriptedAnswer | Error;

/** Makes a reply from what the model is sent. */
export type ReplyFunction = (prompt: ModelPrompt, call: ModelCall) => ScriptedReply | PromiseLike<ScriptedReply>;

/** A model that follows a script. It fits wherever the AI SDK takes a `LanguageModel`. */
export interface ScriptedModel {
  readonly specificationVersion: "v3";
  readonly provider: string;
  readonly modelId: string;
  readonly supportedUrls: Record<string, RegExp[]>;
  /** All its calls so far, streamed or not. */
  readonly calls: ModelCall[];
  /** Those that were not streamed, and those that were, under the names that the SDK's own mocks have for them. */
  readonly doGenerateCalls: ModelCall[];
  readonly doStreamCalls: ModelCall[];
  doGenerate(call: ModelCall): Promise<Generated>;
  doStream(call: ModelCall): Promise<{ stream: ReadableStream<StreamPart> }>;
}

type Content =
  | { type: "text"; text: string }
  | { type: "reasoning"; text: string }
  | { type: "tool-call"; toolCallId: string; toolName: string; input: string };

interface FinishReason {
  unified: "stop" | "length" | "content-filter" | "tool-calls" | "error" | "other";
  raw: string;
}

interface Generated {
  content: Content[];
  finishReason: FinishReason;
  usage: {
    inputTokens: Record<"total" | "noCache" | "cacheRead" | "cacheWrite", number>;
    outputTokens: Record<"total" | "text" | "reasoning", number>;
  };
  warnings: never[];
}

type StreamPart =
  | { type: `${"text" | "reasoning"}-${"start" | "end"}`; id: string }
  | { type: `${"text" | "reasoning"}-delta`; id: string; delta: string }
  | Extract<Content, { type: "tool-call" }>
  | ({ type: "finish" } & Pick<Generated, "finishReason" | "usage">);

/**
 * A model for the AI SDK that gives these replies in turn, or what one function says each time. Streamed, it gives a text
 * word by word. It needs no network.
 *
 * @example
 * const model = scriptedModel([{ tool: "weather", input: { city: "Oslo" } }, "It rains in Oslo."]);
 */
export function scriptedModel(script: readonly (ScriptedReply | ReplyFunction)[] | ReplyFunction): ScriptedModel {
  checkOption(
    "The script",
    script ?? null,
    Array.isArray(script) || typeof script === "function",
    "a list of replies, or a function",
  );
  const replies = typeof script === "function" ? [] : [...script];
  for (const reply of replies) if (typeof reply !== "function" && !(reply instanceof Error)) toAnswer(reply);
  let count = 0;
  const generate = async (call: ModelCall, kind: ModelCall[]): Promise<Generated> => {
    call.abortSignal?.throwIfAborted();
    for (const calls of [model.calls, kind]) calls.push(call);
    const next = typeof script === "function" ? script : replies[count++];
    if (next === undefined)
      throw new GraphError(
        "LIMIT_REACHED",
        `The scripted model has no reply for call ${count}: its script has ${replies.length}. Add one.`,
      );
    const reply = typeof next === "function" ? await next(call.prompt, call) : next;
    if (reply instanceof Error) throw reply;
    return toGenerated(toAnswer(reply), call.prompt);
  };
  const model: ScriptedModel = {
    specificationVersion: "v3",
    provider: "stepgraph",
    modelId: "scripted",
    // The SDK would download a file whose URL the model does not take.
    supportedUrls: { "*": [/./] },
    calls: [],
    doGenerateCalls: [],
    doStreamCalls: [],
    doGenerate: (call) => generate(call, model.doGenerateCalls),
    doStream: async (call) => ({ stream: toStream(await generate(call, model.doStreamCalls)) }),
  };
  return model;
}

function toAnswer(reply: Exclude<ScriptedReply, Error>): ScriptedAnswer {
  if (typeof reply === "string") return { text: reply };
  const isValid = Array.isArray(reply) || isPlainObject(reply);
  checkOption(
    "A reply",
    reply ?? null,
    isValid,
    "a text, { tool, input }, a list of those, { text, toolCalls } or an Error",
  );
  const answer: ScriptedAnswer =
    Array.isArray(reply) || "tool" in reply ? { toolCalls: Object([reply].flat()) } : Object(reply);
  checkKeys("A reply", answer, ["text", "object", "reasoning", "toolCalls", "usage", "finishReason"]);
  for (const call of answer.toolCalls ?? []) {
    checkOption("A call of a tool", call ?? null, typeof call?.tool === "string", "an object such as { tool, input }");
    checkKeys("A call of a tool", call, ["tool", "input", "id"]);
  }
  return answer;
}

function toGenerated(answer: ScriptedAnswer, prompt: ModelPrompt): Generated {
  const { object, text = JSON.stringify(object), reasoning, toolCalls = [], usage } = answer;
  const { finishReason = toolCalls.length > 0 ? "tool-calls" : "stop" } = answer;
  const { inputTokens = 0, outputTokens = 0 } = usage ?? {};
  const content: Content[] = toolCalls.map(({ tool, input = {}, id }, index) => ({
    type: "tool-call",
    toolCallId: id ?? createCallId(prompt, index),
    toolName: tool,
    input: typeof input === "string" ? input : JSON.stringify(input),
  }));
  if (text !== undefined) content.unshift({ type: "text", text });
  if (reasoning !== undefined) content.unshift({ type: "reasoning", text: reasoning });
  return {
    content,
    finishReason: { unified: finishReason, raw: finishReason },
    usage: {
      inputTokens: { total: inputTokens, noCache: inputTokens, cacheRead: 0, cacheWrite: 0 },
      outputTokens: { total: outputTokens, text: outputTokens, reasoning: 0 },
    },
    warnings: [],
  };
}

/** It follows from the prompt, so it is the same in every process. A conversation that was cut short may have it already. */
function createCallId(prompt: ModelPrompt, index: number): string {
  const isTaken = (id: string): boolean =>
    prompt.some(
      ({ role, content }) =>
        role === "assistant" && content.some((part) => part.type === "tool-call" && part.toolCallId === id),
    );
  let turn = prompt.length;
  while (isTaken(`call-${turn}-${index}`)) turn++;
  return `call-${turn}-${index}`;
}

function toStream({ content, finishReason, usage }: Generated): ReadableStream<StreamPart> {
  const split = (part: Content, index: number): StreamPart[] => {
    if (part.type === "tool-call") return [part];
    const [{ type, text }, id] = [part, String(index)];
    const words = text.split(/(?<= )/).map((delta): StreamPart => ({ type: `${type}-delta`, id, delta }));
    return [{ type: `${type}-start`, id }, ...words, { type: `${type}-end`, id }];
  };
  return new ReadableStream({
    start(controller) {
      for (const part of content.flatMap(split)) controller.enqueue(part);
      controller.enqueue({ type: "finish", finishReason, usage });
      controller.close();
    },
  });
}
