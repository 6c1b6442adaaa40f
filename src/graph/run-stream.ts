import type { RunResult } from "../../types/api/results.js";
import type { CancellationToken } from "../core/cancellation.js";
import type { AnyChunk, ChunkSink } from "../core/chunks.js";
import { Queue } from "../core/collections.js";
import { AbortError } from "../core/errors.js";
import { noop } from "../core/promise.js";
import type { AnyStreamOptions } from "../core/run-options.js";
import { unrefTimer } from "../core/timers.js";

type StreamRead = IteratorResult<AnyChunk, RunResult | undefined>;
type StreamEnd = { readonly result: RunResult | undefined } | { readonly error: unknown };

const UNREAD_MS = 300_000;

/** The reader's end of a stream. The run starts with the first read, and takes a step only when the reader wants more. */
export class RunStream implements ChunkSink, AsyncIterableIterator<AnyChunk> {
  onMessageEvent: ChunkSink["onMessageEvent"];
  /** The call that made it, if that is on a thread, until it is read. An integration may make another call in its place. */
  "~call": { readonly graph: object; readonly input: unknown; readonly options: AnyStreamOptions } | undefined;
  private chunks = new Queue<AnyChunk>();
  private readonly reads: { resolve(read: StreamRead): void; reject(error: unknown): void }[] = [];
  private running: Promise<void> | undefined;
  /** How the run ended, until the reader has been told. */
  private ending: StreamEnd | undefined;
  private token: CancellationToken | undefined;
  private closed = false;
  /** Resolves when the reader asks for more. */
  private demand: Promise<void> | undefined;
  private resolveDemand = noop;
  private unreadSince = 0;
  private watchdog: ReturnType<typeof setTimeout> | undefined;

  constructor(
    readonly modes: ReadonlySet<string>,
    readonly subgraphs: boolean,
    private readonly start: (sink: ChunkSink) => Promise<RunResult>,
  ) {}

  [Symbol.asyncIterator](): this {
    return this;
  }

  next(): Promise<StreamRead> {
    const value = this.chunks.shift();
    if (value && this.demand) this.unreadSince = Date.now();
    if (value) return Promise.resolve({ done: false, value });
    return new Promise((resolve, reject) => {
      this.reads.push({ resolve, reject });
      if (this.ending) return this.finish(this.ending);
      this["~call"] = undefined;
      this.meetDemand();
      this.running ??= this.start(this).then(
        (result) => this.finish({ result }),
        (error) => this.finish({ error }),
      );
    });
  }

  /** Stops the run, and waits for it to let go of its thread. */
  async return(): Promise<StreamRead> {
    [this.closed, this.chunks] = [true, new Queue()];
    this.stop("its stream was closed");
    await this.running;
    this.finish({ result: undefined });
    return { done: true, value: undefined };
  }

  attach(token: CancellationToken): void {
    this.token = token;
    if (this.closed) this.stop("its stream was closed");
    token.onCancel(() => this.meetDemand());
  }

  push(chunk: AnyChunk): void {
    const read = this.reads.shift();
    if (read) read.resolve({ done: false, value: chunk });
    else if (!this.closed) this.chunks.push(chunk);
  }

  waitForReader(backlog: number): Promise<void> | undefined {
    if (this.chunks.size < backlog || this.reads.length > 0 || this.ending || this.token?.reason) return undefined;
    this.demand ??= new Promise((resolve) => {
      [this.resolveDemand, this.unreadSince] = [resolve, Date.now()];
      this.watchdog ??= this.watch(UNREAD_MS);
    });
    return this.demand;
  }

  /** One timer serves the whole stream, since one for each step would cost more than the step. */
  private watch(ms: number): ReturnType<typeof setTimeout> {
    const check = (): void => {
      const left = this.unreadSince + UNREAD_MS - Date.now();
      this.watchdog = this.demand && left > 0 ? this.watch(left) : undefined;
      if (this.demand && left <= 0) this.stop("its stream was left unread for five minutes");
    };
    return unrefTimer(setTimeout(check, ms));
  }

  private stop(why: string): void {
    this.token?.cancel(new AbortError(new Error(why)));
  }

  private meetDemand(): void {
    this.resolveDemand();
    this.demand = undefined;
  }

  private finish(ending: StreamEnd): void {
    clearTimeout(this.watchdog);
    this.meetDemand();
    this.ending = this.closed ? { result: undefined } : ending;
    for (const { resolve, reject } of this.reads.splice(0)) {
      if ("error" in this.ending) reject(this.ending.error);
      else resolve({ done: true, value: this.ending.result });
      this.ending = { result: undefined };
    }
  }
}
