import type { StreamMode } from "../../types/api/stream-mode.js";
import type { CancellationToken } from "../core/cancellation.js";
import { AbortError } from "../core/errors.js";
import { noop } from "../core/promise.js";
import { unrefTimer } from "../core/timers.js";

/** A chunk, as the loop makes it. */
export interface AnyChunk {
  readonly type: StreamMode | "paused";
  readonly data: unknown;
  readonly path: readonly string[];
  readonly node?: string;
}

type Step = IteratorResult<AnyChunk, unknown>;

const UNREAD_MS = 300_000;

/** The reader's end of a stream. The run starts with the first read, and takes a step only when the reader wants more. */
export class Outlet implements AsyncIterableIterator<AnyChunk> {
  /** How many subgraph nodes lie above the run that this reads. */
  depth = 0;
  private chunks: AnyChunk[] = [];
  private taken = 0;
  private readonly readers: { resolve(step: Step): void; reject(error: unknown): void }[] = [];
  private running: Promise<void> | undefined;
  /** How the run ended, until the reader has been told. */
  private ending: { result: unknown } | { error: unknown } | undefined;
  private cancel: CancellationToken | undefined;
  private left = false;
  private demand: { promise: Promise<void>; meet(): void } | undefined;
  private unreadSince = 0;
  private watchdog: ReturnType<typeof setTimeout> | undefined;

  constructor(
    readonly modes: ReadonlySet<string>,
    readonly subgraphs: boolean,
    private readonly start: (outlet: Outlet) => Promise<unknown>,
  ) {}

  [Symbol.asyncIterator](): this {
    return this;
  }

  next(): Promise<Step> {
    if (this.taken < this.chunks.length) return Promise.resolve({ done: false, value: this.take() });
    return new Promise((resolve, reject) => {
      this.readers.push({ resolve, reject });
      if (this.ending) return this.finish(this.ending);
      this.meetDemand();
      this.running ??= this.start(this).then(
        (result) => this.finish({ result }),
        (error) => this.finish({ error }),
      );
    });
  }

  /** Stops the run, and waits for it to let go of its thread. */
  async return(): Promise<Step> {
    this.left = true;
    this.chunks = [];
    this.stop(new Error("its stream was closed"));
    await this.running;
    this.finish({ result: undefined });
    return { done: true, value: undefined };
  }

  /** Connects the run that this reads. */
  attach(cancel: CancellationToken, depth: number): void {
    this.cancel = cancel;
    this.depth = depth;
    if (this.left) this.stop(new Error("its stream was closed"));
    cancel.onCancel(() => this.meetDemand());
  }

  /** Hands a chunk to the reader, or keeps it for the next read. */
  push(chunk: AnyChunk): void {
    const reader = this.readers.shift();
    if (reader) reader.resolve({ done: false, value: chunk });
    else if (!this.left) this.chunks.push(chunk);
  }

  /** How many chunks wait to be read. */
  get backlog(): number {
    return this.chunks.length - this.taken;
  }

  /** Something to wait for, unless the reader has read everything and asked for more. */
  wanted(): Promise<void> | undefined {
    if (this.readers.length > 0 || this.ending || this.cancel?.reason) return undefined;
    if (!this.demand) {
      let meet = noop;
      const promise = new Promise<void>((resolve) => {
        meet = resolve;
      });
      this.demand = { promise, meet };
      this.unreadSince = Date.now();
      this.watchdog ??= this.watch(UNREAD_MS);
    }
    return this.demand.promise;
  }

  private take(): AnyChunk {
    const chunk = this.chunks[this.taken++]!;
    if (this.demand) this.unreadSince = Date.now();
    if (this.taken > 1024 && this.taken * 2 > this.chunks.length)
      [this.chunks, this.taken] = [this.chunks.slice(this.taken), 0];
    return chunk;
  }

  /** One timer serves the whole stream, since one for each step would cost more than the step. */
  private watch(ms: number): ReturnType<typeof setTimeout> {
    const check = (): void => {
      const left = this.unreadSince + UNREAD_MS - Date.now();
      this.watchdog = this.demand && left > 0 ? this.watch(left) : undefined;
      if (this.demand && left <= 0) this.stop(new Error("its stream was left unread for five minutes"));
    };
    return unrefTimer(setTimeout(check, ms));
  }

  private stop(cause: Error): void {
    this.cancel?.cancel(new AbortError(cause));
  }

  private meetDemand(): void {
    this.demand?.meet();
    this.demand = undefined;
  }

  private finish(ending: NonNullable<Outlet["ending"]>): void {
    clearTimeout(this.watchdog);
    this.meetDemand();
    this.ending = this.left ? { result: undefined } : ending;
    for (const { resolve, reject } of this.readers.splice(0)) {
      if ("error" in this.ending) reject(this.ending.error);
      else resolve({ done: true, value: this.ending.result });
      this.ending = { result: undefined };
    }
  }
}
