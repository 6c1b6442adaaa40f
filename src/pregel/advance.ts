import { writesOf } from "./finished.js";
import { noteWritten, upwardOf } from "./handback.js";
import type { Run } from "./run.js";
import { saveFrame } from "./save.js";
import type { State } from "./state.js";
import type { Task } from "./task.js";

/**
 * Ends a step: takes the state that its writes gave, plans the next, and makes a checkpoint of the two. `kept` are
 * tasks that stay pending. With `hold`, the run waits there whatever comes next. If it throws, nothing is stored.
 */
export function advance(
  run: Run,
  written: State,
  ran: readonly Task[],
  kept?: Task[],
  hold?: "paused" | "pending",
): void {
  const { plan, nesting } = run;
  const before = { tasks: plan.tasks, step: run.step };
  let state = written.ticked(run.state);
  run.upward = nesting && upwardOf(ran.map((task) => task.effects));
  if (run.upward) plan.clear();
  else if (plan.follow(ran, kept)) state = state.finished();
  const handed = nesting && ran[0]?.node !== run.program.start ? noteWritten(run, writesOf(ran)) : undefined;

  const pauses =
    run.program.pausesAt !== undefined &&
    (plan.tasks.some(({ node }) => node.pauseBefore) || ran.some(({ node }) => node.pauseAfter));
  run.status =
    hold && plan.tasks.length > 0
      ? hold
      : pauses && !hold && !run.upward
        ? "paused"
        : plan.tasks.length > 0
          ? "pending"
          : ending(run);
  if (run.status === "paused") run.root.atBreakpoint = true;
  run.step++;
  try {
    commit(run, state, handed);
  } catch (error) {
    [plan.tasks, run.step] = [before.tasks, before.step];
    throw error;
  }
}

/** Makes a state the run's own, and stores the run. For the graph that was invoked, that is a new checkpoint. */
export function commit(run: Run, state: State, handed?: Parameters<typeof saveFrame>[3]): void {
  const { slot } = run;
  if (slot) saveFrame(run, slot, state, handed);
  run.state = state;
  if (slot && !run.nesting) slot.writer.checkpoint(run.status !== "pending");
}

/** Empties the joins that were left half filled. One that is required keeps the run from ending. */
export function ending(run: Run): "done" | "pending" {
  if (!run.plan.joins?.size) return "done";
  const unmet = run.plan.unmet(run.path);
  if (unmet.some(({ required }) => required)) return "pending";
  run.unmet = [...run.unmet, ...unmet.map(({ required, ...join }) => join)];
  run.plan.clear();
  return "done";
}
