import type { Snapshot } from "../../../types/api/results.js";
import { END } from "../../core/constants.js";
import type { ThreadMetadata } from "../../index.js";
import { asksApproval } from "../approvals.js";
import { HttpError } from "../errors.js";
import { checkIdentity, type OwnedThread, requireAssistant, requireOwner, type ThreadStore } from "../thread-store.js";
import { checkDiscard, mayDiscard } from "./pauses.js";

/**
 * Drops all that is pending on a thread, and runs nothing. Front ends call it "Mark as resolved" or "Ignore". New input
 * drops the same, so it is allowed where that is, and to clients that may edit.
 */
export async function endTurn(thread: OwnedThread, shownCheckpointId?: string): Promise<Snapshot> {
  requireOwner(thread, "end its turn");
  const assistant = requireAssistant(thread);
  const { graph, view } = assistant;
  const address = { threadId: thread.id };
  const admit = async (metadata: ThreadMetadata): Promise<void> => {
    checkIdentity(thread, metadata);
    if (shownCheckpointId !== undefined && shownCheckpointId !== (await graph.getState(address))?.checkpointId)
      throw new HttpError(409, "THREAD_MOVED", `Thread '${thread.id}' has moved on since that checkpoint.`);
    if (!view.allow.edits) await checkDiscard(assistant, address);
  };
  return graph.updateState(address, null, { asNode: END }, { admit });
}

/**
 * The answers that refuse a thread's open approvals, if it has some and its user may not drop the pause. To end the turn
 * is the only refusal that some front ends have, so for such a user it stands for these answers.
 */
export function findRefusals(threads: ThreadStore, thread: OwnedThread): Promise<Record<string, false> | undefined> {
  const [{ assistant, role }, address] = [thread, { threadId: thread.id }];
  return threads.read(thread, async () => {
    if (!assistant || (role === "owner" && assistant.view.allow.edits)) return undefined;
    const snapshot = await assistant.graph.getState(address);
    const approvals = snapshot?.interrupts.filter(asksApproval) ?? [];
    if (approvals.length === 0 || (role === "owner" && mayDiscard(assistant, snapshot))) return undefined;
    return Object.fromEntries(approvals.map(({ id }) => [id, false]));
  });
}
