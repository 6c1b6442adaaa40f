import { GraphError, MemoryCheckpointer, type ThreadMetadata } from "../../index.js";
import { type HostedGraph, isAnswerMap, type RunStream } from "../../integration/index.js";
import type { Assistant } from "../assistant.js";
import { HttpError, InvalidRequestError, ThreadBusyError, toHttpError } from "../errors.js";
import type { Caller } from "../options.js";
import { parseField, resolveCheckpointId, text } from "../schemas.js";
import type { GraphService } from "../service.js";
import { EventLog } from "../streams/event-log.js";
import { GRAPH_MODES, type RecordedMode } from "../streams/modes.js";
import { checkGraph, checkIdentity, GRAPH_KEY, requireOwner } from "../thread-store.js";
import { checkNewMessages } from "../writes.js";
import { endTurn } from "./end-turn.js";
import { checkDiscard, checkPauses } from "./pauses.js";
import { relayRun, reportToolErrors } from "./relay.js";
import { getRunKind, isEndOfTurn, type RunBody, toGraphInput } from "./request.js";
import { ServedRun } from "./run-store.js";
import { createSeed, getLastSettings, readSettings } from "./settings.js";

/** How many runs may wait for one thread. */
const MAX_QUEUED_RUNS = 100;

/** A request for a run, with who sent it and how it is followed. */
export interface ClientRunRequest {
  readonly caller: Caller;
  /** Without one, nothing of the run is stored. */
  readonly threadId: string | undefined;
  readonly body: RunBody;
  readonly modes: readonly RecordedMode[];
  /** Whether its events are buffered for clients that come later. */
  readonly isResumable: boolean;
}

type OpenStream = (signal: AbortSignal, whenBusy: "reject" | "wait") => RunStream;

/**
 * Starts a run, or queues it. A run that is not queued is read up to its first chunk, which shows that the graph took
 * the input: what is wrong with the request is then thrown, and can be the response's status. `respond` is called
 * before the first event is sent.
 */
export async function startRun<T>(
  service: GraphService,
  request: ClientRunRequest,
  respond: (run: ServedRun) => T,
): Promise<T> {
  const { body, modes, isResumable } = request;
  const assistant = service.getAssistant(parseField(text, body.assistant_id, "assistant_id"));
  const id = crypto.randomUUID();
  const threadId = request.threadId ?? id;
  const { owner, isFork, open } = await prepareStream(service, assistant, request, threadId);
  const openStream: OpenStream = (signal, whenBusy) =>
    reportToolErrors(open(signal, whenBusy), service.settings.onError);
  const ahead = service.runs.listActive(owner, threadId);
  const isStopped =
    body.stream_resumable &&
    ahead.length > 0 &&
    ahead.every(({ details, events }) => details.isStreamed && !events.hasListeners);
  const { multitask_strategy: strategy = isStopped ? "interrupt" : "reject", metadata = {} } = body;
  const details = { owner, assistantId: assistant.id, strategy, metadata, isStreamed: Boolean(body.stream_resumable) };
  const run = new ServedRun(id, threadId, details, new EventLog(new Set(modes), isResumable));

  const isQueued = await enqueueRun(service, run, body);
  let stream = openStream(run.signal, isQueued ? "wait" : "reject");
  let first = isQueued ? undefined : stream.next();
  try {
    await first;
  } catch (error) {
    // This handler has no other run on the thread, so another process or the application holds it.
    const isHeld = error instanceof GraphError && error.code === "THREAD_BUSY";
    if (isHeld && strategy === "enqueue" && canQueue(body)) {
      stream = openStream(run.signal, "wait");
      first = undefined;
    } else if (toHttpError(error, assistant.view.allow)) {
      service.runs.delete(run);
      run.finish("error", "{}");
      throw isHeld ? new ThreadBusyError(threadId) : error;
    }
  }
  if (first) run.status = "running";
  const response = respond(run);
  void relayRun(service, assistant.view, run, stream, first ?? stream.next(), isFork);
  return response;
}

/** Checks a request against its graph and its thread, and returns the function that starts it. */
async function prepareStream(
  service: GraphService,
  assistant: Assistant,
  request: ClientRunRequest,
  threadId: string,
): Promise<{ owner: string; isFork: boolean; open: OpenStream }> {
  const { caller, body } = request;
  const checkpointId = resolveCheckpointId(
    body.checkpoint,
    body.checkpoint_id,
    body.config?.configurable?.checkpointId,
  );
  const { recursionLimit: maxSteps } = service.settings;
  const recursionLimit = body.config?.recursion_limit ?? maxSteps;
  if (recursionLimit > maxSteps)
    throw new InvalidRequestError(`config.recursion_limit must be at most ${maxSteps}, the server's limit.`);
  const kind = getRunKind(body);
  const sent = readSettings(assistant, body);
  const thread =
    request.threadId === undefined
      ? undefined
      : await service.threads.claim(caller.owner, threadId, assistant, body.if_not_exists === "create");
  const { seed, metadata } = await createSeed(
    assistant,
    caller,
    thread,
    sent ?? (kind === "input" ? {} : getLastSettings(thread)),
  );
  const options = {
    threadId,
    context: assistant.createContext ? await assistant.createContext(seed) : caller.context,
    recursionLimit,
    subgraphs: body.stream_subgraphs ?? false,
    // The first mode gives the first chunk. An entrypoint has no values before its end.
    streamMode: [
      assistant.graph.isEntrypoint ? "tasks" : "values",
      ...request.modes.flatMap((mode) => GRAPH_MODES[mode]),
    ],
  };

  if (!thread) {
    if (checkpointId !== undefined || getRunKind(body) === "resume")
      throw new InvalidRequestError("A run without a thread has nothing to resume or to fork.");
    const input = await toGraphInput(assistant, body, async () => undefined);
    const open: OpenStream = (signal, whenBusy) =>
      toStatelessGraph(assistant).stream(input, { ...options, whenBusy, signal });
    return { owner: caller.owner, isFork: false, open };
  }

  const { graph } = assistant;
  const address = { threadId, checkpointId };
  const isAnswerOnly = kind === "resume" && !body.command?.goto && !body.command?.update;
  if (!isAnswerOnly || body.multitask_strategy === "interrupt") requireOwner(thread, "start other runs on it");
  const readState = () => graph.getState(address);
  const ends = isEndOfTurn(body) && checkpointId === undefined;
  if (ends) await endTurn(thread);
  const input = ends ? null : await service.threads.read(thread, () => toGraphInput(assistant, body, readState));
  const admit = async (now: ThreadMetadata): Promise<void> => {
    checkIdentity(thread, now);
    checkGraph(threadId, assistant, now);
    await checkPauses(assistant, address, kind);
    if (kind !== "input") return;
    await checkDiscard(assistant, address);
    await checkNewMessages(assistant, input, readState);
  };
  const durability = body.durability ?? (body.checkpoint_during === false ? "exit" : undefined);
  const tags = { ...metadata, [GRAPH_KEY]: assistant.id };
  const threadOptions = { ...options, checkpointId, durability, discardPause: true, metadata: tags };
  const open: OpenStream = (signal, whenBusy) => {
    const runOptions = { ...threadOptions, whenBusy, signal };
    return graph.stream(input, service.observer?.trackRun(runOptions) ?? runOptions, { admit });
  };
  return { owner: thread.owner, isFork: checkpointId !== undefined, open };
}

/** The graph with a checkpointer that lasts for one run, so that it can still pause, and leaves nothing behind. */
function toStatelessGraph({ graph }: Assistant): HostedGraph {
  return graph.checkpointer ? graph.with({ checkpointer: new MemoryCheckpointer(graph.checkpointerOptions) }) : graph;
}

/** Adds a run to those of its thread, as its multitask strategy says. Returns whether it has to wait for them. */
async function enqueueRun({ runs }: GraphService, run: ServedRun, body: RunBody): Promise<boolean> {
  const { threadId } = run;
  const { owner, strategy } = run.details;
  let ahead = runs.listActive(owner, threadId);
  if (strategy === "interrupt" && canQueue(body)) {
    for (const other of ahead) other.cancel("A newer run took its place.");
  } else if (ahead.length > 0 && ahead.every((other) => other.isStopping)) {
    await Promise.all(ahead.map((other) => other.ended));
    ahead = runs.listActive(owner, threadId);
  }
  if (ahead.length > 0 && strategy === "reject")
    throw new ThreadBusyError(threadId, `Wait for it, cancel it, or pass multitaskStrategy: "enqueue".`);
  if (ahead.length > 0 && !canQueue(body))
    throw new ThreadBusyError(threadId, "Only new input, or an answer that names its interrupt, can wait for it.");
  if (ahead.length > MAX_QUEUED_RUNS)
    throw new HttpError(429, "QUEUE_FULL", `${MAX_QUEUED_RUNS} runs already wait for thread '${threadId}'.`);
  runs.add(run);
  return ahead.length > 0;
}

/** A bare answer or a `null` that waited its turn would pass a pause that nobody has seen yet. */
function canQueue(body: RunBody): boolean {
  return getRunKind(body) === "input" || isAnswerMap(body.command?.resume);
}
