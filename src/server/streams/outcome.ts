// How a run's streams begin and end. These events follow from the run's record and its last checkpoint, so any server
// can make them.
import type { Interrupt } from "../../../types/api/results.js";
import { CANCELLED, type ErrorBody } from "../errors.js";
import { toJson } from "../json.js";
import type { ClientView } from "../view.js";
import type { EventLog } from "./event-log.js";
import { ThreadEvents } from "./thread-events.js";

/** How a run ended, with its values as the graph gave them. */
export type RunOutcome =
  | { readonly status: "done"; readonly values: unknown }
  | { readonly status: "paused"; readonly values: unknown; readonly interrupts: readonly Interrupt[] }
  | { readonly status: "failed"; readonly error: ErrorBody }
  | { readonly status: "cancelled" };

/** Tells the thread's stream that the run is under way. */
export function publishRunning(log: EventLog, runId: string): void {
  if (log.modes.has("thread")) new ThreadEvents(log, runId).send("lifecycle", { event: "running" });
}

/** Sends a run's last values, to clients that did not get them from the run itself. */
export function publishValues(log: EventLog, runId: string, view: ClientView, outcome: RunOutcome): void {
  if (!("values" in outcome)) return;
  const values = view.filterValues(outcome.values);
  if (log.modes.has("values")) log.publish("values", values, "values");
  if (log.modes.has("thread")) new ThreadEvents(log, runId).send("values", values);
}

/** Sends the last events of a run. Gives the body that `wait` and `join` answer. */
export function publishOutcome(log: EventLog, runId: string, view: ClientView, outcome: RunOutcome): string {
  const thread = log.modes.has("thread") ? new ThreadEvents(log, runId) : undefined;
  const sendLifecycle = (event: string, error?: string): void => thread?.send("lifecycle", { event, error });
  if (outcome.status === "cancelled") {
    log.publish("end", { run_id: runId, status: "interrupted" });
    sendLifecycle("interrupted");
    return toJson({ __error__: CANCELLED });
  }
  if (outcome.status === "failed") {
    log.publish("error", outcome.error);
    sendLifecycle("failed", outcome.error.message);
    return toJson({ __error__: outcome.error });
  }
  const values = view.filterValues(outcome.values);
  if (outcome.status === "done") {
    sendLifecycle("completed");
    return toJson(values);
  }
  const __interrupt__ = view.describeInterrupts(outcome.interrupts);
  if (log.modes.has("updates")) log.publish("updates", { __interrupt__ }, "updates");
  if (log.modes.has("values")) log.publish("values", { ...values, __interrupt__ }, "values");
  for (const { id, value } of __interrupt__) thread?.send("input", { interrupt_id: id, payload: value });
  sendLifecycle("interrupted");
  return toJson({ ...values, __interrupt__ });
}
