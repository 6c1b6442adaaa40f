import { AbortError, GraphError, NodeError } from "../../core/errors.js";
import { runAttemptHooks } from "../../core/hooks.js";
import { isInterrupt } from "../../core/interrupt.js";
import { isPromise, type MaybePromise } from "../../core/promise.js";
import type { Action } from "../program.js";
import { type Attempt, currentAttempt, type Job } from "./attempt.js";
import type { Exit } from "./calls.js";
import { describeJob } from "./run-task.js";
import { NodeRuntime } from "./runtime.js";

/**
 * Calls user code, and hands its result to `next`. Whatever the code catches, a pause leaves as `PAUSE`, and a graph's
 * handoff arrives as the result `HANDOFF`. What it throws is wrapped once.
 */
export function callUserCode<T>(
  attempt: Attempt,
  action: Action,
  input: unknown,
  next: (result: unknown) => MaybePromise<T>,
): MaybePromise<T> {
  let result: unknown;
  try {
    result = currentAttempt.run(attempt, action, input, new NodeRuntime(attempt));
  } catch (error) {
    return conclude(attempt, { error }, next);
  }
  if (!isPromise(result)) return attempt.calls ? conclude(attempt, { result }, next) : next(result);
  return Promise.resolve(result).then(
    (value) => (attempt.calls ? conclude(attempt, { result: value }, next) : next(value)),
    (error) => conclude(attempt, { error }, next),
  );
}

function conclude<T>({ calls, job }: Attempt, exit: Exit, next: (result: unknown) => MaybePromise<T>): Promise<T> {
  const rethrow = (error: unknown): never => {
    throw wrapError(job, error);
  };
  return calls ? calls.settle(exit).then(next, rethrow) : rethrow("error" in exit && exit.error);
}

/** The action as the `attempt` hooks wrap it. */
export function addAttemptHooks(job: Job, action: Action): Action {
  const { hooks } = job.run.settings;
  if (hooks.length === 0) return action;
  return (input, runtime) => runAttemptHooks(hooks, { ...describeJob(job), runtime }, () => action(input, runtime));
}

/** Calls one of a policy's functions, so that what it throws names the node. */
export function callPolicyCode<T>(job: Job, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw wrapError(job, error);
  }
}

/** What the code threw, before it was wrapped. */
export function unwrapError(error: unknown): unknown {
  return error instanceof NodeError ? error.cause : error;
}

function wrapError({ node, run, token, kind, attempt }: Job, error: unknown): unknown {
  if (isInterrupt(error)) {
    if (kind === "subgraph" || attempt?.calls?.paused) return error;
    const problem = `${node.who} was thrown the pause of another node, whose async context it ran in.`;
    return new GraphError("OUTSIDE_NODE", `${problem} Pass callbacks to a shared queue through runtime.bind.`);
  }
  // Only the run's own signal cancels it. That of a graph within a node is a failure of the node.
  const isOwn = error instanceof GraphError && (!(error instanceof AbortError) || token.reason);
  return isOwn ? error : new NodeError(node.name, run.path, error);
}
