import { asSchema, createUIMessageStreamResponse, type UIMessageChunk, uiMessageChunkSchema } from "ai";
import { checkKeys } from "../core/suggest.js";
import type { Chunk, PausedChunk } from "../index.js";
import { openChat } from "./chat.js";
import { ChatEventMapper, HIDDEN_ERROR, RESET } from "./chat-chunks.js";
import type { AgentEvent } from "./events.js";

/** The options of {@link toChatResponse}, beside those of any response. */
export interface ChatResponseOptions<Item> extends ResponseInit {
  /** Picks the chunks that the user sees, for example by their `node` or `path`. Default: all. */
  readonly include?: ((chunk: Item) => boolean) | undefined;
  /** Is told why the run or a tool call failed, and may give the text that the user sees. The default gives nothing away. */
  // biome-ignore lint/suspicious/noConfusingVoidType: one that only logs returns nothing
  readonly onError?: ((error: unknown) => string | void) | undefined;
}

/**
 * Turns a run's stream into a response for the AI SDK's `useChat`. If the client leaves, the run stops. If the run's
 * input is from `fromChat`, a request that is sent again carries the run on, and is shown what its client has missed.
 *
 * @example
 * return toChatResponse(agent.stream(await fromChat(body), { threadId, streamMode: "messages" }));
 */
export function toChatResponse<Item extends Chunk<string, unknown>>(
  run: AsyncIterable<Item> & ("messages" extends Item["type"] ? unknown : 'Pass streamMode: "messages" to stream()'),
  options: ChatResponseOptions<Item> = {},
): Response {
  checkKeys("toChatResponse", options, ["include", "onError", "status", "statusText", "headers"]);
  const { include, onError, ...init } = options;
  const describeError = (error: unknown): string => {
    try {
      const text = onError?.(error);
      return typeof text === "string" ? text : HIDDEN_ERROR;
    } catch {
      return HIDDEN_ERROR;
    }
  };
  const chat = openChat(run, include as never);
  const source = chat ?? run[Symbol.asyncIterator]();
  const isShown = (chunk: unknown): boolean => Boolean(chat || !include || include(chunk as Item));
  const steps = new ChatEventMapper(describeError);
  const stream = new ReadableStream<UIMessageChunk>({
    async start(controller) {
      controller.enqueue({ type: "start" });
      steps.canReset = (await asSchema(uiMessageChunkSchema).validate?.(RESET))?.success ?? false;
    },
    async pull(controller) {
      let last: UIMessageChunk;
      try {
        for (let next = await source.next(); !next.done; next = await source.next()) {
          const parts = isShown(next.value) ? toUiChunks(next.value, steps) : [];
          for (const part of parts) controller.enqueue(part);
          if (parts.length > 0) return;
        }
        last = { type: "finish", finishReason: steps.finishReason };
      } catch (error) {
        await source.return?.();
        last =
          Object(error).code === "ABORTED" ? { type: "abort" } : { type: "error", errorText: describeError(error) };
      }
      controller.enqueue(last);
      controller.close();
    },
    cancel: async () => void (await source.return?.()),
  });
  return createUIMessageStreamResponse({ ...init, stream });
}

function toUiChunks({ type, data }: Chunk<string, unknown>, steps: ChatEventMapper): UIMessageChunk[] {
  if (type === "messages") return steps.map(data as AgentEvent);
  if (type === "paused") {
    const { interrupts, waits = [] } = data as PausedChunk["data"];
    return [
      ...interrupts.flatMap((interrupt) => steps.mapQuestion(interrupt)),
      ...waits.map((wait) => ({ type: "data-wait" as const, id: wait.id, data: wait })),
    ];
  }
  return type === "custom" ? [{ type: "data-custom", data }] : [];
}
