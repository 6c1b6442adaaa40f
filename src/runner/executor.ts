import type { RunResult } from "../../types/api/results.js";
import { raceCancellation } from "../core/cancellation.js";
import { AbortError, GraphError } from "../core/errors.js";
import { Lru } from "../core/lru.js";
import { noop } from "../core/promise.js";
import { unrefTimer } from "../core/timers.js";
import type { AnyRunOptions, DueRun, HostExtensions, ThreadClaim } from "../integration/index.js";
import type { Drain } from "./drain.js";
import { type Registry, restoreContext, type ServedGraph } from "./registry.js";
import type { ErrorSite } from "./types.js";
import type { ResultWatcher } from "./watcher.js";

/** A thread that cannot be run is tried again after the first time, and then ever later, up to the second. */
const [FIRST_RETRY_MS, LAST_RETRY_MS] = [1_000, 60_000];
const REMEMBERED_FAILURES = 100_000;
/** From this many crashes on, a run is recovered apart from all others like it, so that it takes none of them along. */
const SUSPECT_CRASHES = 2;
/** How long a queued run is kept for a runner with the code that it was made for. */
const DEPLOY_MS = 900_000;
const CANCEL_POLL_MS = 500;
/** The errors that a deploy or the database may mend, so that a queued run is kept. */
const PASSING = /^(STORAGE_|LEASE_|MIGRATION_|UNKNOWN_GRAPH)/;

/** One stretch of a run in this process: from its start, a wake or a recovery, to its next stop. */
export interface RunCall extends Pick<DueRun, "kind" | "runId" | "details" | "input" | "seed" | "overdueMs"> {
  readonly graph: ServedGraph;
  readonly threadId: string;
  /** All but the context. */
  readonly options: AnyRunOptions;
  /** They carry the lease, so whatever runs the graph has to pass them on. */
  readonly extensions: HostExtensions;
  /** The hold on the thread. A call that lets go of it and throws an `AbortError` is neither retried nor reported. */
  readonly claim: ThreadClaim;
  createContext(): Promise<unknown>;
}

/** Wraps each call. It may change the call for `next`, or run the graph itself, such as to stream it. */
export type Interceptor = (call: RunCall, next: (call: RunCall) => Promise<RunResult>) => Promise<RunResult>;

/** Carries out the runs of claimed threads, and keeps track of them until they stop. */
export class Executor {
  readonly interceptors = new Set<Interceptor>();
  /** The runs that have an id. */
  private readonly live = new Map<string, { readonly claim: ThreadClaim; readonly graph: ServedGraph }>();
  /** How often in a row each thread could not be run. */
  private readonly failures = new Lru<number>(REMEMBERED_FAILURES, Infinity);
  private hasSuspect = false;
  private isPolling = false;

  constructor(
    private readonly registry: Registry,
    private readonly watcher: ResultWatcher,
    private readonly drain: Drain,
    private readonly report: (error: unknown, where: ErrorSite) => void,
    private readonly recovers: boolean,
  ) {}

  /** Claims a thread, and does what is due on it. Tells whether it got the claim, and throws only if that fails in storage. */
  async work(graph: ServedGraph, threadId: string, intercept?: Interceptor): Promise<boolean> {
    const where = { graph: graph.key, threadId };
    const retry = { graph: graph.name, afterMs: this.getRetryMs(threadId) };
    const claim = await graph.hosted.claim(threadId, retry).catch((error: GraphError) => {
      if (error.code === "STORAGE_FAILED") throw error;
      if (error.code !== "THREAD_BUSY") this.noteFailure(error, where);
    });
    if (!claim) return false;
    try {
      const run = await claim.findRun();
      if (run?.kind === "recovery" && !this.recovers) await claim.abandon();
      else if (run) await this.execute(graph, claim, run, intercept);
    } catch (error) {
      this.noteFailure(error, where);
      if (claim.isHeld) await claim.postpone(retry.graph, retry.afterMs);
    }
    return true;
  }

  /** Carries out a run, and lets go of its thread. It never throws. `intercept` wraps this one call, outermost. */
  async execute(claimant: ServedGraph, claim: ThreadClaim, run: DueRun, intercept?: Interceptor): Promise<void> {
    const [{ threadId }, { runId }] = [claim, run];
    const isSuspect = run.crashes > SUSPECT_CRASHES;
    if (isSuspect && this.hasSuspect) return claim.postpone(claimant.name, FIRST_RETRY_MS);
    this.hasSuspect ||= isSuspect;
    let graph = claimant;
    let ended: Promise<unknown> | undefined;
    const onStart = (running: Promise<unknown>): void => {
      ended = running;
    };
    try {
      graph = this.registry.getByName(claimant.queue, run.graph);
      if (runId !== undefined) this.track(runId, claim, graph);
      const call: RunCall = {
        ...run,
        graph,
        threadId,
        options: { ...run.options, threadId, drain: this.drain },
        extensions: { claim, onStart },
        claim,
        createContext: () => raceCancellation(restoreContext(graph, run.seed, threadId), claim.token),
      };
      const result = await callThrough([...(intercept ? [intercept] : []), ...this.interceptors], call);
      if (claim.isHeld)
        throw new GraphError(
          "INVALID_OPTION",
          "A hook returned without calling next(), so nothing has run. Call it in each hook.",
        );
      this.failures.delete(threadId);
      if (runId !== undefined) this.watcher.resolve(runId, result);
    } catch (error) {
      // After an abort, the call may reject before its run has let go.
      await ended;
      await this.fail(graph, claim, run, error);
    } finally {
      if (isSuspect) this.hasSuspect = false;
      if (runId !== undefined && this.live.get(runId)?.claim === claim) this.live.delete(runId);
    }
  }

  /** Aborts a run, and tells whether it is one of this runner's. */
  abort(runId: string, reason: string): boolean {
    this.live.get(runId)?.claim.token.cancel(new AbortError(new Error(reason)));
    return this.live.has(runId);
  }

  private async fail(graph: ServedGraph, claim: ThreadClaim, run: DueRun, error: unknown): Promise<void> {
    const [{ threadId }, { runId }] = [claim, run];
    const code = String(Object(error).code);
    const where = { graph: graph.key, threadId, runId };
    // A run that is cancelled as it wakes has not begun. Its request makes the thread due, and the next claim meets it.
    if (claim.isHeld && run.kind !== "start" && claim.token.reason instanceof AbortError) return claim.release();
    if (claim.isHeld && (await isRetried(graph, run, code))) {
      await claim.postpone(graph.name, this.getRetryMs(threadId));
      return this.noteFailure(error, where);
    }
    if (claim.isHeld && runId !== undefined) await claim.reject(runId, error);
    if (runId !== undefined) this.watcher.reject(runId, error);
    // A run that is cancelled just as it starts has its first commit refused.
    const stored =
      code === "LEASE_LOST" && runId !== undefined ? await graph.queue.findRuns([runId]).catch(noop) : undefined;
    if (code !== "ABORTED" && stored?.[0]?.status !== "cancelled") this.report(error, where);
  }

  private noteFailure(error: unknown, where: ErrorSite & { readonly threadId: string }): void {
    this.failures.set(where.threadId, (this.failures.get(where.threadId) ?? 0) + 1, 0);
    this.report(error, where);
  }

  private getRetryMs(threadId: string): number {
    return Math.min(FIRST_RETRY_MS * 2 ** (this.failures.get(threadId) ?? 0), LAST_RETRY_MS);
  }

  private track(runId: string, claim: ThreadClaim, graph: ServedGraph): void {
    this.live.set(runId, { claim, graph });
    if (!this.isPolling) void this.pollForCancels();
  }

  /** Another process cannot reach a run, so it stores its request, and one query finds those for all the runs here. */
  private async pollForCancels(): Promise<void> {
    this.isPolling = true;
    while (this.live.size > 0) {
      await new Promise((resolve) => unrefTimer(setTimeout(resolve, CANCEL_POLL_MS)));
      for (const queue of this.registry.queues.keys()) {
        const runIds = [...this.live].flatMap(([runId, { graph }]) => (graph.queue === queue ? [runId] : []));
        const cancels = await queue.findCancels(runIds).catch((error) => void this.report(error, {}));
        for (const { runId = "", reason = "" } of cancels ?? []) this.abort(runId, reason);
      }
    }
    this.isPolling = false;
  }
}

/** Whether a call that failed before it changed its thread is made again later. Otherwise its run has failed. */
export async function isRetried(graph: ServedGraph, run: RunCall | DueRun, code: string): Promise<boolean> {
  return run.kind !== "start" || PASSING.test(code) || isForOtherCode(graph, run);
}

/** Its input passed the graph of whoever queued it. If this one refuses it, a deploy may be under way. */
async function isForOtherCode({ hosted }: ServedGraph, { input, overdueMs }: RunCall | DueRun): Promise<boolean> {
  try {
    await hosted.checkInput(input, false);
    return false;
  } catch {
    return overdueMs < DEPLOY_MS;
  }
}

async function callThrough([first, ...rest]: readonly Interceptor[], call: RunCall): Promise<RunResult> {
  if (first) return first(call, (changed) => callThrough(rest, changed));
  return call.graph.hosted.invoke(
    call.input,
    { ...call.options, context: await call.createContext() },
    call.extensions,
  );
}
