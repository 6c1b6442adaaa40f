import { ApplicationFailure, CancelledFailure, CompleteAsyncError, Context } from "@temporalio/activity";
import { ActivityCancelledError, ActivityNotFoundError } from "@temporalio/client";
import { AbortError, getMessage } from "../core/errors.js";
import { ActivityAttempt, isRetryableFault, type WorkerContext } from "./attempt.js";
import { serveRun, serveTask, serveUpdate } from "./handlers.js";
import { loadPayload } from "./payload.js";
import type { ActivityResult, WorkflowInput } from "./protocol.js";
import { findGraph, type RegisteredGraph } from "./registry.js";
import { storeFailure } from "./results.js";
import { hasCode } from "./service.js";
import { isEnding } from "./thread-service.js";

const HANDLERS = { run: serveRun, update: serveUpdate, task: serveTask };
/** An attempt that is older than this may have timed out on its way here. */
const FRESH_MS = 2_000;
const MAX_RETRY_MS = 10_000;

/** The activity of a `stepgraphCall`. It fails only so that it is retried: an error of the graph's own is a result. */
export async function serve(worker: WorkerContext, input: WorkflowInput): Promise<ActivityResult> {
  const activity = Context.current();
  const attempt = new ActivityAttempt(worker, activity);
  let graph: RegisteredGraph | undefined;
  try {
    await rejectIfStale(worker, activity);
    if (attempt.isRetry || isStale(activity)) await rejectIfCancelled(attempt);
    graph = findGraph(worker.graphs, input.graph);
    const args = graph.storage.serializer.decode<never>(await loadPayload(graph.storage.scratch, input.order));
    return { parcel: await HANDLERS[input.kind](attempt, graph, args) };
  } catch (error) {
    if (error instanceof CompleteAsyncError || error instanceof CancelledFailure) throw error;
    // Temporal would retry an activity that says it was cancelled without having been asked.
    if (attempt.cancelled && activity.cancellationDetails?.cancelRequested) throw new CancelledFailure("CANCELLED");
    const isHandedOver = attempt.isAbandoned || error === attempt.draining.reason || isRetryableFault(error);
    if (isHandedOver && error !== attempt.storedError) throw toRetryableFailure(error, activity.info.attempt);
    return await storeFailure(graph, attempt.workflowId, error);
  } finally {
    attempt.end();
  }
}

/** A worker that was frozen receives the attempts that it had polled for. Their workflows may have ended since. */
export async function rejectIfStale({ service }: WorkerContext, activity: Context): Promise<void> {
  if (!isStale(activity)) return;
  await service.client.activity.heartbeat(activity.info.taskToken).catch((error) => {
    // Temporal has moved on, so there is nothing to report.
    if (error instanceof ActivityNotFoundError) throw new CompleteAsyncError();
    if (error instanceof ActivityCancelledError) throw new AbortError(new Error("it was cancelled"));
  });
}

function isStale({ info }: Context): boolean {
  return Date.now() - info.currentAttemptScheduledTimestampMs >= FRESH_MS;
}

/** An activity hears of a cancel only after a worker has run its workflow, and there may have been none to do so. */
async function rejectIfCancelled({ worker, workflowId }: ActivityAttempt): Promise<void> {
  const workflow = await worker.service.describe(workflowId);
  if (workflow && isEnding(workflow)) throw new AbortError(new Error("it was cancelled"));
}

/** The failure that has Temporal give the work to another attempt. */
export function toRetryableFailure(error: unknown, attempt: number): ApplicationFailure {
  const cause = error instanceof AbortError ? error.cause : error;
  if (hasCode(cause, "STORAGE_FAILED")) {
    const nextRetryDelay = Math.min(100 * 2 ** attempt, MAX_RETRY_MS);
    return ApplicationFailure.create({ type: "STORAGE_FAILED", message: getMessage(cause), nextRetryDelay });
  }
  const message = "The call moves to another worker";
  return ApplicationFailure.create({ type: "HandedOver", message, category: "BENIGN" });
}
