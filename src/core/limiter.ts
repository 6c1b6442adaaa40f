import { Queue } from "./collections.js";

/** Lets a number of jobs run at once, and the others in the order in which they came. */
export class Limiter {
  private readonly waiting = new Queue<() => void>();
  private free: number;

  constructor(readonly size: number) {
    this.free = size;
  }

  /** Runs a job once there is room for it. */
  async run<T>(job: () => T | Promise<T>): Promise<T> {
    if (this.free > 0) this.free--;
    else await new Promise<void>((resolve) => this.waiting.push(resolve));
    try {
      return await job();
    } finally {
      const next = this.waiting.shift();
      if (next) next();
      else this.free++;
    }
  }
}
