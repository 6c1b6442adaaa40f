import type { StoredError, ThreadStatus, UnmetJoin } from "../../types/api/results.js";
import type { Json, JsonObject } from "../durable/codec/json.js";
import type { ThreadDocument } from "../durable/log/document.js";

// The shapes that a run stores in its thread's document. docs/storage-format.md describes them for readers of a database.

/** Where one graph stands. A subgraph's frame lies within the task that started it. */
export type Frame = {
  readonly status?: ThreadStatus;
  readonly step?: number;
  readonly values?: JsonObject;
  /** The tasks of the step that is next, or under way. */
  readonly tasks?: readonly TaskRecord[];
  /** The tasks of deferred nodes. */
  readonly waiting?: readonly TaskRecord[];
  /** For each open join, the sources that have run. */
  readonly joins?: Readonly<Record<string, readonly string[]>>;
  /** The nodes of the last step. One that ran several times stands twice. */
  readonly ran?: readonly string[];
  /** The last task id that was given out. */
  readonly ids?: number;
  readonly unmet?: readonly Readonly<Pick<UnmetJoin, keyof UnmetJoin>>[];
  /** A subgraph's writes, by key, for its parent. A last value's list is empty, since the state holds it. */
  readonly written?: Readonly<Record<string, readonly ValueRecord[]>>;
  /** The Commands for its parent, with which a subgraph ended. */
  readonly upward?: EffectsRecord;
};

/** The frame of the graph that was invoked, with what holds for the whole thread. */
export type RootFrame = Frame &
  ThreadDocument & {
    readonly error?: Readonly<Pick<StoredError, keyof StoredError>>;
    /** The last migration that the thread has been through. */
    readonly version?: number;
    /** The states of the subgraphs that remember across turns. */
    readonly memories?: Readonly<Record<string, JsonObject>>;
    /** The latest request ids, each with the checkpoint that was the thread's latest when it came. */
    readonly requests?: readonly (readonly [id: string, after: number])[];
    /** The run paused because it was drained. */
    readonly drained?: true;
  };

/** What code that may be replayed has asked and called so far. */
export type WorkRecord = {
  /** It waits; or it waited, and a question within it has been answered. */
  readonly state?: "paused" | "answered" | undefined;
  readonly asked?: readonly Question[] | undefined;
  readonly calls?: Readonly<Record<string, CallRecord>> | undefined;
  /** How many replays in a row have left a new answer unclaimed. */
  readonly misses?: number | undefined;
};

/** One task of a step. */
export type TaskRecord = WorkRecord & {
  readonly id?: number | undefined;
  readonly node: string;
  readonly by: 0 | 1 | 2;
  readonly routers?: readonly string[] | undefined;
  readonly payload?: Json | undefined;
  readonly effects?: EffectsRecord | undefined;
};

/** One call of a `task()`, which has a result in the end, or of a graph, which has a frame. */
export type CallRecord = WorkRecord & {
  readonly result?: Json;
  readonly graph?: Frame;
  readonly caller?: readonly [parent: string, instance: string, code: number];
};

/** The key, among a task's calls, of the subgraph that is its node. */
export const OWN_GRAPH = "graph";

/** One call of `interrupt`. */
export type Question = {
  readonly id: string;
  readonly value: Json;
  readonly key?: string | undefined;
  readonly answer?: Json | undefined;
  /** The answer has yet to be parsed; or to meet its first replay. */
  readonly stage?: "raw" | "new" | undefined;
};

/** What a finished task asks for. */
export type EffectsRecord = {
  readonly writes: readonly (readonly [key: string, ...ValueRecord])[];
  readonly next: readonly TaskRecord[];
  readonly rescued?: true | undefined;
  readonly upward?: EffectsRecord | undefined;
};

/** One written value, marked if it is an `Overwrite`. */
export type ValueRecord = readonly [value: Json] | readonly [value: Json, overwrite: 1];
