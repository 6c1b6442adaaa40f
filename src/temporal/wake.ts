// The activities that look at a thread, and carry out the run that it is due for.
import { setTimeout as sleep } from "node:timers/promises";
import { CancelledFailure, Context } from "@temporalio/activity";
import { AbortError, GraphError } from "../core/errors.js";
import { noop } from "../core/promise.js";
import type { Interceptor, RunCall } from "../runner/executor.js";
import { rejectIfStale, toRetryableFailure } from "./activity.js";
import { ActivityAttempt, isRetryableFault, type WorkerContext } from "./attempt.js";
import { QueueExecutor } from "./executor.js";
import type { ThreadOutlook, ThreadRef } from "./protocol.js";
import { findGraph, type RegisteredGraph } from "./registry.js";
import { findResults } from "./results.js";
import { isQueuedRun, isStoppedByOperator } from "./thread-service.js";

const LEASE_POLL_MS = 250;
/** A later time takes several timers, since Temporal limits their length. */
const MAX_TIMER_MS = 3_650 * 86_400_000;

/** Stops a run that another attempt is to carry on. Nothing more is stored, so the thread does not count as cancelled. */
export const HANDED_OVER = new GraphError("LEASE_LOST", "The run moves to another worker.");

/** Gives the awaited runs that have stopped their results, and finds when the thread is next due. */
export async function inspectThread(
  worker: WorkerContext,
  thread: ThreadRef,
  awaited: readonly string[],
): Promise<ThreadOutlook> {
  // In this order, a run that stops between the two leaves the thread due, and so is looked for again.
  const due = await findGraph(worker.graphs, thread.graph).hosted.findDueTime(thread.threadId);
  const settled = await settleRuns(worker, thread, awaited);
  return { dueInMs: due && Math.min(Math.max(due.at - Date.now(), 0), MAX_TIMER_MS), settled };
}

/** Ends the workflows of those runs that have stopped, and gives their ids. */
export async function settleRuns(
  worker: WorkerContext,
  thread: ThreadRef,
  runIds: readonly string[],
): Promise<string[]> {
  if (runIds.length === 0) return [];
  const results = await findResults(findGraph(worker.graphs, thread.graph), runIds);
  await Promise.all([...results].map(([runId, result]) => worker.threads.closeRun(runId, thread, result)));
  return [...results.keys()];
}

/** Does what a runner would do with a due thread. Tells whether that has moved it on. */
export async function wakeThread(worker: WorkerContext, thread: ThreadRef): Promise<boolean> {
  const activity = Context.current();
  const attempt = new ActivityAttempt(worker, activity);
  try {
    await rejectIfStale(worker, activity);
    await attempt.awaitRequests(attempt.workflowId);
    const hasMoved = await workOn(attempt, findGraph(worker.graphs, thread.graph), thread);
    if (attempt.cancelled) throw new CancelledFailure("CANCELLED");
    if (attempt.isAbandoned || attempt.draining.reason) throw HANDED_OVER;
    return hasMoved;
  } catch (error) {
    if (isRetryableFault(error) || error === attempt.draining.reason)
      throw toRetryableFailure(error, activity.info.attempt);
    if (!(error instanceof GraphError)) throw error;
    // The workflow tries again later. In a deploy, the next worker may have the graph.
    worker.report(error, thread);
    return false;
  } finally {
    attempt.end();
  }
}

async function workOn(attempt: ActivityAttempt, graph: RegisteredGraph, thread: ThreadRef): Promise<boolean> {
  const [{ executor, registry }, { threadId }] = [graph.getRunner(), thread];
  const runIds: string[] = [];
  let isAborted = false;
  const intercept: Interceptor = (call, next) => {
    if (isQueuedRun(call.runId)) runIds.push(call.runId);
    return runInAttempt(attempt, graph, call, next).catch((error) => {
      isAborted = error instanceof AbortError;
      throw error;
    });
  };
  for (;;) {
    const before = await graph.hosted.findDueTime(threadId);
    if (!before || attempt.draining.reason || attempt.signal.aborted) return true;
    if (await executor.work(registry.get(graph.name), threadId, intercept)) {
      // The request that has cancelled the run is removed under the lease, which must not get in its caller's way.
      if (isAborted) await graph.hosted.claim(threadId).then((claim) => claim.meetCancel(), noop);
      // Only this worker has the whole error of a run that has failed.
      await settleRuns(attempt.worker, thread, runIds);
      return (await graph.hosted.findDueTime(threadId))?.version !== before.version;
    }
    // A retry outlasts the lease of the attempt before it, since only this activity can find the tasks that were sent.
    if (!attempt.isRetry) return false;
    await sleep(LEASE_POLL_MS);
  }
}

/** Ties a run to the attempt's signals, and lets it send tasks to queues. */
async function runInAttempt(
  attempt: ActivityAttempt,
  owner: RegisteredGraph,
  ...[call, next]: Parameters<Interceptor>
): ReturnType<Interceptor> {
  const { threadId, seed } = call;
  const runId = isQueuedRun(call.runId) ? call.runId : undefined;
  if (runId) await obeyOperator(attempt, owner, runId);
  if (call.kind === "recovery") await rejectIfCallCancelled(attempt, owner, call);
  const { drain: _, ...options } = call.options;
  const { activityId, workflowExecution } = Context.current().info;
  const executor = new QueueExecutor(
    attempt,
    findGraph(attempt.worker.graphs, call.graph.key),
    { input: undefined, options: { ...options, threadId }, seed: typeof seed === "object" ? seed[0] : undefined },
    undefined,
    { runId, key: `${workflowExecution?.runId} ${activityId} ${call.runId}` },
  );
  const beforeCommit = (): void => {
    if (attempt.isAbandoned) throw HANDED_OVER;
  };
  return next({
    ...call,
    options: { ...options, signal: attempt.signal, drain: attempt.draining.signal },
    extensions: { ...call.extensions, executor, beforeCommit },
  }).catch((error) => Promise.reject(attempt.isAbandoned ? HANDED_OVER : error));
}

/** An `invoke` that is cancelled while its worker is dead cannot tell its thread, which then looks due for a recovery. */
async function rejectIfCallCancelled(
  { worker }: ActivityAttempt,
  graph: RegisteredGraph,
  call: RunCall,
): Promise<void> {
  // By default, a call's request id is the id of its workflow.
  const id = await graph.storage.findLastRequest(call.threadId);
  const workflow = id?.startsWith("stepgraph-") ? await worker.service.describe(id) : undefined;
  if (!workflow || !(isStoppedByOperator(workflow) || workflow.raw.workflowExtendedInfo?.cancelRequested)) return;
  await call.claim.abandon();
  throw new AbortError(new Error("it was cancelled"));
}

/** Cancels a run whose workflow has been cancelled or terminated with Temporal's own tools, now or while it runs. */
async function obeyOperator(attempt: ActivityAttempt, graph: RegisteredGraph, runId: string): Promise<void> {
  const check = async (): Promise<void> => {
    const run = await attempt.worker.service.describe(runId);
    if (run && isStoppedByOperator(run)) await graph.getRunner().cancelBecause(runId, "its workflow was ended");
  };
  await check();
  attempt.watch(check);
}
