import { CancellationToken } from "../core/cancellation.js";
import { AbortError } from "../core/errors.js";
import { andThen, Countdown, type MaybePromise, noop } from "../core/promise.js";
import { isSliceOver, now, yieldToEventLoop } from "../core/timers.js";
import { type Frame, getOutcome, type Outcomes, type Task, type TaskOutcome } from "./frame.js";
import type { Run } from "./run.js";
import { NodeJob } from "./task/node-job.js";
import { runTask } from "./task/run-task.js";

/** Runs the tasks of a frame that have neither finished nor paused, all at once, and waits for them. It never throws. */
export function runTasks(run: Run, frame: Frame): MaybePromise<Outcomes> {
  const only = frame.tasks.length === 1 && !run.settings.limiter ? frame.tasks[0] : undefined;
  if (only && !only.result && !only.paused) return runTask(new NodeJob(run, frame, only, 0, run.token), toList);
  return runTogether(run, frame);
}

function runTogether(run: Run, frame: Frame): MaybePromise<Outcomes> {
  const { tasks } = frame;
  const { failFast, limiter } = run.settings;
  const outcomes = tasks.map(getOutcome);
  const token = failFast ? new CancellationToken(run.token) : run.token;
  const running = new Countdown(outcomes.filter((outcome) => !outcome).length);
  const start = (task: Task, index: number, lateAbort?: unknown): MaybePromise<void> => {
    const record = (outcome: TaskOutcome): MaybePromise<void> => {
      outcomes[index] = outcome;
      if (outcome.status === "done") run.persistence.saveResult(index, outcome.result);
      else if (outcome.status === "failed" && failFast) token.cancel(new AbortError(outcome.error));
      return limiter ? commit(run).then(running.count) : running.count();
    };
    return runTask(new NodeJob(run, frame, task, index, token), record, lateAbort);
  };
  const startFrom = (first: number, lateAbort?: unknown): unknown => {
    const since = run.persistence.thread && now();
    for (let index = first; index < tasks.length; index++) {
      const task = tasks[index];
      if (!task || outcomes[index]) continue;
      // Tasks that do their work at once would otherwise all be lost if the process died before the last had started.
      // They still start together: an abort that comes in between finds them running.
      if (since && index > first && token.reason === lateAbort && isSliceOver(since, tasks.length))
        return resumeFrom(index);
      // A subgraph only waits for its own tasks, which count instead.
      if (limiter && !task.node.subgraph) void limiter.run(start.bind(undefined, task, index, undefined));
      else void start(task, index, lateAbort);
    }
  };
  const resumeFrom = async (index: number): Promise<void> => {
    await yieldToEventLoop().then(() => commit(run));
    startFrom(index, run.cancelled instanceof AbortError ? run.cancelled : undefined);
  };
  startFrom(0);
  return andThen(running.wait(), () => {
    if (failFast) token.release();
    return outcomes;
  });
}

/** A commit that fails stops the run, which then reports it. */
function commit({ persistence }: Run): Promise<void> {
  return (async () => persistence.commit())().catch(noop);
}

function toList(outcome: TaskOutcome): Outcomes {
  return [outcome];
}
