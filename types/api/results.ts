import type { Mail, Wait } from "./waits.js";

/** Where a thread stands. `"pending"` has steps left: a run is at work on it, or died. `"cancelled"` was aborted. */
export type ThreadStatus = "done" | "paused" | "failed" | "cancelled" | "pending";

/** An open question. */
export interface Interrupt<Node = string, Value = unknown> {
  /** Names it in `new Command({ resume: { [id]: answer } })`. */
  readonly id: string;
  /** The node that asks. */
  readonly node: Node;
  /** The subgraph nodes that hold that node, outermost first. */
  readonly path: readonly string[];
  /** What it passed to `interrupt`. */
  readonly value: Value;
  /** From when an answer is refused. Absent if it has no deadline. */
  readonly deadline?: Date;
}

/** A question, with the answer that it was given. */
export interface AnsweredInterrupt extends Interrupt {
  readonly answer: unknown;
}

/** A join that some of its sources reached, but not all. */
export interface UnmetJoin {
  readonly from: readonly string[];
  readonly to: string;
  /** The sources that never ran. */
  readonly missing: readonly string[];
  /** The subgraph nodes that hold the join, outermost first. */
  readonly path: readonly string[];
}

/** A run that came to its end. */
export interface Done<Values = unknown> {
  readonly status: "done";
  /** The graph's output. */
  readonly values: Values;
  /** The joins that were still half filled. */
  readonly unmetJoins: readonly UnmetJoin[];
  /** The answers that no question took, since it had changed or was not asked again. Absent if there are none. */
  readonly unusedAnswers?: readonly AnsweredInterrupt[];
}

/** A run that waits: for answers, for its `waits`, or with neither, for `invoke(null)`. */
export interface Paused<Values = unknown, Node = string, Question = Interrupt> {
  readonly status: "paused";
  /** The graph's output so far. */
  readonly values: Values;
  /** The nodes that run when it carries on. */
  readonly next: readonly Node[];
  /** The open questions. */
  readonly interrupts: readonly Question[];
  /** The sleeps, receives and deadlines. Absent if there are none. */
  readonly waits?: readonly Wait[];
  /** When the first of them ends. Absent if none has a time. */
  readonly wakeAt?: Date;
  /** The answers that no question took, since it had changed or was not asked again. Absent if there are none. */
  readonly unusedAnswers?: readonly AnsweredInterrupt[];
}

/**
 * What `invoke` gives. Test `status` first.
 *
 * @example
 * const questions = (run: RunResult) => (run.status === "paused" ? run.interrupts : []);
 */
export type RunResult = Done | Paused;

/** What is kept of the error that ended a thread's last run. */
export interface StoredError {
  readonly name: string;
  readonly code: string;
  readonly message: string;
  /** The node that threw, if one did. */
  readonly node?: string;
  readonly path?: readonly string[];
}

/** Why a checkpoint was made. A `"stop"` is a pause, a failure, an abort or a crash within a step. */
export type CheckpointSource = "input" | "step" | "stop" | "edit" | "fork";

/** One task of the step that is next, or under way. */
export interface TaskSnapshot {
  /** Its `taskId`. */
  readonly id: string;
  readonly node: string;
  readonly status: "pending" | "paused" | "failed" | "done";
  /** What its `Send` carries. */
  readonly payload?: unknown;
  /** What it wrote, as the `updates` stream mode gives it. */
  readonly result?: readonly unknown[];
  /** Why it failed. */
  readonly error?: StoredError;
  /** Its open questions, at any depth. */
  readonly interrupts: readonly Interrupt[];
  /** The answers that it has been given. */
  readonly answers: readonly AnsweredInterrupt[];
}

/** A thread at one checkpoint. */
export interface Snapshot<Values = unknown, Node = string, Question = Interrupt, Unread = Mail> {
  readonly status: ThreadStatus;
  /** The state, with what the finished tasks of an unfinished step have written. */
  readonly values: Values;
  /** The nodes that run when it carries on. */
  readonly next: readonly Node[];
  /** The open questions. After a failure, also those whose answer led to it, which can be answered again. */
  readonly interrupts: readonly Question[];
  /** The open sleeps, receives and deadlines. */
  readonly waits: readonly Wait[];
  /** When the first of them ends, if the run is paused and one has a time. */
  readonly wakeAt: Date | undefined;
  /** The unread mail, oldest first. Only `getState` of a thread's latest checkpoint gives it. */
  readonly mail: readonly Unread[];
  /** The answers of the last call that no question took. */
  readonly unusedAnswers: readonly AnsweredInterrupt[];
  /** The tasks of the step that is next, or under way. */
  readonly tasks: readonly TaskSnapshot[];
  /** Whether it waits at a breakpoint, here or in a subgraph. */
  readonly atBreakpoint: boolean;
  /** Why it was made. */
  readonly source: CheckpointSource;
  /** Why it failed, if it did. */
  readonly error: StoredError | undefined;
  /** Pass it as `checkpointId` to read this checkpoint again, or to fork from it. */
  readonly checkpointId: string;
  /** The checkpoint that this one came from. */
  readonly parentId: string | undefined;
  /** Counts the thread's inputs, steps and edits, from 0. */
  readonly step: number;
  readonly createdAt: Date;
}
