import { GraphError, MemoryCheckpointer, type ThreadMetadata } from "../index.js";
import { type HostedGraph, isAnswerMap, type RunStream } from "../integration/index.js";
import type { Assistant } from "./assistant.js";
import { Broadcaster } from "./broadcaster.js";
import { HttpError, InvalidRequestError, ThreadBusyError, toHttpError } from "./errors.js";
import { GRAPH_MODES, type ProtocolMode } from "./event-mapper.js";
import type { Caller } from "./options.js";
import { checkPauses } from "./pauses.js";
import { relayRun } from "./relay.js";
import { getRunKind, type RunBody, toGraphInput } from "./run-request.js";
import { ServedRun } from "./runs.js";
import { parseField, resolveCheckpointId, text } from "./schemas.js";
import type { GraphService } from "./service.js";

/** How many runs may wait for one thread. */
const MAX_QUEUED_RUNS = 100;

/** A request for a run, with who sent it and how it is followed. */
export interface ClientRunRequest {
  readonly caller: Caller;
  /** Without one, nothing of the run is stored. */
  readonly threadId: string | undefined;
  readonly body: RunBody;
  readonly modes: readonly ProtocolMode[];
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
  const { caller, body, modes, isResumable } = request;
  const assistant = service.getAssistant(parseField(text, body.assistant_id, "assistant_id"));
  const id = crypto.randomUUID();
  const threadId = request.threadId ?? id;
  const openStream = await prepareStream(service, assistant, request, threadId);
  const { multitask_strategy: strategy = "reject", metadata = {} } = body;
  const details = { owner: caller.owner, assistantId: assistant.id, strategy, metadata };
  const run = new ServedRun(id, threadId, details, new Broadcaster(new Set(modes), isResumable));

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
  void relayRun(service, assistant.view, run, stream, first ?? stream.next());
  return response;
}

/** Checks a request against its graph and its thread, and returns the function that starts it. */
async function prepareStream(
  service: GraphService,
  assistant: Assistant,
  request: ClientRunRequest,
  threadId: string,
): Promise<OpenStream> {
  const { caller, body } = request;
  const checkpointId = resolveCheckpointId(body.checkpoint, body.checkpoint_id, body.config?.configurable);
  const { recursionLimit: maxSteps, discardPause } = service.settings;
  const recursionLimit = body.config?.recursion_limit ?? maxSteps;
  if (recursionLimit > maxSteps)
    throw new InvalidRequestError(`config.recursion_limit must be at most ${maxSteps}, the server's limit.`);
  const options = {
    threadId,
    context: caller.context,
    recursionLimit,
    subgraphs: body.stream_subgraphs ?? false,
    // The first mode gives the first chunk. An entrypoint has no values before its end.
    streamMode: [assistant.graph.isEntrypoint ? "tasks" : "values", ...request.modes.map((mode) => GRAPH_MODES[mode])],
  };

  if (request.threadId === undefined) {
    if (checkpointId !== undefined || getRunKind(body) === "resume")
      throw new InvalidRequestError("A run without a thread has nothing to resume or to fork.");
    const input = await toGraphInput(assistant, body, async () => undefined);
    return (signal, whenBusy) => toStatelessGraph(assistant).stream(input, { ...options, whenBusy, signal });
  }

  const { graph } = assistant;
  const claim = await service.threads.claim(caller.owner, threadId, assistant, body.if_not_exists === "create");
  const readState = async () => (await graph.getState({ threadId, checkpointId }))?.values;
  const input = await toGraphInput(assistant, body, readState);
  const admit = async (metadata: ThreadMetadata): Promise<void> => {
    claim.confirm(metadata);
    await checkPauses(assistant, { threadId, checkpointId }, getRunKind(body) === "input");
    // Since the request came, another run may have stored a message with the id of a new one, which would replace it.
    await toGraphInput(assistant, body, readState);
  };
  const durability = body.durability ?? (body.checkpoint_during === false ? "exit" : undefined);
  const threadOptions = { ...options, checkpointId, durability, discardPause, metadata: claim.metadata };
  return (signal, whenBusy) => {
    const runOptions = { ...threadOptions, whenBusy, signal };
    return graph.stream(input, service.observer?.trackRun(runOptions) ?? runOptions, { admit });
  };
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
