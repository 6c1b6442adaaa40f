import { GraphError } from "../../core/errors.js";
import { isPromise, type MaybePromise } from "../../core/promise.js";
import { TransientStorageError } from "./failures.js";
import type { ThreadLog } from "./thread-log.js";

/** How long a call that holds no lease goes on trying. */
const RETRY_MS = 10_000;
const MAX_BACKOFF_MS = 250;

/** One try of a storage call. `isRepeat` says that an earlier try has failed, and may yet have taken effect. */
type StorageCall<T> = (isRepeat: boolean) => MaybePromise<T>;

/** Repeats a call after each transient failure while `mayRetry` says so, which by default it does for 10 seconds. */
export function retry<T>(attempt: StorageCall<T>, mayRetry?: (error: GraphError) => boolean): MaybePromise<T> {
  const start = mayRetry ? 0 : performance.now();
  const repeat = async (error: unknown): Promise<T> => {
    for (let count = 0; error instanceof TransientStorageError; count++) {
      // There is always a second try, since the time may have gone by while the process was blocked.
      if (!(mayRetry?.(error) ?? (count === 0 || performance.now() - start < RETRY_MS))) break;
      await backOff(count);
      try {
        return await attempt(true);
      } catch (next) {
        error = next;
      }
    }
    throw error;
  };
  try {
    const result = attempt(false);
    return isPromise(result) ? result.catch(repeat) : result;
  } catch (error) {
    if (error instanceof TransientStorageError) return repeat(error);
    throw error;
  }
}

/**
 * Repeats a write that takes effect only under a condition, and tells whether it did. A `false` from a repeat means
 * nothing, since the try whose reply was lost may be what broke the condition. That is reported as an error.
 */
export function retryConditional(what: string, attempt: () => MaybePromise<boolean>): MaybePromise<boolean> {
  return retry(async (isRepeat) => {
    const isWritten = await attempt();
    if (isWritten || !isRepeat) return isWritten;
    const message = `The connection failed during ${what}, which may or may not have taken effect. Read before you try again.`;
    throw new GraphError("STORAGE_FAILED", message);
  });
}

/** Waits for a random time that grows with the number of tries, so that rivals do not come back together. */
export function backOff(count: number): Promise<void> {
  const ms = Math.min(2 ** count, MAX_BACKOFF_MS) * (0.5 + Math.random());
  return new Promise((resolve) => setTimeout(resolve, ms));
}

/** A log whose calls without a lease are tried again. Those with one need more care, which `HeldLease` takes. */
export function addRetries(log: ThreadLog): ThreadLog {
  const { queue } = log;
  return {
    ...log,
    queue: queue && {
      post: (message, maxBacklog) => retry(() => queue.post(message, maxBacklog)),
      withdraw: (change) => retry(() => queue.withdraw(change)),
      listMail: (threadId, after) => retry(() => queue.listMail(threadId, after)),
      listRequests: (threadId, limit) => retry(() => queue.listRequests(threadId, limit)),
      listQueued: (after, limit) => retry(() => queue.listQueued(after, limit)),
      findMessages: (ids) => retry(() => queue.findMessages(ids)),
      findNext: (threadId, awaits) => retry(() => queue.findNext(threadId, awaits)),
      findDue: (query) => retry(() => queue.findDue(query)),
    },
    head: (threadId) => retry(() => log.head(threadId)),
    read: (threadId, first, last) => retry(() => log.read(threadId, first, last)),
    describe: (threadId) => retry(() => log.describe(threadId)),
    list: (page) => retry(() => log.list(page)),
    truncate: (threadId, record, text) => retry(() => log.truncate(threadId, record, text)),
    tag: (threadId, changes, expected) => retry(() => log.tag(threadId, changes, expected)),
    create: (threadId, metadata) =>
      retryConditional(`the creation of thread '${threadId}'`, () => log.create(threadId, metadata)),
  };
}
