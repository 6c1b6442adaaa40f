// The shapes that a run stores in its thread's document. docs/storage-format.md describes them for readers of a database.
import type { StoredError, ThreadStatus, UnmetJoin } from "../../../types/api/results.js";
import type { Json, JsonObject } from "../../core/json.js";
import type { ThreadDocument } from "../log/document.js";

/** An interface's fields as a type that counts as JSON. */
type AsJson<T> = Readonly<Pick<T, keyof T>>;
type Optional<T> = { readonly [Key in keyof T]?: T[Key] | undefined };

/** Where one graph stands. A subgraph's frame lies within the task that started it. */
export type FrameRecord = Optional<{
  status: ThreadStatus;
  step: number;
  values: JsonObject;
  /** The tasks of the step that is next, or under way. */
  tasks: readonly TaskRecord[];
  /** The tasks of deferred nodes. */
  waiting: readonly TaskRecord[];
  /** For each open join, the sources that have run. */
  joins: Readonly<Record<string, readonly string[]>>;
  /** The nodes of the last step. One that ran several times stands twice. */
  ran: readonly string[];
  /** The last task id that was given out. */
  ids: number;
  unmet: readonly AsJson<UnmetJoin>[];
  breakpoint: true;
  error: AsJson<StoredError>;
  /** A subgraph's writes, by key, for its parent. A last value's list is empty, since the state holds it. */
  written: Readonly<Record<string, readonly ValueRecord[]>>;
  /** The Commands for its parent, with which a subgraph ended. */
  upward: ResultRecord;
  /** The last migration that it has been through. */
  version: number;
  /** A hash of the schemas that its values are known to fit. */
  schemas: string;
  /** For a subgraph that remembers: the call that has last taken the memory. */
  turn: string;
}>;

/** The frame of the graph that was invoked, with what holds for the whole thread. */
export type ThreadRecord = FrameRecord &
  Pick<ThreadDocument, "nonce" | "mark"> &
  Optional<{
    /** Absent in format 1. */
    format: number;
    /** The states of the subgraphs that remember across turns, each with the status of its last call. */
    memories: Readonly<Record<string, FrameRecord>>;
    requests: readonly RequestRecord[];
    /** The answers of the last call that no question took. */
    unused: readonly UnusedAnswerRecord[];
    /** Absent if its graph has no name. */
    origin: OriginRecord;
  }>;

/** What a runner needs in order to carry on with a thread's turn. */
export type OriginRecord = { readonly graph: string } & Optional<{
  /** The id of the run, if a runner started it. */
  run: string;
  /** The latest runs of this turn that a queued answer, or `null`, has taken over from. */
  earlier: readonly string[];
  /** What its context is made from. It is "missing" if the run was given a context and no seed. */
  seed: readonly [Json] | "missing";
  /** The options of the run that are not the defaults. */
  options: JsonObject;
  /** Whether a runner is to carry on, where the status does not say: after a drain, an edit or a request to cancel. */
  resumes: boolean;
  /** How often in a row it has been recovered at one point, and that point. */
  crashes: readonly [count: number, point: string];
}>;

/** A request's id, and the checkpoint that was the thread's latest when it came, with its status. */
export type RequestRecord = readonly [id: string, after: number] | readonly [id: string, after: number, status: string];

/** What code that may be replayed has asked and called so far: a node, a router, or a call within one. */
export type WorkRecord = Optional<{
  /** It waits, and does not run again until it is woken. Format 1 also has "answered", for one that was. */
  state: "paused" | "answered";
  asked: readonly QuestionRecord[];
  /** How many replays in a row have left a new answer unclaimed. It is -1 after an edit. */
  misses: number;
  /** It was begun by a release that wrote format 1, and names its calls as that did. */
  format1: true;

  // Of a task of a step:
  effects: ResultRecord;
  error: AsJson<StoredError>;
  /** What its node threw, while its `onError` is at work. */
  rescue: Json;

  // Of a call:
  result: Json;
  thrown: Json;
  graph: FrameRecord;
  /** What its caller has been sent, if it streams that graph. */
  chunks: readonly Json[];
  /** Its outcome's place among its caller's events, which are the outcomes and the questions. */
  order: number;
  /** The last event before the call was made. It is negative for a question that had no answer. */
  after: number;
  /** If that event is a question: how many rounds of microtasks after it. */
  hops: number;
  /** Likewise: how many events there had been before the attempt that first made it. */
  era: number;
  /** If it was not made in direct response to that event: how many milliseconds after its caller began. */
  at: number;
  /** What a call must be to claim it, if that is not what its key says. */
  match: string;
  /** Which objects its node and its graph were, in the process that made the call. */
  objects: readonly [node: string, graph: string];
  /** Its caller's input has changed since, so it may or may not be made again. */
  stale: true;
  /** The last replay did not make it, so its questions are not open. */
  abandoned: true;
}> & {
  readonly calls?: { readonly [key: string]: WorkRecord } | undefined;
  /** The work of each of its node's routers, by their place. */
  readonly routing?: { readonly [index: string]: WorkRecord } | undefined;
};

/** One task of a step. */
export type TaskRecord = WorkRecord & {
  readonly id?: number | undefined;
  readonly node: string;
  readonly by: 0 | 1 | 2;
  readonly routers?: readonly string[] | undefined;
  readonly payload?: Json | undefined;
  /** The fields of its payload that are decoded apart from the other payloads, or `true` for all of it. */
  readonly own?: true | readonly string[] | undefined;
  readonly key?: string | undefined;
};

/** The key, among a task's calls, of the subgraph that is its node. */
export const OWN_GRAPH = "graph";

/** One call of `interrupt`, `sleep` or `receive`. The `value` of a sleep is its milliseconds or its date, and that of a receive its names. */
export type QuestionRecord = { readonly id: string; readonly value: Json } & Optional<{
  /** Absent for a question to a person. */
  wait: "sleep" | "mail";
  /** When it ends by itself. */
  until: number;
  /** It is a wait of its node's `onError`, and not of the node. */
  inHandler: true;
  /** That time has come, and its `answer` is null. */
  expired: true;
  key: string;
  /** Its place among its asker's events. */
  order: number;
  /** As for a call. Only a wait, or a question with a deadline, has an `after`. */
  after: number;
  at: number;
  /** How many events there had been before the attempt that first asked it. */
  era: number;
  answer: Json;
  /** The answer has yet to be parsed; or to meet its first replay; or has, but its asker has not got past it. */
  stage: "raw" | "new" | "used";
  /** Only the code that asks has the schema of its answer. */
  late: true;
  /** The answer is there to be checked, and not to be used. */
  trial: true;
  /** Its task has been replaced by another, which must not take the answer. */
  void: true;
  /** Its answer went unused, and the caller has been told. */
  reported: true;
}>;

/** What answering a question sets. */
export type Answer = Pick<QuestionRecord, "answer" | "stage" | "trial" | "expired">;

/** An answer that no question took. */
export type UnusedAnswerRecord = {
  readonly id: string;
  readonly node: string;
  readonly path: readonly string[];
  readonly value: Json;
  readonly answer: Json;
  /** It was the clock's, and so is not reported. */
  readonly expired?: true | undefined;
};

/** What a finished task asks for. */
export type ResultRecord = {
  readonly writes: readonly WriteRecord[];
  readonly next: readonly TaskRecord[];
  readonly rescued?: true | undefined;
  /** The node has finished, but its routers have yet to. */
  readonly unrouted?: true | undefined;
  /** The node was stopped, and runs again. */
  readonly draft?: true | undefined;
  readonly upward?: ResultRecord | undefined;
  readonly unmet?: readonly AsJson<UnmetJoin>[] | undefined;
};

/** One write. */
type WriteRecord = readonly [key: string, ...ValueRecord];

/** One written value, marked if it is an `Overwrite`. */
export type ValueRecord = readonly [value: Json] | readonly [value: Json, overwrite: 1];

/** Whether a task or a call has its outcome. */
export function isSettled({ effects, result, thrown, graph }: WorkRecord): boolean {
  return effects ? !effects.unrouted : result !== undefined || thrown !== undefined || graph?.status === "done";
}
