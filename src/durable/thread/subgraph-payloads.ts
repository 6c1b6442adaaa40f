// A `Send` to a subgraph names that graph's keys, but is stored by its parent, without the subgraph's version. A rename
// needs none: it is due wherever a payload still has an old name.
import { deepFreeze, type Fields, isPlainObject } from "../../core/freeze.js";
import type { Program } from "../../engine/program.js";
import type { ValueCodec } from "../codec/value-codec.js";
import type { FrameRecord, TaskRecord } from "../format/records.js";

/** A frame with its subgraphs' own `renameKeys` applied to the payloads that are meant for them. */
export function renameSubgraphPayloads<Frame extends FrameRecord>(
  frame: Frame,
  program: Program,
  codec: ValueCodec,
): Frame {
  const findRenaming = ({ node, payload }: TaskRecord): Program | undefined => {
    const { subgraph, input } = program.nodes.get(node) ?? {};
    return payload !== undefined && !input && subgraph?.migrations.some((step) => step.renameKeys)
      ? subgraph
      : undefined;
  };
  const isAffected = (task: TaskRecord): boolean => !!findRenaming(task) || !!task.effects?.next.some(isAffected);
  const rename = (task: TaskRecord): TaskRecord => {
    const [subgraph, { effects }] = [findRenaming(task), task];
    const renamed = effects ? { ...task, effects: { ...effects, next: effects.next.map(rename) } } : task;
    const old = subgraph && task.payload && codec.decode(task.payload);
    if (!subgraph || !isPlainObject(old)) return renamed;
    const payload = deepFreeze(renameOldFields(old, subgraph, program));
    return { ...renamed, payload: codec.encode(payload, `the payload for '${task.node}'`) };
  };
  const { tasks, waiting } = frame;
  return tasks?.some(isAffected) || waiting?.some(isAffected)
    ? { ...frame, tasks: tasks?.map(rename), waiting: waiting?.map(rename) }
    : frame;
}

/** A name that either graph still has as a key may have been sent by the new code, so it stays. */
function renameOldFields(payload: Fields, subgraph: Program, parent: Program): Fields {
  const toLatest = (name: string): string =>
    subgraph.migrations.reduce(
      (old, { renameKeys = {} }) => (Object.hasOwn(renameKeys, old) ? (renameKeys[old] ?? old) : old),
      name,
    );
  const entries = Object.entries(payload).map(([name, value]) => {
    const stays = subgraph.keys.has(name) || parent.keys.has(name) || Object.hasOwn(payload, toLatest(name));
    return [stays ? name : toLatest(name), value];
  });
  return Object.fromEntries(entries);
}
