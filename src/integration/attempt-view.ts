import type { Runtime } from "../../types/api/runtime.js";
import type { State } from "../channels/state.js";
import { checkOption } from "../core/errors.js";
import type { Run } from "../engine/run.js";
import { type Attempt, currentAttempt } from "../engine/task/attempt.js";
import { ATTEMPT } from "../engine/task/runtime.js";
import { findCheckpointer } from "../graph/compiled.js";

/** Where an attempt stands in its run. */
export interface AttemptView {
  /** Stands for the attempt. */
  readonly attempt: object;
  /** Stands for the run that the caller started. */
  readonly root: Pick<Run, "program">;
  /** The state that its step began with, and then those of the graphs around it. */
  readonly states: readonly Pick<State, "shape" | "values">[];
  /** What its function is called with: the state, a payload, or a task's arguments. */
  getInput(): unknown;
}

/** Describes the attempt that a runtime belongs to. */
export function viewAttempt(runtime: Pick<Runtime, "signal">): AttemptView {
  const attempt: Attempt = Reflect.get(Object(runtime), ATTEMPT);
  checkOption("runtime", runtime ?? null, attempt !== undefined, "the second argument of a node");
  const states = [attempt.state];
  let root = attempt.run;
  for (; root.owner; root = root.owner.run) states.push(root.owner.state);
  return { attempt, root, states, getInput: () => attempt.job.input };
}

/** Stands for the attempt in whose async context this is called, if there is one. */
export function findAttempt(): object | undefined {
  return currentAttempt.get();
}

/** Whether a node's run could store a value. One without a checkpointer takes anything. */
export function canStore(runtime: Pick<Runtime, "signal">, value: unknown): boolean {
  const codec = findCheckpointer(viewAttempt(runtime).root.program)?.["~graphs"].createCodec("");
  try {
    codec?.encode(value, "a value");
    return true;
  } catch {
    return false;
  }
}
