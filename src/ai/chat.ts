// The run behind a chat's response. A route has called `stream` with what `fromChat` made of the request alone, and that
// stream has not begun. So the thread is read first, and the call that the request means for it is made in its place.
import { type Chunk, Command, GraphError, type PausedChunk, type Snapshot } from "../index.js";
import type { RunStream } from "../integration/index.js";
import { CatchUp } from "./chat-catch-up.js";
import { type ChatInput, type ChatRequest, findChatRequest } from "./chat-input.js";
import { planTurn } from "./chat-turn.js";
import type { AgentEvent } from "./events.js";
import type { Message } from "./messages.js";
import type { MessagesState } from "./model-node.js";

type ChatChunk = Chunk<string, unknown>;
type Call = NonNullable<RunStream["~call"]>;
type Filter = ((chunk: ChatChunk) => boolean) | undefined;

/** A graph with a checkpointer and the key `messages`, as it is called here. */
interface ChatGraph {
  stream(input: unknown, options: object): AsyncIterable<ChatChunk>;
  getState(address: object): Promise<Snapshot<MessagesState> | undefined>;
  getStateHistory(query: object): AsyncIterable<Snapshot<MessagesState>>;
}

/**
 * The chunks to show, if a run is a turn of a chat on a thread. A request that is sent again repeats nothing: the run
 * carries on, and the client is shown what it has missed.
 */
export function openChat(run: AsyncIterable<ChatChunk>, include: Filter): AsyncIterator<ChatChunk> | undefined {
  const call: Call | undefined = Reflect.get(run, "~call");
  const request = findChatRequest(call?.input);
  // A route that forks the thread has chosen the place of the message itself.
  if (!call || !request || call.options.checkpointId !== undefined) return undefined;
  // A generator's `return` waits for the read that is under way, so a signal stops the run when the client leaves.
  const left = new AbortController();
  const signal = AbortSignal.any([left.signal, ...(call.options.signal ? [call.options.signal] : [])]);
  const chunks = runTurn({ ...call, options: { ...call.options, signal } }, request, include);
  const stop = (): Promise<IteratorResult<ChatChunk>> => {
    left.abort();
    return chunks.return();
  };
  // The route may keep the stream, to close it.
  return Object.assign(run, { "~call": undefined, next: () => chunks.next(), return: stop });
}

async function* runTurn(call: Call, request: ChatRequest, include: Filter): AsyncGenerator<ChatChunk, void> {
  const [graph, { options }] = [call.graph as ChatGraph, call];
  const address = { threadId: options.threadId };
  const thread = { getState: () => graph.getState(address), getStateHistory: () => graph.getStateHistory(address) };
  const { input, requestId, earlier } = await planTurn(call.input as ChatInput, request, thread);
  const carriesOn = input instanceof Command;
  const client = new CatchUp(request.messages.at(-1));
  const userId = request.messages.findLast((message) => message?.role === "user")?.id;
  let isBehind: boolean | undefined;

  function* show(chunk: ChatChunk): Generator<ChatChunk> {
    if (chunk.type === "values") {
      if (chunk.path.length > 0) return;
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

  const run = {
    ...options,
    // A run that the client has stopped may still hold the thread.
    whenBusy: options.whenBusy ?? "wait",
    requestId: options.requestId ?? requestId,
    streamMode: [options.streamMode ?? [], "values"].flat(),
  };
  try {
    for await (const chunk of graph.stream(input, run)) yield* show(chunk);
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
