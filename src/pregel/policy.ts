import type { TimeoutPolicy } from "../../types/api/policies.js";
import { delay } from "../core/cancellation.js";
import { checkCount, checkOption, checkTime, TimeoutError } from "../core/errors.js";
import type { MaybePromise } from "../core/promise.js";
import { checkKeys } from "../core/suggest.js";
import { Attempt, type Job } from "./attempt.js";
import { asUserCode, call, original, withHooks } from "./call.js";
import type { Action, Policy } from "./program.js";
import { isInterrupt } from "./replay.js";
import { retryDelay } from "./retry.js";

/** Refuses a policy whose numbers make no sense. */
export function checkPolicy({ retry, timeout, cache, onError }: Policy): void {
  const { runMs, idleMs } = limitsOf(timeout);
  checkKeys("retry", retry, ["maxAttempts", "initialMs", "factor", "maxMs", "jitter", "retryOn"]);
  checkKeys("timeout", limitsOf(timeout), ["runMs", "idleMs"]);
  checkKeys("cache", cache, ["ttlMs", "key"]);
  checkTime("timeout", runMs);
  checkTime("timeout.idleMs", idleMs);
  checkCount("retry.maxAttempts", retry?.maxAttempts);
  for (const name of ["initialMs", "factor", "maxMs"] as const)
    checkOption(`retry.${name}`, retry?.[name], Number(retry?.[name]) >= 0, "0 or more");
  checkOption("cache.ttlMs", cache?.ttlMs, Number(cache?.ttlMs) > 0, "above 0");
  checkOption("onError", onError, typeof onError === "function", "a function");
}

/** Calls a job's action until an attempt succeeds, pauses, or is the last that the policy allows. */
export async function withRetries(
  job: Job,
  { retry, timeout }: Policy,
  action: Action,
  input: unknown,
): Promise<unknown> {
  for (let number = 1; ; number++) {
    const attempt = new Attempt(job, number);
    try {
      return await withTimeout(attempt, limitsOf(timeout), () =>
        call(attempt, withHooks(job, action), input, (result) => result),
      );
    } catch (error) {
      const ms =
        retry && isFailure(job, error) ? asUserCode(job, () => retryDelay(retry, number, original(error))) : undefined;
      if (ms === undefined) throw error;
      attempt.end();
      await delay(ms, job.cancel);
    }
  }
}

/** Whether retries and `onError` apply: not to a pause, to a run that was stopped, or to a misuse of `interrupt`. */
export function isFailure(job: Job, error: unknown): boolean {
  return !isInterrupt(error) && !job.cancel.reason && error !== job.attempt?.replayed?.fatal;
}

function limitsOf(timeout: Policy["timeout"]): TimeoutPolicy {
  return typeof timeout === "object" ? timeout : { runMs: timeout };
}

function withTimeout(
  attempt: Attempt,
  { runMs, idleMs }: TimeoutPolicy,
  start: () => MaybePromise<unknown>,
): MaybePromise<unknown> {
  if (runMs === undefined && idleMs === undefined) return start();
  let total: ReturnType<typeof setTimeout> | undefined;
  let idle: typeof total;
  return new Promise((resolve, reject) => {
    const expire = (what: string): void => {
      const error = new TimeoutError(
        `'${attempt.job.name}' timed out: it ${what} ms. Raise its timeout, or add a retry.`,
      );
      attempt.end();
      attempt.cancel(error);
      reject(error);
    };
    if (runMs !== undefined) total = setTimeout(expire, runMs, `ran for ${runMs}`);
    if (idleMs !== undefined) {
      attempt.onProgress = () => {
        clearTimeout(idle);
        idle = setTimeout(expire, idleMs, `was idle for ${idleMs}`);
      };
      attempt.onProgress();
    }
    Promise.resolve(start()).then(resolve, reject);
  }).finally(() => {
    attempt.onProgress = undefined;
    clearTimeout(total);
    clearTimeout(idle);
  });
}
