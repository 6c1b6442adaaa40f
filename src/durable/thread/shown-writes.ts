// What a snapshot shows beside the stored state. An edit comes after these same writes, so a caller who reads a value,
// changes it and writes it back loses none of them.
import type { Write } from "../../channels/keys.js";
import type { State } from "../../channels/state.js";
import { isPromise } from "../../core/promise.js";
import type { Scope } from "../../engine/frame.js";
import { addOutput, addSubgraphResult } from "../../engine/subgraph/output.js";
import { ResultBuilder } from "../../engine/task/result-builder.js";
import type { ValueCodec } from "../codec/value-codec.js";
import { decodeWrite, FrameDecoder } from "../format/decode-frame.js";
import { type FrameRecord, OWN_GRAPH, type TaskRecord } from "../format/records.js";
import { migrateFrame } from "./migrate.js";

/** What an unfinished step has written so far: in its finished tasks, and in the finished work of its subgraphs. */
export function listShownWrites({ tasks = [] }: FrameRecord, state: State, scope: Scope, codec: ValueCodec): Write[] {
  return tasks.flatMap((task) => {
    if (!task.effects) return listSubgraphWrites(task, state, scope, codec);
    return task.effects.writes.flatMap(([name, ...value]) => {
      const key = scope.program.keys.get(name);
      return key ? [{ key, value: decodeWrite(value, codec) }] : [];
    });
  });
}

function listSubgraphWrites(
  { node, calls }: TaskRecord,
  parentState: State,
  parent: Scope,
  codec: ValueCodec,
): Write[] {
  const [program, stored] = [parent.program.nodes.get(node)?.subgraph, calls?.[OWN_GRAPH]?.graph];
  if (!program || !stored?.status) return [];
  const scope = { program, path: [...parent.path, node], parent };
  try {
    const record = migrateFrame(stored, program, codec, "show");
    const frame = new FrameDecoder(scope, codec).decodeFrame(record);
    const writes = listShownWrites(record, frame.state, scope, codec);
    const { state, refused } = frame.state.applyValid(writes);
    const output = addOutput(
      frame.output,
      parent.program,
      writes.filter(({ key }) => !refused.has(key)),
    );
    const [result, parentCommands] = [new ResultBuilder(), new ResultBuilder()];
    for (const one of [frame, ...frame.tasks.map((task) => task.result)])
      if (one?.parentCommands) parentCommands.addResult(one.parentCommands);
    addSubgraphResult(result, parentState, node, { ...frame, state, output, parentCommands });
    // A snapshot does not wait for an asynchronous schema of the parent's.
    return result.writes.filter(({ value }) => !isPromise(value));
  } catch {
    // A thread that the graph can no longer run can still be read. The next run reports what is wrong.
    return [];
  }
}
