import { CancellationToken } from "../core/cancellation.js";
import { checkCount, checkOption } from "../core/errors.js";
import { checkKeys } from "../core/suggest.js";
import type { ClassCodec } from "./codec/class-codec.js";
import type { ErrorClass } from "./codec/errors.js";
import { checkCodecs, checkMetadata, checkOffset, checkThreadId, INTERNAL_PREFIX, toThreadPage } from "./log/checks.js";
import { type PruneOptions, pruneThread } from "./log/prune.js";
import type { MetadataChanges, ThreadInfo, ThreadLog, ThreadMetadata, ThreadQuery } from "./log/thread-log.js";
import { ThreadManager } from "./log/thread-manager.js";
import { Threads } from "./thread/threads.js";

/** What every checkpointer takes. */
export interface CheckpointerOptions {
  /** How to store instances of your own classes. */
  readonly codecs?: readonly ClassCodec[] | undefined;
  /** Your own classes of errors, so that a task's stored error is of its class when another process replays it. */
  readonly errors?: readonly ErrorClass[] | undefined;
}

/** The keys of {@link CheckpointerOptions}. */
export const CHECKPOINTER_OPTIONS = ["codecs", "errors"];
const THREADS_PER_PAGE = 500;

/** Keeps threads: their state after each step, and where they paused. A back end extends it with a {@link ThreadLog}. */
export class Checkpointer {
  /** For the library only: its leases and logs, and what graphs do with them. */
  readonly "~threads": ThreadManager;
  readonly "~graphs": Threads;

  constructor(log: ThreadLog, options: CheckpointerOptions = {}) {
    checkKeys("A checkpointer", options, CHECKPOINTER_OPTIONS);
    const { codecs = [], errors = [] } = options;
    checkOption("errors", errors, Array.isArray(errors), "a list of classes");
    checkCodecs(codecs);
    this["~threads"] = new ThreadManager(log, codecs);
    this["~graphs"] = new Threads(this["~threads"], errors);
  }

  /**
   * The threads that match. They are fetched a page at a time.
   *
   * @example
   * for await (const { threadId } of checkpointer.listThreads({ status: "paused" })) remind(threadId);
   */
  async *listThreads(query: ThreadQuery = {}): AsyncGenerator<ThreadInfo, void> {
    checkKeys("listThreads", query, ["status", "metadata", "orderBy", "after", "offset", "limit"]);
    let { offset: skip = 0, limit: left = Infinity } = query;
    checkOffset(skip);
    checkCount("limit", left);
    for (let { after } = query; ; ) {
      const limit = Math.min(skip + left, THREADS_PER_PAGE);
      const threads = await this["~threads"].log.list(toThreadPage({ ...query, after }, limit));
      for (const thread of threads) {
        if (thread.threadId.startsWith(INTERNAL_PREFIX) || skip-- > 0) continue;
        yield thread;
        if (--left === 0) return;
      }
      if (threads.length < limit) return;
      [after, skip] = [threads.at(-1), Math.max(skip, 0)];
    }
  }

  /** A thread's status, metadata and times, or `undefined` for an unknown thread. */
  async getThread(threadId: string): Promise<ThreadInfo | undefined> {
    return this["~threads"].log.describe(checkThreadId(threadId));
  }

  /** Makes a thread that has no checkpoint yet. Gives `false`, and changes nothing, if the id is taken. */
  async createThread(threadId: string, options: { metadata?: ThreadMetadata | undefined } = {}): Promise<boolean> {
    checkKeys("createThread", options, ["metadata"]);
    const { metadata = {} } = options;
    checkMetadata(metadata);
    return this["~threads"].log.create(checkThreadId(threadId), metadata);
  }

  /** Merges values into a thread's metadata, also while a run holds it. Gives `undefined` for an unknown thread. */
  async updateThread(threadId: string, options: { metadata: MetadataChanges }): Promise<ThreadInfo | undefined> {
    checkKeys("updateThread", options, ["metadata"]);
    const metadata = options?.metadata;
    checkMetadata(metadata ?? null, true);
    await this["~threads"].log.tag(checkThreadId(threadId), metadata);
    return this.getThread(threadId);
  }

  /** Removes a thread with all its history. One that a run holds is refused, and an unknown one is no error. */
  async deleteThread(threadId: string): Promise<void> {
    const held = await this["~threads"].acquire(threadId, { cancel: new CancellationToken() });
    this["~threads"].forget(threadId);
    await held.remove();
  }

  /** Removes old checkpoints. Those that are kept read as before, and so do forks and open pauses. Runs may go on. */
  async prune(options: PruneOptions): Promise<void> {
    checkKeys("prune", options, ["threadId", "keepLast", "olderThanMs"]);
    const { threadId, keepLast, olderThanMs } = options ?? {};
    checkOption(
      "prune",
      options ?? null,
      keepLast !== undefined || olderThanMs !== undefined,
      "given keepLast or olderThanMs",
    );
    checkCount("keepLast", keepLast);
    checkOption("olderThanMs", olderThanMs, Number(olderThanMs) >= 0, "0 or more");
    let unreadable: unknown;
    for await (const thread of threadId === undefined ? this.listThreads() : [{ threadId }]) {
      await pruneThread(this["~threads"], thread.threadId, options).catch((error) => {
        // One thread that cannot be read must not keep all later ones from being pruned.
        if (error.code === "STORAGE_FAILED") throw error;
        unreadable ??= error;
      });
    }
    if (unreadable) throw unreadable;
  }

  /** Closes what the checkpointer opened itself. A database or pool that you passed in stays open. */
  async close(): Promise<void> {
    this["~threads"].forget();
    this["~threads"].isClosed = true;
    await this["~threads"].log.close();
  }
}
