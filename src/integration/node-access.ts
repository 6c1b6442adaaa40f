// What the library's own nodes may do beyond their runtime.
import type { Hooks } from "../../types/api/hooks.js";
import type { Runtime } from "../../types/api/runtime.js";
import type { Fields } from "../core/freeze.js";
import type { TaskResult } from "../engine/frame.js";
import type { Attempt, Job } from "../engine/task/attempt.js";
import { ResultBuilder } from "../engine/task/result-builder.js";
import { ATTEMPT } from "../engine/task/runtime.js";

function findJob(runtime: object): Job | undefined {
  const attempt: Attempt | undefined = Reflect.get(runtime, ATTEMPT);
  return attempt?.job;
}

/**
 * Names the update that a node leaves in its thread if the run is stopped while it is at work, and it has read its
 * signal. New input keeps that update. Carrying on runs the node again, and its result takes the update's place.
 */
export function setDraft(runtime: Pick<Runtime, "signal">, getUpdate: () => Fields | undefined): void {
  const job = findJob(runtime);
  if (job?.kind !== "node") return;
  job.getDraft = (): TaskResult | undefined => {
    const update = getUpdate();
    if (!update) return undefined;
    const result = new ResultBuilder();
    result.addUpdate(job.frame.state, job.node.who, update);
    return { ...result, unrouted: true, draft: true };
  };
}

/** Throws what the run would if a node returned this update. A schema that is asynchronous rejects later. */
export function checkUpdate(runtime: Runtime, update: unknown): unknown {
  const job = findJob(runtime);
  const result = new ResultBuilder();
  if (job) result.addUpdate(job.frame.state, job.node.who, update);
  return result.settle();
}

/** The state at the start of a node's step, for a node that gets a payload in its place. */
export function readState(runtime: Runtime): Readonly<Fields> {
  return findJob(runtime)?.frame.state.values ?? {};
}

/** Leaves a node whose run has been stopped. Unlike a look at the signal, this lets a later result still count. */
export function throwIfStopped(runtime: Runtime): void {
  if (findJob(runtime)?.token.reason) runtime.signal.throwIfAborted();
}

/** Calls back with each of the run's hooks, and the id by which they know the node's task. */
export function tellHooks(runtime: object, tell: (hooks: Hooks, taskId: string) => void): void {
  const job = findJob(runtime);
  if (job) for (const hooks of job.run.settings.hooks) tell(hooks, job.id);
}
