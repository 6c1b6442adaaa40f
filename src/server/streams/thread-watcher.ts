import type { Checkpointer, ThreadInfo } from "../../index.js";
import { idle } from "../sleep.js";

const POLL_MS = 250;
/** A commit may become visible this much later than the time that it notes. */
const OVERLAP_MS = 1_000;
const THREADS_PER_PAGE = 50;

interface Waiter {
  readonly known: ThreadInfo;
  wake(): void;
}

/** Waits for threads to change. However many wait, one query finds all the threads on which a run has started or stopped. */
export class ThreadWatcher {
  private readonly waiters = new Map<string, Set<Waiter>>();
  private isPolling = false;

  constructor(
    private readonly checkpointer: Checkpointer,
    private readonly onError: (error: unknown) => void,
  ) {}

  /** Resolves once a thread is no longer as it is known, or the signal aborts. It may also resolve for no reason. */
  waitForChange(known: ThreadInfo, signal: AbortSignal): Promise<void> {
    const { threadId } = known;
    return new Promise((resolve) => {
      const waiters = this.waiters.get(threadId) ?? new Set();
      const wake = (): void => {
        signal.removeEventListener("abort", wake);
        if (waiters.delete(waiter) && waiters.size === 0) this.waiters.delete(threadId);
        resolve();
      };
      const waiter = { known, wake };
      this.waiters.set(threadId, waiters.add(waiter));
      if (signal.aborted) return wake();
      signal.addEventListener("abort", wake);
      if (!this.isPolling) void this.poll();
    });
  }

  /** Wakes those who wait for a thread that this process has changed. */
  wake(threadId: string): void {
    for (const { wake } of this.waiters.get(threadId) ?? []) wake();
  }

  private async poll(): Promise<void> {
    this.isPolling = true;
    for (let newest: number | undefined; this.waiters.size > 0; ) {
      await idle(POLL_MS);
      try {
        newest = await this.readChanges(newest);
      } catch (error) {
        this.onError(error);
      }
    }
    this.isPolling = false;
  }

  /** Reads back to the time of the newest change that it has seen, and gives the new one. Both are the database's. */
  private async readChanges(since: number | undefined): Promise<number | undefined> {
    let newest: number | undefined;
    for (let after: ThreadInfo | undefined, count = THREADS_PER_PAGE; count === THREADS_PER_PAGE; ) {
      count = 0;
      for await (after of this.checkpointer.listThreads({ orderBy: "updatedAt", after, limit: THREADS_PER_PAGE })) {
        const { threadId, updatedAt, status } = after;
        newest ??= +updatedAt;
        if (+updatedAt < (since ?? newest) - OVERLAP_MS) return newest;
        for (const { known, wake } of this.waiters.get(threadId) ?? [])
          if (+known.updatedAt !== +updatedAt || known.status !== status) wake();
        count++;
      }
    }
    return newest;
  }
}
