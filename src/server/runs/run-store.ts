import type { RunQueue, StoredRun } from "../../integration/index.js";
import type { GraphRunner } from "../../runner/runner.js";
import type { Assistant } from "../assistant.js";
import type { Feeds } from "../streams/feeds.js";
import { isOnThread, type OwnedThread } from "../thread-store.js";
import { isActive, readDetails, type ServedRun } from "./served-run.js";

/** How many runs may wait for one thread. */
export const MAX_QUEUED_RUNS = 100;
/** Among so many of a thread's latest runs are all that have not ended. */
const RECENT_RUNS = 2 * MAX_QUEUED_RUNS;
const ABORTED = /^The run was aborted: /;

/** The runner's runs, each as a part of a thread that its caller has access to. */
export class RunStore {
  /** The reasons for the cancellations that are on their way to the database. */
  private readonly cancelling = new Map<string, string>();

  constructor(
    private readonly runner: GraphRunner | undefined,
    private readonly assistants: ReadonlyMap<string, Assistant>,
    private readonly feeds: Feeds,
  ) {}

  /** The id of a run's thread. */
  async findThreadId(runId: string): Promise<string | undefined> {
    return (await this.runner?.findRun(runId))?.run.threadId;
  }

  /** One of a thread's runs. */
  async find(thread: OwnedThread, runId: string): Promise<ServedRun | undefined> {
    return (await this.read(thread, (queue) => queue.findRuns([runId])))[0];
  }

  /** A thread's latest runs, newest first. */
  list(thread: OwnedThread, limit = RECENT_RUNS): Promise<ServedRun[]> {
    return this.read(thread, (queue) => queue.listRuns(thread.id, limit));
  }

  /** Whether a run is at work on a thread, or about to be. Input that waits for a pause to end does not count. */
  async isBusy(thread: OwnedThread): Promise<boolean> {
    const runs = await this.list(thread);
    return runs.some((run) => (thread.info.status === "paused" ? run.status === "running" : isActive(run)));
  }

  /** Asks that a run be stopped, on whichever server it is. */
  async cancel(runId: string, reason: string): Promise<void> {
    const unstored = this.feeds.findUnstored(runId);
    if (unstored) return unstored.cancel(reason);
    this.cancelling.set(runId, this.cancelling.get(runId) ?? reason);
    try {
      await this.runner?.cancelBecause(runId, reason);
    } catch (error) {
      // It has gone with its thread.
      if (Object(error).code !== "UNKNOWN_RUN") throw error;
    } finally {
      this.cancelling.delete(runId);
    }
  }

  private async read(thread: OwnedThread, query: (queue: RunQueue) => Promise<StoredRun[]>): Promise<ServedRun[]> {
    // A thread is tied to its graph by its first run's first commit, so one that has none may have a queued run.
    const graphs = [...(this.runner?.registry.queues ?? [])].find(([one]) => one.checkpointer === thread.checkpointer);
    if (!graphs) return [];
    const [[queue, named], readAt] = [graphs, performance.now()];
    const reasons = new Map(this.cancelling);
    const runs = (await query(queue)).filter(({ threadId }) => threadId === thread.id);
    const running = runs.flatMap(({ runId, status }) => (status === "running" ? runId : []));
    for (const { runId = "", reason = "" } of await queue.findCancels(running)) reasons.set(runId, reason);
    return runs.flatMap((run) => {
      const assistant = this.assistants.get(named.get(run.graph)?.key ?? "");
      const details = readDetails(run.details);
      const isOwn = !details || isOnThread(details.identity, thread);
      return assistant && isOwn ? this.toServedRun(run, assistant, reasons.get(run.runId), readAt) : [];
    });
  }

  private toServedRun(run: StoredRun, assistant: Assistant, reason: string | undefined, readAt: number): ServedRun {
    // With durability "exit", a run is queued until its only commit.
    const stored = run.status === "queued" && this.feeds.isRunningHere(run.runId) ? "running" : run.status;
    const isStopping = stored === "running" && reason !== undefined;
    const status = isStopping ? "cancelled" : stored;
    const cancelReason = status === "cancelled" ? (reason ?? run.error?.message.replace(ABORTED, "")) : undefined;
    return { ...run, assistant, details: readDetails(run.details), status, cancelReason, isStopping, readAt };
  }
}
