import { noop } from "../core/promise.js";
import { toJson } from "./json.js";
import { SseStream } from "./sse-stream.js";

/** How many characters of its latest events a run buffers, for clients that join or reconnect. */
const MAX_BUFFER_SIZE = 8 * 2 ** 20;

interface SseEvent {
  readonly text: string;
  /** The stream mode that it belongs to. An event without one goes to every client. */
  readonly mode: string | undefined;
}

/** How a client follows a run. */
export interface SubscribeOptions {
  /** The id of the last event that it has, or -1. */
  readonly lastEventId: number;
  readonly modes: ReadonlySet<string>;
  readonly stallMs: number;
  /** Aborts when the client disconnects. */
  readonly signal: AbortSignal;
  /** Called if it disconnects or stalls before the end. */
  readonly onDisconnect: () => void;
}

/** Sends one run's events to any number of clients, as server-sent events. */
export class Broadcaster {
  /** How many characters are in the buffer. */
  bufferSize = 0;
  /** The latest events by id, oldest first. */
  private readonly buffer = new Map<number, SseEvent>();
  private nextId = 0;
  private isEnded = false;
  /** Each client's stream, with the modes that it wants. */
  private readonly subscribers = new Map<SseStream, ReadonlySet<string>>();
  private resolveDrain = noop;

  constructor(
    /** The stream modes that are recorded. */
    readonly modes: ReadonlySet<string>,
    /** Whether events are buffered once they have been sent. */
    readonly isResumable: boolean,
  ) {}

  publish(name: string, data: unknown, mode?: string): void {
    const text = `event: ${name}\ndata: ${toJson(data)}\nid: ${this.nextId}\n\n`;
    const id = this.nextId++;
    for (const [stream, modes] of this.subscribers) if (!mode || modes.has(mode)) stream.write(text);
    if (!this.isResumable) return;
    this.buffer.set(id, { mode, text });
    this.bufferSize += text.length;
    for (let oldest = this.nextId - this.buffer.size; this.bufferSize > MAX_BUFFER_SIZE && oldest < id; oldest++) {
      this.bufferSize -= this.buffer.get(oldest)?.text.length ?? 0;
      this.buffer.delete(oldest);
    }
  }

  /** Whether some client has too much left to read, so that the run should wait. */
  get needsDrain(): boolean {
    for (const stream of this.subscribers.keys()) if (stream.needsDrain) return true;
    return false;
  }

  /** Resolves when any client reads or leaves, or on `wake()`. Check `needsDrain` again afterwards. */
  waitForDrain(): Promise<void> {
    return new Promise((resolve) => {
      this.resolveDrain = resolve;
    });
  }

  wake(): void {
    this.resolveDrain();
  }

  end(): void {
    this.isEnded = true;
    for (const stream of this.subscribers.keys()) stream.end();
  }

  /** A stream of the events after one, up to the run's end. A `gap` event stands for those that left the buffer. */
  subscribe({ lastEventId, modes, stallMs, signal, onDisconnect }: SubscribeOptions): ReadableStream<Uint8Array> {
    const destroy = (): void => stream.destroy();
    const stream = new SseStream(stallMs, {
      onRead: () => this.wake(),
      onClose: (isPremature) => {
        signal.removeEventListener("abort", destroy);
        this.subscribers.delete(stream);
        this.wake();
        if (isPremature) onDisconnect();
      },
    });
    this.subscribers.set(stream, modes);
    const missed = this.nextId - this.buffer.size - (lastEventId + 1);
    if (missed > 0) stream.write(`event: gap\ndata: ${toJson({ missed })}\n\n`);
    for (const [id, { mode, text }] of this.buffer)
      if (id > lastEventId && (!mode || modes.has(mode))) stream.write(text);
    if (this.isEnded) stream.end();
    if (signal.aborted) destroy();
    else signal.addEventListener("abort", destroy);
    return stream.body;
  }
}
