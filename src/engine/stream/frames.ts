// What callers and streams see of a frame.
import type { RunResult } from "../../../types/api/results.js";
import { collectWrites } from "../apply.js";
import { type Frame, isFinished, listFinishedWrites, type Outcomes } from "../frame.js";
import type { Program } from "../program.js";
import type { Run } from "../run.js";

/** Tells the streams of a frame that has been committed. `outcomes` are those of the step that led to it. */
export function publishFrame(run: Run, frame: Frame, outcomes: Outcomes | undefined): void {
  if (run.settings.subscriptions.length === 0) return;
  const showsValues =
    run.hasSubscriber("values") && !frame.failure && (run.program.io.showsKeys || frame.status === "done");
  if (showsValues && (!outcomes || collectWrites(outcomes).some(({ key }) => key.output)))
    run.emit("values", readOutput(run.program, frame));
  const snapshot = run.hasSubscriber("checkpoints") && run.persistence.getSnapshot();
  if (snapshot) run.emit("checkpoints", snapshot);
}

/** What `invoke` returns for a run that has stopped. If it failed, this throws its error. */
export function toRunResult({ program, persistence }: Pick<Run, "program" | "persistence">, frame: Frame): RunResult {
  if (frame.failure) throw frame.failure.error;
  const [values, unused] = [readOutput(program, frame), persistence.listUnusedAnswers()];
  const result: RunResult =
    frame.status === "done"
      ? { status: "done", values, unmetJoins: frame.unmetJoins }
      : {
          status: "paused",
          values,
          next: frame.tasks.filter((task) => !isFinished(task)).map(({ node }) => node.name),
          ...persistence.describePause(),
        };
  return unused ? { ...result, unusedAnswers: unused } : result;
}

/** The values that a caller gets. If the run has paused within a step, they include what its finished tasks wrote. */
function readOutput({ io }: Program, { status, state, tasks }: Frame): unknown {
  if (status !== "done" && !io.showsKeys) return undefined;
  const shown = status === "paused" ? state.applyValid(listFinishedWrites(tasks)).state : state;
  return io.toOutput(shown.pick(({ output }) => output));
}
