import type { TaskEvent } from "../../../types/api/chunks.js";
import type { TaskInfo } from "../../../types/api/hooks.js";
import { runTaskHooks } from "../../core/hooks.js";
import { PAUSE } from "../../core/interrupt.js";
import { isPromise, type MaybePromise } from "../../core/promise.js";
import { PAUSED, type TaskOutcome } from "../frame.js";
import type { Job } from "./attempt.js";

/**
 * Runs a job within its hooks, tells its log and the streams how it ended, and hands that outcome to `next`. It never
 * throws. Nodes, calls of `task()` and the tasks that other workers run all end here. A job that is cancelled does not
 * start, unless by `lateAbort`, which came after its step had begun.
 */
export function runTask<Result, T>(
  job: Job<Result>,
  next: (outcome: TaskOutcome<Result>) => MaybePromise<T>,
  lateAbort?: unknown,
): MaybePromise<T> {
  let result: MaybePromise<Result>;
  try {
    if (job.token.reason && job.token.reason !== lateAbort) throw job.token.reason;
    report(job, { status: "started" });
    const { hooks } = job.run.settings;
    result =
      hooks.length > 0 && !job.isRemote ? runTaskHooks(hooks, describeJob(job), () => job.execute()) : job.execute();
  } catch (error) {
    return next(finish(job, classify(job, error)));
  }
  if (!isPromise(result)) return next(finish(job, { status: "done", result }));
  return result.then(
    (value) => next(finish(job, { status: "done", result: value })),
    (error) => next(finish(job, classify(job, error))),
  );
}

/** What hooks are told of a job. */
export function describeJob({ run, frame, node, kind, name, id, input }: Job): TaskInfo {
  const checkpointId = run.persistence.thread?.checkpointId;
  const place = { graph: run.program.name, threadId: run.settings.threadId, checkpointId, path: run.path };
  return { ...place, kind, name, node: node.name, step: frame.step + 1, taskId: id, input, taskQueue: node.taskQueue };
}

/** The outcome of a job that threw. */
function classify<Result>({ attempt, token, getDraft }: Job<Result>, error: unknown): TaskOutcome<Result> {
  if (error === PAUSE) return PAUSED;
  // Whatever code throws once it has seen that it was cancelled is only its way of stopping.
  if (attempt?.isCutShort) return { status: "failed", error: token.reason, fatal: false, draft: getDraft?.() };
  return { status: "failed", error, fatal: attempt?.hasFailed ?? Object(error).code === "REPLAY_DIVERGED" };
}

function finish<Result>(job: Job<Result>, outcome: TaskOutcome<Result>): TaskOutcome<Result> {
  job.attempt?.end();
  try {
    if (job.isLogged || outcome.status !== "done") job.log.end(outcome);
    if (job.run.settings.subscriptions.length === 0) return outcome;
    if (outcome.status === "paused") report(job, { status: "paused", interrupts: job.log.listInterrupts() });
    else if (outcome.status === "failed") report(job, { status: "failed", error: outcome.error });
    else reportResult(job, outcome.result);
    return outcome;
  } catch (error) {
    report(job, { status: "failed", error });
    return { status: "failed", error, fatal: true };
  }
}

function reportResult<Result>(job: Job<Result>, result: Result): void {
  const { run } = job;
  const updates = run.hasSubscriber("updates") || run.hasSubscriber("tasks") ? job.toUpdates(result) : [];
  report(job, { status: "done", updates });
  if (isHeard(job)) for (const update of updates) run.emit("updates", update, job.name);
}

function report(job: Job, event: Pick<TaskEvent, "status" | "updates" | "interrupts" | "error">): void {
  if (job.run.hasSubscriber("tasks") && isHeard(job))
    job.run.emit("tasks", { id: job.id, node: job.name, kind: job.kind, step: job.frame.step + 1, ...event });
}

function isHeard({ owner, isRemote }: Job): boolean {
  return !owner?.ended && !isRemote;
}
