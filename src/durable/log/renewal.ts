import { unrefTimer } from "../../core/timers.js";

// Renews a lease, and notices in time when it cannot. With the default of 10 seconds, counted from the moment at which
// the last renewal that succeeded was sent:
//
//   3.3 s   a renewal is sent, and until one is confirmed another follows every 1.25 s
//   9 s     none has been confirmed, so the lease lapses and the run is aborted
//   10 s    the database lets another run take the thread
//
// A process that was blocked may be past all three when it wakes, and still own the thread. So a lease lapses only once
// the database has also had some time to answer. That time is counted in ticks of a timer, of which a block makes one.

/** The share of a lease after which it lapses. */
const LAPSE_AT = 0.9;
const TICKS_PER_LEASE = 40;
const MIN_TICK_MS = 25;
const TICKS_TO_ANSWER = 10;
const TICKS_TO_RESEND = 5;

/** What a {@link Renewal} calls. */
export interface RenewalHandlers {
  /** Extends the lease, or rejects. */
  renew(): Promise<void>;
  /** The lease is about to end. Gets the error of the latest renewal that failed, if any did. */
  lapse(cause: unknown): void;
  /** Another third of the lease has gone by. */
  tick(): void;
}

/** The timers of one lease. */
export class Renewal {
  private readonly interval: ReturnType<typeof setInterval>;
  /** Runs while a renewal waits to be confirmed. */
  private watchdog: ReturnType<typeof setInterval> | undefined;
  private failure: unknown;
  private isRenewing = true;

  /** `renewedAt` is when the lease was asked for, by `performance.now()`. */
  constructor(
    private readonly leaseMs: number,
    private renewedAt: number,
    private readonly handlers: RenewalHandlers,
  ) {
    this.interval = unrefTimer(setInterval(() => this.tick(), leaseMs / 3));
  }

  /** Lets the lease run out. The ticks go on. */
  stopRenewing(): void {
    this.isRenewing = false;
    this.stopWatchdog();
  }

  /** Ends all timers. */
  stop(): void {
    this.stopRenewing();
    clearInterval(this.interval);
  }

  private tick(): void {
    this.handlers.tick();
    if (!this.isRenewing || this.watchdog) return;
    let ticks = 0;
    const watch = (): void => {
      const isLate = performance.now() - this.renewedAt >= this.leaseMs * LAPSE_AT;
      if (++ticks >= TICKS_TO_ANSWER && isLate) this.handlers.lapse(this.failure);
      else if (ticks % TICKS_TO_RESEND === 0) void this.send();
    };
    this.watchdog = unrefTimer(setInterval(watch, Math.max(this.leaseMs / TICKS_PER_LEASE, MIN_TICK_MS)));
    void this.send();
  }

  private async send(): Promise<void> {
    const sentAt = performance.now();
    try {
      await this.handlers.renew();
      // The late reply to a renewal that another has overtaken says nothing new.
      if (sentAt < this.renewedAt) return;
      this.renewedAt = sentAt;
      this.failure = undefined;
      this.stopWatchdog();
    } catch (error) {
      this.failure = error;
    }
  }

  private stopWatchdog(): void {
    clearInterval(this.watchdog);
    this.watchdog = undefined;
  }
}
