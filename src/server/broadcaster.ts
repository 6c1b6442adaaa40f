import { noop } from "../core/promise.js";
import { toJson } from "./json.js";
import { Listener } from "./listener.js";

/** How many characters of its latest events a run keeps, for clients that join or come back. */
const KEPT = 8 * 2 ** 20;

interface Frame {
  readonly text: string;
  /** The stream mode that it belongs to. Events without one go to every client. */
  readonly mode: string | undefined;
}

/** How a client follows a run. */
export interface Subscription {
  /** The id of the last event that it has. */
  readonly after: number;
  readonly modes: ReadonlySet<string>;
  readonly stallMs: number;
  /** Aborts when the client goes away. */
  readonly signal: AbortSignal;
  /** Called if it leaves or stalls before the end. */
  readonly onLeave: () => void;
}

/** One run's events, on their way to any number of clients. */
export class Feed {
  /** How many characters are kept. */
  size = 0;
  /** The kept events by id, oldest first. */
  private readonly kept = new Map<number, Frame>();
  private count = 0;
  private ended = false;
  private readonly listeners = new Map<Listener, ReadonlySet<string>>();
  private wake = noop;

  constructor(
    /** The stream modes that are recorded. */
    readonly modes: ReadonlySet<string>,
    /** Whether events are kept once they have been sent. */
    readonly keeps: boolean,
  ) {}

  push(event: string, data: unknown, mode?: string): void {
    const frame = { mode, text: `event: ${event}\ndata: ${toJson(data)}\nid: ${this.count}\n\n` };
    const id = this.count++;
    for (const [listener, modes] of this.listeners) if (!mode || modes.has(mode)) listener.send(frame.text);
    if (!this.keeps) return;
    this.kept.set(id, frame);
    this.size += frame.text.length;
    while (this.size > KEPT && this.kept.size > 1) {
      const oldest = this.count - this.kept.size;
      this.size -= this.kept.get(oldest)!.text.length;
      this.kept.delete(oldest);
    }
  }

  /** Something to wait for, while a client is behind. It may resolve early. */
  held(): Promise<void> | undefined {
    for (const listener of this.listeners.keys()) {
      if (listener.behind)
        return new Promise((resolve) => {
          this.wake = resolve;
        });
    }
    return undefined;
  }

  /** Ends the wait of {@link held}. */
  release(): void {
    this.wake();
  }

  end(): void {
    this.ended = true;
    for (const listener of this.listeners.keys()) listener.end();
  }

  /** A stream of the events after one, up to the run's end. A `gap` event stands for those that are no longer kept. */
  listen({ after, modes, stallMs, signal, onLeave }: Subscription): ReadableStream<Uint8Array> {
    const drop = (): void => listener.drop();
    const listener = new Listener(stallMs, {
      read: () => this.wake(),
      close: (early) => {
        signal.removeEventListener("abort", drop);
        this.listeners.delete(listener);
        this.wake();
        if (early) onLeave();
      },
    });
    this.listeners.set(listener, modes);
    const missed = this.count - this.kept.size - (after + 1);
    if (missed > 0) listener.send(`event: gap\ndata: ${toJson({ missed })}\n\n`);
    for (const [id, { mode, text }] of this.kept) if (id > after && (!mode || modes.has(mode))) listener.send(text);
    if (this.ended) listener.end();
    if (signal.aborted) drop();
    else signal.addEventListener("abort", drop);
    return listener.body;
  }
}
