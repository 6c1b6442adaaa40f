import type { RunResult } from "../../types/api/results.js";
import { AbortError, GraphError } from "../core/errors.js";
import { noop } from "../core/promise.js";
import type { Outlet } from "../pregel/outlet.js";
import { type Failure, failureOfThrown, refusalOf } from "./errors.js";
import { Narrator } from "./events.js";
import { toJson } from "./json.js";
import type { ServedRun } from "./runs.js";
import type { Service } from "./service.js";
import type { View } from "./view.js";

/** What a client is told of a run that was cancelled. */
export const CANCELLED: Failure = { error: "ABORTED", message: "The run was cancelled." };

/** Reads a run to its end, no faster than its clients do, and records how it ended. It never rejects. */
export async function relay(
  { runs, settings }: Service,
  view: View,
  run: ServedRun,
  outlet: Outlet,
  first: ReturnType<Outlet["next"]>,
): Promise<void> {
  const { feed, facts } = run;
  const narrator = new Narrator(view, feed, facts, outlet.subgraphs);
  let started = false;
  feed.push("metadata", { run_id: facts.id, thread_id: facts.threadId });
  try {
    let step = await first;
    [started, run.status] = [true, "running"];
    for (; !step.done; step = await outlet.next()) {
      narrator.tell(step.value);
      for (let held = feed.held(); held && !run.stopping; held = feed.held()) await held;
    }
    run.finish("success", toJson(resultOf(step.value as RunResult, view, narrator)));
  } catch (error) {
    if (run.stopping && error instanceof AbortError) {
      feed.push("end", { run_id: facts.id, status: "interrupted" });
      run.finish("interrupted", toJson({ __error__: CANCELLED }));
    } else {
      // If a chunk could not be sent, the graph is still running.
      await outlet.return().catch(noop);
      // A graph that a node invokes checks its answers only as it runs.
      const mayBeRefused = !started || (error instanceof GraphError && error.code === "INVALID_ANSWER");
      const refusal = mayBeRefused ? refusalOf(error, view.allow) : undefined;
      const failure = refusal ? { error: refusal.code, message: refusal.message } : failureOfThrown(error, view.allow);
      if (!refusal) settings.onError(error);
      feed.push("error", failure);
      run.finish("error", toJson({ __error__: failure }));
    }
  }
  runs.retire(run);
}

function resultOf(result: RunResult, view: View, narrator: Narrator): unknown {
  const values = view.values(result.values);
  if (result.status === "done") return values;
  const __interrupt__ = result.interrupts.map((one) => view.interrupt(one));
  const paused = { ...(values as object), __interrupt__ };
  narrator.send("updates", [], () => ({ __interrupt__ }));
  narrator.send("values", [], () => paused);
  return paused;
}
