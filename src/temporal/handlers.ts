// What the activity does for each kind of workflow. A request id makes a retry carry on where the last attempt stopped.
import { CancellationToken, linkSignal } from "../core/cancellation.js";
import type { TaskReport } from "../integration/index.js";
import { type ActivityAttempt, isRetryableFault } from "./attempt.js";
import { ChunkWriter } from "./chunk-writer.js";
import { QueueExecutor } from "./executor.js";
import type { PayloadRef, RunArgs, TaskArgs, UpdateArgs } from "./protocol.js";
import type { RegisteredGraph } from "./registry.js";
import { storeResult } from "./results.js";
import { followSender } from "./sender.js";

/** Runs a graph with the ordinary loop. */
export async function serveRun(attempt: ActivityAttempt, graph: RegisteredGraph, given: RunArgs): Promise<PayloadRef> {
  const { hosted } = graph;
  const { threadId, discardPause, checkpointId } = given.options;
  await attempt.awaitRequests(await attempt.worker.threads.getWorkflowId({ graph: graph.name, threadId }));
  const continues = hosted.isContinuation(given.input);
  const lacksSeed = continues && given.seed === undefined;
  const args = lacksSeed ? { ...given, seed: await hosted.readSeed(threadId, checkpointId) } : given;
  const options = { ...args.options, ...toRetryOptions(attempt, args), signal: attempt.signal, contextSeed: args.seed };
  const context = await graph.createContext(args.seed, threadId);
  const extensions = { ...createExtensions(attempt, graph, args), isSeeded: true };
  let isAdmitted = false;
  // If the run failed, and its worker was lost before it could say so, the failed node must not run again.
  const admit = async (): Promise<void> => {
    isAdmitted = true;
    if (attempt.isRetry) attempt.storedError = await graph.storage.findFailure(options.threadId, options.requestId);
    if (attempt.storedError) throw attempt.storedError;
  };
  // An aborted run rejects before its tasks have settled, but the attempt lasts until the thread is free.
  let ended: Promise<unknown> | undefined;
  const onStart = (running: Promise<unknown>): unknown => (ended = running);
  const mayEndWait = continues || discardPause || checkpointId !== undefined;
  const result = await hosted
    .invoke(args.input, { ...options, context, drain: attempt.draining.signal }, { ...extensions, admit, onStart })
    .finally(() => ended?.then(() => extensions.sink?.stored))
    .finally(() => isAdmitted && !attempt.isAbandoned && notifyThread(attempt, graph, threadId, mayEndWait));
  if (extensions.sink?.encodingError) throw extensions.sink.encodingError;
  if (result.status === "paused" && attempt.draining.reason) throw attempt.draining.reason;
  return storeResult(
    graph,
    attempt.workflowId,
    { ...result, values: hosted.omitUntracked(result.values) },
    "the result",
  );
}

/** Edits a thread, once. */
export async function serveUpdate(attempt: ActivityAttempt, graph: RegisteredGraph, args: UpdateArgs) {
  const { threadId, checkpointId, path, ...given } = args.options;
  await attempt.awaitRequests(await attempt.worker.threads.getWorkflowId({ graph: graph.name, threadId }));
  const context = args.seed === undefined ? undefined : await graph.createContext(args.seed, threadId);
  const options = { ...given, ...toRetryOptions(attempt, args), context };
  const state = await graph.hosted.updateState({ threadId, checkpointId, path }, args.input, options);
  await notifyThread(attempt, graph, threadId, true);
  return storeResult(graph, attempt.workflowId, state, "the state");
}

/** Runs one node of a run on another worker. A retry finds its `task()` results, or its report, in scratch. */
export async function serveTask(attempt: ActivityAttempt, graph: RegisteredGraph, args: TaskArgs): Promise<PayloadRef> {
  const token = new CancellationToken();
  linkSignal(attempt.signal, token);
  await followSender(attempt, graph, args);
  const extensions = createExtensions(attempt, graph, args.isTrial ? { ...args, stream: undefined } : args);
  const options = { ...args.options, context: await graph.createContext(args.seed, args.options.threadId) };
  const keep = (report: TaskReport): Promise<PayloadRef> => {
    if (attempt.isAbandoned || isRetryableFault(token.reason) || extensions.sink?.encodingError) throw token.reason;
    return storeResult(graph, attempt.workflowId, report, "the task's report");
  };
  const scratchId = graph.storage.scratch.toThreadId(`${attempt.workflowId}/work`);
  return graph.hosted.runTask(args, { ...extensions, scratchId, options, token, keep });
}

/**
 * Sets a thread's timer, or clears one that the call has made stale. If the worker dies before this, the next attempt
 * repeats the call to no effect, and comes here again.
 */
async function notifyThread(
  { worker }: ActivityAttempt,
  { name, hosted }: RegisteredGraph,
  threadId: string,
  mayEndWait: boolean,
): Promise<void> {
  const isDue = (await hosted.findDueTime(threadId)) !== undefined;
  if (isDue || (mayEndWait && hosted.name !== undefined)) await worker.threads.notify({ graph: name, threadId }, isDue);
}

/** Each commit waits for the chunks before it, so that a worker's death loses none. */
function createExtensions(attempt: ActivityAttempt, graph: RegisteredGraph, args: RunArgs) {
  const sink = args.stream && new ChunkWriter(graph, args.stream);
  return { sink, executor: new QueueExecutor(attempt, graph, args, sink), beforeCommit: () => sink?.stored };
}

/** On a retry, the lease of the attempt before has yet to run out. */
function toRetryOptions({ workflowId, isRetry }: ActivityAttempt, { options }: RunArgs) {
  return { requestId: options.requestId ?? workflowId, whenBusy: isRetry ? "wait" : options.whenBusy } as const;
}
