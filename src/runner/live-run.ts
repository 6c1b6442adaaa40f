import { noop } from "../core/promise.js";

/** A handle on a run in this process. Whoever starts the run passes it `signal`, and calls `end()` afterwards. */
export class LiveRun {
  /** Resolves when `end()` is called. */
  readonly ended: Promise<void>;
  /** Why the run was cancelled, if it was. */
  cancelReason: string | undefined;
  /** An ended run may be kept for long, so it lets go of this, and of all that listens to the signal. */
  private controller: AbortController | undefined = new AbortController();
  private resolveEnded = noop;

  constructor(
    readonly id: string,
    readonly threadId: string,
  ) {
    this.ended = new Promise((resolve) => {
      this.resolveEnded = resolve;
    });
  }

  /** Aborts when the run is cancelled, or is aborted already if the run has ended. */
  get signal(): AbortSignal {
    return this.controller?.signal ?? AbortSignal.abort();
  }

  /** Whether it is queued or running. */
  get isActive(): boolean {
    return this.controller !== undefined;
  }

  /** Whether it has been cancelled, and has not ended yet. */
  get isStopping(): boolean {
    return this.isActive && this.cancelReason !== undefined;
  }

  /** Aborts the signal, unless the run has ended. Only the first reason counts. */
  cancel(reason: string): void {
    if (!this.controller || this.isStopping) return;
    this.cancelReason = reason;
    this.controller.abort(new Error(reason));
  }

  end(): void {
    this.controller = undefined;
    this.resolveEnded();
  }
}
