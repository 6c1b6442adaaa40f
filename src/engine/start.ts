// How a run's input becomes its first frame.
import { fillDefaults } from "../channels/defaults.js";
import type { State } from "../channels/state.js";
import { INPUT, WriteBuffer } from "../channels/writes.js";
import { Command } from "../core/command.js";
import { EmptyInputError, GraphError } from "../core/errors.js";
import type { Fields } from "../core/freeze.js";
import { andThen, type MaybePromise } from "../core/promise.js";
import { createTask, EDGE, type Frame, NO_JOINS } from "./frame.js";
import { planStep, replan } from "./plan.js";
import type { Node, Program } from "./program.js";
import type { Run } from "./run.js";
import { scheduleTasks } from "./schedule.js";
import { NodeJob } from "./task/node-job.js";
import { ResultBuilder } from "./task/result-builder.js";

/** Whether an input carries on with a thread, where any other starts a turn. */
export function isContinuation({ io }: Program, input: unknown): input is Command | null | undefined {
  return input === null || (input === undefined && io.showsKeys) || input instanceof Command;
}

/** The first frame of a graph that has nothing to carry on with. */
export async function createFirstFrame(run: Run, frame: Frame, input: unknown): Promise<Frame> {
  if (!isContinuation(run.program, input)) {
    const parsing = parseInput(run.program, frame.state, input);
    const { writes } = parsing instanceof WriteBuffer ? parsing : await parsing;
    return startTurn(run, frame, frame.state.apply(writes), INPUT);
  }
  const { threadId } = run.settings;
  const missing = run.persistence.thread && `thread '${threadId}' does not exist`;
  const fix = "Pass the input values.";
  if (!input) throw new EmptyInputError(`There is nothing to carry on with${missing ? `: ${missing}` : ""}. ${fix}`);
  if (input.resume !== undefined) {
    if (missing) throw new GraphError("UNKNOWN_THREAD", `Cannot resume: ${missing}. Check the threadId.`);
    const problem = "There is nothing to resume without a checkpointer.";
    throw new GraphError("MISSING_CHECKPOINTER", `${problem} Pass one to compile().`);
  }
  const { writes, next } = await parseCommand(run.program, frame.state, input);
  const state = await fillDefaults(frame.state.apply(writes), "The Command");
  return replan(run, { ...frame, state, step: 0 }, scheduleTasks({ ...frame, tasks: next }));
}

/** The writes of a turn's input. */
export function parseInput({ io }: Program, state: State, input: unknown): MaybePromise<WriteBuffer> {
  const buffer = new WriteBuffer();
  buffer.addUpdate(state, INPUT, io.toInput(input));
  return buffer.settle();
}

/** The writes and the tasks of a Command that is a run's input. */
export function parseCommand(program: Program, state: State, command: Command): MaybePromise<ResultBuilder> {
  if (command.graph !== undefined)
    throw new GraphError("INVALID_ROUTE", "A run's input has no parent graph to go to. Leave out Command.PARENT.");
  if (command.resume === undefined && command.goto.length === 0 && Object.keys(command.update ?? {}).length === 0)
    throw new EmptyInputError("The Command is empty. Give it resume, update or goto, or pass null to carry on.");
  const result = new ResultBuilder();
  result.addCommand(program, state, "The Command", command);
  return result.settle();
}

/** Leaves `START` with a state, and drops all that was pending. `who` has to have brought the required keys. */
export function startTurn(run: Run, frame: Frame, merged: State, who: string): MaybePromise<Frame> {
  const { start } = run.program;
  const tasks = [createTask(start, EDGE)];
  const before: Frame = { ...frame, tasks, deferred: [], joins: NO_JOINS, unmetJoins: [], atBreakpoint: false };
  return andThen(fillDefaults(merged, who), (state) =>
    andThen(askRouters(run, frame, start, state.values), (result) =>
      planStep(run, before, [{ status: "done", result }], state),
    ),
  );
}

/** Asks the routers of a node that is not running: `START`, or one whose state has been edited. */
export function askRouters(
  run: Run,
  frame: Frame,
  node: Node,
  values: Readonly<Fields>,
  watch?: (values: Readonly<Fields>) => Readonly<Fields>,
): MaybePromise<ResultBuilder> {
  if (node.routers.length === 0) return new ResultBuilder();
  const job = new NodeJob(run, frame, createTask(node, EDGE), undefined, run.token);
  const shown = job.addManaged(values);
  return (async () => job.askRouters(watch?.(shown) ?? shown, new ResultBuilder()))().finally(() => job.attempt?.end());
}
