import type { Hooks } from "./hooks.js";

/**
 * The options of `invoke` and `stream`.
 *
 * @example
 * const options: RunOptions = { threadId: "order-17", recursionLimit: 50 };
 */
export interface RunOptions<Id = string, Context = any> {
  /** The thread to run on. Required with a checkpointer. */
  readonly threadId?: Id;
  /** Forks the thread from this checkpoint. */
  readonly checkpointId?: string | undefined;
  /** Values for this run that are never stored, such as a user id or a client. */
  readonly context?: Context;
  /** Is stored with the thread. A runner makes the context from it, when it wakes or recovers this run. */
  readonly contextSeed?: unknown;
  /** Stops the run, which then rejects with an `AbortError`. What has finished is kept. */
  readonly signal?: AbortSignal | undefined;
  /** Lets the step finish, and pauses the run. Carry on with `null`. */
  readonly drain?: AbortSignal | undefined;
  /** How many steps the run may take. Default: 1,000. */
  readonly recursionLimit?: number | undefined;
  /** How many nodes may run at once, subgraphs included. Default: all. */
  readonly maxConcurrency?: number | undefined;
  /** When a step is stored: before the next (`"sync"`, the default), during it (`"async"`), or only at the end (`"exit"`). */
  readonly durability?: "sync" | "async" | "exit" | undefined;
  /** What to do if another run holds the thread. Default: `"reject"`. */
  readonly whenBusy?: "reject" | "wait" | undefined;
  /** Lets new input replace a pause, which is otherwise an error. */
  readonly discardPause?: boolean | undefined;
  /** Aborts a task's siblings when it fails. By default they finish, and their writes are kept. */
  readonly failFast?: boolean | undefined;
  /** Merged into the thread's metadata, by which `listThreads` can find it. */
  readonly metadata?: Readonly<Record<string, string | number | boolean | null>> | undefined;
  /** Makes the call safe to repeat: a thread takes the input of one id once, and then carries on or gives the same result. */
  readonly requestId?: string | undefined;
  /** Code to run around this run and its tasks, beside the graph's own hooks. */
  readonly hooks?: readonly Hooks[] | undefined;
}

/** A thread's latest checkpoint, or the one that is named. */
export interface ThreadAddress {
  readonly threadId: string;
  readonly checkpointId?: string | undefined;
}

/** A subgraph of a thread. */
export interface SubgraphAddress extends ThreadAddress {
  /** The nodes that lead to it, outermost first. Where a node has several tasks, give a task's id in place of its name. */
  readonly path: readonly string[];
}

/** The options of `updateState`. */
export interface EditOptions<Context = any>
  extends Pick<RunOptions<never, Context>, "context" | "metadata" | "requestId" | "whenBusy"> {
  /** What to do if the edit changes or drops a `Send` that has finished: let its work stand, or run it anew. */
  readonly finishedSends?: "keep" | "redo" | undefined;
}

/** Which checkpoints `getStateHistory` gives. */
export interface HistoryQuery {
  readonly threadId: string;
  /** At most this many. */
  readonly limit?: number | undefined;
  /** Only those older than the checkpoint with this id. */
  readonly before?: string | undefined;
}
