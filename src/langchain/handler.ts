import { BaseCallbackHandler, type HandleLLMNewTokenCallbackFields } from "@langchain/core/callbacks/base";
import { AIMessageChunk, BaseMessage } from "@langchain/core/messages";
import type { Generation, LLMResult } from "@langchain/core/outputs";
import type { MessageEvent } from "../index.js";
import { isAwaited } from "./awaiting.js";
import type { Caller } from "./caller.js";
import { createMessage, readFields } from "./codec.js";
import { keepOnStop } from "./draft.js";
import { AnswerEvents } from "./events.js";
import { isBrokenOff } from "./finish.js";
import { explainLeftover } from "./leftovers.js";

/** A model call with one of these tags is not streamed. */
const SILENT_TAGS = ["nostream", "langsmith:nostream"];

/** What is known of the code that a config was made for. */
interface Origin {
  /** Aborts the calls, if the config has only been found through the async context. */
  readonly controller?: AbortController | undefined;
  /** Whether that code was handed the config. */
  readonly isAddressed?: boolean;
  /** Whether a node awaited that code. */
  readonly wasAwaited?: () => boolean;
}

/** Follows the model calls that are made under one config, and sends the tokens of its caller's own to the run. */
export class TokenHandler extends BaseCallbackHandler {
  override readonly name = "stepgraph";
  /** Handlers that are not awaited share one queue. Awaiting also lets a slow reader hold the model back. */
  override awaitHandlers = true;
  /** Makes `invoke` ask its provider for a stream. */
  readonly lc_prefer_streaming: boolean;
  /** The calls that are being streamed, by LangChain's id for each. */
  readonly #calls = new Map<string, { readonly tags: string[]; answer?: AnswerEvents }>();
  /** The calls that a provider has answered with a stream, whether or not that is sent on. */
  readonly #chunked = new Set<string>();
  readonly #caller: Caller;
  readonly #origin: Origin;
  #hasSeenCall = false;

  constructor(caller: Caller, origin: Origin) {
    super();
    this.#caller = caller;
    this.#origin = origin;
    this.lc_prefer_streaming = caller.runtime.isStreamed("messages");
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
    const [caller, { controller, isAddressed = false, wasAwaited }] = [this.#caller, this.#origin];
    const ownership = caller.judge(prompts.flat(), isAddressed);
    if (controller && (ownership === "own" || ownership === "ownIfAwaited")) caller.link(controller);
    if (controller && ownership === "foreign" && !this.#hasSeenCall) caller.unlink(controller);
    this.#hasSeenCall = true;
    if (!this.lc_prefer_streaming || tags.some((tag) => SILENT_TAGS.includes(tag))) return;
    // `stream()` and some chains end the trace of their calls, so for a node's first call that of their start counts.
    const isOwn =
      ownership === "ownIfAwaited"
        ? (!caller.hasEndedCall && wasAwaited?.()) || (await isAwaited())
        : ownership === "own";
    if (isOwn) this.#calls.set(runId, { tags });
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
    if (fields?.chunk) this.#chunked.add(runId);
    const chunk = findMessage(fields?.chunk) ?? new AIMessageChunk(token);
    await this.#emit(this.#openAnswer(runId, chunk)?.add(chunk));
  }

  override async handleLLMEnd(
    { generations }: LLMResult,
    runId: string,
    _parentRunId?: string,
    _tags?: string[],
    extra?: Record<string, unknown>,
  ): Promise<void> {
    this.#caller.endCall();
    const generation = generations[0]?.[0];
    if (generation && extra?.cached) renameAnswer(generation, `run-${runId}`);
    if (generation && this.#chunked.delete(runId)) this.#checkEnd(generation);
    const message = findMessage(generation);
    const answer = message && this.#openAnswer(runId, message);
    this.#calls.delete(runId);
    if (message?.id && answer) this.#caller.sentIds.add(message.id);
    await this.#emit(message && answer?.finish(message));
  }

  override handleLLMError(_error: unknown, runId: string): void {
    this.#caller.endCall();
    this.#calls.delete(runId);
    this.#chunked.delete(runId);
  }

  /** An old graph's `ToolNode` would pass this error to its model. */
  override handleToolError(error: unknown): void {
    this.#caller.leftover ??= explainLeftover(error);
  }

  /** Fails a call whose stream has closed before its end, so that a retry or a fallback can take over. */
  #checkEnd(generation: Generation): void {
    const [message, finish_reason] = [findMessage(generation), generation.generationInfo?.finish_reason];
    // `invoke` leaves this out of a message only if it has streamed.
    if (message && finish_reason) message.response_metadata = { finish_reason, ...message.response_metadata };
    if (!message || !isBrokenOff(message)) return;
    this.raiseError = true;
    const fix = "If its server never sends one, give the model disableStreaming: true.";
    throw new Error(`The model broke off its answer: the stream closed with no finish reason. ${fix}`);
  }

  /** A message has the id of its first chunk. If that has none, LangChain names it after the call. */
  #openAnswer(runId: string, first: BaseMessage): AnswerEvents | undefined {
    const call = this.#calls.get(runId);
    if (call && !call.answer) {
      call.answer = new AnswerEvents(first.id ?? `run-${runId}`, call.tags);
      keepOnStop(this.#caller, call.answer);
    }
    return call?.answer;
  }

  async #emit(events: readonly MessageEvent[] = []): Promise<void> {
    for (const event of events) await this.#caller.runtime.emitMessage(event);
  }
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
