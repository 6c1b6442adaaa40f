import { unrefTimer } from "../core/timers.js";

/** How many characters may wait for a client before its run is held back. */
const WINDOW = 2 ** 16;
/** Keeps proxies from closing a quiet stream. The SDK gives up after 30 s without it. */
const HEARTBEAT_MS = 10_000;

const encoder = new TextEncoder();

/** What a {@link Listener} reports. */
export interface ListenerEvents {
  /** The client has taken some of what waited. */
  read(): void;
  /** The stream is over: read to its end, or given up by a client that left or stalled. */
  close(early: boolean): void;
}

/** One client's stream of server-sent events. */
export class Listener {
  readonly body: ReadableStream<Uint8Array>;
  private controller!: ReadableStreamDefaultController<Uint8Array>;
  private readonly timer: ReturnType<typeof setInterval>;
  private queue: string[] = [];
  private size = 0;
  /** When the client was last given something, unless it has asked for more since. */
  private fedAt: number | undefined = Date.now();
  private state: "open" | "ending" | "closed" = "open";

  constructor(
    private readonly stallMs: number,
    private readonly events: ListenerEvents,
  ) {
    const source: UnderlyingDefaultSource<Uint8Array> = {
      start: (controller) => {
        this.controller = controller;
      },
      pull: () => {
        this.fedAt = undefined;
        this.flush();
      },
      cancel: () => this.close(true),
    };
    this.body = new ReadableStream(source, { highWaterMark: 0 });
    this.timer = unrefTimer(setInterval(() => this.tick(), Math.min(HEARTBEAT_MS, stallMs / 2)));
  }

  /** Whether the run should wait for this client. */
  get behind(): boolean {
    return this.size > WINDOW;
  }

  send(text: string): void {
    this.queue.push(text);
    this.size += text.length;
    this.flush();
  }

  /** Ends the stream once the client has read what waits. */
  end(): void {
    if (this.state === "open") this.state = "ending";
    this.flush();
  }

  /** Ends the stream at once, for a client that has gone. */
  drop(): void {
    if (this.state !== "closed") this.controller.close();
    this.close(true);
  }

  private flush(): void {
    if (this.fedAt !== undefined || this.state === "closed") return;
    if (this.queue.length > 0) {
      let [frames, size] = [0, 0];
      while (frames < this.queue.length && size < WINDOW) size += this.queue[frames++]!.length;
      this.size -= size;
      this.fedAt = Date.now();
      this.controller.enqueue(encoder.encode(this.queue.splice(0, frames).join("")));
      this.events.read();
    } else if (this.state === "ending") {
      this.controller.close();
      this.close(false);
    }
  }

  private tick(): void {
    if (this.fedAt === undefined) return this.send(": heartbeat\n\n");
    if (Date.now() - this.fedAt < this.stallMs) return;
    // Only an error makes the host close a socket that is not draining.
    this.controller.error(new Error(`A client left its stream unread for ${this.stallMs} ms, and was disconnected.`));
    this.close(true);
  }

  private close(early: boolean): void {
    if (this.state === "closed") return;
    [this.state, this.queue, this.size] = ["closed", [], 0];
    clearInterval(this.timer);
    this.events.close(early);
  }
}
