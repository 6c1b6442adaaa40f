import type { Snapshot } from "../../types/results.js";
import type { Assistant } from "./assistant.js";
import { forbidden } from "./errors.js";

/** Where a run starts, and whether it brings new input. */
export interface Start {
  readonly threadId: string;
  readonly checkpointId: string | undefined;
  readonly kind: "input" | "resume" | "carry on";
}

/** Refuses a run that would get around a pause. It is called while the thread is held, so nothing changes meanwhile. */
export async function checkPauses(assistant: Assistant, { threadId, checkpointId, kind }: Start): Promise<void> {
  const { graph, view } = assistant;
  const guardsBreakpoints = !view.allow.breakpoints && kind !== "input";
  const guardsForks = !view.allow.forks && checkpointId !== undefined;
  const start = (guardsBreakpoints || guardsForks) && (await graph.getState({ threadId, checkpointId }));
  if (!start) return;
  if (guardsBreakpoints && atBreakpoint(start)) throw forbidden("Carrying on past a breakpoint", "breakpoints");
  if (!guardsForks || checkpointId === (await graph.getState({ threadId }))?.checkpointId) return;
  if (await followsPause(assistant, threadId, start))
    throw forbidden("A fork from between a pause and the end of its turn", "forks");
}

/** Whether a pending node of a paused thread waits without a question. */
function atBreakpoint({ status, next, interrupts }: Snapshot): boolean {
  const asking = new Set(interrupts.map(({ node, path }) => path[0] ?? node));
  return status === "paused" && (asking.size === 0 || next.some((node) => !asking.has(node)));
}

/** Whether a checkpoint has work left that an earlier pause let through. A fork from it would do that work again. */
async function followsPause({ graph }: Assistant, threadId: string, start: Snapshot): Promise<boolean> {
  let wanted = start.parentId;
  if (start.status === "done" || wanted === undefined) return false;
  for await (const older of graph.getStateHistory({ threadId, before: start.checkpointId })) {
    if (older.checkpointId !== wanted) continue;
    if (older.status === "paused") return true;
    if (older.status === "done" || older.parentId === undefined) return false;
    wanted = older.parentId;
  }
  // The start of the turn has been pruned, so nothing shows that it had no pause.
  return true;
}
