// A pause is passed only by a call that could have seen it. So a call that may have to wait for its thread notes where the
// thread stood when the call was made.
import type { MaybePromise } from "../../core/promise.js";
import type { ThreadLog } from "../log/thread-log.js";
import type { ThreadWriter } from "../log/writer.js";

/** The calls that this process has under way on one thread. */
export class ActiveCalls {
  /** That of the call which last took the thread. */
  writer: ThreadWriter | undefined;
  private count = 0;
  /** Looks at the thread by calls that have just been made. */
  private looking: Promise<unknown> | undefined;
  /** The first look also serves a call that was alone when it was made, and that the second may overtake. */
  private firstLook: Promise<number> | undefined;

  constructor(
    private readonly log: ThreadLog,
    private readonly threadId: string,
    private readonly onIdle: () => void,
  ) {}

  /**
   * Counts a call, and gives the way to learn the thread's last record as of now. That gives nothing if the call starts a
   * turn, or if nothing can have come between it and the thread.
   */
  enter(waits: boolean, continues: boolean): () => Promise<number> | undefined {
    const mayWait = this.count++ > 0 || waits;
    const looked = mayWait && (continues || !this.firstLook) ? this.look() : undefined;
    this.firstLook ??= looked;
    return () => (continues ? (looked ?? this.firstLook) : undefined);
  }

  readonly leave = (): void => {
    if (--this.count === 0) this.onIdle();
  };

  /** No commit of this process overtakes a look. */
  afterLooks(next: () => MaybePromise<unknown>): MaybePromise<unknown> {
    return this.looking ? this.looking.then(next) : next();
  }

  private look(): Promise<number> {
    // A commit that has been sent already may still reach storage first.
    const limit = this.writer?.closingAfter ?? Infinity;
    const looked = (async () => Math.min((await this.log.head(this.threadId))?.seq ?? 0, limit))();
    const looking = Promise.allSettled([this.looking, looked]).then(() => {
      if (this.looking === looking) this.looking = undefined;
    });
    this.looking = looking;
    return looked;
  }
}
