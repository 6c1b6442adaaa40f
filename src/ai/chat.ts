import { RUN_OPTIONS } from "../core/run-options.js";
import { checkKeys } from "../core/suggest.js";
import { type Chunk, Command, GraphError, type PausedChunk, type RunOptions, type Snapshot } from "../index.js";
import { CatchUp } from "./chat-catch-up.js";
import { type ChatResponseOptions, RESPONSE_OPTIONS, toChatResponse } from "./chat-response.js";
import { type ChatRequest, planTurn } from "./chat-turn.js";
import type { AgentEvent } from "./events.js";
import type { Message } from "./messages.js";
import type { MessagesState } from "./model-node.js";

/** A graph with a checkpointer and the key `messages`. */
export interface ChatGraph {
  stream(input: never, options: never): AsyncIterable<unknown>;
  getState(address: never): Promise<{ readonly values: Partial<MessagesState> } | undefined>;
  getStateHistory(query: never): AsyncIterable<unknown>;
}

/** The options of {@link respondToChat}: those of a run, and those of {@link toChatResponse}. */
export interface ChatOptions
  extends Omit<RunOptions, "checkpointId" | "requestId" | "key">,
    ChatResponseOptions<ChatChunk> {
  readonly threadId: string;
  /** Further keys of the input, which go with each message of the user. */
  readonly input?: object | undefined;
}

type ChatChunk = Chunk<string, unknown> & { readonly node?: string };

/** A {@link ChatGraph}, as it is called here. */
interface CalledGraph {
  stream(input: unknown, options: object): AsyncIterable<ChatChunk>;
  getState(address: object): Promise<Snapshot<MessagesState> | undefined>;
  getStateHistory(query: object): AsyncIterable<Snapshot<MessagesState>>;
}

/**
 * Answers a request of the AI SDK's `useChat` on a thread. A request that is sent again repeats nothing: the run carries
 * on, and the client is shown what it has missed.
 *
 * @example
 * return respondToChat(agent, await request.json(), { threadId });
 */
export function respondToChat(graph: ChatGraph, request: ChatRequest, options: ChatOptions): Response {
  const runOptions = RUN_OPTIONS.filter((name) => !["checkpointId", "requestId", "key"].includes(name));
  checkKeys("respondToChat", options, [...runOptions, ...RESPONSE_OPTIONS, "input"]);
  const { include, onError, status, statusText, headers, ...rest } = options;
  const chunks = streamChat(graph as CalledGraph, request, { ...rest, include });
  return toChatResponse(chunks, { onError, status, statusText, headers });
}

/** A generator's `return` waits for the read that is under way, so a signal stops the run when the client leaves. */
function streamChat(graph: CalledGraph, request: ChatRequest, options: ChatOptions): AsyncIterable<ChatChunk> {
  const left = new AbortController();
  const signal = AbortSignal.any([left.signal, ...(options.signal ? [options.signal] : [])]);
  const chunks = runTurn(graph, request, { ...options, signal });
  const stop = (): Promise<IteratorResult<ChatChunk>> => {
    left.abort();
    return chunks.return();
  };
  return { [Symbol.asyncIterator]: () => ({ next: () => chunks.next(), return: stop }) };
}

async function* runTurn(
  graph: CalledGraph,
  request: ChatRequest,
  { input: keys, include, discardPause = true, whenBusy = "wait", ...options }: ChatOptions,
): AsyncGenerator<ChatChunk, void> {
  const address = { threadId: options.threadId };
  const thread = { getState: () => graph.getState(address), getStateHistory: () => graph.getStateHistory(address) };
  const { input, requestId, earlier } = await planTurn(request, thread);
  const carriesOn = input instanceof Command;
  const client = new CatchUp(request.messages.at(-1));
  const userId = request.messages.findLast((message) => message?.role === "user")?.id;
  let isBehind: boolean | undefined;

  function* show(chunk: ChatChunk): Generator<ChatChunk> {
    if (chunk.type === "values") {
      const turn = findTurn((chunk.data as MessagesState).messages ?? [], userId, earlier);
      // A turn that begins here is streamed whole. A stored message does not say who wrote it, as `include` would ask.
      isBehind ??= !include && (carriesOn || turn.some(({ role }) => role === "assistant"));
      if (isBehind) yield* toChunks(client.replay(turn));
    } else if (include && !include(chunk)) return;
    else if (chunk.type === "messages") yield* toChunks(client.follow(chunk.data as AgentEvent));
    else {
      const interrupts = chunk.type === "paused" ? (chunk.data as PausedChunk["data"]).interrupts : [];
      if (!include) for (const interrupt of interrupts) yield* toChunks(client.introduce(interrupt));
      yield chunk;
    }
  }

  const run = { ...options, discardPause, whenBusy, requestId, streamMode: ["messages", "custom", "values"] };
  try {
    for await (const chunk of graph.stream(carriesOn ? input : { ...keys, ...input }, run)) yield* show(chunk);
  } catch (error) {
    // There is nothing to run, but the client may have missed how the run stopped.
    const snapshot = error instanceof GraphError && error.code === "INVALID_RESUME" && (await thread.getState());
    if (!snapshot) throw error;
    const missed = [...show({ type: "values", data: snapshot.values, path: [] })];
    const interrupts = snapshot.interrupts.filter((interrupt) => !client.hasQuestion(interrupt));
    if (interrupts.length > 0) missed.push(...show({ type: "paused", data: { ...snapshot, interrupts }, path: [] }));
    // After an empty response, a client that sends automatically would ask for ever.
    if (missed.length === 0) throw error;
    yield* missed;
  }
}

/** The messages that follow the user's, which a step may have removed. */
function findTurn(messages: readonly Message[], userId: string | undefined, earlier?: readonly Message[]): Message[] {
  const index = messages.findLastIndex(({ id }) => id === userId);
  if (index < 0 && earlier) return messages.filter(({ id }) => !earlier.some((message) => message.id === id));
  return messages.slice((index < 0 ? messages.findLastIndex(({ role }) => role === "user") : index) + 1);
}

function* toChunks(events: Iterable<AgentEvent>): Generator<ChatChunk> {
  for (const data of events) yield { type: "messages", data, path: [] };
}
