import { BaseCallbackHandler, type HandleLLMNewTokenCallbackFields } from "@langchain/core/callbacks/base";
import { AIMessageChunk, BaseMessage, HumanMessage } from "@langchain/core/messages";
import type { Generation, LLMResult } from "@langchain/core/outputs";
import { AsyncLocalStorageProviderSingleton as provider } from "@langchain/core/singletons";
import type { MessageEvent } from "../index.js";
import { traceAwaiter } from "./awaiting.js";
import type { Caller } from "./caller.js";
import { createMessage, readFields } from "./codec.js";
import { keepOnStop } from "./draft.js";
import { AnswerEvents } from "./events.js";
import { isBrokenOff } from "./finish.js";
import { explainLeftover } from "./leftovers.js";
import { findOwner } from "./owner.js";

/** A model call with one of these tags is not streamed. */
const SILENT_TAGS = ["nostream", "langsmith:nostream"];

/** A model call whose owner is known. */
interface OwnedCall {
  readonly owner: Caller;
  readonly tags: string[];
  readonly isStreamed: boolean;
  answer?: AnswerEvents;
}

/** Follows the model calls that are made under one config, and ties each to the node that it belongs to. */
export class TokenHandler extends BaseCallbackHandler {
  override readonly name = "stepgraph";
  /** Handlers that are not awaited share one queue. Awaiting also lets a slow reader hold the model back. */
  override awaitHandlers = true;
  /** Makes `invoke` ask its provider for a stream. LangChain reads it after a call's start. */
  lc_prefer_streaming = false;
  /** The calls that are under way, by LangChain's id for each. */
  readonly #calls = new Map<string, OwnedCall>();
  /** The calls that have had a token, and whether one came with its chunk. A whole answer is announced as a token too. */
  readonly #chunked = new Map<string, boolean>();
  readonly #caller: Caller | undefined;
  readonly #givenSignal: AbortSignal | undefined;
  readonly #controller = new AbortController();
  /** Reads the trace of the code that the config was made for. */
  readonly #readTrace: (() => number | undefined) | undefined;
  /** The async context that the config was made in. */
  readonly #context: unknown = provider.getInstance().getStore();

  /** With a `signal`, the config is handed to the caller's own code. Without, it is only found in the caller's context. */
  constructor(caller: Caller | undefined, signal?: AbortSignal) {
    super();
    this.#caller = caller;
    this.#givenSignal = signal;
    // Once a call has ended, a queue may start its next job from the promise that the caller awaits.
    this.#readTrace = caller && !signal && !caller.hasEndedCall ? traceAwaiter() : undefined;
  }

  /** The signal of its config. */
  get signal(): AbortSignal {
    return this.#givenSignal ?? this.#controller.signal;
  }

  /** The caller, if its own code has begun the runnable that has this config. */
  findStarter(): Caller | undefined {
    return this.#givenSignal || this.#readTrace?.() === this.#caller?.number ? this.#caller : undefined;
  }

  override copy(): this {
    return this;
  }

  override async handleChatModelStart(
    _model: unknown,
    prompts: BaseMessage[][],
    runId: string,
    _parentRunId?: string,
    _extra?: unknown,
    tags: string[] = [],
  ): Promise<void> {
    const owner = await this.#tie(prompts.flat());
    if (!owner) return;
    const isStreamed = owner.runtime.isStreamed("messages") && !tags.some((tag) => SILENT_TAGS.includes(tag));
    this.lc_prefer_streaming ||= owner.runtime.isStreamed("messages");
    this.#calls.set(runId, { owner, tags, isStreamed });
  }

  /** A model that completes text is only aborted. */
  override async handleLLMStart(_model: unknown, prompts: string[]): Promise<void> {
    await this.#tie(prompts.map((text) => new HumanMessage(text)));
  }

  override async handleLLMNewToken(
    token: string,
    index: { readonly completion: number },
    runId: string,
    _parentRunId?: string,
    _tags?: string[],
    fields?: HandleLLMNewTokenCallbackFields,
  ): Promise<void> {
    // Of several completions, a call gives the first.
    if (index.completion > 0) return;
    this.#chunked.set(runId, this.#chunked.get(runId) || fields?.chunk !== undefined);
    const chunk = findMessage(fields?.chunk) ?? new AIMessageChunk(token);
    const call = this.#calls.get(runId);
    if (call?.isStreamed) await emit(call, openAnswer(call, runId, chunk).add(chunk));
  }

  override async handleLLMEnd(
    { generations }: LLMResult,
    runId: string,
    _parentRunId?: string,
    _tags?: string[],
    extra?: Record<string, unknown>,
  ): Promise<void> {
    this.#caller?.endCall();
    const generation = generations[0]?.[0];
    if (generation && extra?.cached) renameAnswer(generation, `run-${runId}`);
    const hadChunk = this.#chunked.get(runId);
    this.#chunked.delete(runId);
    // Google's models give their tokens without chunks.
    const isStream =
      hadChunk || (hadChunk === false && !extra?.cached && AIMessageChunk.isInstance(findMessage(generation)));
    if (generation && isStream) this.#checkEnd(generation);
    const message = findMessage(generation);
    const call = this.#calls.get(runId);
    this.#calls.delete(runId);
    if (!call || !message) return;
    if (message.text.trim()) call.owner.texts.add(message.text.trim());
    if (!call.isStreamed) return;
    if (message.id) call.owner.sentIds.add(message.id);
    await emit(call, openAnswer(call, runId, message).finish(message));
  }

  override handleLLMError(_error: unknown, runId: string): void {
    this.#caller?.endCall();
    this.#calls.delete(runId);
    this.#chunked.delete(runId);
  }

  /** An old graph's `ToolNode` would pass this error to its model. */
  override handleToolError(error: unknown): void {
    if (this.#caller) this.#caller.leftover ??= explainLeftover(error);
  }

  /** Fails a call whose stream has closed before its end, so that a retry or a fallback can take over. */
  #checkEnd(generation: Generation): void {
    const message = findMessage(generation);
    const { finish_reason, finishReason } = generation.generationInfo ?? {};
    // `invoke` leaves these out of a message only if it has streamed.
    const reasons = { ...(finish_reason && { finish_reason }), ...(finishReason && { finishReason }) };
    if (message) message.response_metadata = { ...reasons, ...message.response_metadata };
    if (!message || !isBrokenOff(message)) return;
    this.raiseError = true;
    const fix = "If its server never sends one, give the model disableStreaming: true.";
    throw new Error(`The model broke off its answer: the stream closed with no finish reason. ${fix}`);
  }

  /** Finds a call's owner, and has that one's abort reach the call. */
  async #tie(prompt: readonly BaseMessage[]): Promise<Caller | undefined> {
    if (this.#givenSignal) return this.#caller;
    // `stream()` goes on from a callback, in an async context of its own, so no trace leads out of it.
    const isUntraceable = provider.getInstance().getStore() !== this.#context;
    const owner = await findOwner(prompt, this.#caller, () => (isUntraceable ? this.findStarter() : undefined));
    owner?.link(this.#controller);
    return owner;
  }
}

/** A message has the id of its first chunk. If that has none, LangChain names it after the call. */
function openAnswer(call: OwnedCall, runId: string, first: BaseMessage): AnswerEvents {
  if (!call.answer) {
    call.answer = new AnswerEvents(first.id ?? `run-${runId}`, call.tags);
    keepOnStop(call.owner, call.answer);
  }
  return call.answer;
}

async function emit({ owner }: OwnedCall, events: readonly MessageEvent[]): Promise<void> {
  for (const event of events) await owner.runtime.emitMessage(event);
}

/** A cache gives the message of an earlier call, which under its own id would replace that call's in the conversation. */
function renameAnswer(generation: Generation, id: string): void {
  const message = findMessage(generation);
  if (message) Object.assign(generation, { message: createMessage(message.type, { ...readFields(message), id }) });
}

function findMessage(generation: object | undefined): BaseMessage | undefined {
  const message: unknown = Object(generation).message;
  return BaseMessage.isInstance(message) ? message : undefined;
}
