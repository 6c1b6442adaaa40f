import { CancellationToken } from "../core/cancellation.js";
import { GraphError } from "../core/errors.js";
import { INTERNAL_PREFIX } from "../durable/checkpointer.js";
import { toThreadPage } from "../durable/log/checks.js";
import { toEntry, toRecord } from "../durable/log/record.js";
import type { ThreadInfo } from "../durable/log/thread-log.js";
import type { ThreadManager } from "../durable/log/thread-manager.js";
import { BATCH, gone, type Shelf } from "./parcel.js";

/** A writer holds a log for one commit. This is how long a dead one keeps the others out. */
const LEASE_MS = 5_000;
const PAGE = 20;

/** The shelf itself: scratch threads in a checkpointer, with one record for each piece. */
export class Scratch implements Shelf {
  constructor(private readonly threads: ThreadManager) {}

  async write(log: string, pieces: readonly string[], after?: number): Promise<void> {
    const hold = await this.threads.acquire(INTERNAL_PREFIX + log, {
      leaseMs: LEASE_MS,
      wait: true,
      cancel: new CancellationToken(),
    });
    try {
      if (after !== undefined && hold.head.seq < after) throw gone(log);
      if (after !== undefined && hold.head.seq > after) return await hold.release();
      const records = pieces.map((piece, index) => {
        const seq = hold.head.seq + index + 1;
        return toRecord({ seq, base: seq, shows: 0, edits: [["set", [], { piece }]] });
      });
      await hold.append({ records, status: "done", metadata: undefined, release: true });
    } catch (error) {
      await hold.release();
      throw error;
    }
  }

  async read(log: string, after: number): Promise<string[]> {
    const threadId = INTERNAL_PREFIX + log;
    const records = await this.threads.log.read(threadId, after + 1, after + BATCH);
    if (records.length === 0 && ((await this.threads.log.head(threadId))?.seq ?? 0) < after) throw gone(log);
    return records.map((record) => (toEntry(threadId, record).edits[0]![2] as { piece: string }).piece);
  }

  clear(callId: string): Promise<void> {
    return this.remove(`${INTERNAL_PREFIX}${callId}/`, () => true);
  }

  /** Removes what nobody came to collect. */
  sweep(keepMs: number): Promise<void> {
    return this.remove(INTERNAL_PREFIX, ({ updatedAt }) => updatedAt.getTime() < Date.now() - keepMs);
  }

  private async remove(prefix: string, due: (thread: ThreadInfo) => boolean): Promise<void> {
    for (let after = prefix; ; ) {
      const page = await this.threads.log.list(toThreadPage({ after }, PAGE));
      const ours = page.filter(({ threadId }) => threadId.startsWith(prefix));
      await Promise.all(ours.filter(due).map(({ threadId }) => this.removeUnlessHeld(threadId)));
      if (ours.length < PAGE) return;
      after = ours.at(-1)!.threadId;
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
