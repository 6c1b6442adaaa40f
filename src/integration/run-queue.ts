import { AbortError } from "../core/errors.js";
import type { Checkpointer } from "../durable/checkpointer.js";
import { summarizeError } from "../durable/codec/errors.js";
import { Serializer } from "../durable/codec/serializer.js";
import type { ThreadRecord } from "../durable/format/records.js";
import { checkThreadId } from "../durable/log/checks.js";
import { ScratchLogs } from "../durable/log/scratch.js";
import type { DueQuery, DueThread, ThreadQueue } from "../durable/log/thread-queue.js";
import type { Threads } from "../durable/thread/threads.js";
import { Alarms } from "../durable/waiting/alarms.js";
import { toRunChange } from "../durable/waiting/origin.js";
import { draftCancel, readNote, type StoredRun, toStoredRun } from "../durable/waiting/run-requests.js";
import { toCancelId } from "../durable/waiting/wake.js";

const IDS_PER_QUERY = 1_000;

/** A checkpointer, as a runner uses it: its queued runs, and the threads that are due. */
export class RunQueue {
  readonly serializer: Serializer;
  readonly scratch: ScratchLogs;
  private readonly threads: Threads;
  private readonly queue: ThreadQueue;

  /** Throws if the checkpointer's back end has no queue. */
  constructor(readonly checkpointer: Checkpointer) {
    this.threads = checkpointer["~graphs"];
    this.scratch = new ScratchLogs(this.threads.manager);
    this.queue = this.threads.manager.requireQueue("A runner");
    this.serializer = new Serializer(this.threads.manager.codecs, this.threads.errorClasses);
  }

  /** Whether its checkpointer has been closed. */
  get isClosed(): boolean {
    return this.threads.manager.isClosed;
  }

  async findDue(query: DueQuery): Promise<readonly DueThread[]> {
    return this.queue.findDue(query);
  }

  /** Calls back when this process may have made a thread due, in so many milliseconds. Gives the way to stop that. */
  onDue(listener: (dueInMs: number) => void): () => void {
    const { dueListeners } = this.threads.manager;
    dueListeners.add(listener);
    return () => dueListeners.delete(listener);
  }

  /** Those of these runs that it knows. */
  async findRuns(runIds: readonly string[]): Promise<StoredRun[]> {
    return (await this.findMessages(runIds)).flatMap((message) => toStoredRun(message) ?? []);
  }

  /** A thread's latest runs, newest first. */
  async listRuns(threadId: string, limit: number): Promise<StoredRun[]> {
    const requests = await this.queue.listRequests(checkThreadId(threadId), limit);
    return requests.flatMap((message) => toStoredRun(message) ?? []);
  }

  /** The run that now carries on with a paused run's turn: that run itself, unless a queued call has taken over. */
  async findHeir({ runId, threadId }: StoredRun): Promise<string> {
    const { origin }: ThreadRecord = (await this.threads.manager.loadLatest(threadId))?.document ?? {};
    return (origin?.earlier?.includes(runId) && origin.run) || runId;
  }

  /** Cancels a run if it is still queued. */
  async withdraw(runId: string, reason: string): Promise<void> {
    const outcome = { time: Date.now(), error: summarizeError(new AbortError(reason)) };
    await this.queue.withdraw(toRunChange(runId, "cancelled", outcome));
  }

  /** Asks whoever has a run, or next claims its thread, to cancel it. */
  async requestCancel(run: StoredRun, reason: string): Promise<void> {
    await this.threads.poster.post(run.threadId, "A runner", async () => draftCancel(run, reason));
  }

  /** The requests to cancel any of these runs. */
  async findCancels(runIds: readonly string[]): Promise<{ runId?: string; reason?: string }[]> {
    return (await this.findMessages(runIds.map(toCancelId))).map(readNote);
  }

  openAlarms<State>(): Alarms<State> {
    return new Alarms(this.threads.manager);
  }

  private async findMessages(ids: readonly string[]): Promise<Awaited<ReturnType<ThreadQueue["findMessages"]>>> {
    const pages = [];
    for (let start = 0; start < ids.length; start += IDS_PER_QUERY)
      pages.push(await this.queue.findMessages(ids.slice(start, start + IDS_PER_QUERY)));
    return pages.flat();
  }
}
