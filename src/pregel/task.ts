import type { WorkRecord } from "./frame.js";
import type { Key, Node } from "./program.js";

/** What started a task. If several things did, the highest counts, since it is the hardest to take back. */
export type Cause = typeof ROUTER | typeof EDGE | typeof COMMAND;
export const ROUTER = 0;
export const EDGE = 1;
export const COMMAND = 2;

/** One run of one node. */
export class Task {
  /** Counts through the thread. It is 0 until the task is scheduled for a step. */
  id = 0;
  /** What it came to, once it has finished. */
  effects: Effects | undefined = undefined;
  paused = false;
  /** The nodes whose routers asked for it, if the last step had more than one node. */
  routers: readonly string[] | undefined = undefined;
  /** Its questions and calls, as they were stored before this run. */
  stored: WorkRecord | undefined = undefined;

  constructor(
    readonly node: Node,
    public by: Cause,
    /** Whether a `Send` started it. */
    readonly sent = false,
    public payload: unknown = undefined,
  ) {}
}

/** One value for one key: parsed, and sealed. */
export interface Write {
  readonly key: Key;
  value: unknown;
  /** The value before its channel prepared it, if the channel does that. */
  readonly given?: unknown;
}

/** What a task, or a run's input, asks the run to do. */
export class Effects {
  writes: Write[] = [];
  next: Task[] = [];
  /** It came from `onError`, so the node's edges and routers do not count. */
  rescued = false;
  /** What it asks of the parent graph. */
  upward: Effects | undefined = undefined;
  /** Schemas that are still at work on its values. */
  parsing: Promise<unknown>[] | undefined = undefined;

  /** Adds what other effects ask for. */
  add(other: Effects): this {
    for (const write of other.writes) this.writes.push(write);
    for (const { node, by, sent, payload } of other.next) this.next.push(new Task(node, by, sent, payload));
    if (other.upward) this.upward = (this.upward ?? new Effects()).add(other.upward);
    return this;
  }
}
