import { CancellationToken } from "../../core/cancellation.js";
import { GraphError } from "../../core/errors.js";
import { ALARM_PREFIX, INTERNAL_PREFIX, toThreadPage } from "./checks.js";
import { toEntry, toRecord } from "./record.js";
import type { ThreadInfo } from "./thread-log.js";
import type { ThreadManager } from "./thread-manager.js";

/** A writer holds a log's lease for one commit. This is how long a dead writer keeps the others out. */
const LEASE_MS = 5_000;
const THREADS_PER_PAGE = 20;
/** How many pieces one read returns at most. */
export const SCRATCH_PAGE = 10;

/** Append-only logs of text that processes pass to each other. Each is a hidden thread, with a record for each piece. */
export class ScratchLogs {
  constructor(private readonly threads: ThreadManager) {}

  /** The hidden thread of a name such as `owner/chunks`. */
  toThreadId(name: string): string {
    return INTERNAL_PREFIX + name;
  }

  /** Adds pieces in one commit. With `after`, only if the log has just that many, so that a repeat adds nothing. */
  async write(log: string, pieces: readonly string[], after?: number): Promise<void> {
    const claim = { leaseMs: LEASE_MS, wait: true, cancel: new CancellationToken() };
    const lease = await this.threads.acquire(this.toThreadId(log), claim);
    try {
      if (after !== undefined && lease.head.seq < after) throw createMissingDataError(log);
      if (after !== undefined && lease.head.seq > after) return await lease.release();
      const records = pieces.map((piece, index) => {
        const seq = lease.head.seq + index + 1;
        return toRecord({ seq, base: seq, shows: 0, edits: [["set", [], { piece }]] });
      });
      await lease.append({ records, status: "done", metadata: undefined, release: true });
    } catch (error) {
      await lease.release();
      throw error;
    }
  }

  /** Returns the next pieces, or none at the end. */
  async read(log: string, after: number): Promise<string[]> {
    const threadId = this.toThreadId(log);
    const records = await this.threads.log.read(threadId, after + 1, after + SCRATCH_PAGE);
    if (records.length === 0 && ((await this.threads.log.head(threadId))?.seq ?? 0) < after)
      throw createMissingDataError(log);
    return records.flatMap((record) =>
      toEntry(threadId, record).edits.map((edit) => (edit[2] as { piece: string }).piece),
    );
  }

  /** Removes all the threads whose names start with `owner/`. */
  clear(owner: string): Promise<void> {
    return this.remove(this.toThreadId(`${owner}/`), () => true);
  }

  /** The first names that start with `owner/`, without that start. */
  async list(owner: string, limit: number): Promise<string[]> {
    const prefix = this.toThreadId(`${owner}/`);
    const page = await this.threads.log.list(toThreadPage({ after: prefix }, limit));
    return page.flatMap(({ threadId }) => (threadId.startsWith(prefix) ? threadId.slice(prefix.length) : []));
  }

  /** Removes what nobody came to collect, of one owner or of all. */
  sweep(keepMs: number, owner?: string): Promise<void> {
    return this.remove(
      owner === undefined ? INTERNAL_PREFIX : this.toThreadId(`${owner}/`),
      ({ threadId, updatedAt }) => !threadId.startsWith(ALARM_PREFIX) && updatedAt.getTime() < Date.now() - keepMs,
    );
  }

  private async remove(prefix: string, isDue: (thread: ThreadInfo) => boolean): Promise<void> {
    for (let after = prefix; ; ) {
      const page = await this.threads.log.list(toThreadPage({ after }, THREADS_PER_PAGE));
      const ours = page.filter(({ threadId }) => threadId.startsWith(prefix));
      await Promise.all(ours.filter(isDue).map(({ threadId }) => this.removeUnlessHeld(threadId)));
      const last = ours[THREADS_PER_PAGE - 1];
      if (!last) return;
      after = last.threadId;
    }
  }

  private async removeUnlessHeld(threadId: string): Promise<void> {
    try {
      await (await this.threads.acquire(threadId, { cancel: new CancellationToken() })).remove();
      this.threads.forget(threadId);
    } catch (error) {
      if (!(error instanceof GraphError && error.code === "THREAD_BUSY")) throw error;
    }
  }
}

/** The error for a scratch log that should exist, and does not. */
export function createMissingDataError(log: string): GraphError {
  const why =
    "It was removed after keepMs, or the workers do not all use one database. Raise keepMs, or give them the same one.";
  return new GraphError("UNKNOWN_RUN", `The data of a run ('${log}') is not in the checkpointer. ${why}`);
}
