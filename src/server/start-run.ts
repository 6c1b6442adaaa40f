import { MemoryCheckpointer } from "../backends/memory/log.js";
import { GraphError } from "../core/errors.js";
import { isPlainObject } from "../core/freeze.js";
import type { ThreadMetadata } from "../durable/log/thread-log.js";
import { Compiled } from "../graph/compiled.js";
import type { Outlet } from "../pregel/outlet.js";
import { ID_PREFIX } from "../pregel/replay.js";
import type { Assistant } from "./assistant.js";
import { busy, invalid, Refusal, refusalOf } from "./errors.js";
import { type Mode, SOURCES } from "./events.js";
import { Feed } from "./feed.js";
import { oneCheckpoint, text } from "./fields.js";
import type { Caller } from "./options.js";
import { checkPauses } from "./pauses.js";
import { relay } from "./relay.js";
import { inputOf, kindOf, type RunRequest } from "./run-request.js";
import { ServedRun } from "./runs.js";
import type { Service } from "./service.js";

/** How many runs may wait for one thread. */
const MAX_QUEUED = 100;

/** A request for a run, with who sent it and how it is followed. */
export interface Order {
  readonly caller: Caller;
  /** Without one, nothing of the run is stored. */
  readonly threadId: string | undefined;
  readonly request: RunRequest;
  readonly modes: readonly Mode[];
  /** Whether its events are kept for clients that come later. */
  readonly keeps: boolean;
}

type Open = (run: ServedRun, whenBusy: "reject" | "wait") => Outlet;

/**
 * Starts a run, or queues it. What is wrong with the request is thrown, so that it can be a status of the response.
 * `attach` is called before the first event is sent.
 */
export async function launch<T>(service: Service, order: Order, attach: (run: ServedRun) => T): Promise<T> {
  const { caller, request, modes, keeps } = order;
  const assistant = service.assistant(text(request.assistant_id, "assistant_id"));
  const id = crypto.randomUUID();
  const threadId = order.threadId ?? id;
  const open = await prepare(service, assistant, order, threadId);
  const { multitask_strategy: strategy = "reject", metadata = {} } = request;
  const facts = { id, owner: caller.owner, threadId, assistantId: assistant.id, strategy, metadata };
  const run = new ServedRun(facts, new Feed(new Set(modes), keeps));

  const queued = await enrol(service, run, request);
  let outlet = open(run, queued ? "wait" : "reject");
  let first = queued ? undefined : outlet.next();
  try {
    await first;
  } catch (error) {
    // The runs of this handler have had their say, so what holds the thread is elsewhere.
    const held = error instanceof GraphError && error.code === "THREAD_BUSY";
    if (held && strategy === "enqueue" && mayQueue(request)) [outlet, first] = [open(run, "wait"), undefined];
    else if (refusalOf(error, assistant.view.allow)) {
      service.runs.forget(run);
      run.finish("error", "{}");
      throw held ? busy(threadId) : error;
    }
  }
  if (first) run.status = "running";
  const attached = attach(run);
  void relay(service, assistant.view, run, outlet, first ?? outlet.next());
  return attached;
}

/** Checks a request against its graph and its thread, and gives the way to start it. */
async function prepare(service: Service, assistant: Assistant, order: Order, threadId: string): Promise<Open> {
  const { caller, request } = order;
  const { program } = assistant;
  const checkpointId = oneCheckpoint(request.checkpoint, request.checkpoint_id, request.config?.configurable);
  const { recursionLimit: most, discardPause } = service.settings;
  const recursionLimit = request.config?.recursion_limit ?? most;
  if (recursionLimit > most) throw invalid(`config.recursion_limit must be at most ${most}, the server's limit.`);
  if (order.threadId === undefined && (checkpointId !== undefined || kindOf(request) === "resume"))
    throw invalid("A run without a thread has nothing to resume or to fork.");

  const claim =
    order.threadId === undefined
      ? undefined
      : await service.threads.claim(caller.owner, threadId, assistant, request.if_not_exists === "create");
  const stored = async () => claim && (await assistant.graph.getState({ threadId, checkpointId }))?.values;
  const input = await inputOf(assistant, request, stored);
  const admit = async (metadata: ThreadMetadata): Promise<void> => {
    claim!.confirm(metadata);
    await checkPauses(assistant, { threadId, checkpointId, kind: kindOf(request) });
    // A message that was new when the request came may since have got a namesake, which it would replace.
    await inputOf(assistant, request, stored);
  };
  const durability = request.durability ?? (request.checkpoint_during === false ? "exit" : undefined);
  const options = {
    ...(claim ? { checkpointId, durability, discardPause, metadata: claim.metadata, admit } : {}),
    threadId,
    context: caller.context,
    recursionLimit,
    subgraphs: request.stream_subgraphs ?? false,
    // The first chunk tells that the input was taken. An entrypoint has no values before its end.
    streamMode: [program.facade ? "tasks" : "values", ...order.modes.map((mode) => SOURCES[mode])],
  };
  const graph = claim ? assistant.graph : threadless(assistant);
  return (run, whenBusy) => graph.stream(input, { ...options, whenBusy, signal: run.controller!.signal });
}

/** The graph with a checkpointer that lasts for one run, so that it can still pause, and leaves nothing behind. */
function threadless({ graph, program }: Assistant): Compiled {
  if (!program.checkpointer) return graph;
  const { codecs } = program.checkpointer["~threads"];
  return new Compiled({ ...program, checkpointer: new MemoryCheckpointer({ codecs }) });
}

/** Gives a run its place among those of its thread, and tells whether it has to wait for them. */
async function enrol({ runs }: Service, run: ServedRun, request: RunRequest): Promise<boolean> {
  const { owner, threadId, strategy } = run.facts;
  let ahead = runs.active(owner, threadId);
  if (strategy === "interrupt" && mayQueue(request)) for (const one of ahead) one.cancel("A newer run took its place.");
  else if (ahead.length > 0 && ahead.every((one) => one.stopping)) {
    await Promise.all(ahead.map((one) => one.ended));
    ahead = runs.active(owner, threadId);
  }
  if (ahead.length > 0 && strategy === "reject")
    throw busy(threadId, `Wait for it, cancel it, or pass multitaskStrategy: "enqueue".`);
  if (ahead.length > 0 && !mayQueue(request))
    throw busy(threadId, "Only new input, or an answer that names its interrupt, can wait for it.");
  if (ahead.length > MAX_QUEUED)
    throw new Refusal(429, "QUEUE_FULL", `${MAX_QUEUED} runs already wait for thread '${threadId}'.`);
  runs.add(run);
  return ahead.length > 0;
}

/** A bare answer or a `null` that waited its turn would pass a pause that nobody has seen yet. */
function mayQueue(request: RunRequest): boolean {
  const resume = request.command?.resume;
  const ids = isPlainObject(resume) ? Object.keys(resume) : [];
  return kindOf(request) === "input" || (ids.length > 0 && ids.every((id) => id.startsWith(ID_PREFIX)));
}
