import { type CancellationToken, delay, raceCancellation } from "../../core/cancellation.js";
import { GraphError } from "../../core/errors.js";
import { createId } from "../../core/ids.js";
import { Lru } from "../../core/lru.js";
import { andThen, isPromise, type MaybePromise, noop } from "../../core/promise.js";
import { unrefTimer } from "../../core/timers.js";
import type { ClassCodec } from "../codec/class-codec.js";
import { checkThreadId } from "./checks.js";
import { EMPTY_DOCUMENT, type LoadedDocument } from "./document.js";
import { DocumentCache } from "./document-cache.js";
import { wrapDriverErrors } from "./failures.js";
import { HeldLease } from "./lease.js";
import { LogReader } from "./reader.js";
import { createDamageError } from "./record.js";
import { addRetries, retry } from "./retry.js";
import type { Lease, LogHead, ThreadLog } from "./thread-log.js";
import type { QueueUpdate, ThreadQueue } from "./thread-queue.js";
import { type Durability, ThreadWriter } from "./writer.js";

/** How a run claims its thread. */
export interface LeaseRequest {
  readonly leaseMs?: number | undefined;
  /** Wait for a thread that is busy, where the default is to refuse. */
  readonly wait?: boolean;
  /** Ends every wait, and is stopped if the lease is lost or a commit fails. */
  readonly cancel: CancellationToken;
  /** Gives what to let go of the thread with, if it cannot be loaded. */
  getFailureUpdate?(held: HeldLease): QueueUpdate | undefined;
}

/** A thread whose lease is held. */
export interface HeldThread {
  readonly held: HeldLease;
  readonly loaded: LoadedDocument;
}

const LEASE_MS = 10_000;
const STRANDED_THREADS = 10_000;
const STRANDED_PER_THREAD = 8;

/** What the run loop needs of a checkpointer, written once for every back end: leases, loading, and a cache. */
export class ThreadManager {
  readonly log: ThreadLog;
  isClosed = false;
  /** Are told when this process may have made a thread due, in so many milliseconds. */
  readonly dueListeners = new Set<(dueInMs: number) => void>();
  private readonly cache = new DocumentCache();
  /** For each thread, the end of the last claim in this process. Those who wait get their turns in order. */
  private readonly turns = new Map<string, Promise<unknown>>();
  /** For each thread, the last lease that this process took and has not let go. */
  private readonly leases = new Map<string, HeldLease>();
  /** Leases that could not be let go, because the database was away. This process need not wait for those to expire. */
  private readonly stranded = new Lru<readonly Lease[]>(STRANDED_THREADS, Infinity);
  /** How often a claim that waits has found its thread busy. */
  private refusals = 0;

  constructor(
    log: ThreadLog,
    readonly codecs: readonly ClassCodec[],
  ) {
    this.log = addRetries(wrapDriverErrors(log));
  }

  /** Reads a thread's older checkpoints. */
  createReader(threadId: string): LogReader {
    return new LogReader(this.log, threadId);
  }

  /** A thread's latest document, if it has one. */
  async loadLatest(threadId: string): Promise<LoadedDocument | undefined> {
    for (let missed: LogHead | undefined; ; ) {
      const head = await this.log.head(checkThreadId(threadId));
      if (!head?.seq) return undefined;
      if (head.seq === missed?.seq && head.writer === missed.writer)
        throw createDamageError(threadId, head.seq, "it is missing");
      // Without the lease, the head may be pruned or deleted before it is read.
      const loaded = await this.load(threadId, head);
      if (loaded) return loaded;
      missed = head;
    }
  }

  /** Claims a thread, in order to write to it. */
  async open(threadId: string, request: LeaseRequest, durability: Durability): Promise<ThreadWriter> {
    return this.createWriter(await this.hold(threadId, request), durability, request.cancel);
  }

  /** Takes a thread's lease, and loads it. */
  async hold(threadId: string, request: LeaseRequest): Promise<HeldThread> {
    const held = await this.acquire(threadId, request);
    try {
      const loaded = await awaitUnlessCancelled(this.load(threadId, held.head), request.cancel);
      if (loaded) return { held, loaded };
      if ((await this.log.head(threadId))?.seq === held.head.seq)
        throw createDamageError(threadId, held.head.seq, "it is missing");
    } catch (error) {
      await held.release(request.getFailureUpdate?.(held));
      throw error;
    }
    // This process was frozen for longer than its lease, and the next holder has pruned the head that came with it.
    await held.release();
    return this.hold(threadId, request);
  }

  /** `cancel` is stopped if a commit fails. */
  createWriter({ held, loaded }: HeldThread, durability: Durability, cancel: CancellationToken): ThreadWriter {
    const { threadId, owner } = held.lease;
    const remember = (written: LoadedDocument): void => this.cache.setWritten(threadId, written, owner);
    return new ThreadWriter(held, loaded, this.codecs, durability, cancel, remember);
  }

  /** The queue, for something that cannot do without. */
  requireQueue(purpose: string): ThreadQueue {
    if (this.log.queue) return this.log.queue;
    const problem = `${purpose} needs a checkpointer whose ThreadLog has a queue.`;
    throw new GraphError("MISSING_CHECKPOINTER", `${problem} Those for memory, SQLite and PostgreSQL have one.`);
  }

  /** Tells the runners of this process that a thread may be due, once no call of this process holds it. */
  announceDue(threadId: string, dueInMs: number): void {
    if (this.dueListeners.size === 0) return;
    void andThen(this.turns.get(threadId), () => {
      for (const listener of this.dueListeners) listener(dueInMs);
    });
  }

  /** Takes a thread's lease. */
  async acquire(threadId: string, { leaseMs = LEASE_MS, wait, cancel }: LeaseRequest): Promise<HeldLease> {
    const lease = { threadId: checkThreadId(threadId), owner: createId(), ms: leaseMs };
    const [before, end, skip] = this.takeTurn(threadId);
    const onEnd = (released: boolean): void => {
      if (this.leases.get(threadId)?.lease === lease) this.leases.delete(threadId);
      if (!released)
        this.stranded.set(threadId, [...(this.stranded.get(threadId) ?? []), lease].slice(-STRANDED_PER_THREAD), 0);
      end();
    };
    let claim: MaybePromise<LogHead | undefined>;
    let isAsking = false;
    try {
      if (wait && before) await raceCancellation(before, cancel).finally(this.watchTurns(lease, skip));
      if (this.stranded.get(threadId)) await raceCancellation(this.releaseStranded(threadId), cancel);
      for (let ms = 5; ; ms = Math.min(ms * 2, 200)) {
        const askedAt = performance.now();
        isAsking = true;
        claim = retry((isRepeat) => (isRepeat ? this.reclaim(lease, cancel) : this.log.acquire(lease)));
        const head = await awaitUnlessCancelled(claim, cancel);
        isAsking = false;
        if (head) {
          const held = new HeldLease(this.log, lease, head, askedAt, cancel, onEnd);
          this.leases.set(threadId, held);
          return held;
        }
        if (!wait)
          throw new GraphError(
            "THREAD_BUSY",
            `Thread '${threadId}' is busy with another run. Try later, or pass whenBusy: "wait".`,
          );
        this.refusals++;
        await delay(ms * (0.5 + Math.random()), cancel);
      }
    } catch (error) {
      // A request that failed, or was not waited for, may have taken the lease all the same.
      if (isPromise(claim)) claim.then((head) => head && this.log.release(lease)).catch(noop);
      onEnd(!isAsking);
      throw error;
    }
  }

  /** Whether a call of this process has the thread, and has no reason to think that it has lost it. */
  isHeldHere(threadId: string): boolean {
    return this.leases.get(threadId)?.isRenewed ?? false;
  }

  /** Drops one thread from the cache, or all. */
  forget(threadId?: string): void {
    this.cache.delete(threadId);
  }

  /** Asks for a lease that an earlier request may have taken, although its reply was lost. */
  private async reclaim(lease: Lease, cancel: CancellationToken): Promise<LogHead | undefined> {
    if (cancel.reason) throw cancel.reason;
    const head = await this.log.acquire(lease);
    if (head || !(await this.log.renew(lease))) return head;
    // Only `acquire` tells the clock and the backlog.
    await this.log.release(lease);
    return this.log.acquire(lease);
  }

  private async releaseStranded(threadId: string): Promise<void> {
    for (const lease of this.stranded.get(threadId) ?? []) await retry(() => this.log.release(lease));
    this.stranded.delete(threadId);
  }

  private takeTurn(threadId: string): [before: Promise<unknown> | undefined, end: () => void, skip: () => void] {
    const before = this.turns.get(threadId);
    let pass = noop;
    const turn = new Promise<void>((resolve) => {
      pass = resolve;
    });
    this.turns.set(threadId, turn);
    const end = (): void => {
      if (this.turns.get(threadId) === turn) this.turns.delete(threadId);
      pass();
    };
    if (!before) return [undefined, end, noop];
    let skip = noop;
    const over = new Promise<void>((resolve) => {
      skip = resolve;
      void before.then(skip);
    });
    return [over, () => void over.then(end), skip];
  }

  /**
   * Calls back if the claims that came first show no sign of life for a whole lease. Cloudflare Workers drop a request with
   * its timers and promises, and its turn would never end. Gives the way to stop.
   */
  private watchTurns({ threadId, ms }: Lease, onDead: () => void): () => void {
    const readSigns = (): string => {
      const held = this.leases.get(threadId);
      return `${held?.lease.owner} ${held?.ticks} ${this.refusals}`;
    };
    let last = readSigns();
    const check = (): void => {
      if (last === readSigns()) onDead();
      last = readSigns();
    };
    const timer = unrefTimer(setInterval(check, Math.max(ms, this.leases.get(threadId)?.lease.ms ?? 0)));
    return () => clearInterval(timer);
  }

  private load(threadId: string, head: LogHead): MaybePromise<LoadedDocument | undefined> {
    if (head.seq === 0) return EMPTY_DOCUMENT;
    const keep = (loaded: LoadedDocument | undefined): LoadedDocument | undefined => {
      if (loaded) this.cache.setLoaded(threadId, loaded, head.writer);
      return loaded;
    };
    return this.cache.get(threadId, head) ?? andThen(this.createReader(threadId).load(head.seq), keep);
  }
}

/** A value at hand, or a promise's result unless a stop comes first. */
function awaitUnlessCancelled<T>(value: MaybePromise<T>, cancel: CancellationToken): MaybePromise<T> {
  return isPromise(value) ? raceCancellation(value, cancel) : value;
}
