/** Lets a number of jobs run at once, and the others in the order in which they came. */
export class Limiter {
  private readonly queue: (() => void)[] = [];
  private served = 0;

  private free: number;

  constructor(readonly size: number) {
    this.free = size;
  }

  /** Runs a job once there is room for it. */
  async run<T>(job: () => T | Promise<T>): Promise<T> {
    if (this.free > 0) this.free--;
    else await new Promise<void>((resolve) => this.queue.push(resolve));
    try {
      return await job();
    } finally {
      this.handOn();
    }
  }

  private handOn(): void {
    if (this.served < this.queue.length) return this.queue[this.served++]!();
    this.free++;
    this.queue.length = this.served = 0;
  }
}
