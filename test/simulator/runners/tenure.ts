import type { Actor } from "../../../src/testing/ledger.js";
import type { Process } from "../process.js";

/** One hold on a thread's lease. A process that was frozen may lose one and live on, so work is judged by its tenure. */
export class Tenure implements Actor {
  /** When storage last accepted an append of it. */
  committedAt = 0;
  /** It let go with a commit, so all that it did is stored. */
  isKept = false;
  /** It ended so, after which a question may be given another answer. */
  hasFailed = false;
  /** Another has taken the lease since. */
  isOusted = false;

  constructor(
    readonly process: Process,
    readonly acquiredAt: number,
  ) {}

  get isLost(): boolean {
    return this.isOusted || this.process.isLost;
  }
}

/** Something that a program did, or was given. */
export interface Step {
  readonly date: number;
  readonly by: Tenure;
}

/** Whether a step may be in storage. One that is not counts for nothing, and is taken again. */
export function mayBeStored({ date, by }: Step): boolean {
  return by.committedAt >= date;
}
