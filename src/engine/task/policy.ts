import type { TimeoutPolicy } from "../../../types/api/policies.js";
import { delay } from "../../core/cancellation.js";
import { TimeoutError } from "../../core/errors.js";
import { isInterrupt } from "../../core/interrupt.js";
import { getRetryDelay } from "../../core/retry.js";
import type { Action, Policy } from "../program.js";
import { Attempt, type Job } from "./attempt.js";
import { addAttemptHooks, callPolicyCode, callUserCode, unwrapError } from "./user-code.js";

/** Calls an action until an attempt succeeds, pauses, or is the last that the job's policy allows. */
export async function runAttempts(job: Job, action: Action): Promise<{ attempt: Attempt; returned: unknown }> {
  const { retry, timeout } = job.policy ?? {};
  for (let number = 1; ; number++) {
    const attempt = new Attempt(job, number);
    const start = (): unknown => callUserCode(attempt, addAttemptHooks(job, action), job.input, (returned) => returned);
    try {
      return { attempt, returned: await runWithTimeout(attempt, toTimeoutPolicy(timeout), start) };
    } catch (error) {
      if (!retry || !isRecoverable(job, error)) throw error;
      const ms = callPolicyCode(job, () => getRetryDelay(retry, number, unwrapError(error)));
      if (ms === undefined) throw error;
      attempt.end();
      await delay(ms, job.token);
    }
  }
}

/** Whether retries and `onError` apply: not to a pause, to a run that was stopped, or to a fatal error. */
export function isRecoverable({ token, attempt }: Job, error: unknown): boolean {
  return !isInterrupt(error) && !token.reason && !attempt?.hasFailed;
}

/** A timeout in its long form. */
export function toTimeoutPolicy(timeout: Policy["timeout"]): TimeoutPolicy {
  return typeof timeout === "object" ? timeout : { runMs: timeout };
}

function runWithTimeout(attempt: Attempt, { runMs, idleMs }: TimeoutPolicy, start: () => unknown): unknown {
  if (runMs === undefined && idleMs === undefined) return start();
  let total: ReturnType<typeof setTimeout> | undefined;
  let idle: typeof total;
  return new Promise((resolve, reject) => {
    const expire = (what: string): void => {
      const fix = "Raise its timeout, or add a retry.";
      const error = new TimeoutError(`'${attempt.job.name}' timed out: it ${what} ms. ${fix}`);
      attempt.calls?.abandon(error);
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
