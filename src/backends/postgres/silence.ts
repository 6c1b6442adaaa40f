/** The database has said nothing for too long. */
export class SilenceError extends Error {
  readonly code = "ETIMEDOUT";

  constructor(ms: number) {
    super(`the database did not answer for ${Math.round(ms)} ms. Check the connection, or raise timeoutMs`);
  }
}

interface Wait {
  readonly limitMs: number;
  readonly getProgress: () => unknown;
  readonly reject: (error: unknown) => void;
  progress: unknown;
  silentMs: number;
}

const MAX_TICK_MS = 100;

/**
 * Puts time limits on promises, with one timer for all. Time is counted in its ticks, of which a process that was
 * blocked sees only one, so that it does not blame the database.
 */
export class SilenceTimer {
  private readonly waits = new Set<Wait>();
  private readonly tickMs: number;
  private timer: ReturnType<typeof setInterval> | undefined;

  constructor(usualLimitMs: number) {
    this.tickMs = Math.min(usualLimitMs / 5, MAX_TICK_MS);
  }

  /** A promise's result, unless what `getProgress` gives stays the same for `limitMs` before that comes. */
  limit<T>(promise: Promise<T>, limitMs: number, getProgress: () => unknown): Promise<T> {
    this.timer ??= setInterval(() => this.tick(), this.tickMs);
    // The timer outlives a wait, so that the next need not make one. It keeps the process alive only during one.
    if (this.waits.size === 0) this.timer.ref?.();
    return new Promise((resolve, reject) => {
      // The next tick may come at once, so it does not count.
      const wait = { limitMs, getProgress, reject, progress: getProgress(), silentMs: -this.tickMs };
      this.waits.add(wait);
      promise.then(
        (value) => this.end(wait, resolve, value),
        (error) => this.end(wait, reject, error),
      );
    });
  }

  private end<T>(wait: Wait, settle: (outcome: T) => void, outcome: T): void {
    this.waits.delete(wait);
    if (this.waits.size === 0) this.timer?.unref?.();
    settle(outcome);
  }

  private tick(): void {
    for (const wait of this.waits) {
      const progress = wait.getProgress();
      wait.silentMs = progress === wait.progress ? wait.silentMs + this.tickMs : 0;
      wait.progress = progress;
      if (wait.silentMs >= wait.limitMs) this.end(wait, wait.reject, new SilenceError(wait.limitMs));
    }
    if (this.waits.size > 0) return;
    clearInterval(this.timer);
    this.timer = undefined;
  }
}
