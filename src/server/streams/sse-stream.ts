import { unrefTimer } from "../../core/timers.js";

/** How many characters may be queued for a client before its run has to wait. */
const HIGH_WATER_MARK = 2 ** 16;
/** Keeps proxies from closing a quiet stream. The SDK gives up after 30 s without it. */
const KEEP_ALIVE_MS = 10_000;

const encoder = new TextEncoder();

/** What an {@link SseStream} reports. */
export interface SseCallbacks {
  /** The client has taken some of the queue. */
  onRead(): void;
  /** The stream is over: it has ended, or the client has disconnected or stalled. */
  onClose(): void;
}

/**
 * One client's stream of server-sent events. The body buffers nothing itself: events wait in `queue`, and each time the
 * host pulls, it gets one batch. So the queue's size shows how far the client is behind, and a host that stops pulling
 * shows a stalled client.
 */
export class SseStream {
  readonly body: ReadableStream<Uint8Array>;
  private controller: ReadableStreamDefaultController<Uint8Array> | undefined;
  private readonly timer: ReturnType<typeof setInterval>;
  private queue: string[] = [];
  private queueSize = 0;
  /** When the host got its last batch, or `undefined` while it waits for the next. */
  private sentAt: number | undefined = Date.now();
  private failure: Error | undefined;
  private state: "open" | "ending" | "closed" = "open";

  constructor(
    private readonly stallMs: number,
    private readonly callbacks: SseCallbacks,
  ) {
    const source: UnderlyingDefaultSource<Uint8Array> = {
      start: (controller) => {
        this.controller = controller;
      },
      pull: () => {
        this.sentAt = undefined;
        this.flush();
      },
      cancel: () => this.close(),
    };
    this.body = new ReadableStream(source, { highWaterMark: 0 });
    this.timer = unrefTimer(setInterval(() => this.tick(), Math.min(KEEP_ALIVE_MS, stallMs / 2)));
  }

  /** Whether the run should wait for this client. */
  get needsDrain(): boolean {
    return this.queueSize > HIGH_WATER_MARK;
  }

  write(text: string): void {
    this.queue.push(text);
    this.queueSize += text.length;
    this.flush();
  }

  /** Ends the stream once the client has read the queue. With an error, the host breaks the connection. */
  end(error?: Error): void {
    if (this.state === "open") [this.state, this.failure] = ["ending", error];
    this.flush();
  }

  /** Ends the stream at once, for a client that has disconnected. */
  destroy(): void {
    if (this.state !== "closed") this.controller?.close();
    this.close();
  }

  private flush(): void {
    if (this.sentAt !== undefined || this.state === "closed") return;
    if (this.queue.length > 0) {
      this.sentAt = Date.now();
      this.controller?.enqueue(encoder.encode(this.takeBatch()));
      this.callbacks.onRead();
    } else if (this.state === "ending") {
      if (this.failure) this.controller?.error(this.failure);
      else this.controller?.close();
      this.close();
    }
  }

  private takeBatch(): string {
    let batch = "";
    let count = 0;
    while (count < this.queue.length && batch.length < HIGH_WATER_MARK) batch += this.queue[count++];
    this.queue.splice(0, count);
    this.queueSize -= batch.length;
    return batch;
  }

  private tick(): void {
    if (this.sentAt === undefined) return this.write(": heartbeat\n\n");
    if (Date.now() - this.sentAt < this.stallMs) return;
    // Only an error makes the host close a socket that is not draining.
    this.controller?.error(new Error(`A client left its stream unread for ${this.stallMs} ms, and was disconnected.`));
    this.close();
  }

  private close(): void {
    if (this.state === "closed") return;
    this.state = "closed";
    this.queue = [];
    this.queueSize = 0;
    clearInterval(this.timer);
    this.callbacks.onClose();
  }
}
