import { CancellationToken } from "../core/cancellation.js";
import { INTERNAL_PREFIX } from "../durable/checkpointer.js";
import { toThreadPage } from "../durable/log/checks.js";
import { toEntry, toRecord } from "../durable/log/record.js";
import type { ThreadInfo } from "../durable/log/thread-log.js";
import type { ThreadManager } from "../durable/log/thread-manager.js";
import { createMissingDataError, PIECES_PER_REQUEST, type ScratchStore } from "./payload.js";
import { hasCode } from "./service.js";

/** A writer holds a log's lease for one commit. This is how long a dead writer keeps the others out. */
const LEASE_MS = 5_000;
const PAGE_LENGTH = 20;

/** A worker's scratch store. Each log is a hidden thread of the checkpointer, with one record for each piece. */
export class DatabaseScratch implements ScratchStore {
  constructor(private readonly threads: ThreadManager) {}

  async write(log: string, pieces: readonly string[], after?: number): Promise<void> {
    const claim = { leaseMs: LEASE_MS, wait: true, cancel: new CancellationToken() };
    const lease = await this.threads.acquire(INTERNAL_PREFIX + log, claim);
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

  async read(log: string, after: number): Promise<string[]> {
    const threadId = INTERNAL_PREFIX + log;
    const records = await this.threads.log.read(threadId, after + 1, after + PIECES_PER_REQUEST);
    if (records.length === 0 && ((await this.threads.log.head(threadId))?.seq ?? 0) < after)
      throw createMissingDataError(log);
    return records.flatMap((record) =>
      toEntry(threadId, record).edits.map((edit) => (edit[2] as { piece: string }).piece),
    );
  }

  clear(workflowId: string): Promise<void> {
    return this.remove(`${INTERNAL_PREFIX}${workflowId}/`, () => true);
  }

  /** Removes what nobody came to collect. */
  sweep(keepMs: number): Promise<void> {
    return this.remove(INTERNAL_PREFIX, ({ updatedAt }) => updatedAt.getTime() < Date.now() - keepMs);
  }

  private async remove(prefix: string, isDue: (thread: ThreadInfo) => boolean): Promise<void> {
    for (let after = prefix; ; ) {
      const page = await this.threads.log.list(toThreadPage({ after }, PAGE_LENGTH));
      const ours = page.filter(({ threadId }) => threadId.startsWith(prefix));
      await Promise.all(ours.filter(isDue).map(({ threadId }) => this.removeUnlessHeld(threadId)));
      const last = ours[PAGE_LENGTH - 1];
      if (!last) return;
      after = last.threadId;
    }
  }

  private async removeUnlessHeld(threadId: string): Promise<void> {
    try {
      await (await this.threads.acquire(threadId, { cancel: new CancellationToken() })).remove();
      this.threads.forget(threadId);
    } catch (error) {
      if (!hasCode(error, "THREAD_BUSY")) throw error;
    }
  }
}
