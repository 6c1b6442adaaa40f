// What `updateState` stores: an edit of the thread's own state, of a subgraph that is under way, or of a memory.
import { fillDefaults } from "../../channels/defaults.js";
import { GraphError } from "../../core/errors.js";
import type { Frame } from "../../engine/frame.js";
import { FrameDecoder } from "../format/decode-frame.js";
import { FrameEncoder } from "../format/encode-frame.js";
import type { ThreadRecord } from "../format/records.js";
import { applyUpdate, parseUpdate } from "./edit.js";
import { type FoundFrame, findFrame } from "./find-frame.js";
import type { OpenThread } from "./open-thread.js";
import type { StartingPoint } from "./resume.js";
import { checkStoredValues } from "./schema-check.js";
import type { SendContext } from "./sends.js";
import { readSubgraph } from "./subgraph-edit.js";

/** What `updateState` was given. */
export interface StateUpdateRequest extends Pick<SendContext, "finishedSends"> {
  readonly path: readonly string[];
  readonly values: unknown;
  readonly asNode: string | undefined;
}

/** Saves the checkpoint of an edit. If it throws, nothing is saved. */
export async function saveUpdate({ run, store, accept }: StartingPoint, update: StateUpdateRequest): Promise<void> {
  const { thread } = store;
  const [stored, context] = [thread.root.read(), { run, codec: thread.codec, finishedSends: update.finishedSends }];
  const frame = new FrameDecoder(run, thread.codec).decodeFrame(stored);
  const edited = await (update.path.length === 0
    ? editRoot(context, frame, stored, update)
    : editWithin(context, frame, thread, update));
  store.setSaved(frame, stored);
  accept();
  store.saveCheckpoint(edited, "edit");
}

async function editRoot(
  context: SendContext,
  frame: Frame,
  stored: ThreadRecord,
  update: StateUpdateRequest,
): Promise<Frame> {
  const writes = await parseUpdate(frame.state, context.run.program, update.values);
  // The routers are about to read the state.
  await checkStoredValues({ values: stored.values, schemas: stored.schemas }, context.run.program, context.codec, {
    parsed: writes,
  });
  return applyUpdate(context, frame, writes, update.asNode);
}

async function editWithin(
  context: SendContext,
  frame: Frame,
  thread: OpenThread,
  update: StateUpdateRequest,
): Promise<Frame> {
  const found = findFrame(thread.root.read(), context.run.program, update.path, context.codec) ?? refuseIdle();
  if (!found.site.program)
    refuseUpdate("A graph that a node's code invokes cannot be edited. Edit what its input is made from.");
  const edited =
    found.memory === undefined
      ? await editSubgraph(context, frame, found.taskIds, update)
      : await editMemory(frame, thread, found, update);
  return { ...edited, step: frame.step + 1 };
}

async function editSubgraph(
  context: SendContext,
  frame: Frame,
  taskIds: readonly number[],
  update: StateUpdateRequest,
): Promise<Frame> {
  if (taskIds.length === 0)
    return applyUpdate(
      context,
      frame,
      await parseUpdate(frame.state, context.run.program, update.values),
      update.asNode,
    );
  const task = frame.tasks.find(({ id }) => id === taskIds[0]) ?? refuseIdle();
  const subgraph = (await readSubgraph(context, frame, task)) ?? refuseIdle();
  const edited = subgraph.save(await editSubgraph(subgraph.context, subgraph.frame, taskIds.slice(1), update));
  return clearFailure({ ...frame, tasks: frame.tasks.map((one) => (one === task ? edited : one)) });
}

/** Changes what a remembering subgraph starts its next call from. Gives the thread's own frame. */
async function editMemory(
  root: Frame,
  thread: OpenThread,
  found: FoundFrame,
  { values, asNode }: StateUpdateRequest,
): Promise<Frame> {
  const { frame, site, memory = "" } = found;
  if (!site.program || asNode !== undefined) return refuseIdle();
  const scope = { program: site.program, path: site.path, parent: undefined };
  const before = new FrameDecoder(scope, thread.codec).decodeState(frame);
  const after = await fillDefaults(before.apply(await parseUpdate(before, site.program, values)));
  const changes = Object.fromEntries(new FrameEncoder(scope, thread.codec).encodeChanges(after, before));
  thread.root.at("memories").put(memory, { ...frame, values: { ...frame.values, ...changes } });
  return clearFailure(root);
}

function clearFailure(frame: Frame): Frame {
  return frame.status === "failed" || frame.status === "cancelled" ? { ...frame, status: "pending" } : frame;
}

function refuseIdle(): never {
  refuseUpdate("The path leads to no subgraph that is under way. Take a path from the snapshot's tasks or interrupts.");
}

function refuseUpdate(message: string): never {
  throw new GraphError("INVALID_OPTION", message);
}
