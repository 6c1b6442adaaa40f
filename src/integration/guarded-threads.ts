// Changes to a thread that hold only if it is still the one that the caller has checked. An id can be deleted and taken
// again between a check and a change.
import { CancellationToken } from "../core/cancellation.js";
import type { Checkpointer } from "../durable/checkpointer.js";
import { checkMetadata } from "../durable/log/checks.js";
import type { MetadataChanges, ThreadMetadata } from "../durable/log/thread-log.js";

/** `updateThread`, which changes nothing unless the thread's metadata has all the `expected` values. */
export async function updateThreadIf(
  checkpointer: Checkpointer,
  threadId: string,
  changes: MetadataChanges,
  expected: ThreadMetadata,
): Promise<void> {
  checkMetadata(changes, true);
  await checkpointer["~threads"].log.tag(threadId, changes, expected);
}

/** `deleteThread`. `admit` is given the metadata once the lease is held, and throws to keep the thread. */
export async function deleteThreadIf(
  checkpointer: Checkpointer,
  threadId: string,
  admit: (metadata: ThreadMetadata) => void | Promise<void>,
): Promise<void> {
  const held = await checkpointer["~threads"].acquire(threadId, { cancel: new CancellationToken() });
  try {
    await admit(held.head.metadata);
  } catch (error) {
    await held.release();
    throw error;
  }
  checkpointer["~threads"].forget(threadId);
  await held.remove();
}
