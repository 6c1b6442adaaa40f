import type { Context } from "@temporalio/activity";
import { CancellationToken, linkSignal } from "../core/cancellation.js";
import { GraphError } from "../core/errors.js";
import { noop } from "../core/promise.js";
import { storedErrors } from "./error-codec.js";
import type { Hosted } from "./hosted.js";
import type { Service } from "./service.js";
import type { Slots } from "./slots.js";

/** Temporal tells an activity that it is cancelled only in answer to a heartbeat. */
export const HEARTBEAT_MS = 500;
const LOOK_MS = 5_000;

/** What all the calls on one worker share. */
export interface Host {
  readonly graphs: ReadonlyMap<string, Hosted>;
  readonly service: Service;
  readonly slots: Slots;
  /** Aborts when the worker begins to shut down. */
  readonly closing: AbortSignal;
}

/** Whether an error is a fault of the machinery, after which another attempt may do better. */
export function isOutage(error: unknown): boolean {
  if (!(error instanceof GraphError) || storedErrors.has(error)) return false;
  return error.code === "LEASE_LOST" || error.code === "STORAGE_FAILED";
}

/** One worker's turn at one call: an attempt of its activity. It beats, and turns what Temporal says into signals. */
export class Shift {
  readonly callId: string;
  /** Whether another worker, or this one, has had a turn at the call before. */
  readonly takesOver: boolean;
  /** Whether the call is no longer wanted. */
  cancelled = false;
  /** Stops when the call is to pass to another worker, once its running nodes have finished. */
  readonly draining = new CancellationToken();
  private readonly stopping = new AbortController();
  private readonly beating: NodeJS.Timeout;
  private readonly unfollow: () => void;
  private looking: NodeJS.Timeout | undefined;
  private waits = 0;

  constructor(
    readonly host: Host,
    private readonly activity: Context,
  ) {
    this.callId = activity.info.workflowExecution!.workflowId;
    this.takesOver = activity.info.attempt > 1;
    this.beating = setInterval(() => activity.heartbeat(), HEARTBEAT_MS);
    this.unfollow = linkSignal(host.closing, this.draining);
    activity.cancelled.catch(() => this.heed());
  }

  /** Aborts the running nodes. */
  get signal(): AbortSignal {
    return this.stopping.signal;
  }

  /** Whether the call was stopped in order to go on elsewhere. */
  get givenUp(): boolean {
    return this.signal.aborted && !this.cancelled;
  }

  /** Aborts the running nodes, and leaves the call to the next attempt. */
  giveUp(reason: unknown): void {
    this.stopping.abort(reason);
  }

  /** Cancels this call once another has ended. One that is cancelled between two workers has nobody to tell its tasks. */
  endWith(callId: string): void {
    const { service } = this.host;
    const look = () => service.within(LOOK_MS, () => service.client.workflow.getHandle(callId).describe());
    this.looking = setInterval(() => look().then(({ closeTime }) => closeTime && this.cancel(), noop), LOOK_MS);
  }

  /** Lends the call's slot for as long as it waits for others. */
  async waitFor<T>(work: () => Promise<T>): Promise<T> {
    if (this.waits++ === 0) this.host.slots.add(1);
    try {
      return await work();
    } finally {
      if (--this.waits === 0) this.host.slots.add(-1);
    }
  }

  end(): void {
    clearInterval(this.beating);
    clearInterval(this.looking);
    this.unfollow();
  }

  private heed(): void {
    const { cancelRequested, workerShutdown } = this.activity.cancellationDetails ?? {};
    if (cancelRequested) return this.cancel();
    if (workerShutdown) return this.giveUp(new Error("its worker's shutdownGraceTime has passed"));
    // Temporal takes this worker for dead, perhaps since a node blocked it. The lease says who may write, so the step
    // may as well finish. Were it aborted, a node that always blocks would never get through.
    linkSignal(AbortSignal.abort(), this.draining);
    // The SDK tells an attempt only once. So this one falls silent, and learns of a cancellation from the call's end.
    clearInterval(this.beating);
    const cancel = (): void => this.cancel();
    this.host.service.outcome(this.callId).then(cancel, cancel);
  }

  private cancel(): void {
    this.cancelled ||= !this.signal.aborted;
    this.stopping.abort(new Error("it was cancelled"));
  }
}
