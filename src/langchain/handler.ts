import { BaseCallbackHandler, type HandleLLMNewTokenCallbackFields } from "@langchain/core/callbacks/base";
import { AIMessageChunk, BaseMessage } from "@langchain/core/messages";
import type { LLMResult } from "@langchain/core/outputs";
import type { MessageEvent } from "../index.js";
import type { Caller } from "./caller.js";
import { AnswerEvents } from "./events.js";

/** A model call with one of these tags is not streamed. */
const SILENT_TAGS = ["nostream", "langsmith:nostream"];

/** Follows the model calls that are made under one config, and sends the tokens of its caller's own to the run. */
export class TokenHandler extends BaseCallbackHandler {
  override readonly name = "stepgraph";
  /** Handlers that are not awaited share one queue. Awaiting also lets a slow reader hold the model back. */
  override awaitHandlers = true;
  /** Makes `invoke` ask its provider for a stream. */
  readonly lc_prefer_streaming: boolean;
  /** The calls that are being streamed, by LangChain's id for each. */
  readonly #calls = new Map<string, { readonly tags: string[]; answer?: AnswerEvents }>();
  readonly #caller: Caller;
  /** Aborts the calls, if the config has only been found through the async context. */
  readonly #controller: AbortController | undefined;
  readonly #isAddressed: boolean;
  #hasSeenCall = false;

  constructor(caller: Caller, options: { controller?: AbortController | undefined; isAddressed?: boolean }) {
    super();
    this.#caller = caller;
    this.#controller = options.controller;
    this.#isAddressed = options.isAddressed ?? false;
    this.lc_prefer_streaming = caller.runtime.isStreamed("messages");
  }

  override copy(): this {
    return this;
  }

  override handleChatModelStart(
    _model: unknown,
    prompts: BaseMessage[][],
    runId: string,
    _parentRunId?: string,
    _extra?: unknown,
    tags: string[] = [],
  ): void {
    const [caller, controller] = [this.#caller, this.#controller];
    const ownership = caller.judge(prompts.flat(), this.#isAddressed);
    if (controller && ownership === "own") caller.link(controller);
    if (controller && ownership === "foreign" && !this.#hasSeenCall) caller.unlink(controller);
    this.#hasSeenCall = true;
    if (ownership === "own" && this.lc_prefer_streaming && !tags.some((tag) => SILENT_TAGS.includes(tag)))
      this.#calls.set(runId, { tags });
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
    const chunk = findMessage(fields?.chunk) ?? new AIMessageChunk(token);
    await this.#emit(this.#openAnswer(runId, chunk)?.add(chunk));
  }

  override async handleLLMEnd({ generations }: LLMResult, runId: string): Promise<void> {
    this.#caller.isFresh = false;
    const message = findMessage(generations[0]?.[0]);
    const answer = message && this.#openAnswer(runId, message);
    this.#calls.delete(runId);
    if (message?.id && answer) this.#caller.sentIds.add(message.id);
    await this.#emit(message && answer?.finish(message));
  }

  override handleLLMError(_error: unknown, runId: string): void {
    this.#caller.isFresh = false;
    this.#calls.delete(runId);
  }

  /** A message has the id of its first chunk. If that has none, LangChain names it after the call. */
  #openAnswer(runId: string, first: BaseMessage): AnswerEvents | undefined {
    const call = this.#calls.get(runId);
    if (call) call.answer ??= new AnswerEvents(first.id ?? `run-${runId}`, call.tags);
    return call?.answer;
  }

  async #emit(events: readonly MessageEvent[] = []): Promise<void> {
    for (const event of events) await this.#caller.runtime.emitMessage(event);
  }
}

function findMessage(generation: object | undefined): BaseMessage | undefined {
  const message: unknown = Object(generation).message;
  return BaseMessage.isInstance(message) ? message : undefined;
}
