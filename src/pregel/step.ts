import type { TaskEvent } from "../../types/api/chunks.js";
import { CancellationToken } from "../core/cancellation.js";
import { AbortError, GraphError } from "../core/errors.js";
import type { Fields } from "../core/freeze.js";
import { andThen, isPromise, type MaybePromise, noop } from "../core/promise.js";
import { defer } from "../core/timers.js";
import { storePause } from "./call.js";
import { perform, TaskJob } from "./perform.js";
import { PAUSE } from "./replay.js";
import type { Run } from "./run.js";
import { saveFinished } from "./save.js";
import type { State } from "./state.js";
import type { Effects, Task } from "./task.js";

/** Runs the tasks of one step, all at once. It records how each ends, and never throws. */
export class Step {
  /** What the tasks that failed threw. */
  failures: Map<Task, unknown> | undefined = undefined;
  /** The state after the step, if its only task has already worked that out for its routers. */
  preview: State | undefined = undefined;
  private readonly cancel: CancellationToken;
  private running = 0;
  private savingSoon = false;

  constructor(private readonly run: Run) {
    this.cancel = run.settings.failFast ? new CancellationToken(run.cancel) : run.cancel;
  }

  /** Starts the tasks that have neither finished nor paused, and waits for them all. */
  start(): MaybePromise<unknown> {
    const { tasks } = this.run.plan;
    const isDue = (task: Task): boolean => !task.effects && !task.paused;
    for (const task of tasks) if (isDue(task)) this.running++;
    if (tasks.length === 1) return this.running === 1 && this.admit(tasks[0]!, 0);
    const pending: Promise<unknown>[] = [];
    tasks.forEach((task, index) => {
      const done = isDue(task) && this.admit(task, index);
      if (isPromise(done)) pending.push(done);
    });
    return pending.length > 0 && Promise.all(pending);
  }

  /** The error to report: under `failFast` the one that came first, and otherwise that of the first task. */
  failure(): unknown {
    const { failures, run } = this;
    const failed = run.settings.failFast ? [...failures!.keys()] : run.plan.tasks.filter((task) => failures!.has(task));
    const [error, ...others] = failed.map((task) => failures!.get(task));
    if (error instanceof GraphError)
      error.others = [...error.others, ...others.filter((other) => !(other instanceof AbortError))];
    return error;
  }

  /** Stores the tasks that have finished. */
  save(): void {
    const { slot } = this.run;
    if (slot) saveFinished(this.run, slot, (task, error) => this.blame(task, error));
  }

  private admit(task: Task, index: number): MaybePromise<void> {
    const { limiter } = this.run.settings;
    const job = new TaskJob(this.run, task, index, this.cancel);
    // A subgraph only waits for its own tasks, which count instead.
    if (!limiter || task.node.subgraph) return this.execute(job);
    return limiter.run(() => andThen(this.execute(job), () => (this.running > 0 ? this.commit() : undefined)));
  }

  private execute(job: TaskJob): MaybePromise<void> {
    let effects: MaybePromise<Effects>;
    try {
      if (this.cancel.reason) throw this.cancel.reason;
      this.report(job, { status: "started" });
      effects = perform(job);
    } catch (error) {
      return this.fail(job, error);
    }
    if (!isPromise(effects)) return this.finish(job, effects);
    return effects.then(
      (result) => this.finish(job, result),
      (error) => this.fail(job, error),
    );
  }

  private finish(job: TaskJob, effects: Effects): MaybePromise<void> {
    const { run, task, attempt } = job;
    // Code that listened to its signal may have returned early, so what it returned is not its result.
    if (attempt?.watched && this.cancel.reason) return this.fail(job, this.cancel.reason);
    this.end(job);
    task.effects = effects;
    if (run.plan.tasks.length === 1) this.preview = job.preview;
    if (run.slot) run.unsaved.push([task, job.index!]);
    if (run.settings.outlets.length === 0) return;
    const updates = run.heard("updates") || run.heard("tasks") ? updatesOf(run, effects) : [];
    this.report(job, { status: "done", updates });
    for (const update of updates) run.tell("updates", update, task.node.name);
  }

  private fail(job: TaskJob, error: unknown): MaybePromise<void> {
    if (error === PAUSE)
      return storePause(job).then(
        () => this.pause(job),
        (refusal) => this.fail(job, refusal),
      );
    this.end(job);
    this.blame(job.task, error);
    this.report(job, { status: "failed", error });
  }

  private pause(job: TaskJob): void {
    this.end(job);
    job.task.paused = true;
    this.report(job, { status: "paused" });
  }

  private blame(task: Task, error: unknown): void {
    this.failures ??= new Map();
    this.failures.set(task, error);
    if (this.cancel !== this.run.cancel) this.cancel.cancel(new AbortError(error));
  }

  /** While others run on, what has ended is committed, together with all that ends in the same turn of the event loop. */
  private end({ attempt }: TaskJob): void {
    attempt?.end();
    if (--this.running === 0 && this.cancel !== this.run.cancel) this.cancel.release();
    if (this.running === 0 || this.savingSoon || !this.run.slot) return;
    this.savingSoon = true;
    defer(() => {
      this.savingSoon = false;
      if (this.running > 0) this.commit();
    });
  }

  private async commit(): Promise<void> {
    this.save();
    // A commit that fails stops the run, which then reports it.
    await (async () => this.run.slot?.flush())().catch(noop);
  }

  private report(job: TaskJob, event: Pick<TaskEvent, "status" | "updates" | "error">): void {
    const { run } = this;
    if (run.heard("tasks"))
      run.tell("tasks", {
        id: job.id(),
        node: job.name,
        kind: job.node.subgraph ? "subgraph" : "node",
        step: run.step + 1,
        ...event,
      });
  }
}

/** A task's writes as objects. A key that it wrote more than once starts another, so that no write is hidden. */
function updatesOf({ program }: Run, { writes }: Effects): unknown[] {
  const updates: Fields[] = [{}];
  for (const { key, value } of writes) {
    if (Object.hasOwn(updates.at(-1)!, key.name)) updates.push({});
    updates.at(-1)![key.name] = value;
  }
  return program.facade ? updates.map(program.facade.output) : updates;
}
