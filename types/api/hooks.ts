import type { Runtime } from "./runtime.js";

/** What a `run` hook is told. */
export interface RunInfo {
  /** The graph's `name`. */
  readonly graph: string | undefined;
  readonly threadId: string | undefined;
  /** The subgraph nodes above it, outermost first. */
  readonly path: readonly string[];
  /** What it receives. A subgraph's input is that of the task around it. */
  readonly input: unknown;
}

/** What a `task` hook is told. */
export interface TaskInfo extends RunInfo {
  /** A function node, a subgraph node, or a call of a `task()`. */
  readonly kind: "node" | "subgraph" | "task";
  readonly name: string;
  readonly step: number;
  readonly taskId: string;
  /** The node's `taskQueue` option. */
  readonly taskQueue: string | undefined;
  /** The node itself, or the one in which the `task()` was called. */
  readonly node: string;
  /** The thread's latest checkpoint, from which the task started. */
  readonly checkpointId: string | undefined;
}

/** What an `attempt` hook is told. */
export interface AttemptInfo extends TaskInfo {
  readonly runtime: Runtime<unknown, unknown>;
}

/**
 * Code that runs around the parts of a run, subgraphs included. Each hook calls `next`, and what that gives stands.
 * `next` rejects with the part's error, or with something that `isInterrupt` recognises when the part pauses.
 *
 * @example
 * const timing: Hooks = {
 *   async task({ name }, next) {
 *     const start = performance.now();
 *     return next().finally(() => console.log(name, performance.now() - start));
 *   },
 * };
 */
export interface Hooks {
  /** Around a graph's whole run. `next` gives its result. */
  run?(info: RunInfo, next: () => Promise<unknown>): Promise<unknown>;
  /** Around a task: all its attempts, and its routers. */
  task?(info: TaskInfo, next: () => Promise<unknown>): Promise<unknown>;
  /** Around one call of the node's function. `next` gives what that returned, and the hook may return something else but `undefined`. */
  attempt?(info: AttemptInfo, next: () => Promise<unknown>): Promise<unknown>;
}
