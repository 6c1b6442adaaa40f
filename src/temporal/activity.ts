import { ApplicationFailure, CancelledFailure, CompleteAsyncError, Context } from "@temporalio/activity";
import { ActivityCancelledError, ActivityNotFoundError } from "@temporalio/client";
import { AbortError, type GraphError, getMessage } from "../core/errors.js";
import { findHosted, type Hosted } from "./hosted.js";
import { pack, unpack } from "./parcel.js";
import type { Call, Outcome } from "./protocol.js";
import { serveRun, serveUpdate } from "./serve-run.js";
import { serveTask } from "./serve-task.js";
import { type Host, isOutage, Shift } from "./shift.js";
import { Wire } from "./wire.js";

const SERVERS = { run: serveRun, update: serveUpdate, task: serveTask };
/** An attempt that is older than this may have timed out on its way here. */
const FRESH_MS = 2_000;
const MAX_RETRY_MS = 10_000;

/** The one activity. It fails only so that the call is tried again: an error of the graph's own is an outcome. */
export async function serve(host: Host, call: Call): Promise<Outcome> {
  const activity = Context.current();
  const shift = new Shift(host, activity);
  let hosted: Hosted | undefined;
  try {
    await refuseStale(host, activity);
    hosted = findHosted(host.graphs, call.graph);
    const order = hosted.wire.decode<never>(await unpack(hosted.scratch, call.order));
    return { parcel: await SERVERS[call.kind](shift, hosted, order) };
  } catch (error) {
    if (error instanceof CompleteAsyncError || error instanceof CancelledFailure) throw error;
    if (shift.cancelled) throw new CancelledFailure("CANCELLED");
    if (shift.givenUp || error === shift.draining.reason || isOutage(error)) throw retry(error, activity.info.attempt);
    const text = (hosted?.wire ?? new Wire()).encode(error, "the error");
    const failure = { code: (error as GraphError).code ?? "Error", message: getMessage(error).slice(0, 1_000) };
    return { parcel: hosted ? await pack(hosted.scratch, shift.callId, text) : text, failure };
  } finally {
    shift.end();
  }
}

/** A worker that thaws is handed the attempts that it polled for before it froze. Their calls may have ended since. */
async function refuseStale({ service }: Host, { info }: Context): Promise<void> {
  if (Date.now() - info.currentAttemptScheduledTimestampMs < FRESH_MS) return;
  await service.client.activity.heartbeat(info.taskToken).catch((error) => {
    // Temporal has moved on, so there is nothing to report.
    if (error instanceof ActivityNotFoundError) throw new CompleteAsyncError();
    if (error instanceof ActivityCancelledError) throw new AbortError(new Error("it was cancelled"));
  });
}

function retry(error: unknown, attempt: number): ApplicationFailure {
  const cause = error instanceof AbortError ? error.cause : error;
  if ((cause as GraphError).code === "STORAGE_FAILED") {
    const nextRetryDelay = Math.min(100 * 2 ** attempt, MAX_RETRY_MS);
    return ApplicationFailure.create({ type: "STORAGE_FAILED", message: getMessage(cause), nextRetryDelay });
  }
  return ApplicationFailure.create({
    type: "HandedOver",
    message: "The call moves to another worker",
    category: "BENIGN",
  });
}
