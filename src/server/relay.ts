import type { RunResult } from "../../types/api/results.js";
import { AbortError, GraphError } from "../core/errors.js";
import { noop } from "../core/promise.js";
import type { RunStream } from "../integration/index.js";
import { CANCELLED, toErrorBody, toHttpError } from "./errors.js";
import { EventMapper } from "./event-mapper.js";
import { toJson } from "./json.js";
import type { ServedRun } from "./runs.js";
import type { GraphService } from "./service.js";
import type { ClientView } from "./view.js";

/** Reads a run to its end, no faster than its clients do, and records how it ended. It never rejects. */
export async function relayRun(
  { runs, settings }: GraphService,
  view: ClientView,
  run: ServedRun,
  stream: RunStream,
  first: ReturnType<RunStream["next"]>,
): Promise<void> {
  const { events } = run;
  const mapper = new EventMapper(view, events, run, stream.subgraphs);
  let started = false;
  events.publish("metadata", { run_id: run.id, thread_id: run.threadId });
  try {
    let step = await first;
    started = true;
    run.status = "running";
    for (; !step.done; step = await stream.next()) {
      mapper.sendChunk(step.value);
      while (events.needsDrain && !run.isStopping) await events.waitForDrain();
    }
    run.finish("success", toJson(step.value && publishResult(step.value, view, mapper)));
  } catch (error) {
    if (run.isStopping && error instanceof AbortError) {
      events.publish("end", { run_id: run.id, status: "interrupted" });
      run.finish("interrupted", toJson({ __error__: CANCELLED }));
    } else {
      // If a chunk could not be sent, the graph is still running.
      await stream.return().catch(noop);
      // A graph that a node invokes checks its answers only as it runs.
      const mayBeClientError = !started || (error instanceof GraphError && error.code === "INVALID_ANSWER");
      const clientError = mayBeClientError ? toHttpError(error, view.allow) : undefined;
      if (!clientError) settings.onError(error);
      const body = clientError?.body ?? toErrorBody(error, view.allow);
      events.publish("error", body);
      run.finish("error", toJson({ __error__: body }));
    }
  }
  runs.retain(run);
}

/** The body that `wait` and `join` answer. A pause is also sent to the run's streams. */
function publishResult(result: RunResult, view: ClientView, mapper: EventMapper): unknown {
  const values = view.filterValues(result.values);
  if (result.status === "done") return values;
  const __interrupt__ = result.interrupts.map((one) => view.describeInterrupt(one));
  const paused = { ...values, __interrupt__ };
  mapper.send("updates", [], () => ({ __interrupt__ }));
  mapper.send("values", [], () => paused);
  return paused;
}
