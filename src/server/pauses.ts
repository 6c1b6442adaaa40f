import type { Snapshot } from "../../types/api/results.js";
import type { ThreadAddress } from "../../types/api/run-options.js";
import type { Assistant } from "./assistant.js";
import { ForbiddenError } from "./errors.js";

/** Refuses a run that would get around a pause. It is called while the thread is held, so nothing changes meanwhile. */
export async function checkPauses(assistant: Assistant, start: ThreadAddress, hasInput: boolean): Promise<void> {
  const { graph, view } = assistant;
  const { threadId, checkpointId } = start;
  if (!view.allow.breakpoints && !hasInput && waitsWithoutQuestion(await graph.getState(start)))
    throw new ForbiddenError("Carrying on past a breakpoint", "breakpoints");
  if (checkpointId === undefined || (view.allow.forks && view.allow.replays)) return;
  const [latest, chosen] = [await graph.getState({ threadId }), await graph.getState({ threadId, checkpointId })];
  if (!chosen || checkpointId === latest?.checkpointId) return;
  if (!view.allow.forks) throw new ForbiddenError("A fork", "forks");
  if (await followsPause(assistant, threadId, chosen))
    throw new ForbiddenError("A fork from between a pause and the end of its turn", "replays");
}

/** Whether `input: null` would pass a pause: a breakpoint at any depth, or a run that was drained. */
function waitsWithoutQuestion(snapshot: Snapshot | undefined): boolean {
  if (snapshot?.status !== "paused") return false;
  const { atBreakpoint, interrupts, tasks } = snapshot;
  const isDrained = tasks.some((task) => task.status === "paused" && task.interrupts.length === 0);
  return atBreakpoint || interrupts.length === 0 || isDrained;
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
