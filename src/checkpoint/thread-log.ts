import type { ThreadStatus } from "../../types/results.js";
import type { Maybe } from "../core/maybe.js";

/** One entry of a thread's log. To a back end the text is opaque: well-formed Unicode, with no NUL. */
export interface LogRecord {
  /** Counts from 1, without gaps. */
  readonly seq: number;
  readonly text: string;
}

/** What an application tags a thread with, to find it again. */
export type ThreadMetadata = Readonly<Record<string, string | number | boolean | null>>;

/** A thread, as `listThreads` gives it. */
export interface ThreadInfo {
  readonly threadId: string;
  readonly status: ThreadStatus;
  readonly metadata: ThreadMetadata;
  readonly createdAt: Date;
  readonly updatedAt: Date;
}

/** Which threads `listThreads` gives, in the code-point order of their ids. */
export interface ThreadQuery {
  /** Only those with this status. `"paused"` finds what waits for an answer. */
  readonly status?: ThreadStatus | undefined;
  /** Only those whose metadata has all these values. */
  readonly metadata?: ThreadMetadata | undefined;
  /** Start after this thread id: the last one of the page before. */
  readonly after?: string | undefined;
  /** At most this many. */
  readonly limit?: number | undefined;
}

/** The end of a thread's log. */
export interface LogHead {
  /** The last record's number, or 0 if there is none. */
  readonly seq: number;
  /** The `owner` of the lease under which that record was appended. With `seq`, it tells whether a cache is current. */
  readonly writer: string;
  readonly metadata: ThreadMetadata;
}

/** One run's claim on a thread. */
export interface Lease {
  readonly threadId: string;
  /** Unique to this claim. It is the fence: only the thread's current owner can write. */
  readonly owner: string;
  /** How long the claim lasts after each `acquire`, `renew` or `append`, by the back end's clock. */
  readonly ms: number;
}

/** What one commit adds to a thread. */
export interface Append {
  /** At least one, in order, straight after the head. */
  readonly records: readonly LogRecord[];
  readonly status: ThreadStatus;
  /** Replaces the thread's metadata, if given. */
  readonly metadata: ThreadMetadata | undefined;
  /** Ends the lease in the same commit. This commit, and so all before it, must survive a power cut. */
  readonly release: boolean;
}

/**
 * All that a back end must do: keep a numbered log of texts for each thread, and let one owner at a time append to
 * it. Each method is atomic. A thread exists from its first record on. `stepgraph/testing` checks an implementation.
 */
export interface ThreadLog {
  /** Takes the lease if it is free or has expired, and gives the head. Gives `undefined` if another owner holds it. */
  acquire(lease: Lease): Maybe<LogHead | undefined>;
  /** Extends the lease, even after it expired. Gives `false` if another owner has taken it since. */
  renew(lease: Lease): Maybe<boolean>;
  /** Appends, and extends or ends the lease. Gives `false`, and writes nothing, if another owner has taken it. */
  append(lease: Lease, append: Append): Maybe<boolean>;
  /** Ends the lease if it is still this owner's. A thread with no record leaves no trace. */
  release(lease: Lease): Maybe<void>;
  /** Removes the thread with its lease and records. Gives `false` if another owner has taken the lease. */
  remove(lease: Lease): Maybe<boolean>;
  /** The head of a thread that exists. */
  head(threadId: string): Maybe<LogHead | undefined>;
  /** The records from `first` to `last`, both included, in order. */
  read(threadId: string, first: number, last: number): Maybe<readonly LogRecord[]>;
  /** If `record` is still stored as given, replaces its text and removes all records before it. Needs no lease. */
  truncate(threadId: string, record: LogRecord, text: string): Maybe<void>;
  /** One page of the threads that exist and match. */
  list(query: ThreadQuery & { readonly limit: number }): Maybe<readonly ThreadInfo[]>;
  /** Lets go of what the back end opened itself. */
  close(): Maybe<void>;
}
