import type { TaskOptions } from "../../types/api/policies.js";
import { checkOption } from "../core/errors.js";
import { checkKeys } from "../core/suggest.js";
import { checkPolicy } from "../graph/check-options.js";
import { requireAttempt } from "./ambient.js";
import { callTask, type TaskDefinition } from "./task-job.js";

/**
 * Wraps a function so that its result is stored, and it does not run again when the node or entrypoint that called it
 * is replayed. A call is found again by the task's name and arguments, so tasks may run at once and in any order.
 *
 * @example
 * const draft = task("draft", async (topic: string) => write(topic), { retry: { maxAttempts: 3 } });
 */
export function task<Fn extends (...args: never[]) => unknown>(
  name: string,
  fn: Fn,
  options?: TaskOptions<Parameters<Fn>>,
): (...args: Parameters<Fn>) => Promise<Awaited<ReturnType<Fn>>>;
export function task(
  name: string,
  fn: (...args: unknown[]) => unknown,
  options: TaskOptions<unknown[]> = {},
): (...args: unknown[]) => Promise<unknown> {
  checkOption(
    "A task's name",
    name ?? null,
    typeof name === "string" && typeof fn === "function",
    "a string, followed by its function",
  );
  checkKeys(`Task '${name}'`, options, ["retry", "timeout", "cache", "key", "repeatable"]);
  const { retry, timeout, cache, key, repeatable } = options;
  checkOption("A task's key", key, typeof key === "function", "a function of its arguments");
  const policy = { retry, timeout, cache: cache && { ...cache, key: cache.key && spreadArguments(cache.key) } };
  checkPolicy(policy);
  const definition: TaskDefinition = { name, action: spreadArguments(fn), policy, repeatable };
  return (...args) => {
    const caller = requireAttempt(`Task '${name}'`);
    const label = key?.(...args);
    checkOption(`The key of task '${name}'`, key && (label ?? null), typeof label === "string", "a string");
    return callTask(caller, definition, args, label);
  };
}

/** The engine gives a task's functions the list of its arguments as their one input. */
function spreadArguments<Result>(fn: (...args: unknown[]) => Result): (args: unknown) => Result {
  return (args) => Reflect.apply(fn, undefined, Object(args));
}
