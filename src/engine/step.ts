import { CancellationToken } from "../core/cancellation.js";
import { AbortError } from "../core/errors.js";
import { andThen, isPromise, type MaybePromise, noop } from "../core/promise.js";
import { isSliceOver, now, yieldToEventLoop } from "../core/timers.js";
import { type Frame, getOutcome, type Outcomes, type TaskOutcome } from "./frame.js";
import type { Run } from "./run.js";
import { NodeJob } from "./task/node-job.js";
import { runTask } from "./task/run-task.js";

/** Runs the tasks of a frame that have neither finished nor paused, all at once, and waits for them. It never throws. */
export function runTasks(run: Run, frame: Frame): MaybePromise<Outcomes> {
  const { tasks } = frame;
  const { failFast, limiter } = run.settings;
  const only = tasks.length === 1 && !limiter ? tasks[0] : undefined;
  if (only && !only.result && !only.paused) return runTask(new NodeJob(run, frame, only, 0, run.token), toList);

  const outcomes = tasks.map(getOutcome);
  const token = failFast ? new CancellationToken(run.token) : run.token;
  const running: Promise<unknown>[] = [];
  const record = (index: number, outcome: TaskOutcome): void => {
    outcomes[index] = outcome;
    if (outcome.status === "done") run.persistence.saveResult(index, outcome.result);
    else if (outcome.status === "failed" && failFast) token.cancel(new AbortError(outcome.error));
  };
  // A commit that fails stops the run, which then reports it.
  const commit = (): Promise<void> => (async () => run.persistence.commit())().catch(noop);

  const startFrom = (first: number, lateAbort?: unknown): MaybePromise<unknown> => {
    const since = run.persistence.thread && now();
    for (let index = first; index < tasks.length; index++) {
      const task = tasks[index];
      if (!task || outcomes[index]) continue;
      // Tasks that do their work at once would otherwise all be lost if the process died before the last had started.
      // They still start together: an abort that comes in between finds them running.
      if (since && index > first && token.reason === lateAbort && isSliceOver(since, tasks.length))
        return yieldToEventLoop()
          .then(commit)
          .then(() => startFrom(index, run.cancelled instanceof AbortError ? run.cancelled : undefined));
      const start = (excused?: unknown): MaybePromise<void> =>
        runTask(new NodeJob(run, frame, task, index, token), (outcome) => record(index, outcome), excused);
      // A subgraph only waits for its own tasks, which count instead.
      const started = limiter && !task.node.subgraph ? limiter.run(() => andThen(start(), commit)) : start(lateAbort);
      if (isPromise(started)) running.push(started);
    }
    return running.length > 0 && Promise.all(running);
  };
  return andThen(startFrom(0), () => {
    if (failFast) token.release();
    return outcomes;
  });
}

function toList(outcome: TaskOutcome): Outcomes {
  return [outcome];
}
