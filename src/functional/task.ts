import type { TaskOptions } from "../../types/api/policies.js";
import { checkOption } from "../core/errors.js";
import { fingerprint } from "../core/fingerprint.js";
import { deepFreeze, mutableCopy } from "../core/freeze.js";
import { checkKeys } from "../core/suggest.js";
import type { DocumentCursor } from "../durable/log/cursor.js";
import type { Attempt, Job } from "../pregel/attempt.js";
import { withCache } from "../pregel/cached.js";
import { original, storePause } from "../pregel/call.js";
import type { CallRecord } from "../pregel/frame.js";
import { hooked, infoOf } from "../pregel/hooks.js";
import { Limiter } from "../pregel/limiter.js";
import { checkPolicy, withRetries } from "../pregel/policy.js";
import type { Action, Policy } from "../pregel/program.js";
import { HANDOFF, PAUSE } from "../pregel/replay.js";
import { requireAttempt } from "../pregel/runtime.js";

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
  checkKeys(`Task '${name}'`, options, ["retry", "timeout", "cache"]);
  const { retry, timeout, cache } = options;
  const key = cache?.key;
  const policy: Policy = {
    retry,
    timeout,
    cache: cache && { ...cache, key: key && ((args) => key(...(args as unknown[]))) },
  };
  checkPolicy(policy);
  const action: Action = (args) => fn(...(args as unknown[]));
  return (...args) => {
    const caller = requireAttempt(`Task '${name}'`);
    const [{ replay }, job] = [caller, jobOf(caller, name, args)];
    const size = job.run.settings.limiter?.size;
    if (size) replay.limiter ??= new Limiter(size);
    // What is stored and cached is frozen. The caller gets a copy of its own, as from any other function.
    const start = (): Promise<unknown> => perform(job, policy, action, args).then(mutableCopy);
    return replay.track(replay.limiter ? replay.limiter.run(start) : start(), true);
  };
}

type CallJob = Job & { readonly caller: Attempt; readonly slot: DocumentCursor<CallRecord> | undefined };

function jobOf(caller: Attempt, name: string, args: unknown[]): CallJob {
  const { replay, job } = caller;
  const key = replay.claim(`task ${name} ${replay.slot ? fingerprint(args) : ""}`);
  const slot = replay.slotOf(key);
  const id = (): string => `${job.id()}/${fingerprint(key)}`;
  return {
    run: job.run,
    node: job.node,
    name,
    cancel: caller,
    attempt: undefined,
    caller,
    slot,
    id,
    place: () => slot?.at(),
  };
}

async function perform(job: CallJob, policy: Policy, action: Action, args: unknown[]): Promise<unknown> {
  const { run, caller, slot, name } = job;
  const { result: stored, state } = slot?.read() ?? {};
  if (stored !== undefined) return slot!.decode(stored);
  if (state === "paused" || (caller.ended && caller.replay.paused)) throw PAUSE;
  const report = (event: object): void => {
    if (!caller.ended && run.heard("tasks"))
      run.tell("tasks", { id: job.id(), node: name, kind: "task", step: run.step + 1, ...event });
  };
  try {
    if (caller.reason) throw caller.reason;
    report({ status: "started" });
    const result = await hooked(run.settings.hooks, "task", infoOf(job, args), () =>
      withCache(job, action, policy.cache, args, () => compute(job, policy, action, args)),
    );
    slot?.write({ result: slot.encode(result, `the result of task '${name}'`) });
    caller.progress();
    report({ status: "done", updates: [result] });
    if (!caller.ended) run.tell("updates", result, name);
    await slot?.flushSoon();
    return result;
  } catch (error) {
    if (error === PAUSE) await storePause(job);
    report(error === PAUSE ? { status: "paused" } : { status: "failed", error });
    throw original(error);
  } finally {
    job.attempt?.end();
  }
}

async function compute(job: CallJob, policy: Policy, action: Action, args: unknown[]): Promise<unknown> {
  const { replay } = job.caller;
  try {
    const result = await withRetries(job, policy, action, args);
    if (job.attempt!.watched && job.cancel.reason) throw job.cancel.reason;
    if (result !== HANDOFF) return deepFreeze(result);
    replay.handoffs.push(...job.attempt!.replay.handoffs);
    throw HANDOFF;
  } finally {
    replay.fatal ??= job.attempt?.replayed?.fatal;
    replay.answered ||= job.attempt?.replayed?.answered ?? false;
  }
}
