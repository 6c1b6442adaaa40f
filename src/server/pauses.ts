import type { Snapshot } from "../../types/api/results.js";
import type { CallRecord, Frame } from "../pregel/frame.js";
import type { Assistant } from "./assistant.js";
import { forbidden } from "./errors.js";

/** Where a run starts, and whether it brings new input. */
export interface Start {
  readonly threadId: string;
  readonly checkpointId: string | undefined;
  readonly kind: "input" | "resume" | "carry on";
}

/** Refuses a run that would get around a pause. It is called while the thread is held, so nothing changes meanwhile. */
export async function checkPauses(assistant: Assistant, start: Start): Promise<void> {
  const { graph, view } = assistant;
  const { threadId, checkpointId, kind } = start;
  if (!view.allow.breakpoints && kind !== "input" && atBreakpoint(await frameAt(assistant, start)))
    throw forbidden("Carrying on past a breakpoint", "breakpoints");
  if (checkpointId === undefined || (view.allow.forks && view.allow.replays)) return;
  const [latest, chosen] = [await graph.getState({ threadId }), await graph.getState({ threadId, checkpointId })];
  if (!chosen || checkpointId === latest?.checkpointId) return;
  if (!view.allow.forks) throw forbidden("A fork", "forks");
  if (await followsPause(assistant, threadId, chosen))
    throw forbidden("A fork from between a pause and the end of its turn", "replays");
}

/** A snapshot would not do: it does not show a breakpoint in a subgraph that also asks a question. */
async function frameAt({ program }: Assistant, { threadId, checkpointId }: Start): Promise<Frame> {
  const threads = program.checkpointer!["~threads"];
  const head = await threads.latest(threadId);
  if (!head || checkpointId === undefined) return head?.document ?? {};
  return threads.reader(threadId).checkpoint(head, checkpointId);
}

/** Whether a graph, or one within it, has paused between its steps and not in a task. */
function atBreakpoint({ status, tasks = [] }: Frame): boolean {
  const holdsOne = ({ state, graph, calls = {} }: CallRecord): boolean =>
    state === "paused" && (graph ? atBreakpoint(graph) : Object.values(calls).some(holdsOne));
  return (status === "paused" && tasks.every(({ state }) => state !== "paused")) || tasks.some(holdsOne);
}

/** Whether a checkpoint has work left that an earlier pause let through. A fork from it would do that work again. */
async function followsPause({ graph }: Assistant, threadId: string, start: Snapshot): Promise<boolean> {
  let wanted = start.parentId;
  if (start.status === "done" || wanted === undefined) return false;
  for await (const older of graph.getStateHistory({ threadId, before: start.checkpointId })) {
    if (older.checkpointId !== wanted) continue;
    if (older.status === "paused" || older.interrupts.length > 0) return true;
    if (older.status === "done" || older.parentId === undefined) return false;
    wanted = older.parentId;
  }
  // The start of the turn has been pruned, so nothing shows that it had no pause.
  return true;
}
