// All that the engine knows of storage. A checkpointer supplies these, and the defaults store nothing.
import type { AnsweredInterrupt, Interrupt, Paused, Snapshot } from "../../types/api/results.js";
import type { CancellationToken } from "../core/cancellation.js";
import type { ChunkSink } from "../core/chunks.js";
import { GraphError } from "../core/errors.js";
import { type MaybePromise, noop } from "../core/promise.js";
import { formatNeedsCheckpointer } from "../core/wording.js";
import type { Frame, Scope, TaskOutcome, TaskResult } from "./frame.js";
import type { Node, Program } from "./program.js";

/** Stores one graph's run: a thread's own, or a subgraph's within its task. */
export interface Persistence {
  /** The stored thread, if there is one. */
  readonly thread: { readonly id: string; readonly checkpointId: string } | undefined;
  /** The frame that a subgraph carries on from, if there is one. Its `step` is -1 if it only holds a remembered state. */
  load(): MaybePromise<Frame | undefined>;
  /** Buffers a frame. Throws, and buffers nothing, if it holds a value that cannot be stored. */
  saveStep(frame: Frame): void;
  /** Buffers a task's result. It is committed soon, unless its step ends first. */
  saveResult(index: number, result: TaskResult): void;
  /** Commits what is buffered. Once a thread's own graph has stopped, this also lets go of the thread. */
  commit(): MaybePromise<void>;
  /** Whether mail has been taken since this was last asked. */
  hasTakenMail?(): boolean;
  openTask(index: number | undefined): TaskLog;
  describePause(): Pick<Paused, "interrupts" | "waits" | "wakeAt">;
  listUnusedAnswers(): readonly AnsweredInterrupt[] | undefined;
  /** The checkpoint that the last commit made, if it made one. */
  getSnapshot(): Snapshot | undefined;
  /** Lets go of what the run holds, however it ended. */
  close(): MaybePromise<void>;
}

/** Stores what one task has asked and called, across its attempts and runs. */
export interface TaskLog {
  /** Starts to match one attempt's questions and calls with those that are stored. Each router has its own. */
  startReplay(caller: CallingAttempt, router: number | undefined): Replay;
  /** The storage of the graph that this task is. It waits for its turn if that graph remembers its state. */
  openSubgraph(scope: Scope, caller: CallingAttempt): MaybePromise<Persistence>;
  /** The error that its `onError` is at work on, if the node has failed before. */
  loadRescue(): { readonly error: unknown } | undefined;
  saveRescue(error: unknown): void;
  /** Notes how the task ended. Throws if it asks something else on each replay. */
  end(outcome: TaskOutcome<unknown>): void;
  listInterrupts(): readonly Interrupt[];
}

/** The attempt that asks or calls. */
export interface CallingAttempt extends CancellationToken {
  readonly node: Node;
  readonly ended: boolean;
  /** Whether `fail` has been called. */
  readonly hasFailed: boolean;
  /** Fails the attempt, whatever its code catches. */
  fail(error: unknown): void;
  /** Notes that its result rests on what its thread holds, and so must not be cached. */
  forbidCaching(): void;
  /** Tells the streams of a question. */
  announce(getQuestion: () => Interrupt): void;
}

/** One call of a `task()` or of a graph. */
export interface Call<Result> {
  readonly name: string;
  /** The arguments, or the graph's input. A list or plain object is the call's own, and is read when it starts. */
  readonly input: unknown;
  readonly key?: string | undefined;
  readonly repeatable?: boolean | undefined;
  /** Whether `run` may wait for a place under `maxConcurrency`. */
  readonly isLimited?: boolean | undefined;
  readonly program?: Program | undefined;
  /** Where a graph's chunks go, if the caller streams it. */
  readonly sink?: ChunkSink | undefined;
  /** Makes the call. `label` is the same on every replay, and tells it from its caller's other calls. */
  run(this: void, log: TaskLog, label: string, sink?: ChunkSink): MaybePromise<TaskOutcome<Result>>;
}

/** The ways in which code asks for something that it may have to wait for. */
export type Verb = "interrupt" | "sleep" | "receive";

/** One attempt's questions and calls. */
export interface Replay {
  /** The answer to a question. Without one, it opens the question and gives `undefined`. */
  ask(verb: Verb, value: unknown, options: object): { readonly answer: unknown } | undefined;
  /** What the task's earlier attempts asked, answered or not. */
  listAsked?(): unknown[];
  /** The stored outcome of a call, or else what running it gives. */
  call<Result>(call: Call<Result>): Promise<TaskOutcome<Result>>;
  /** Notes that the code has thrown, so that no call that waits for the code to go on keeps waiting. */
  interrupt(error: unknown): void;
  /** Ends the attempt, once its calls have. `failure` holds what it threw. */
  end(failure?: { readonly error: unknown }): MaybePromise<void>;
}

/** The storage of a run that is not stored. */
export const NO_PERSISTENCE: Persistence = {
  thread: undefined,
  load: returnNothing,
  saveStep: noop,
  saveResult: noop,
  commit: noop,
  openTask: () => NO_LOG,
  describePause: () => ({ interrupts: [] }),
  listUnusedAnswers: returnNothing,
  getSnapshot: returnNothing,
  close: noop,
};

/** The log of a task that is not stored. Every call runs, and no question can be asked. */
export const NO_LOG: TaskLog = {
  startReplay({ node }) {
    const counts = new Map<string, number>();
    return {
      ask() {
        throw new GraphError("MISSING_CHECKPOINTER", `${formatNeedsCheckpointer(node.name)}. Pass one to compile().`);
      },
      async call({ name, key, sink, run }) {
        const kind = JSON.stringify([name, key]);
        counts.set(kind, (counts.get(kind) ?? 0) + 1);
        return run(NO_LOG, kind + counts.get(kind), sink);
      },
      interrupt: noop,
      end: noop,
    };
  },
  openSubgraph: () => NO_PERSISTENCE,
  loadRescue: returnNothing,
  saveRescue: noop,
  end: noop,
  listInterrupts: () => [],
};

function returnNothing(): undefined {}
