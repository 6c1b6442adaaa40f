import type { ThreadStatus } from "../../../types/api/results.js";
import type { MaybePromise } from "../../core/promise.js";
import type { QueueUpdate, ThreadQueue } from "./thread-queue.js";

/** One entry of a thread's log. To a back end the text is opaque: well-formed Unicode, with no NUL. */
export interface LogRecord {
  /** Counts from 1, without gaps. */
  readonly seq: number;
  readonly text: string;
}

/** What an application tags a thread with, to find it again. */
export type ThreadMetadata = Readonly<Record<string, string | number | boolean | null>>;

/** Values to add to a thread's metadata. A key whose value is `undefined` is removed. */
export type MetadataChanges = Readonly<Record<string, ThreadMetadata[string] | undefined>>;

/** A thread, as `listThreads` gives it. */
export interface ThreadInfo {
  readonly threadId: string;
  /** `"empty"` from `createThread` until the first checkpoint. */
  readonly status: ThreadStatus | "empty";
  readonly metadata: ThreadMetadata;
  readonly createdAt: Date;
  /** When a run last started or stopped on it, or its metadata changed. */
  readonly updatedAt: Date;
}

/** Which threads `listThreads` gives. */
export interface ThreadQuery {
  /** Only those with this status. `"paused"` finds what waits for an answer. */
  readonly status?: ThreadInfo["status"] | undefined;
  /** Only those whose metadata has all these values. */
  readonly metadata?: ThreadMetadata | undefined;
  /** By id in code-point order (the default), or by a time, newest first. */
  readonly orderBy?: "threadId" | "createdAt" | "updatedAt" | undefined;
  /** Start after this thread: the last one of the page before. In the order of ids, its id is enough. */
  readonly after?: string | ThreadInfo | undefined;
  /** Skip this many. */
  readonly offset?: number | undefined;
  /** At most this many. */
  readonly limit?: number | undefined;
}

/** A checked {@link ThreadQuery}, as a back end gets it. Threads with the same time come in falling order of id. */
export interface ThreadPage {
  readonly status: ThreadInfo["status"] | undefined;
  readonly metadata: ThreadMetadata;
  readonly orderBy: NonNullable<ThreadQuery["orderBy"]>;
  /** The place to start after. `time` is in milliseconds, and unused in the order of ids. */
  readonly after: { readonly threadId: string; readonly time: number } | undefined;
  readonly limit: number;
}

/** The end of a thread's log. */
export interface LogHead {
  /** The last record's number, or 0 if there is none. */
  readonly seq: number;
  /** The `owner` of the lease under which that record was appended. With `seq`, it tells whether a cache is current. */
  readonly writer: string;
  readonly metadata: ThreadMetadata;
  /** From `acquire`: the time by the back end's clock, unless that is this process's own. */
  readonly now?: number | undefined;
  /** From `acquire`: the weight of the thread's queued messages. */
  readonly backlog?: number | undefined;
}

/** One run's claim on a thread. */
export interface Lease {
  readonly threadId: string;
  /** Unique to this claim. It is the fence: only the thread's current owner can write. */
  readonly owner: string;
  /** How long the claim lasts after each `acquire` or `renew`, by the back end's clock. */
  readonly ms: number;
}

/** What one commit adds to a thread. */
export interface Append extends QueueUpdate {
  /** At least one, in order, straight after the head. */
  readonly records: readonly LogRecord[];
  readonly status: ThreadStatus;
  /** Is merged into the thread's metadata, if given. */
  readonly metadata: ThreadMetadata | undefined;
  /** Ends the lease in the same commit. This commit, and so all before it, must survive a power cut. */
  readonly release: boolean;
  /** Asks that this commit survive a crash of the database too. A run's first does, since its tasks' ids rest on it. */
  readonly sync?: boolean;
}

/**
 * All that a back end must do: keep a numbered log of texts for each thread, and let one owner at a time append to
 * it. Each method is atomic, and rejects if its database does not answer in time. A thread exists from `create` or its
 * first record on. `stepgraph/testing` checks an implementation.
 */
export interface ThreadLog {
  /** Needed for mail and for a runner. A log without one ignores every `QueueUpdate`. */
  readonly queue?: ThreadQueue | undefined;
  /** Takes the lease if it is free or has expired, and gives the head. Gives `undefined` if another owner holds it. */
  acquire(lease: Lease): MaybePromise<LogHead | undefined>;
  /** Extends the lease, even after it expired. Gives `false` if another owner has taken it since. */
  renew(lease: Lease): MaybePromise<boolean>;
  /**
   * Appends. Gives `false`, and writes nothing, if another owner has taken the lease. Where a request can arrive late or
   * twice, it must do the same if the records do not come straight after the head.
   */
  append(lease: Lease, append: Append): MaybePromise<boolean>;
  /** Ends the lease, with the update, if it is still this owner's. A thread that does not exist leaves only its messages. */
  release(lease: Lease, update?: QueueUpdate): MaybePromise<void>;
  /** Removes the thread with its lease, records and messages. Gives `false` if another owner has taken the lease. */
  remove(lease: Lease): MaybePromise<boolean>;
  /** The head of a thread that exists. */
  head(threadId: string): MaybePromise<LogHead | undefined>;
  /** The records from `first` to `last`, both included, in order. */
  read(threadId: string, first: number, last: number): MaybePromise<readonly LogRecord[]>;
  /** If `record` is still stored as given, replaces its text and removes all records before it. Needs no lease. */
  truncate(threadId: string, record: LogRecord, text: string): MaybePromise<void>;
  /** Makes an `"empty"` thread. Gives `false`, and changes nothing, if it exists or its lease is held. */
  create(threadId: string, metadata: ThreadMetadata): MaybePromise<boolean>;
  /** Changes the metadata of a thread, if it exists and its metadata has all the `expected` values. Needs no lease. */
  tag(threadId: string, changes: MetadataChanges, expected?: ThreadMetadata): MaybePromise<void>;
  /** A thread that exists. */
  describe(threadId: string): MaybePromise<ThreadInfo | undefined>;
  /** One page of the threads that exist and match. */
  list(page: ThreadPage): MaybePromise<readonly ThreadInfo[]>;
  /** Lets go of what the back end opened itself. */
  close(): MaybePromise<void>;
  /** Whether a call that threw this is worth another try. By default it is if the error speaks of a connection. */
  isTransient?(error: unknown): boolean;
}
