import type { Context } from "@temporalio/activity";
import { CancellationToken, linkSignal, raceCancellation } from "../core/cancellation.js";
import { noop } from "../core/promise.js";
import type { Registry, Reporter } from "./registry.js";
import { hasCode, type TemporalService } from "./service.js";
import type { ActivitySlots } from "./slots.js";
import type { ThreadService } from "./thread-service.js";

/** Temporal tells an activity that it is cancelled only in answer to a heartbeat. */
export const HEARTBEAT_MS = 500;
const WATCH_MS = 5_000;

/** What all the activities on one worker share. */
export interface WorkerContext {
  readonly graphs: Registry;
  readonly service: TemporalService;
  readonly threads: ThreadService;
  readonly slots: ActivitySlots;
  readonly report: Reporter;
  /** Aborts when the worker begins to shut down. */
  readonly closing: AbortSignal;
}

/** Whether an error comes from the database or a lost lease, so that another attempt may succeed. */
export function isRetryableFault(error: unknown): boolean {
  return hasCode(error, "LEASE_LOST", "STORAGE_FAILED");
}

/** One attempt of the activity. Sends heartbeats, and maps cancellation and shutdown to abort signals. */
export class ActivityAttempt {
  readonly workflowId: string;
  /** Whether there has been an earlier attempt, on this worker or another. */
  readonly isRetry: boolean;
  /** Whether the workflow was cancelled. */
  cancelled = false;
  /** The error with which an earlier attempt failed the run. It is final, whatever its code. */
  storedError: Error | undefined;
  /** Cancelled when the running nodes should finish, and the rest be left to the next attempt. */
  readonly draining = new CancellationToken();
  private readonly controller = new AbortController();
  private readonly heartbeats: NodeJS.Timeout;
  private readonly unlink: () => void;
  private readonly watches: NodeJS.Timeout[] = [];
  private waits = 0;

  constructor(
    readonly worker: WorkerContext,
    private readonly activity: Context,
  ) {
    this.workflowId = activity.info.workflowExecution?.workflowId ?? activity.info.activityId;
    this.isRetry = activity.info.attempt > 1;
    this.heartbeats = setInterval(() => activity.heartbeat(), HEARTBEAT_MS);
    this.unlink = linkSignal(worker.closing, this.draining);
    activity.cancelled.catch(() => this.onCancelled());
  }

  /** Aborts the running nodes. */
  get signal(): AbortSignal {
    return this.controller.signal;
  }

  /** Whether the nodes were aborted in order to go on in the next attempt. */
  get isAbandoned(): boolean {
    return this.signal.aborted && !this.cancelled;
  }

  /** Aborts the running nodes, and leaves the work to the next attempt. */
  abandon(reason: unknown): void {
    this.controller.abort(reason);
  }

  /** Aborts the running nodes for good. */
  cancel(): void {
    this.cancelled ||= !this.signal.aborted;
    this.controller.abort(new Error("it was cancelled"));
  }

  /** Waits until the requests left with a thread's workflow are stored, so that no node runs ahead of them. */
  awaitRequests(workflowId: string): Promise<void> {
    return raceCancellation(this.worker.threads.awaitRequests(workflowId, this.draining), this.draining);
  }

  /** Repeats a check now and then, for as long as this attempt lasts. One that hangs is not joined by more. */
  watch(check: () => Promise<unknown>): void {
    let checking: Promise<unknown> | undefined;
    const begin = () =>
      check()
        .catch(noop)
        .then(() => (checking = undefined));
    this.watches.push(setInterval(() => (checking ??= begin()), WATCH_MS));
  }

  /** Frees this attempt's slot for as long as it waits for queued tasks. */
  async withoutSlot<T>(work: () => Promise<T>): Promise<T> {
    if (this.waits++ === 0) this.worker.slots.add(1);
    try {
      return await work();
    } finally {
      if (--this.waits === 0) this.worker.slots.add(-1);
    }
  }

  end(): void {
    clearInterval(this.heartbeats);
    for (const timer of this.watches) clearInterval(timer);
    this.unlink();
  }

  private onCancelled(): void {
    const { cancelRequested, workerShutdown } = this.activity.cancellationDetails ?? {};
    if (cancelRequested) return this.cancel();
    if (workerShutdown) return this.abandon(new Error("its worker's shutdownGraceTime has passed"));
    // Temporal takes this worker for dead, perhaps since a node blocked it. The lease says who may write, so the step
    // may as well finish. Were it aborted, a node that always blocks would never get through.
    linkSignal(AbortSignal.abort(), this.draining);
    // The SDK tells an attempt only once. So this one stops its heartbeats, and watches for the workflow's end.
    clearInterval(this.heartbeats);
    const cancel = (): void => this.cancel();
    // A thread's workflow may go on for years, and its runs are cancelled through the database.
    if (this.activity.info.activityType === "serve")
      this.worker.service.awaitResult(this.workflowId).then(cancel, cancel);
  }
}
