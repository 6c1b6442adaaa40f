import { GraphError, NodeError } from "../core/errors.js";
import { isPromise, type MaybePromise } from "../core/promise.js";
import { omitUnchecked, parse } from "../core/schema.js";
import { type Attempt, type Job, within } from "./attempt.js";
import { hooked, infoOf } from "./hooks.js";
import type { Action } from "./program.js";
import { HANDOFF, isInterrupt, PAUSE } from "./replay.js";
import { NodeRuntime } from "./runtime.js";

/**
 * Calls user code, and hands its result to `next`. Whatever the code catches, a pause leaves as `PAUSE`, and a graph's
 * handoff arrives as the result `HANDOFF`. What it throws is wrapped once.
 */
export function call<T>(
  attempt: Attempt,
  action: Action,
  input: unknown,
  next: (result: unknown) => MaybePromise<T>,
): MaybePromise<T> {
  const succeed = (result: unknown): MaybePromise<T> =>
    attempt.replayed ? concluded(attempt, { result }).then(next) : next(result);
  const fail = (error: unknown): MaybePromise<T> => {
    if (attempt.replayed) return concluded(attempt, { error }).then(next);
    throw wrapped(attempt.job, error);
  };
  let result: unknown;
  try {
    result = within(attempt, action, input, new NodeRuntime(attempt));
  } catch (error) {
    return fail(error);
  }
  return isPromise(result) ? Promise.resolve(result).then(succeed, fail) : succeed(result);
}

/** The action as the `attempt` hooks wrap it. */
export function withHooks(job: Job, action: Action): Action {
  const { hooks } = job.run.settings;
  if (hooks.length === 0) return action;
  return (input, runtime) => hooked(hooks, "attempt", { ...infoOf(job, input), runtime }, () => action(input, runtime));
}

async function concluded(
  { job, replay }: Attempt,
  outcome: { result: unknown } | { error: unknown },
): Promise<unknown> {
  await replay.settle("result" in outcome);
  if (replay.fatal) throw replay.fatal;
  if (replay.paused) throw PAUSE;
  if ("error" in outcome && !isInterrupt(outcome.error)) throw wrapped(job, outcome.error);
  if (replay.handoffs.length > 0) return HANDOFF;
  if ("error" in outcome) throw outcome.error;
  return outcome.result;
}

function wrapped({ node, run }: Job, error: unknown): unknown {
  return error instanceof GraphError || isInterrupt(error) ? error : new NodeError(node.name, run.path, error);
}

/** Calls one of a policy's functions, so that what it throws names the node. */
export function asUserCode<T>(job: Job, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw wrapped(job, error);
  }
}

/** What the code threw, before it was wrapped. */
export function original(error: unknown): unknown {
  return error instanceof NodeError ? error.cause : error;
}

/** Checks the questions of a job that paused, and stores them. */
export async function storePause(job: Job): Promise<void> {
  const [{ replay }, slot, schema] = [job.attempt!, job.place(), omitUnchecked(job.node.ask)];
  if (!slot) return;
  for (const { value } of schema ? replay.questions : []) {
    await parse(schema!, slot.decode(value), "INVALID_INTERRUPT", () => `${job.node.who} asks an invalid question`);
  }
  replay.storePause(slot, job.node.who);
}
