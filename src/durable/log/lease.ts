import type { CancellationToken } from "../../core/cancellation.js";
import { GraphError, getMessage } from "../../core/errors.js";
import { isPromise, type MaybePromise, noop } from "../../core/promise.js";
import { TransientStorageError } from "./failures.js";
import { Renewal } from "./renewal.js";
import { retry } from "./retry.js";
import type { Append, Lease, LogHead, ThreadLog } from "./thread-log.js";
import type { QueueUpdate } from "./thread-queue.js";

// Gets each of a run's appends into the log exactly once, over connections that fail and a database that crashes.
//
// Most appends do not wait for the disk, so they are kept here until a later one has. Whenever an append fails or is
// refused, the log's head tells what is missing. Say that record 4 was synced, 5 and 6 were not, and 7 got no reply:
//
//   the head is 7, by this run    only the reply was lost, and nothing is sent
//   the head is 6, by this run    the request was lost, and 7 is sent again
//   the head is 4, by this run    the database crashed, and 5, 6 and 7 are sent again
//   anything else                 another run has the thread, and the lease is lost
//
// A run's first append is synced. It holds the input and the thread's nonce, on which the ids of the tasks rest.

/** The head of a thread that has no record. */
const EMPTY_HEAD: LogHead = { seq: 0, writer: "", metadata: {} };

/** An append is synced once this many characters are kept for want of one. */
const MAX_UNSYNCED = 2 ** 20;
/** A write has as long as the lease lasts, and at least this. */
const MIN_WRITE_MS = 3_000;
/** How long a run waits to let go of its thread, which costs no work if it fails. */
const RELEASE_MS = 1_000;

/** A write that is under way. */
interface PendingWrite {
  done?: Promise<void>;
  reject: (error: GraphError) => void;
  waitedMs: number;
}

/** A lease that has been taken, and is renewed until it is let go. Losing it stops the run. */
export class HeldLease {
  private readonly renewal: Renewal;
  /** The latest head that is known to be on disk, and the appends since. */
  private synced: Pick<LogHead, "seq" | "writer">;
  private unsynced: Append[] = [];
  private unsyncedSize = 0;
  private pending: PendingWrite | undefined;
  /** Why the run was stopped. From then on nothing is renewed, and a write has one try. */
  private failure: GraphError | undefined;
  /** The latest error after which a write was tried again. */
  private lastError: unknown;
  /** Whether it has been let go, or is about to be. */
  isEnding = false;
  /** How many thirds of the lease its timer has counted. */
  ticks = 0;
  /** The back end's clock less `performance.now()`, if it has a clock of its own. It errs on the low side. */
  private readonly clockOffset: number | undefined;

  /** `askedAt` is when the lease was asked for, by `performance.now()`. */
  constructor(
    private readonly log: ThreadLog,
    readonly lease: Lease,
    readonly head: LogHead,
    askedAt: number,
    private readonly cancel: CancellationToken,
    private readonly onEnd: (released: boolean) => void,
  ) {
    this.synced = head;
    this.clockOffset = head.now === undefined ? undefined : head.now - performance.now();
    this.renewal = new Renewal(lease.ms, askedAt, {
      renew: () => this.renew(),
      lapse: (cause) => this.fail(this.createTimeoutError("renew the lease on", cause)),
      tick: () => {
        this.ticks++;
        this.limitWrite();
      },
    });
  }

  get isRenewed(): boolean {
    return !this.failure && !this.isEnding;
  }

  /** The time by the back end's clock. */
  now(): number {
    return this.clockOffset === undefined ? Date.now() : Math.round(performance.now() + this.clockOffset);
  }

  /** Appends to the thread. Throws if another run has taken it, or the database stays away for longer than the lease. */
  append(given: Append): MaybePromise<void> {
    if (this.pending?.done) return this.pending.done.catch(noop).then(() => this.append(given));
    if (this.failure?.code === "LEASE_LOST") throw this.failure;
    const { records, status, metadata, release, wake, changes } = given;
    const sync = release || !this.hasSynced() || this.unsyncedSize > MAX_UNSYNCED;
    const append = { records, status, metadata, release, sync, wake, changes };
    this.isEnding = release;
    this.unsynced.push(append);
    for (const { text } of records) this.unsyncedSize += text.length;
    let reply: MaybePromise<boolean>;
    try {
      reply = this.log.append(this.lease, append);
    } catch (error) {
      reply = Promise.reject(error);
    }
    return reply === true ? this.confirm(append) : this.settle(reply, append);
  }

  /** Lets go without adding to the log. If that fails, the lease expires by itself. */
  async release(update?: QueueUpdate): Promise<void> {
    this.isEnding = true;
    this.renewal.stop();
    let timer: ReturnType<typeof setTimeout> | undefined;
    const released = await new Promise<boolean>((resolve, reject) => {
      const done = retry(() => this.log.release(this.lease, update), this.failure && (() => false));
      if (!isPromise(done)) return resolve(true);
      timer = setTimeout(resolve, RELEASE_MS, false);
      done.then(() => resolve(true), reject);
    }).catch(() => false);
    clearTimeout(timer);
    this.onEnd(released);
  }

  /** Deletes the thread. */
  async remove(): Promise<void> {
    const { log, lease } = this;
    this.isEnding = true;
    try {
      // A thread that is gone was removed by a try whose reply was lost.
      if (!(await retry(() => log.remove(lease))) && (await log.describe(lease.threadId))) throw this.createLostError();
    } finally {
      await this.release();
    }
  }

  /** Whether a commit under this lease is on disk. Until then, a crash of the database can lose the lease itself. */
  private hasSynced(): boolean {
    return this.synced.writer === this.lease.owner;
  }

  private async renew(): Promise<void> {
    const hadSynced = this.hasSynced();
    if ((await this.log.renew(this.lease)) || this.isEnding) return;
    if (hadSynced) this.fail(this.createLostError());
    else if (!this.pending) await this.settle(false);
  }

  /** Waits for the reply to an append, and restores the log unless that is a yes. Without `append`, nothing is new. */
  private settle(reply: MaybePromise<boolean>, append?: Append): Promise<void> {
    const write: PendingWrite = { reject: noop, waitedMs: 0 };
    this.pending = write;
    write.done = new Promise((resolve, reject) => {
      const succeed = (): void => {
        if (this.pending === write) resolve(this.confirm(append));
      };
      write.reject = (error) => {
        if (this.pending !== write) return;
        this.pending = undefined;
        this.fail(error);
        reject(error);
      };
      const recover = (error?: GraphError) => this.recover(append, error).then(succeed, write.reject);
      Promise.resolve(reply).then((isAccepted) => (isAccepted ? succeed() : recover()), recover);
    });
    return write.done;
  }

  /** Deals with an append that was refused, or that failed with `error`. */
  private async recover(append: Append | undefined, error: GraphError | undefined): Promise<void> {
    const mayRetry = (transient: GraphError): boolean => {
      this.lastError = transient;
      return !this.failure;
    };
    if (!error || (error instanceof TransientStorageError && mayRetry(error)))
      return retry(() => this.restore(), mayRetry);
    // An error that is not worth another try may still have come after the commit.
    if (error instanceof TransientStorageError || !(await this.isStored(append).catch(noop))) throw error;
  }

  private confirm(append: Append | undefined): void {
    this.pending = undefined;
    if (!append?.sync) return;
    this.synced = { seq: getLastSeq(append), writer: this.lease.owner };
    this.unsynced = [];
    this.unsyncedSize = 0;
    if (!append.release) return;
    this.renewal.stop();
    this.onEnd(true);
  }

  /** Sends the appends that the log lacks. */
  private async restore(): Promise<void> {
    const { log, lease, unsynced } = this;
    const last = unsynced.at(-1);
    // A request that was given up may arrive in the middle of the first round.
    for (let round = 0; round < 2; round++) {
      const isHeld = await log.renew(lease);
      if (!isHeld && last?.release && (await this.isStored(last))) return;
      let head: LogHead | undefined = (await log.head(lease.threadId)) ?? EMPTY_HEAD;
      if (!isHeld) head = !this.hasSynced() && this.isOwnHead(head) ? await log.acquire(lease) : undefined;
      if (!head || !this.isOwnHead(head)) continue;
      const { seq } = head;
      const missing = unsynced.filter((append) => getLastSeq(append) > seq);
      if (!last || missing.length === 0 || (await log.append(lease, mergeAppends(missing, last)))) return;
    }
    throw this.createLostError();
  }

  /** Whether the log ends where this run found it, or somewhere that it has been since. */
  private isOwnHead({ seq, writer }: LogHead): boolean {
    return seq === this.synced.seq
      ? writer === this.synced.writer
      : seq > this.synced.seq && writer === this.lease.owner;
  }

  /** Whether the log holds an append's records, also where later runs have added theirs. */
  private async isStored(append: Append | undefined): Promise<boolean> {
    if (!append) return false;
    const [{ records }, last] = [append, getLastSeq(append)];
    const stored = await this.log.read(this.lease.threadId, last - records.length + 1, last);
    if (records.every(({ text }, index) => stored[index]?.text === text)) return true;
    // A prune may have rewritten them.
    const head = await this.log.head(this.lease.threadId);
    return head?.seq === last && head.writer === this.lease.owner;
  }

  /** A run that cannot write must not keep its thread from the others. */
  private limitWrite(): void {
    if (!this.pending) return;
    // The first tick can come at once, so the time counts from there.
    if (this.pending.waitedMs >= Math.max(this.lease.ms, MIN_WRITE_MS))
      this.pending.reject(this.createTimeoutError("write to", this.lastError));
    else this.pending.waitedMs += this.lease.ms / 3;
  }

  private fail(error: GraphError): void {
    this.failure ??= error;
    this.renewal.stopRenewing();
    this.cancel.cancel(error);
  }

  private createTimeoutError(verb: string, failure: unknown): GraphError {
    const cause = failure instanceof GraphError ? failure.cause : failure;
    const why = cause ? getMessage(cause) : "the database did not answer";
    const message = `The run could not ${verb} thread '${this.lease.threadId}' in time: ${why}. Raise leaseMs to outlast longer outages.`;
    return new GraphError("STORAGE_FAILED", message, { cause });
  }

  private createLostError(): GraphError {
    const message = `The run lost thread '${this.lease.threadId}': another took it after the lease expired, or the database went back to an older state. Raise leaseMs if nodes block for long.`;
    return new GraphError("LEASE_LOST", message);
  }
}

function getLastSeq({ records }: Append): number {
  return records.at(-1)?.seq ?? 0;
}

/** One append that does the work of several, of which `last` is the last. */
function mergeAppends(appends: readonly Append[], last: Append): Append {
  const metadata = appends.map((append) => append.metadata).filter(Boolean);
  return {
    ...last,
    records: appends.flatMap(({ records }) => records),
    metadata: metadata.length > 0 ? Object.assign({}, ...metadata) : undefined,
    wake: last.release ? last.wake : appends.findLast(({ wake }) => wake)?.wake,
    changes: appends.flatMap(({ changes = [] }) => changes),
  };
}
