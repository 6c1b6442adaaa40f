import { compareCodePoints } from "../core/order.js";
import type { Checkpointer } from "../durable/checkpointer.js";
import { INTERNAL_PREFIX } from "../durable/log/checks.js";
import type { Message, ThreadQueue } from "../durable/log/thread-queue.js";

const MESSAGES_PER_PAGE = 100;

/** A thread that is to be checked. It may not exist yet, if it has messages. */
export interface ScannedThread {
  readonly threadId: string;
  /** Its unread mail and queued runs, in the order in which they were posted. */
  readonly messages: readonly Message[];
}

/**
 * The threads that have not ended or have messages, or with `all` every one. It goes by id and not by status, so a thread
 * whose status changes meanwhile is still met exactly once.
 */
export async function* scanThreads(checkpointer: Checkpointer, all: boolean): AsyncGenerator<ScannedThread> {
  const queues = scanQueue(checkpointer["~threads"].log.queue);
  let { value: queued } = await queues.next();
  for await (const { threadId, status } of checkpointer.listThreads()) {
    const isOpen = status !== "empty" && (all || status !== "done");
    let isMet = false;
    for (; queued && compareCodePoints(queued.threadId, threadId) <= 0; queued = (await queues.next()).value) {
      isMet = queued.threadId === threadId;
      yield queued;
    }
    if (isOpen && !isMet) yield { threadId, messages: [] };
  }
  if (queued) yield queued;
  yield* queues;
}

/** Whether two checkpointers show the same threads, as they do if each graph has opened the database for itself. */
export async function isSameDatabase(one: Checkpointer, other: Checkpointer): Promise<boolean> {
  if (one === other) return true;
  for await (const { threadId, createdAt } of one.listThreads({ limit: 1 }))
    return (await other.getThread(threadId))?.createdAt.getTime() === createdAt.getTime();
  const [message] = (await scanQueue(one["~threads"].log.queue).next()).value?.messages ?? [];
  return !!message && (await other["~threads"].log.queue?.findMessages([message.id]))?.length === 1;
}

async function* scanQueue(queue: ThreadQueue | undefined): AsyncGenerator<ScannedThread, undefined> {
  let thread: { threadId: string; messages: Message[] } | undefined;
  for (let after: Pick<Message, "threadId" | "number"> | undefined = { threadId: "", number: 0 }; queue && after; ) {
    const page: readonly Message[] = await queue.listQueued(after, MESSAGES_PER_PAGE);
    for (const message of page.filter(({ threadId }) => !threadId.startsWith(INTERNAL_PREFIX))) {
      if (thread?.threadId !== message.threadId) {
        if (thread) yield thread;
        thread = { threadId: message.threadId, messages: [] };
      }
      thread.messages.push(message);
    }
    after = page[MESSAGES_PER_PAGE - 1];
  }
  if (thread) yield thread;
}
