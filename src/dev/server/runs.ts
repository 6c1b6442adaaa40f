import { setTimeout as sleep } from "node:timers/promises";
import type { Hooks } from "../../../types/api/hooks.js";
import { AbortError, getMessage } from "../../core/errors.js";
import { isPlainObject } from "../../core/freeze.js";
import { noop } from "../../core/promise.js";
import type { Checkpointer, ThreadMetadata } from "../../index.js";
import {
  Alarms,
  type AnyRunOptions,
  type HostedGraph,
  RunQueue,
  SharedStorage,
  type ThreadClaim,
} from "../../integration/index.js";
import type { Interceptor } from "../../runner/executor.js";
import { GraphRunner } from "../../runner/runner.js";
import type { Schedule } from "../../runner/types.js";
import { GRAPH_KEY, OWNER_KEY } from "../../server/thread-store.js";
import type { QueuedRun, ScheduleRow } from "../protocol.js";
import type { GraphExports } from "./exports.js";
import { formatError } from "./format-error.js";
import type { Monitor } from "./monitor.js";
import { Refusal } from "./refusal.js";

/** Every thread has this one owner, so the inspector and clients of the API see the same threads. */
export const DEVELOPER = "developer";

/** For so long after a reload, a thread may still seem to be held by a run of the old process. */
const [RETRY_MS, MAX_RETRIES] = [100, 30];
/** How many of a thread's latest runs are looked at, for those that are queued or under way. */
const LISTED_RUNS = 1_000;
/** The runner puts off a thread that it cannot run by at most a minute. */
const POSTPONED = { withinMs: 60_000, limit: 1_000 };
const REASON = "it was stopped in the inspector";

/** A run that the page asks for. */
export interface RunOrder {
  readonly threadId: string;
  readonly input: unknown;
  readonly options: AnyRunOptions;
  /** What was entered as its context. */
  readonly seed: unknown;
}

/** The one runner of `stepgraph dev`. It carries out the runs of the page and of the API, wakes waits and fires schedules. */
export class DevRuns {
  readonly runner: GraphRunner;
  /** The page has been told of these errors, so the terminal need not be. */
  private readonly refusals = new WeakSet<object>();
  /** By thread, the runs that have no id to cancel them by, such as that of a wait which an edit has forked. */
  private readonly unnamed = new Map<string, ThreadClaim>();

  constructor(
    graphs: ReadonlyMap<string, HostedGraph>,
    private readonly exports: GraphExports,
    private readonly monitor: Monitor,
    private readonly recursionLimit: number,
  ) {
    const schedules = Object.entries(exports.schedules).map(([name, one]) => [name, this.addDefaults(one?.graph, one)]);
    const options = {
      graphs: Object.fromEntries(Array.from(graphs, ([name, { graph }]) => [name, graph as never])),
      context: Object.fromEntries(Array.from(graphs.keys(), (name) => [name, (seed: unknown) => this.toContext(seed)])),
      schedules: Object.fromEntries(schedules),
      onError: (error: unknown) => this.refusals.has(Object(error)) || console.error(formatError(error)),
    };
    // A save or a restart ends runs on purpose, and one that hung would only hang again.
    this.runner = new GraphRunner(options, { recovers: false });
    this.runner.intercept(this.watchWake);
  }

  /** Rejects if a schedule's input is refused. */
  async serve(): Promise<void> {
    await this.runner.scheduler.checked;
    await this.recallPostponed();
    this.runner.serve(true).catch((error) => console.error(formatError(error)));
  }

  /** A run's context: what was entered, laid over what the file exports. */
  toContext(entered: unknown): unknown {
    const { context } = this.exports;
    if (!isPlainObject(entered) || context === undefined) return entered ?? context;
    return isPlainObject(context) ? { ...context, ...entered } : Object.keys(entered).length > 0 ? entered : context;
  }

  /** Resolves when the run starts its first task or ends, and rejects if it is refused. */
  start(graph: string, { threadId, input, options, seed }: RunOrder): Promise<void> {
    const runId = crypto.randomUUID();
    const request = { runId, threadId, input, options: this.addDefaults(graph, options), seed: [seed] as const };
    return new Promise((resolve, reject) => {
      let hasBegun = false;
      const hooks: Hooks = {
        task(_, next) {
          hasBegun = true;
          resolve();
          return next();
        },
      };
      // The input that was stored lacks its untracked keys.
      const intercept: Interceptor = (call, next) =>
        next({ ...call, input, options: { ...call.options, hooks: [hooks] } }).then(
          (result) => {
            resolve();
            return result;
          },
          (error) => {
            if (!hasBegun) this.refusals.add(Object(error));
            reject(error);
            throw error;
          },
        );
      this.whenFree(threadId, () => this.runner.startHere(graph, request, { intercept })).catch(reject);
    });
  }

  /** Cancels the run that is at work on a thread, or that waits there. Those that are queued go on. */
  async stop(graph: string, threadId: string): Promise<void> {
    const unnamed = this.unnamed.get(threadId);
    if (unnamed) return unnamed.token.cancel(new AbortError(new Error(REASON)));
    const runs = await this.runner.registry.get(graph).queue.listRuns(threadId, LISTED_RUNS);
    const run = runs.find(({ status }) => status === "running") ?? runs.find(({ status }) => status === "paused");
    if (run) await this.runner.cancelBecause(run.runId, REASON);
  }

  /** Cancels a run, if it is still queued. */
  async withdraw(graph: string, runId: string): Promise<void> {
    const { queue } = this.runner.registry.get(graph);
    const [run] = await queue.findRuns([runId]);
    if (run?.status !== "queued") throw new Refusal({ message: "That run is no longer queued." });
    await this.runner.cancelBecause(runId, REASON);
  }

  /** A client's thread gets its graph with its first run. If that is delayed, no graph's list would have it until then. */
  async assignGraph(threadId: string): Promise<void> {
    for (const [queue, graphs] of this.runner.registry.queues) {
      const info = await queue.checkpointer.getThread(threadId);
      if (!info || info.metadata[GRAPH_KEY] !== undefined) return;
      const [run] = await queue.listRuns(threadId, 1);
      const graph = run?.status === "queued" && graphs.get(run.graph);
      if (graph) await queue.checkpointer.updateThread(threadId, { metadata: { [GRAPH_KEY]: graph.key } });
    }
  }

  /** Does something that needs a thread's lease. If no run of this process has that, it is about to be free. */
  async whenFree<T>(threadId: string, work: () => Promise<T>): Promise<T> {
    for (let retries = 0; ; retries++) {
      try {
        return await work();
      } catch (error) {
        const isPassing = Object(error).code === "THREAD_BUSY" && !this.monitor.activity.isRunning(threadId);
        if (!isPassing || retries === MAX_RETRIES) throw error;
      }
      await sleep(RETRY_MS);
    }
  }

  /** A graph's schedules: those of the file, and those that clients of the API have made. */
  async listSchedules(graph: string): Promise<ScheduleRow[]> {
    return (await this.findSchedules(graph)).map(({ id, schedule: { cron, timeZone = "UTC" }, nextAt }) => ({
      ...{ id, cron, timeZone },
      nextAt: nextAt?.getTime(),
    }));
  }

  /** Starts a run as a schedule would, and gives its thread. The schedule's own times stay as they are. */
  async fireSchedule(graph: string, id: string): Promise<string> {
    const found = (await this.findSchedules(graph)).find((one) => one.id === id);
    if (!found) throw new Refusal({ message: `There is no schedule '${id}' any more.` });
    const { input, contextSeed: seed, threadId = crypto.randomUUID(), metadata, ...rest } = found.schedule;
    const { recursionLimit, maxConcurrency, durability, discardPause, failFast } = rest;
    const options = { recursionLimit, maxConcurrency, durability, discardPause, failFast };
    const { status } = (await this.runner.registry.get(graph).queue.checkpointer.getThread(threadId)) ?? {};
    if (status === "paused" && !discardPause)
      throw new Refusal({ message: `The schedule's thread '${threadId}' is paused. Finish or cancel its run first.` });
    await this.start(graph, {
      threadId,
      input,
      seed,
      options: { ...options, metadata: { ...metadata, schedule: id, scheduledAt: new Date().toISOString() } },
    });
    return threadId;
  }

  /** Makes the threads due again that the code before this load could not run, since the save may have mended that. */
  private async recallPostponed(): Promise<void> {
    for (const [queue, graphs] of this.runner.registry.queues)
      for (const { threadId, graph, dueInMs } of await queue.findDue({ ...POSTPONED, graphs: [...graphs.keys()] })) {
        if (dueInMs <= 0 || Alarms.parseId(threadId) !== undefined) continue;
        // One that is held or damaged is left to the runner.
        const claim = await graphs.get(graph)?.hosted.claim(threadId).catch(noop);
        await claim?.release();
      }
  }

  private async findSchedules(graph: string) {
    const found = this.runner.scheduler.listDeclared();
    for await (const stored of this.runner.scheduler.list({})) found.push(stored);
    return found.filter(({ schedule }) => schedule.graph === graph);
  }

  /** The thread gets its owner and graph as `stepgraph/server` stores them. */
  private addDefaults<Options extends Partial<Pick<Schedule, "metadata" | "recursionLimit">>>(
    graph: string,
    options: Options,
  ): Options {
    const metadata: ThreadMetadata = { ...options?.metadata, [OWNER_KEY]: DEVELOPER, [GRAPH_KEY]: graph };
    return { ...options, metadata, recursionLimit: options?.recursionLimit ?? this.recursionLimit };
  }

  private readonly watchWake: Interceptor = async (call, next) => {
    const { kind, runId, threadId, claim } = call;
    if (runId === undefined) this.unnamed.set(threadId, claim);
    try {
      return await next(call);
    } catch (error) {
      // It leaves its thread as it was, so the page would show no reason.
      if (kind === "wake" && claim.isHeld)
        this.monitor.setNotice(threadId, `Its wait has ended, but the run cannot go on. ${getMessage(error)}`);
      throw error;
    } finally {
      if (this.unnamed.get(threadId) === claim) this.unnamed.delete(threadId);
    }
  };
}

/** A thread's runs that have yet to start, in the order in which they fall due. */
export async function listQueuedRuns(checkpointer: Checkpointer, threadId: string): Promise<QueuedRun[]> {
  if (!SharedStorage.from(checkpointer)?.hasQueue) return [];
  const runs = (await new RunQueue(checkpointer).listRuns(threadId, LISTED_RUNS)).toReversed();
  const queued = runs.flatMap(({ runId: id, status, at }) => (status === "queued" ? [{ id, at: at.getTime() }] : []));
  return queued.sort((a, b) => a.at - b.at);
}
