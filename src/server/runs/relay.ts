import type { MessageEvent } from "../../../types/api/chunks.js";
import { AbortError, GraphError } from "../../core/errors.js";
import { noop } from "../../core/promise.js";
import type { RunStream } from "../../integration/index.js";
import { toErrorBody, toHttpError } from "../errors.js";
import type { GraphService } from "../service.js";
import { EventMapper } from "../streams/event-mapper.js";
import { publishOutcome, publishRunning, publishStart } from "../streams/outcome.js";
import type { ClientView } from "../view.js";
import type { ServedRun } from "./run-store.js";

/** Reads a run to its end, no faster than its clients do, and records how it ended. It never rejects. */
export async function relayRun(
  { runs, settings }: GraphService,
  view: ClientView,
  run: ServedRun,
  stream: RunStream,
  first: ReturnType<RunStream["next"]>,
  isFork: boolean,
): Promise<void> {
  const { events, id: runId, threadId } = run;
  const mapper = new EventMapper(view, events, {
    runId,
    threadId,
    subgraphs: stream.subgraphs,
    isFork,
    isRepeat: false,
  });
  let started = false;
  publishStart(events, runId, threadId);
  publishRunning(events, runId);
  try {
    let step = await first;
    started = true;
    run.status = "running";
    for (; !step.done; step = await stream.next()) {
      mapper.sendChunk(step.value);
      while (events.needsDrain && !run.isStopping) await events.waitForDrain();
    }
    run.finish("success", publishOutcome(events, runId, view, step.value ?? { status: "cancelled" }));
  } catch (error) {
    if (run.isStopping && error instanceof AbortError) {
      run.finish("interrupted", publishOutcome(events, runId, view, { status: "cancelled" }));
    } else {
      // If a chunk could not be sent, the graph is still running.
      await stream.return().catch(noop);
      // A graph that a node invokes checks its answers only as it runs.
      const mayBeClientError = !started || (error instanceof GraphError && error.code === "INVALID_ANSWER");
      const clientError = mayBeClientError ? toHttpError(error, view.allow) : undefined;
      if (!clientError) settings.onError(error);
      const body = clientError?.body ?? toErrorBody(error, view.allow);
      run.finish("error", publishOutcome(events, runId, view, { status: "failed", error: body }));
    }
  }
  runs.retain(run);
}

/** Has the errors of a run's tools reported. They do not fail it, since the model is told of them. */
export function reportToolErrors(stream: RunStream, onError: (error: unknown) => void): RunStream {
  stream.onMessageEvent = (event) => {
    const { type, error, cause }: MessageEvent = Object(event);
    if (type === "tool-error") onError(cause ?? new Error(String(error)));
  };
  return stream;
}
