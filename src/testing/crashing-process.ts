import { GraphError } from "../core/errors.js";
import type { MaybePromise } from "../core/promise.js";
import { Checkpointer, type CheckpointerOptions } from "../durable/checkpointer.js";
import type { Append, Lease, ThreadLog } from "../durable/log/thread-log.js";
import { Connection } from "./connection.js";
import type { Actor } from "./ledger.js";

/** A process with an empty cache, which may crash just after any of its commits. */
export class CrashingProcess extends Connection implements Actor {
  readonly checkpointer: Checkpointer;
  /** The lease that it had when it crashed. */
  private readonly crash: { lease?: Lease };

  /** `shouldCrash` is asked after each commit but the last. */
  constructor(
    private readonly storage: ThreadLog,
    options: CheckpointerOptions,
    shouldCrash: () => MaybePromise<boolean>,
  ) {
    const crash: { lease?: Lease } = {};
    super(storage, {
      async onApply({ method, args }) {
        const [lease, append] = args as [Lease, Append];
        if (method === "append" && !append.release && (await shouldCrash())) crash.lease = lease;
      },
    });
    this.crash = crash;
    this.checkpointer = new Checkpointer({ ...this.log, isTransient: () => false }, options);
  }

  get isCut(): boolean {
    return this.crash.lease !== undefined;
  }

  get isLost(): boolean {
    return this.isCut;
  }

  /** Ends its lease, as the time would. */
  async expire(): Promise<void> {
    if (this.crash.lease) await this.storage.release(this.crash.lease);
  }

  /** An error and not silence, so that the run ends and leaves no timer behind. */
  protected refuse(): Promise<never> {
    return Promise.reject(new GraphError("STORAGE_FAILED", "This process has crashed."));
  }
}
