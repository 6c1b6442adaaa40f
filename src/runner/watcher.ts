import type { RunResult } from "../../types/api/results.js";
import { AbortError, GraphError } from "../core/errors.js";
import { Lru } from "../core/lru.js";
import { isInstance } from "../core/realm.js";
import { defer } from "../core/timers.js";
import { type RunQueue, reviveError, type StoredRun } from "../integration/index.js";
import type { Registry } from "./registry.js";

/** How soon runs that others carry out are looked at again: at first, and at last. */
const [FIRST_MS, LAST_MS] = [20, 1_000];
const KEPT_ERRORS = 100;
const CANCELLED = { name: "AbortError", code: "ABORTED", message: "The run was aborted: it was cancelled" };

interface Waiter {
  resolve(result: RunResult): void;
  reject(error: unknown): void;
}

/** Waits for runs to stop. Those of this process say so themselves, and all others share one query. */
export class ResultWatcher {
  private readonly waiters = new Map<string, Set<Waiter>>();
  /** The runs to look at in the next turn of the event loop. */
  private readonly soon = new Set<string>();
  /** The errors of the runs that last failed here. What is stored of an error lacks its cause. */
  private readonly errors = new Lru<unknown>(KEPT_ERRORS, Infinity);
  /** Present while a poll is pending or under way. */
  private stopPolling: (() => void) | undefined;
  private intervalMs = FIRST_MS;

  constructor(private readonly registry: Registry) {}

  /** The run's result. `signal` ends the wait, and not the run. */
  wait(runId: string, signal?: AbortSignal): Promise<RunResult> {
    signal?.throwIfAborted();
    const waiters = this.waiters.get(runId) ?? new Set();
    let waiter: Waiter;
    const giveUp = (): void => waiter.reject(signal?.reason);
    const waiting = new Promise<RunResult>((resolve, reject) => {
      waiter = { resolve, reject };
      this.waiters.set(runId, waiters.add(waiter));
    });
    signal?.addEventListener("abort", giveUp);
    this.intervalMs = FIRST_MS;
    this.recheck(runId);
    return waiting.finally(() => {
      signal?.removeEventListener("abort", giveUp);
      if (waiters.delete(waiter) && waiters.size === 0) this.waiters.delete(runId);
      if (this.waiters.size === 0) this.stopPolling?.();
    });
  }

  /** Takes the result of a run of this process. One that waits, or was drained, may be due again already. */
  resolve(runId: string, result: RunResult): void {
    if (result.status === "paused" && (result.waits || result.interrupts.length === 0)) this.recheck(runId);
    else for (const { resolve } of this.waiters.get(runId) ?? []) resolve(result);
  }

  /** Takes the error of a run of this process. Only storage can tell whether that was the end of it. */
  reject(runId: string, error: unknown): void {
    this.errors.set(runId, error, 0);
    this.recheck(runId);
  }

  /** Has a run looked at soon, if anyone waits for it. */
  recheck(runId: string): void {
    if (!this.waiters.has(runId)) return;
    if (this.soon.size === 0)
      defer(() => {
        const runIds = [...this.soon].filter((one) => this.waiters.has(one));
        this.soon.clear();
        void this.check(runIds).then(() => this.schedule());
      });
    this.soon.add(runId);
  }

  private schedule(): void {
    if (this.stopPolling || this.waiters.size === 0) return;
    const stop = (): void => {
      clearTimeout(timer);
      if (this.stopPolling === stop) this.stopPolling = undefined;
    };
    const poll = async (): Promise<void> => {
      await this.check([...this.waiters.keys()]);
      stop();
      this.schedule();
    };
    // The query grows with the number of runs, and so does the time between two.
    const timer = setTimeout(poll, Math.max(this.intervalMs, Math.min(this.waiters.size, 5 * LAST_MS)));
    this.stopPolling = stop;
    this.intervalMs = Math.min(this.intervalMs * 1.5, LAST_MS);
  }

  /** Serves only those who waited when it began. One who comes later may know of mail that it has not seen. */
  private async check(runIds: readonly string[]): Promise<void> {
    const left = new Map(runIds.map((runId) => [runId, [...(this.waiters.get(runId) ?? [])]]));
    let failure: unknown;
    for (const queue of this.registry.queues.keys()) {
      const runs = await queue.findRuns([...left.keys()]).catch((error) => {
        failure = error;
        return [];
      });
      const settle = async (run: StoredRun): Promise<void> => {
        const waiters = left.get(run.runId) ?? [];
        left.delete(run.runId);
        try {
          const result = await this.readResult(queue, run);
          if (result) for (const { resolve } of waiters) resolve(result);
        } catch (error) {
          for (const { reject } of waiters) reject(error);
        }
      };
      await Promise.all(runs.map(settle));
    }
    for (const [runId, waiters] of left)
      for (const { reject } of waiters) reject(failure ?? createUnknownRunError(runId));
  }

  /** A run's result, or its error thrown. Gives nothing for one that has not stopped. */
  async readResult(queue: RunQueue, run: StoredRun): Promise<RunResult | undefined> {
    const { runId, status, error = CANCELLED } = run;
    if (status === "queued" || status === "running") return undefined;
    if (status === "done" || status === "paused")
      return this.registry.getByName(queue, run.graph).hosted.readResult(run);
    const own = this.errors.get(runId);
    const isOwn =
      own instanceof AbortError ? status === "cancelled" : isInstance(own, Error) && own.message === error.message;
    throw isOwn ? own : reviveError(error);
  }
}

/** The error for a run that no checkpointer has. */
export function createUnknownRunError(runId: string): GraphError {
  return new GraphError("UNKNOWN_RUN", `There is no run '${runId}'. A run is known until its thread is deleted.`);
}
