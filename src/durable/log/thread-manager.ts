import { type CancellationToken, delay, raceCancellation } from "../../core/cancellation.js";
import { GraphError } from "../../core/errors.js";
import { createId } from "../../core/fingerprint.js";
import { Lru } from "../../core/lru.js";
import { noop } from "../../core/promise.js";
import type { ClassCodec } from "../codec/class-codec.js";
import { checkThreadId } from "./checks.js";
import { EMPTY_DOCUMENT, type LoadedDocument } from "./document.js";
import { wrapDriverErrors } from "./failures.js";
import { HeldLease } from "./lease.js";
import { LogReader } from "./reader.js";
import { createDamageError } from "./record.js";
import type { Lease, LogHead, ThreadLog } from "./thread-log.js";
import { type Durability, ThreadWriter } from "./writer.js";

/** How a run claims its thread. */
export interface LeaseRequest {
  readonly leaseMs?: number | undefined;
  /** Wait for a thread that is busy, where the default is to refuse. */
  readonly wait?: boolean;
  /** Ends the wait, and is stopped if the lease is lost or a commit fails. */
  readonly cancel: CancellationToken;
}

const LEASE_MS = 10_000;
const CACHED_THREADS = 1_000;
const CACHED_CHARACTERS = 32 * 2 ** 20;

/** What the run loop needs of a checkpointer, written once for every back end: leases, loading, and a cache. */
export class ThreadManager {
  readonly log: ThreadLog;
  private readonly cache = new Lru<LoadedDocument & { writer: string }>(CACHED_THREADS, CACHED_CHARACTERS);
  /** For each thread, the end of the last claim in this process. Those who wait get their turns in order. */
  private readonly turns = new Map<string, Promise<unknown>>();
  /** Leases that could not be let go, because the database was away. This process need not wait for those to expire. */
  private readonly stranded = new Lru<Lease>(10 * CACHED_THREADS, Infinity);

  constructor(
    log: ThreadLog,
    readonly codecs: readonly ClassCodec[],
  ) {
    this.log = wrapDriverErrors(log);
  }

  /** Reads a thread's older checkpoints. */
  reader(threadId: string): LogReader {
    return new LogReader(this.log, threadId);
  }

  /** A thread's latest document, if it has one. */
  async latest(threadId: string): Promise<LoadedDocument | undefined> {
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
  async open(threadId: string, claim: LeaseRequest, durability: Durability): Promise<ThreadWriter> {
    const hold = await this.acquire(threadId, claim);
    try {
      const remember = (loaded: LoadedDocument): void => this.remember(threadId, loaded, hold.lease.owner);
      const loaded = await this.load(threadId, hold.head);
      if (!loaded) throw createDamageError(threadId, hold.head.seq, "it is missing");
      return new ThreadWriter(hold, loaded, this.codecs, durability, claim.cancel, remember);
    } catch (error) {
      await hold.release();
      throw error;
    }
  }

  /** Takes a thread's lease. */
  async acquire(threadId: string, { leaseMs = LEASE_MS, wait, cancel }: LeaseRequest): Promise<HeldLease> {
    const lease = { threadId: checkThreadId(threadId), owner: createId(), ms: leaseMs };
    const [before, end] = this.takeTurn(threadId);
    try {
      if (wait && before) await raceCancellation(before, cancel);
      const stranded = this.stranded.get(threadId);
      if (stranded) await this.log.release(stranded);
      this.stranded.delete(threadId);
      const onEnd = (released: boolean): void => {
        if (!released) this.stranded.set(threadId, lease, 0);
        end();
      };
      for (let ms = 5; ; ms = Math.min(ms * 2, 200)) {
        const head = await this.log.acquire(lease);
        if (head) return new HeldLease(this.log, lease, head, cancel, onEnd);
        if (!wait)
          throw new GraphError(
            "THREAD_BUSY",
            `Thread '${threadId}' is busy with another run. Try later, or pass whenBusy: "wait".`,
          );
        await delay(ms * (0.5 + Math.random()), cancel);
      }
    } catch (error) {
      // The lease may have been taken although the answer was lost.
      if ((error as GraphError).code === "STORAGE_FAILED" && !this.stranded.get(threadId))
        this.stranded.set(threadId, lease, 0);
      end();
      throw error;
    }
  }

  /** Drops one thread from the cache, or all. */
  forget(threadId?: string): void {
    if (threadId === undefined) this.cache.clear();
    else this.cache.delete(threadId);
  }

  private takeTurn(threadId: string): [before: Promise<unknown> | undefined, end: () => void] {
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
    return [before, before ? () => void before.then(end) : end];
  }

  private async load(threadId: string, { seq, writer }: LogHead): Promise<LoadedDocument | undefined> {
    if (seq === 0) return EMPTY_DOCUMENT;
    const cached = this.cache.get(threadId);
    if (cached?.seq === seq && cached.writer === writer) return cached;
    const loaded = await this.reader(threadId).load(seq);
    if (loaded) this.remember(threadId, loaded, writer);
    return loaded;
  }

  private remember(threadId: string, loaded: LoadedDocument, writer: string): void {
    this.cache.set(threadId, { ...loaded, writer }, loaded.usage.load);
  }
}
