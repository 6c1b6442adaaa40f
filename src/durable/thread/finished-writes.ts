import type { Key, StateShape, Write } from "../../channels/keys.js";
import { InvalidUpdateError } from "../../core/errors.js";
import { type Fields, isPlainObject } from "../../core/freeze.js";
import { Overwrite } from "../../core/overwrite.js";
import type { Frame, Task, TaskResult } from "../../engine/frame.js";
import { addOutput, addSubgraphResult } from "../../engine/subgraph/output.js";
import { ResultBuilder } from "../../engine/task/result-builder.js";
import { type EditContext, readSubgraph } from "./subgraph-edit.js";

/** Whether a write sets its key outright, so that the writes before it no longer count. */
export function isReplacing({ key, value }: Write): boolean {
  return key.single || value instanceof Overwrite;
}

/**
 * Takes what an unfinished step has written to some keys out of its tasks: the writes of those that have finished, and
 * those of the finished work in their subgraphs. Writes that `later` ones replace are dropped.
 */
export async function takeFinishedWrites(
  context: EditContext,
  frame: Frame,
  isWanted: (key: Key, inSubgraph: boolean) => boolean,
  later: readonly Write[],
): Promise<{ tasks: Task[]; writes: Write[] }> {
  const replaced = new Set(later.filter(isReplacing).map(({ key }) => key));
  const [tasks, writes]: [Task[], Write[]] = [[], []];
  for (const task of frame.tasks) {
    const taken = task.result
      ? takeResult(task, task.result, (key) => isWanted(key, false))
      : await takeSubgraphOutput(context, frame, task, (key) => isWanted(key, true));
    tasks.push(taken.task);
    for (const write of taken.writes) if (!replaced.has(write.key)) writes.push(write);
  }
  return { tasks, writes };
}

/** A snapshot lacks what a running subgraph has written, so an object that is read and written back could undo some of it. */
export async function refuseLostUpdates(context: EditContext, frame: Frame, edits: readonly Write[]): Promise<void> {
  for (const { key, value } of edits) {
    const shown = frame.state.values[key.name];
    if (!key.single || key.kind === "untracked" || !isPlainObject(shown) || !isPlainObject(value)) continue;
    const { writes } = await takeFinishedWrites(context, frame, (one, inSubgraph) => inSubgraph && one === key, []);
    const hidden = writes.at(-1)?.value;
    if (!isPlainObject(hidden)) continue;
    const isKept = (name: string, other: Fields): boolean => context.codec.isSame(other[name], shown[name]);
    const lost = Object.keys({ ...shown, ...hidden }).find((name) => isKept(name, value) && !isKept(name, hidden));
    if (lost === undefined) continue;
    const problem = `The edit would undo what a subgraph that is under way has written to '${key.name}.${lost}'.`;
    throw new InvalidUpdateError(`${problem} Read it with getState({ threadId, path }), or use updateSubgraphState.`);
  }
}

/** A task without some of its writes, and those writes. */
interface Taken {
  readonly task: Task;
  readonly writes: readonly Write[];
}

function takeResult(task: Task, result: TaskResult, isWanted: (key: Key) => boolean): Taken {
  return {
    task: { ...task, result: omitWrites(result, isWanted) },
    writes: result.writes.filter(({ key }) => isWanted(key)),
  };
}

function omitWrites(result: TaskResult, isWanted: (key: Key) => boolean): TaskResult {
  return { ...result, writes: result.writes.filter(({ key }) => !isWanted(key)) };
}

/** The subgraph keeps these writes in its own state, and no longer owes them to its parent. */
async function takeSubgraphOutput(
  parentContext: EditContext,
  parent: Frame,
  task: Task,
  isWanted: (key: Key) => boolean,
): Promise<Taken> {
  const subgraph = await readSubgraph(parentContext, parent, task);
  if (!subgraph) return { task, writes: [] };
  const { shape } = parent.state;
  const isShared = ({ name }: Key): boolean => {
    const key = shape.keys.get(name);
    return key !== undefined && isWanted(key);
  };
  const frame = await applyFinishedWrites(subgraph.context, subgraph.frame, shape, isShared);
  const output = [...(frame.output ?? [])];
  const result = new ResultBuilder();
  addSubgraphResult(result, parent.state, task.node.name, {
    ...frame,
    output: new Map(output.filter(([key]) => isShared(key))),
    parentCommands: collectParentWrites(frame, isWanted),
  });
  const rest = { ...omitParentWrites(frame, isWanted), output: new Map(output.filter(([key]) => !isShared(key))) };
  return { task: subgraph.save(rest), writes: (await result.settle()).writes };
}

/** A subgraph's frame, with what its unfinished step has written to some keys in its state and its output. */
async function applyFinishedWrites(
  context: EditContext,
  frame: Frame,
  parent: StateShape,
  isWanted: (key: Key) => boolean,
): Promise<Frame> {
  const { tasks, writes } = await takeFinishedWrites(context, frame, isWanted, []);
  const { state, refused } = frame.state.applyValid(writes);
  const applied = writes.filter(({ key }) => !refused.has(key));
  return { ...frame, state, tasks, output: addOutput(frame.output, parent, applied) };
}

/** What a subgraph's Commands for its parent write to some keys. */
function collectParentWrites(frame: Frame, isWanted: (key: Key) => boolean): TaskResult {
  const commands = [frame.parentCommands, ...frame.tasks.map(({ result }) => result?.parentCommands)];
  const collected = new ResultBuilder();
  collected.writes = commands.flatMap((command) => command?.writes.filter(({ key }) => isWanted(key)) ?? []);
  return collected;
}

function omitParentWrites(frame: Frame, isWanted: (key: Key) => boolean): Frame {
  const omit = <Holder extends Pick<Frame, "parentCommands">>(holder: Holder): Holder =>
    holder.parentCommands ? { ...holder, parentCommands: omitWrites(holder.parentCommands, isWanted) } : holder;
  return {
    ...omit(frame),
    tasks: frame.tasks.map((task) => (task.result ? { ...task, result: omit(task.result) } : task)),
  };
}
