import type { Literal } from "../util/literal.js";
import type { InvokeChild, StreamChild } from "./child.js";
import type { MessageEvent } from "./chunks.js";
import type { CheckedQuestion, QuestionOptions, Receive, Sleep } from "./pauses.js";
import type { Store } from "./store.js";
import type { StreamMode } from "./stream-mode.js";
import type { Time } from "./waits.js";

/**
 * What a node or a router gets beside the state. Its functions can be destructured.
 *
 * @typeParam Inbox - the data of each name of mail, as `InboxData` gives it. With `unknown`, `receive` takes any name
 * @example
 * const greet = (_: unknown, { context }: Runtime<{ user: string }>) => ({ text: `Hello, ${context.user}` });
 */
export interface Runtime<Context = unknown, Events = never, Ask = unknown, Answer = unknown, Inbox = unknown> {
  /** The run's `context` option. It is never stored. */
  readonly context: Context;
  /** Aborts when the run is stopped, or this attempt times out. Pass it to whatever the node waits for. */
  readonly signal: AbortSignal;
  /**
   * Pauses the node with a question. When the node runs again, from its top, the call returns the answer, or `otherwise`
   * if a `deadline` has passed.
   */
  interrupt<
    Own = Answer,
    const Otherwise extends Literal = never,
    Deadline extends Time | string | undefined = never,
    Keys extends PropertyKey = never,
  >(
    this: void,
    value: CheckedQuestion<Ask, Keys, Own, Otherwise>,
    options?: QuestionOptions<Own, Otherwise, Deadline, Keys>,
  ): NoInfer<Own> | NoInfer<Otherwise>;
  /** Pauses the node until a time has passed. When the node runs again, from its top, the call returns. */
  readonly sleep: Sleep;
  /** Takes the oldest unread mail with one of these names. If there is none, the node pauses until there is. */
  readonly receive: Receive<Inbox>;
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
