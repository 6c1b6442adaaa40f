// What a run may do to a pause. These checks are made while the thread is held, so nothing changes meanwhile.
import type { Snapshot } from "../../../types/api/results.js";
import type { ThreadAddress } from "../../../types/api/run-options.js";
import { asksApproval } from "../approvals.js";
import type { Assistant } from "../assistant.js";
import { ForbiddenError, ThreadPausedError } from "../errors.js";

/** Whether a run brings new input, an answer, or neither. */
export type RunKind = "input" | "resume" | "continue";

/** Refuses a run that would get around a pause, or pass one a second time. */
export async function checkPauses(assistant: Assistant, start: ThreadAddress, kind: RunKind): Promise<void> {
  const { graph, view } = assistant;
  const { threadId, checkpointId } = start;
  if (!view.allow.breakpoints && kind !== "input" && waitsWithoutQuestion(await graph.getState(start)))
    throw new ForbiddenError("Carrying on past a breakpoint", "breakpoints");
  if (checkpointId !== undefined && checkpointId !== (await graph.getState({ threadId }))?.checkpointId)
    await checkFork(assistant, start, kind);
}

/** Refuses a run from a checkpoint that the thread has left behind, unless the client may start that. */
export async function checkFork(assistant: Assistant, start: ThreadAddress, kind: RunKind): Promise<void> {
  const { graph, view } = assistant;
  const chosen = await graph.getState(start);
  if (!chosen || (view.allow.forks && view.allow.replays)) return;
  if (!view.allow.forks) throw new ForbiddenError("A fork", "forks");
  // Such a run would have other task ids than the first, so nothing could tell that it repeats what followed the pause.
  if (kind === "resume" || (kind === "continue" && (chosen.status === "paused" || chosen.interrupts.length > 0)))
    throw new ForbiddenError(
      "Carrying on from a pause that the thread has left, or may have by the run's turn,",
      "replays",
    );
  if (chosen.tasks.some(({ answers }) => answers.length > 0) || (await followsPause(assistant, start.threadId, chosen)))
    throw new ForbiddenError("A fork from between a pause and the end of its turn", "replays");
}

/** Whether a thread is paused for a time or for mail, and for no person. */
export function isOnlyWaiting(snapshot: Snapshot | undefined): boolean {
  return snapshot?.status === "paused" && snapshot.interrupts.length === 0 && !waitsWithoutQuestion(snapshot);
}

/** Refuses to drop a pause, unless its graph lets clients do that. */
export async function checkDiscard(assistant: Assistant, start: ThreadAddress): Promise<void> {
  if (!assistant.discardPause && !mayDiscard(assistant, await assistant.graph.getState(start)))
    throw new ThreadPausedError();
}

/** Whether a client may drop what is pending. By default it may drop tools' approvals, which it could as well refuse. */
export function mayDiscard({ discardPause }: Assistant, snapshot: Snapshot | undefined): boolean {
  if (!snapshot || (snapshot.status !== "paused" && snapshot.interrupts.length === 0)) return true;
  const { waits, interrupts } = snapshot;
  return discardPause ?? (!waitsWithoutQuestion(snapshot) && waits.every(isDeadline) && interrupts.every(asksApproval));
}

/** Whether `input: null` would pass a pause: a breakpoint at any depth, or a run that was drained. */
function waitsWithoutQuestion(snapshot: Snapshot | undefined): boolean {
  if (snapshot?.status !== "paused") return false;
  const { atBreakpoint, interrupts, waits, tasks } = snapshot;
  const waiting = new Set(waits.map(({ node, path }) => path[0] ?? node));
  const isDrained = tasks.some(
    (task) => task.status === "paused" && task.interrupts.length === 0 && !waiting.has(task.node),
  );
  return atBreakpoint || interrupts.length + waits.length === 0 || isDrained;
}

function isDeadline({ kind }: Snapshot["waits"][number]): boolean {
  return kind === "deadline";
}

/** Whether a checkpoint has work left that an earlier pause let through. A fork from it would do that work again. */
async function followsPause({ graph }: Assistant, threadId: string, start: Snapshot): Promise<boolean> {
  let wanted = start.parentId;
  if (start.status === "done" || start.source === "input" || wanted === undefined) return false;
  for await (const older of graph.getStateHistory({ threadId, before: start.checkpointId })) {
    if (older.checkpointId !== wanted) continue;
    if (older.status === "paused" || older.interrupts.length > 0) return true;
    if (older.status === "done" || older.source === "input" || older.parentId === undefined) return false;
    wanted = older.parentId;
  }
  // The start of the turn has been pruned, so nothing shows that it had no pause.
  return true;
}
