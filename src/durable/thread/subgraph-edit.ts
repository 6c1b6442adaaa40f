import type { Frame, Task } from "../../engine/frame.js";
import { Run } from "../../engine/run.js";
import { resolveSettings } from "../../engine/settings.js";
import type { ValueCodec } from "../codec/value-codec.js";
import { FrameDecoder, getWork } from "../format/decode-frame.js";
import { FrameEncoder } from "../format/encode-frame.js";
import { OWN_GRAPH } from "../format/records.js";
import { locateRoot, type WorkSite } from "../format/visit.js";
import { createIdleOwner, NO_CONTEXT } from "./idle-run.js";
import { migrateFrame } from "./migrate.js";

/** A graph that is changed from outside, while none of its tasks runs. */
export interface EditContext {
  readonly run: Run;
  readonly codec: ValueCodec;
}

/** The subgraph that an unfinished task is in the middle of. */
export interface OpenedSubgraph<Context> {
  readonly context: Context;
  readonly frame: Frame;
  /** The task with another frame for its subgraph. */
  save(frame: Frame): Task;
}

/** Reads the frame of a task's subgraph, if that has begun. Its routers see the context that its own schema gives. */
export async function readSubgraph<Context extends EditContext>(
  context: Context,
  parent: Frame,
  task: Task,
): Promise<OpenedSubgraph<Context> | undefined> {
  const { run, codec } = context;
  const [program, work] = [task.node.subgraph, getWork(task)];
  const call = work.calls?.[OWN_GRAPH];
  if (!program || task.result || !call?.graph?.status) return undefined;
  const settings =
    run.settings.context === NO_CONTEXT ? run.settings : await resolveSettings(program, {}, run.settings);
  const child = new Run(program, settings, run.token, run.persistence, createIdleOwner(run, task.node, parent.state));
  const record = migrateFrame(call.graph, program, codec, "run");
  const save = (frame: Frame): Task => {
    const graph = new FrameEncoder(child, codec).encodeFrame(frame, record);
    return { ...task, work: { ...work, calls: { ...work.calls, [OWN_GRAPH]: { ...call, graph } } } };
  };
  return { context: { ...context, run: child }, frame: new FrameDecoder(child, codec).decodeFrame(record), save };
}

/** The site of a task whose id does not matter. */
export function locateTask({ node }: Task): WorkSite {
  return { frame: locateRoot(undefined), node: node.name, getId: () => "" };
}
