import { noop } from "../../core/promise.js";
import type { EventLog, LoggedEvent } from "./event-log.js";
import { SseStream } from "./sse-stream.js";

const HEADERS = {
  "content-type": "text/event-stream",
  "cache-control": "no-store, no-transform",
  "transfer-encoding": "chunked",
  "x-accel-buffering": "no",
};

/** One client's connection, which follows the log of one run after another. */
export class EventResponse {
  /** Aborts when the connection is over. */
  readonly closed = new AbortController();
  private readonly stream: SseStream;
  private log: EventLog | undefined;
  private unsubscribe = noop;

  /** `onDisconnect` is called if the client leaves or stalls before the end. */
  constructor({ signal }: Request, stallMs: number, onDisconnect: () => void = noop) {
    const destroy = (): void => this.stream.destroy();
    this.stream = new SseStream(stallMs, {
      onRead: () => this.log?.wake(),
      onClose: (isPremature) => {
        signal.removeEventListener("abort", destroy);
        this.unsubscribe();
        this.closed.abort(null);
        if (isPremature) onDisconnect();
      },
    });
    if (signal.aborted) destroy();
    else signal.addEventListener("abort", destroy);
  }

  /** Sends the events of a log that are wanted. Resolves at the end of the log, or of the connection. */
  follow(log: EventLog, lastEventId: number, isWanted: (event: LoggedEvent) => boolean): Promise<void> {
    const { stream } = this;
    if (this.closed.signal.aborted) return Promise.resolve();
    return new Promise((resolve) => {
      const listener = {
        get needsDrain() {
          return stream.needsDrain;
        },
        onEvent: (event: LoggedEvent) => isWanted(event) && stream.write(event.text),
        onEnd: resolve,
      };
      const unsubscribe = log.subscribe(listener, lastEventId);
      this.log = log;
      this.unsubscribe = () => resolve(unsubscribe());
    });
  }

  /** Sends a comment. Some hosts hold back a response's headers until its body begins. */
  open(): void {
    this.stream.write(": open\n\n");
  }

  /** Ends the connection, once the client has read all. */
  end(): void {
    this.stream.end();
  }

  toResponse(headers?: Record<string, string>): Response {
    return new Response(this.stream.body, { headers: { ...HEADERS, ...headers } });
  }
}
