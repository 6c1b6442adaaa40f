// What the activity does for each kind of workflow. A request id makes a retry carry on where the last attempt stopped.
import { CancellationToken, linkSignal } from "../core/cancellation.js";
import type { TaskReport } from "../integration/index.js";
import { type ActivityAttempt, isRetryableFault } from "./attempt.js";
import { ChunkWriter } from "./chunk-writer.js";
import { QueueExecutor } from "./executor.js";
import { storePayload } from "./payload.js";
import type { PayloadRef, RunArgs, TaskArgs, UpdateArgs } from "./protocol.js";
import type { RegisteredGraph } from "./registry.js";

/** Runs a graph with the ordinary loop. */
export async function serveRun(attempt: ActivityAttempt, graph: RegisteredGraph, args: RunArgs): Promise<PayloadRef> {
  const options = { ...args.options, ...toRetryOptions(attempt, args), signal: attempt.signal };
  const context = await graph.createContext(args.seed, options.threadId);
  const extensions = createExtensions(attempt, graph, args);
  // If the run failed, and its worker was lost before it could say so, the failed node must not run again.
  const admit = async (): Promise<void> => {
    if (attempt.isRetry) attempt.storedError = await graph.storage.findFailure(options.threadId, options.requestId);
    if (attempt.storedError) throw attempt.storedError;
  };
  // An aborted run rejects before its tasks have settled, but the attempt lasts until the thread is free.
  let ended: Promise<unknown> | undefined;
  const onStart = (running: Promise<unknown>): unknown => (ended = running);
  const result = await graph.hosted
    .invoke(args.input, { ...options, context, drain: attempt.draining.signal }, { ...extensions, admit, onStart })
    .finally(() => ended?.then(() => extensions.sink?.stored));
  if (extensions.sink?.encodingError) throw extensions.sink.encodingError;
  if (result.status === "paused" && attempt.draining.reason) throw attempt.draining.reason;
  return storeResult(attempt, graph, { ...result, values: graph.hosted.omitUntracked(result.values) }, "the result");
}

/** Edits a thread, once. */
export async function serveUpdate(attempt: ActivityAttempt, graph: RegisteredGraph, args: UpdateArgs) {
  const { threadId, checkpointId, path, ...given } = args.options;
  const context = args.seed === undefined ? undefined : await graph.createContext(args.seed, threadId);
  const options = { ...given, ...toRetryOptions(attempt, args), context };
  const state = await graph.hosted.updateState({ threadId, checkpointId, path }, args.input, options);
  return storeResult(attempt, graph, state, "the state");
}

/** Runs one node of a run on another worker. A retry finds its `task()` results, or its report, in scratch. */
export async function serveTask(attempt: ActivityAttempt, graph: RegisteredGraph, args: TaskArgs): Promise<PayloadRef> {
  const token = new CancellationToken();
  linkSignal(attempt.signal, token);
  attempt.cancelWithParent(args.senderId);
  const extensions = createExtensions(attempt, graph, args.isTrial ? { ...args, stream: undefined } : args);
  const options = { ...args.options, context: await graph.createContext(args.seed, args.options.threadId) };
  const keep = (report: TaskReport): Promise<PayloadRef> => {
    if (attempt.isAbandoned || isRetryableFault(token.reason) || extensions.sink?.encodingError) throw token.reason;
    return storeResult(attempt, graph, report, "the task's report");
  };
  const scratchId = graph.storage.scratch.toThreadId(`${attempt.workflowId}/work`);
  return graph.hosted.runTask(args, { ...extensions, scratchId, options, token, keep });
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

/** Serializes what a workflow returns. `name` starts the path in an error. */
export function storeResult(attempt: ActivityAttempt, { storage }: RegisteredGraph, value: unknown, name: string) {
  return storePayload(storage.scratch, attempt.workflowId, storage.serializer.encode(value, name));
}
