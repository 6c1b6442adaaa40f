// Changes to a thread that hold only if it is still the one that the caller has checked. An id can be deleted and taken
// again between a check and a change.
import { CancellationToken } from "../core/cancellation.js";
import type { Checkpointer } from "../durable/checkpointer.js";
import { checkMetadata, INTERNAL_PREFIX } from "../durable/log/checks.js";
import type { MetadataChanges, ThreadMetadata } from "../durable/log/thread-log.js";
import { deriveId } from "../durable/waiting/post.js";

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

/**
 * Takes turns with all others who lock this id, in any process. Mail and queued runs need no lease, so this is how they
 * keep a deletion from coming between their check and their write. Runs do not take it.
 */
export async function lockThreadId<T>(
  checkpointer: Checkpointer,
  threadId: string,
  work: () => Promise<T>,
): Promise<T> {
  const lock = `${INTERNAL_PREFIX}lock/${threadId.length > 400 ? await deriveId([threadId]) : threadId}`;
  const held = await checkpointer["~threads"].acquire(lock, { wait: true, cancel: new CancellationToken() });
  return work().finally(() => held.release());
}
