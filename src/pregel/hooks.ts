import type { Hooks, TaskInfo } from "../../types/api/hooks.js";
import type { Job } from "./attempt.js";

/** Runs `next` within each hook of one kind, the first one outermost. */
export function hooked<Kind extends keyof Hooks, T>(
  hooks: readonly Hooks[],
  kind: Kind,
  info: Parameters<NonNullable<Hooks[Kind]>>[0],
  next: () => T | Promise<T>,
): Promise<T> {
  const wrap = (inner: () => Promise<unknown>, hook: Hooks): (() => Promise<unknown>) =>
    hook[kind] ? async () => hook[kind]!(info as never, inner) : inner;
  return hooks.reduceRight(wrap, async () => next())() as Promise<T>;
}

/** What hooks are told of a job. */
export function infoOf(job: Job, input: unknown): TaskInfo {
  const { run, node, name } = job;
  const kind = "caller" in job ? "task" : node.subgraph ? "subgraph" : "node";
  const { threadId } = run.settings;
  return {
    graph: run.program.name,
    threadId,
    path: run.path,
    kind,
    name,
    step: run.step + 1,
    taskId: job.id(),
    input,
    taskQueue: node.taskQueue,
    "~job": job,
  };
}
