import type { ThreadStatus, UnmetJoin } from "../../types/api/results.js";
import type { Key, Write } from "../channels/keys.js";
import { State } from "../channels/state.js";
import type { GrowingSet } from "../core/collections.js";
import type { Barrier, Node, Program } from "./program.js";

/** Where one graph stands between two steps. It is a value: each step makes a new one. */
export interface Frame {
  readonly status: ThreadStatus;
  /** Counts the thread's inputs, steps and edits. It is -1 before the first. */
  readonly step: number;
  /** How many steps this run has taken. */
  readonly stepsTaken: number;
  readonly state: State;
  /** The tasks of the next step, in the order in which their writes are applied. */
  readonly tasks: readonly Task[];
  /** The tasks that wait until nothing else can run. */
  readonly deferred: readonly Task[];
  /** For each open join, the sources that have run. */
  readonly joins: ReadonlyMap<Barrier, GrowingSet<string>>;
  readonly unmetJoins: readonly UnmetJoin[];
  /** The nodes of the last step whose edges were followed, once for each task. */
  readonly ran: readonly Node[];
  readonly lastTaskId: number;
  /** Whether it must not go on before a caller has seen it paused. */
  readonly atBreakpoint: boolean;
  /** What a subgraph has written for its parent so far. */
  readonly output: ReadonlyMap<Key, WriteChain> | undefined;
  /** The Commands for its parent, with which a subgraph ended. */
  readonly parentCommands: TaskResult | undefined;
  /** Why it failed or was cancelled. */
  readonly failure: Failure | undefined;
}

/** The writes of one step to one key, linked to those of the steps before. A new frame then copies none of them. */
export interface WriteChain {
  readonly values: readonly unknown[];
  readonly previous: WriteChain | undefined;
}

/** What started a task. If several things did, the highest counts, since it is the hardest to take back. */
export type Trigger = typeof ROUTER | typeof EDGE | typeof COMMAND;
export const ROUTER = 0;
export const EDGE = 1;
export const COMMAND = 2;

/** One run of one node. */
export interface Task {
  /** Counts through the thread. It is 0 until the task is scheduled for a step. */
  readonly id: number;
  readonly node: Node;
  readonly trigger: Trigger;
  /** The `Send` that started it, if one did. */
  readonly send: { readonly payload: unknown; readonly key: string | undefined } | undefined;
  /** The nodes whose routers asked for it, if the last step had more than one node. */
  readonly routers: readonly string[] | undefined;
  /** What it came to, in a step that has stopped before its end. */
  readonly result: TaskResult | undefined;
  readonly paused: boolean;
  /** Its questions and calls, as `Persistence` loaded them. The engine only carries them along. */
  readonly work: object | undefined;
}

/** What a task, or a run's input, asks the run to do. */
export interface TaskResult {
  readonly writes: readonly Write[];
  readonly next: readonly Task[];
  /** It came from `onError`, so the node's edges and routers do not count. */
  readonly rescued: boolean;
  /** The node has finished, but its routers have yet to. */
  readonly unrouted: boolean;
  /** The node was stopped, and these are the writes that it had come to. It is unrouted too, and runs again. */
  readonly draft?: true | undefined;
  readonly parentCommands: TaskResult | undefined;
  /** The joins that its subgraph left half filled. */
  readonly unmetJoins: readonly UnmetJoin[] | undefined;
  /** The step's starting state with these writes, if the routers needed that. */
  readonly preview: State | undefined;
}

/** An error. One that is `fatal` cannot be caught, retried or rescued, here or by any code around. */
export interface Failure {
  readonly error: unknown;
  readonly fatal: boolean;
}

/** How a task ended, be it a node's or a call of `task()`. */
export type TaskOutcome<Result = TaskResult> =
  | { readonly status: "done"; readonly result: Result }
  | { readonly status: "paused" }
  | ({ readonly status: "failed"; readonly draft?: Result | undefined } & Failure);

/** The outcome of each task of a frame, or `undefined` for one that did not start. */
export type Outcomes = readonly (TaskOutcome | undefined)[];

/** A graph, and its place among those around it. */
export interface Scope {
  readonly program: Program;
  /** The subgraph nodes above it, outermost first. */
  readonly path: readonly string[];
  readonly parent: Scope | undefined;
  /** The state of its parent, in the step that runs it. */
  readonly parentState?: State | undefined;
}

export const PAUSED: TaskOutcome<never> = { status: "paused" };
export const NO_JOINS: Frame["joins"] = new Map();

/** The frame of a graph that has not begun. */
export function createFrame(program: Program): Frame {
  return {
    status: "pending",
    step: -1,
    stepsTaken: 0,
    state: State.create(program),
    tasks: [],
    deferred: [],
    joins: NO_JOINS,
    unmetJoins: [],
    ran: [],
    lastTaskId: 0,
    atBreakpoint: false,
    output: undefined,
    parentCommands: undefined,
    failure: undefined,
  };
}

/** A task that has yet to be scheduled. */
export function createTask(node: Node, trigger: Trigger, send?: Task["send"]): Task {
  return { id: 0, node, trigger, send, routers: undefined, result: undefined, paused: false, work: undefined };
}

/** Whether a task's node and routers have both finished. */
export function isFinished(task: Task): boolean {
  return task.result?.unrouted === false;
}

/** The outcome that a task has already. */
export function getOutcome({ result, paused }: Task): TaskOutcome | undefined {
  return result && !result.unrouted ? { status: "done", result } : paused ? PAUSED : undefined;
}

/** What the nodes of an unfinished step have written, in order. */
export function listFinishedWrites(tasks: readonly Task[]): Write[] {
  return tasks.flatMap(({ result }) => result?.writes ?? []);
}
