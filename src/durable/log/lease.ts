import type { CancellationToken } from "../../core/cancellation.js";
import { GraphError } from "../../core/errors.js";
import { andThen, type MaybePromise } from "../../core/promise.js";
import { unrefTimer } from "../../core/timers.js";
import type { Append, Lease, LogHead, ThreadLog } from "./thread-log.js";

/** A lease that has been taken, and is renewed until it is let go. Losing it stops the run. */
export class HeldLease {
  private readonly renewal: ReturnType<typeof setInterval>;
  private ending = false;

  constructor(
    private readonly log: ThreadLog,
    readonly lease: Lease,
    readonly head: LogHead,
    private readonly cancel: CancellationToken,
    private readonly onEnd: (released: boolean) => void,
  ) {
    this.renewal = unrefTimer(setInterval(() => this.renew(), lease.ms / 3));
  }

  /** Appends to the thread, and throws if another run has taken it. */
  append(append: Append): MaybePromise<void> {
    this.ending = append.release;
    return andThen(this.log.append(this.lease, append), (accepted) => {
      if (!accepted) throw this.lost();
      if (append.release) this.end(true);
    });
  }

  /** Lets go without writing. If that fails, the lease expires by itself. */
  async release(): Promise<void> {
    this.ending = true;
    try {
      await this.log.release(this.lease);
      this.end(true);
    } catch {
      this.end(false);
    }
  }

  /** Deletes the thread. */
  async remove(): Promise<void> {
    try {
      if (!(await this.log.remove(this.lease))) throw this.lost();
    } finally {
      await this.release();
    }
  }

  private async renew(): Promise<void> {
    // A renewal that fails has lost nothing yet: the next one may get through, and an append is fenced.
    const held = await (async () => this.log.renew(this.lease))().catch(() => true);
    if (!held && !this.ending) this.cancel.cancel(this.lost());
  }

  private end(released: boolean): void {
    clearInterval(this.renewal);
    this.onEnd(released);
  }

  private lost(): GraphError {
    const message = `The run lost thread '${this.lease.threadId}': another took it after the lease expired, or the database crashed. Raise leaseMs if nodes block for long.`;
    return new GraphError("LEASE_LOST", message);
  }
}
