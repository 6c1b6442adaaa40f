import type { RunResult } from "../../types/api/results.js";
import { brand } from "../core/brand.js";
import { checkCount, checkOption, GraphError } from "../core/errors.js";
import { noop } from "../core/promise.js";
import type { ThreadMetadata } from "../index.js";
import {
  Alarms,
  findAttempt,
  isStorableText,
  type RunQueue,
  type StartRequest,
  type StoredRun,
} from "../integration/index.js";
import { Dispatcher } from "./dispatcher.js";
import { Drain } from "./drain.js";
import { Executor, type Interceptor } from "./executor.js";
import { listGraphs, Registry } from "./registry.js";
import { Scheduler } from "./schedules.js";
import { startRun } from "./start.js";
import type { ErrorSite, RunnerOptions, StartedRun, StartOptions } from "./types.js";
import { createUnknownRunError, ResultWatcher } from "./watcher.js";

const SLOTS = 100;

/** The run-time side of `Runner`, with the further calls that the server and the inspector use. */
export class GraphRunner {
  readonly registry: Registry;
  readonly scheduler: Scheduler;
  readonly watcher: ResultWatcher;
  readonly executor: Executor;
  /** Aborts when `shutdown` is called. */
  readonly draining = new Drain();
  private readonly dispatcher: Dispatcher;
  private readonly onError: NonNullable<RunnerOptions["onError"]>;
  private running: Promise<void> | undefined;

  /** Without `recovers`, a run whose process has died is cancelled. */
  constructor(options: RunnerOptions, { recovers = true } = {}) {
    const { graphs, context, schedules, slots = SLOTS, onError = logError } = options ?? {};
    checkCount("slots", slots);
    checkOption("onError", onError, typeof onError === "function", "a function");
    this.onError = onError;
    this.registry = new Registry(listGraphs(graphs, context));
    this.scheduler = new Scheduler(this.registry, schedules);
    this.watcher = new ResultWatcher(this.registry);
    this.executor = new Executor(this.registry, this.watcher, this.draining, this.report, recovers);
    const sources = [...this.registry.queues].map(([queue, named]) => ({
      queue,
      names: [...named.keys(), ...this.scheduler.listNames(queue)],
      work: (name: string, threadId: string) => this.work(queue, name, threadId),
    }));
    this.dispatcher = new Dispatcher(sources, slots, this.draining);
  }

  get state(): "idle" | "running" | "draining" {
    return this.draining.aborted ? "draining" : this.running ? "running" : "idle";
  }

  readonly start = async (key: string, input: unknown, options: StartOptions = {}): Promise<StartedRun> => {
    const { runId, threadId } = await startRun(this.registry.get(key), input, options);
    return { runId, threadId, result: () => this.result(runId), cancel: () => this.cancel(runId) };
  };

  readonly result = async (runId: string, signal?: AbortSignal): Promise<RunResult> => {
    const waiting = this.watcher.wait(checkRunId(runId), signal instanceof AbortSignal ? signal : undefined);
    return findAttempt() ? this.dispatcher.withSpareSlot(waiting) : waiting;
  };

  readonly cancel = async (runId: string): Promise<void> => {
    const { run, queue } = (await this.findRun(runId)) ?? {};
    await this.cancelBecause(run?.status === "paused" && queue ? await queue.findHeir(run) : runId, "it was cancelled");
  };

  readonly run = async (): Promise<void> => {
    const shutdown = (): void => void this.shutdown();
    process.once("SIGTERM", shutdown);
    try {
      await this.serve(false);
    } finally {
      process.off("SIGTERM", shutdown);
    }
  };

  readonly tick = async (): Promise<void> => {
    await this.scheduler.checked;
    await this.scheduler.register();
    await this.dispatcher.tick();
  };

  readonly shutdown = async (): Promise<void> => {
    this.draining.abort();
    await this.running?.catch(noop);
    await this.dispatcher.waitForJobs();
  };

  /** `run()`, without a listener for SIGTERM. With `unref`, it does not keep the process alive while it has no work. */
  serve(unref: boolean): Promise<void> {
    const prepare = (): Promise<void> => this.scheduler.register();
    const onError = (error: unknown): void => {
      // A checkpointer that has been closed never comes back.
      if ([...this.registry.queues.keys()].some(({ isClosed }) => isClosed)) this.draining.abort();
      else this.report(error, {});
    };
    this.running ??= this.scheduler.checked.then(() => this.dispatcher.run(prepare, onError, unref));
    return this.running;
  }

  /** Wraps every call that this runner makes from now on. Gives the way to stop that. */
  intercept(interceptor: Interceptor): () => void {
    this.executor.interceptors.add(interceptor);
    return () => this.executor.interceptors.delete(interceptor);
  }

  /**
   * Stores a run and begins it in this process, without a poll or a slot. It throws `THREAD_BUSY`, and stores nothing, if
   * the thread is held or another run comes first. `admit` gets the thread's metadata before anything is stored, and may
   * throw. `intercept` wraps the run's first call, which is made before this resolves.
   */
  async startHere(
    key: string,
    request: Omit<StartRequest, "time">,
    { admit, intercept }: { admit?(metadata: ThreadMetadata): void; intercept?: Interceptor } = {},
  ): Promise<void> {
    const graph = this.registry.get(key);
    const claim = await graph.hosted.claim(request.threadId);
    try {
      admit?.(claim.metadata);
      if (await claim.isBusy())
        throw new GraphError("THREAD_BUSY", `Thread '${request.threadId}' is busy with another run. Try later.`);
      const run = claim.assignStart(await graph.hosted.enqueue({ ...request, time: undefined }));
      this.dispatcher.add(this.executor.execute(graph, claim, run, intercept));
    } catch (error) {
      // What comes first may be a request to cancel a run that has ended since.
      await claim.meetCancel();
      throw error;
    }
  }

  /** A run, in whichever checkpointer has it. */
  async findRun(runId: string): Promise<{ run: StoredRun; queue: RunQueue } | undefined> {
    let found: { run: StoredRun; queue: RunQueue } | undefined;
    for (const [queue, graphs] of this.registry.queues) {
      const [run] = await queue.findRuns([checkRunId(runId)]);
      // Two checkpointers may share a database, and then both have it.
      if (run && graphs.has(run.graph)) return { run, queue };
      found ??= run && { run, queue };
    }
    return found;
  }

  /** Returns once the request is stored, and does not wait for a running node to heed its signal. */
  async cancelBecause(runId: string, reason: string): Promise<void> {
    let found = await this.findRun(runId);
    if (!found) throw createUnknownRunError(runId);
    if (found.run.status === "queued") {
      await found.queue.withdraw(runId, reason);
      found = (await this.findRun(runId)) ?? found;
    }
    const { run, queue } = found;
    const isUnderWay = run.status === "running" || run.status === "paused";
    if (isUnderWay) await queue.requestCancel(run, reason);
    if (!this.executor.abort(runId, reason) && isUnderWay) await this.meetCancel(queue, run);
    this.watcher.recheck(runId);
  }

  /** A run that nobody holds is cancelled at once, so that no runner has to be running. */
  private async meetCancel(queue: RunQueue, { graph, threadId }: StoredRun): Promise<void> {
    const claim = await this.registry.queues.get(queue)?.get(graph)?.hosted.claim(threadId).catch(ignoreBusy);
    await claim?.meetCancel();
  }

  private async work(queue: RunQueue, name: string, threadId: string): Promise<void> {
    const id = Alarms.parseId(threadId);
    if (id === undefined) return void (await this.executor.work(this.registry.getByName(queue, name), threadId));
    await this.scheduler.fire(queue, id, name, (error, schedule) => this.report(error, { schedule })).catch(ignoreBusy);
  }

  /** What `onError` itself throws must not stop the runner. */
  private readonly report = (error: unknown, where: ErrorSite): void =>
    void (async () => this.onError(error, where))().catch((thrown) => logError(thrown, where));
}
brand(GraphRunner, "GraphRunner");

function checkRunId(runId: string): string {
  checkOption("runId", runId ?? null, isStorableText(runId), "the runId of a started run");
  return runId;
}

function ignoreBusy(error: unknown): undefined {
  if (Object(error).code !== "THREAD_BUSY") throw error;
}

function logError(error: unknown, where: ErrorSite): void {
  console.error(error, where);
}
