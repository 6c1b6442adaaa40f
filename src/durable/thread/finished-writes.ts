import type { Key, Write } from "../../channels/keys.js";
import { Overwrite } from "../../core/overwrite.js";
import type { Frame, Task } from "../../engine/frame.js";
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
    const { result } = task;
    const taken = result ? result.writes.filter(({ key }) => isWanted(key, false)) : [];
    const inner = task.node.subgraph && (await takeSubgraphOutput(context, frame, task, (key) => isWanted(key, true)));
    for (const write of inner ? inner.writes : taken) if (!replaced.has(write.key)) writes.push(write);
    const rest = result &&
      taken.length > 0 && { ...result, writes: result.writes.filter(({ key }) => !isWanted(key, false)) };
    tasks.push(inner ? inner.task : rest ? { ...task, result: rest } : task);
  }
  return { tasks, writes };
}

/** The subgraph keeps these writes in its own state, and no longer owes them to its parent. */
async function takeSubgraphOutput(
  parentContext: EditContext,
  parent: Frame,
  task: Task,
  isWanted: (key: Key) => boolean,
): Promise<{ task: Task; writes: readonly Write[] } | undefined> {
  const subgraph = await readSubgraph(parentContext, parent, task);
  if (!subgraph) return undefined;
  const { context, frame } = subgraph;
  const { shape } = parent.state;
  const isShared = ({ name }: Key): boolean => {
    const key = shape.keys.get(name);
    return key !== undefined && isWanted(key);
  };
  const finished = await takeFinishedWrites(context, frame, isShared, []);
  const { state, refused } = frame.state.applyValid(finished.writes);
  const output = [
    ...(addOutput(
      frame.output,
      shape,
      finished.writes.filter(({ key }) => !refused.has(key)),
    ) ?? []),
  ];
  const result = new ResultBuilder();
  addSubgraphResult(result, parent.state, task.node.name, {
    ...frame,
    state,
    output: new Map(output.filter(([key]) => isShared(key))),
    parentCommands: undefined,
  });
  const rest = { ...frame, state, tasks: finished.tasks, output: new Map(output.filter(([key]) => !isShared(key))) };
  return { task: subgraph.save(rest), writes: (await result.settle()).writes };
}
