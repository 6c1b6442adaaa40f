// Decides what a graph does next, and so its status. Each function makes a frame from a frame, and does nothing else.
import type { UnmetJoin } from "../../types/api/results.js";
import { getEmptyRule } from "../channels/defaults.js";
import type { State } from "../channels/state.js";
import { AbortError, EmptyChannelError, GraphError, GraphRecursionError, quoteNames } from "../core/errors.js";
import { collectWrites } from "./apply.js";
import { type Failure, type Frame, NO_JOINS, type Outcomes, type Scope, type Task } from "./frame.js";
import { followEdges, type Schedule } from "./schedule.js";
import { addOutput, mergeParentCommands } from "./subgraph/output.js";

/** What can stop a run from outside its graph. */
export interface Limits {
  /** Why the run was cancelled, if it was. */
  readonly cancelled: GraphError | undefined;
  readonly draining: boolean;
  readonly recursionLimit: number;
}

/** Whether a frame's tasks may start. If not, `planNext` stops or ends the run. */
export function canStep(frame: Frame, limits: Limits): boolean {
  return !limits.cancelled && !limits.draining && !frame.atBreakpoint && frame.stepsTaken < limits.recursionLimit;
}

/** The frame after a step. `state` is what its writes gave. Without one, the step has not ended, and the run stops. */
export function planNext(scope: Scope & Limits, frame: Frame, outcomes: Outcomes, state: State | undefined): Frame {
  if (!state) return planStop(scope, frame, outcomes, scope);
  const next = planStep(scope, frame, outcomes, state);
  // The caller of a cancelled run never sees this pause. The next round stops the run, with the breakpoint still set.
  return next.atBreakpoint && scope.cancelled ? { ...next, status: "pending" } : next;
}

/** The frame after a step whose tasks are all done. `kept` are tasks that stay pending. */
export function planStep(
  scope: Scope,
  frame: Frame,
  outcomes: Outcomes,
  written: State,
  kept: readonly Task[] = [],
): Frame {
  const { program, parent } = scope;
  const parentCommands = parent && mergeParentCommands(outcomes);
  const plan = followEdges(program, frame, outcomes, kept);
  const state = written.endStep(frame.state);
  const atBreakpoint =
    program.pausesAt !== undefined &&
    !parentCommands &&
    (plan.tasks.some(({ node }) => node.pauseBefore) || frame.tasks.some(({ node }) => node.pauseAfter));
  const next: Frame = {
    status: atBreakpoint ? "paused" : "pending",
    step: frame.step + 1,
    stepsTaken: frame.stepsTaken + (frame.tasks[0]?.node === program.start ? 0 : 1),
    state: plan.idle && !parentCommands ? state.finish() : state,
    tasks: plan.tasks,
    deferred: plan.deferred,
    joins: plan.joins,
    unmetJoins: addUnmetJoins(frame.unmetJoins, outcomes),
    ran: plan.ran,
    lastTaskId: plan.lastTaskId,
    atBreakpoint,
    output: parent && addOutput(frame.output, parent.program, collectWrites(outcomes)),
    parentCommands,
    failure: undefined,
  };
  if (parentCommands) return { ...next, status: "done", tasks: [], deferred: [], joins: NO_JOINS };
  return plan.tasks.length === 0 && !atBreakpoint ? planEnd(scope, next) : next;
}

/** The frame after its tasks were changed from outside. A node that is new to it stops at its breakpoint. */
export function replan(scope: Scope, frame: Frame, { idle, ...work }: Schedule): Frame {
  const isHeld = ({ id, node }: Task): boolean => id > frame.lastTaskId && node.pauseBefore;
  const wasHeld = frame.atBreakpoint && (!idle || work.tasks.length > 0 || frame.ran.some((node) => node.pauseAfter));
  const atBreakpoint = wasHeld || work.tasks.some(isHeld);
  const state = idle ? frame.state.finish() : frame.state;
  const next: Frame = { ...frame, ...work, state, atBreakpoint, status: atBreakpoint ? "paused" : "pending" };
  return work.tasks.length === 0 && !atBreakpoint ? planEnd(scope, next) : next;
}

/** The frame of a run that an error stops. What has finished is kept, unless its own writes are refused. */
export function planFailure(frame: Frame, outcomes: Outcomes, failure: Failure, { cancelled }: Limits): Frame {
  const keepValid = (task: Task): Task =>
    task.result && frame.state.applyValid(task.result.writes).refused.size > 0 ? { ...task, result: undefined } : task;
  return {
    ...frame,
    status: cancelled instanceof AbortError ? "cancelled" : "failed",
    tasks: addOutcomes(frame, outcomes).map(keepValid),
    failure: cancelled ? { error: cancelled, fatal: false } : failure,
  };
}

function planStop(scope: Scope, frame: Frame, outcomes: Outcomes, limits: Limits): Frame {
  const fail = (error: unknown, fatal = false): Frame => planFailure(frame, outcomes, { error, fatal }, limits);
  if (limits.cancelled) return fail(limits.cancelled);
  const failures = outcomes.filter((outcome) => outcome?.status === "failed");
  const isFatal = failures.some(({ fatal }) => fatal);
  if (failures.length > 0) return fail(combineFailures(failures), isFatal);
  if (frame.tasks.length === 0 && !frame.atBreakpoint) {
    const problem = findEndProblem(scope, frame);
    return problem ? fail(problem) : planEnd(scope, frame);
  }
  if (frame.atBreakpoint || limits.draining || frame.stepsTaken < limits.recursionLimit)
    return { ...frame, status: "paused", tasks: addOutcomes(frame, outcomes) };
  const problem = `The run took ${limits.recursionLimit} steps, and ${quoteNames(frame.tasks.map(({ node }) => node.name))} is still to run.`;
  return fail(new GraphRecursionError(`${problem} Give the loop a way out, or raise recursionLimit.`));
}

/** Ends a run that has nothing left to do. One that may not end stays pending, so its step is stored before it fails. */
function planEnd(scope: Scope, frame: Frame): Frame {
  if (findEndProblem(scope, frame)) return frame;
  const unmetJoins =
    frame.joins.size > 0 ? [...frame.unmetJoins, ...listOpenJoins(scope, frame.joins)] : frame.unmetJoins;
  return { ...frame, status: "done", joins: NO_JOINS, unmetJoins };
}

function findEndProblem(scope: Scope, { joins, state }: Frame): GraphError | undefined {
  const [unmet] = joins.size > 0 ? listOpenJoins(scope, joins, true) : [];
  if (unmet) {
    const problem = `The run ended while '${unmet.to}' still waited for ${quoteNames(unmet.missing)}`;
    return new GraphError("UNMET_JOIN", `${problem}, and that join is required. Run all its sources.`);
  }
  const empty = scope.program.declaredOutputs.find(
    ({ name, channel }) => state.values[name] === undefined && getEmptyRule(channel) === "required",
  );
  const fix = "Write it on every way to the end, or make it optional.";
  return empty && new EmptyChannelError(`The run ended without '${empty.name}', which its output requires. ${fix}`);
}

function listOpenJoins({ path }: Scope, joins: Frame["joins"], onlyRequired = false): UnmetJoin[] {
  return [...joins]
    .filter(([{ required }]) => required || !onlyRequired)
    .map(([{ from, to }, seen]) => ({ from, to, missing: from.filter((name) => !seen.has(name)), path }));
}

function addUnmetJoins(known: readonly UnmetJoin[], outcomes: Outcomes): readonly UnmetJoin[] {
  let all = known;
  for (const outcome of outcomes) {
    const more = outcome?.status === "done" && outcome.result.unmetJoins;
    if (more) all = [...new Map([...all, ...more].map((join) => [JSON.stringify(join), join])).values()];
  }
  return all;
}

function addOutcomes({ tasks }: Frame, outcomes: Outcomes): Task[] {
  return tasks.map((task, index) => {
    const outcome = outcomes[index];
    if (outcome?.status === "failed" && outcome.draft) return { ...task, result: outcome.draft, paused: false };
    return outcome?.status === "done"
      ? { ...task, result: outcome.result }
      : { ...task, paused: outcome ? outcome.status === "paused" : task.paused };
  });
}

/** The first task's error, with the others beside it. A task that was only stopped because of those is left out. */
function combineFailures(failures: readonly Failure[]): unknown {
  const errors = failures.map(({ error }) => error);
  const [first = errors[0], ...others] = errors.filter((error) => !(error instanceof AbortError));
  if (first instanceof GraphError) first.others = [...first.others, ...others];
  return first;
}
