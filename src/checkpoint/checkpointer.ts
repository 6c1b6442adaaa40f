import { Cancel } from "../core/cancel.js";
import { checkChoice, checkCount, checkOption } from "../core/errors.js";
import type { ClassCodec } from "./class-codec.js";
import { type PruneOptions, pruneThread } from "./prune.js";
import type { ThreadInfo, ThreadLog, ThreadQuery } from "./thread-log.js";
import { Threads } from "./threads.js";

/** What every checkpointer takes. */
export interface CheckpointerOptions {
  /** How to store instances of your own classes. */
  readonly codecs?: readonly ClassCodec[] | undefined;
}

const PAGE = 200;

/** Keeps threads: their state after each step, and where they paused. A back end extends it with a {@link ThreadLog}. */
export class Checkpointer {
  /** For the run loop only. */
  readonly "~threads": Threads;

  constructor(log: ThreadLog, { codecs = [] }: CheckpointerOptions = {}) {
    const named = new Set(codecs.map(({ name }) => name)).size === codecs.length;
    const aimed = codecs.every(({ name, type, test }) => name && (type || test));
    checkOption("codecs", codecs, named && aimed, "a list in which each has its own name, and a type or a test");
    this["~threads"] = new Threads(log, codecs);
  }

  /**
   * The threads that match, in the order of their ids. They are fetched a page at a time.
   *
   * @example
   * for await (const { threadId } of checkpointer.listThreads({ status: "paused" })) remind(threadId);
   */
  async *listThreads(query: ThreadQuery = {}): AsyncGenerator<ThreadInfo, void> {
    checkCount("limit", query.limit);
    checkChoice("status", query.status, ["done", "paused", "failed", "pending"]);
    for (let { after, limit: left = Infinity } = query; left > 0; left -= PAGE) {
      const page = await this["~threads"].log.list({ ...query, after, limit: Math.min(left, PAGE) });
      yield* page;
      if (page.length < PAGE) return;
      after = page.at(-1)?.threadId;
    }
  }

  /** Removes a thread with all its history. One that a run holds is refused, and an unknown one is no error. */
  async deleteThread(threadId: string): Promise<void> {
    const hold = await this["~threads"].hold(threadId, { cancel: new Cancel() });
    this["~threads"].forget(threadId);
    await hold.remove();
  }

  /** Removes old checkpoints. Those that are kept read as before, and so do forks and open pauses. Runs may go on. */
  async prune(options: PruneOptions): Promise<void> {
    const { threadId, keepLast, olderThanMs } = options;
    checkOption("prune", options, keepLast !== undefined || olderThanMs !== undefined, "given keepLast or olderThanMs");
    checkCount("keepLast", keepLast);
    checkOption("olderThanMs", olderThanMs, Number(olderThanMs) >= 0, "0 or more");
    for await (const thread of threadId === undefined ? this.listThreads() : [{ threadId }]) {
      await pruneThread(this["~threads"], thread.threadId, options);
    }
  }

  /** Closes what the checkpointer opened itself. A database or pool that you passed in stays open. */
  async close(): Promise<void> {
    this["~threads"].forget();
    await this["~threads"].log.close();
  }
}
