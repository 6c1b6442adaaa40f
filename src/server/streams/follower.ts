import type { GraphRunner } from "../../runner/runner.js";
import { NotFoundError, toErrorBody } from "../errors.js";
import { describeFailure } from "../runs/served-run.js";
import type { GraphService } from "../service.js";
import { sleep } from "../sleep.js";
import type { Feed } from "./feed.js";
import { toFeedKey } from "./feeds.js";
import { publishRunning, publishValues, type RunOutcome } from "./outcome.js";

const RETRY_MS = 1_000;

/** Fills the feed of a run that this process is not running: it is queued, elsewhere, or over. */
export async function followRun(service: GraphService, feed: Feed, signal: AbortSignal): Promise<void> {
  const { log, run } = feed;
  const { runId, details, assistant } = run;
  const isRecorded = details && feed.key === toFeedKey(runId, details.allow, details.modes);
  const readRest = isRecorded ? service.getMirror(assistant).request(feed, signal) : async () => false;
  if (!isRecorded) publishRunning(log, runId);
  while (!signal.aborted) {
    try {
      const stop = await waitForStop(service.requireRunner(), feed, signal);
      const isComplete = await readRest();
      if (signal.aborted) return;
      log.skipToNow();
      if (!isComplete && stop.hasBegun) {
        if (isRecorded && log.count === 1) publishRunning(log, runId);
        log.publish("gap", { missed: null });
        publishValues(log, runId, feed.view, stop.outcome);
      }
      return feed.end(stop.outcome, stop.checkpointId);
    } catch (error) {
      if (signal.aborted) return;
      service.settings.onError(error);
      if (Object(error).code !== "STORAGE_FAILED")
        return feed.end({ status: "failed", error: toErrorBody(error, feed.view.allow) });
      await sleep(RETRY_MS);
    }
  }
}

async function waitForStop(
  runner: GraphRunner,
  { run: { runId, isStopping }, view }: Feed,
  signal: AbortSignal,
): Promise<{ outcome: RunOutcome; hasBegun: boolean; checkpointId?: string | undefined }> {
  if (isStopping) return { outcome: { status: "cancelled" }, hasBegun: true };
  const [result] = await Promise.allSettled([runner.result(runId, signal)]);
  signal.throwIfAborted();
  if (result.status === "fulfilled" && result.value.status === "done") return { outcome: result.value, hasBegun: true };
  // Only the record tells a run that has failed from a result that could not be read.
  const { status, error, checkpointId } = (await runner.findRun(runId))?.run ?? {};
  const hasBegun = checkpointId !== undefined;
  if (result.status === "fulfilled") return { outcome: result.value, hasBegun, checkpointId };
  if (status === "cancelled") return { outcome: { status }, hasBegun };
  if (status === "failed" && error) return { outcome: { status, error: describeFailure(error, view.allow) }, hasBegun };
  if (status !== undefined && result.reason?.code !== "UNKNOWN_CHECKPOINT") throw result.reason;
  const what = status === undefined ? "run" : "result any more of the run";
  return { outcome: { status: "failed", error: new NotFoundError(what, runId).body }, hasBegun: false };
}
