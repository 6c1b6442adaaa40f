import type { InvokeChild, StreamChild } from "./child.js";
import type { MessageEvent } from "./chunks.js";
import type { Schema } from "./schema.js";
import type { Store } from "./store.js";
import type { StreamMode } from "./stream-mode.js";
import type { Mail, ReceiveOptions, SleepOptions, Time } from "./waits.js";

/** The second argument of `interrupt`. */
export interface InterruptOptions<Answer = unknown> {
  /** Matches the question by this key when the node is replayed, so that its value may differ. */
  readonly key?: string | undefined;
  /** Parses the answer to this one question, synchronously. An answer that it refuses leaves the question open. */
  readonly answer?: Schema<unknown, Answer> | undefined;
  /** When to stop waiting for an answer. A later one is refused. */
  readonly deadline?: Time | undefined;
  /** What the call returns once the deadline has passed. */
  readonly otherwise?: unknown;
}

/**
 * What a node or a router gets beside the state. Its functions can be destructured.
 *
 * @example
 * const greet = (_: unknown, { context }: Runtime<{ user: string }>) => ({ text: `Hello, ${context.user}` });
 */
export interface Runtime<Context = unknown, Events = never, Ask = unknown, Answer = unknown> {
  /** The run's `context` option. It is never stored. */
  readonly context: Context;
  /** Aborts when the run is stopped, or this attempt times out. Pass it to whatever the node waits for. */
  readonly signal: AbortSignal;
  /** Pauses the node with a question. When the node runs again, from its top, the call returns the answer. */
  interrupt<Own = Answer>(this: void, value: Ask, options?: InterruptOptions<Own>): NoInfer<Own>;
  /** Pauses the node until a time has passed. When the node runs again, from its top, the call returns. */
  sleep(this: void, time: Time, options?: SleepOptions): void;
  /** Takes the oldest unread mail with one of these names. If there is none, the node pauses until there is. */
  receive(this: void, names: string | readonly string[], options?: ReceiveOptions): Mail | undefined;
  /** Sends a chunk to the `custom` stream mode. A node that emits a great many can await it, to wait for a slow reader. */
  readonly emit: (event: Events) => void | Promise<void>;
  /** The same for the `messages` stream mode. */
  readonly emitMessage: (event: MessageEvent) => void | Promise<void>;
  /** Whether any stream reads this mode from this node, so that work which only serves it can be spared. */
  readonly isStreamed: (mode: StreamMode) => boolean;
  /** Tells an idle timeout that the node is still at work, as `emit` does. */
  readonly heartbeat: () => void;
  /** Runs a graph as a part of this task. Unlike the graph's own `invoke`, it hands on the context and the stream. */
  readonly invoke: InvokeChild;
  /** The same, as a stream. */
  readonly stream: StreamChild;
  /** Ties a callback to this task, so that `task()` and `interrupt` find it whoever calls back, such as a job queue. */
  bind<Args extends unknown[], Result>(this: void, callback: (...args: Args) => Result): (...args: Args) => Result;
  /** The memory across threads that was given to `compile`. */
  readonly store: Store;
  /** This node's name. */
  readonly node: string;
  /** The number of this step in the thread, from 1. */
  readonly step: number;
  /** The number of this attempt, from 1. */
  readonly attempt: number;
  /** The run's `threadId` option. */
  readonly threadId: string | undefined;
  /** Unique to this task, and the same across its retries and resumes. It serves as an idempotency key. */
  readonly taskId: string;
}
