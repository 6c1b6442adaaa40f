import { asSchema, createUIMessageStreamResponse, type UIMessageChunk, uiMessageChunkSchema } from "ai";
import { checkKeys } from "../core/suggest.js";
import type { Chunk, Interrupt, PausedChunk } from "../index.js";
import type { ToolQuestion } from "../tools/questions.js";
import type { AgentEvent, CallFields } from "./events.js";

/** The options of {@link toChatResponse}, beside those of any response. */
export interface ChatResponseOptions<Item> extends ResponseInit {
  /** Picks the chunks that the user sees, for example by their `node` or `path`. Default: all. */
  readonly include?: ((chunk: Item) => boolean) | undefined;
  /** Is told why the run failed, and gives the text that the user sees. Default: a text that gives nothing away. */
  readonly onError?: ((error: unknown) => string) | undefined;
}

/**
 * Turns a run's stream into a response for the AI SDK's `useChat`. If the client leaves, the run stops.
 *
 * @example
 * return toChatResponse(agent.stream(await fromChat(messages), { threadId, streamMode: "messages" }));
 */
export function toChatResponse<Item extends Chunk<string, unknown>>(
  run: AsyncIterable<Item> & ("messages" extends Item["type"] ? unknown : 'Pass streamMode: "messages" to stream()'),
  options: ChatResponseOptions<Item> = {},
): Response {
  checkKeys("toChatResponse", options, ["include", "onError", "status", "statusText", "headers"]);
  const { include = () => true, onError = () => "An error occurred.", ...init } = options;
  const source = run[Symbol.asyncIterator]();
  const steps = new UiStepTracker();
  const stream = new ReadableStream<UIMessageChunk>({
    async start(controller) {
      controller.enqueue({ type: "start" });
      steps.canReset = (await asSchema(uiMessageChunkSchema).validate?.(RESET))?.success ?? false;
    },
    async pull(controller) {
      let last: UIMessageChunk = { type: "finish" };
      try {
        for (let next = await source.next(); !next.done; next = await source.next()) {
          const parts = include(next.value) ? toUiChunks(next.value, steps) : [];
          for (const part of parts) controller.enqueue(part);
          if (parts.length > 0) return;
        }
      } catch (error) {
        await source.return?.();
        last = { type: "error", errorText: onError(error) };
      }
      controller.enqueue(last);
      controller.close();
    },
    cancel: async () => void (await source.return?.()),
  });
  return createUIMessageStreamResponse({ ...init, stream });
}

function toUiChunks({ type, data }: Chunk<string, unknown>, steps: UiStepTracker): UIMessageChunk[] {
  if (type === "messages") return steps.map(data as AgentEvent);
  if (type === "paused") return (data as PausedChunk["data"]).interrupts.map(toQuestionChunk);
  return type === "custom" ? [{ type: "data-custom", data }] : [];
}

function toQuestionChunk(interrupt: Interrupt): UIMessageChunk {
  const { type, toolCallId } = (interrupt.value ?? {}) as Partial<ToolQuestion>;
  return type === "approval" && toolCallId !== undefined
    ? { type: "tool-approval-request", approvalId: interrupt.id, toolCallId }
    : { type: "data-interrupt", id: interrupt.id, data: interrupt };
}

/** Takes back the current step. Version 6 of the AI SDK has no such chunk. */
const RESET = { type: "reset-step" } as unknown as UIMessageChunk;

/** `useChat` knows one step at a time, and forgets its open texts when it ends. So answers that overlap share a step. */
class UiStepTracker {
  canReset = false;
  /** The answers of the current step, and whether each is still being written. */
  private readonly answers = new Map<string, boolean>();

  map(event: AgentEvent): UIMessageChunk[] {
    const { answers } = this;
    if (event.type === "start-step") {
      const isRetry = answers.has(event.messageId);
      answers.set(event.messageId, true);
      if (answers.size > 1) return [];
      return isRetry && this.canReset ? [RESET] : [{ type: "start-step" }];
    }
    if (event.type !== "finish-step") return [toUiChunk(event) ?? []].flat();
    answers.set(event.messageId, false);
    if ([...answers.values()].includes(true)) return [];
    answers.clear();
    return [{ type: "finish-step" }];
  }
}

function toUiChunk(event: AgentEvent): UIMessageChunk | undefined {
  const pickCall = ({ toolCallId, providerExecuted }: CallFields) => ({ toolCallId, providerExecuted });
  switch (event.type) {
    case "text-start":
    case "text-end":
    case "reasoning-start":
    case "reasoning-end":
      return { type: event.type, id: `${event.messageId}:${event.id}` };
    case "text-delta":
    case "reasoning-delta":
      return { type: event.type, id: `${event.messageId}:${event.id}`, delta: event.text };
    case "tool-input-start":
      return {
        type: event.type,
        toolCallId: event.id,
        toolName: event.toolName,
        providerExecuted: event.providerExecuted,
      };
    case "tool-input-delta":
      return { type: event.type, toolCallId: event.id, inputTextDelta: event.delta };
    case "tool-call":
      return { type: "tool-input-available", ...pickCall(event), toolName: event.toolName, input: event.input };
    case "tool-result":
      return {
        type: "tool-output-available",
        ...pickCall(event),
        output: event.output,
        preliminary: event.preliminary,
      };
    case "tool-error":
      return { type: "tool-output-error", ...pickCall(event), errorText: event.error };
    case "tool-output-denied":
      return { type: event.type, toolCallId: event.toolCallId };
    case "file": {
      const { mediaType, base64 } = event.file;
      return { type: event.type, mediaType, url: `data:${mediaType};base64,${base64}` };
    }
    case "source":
      return event.sourceType === "url"
        ? { type: "source-url", sourceId: event.id, url: event.url, title: event.title }
        : { type: "source-document", sourceId: event.id, mediaType: event.mediaType, title: event.title };
    default:
      return undefined;
  }
}
