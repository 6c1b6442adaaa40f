import type { Snapshot } from "../../../types/api/results.js";
import { END } from "../../core/constants.js";
import type { ThreadMetadata } from "../../index.js";
import { HttpError } from "../errors.js";
import { checkIdentity, type OwnedThread, requireAssistant, requireOwner } from "../thread-store.js";
import { checkDiscard } from "./pauses.js";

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
