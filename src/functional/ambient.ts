// Functions that find their node through the async context or its runtime, and so can be called at any depth.

import type { CheckedQuestion, QuestionOptions, ReceiveOptions, Sleep, WaitOptions } from "../../types/api/pauses.js";
import type { Runtime } from "../../types/api/runtime.js";
import type { Mail, Time } from "../../types/api/waits.js";
import type { Literal } from "../../types/util/literal.js";
import { GraphError } from "../core/errors.js";
import { type Attempt, currentAttempt } from "../engine/task/attempt.js";
import { ATTEMPT, ask, NodeRuntime } from "../engine/task/runtime.js";

/** The attempt whose code is running, for a function that needs one. */
export function requireAttempt(caller: string): Attempt {
  const attempt = currentAttempt.get();
  if (attempt) return attempt;
  const problem = `${caller} works only within a node, on a platform with AsyncLocalStorage.`;
  throw new GraphError("OUTSIDE_NODE", `${problem} In a browser, use the node's runtime.`);
}

/**
 * Pauses the node that it is called from, at any depth, and returns the answer when the node runs again. It does what
 * `runtime.interrupt` does, but is not typed by the node's `ask` and `answer`, and needs `AsyncLocalStorage`.
 *
 * @example
 * const approved = interrupt<boolean>({ amount });
 * const verdict = interrupt<boolean, "late">({ amount }, { deadline: "2d", otherwise: "late" });
 */
export function interrupt<
  Answer = unknown,
  const Otherwise extends Literal = never,
  Deadline extends Time | string | undefined = never,
  Keys extends PropertyKey = never,
>(
  value: CheckedQuestion<unknown, Keys, Answer, Otherwise>,
  options?: QuestionOptions<Answer, Otherwise, Deadline, Keys>,
): Answer | NoInfer<Otherwise> {
  return ask(requireAttempt("interrupt()"), "interrupt", value, options);
}

/**
 * Pauses the node that it is called from, at any depth, until a time has passed. It does what `runtime.sleep` does, and
 * needs `AsyncLocalStorage`.
 *
 * @example
 * const coolOff = task("coolOff", () => sleep("3d"));
 */
export const sleep: Sleep = (time, options) => ask(requireAttempt("sleep()"), "sleep", time, options);

/**
 * Takes the oldest unread mail with one of these names, or pauses until there is some. It does what `runtime.receive`
 * does, but is not typed by the graph's `inbox`, and needs `AsyncLocalStorage`.
 *
 * @example
 * const mail = receive(["paid", "declined"], { deadline: "1h" });
 */
export function receive<Data = unknown, Name extends string = string>(
  names: Name | readonly Name[],
  options?: WaitOptions & { readonly deadline?: undefined },
): Mail<Name, NoInfer<Data>>;
/** The same with a deadline, after which it returns `undefined`. */
export function receive<Data = unknown, Name extends string = string>(
  names: Name | readonly Name[],
  options?: ReceiveOptions,
): Mail<Name, NoInfer<Data>> | undefined;
export function receive(names: string | readonly string[], options?: ReceiveOptions): Mail | undefined {
  return ask(requireAttempt("receive()"), "receive", names, options);
}

/** The runtime of the node or `task()` that this is called from, at any depth. It needs `AsyncLocalStorage`. */
export function getRuntime<Context = unknown, Events = unknown, Inbox = unknown>(): Runtime<
  Context,
  Events,
  unknown,
  unknown,
  Inbox
> {
  return new NodeRuntime(requireAttempt("getRuntime()")) as Runtime<Context, Events, unknown, unknown, Inbox>;
}

/** The values that a task passed to `interrupt` before it was run again. */
export function listAskedValues(runtime: Runtime): unknown[] {
  const attempt: Attempt | undefined = Reflect.get(runtime, ATTEMPT);
  return attempt?.openCalls().listAsked() ?? [];
}

/** A task's id, for a use that lets its result be cached for other threads, such as in the id of a message. */
export function peekTaskId(runtime: Pick<Runtime, "taskId">): string {
  const attempt: Attempt | undefined = Reflect.get(runtime, ATTEMPT);
  return attempt?.job.id ?? runtime.taskId;
}
