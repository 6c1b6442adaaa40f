import type { CancellationToken } from "../core/cancellation.js";
import { EmptyChannelError } from "../core/errors.js";
import type { Fields } from "../core/freeze.js";
import { isPromise, type MaybePromise } from "../core/promise.js";
import type { DocumentCursor } from "../durable/log/cursor.js";
import { Attempt, type Job, taskIdOf } from "./attempt.js";
import { withCache } from "./cached.js";
import { call, original, withHooks } from "./call.js";
import type { WorkRecord } from "./frame.js";
import { hooked, infoOf } from "./hooks.js";
import { isFailure, withRetries } from "./policy.js";
import type { Action, Node, Policy } from "./program.js";
import { effectsOf, route, withManaged } from "./results.js";
import type { Run } from "./run.js";
import type { State } from "./state.js";
import { Effects, type Task } from "./task.js";
import { repeated } from "./writes.js";

/** One task, while it runs. */
export class TaskJob implements Job {
  attempt: Attempt | undefined = undefined;
  readonly node: Node;
  /** The step's starting state with this task's writes, if its routers needed that. */
  preview: State | undefined = undefined;

  constructor(
    readonly run: Run,
    readonly task: Task,
    /** Its place in the step. One that is not part of a step has none. */
    readonly index: number | undefined,
    readonly cancel: CancellationToken,
  ) {
    this.node = task.node;
  }

  get name(): string {
    return this.node.name;
  }

  id(): string {
    return taskIdOf(this.run, this.task.id);
  }

  place(): DocumentCursor<WorkRecord> | undefined {
    return this.index === undefined ? undefined : this.run.slot?.at<WorkRecord>("tasks", this.index);
  }

  /** What the node receives. */
  input(): unknown {
    const { run, task, node } = this;
    const values = task.sent && !node.input ? (task.payload as Fields) : run.state.values;
    for (const key of node.needs) {
      if (values[key] === undefined)
        throw new EmptyChannelError(`${node.who} needs '${key}', which nothing has written on the way to it.`);
    }
    return node.input ? task.payload : withManaged(run, values);
  }
}

/** Runs a task's node and then its routers. It throws `PAUSE` if the task has to wait. */
export function perform(job: TaskJob): MaybePromise<Effects> {
  const input = job.input();
  const { hooks } = job.run.settings;
  return hooks.length > 0
    ? hooked(hooks, "task", infoOf(job, input), () => performWith(job, input))
    : performWith(job, input);
}

function performWith(job: TaskJob, input: unknown): MaybePromise<Effects> {
  const { policy, action } = job.node;
  if (policy) return underPolicy(job, policy, input).then((effects) => routed(job, effects));
  const attempt = new Attempt(job, 1);
  return call(attempt, withHooks(job, action), input, (result) => {
    const effects = effectsOf(attempt, result);
    return isPromise(effects) ? effects.then((parsed) => routed(job, parsed)) : routed(job, effects);
  });
}

/** Runs a node with its retries, timeout, cache and `onError`. */
export async function underPolicy(job: TaskJob, policy: Policy, input: unknown): Promise<Effects> {
  const compute = async (): Promise<Effects> => {
    let result: unknown;
    try {
      result = await withRetries(job, policy, job.node.action, input);
    } catch (error) {
      if (!policy.onError || !isFailure(job, error)) throw error;
      return rescue(job, (state, runtime) => policy.onError!(original(error), state, runtime), input);
    }
    return effectsOf(job.attempt!, result);
  };
  const effects = await withCache(
    job,
    job.node,
    policy.cache,
    input,
    compute,
    ({ rescued, upward }) => !rescued && !upward,
  );
  if (effects.rescued || !policy.cache) return effects;
  // Routers add to the effects, and the cache keeps them.
  const copy = new Effects().add(effects);
  if (!job.attempt) copy.writes = copy.writes.map((write) => repeated(job.node.who, write));
  return copy;
}

async function rescue(job: TaskJob, handler: Action, input: unknown): Promise<Effects> {
  const attempt = new Attempt(job, job.attempt!.number);
  const effects = await call(attempt, handler, input, (result) => effectsOf(attempt, result));
  effects.rescued = true;
  return effects;
}

/** Adds what the routers of a task's node make of its effects. */
export function routed(job: TaskJob, effects: Effects): MaybePromise<Effects> {
  if (job.node.routers.length === 0 || effects.rescued || effects.upward) return effects;
  job.preview = job.run.state.with(effects.writes, job.node);
  return route(job.attempt ?? new Attempt(job, 1), withManaged(job.run, job.preview.values), effects);
}

/** Asks the routers of a node that is not running: `START`, or one whose state has been edited. */
export async function askRouters(
  run: Run,
  task: Task,
  state: State,
  effects: Effects,
  shown = (values: Readonly<Fields>): Readonly<Fields> => values,
): Promise<Effects> {
  if (task.node.routers.length === 0) return effects;
  const attempt = new Attempt(new TaskJob(run, task, undefined, run.cancel), 1);
  try {
    return await route(attempt, shown(withManaged(run, state.values)), effects);
  } finally {
    attempt.end();
  }
}
