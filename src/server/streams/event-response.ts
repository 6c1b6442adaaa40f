import { noop } from "../../core/promise.js";
import type { ErrorBody } from "../errors.js";
import { toJson } from "../json.js";
import type { GraphService } from "../service.js";
import type { EventLog, LoggedEvent } from "./event-log.js";
import type { Feed } from "./feed.js";
import { SseStream } from "./sse-stream.js";

const HEADERS = {
  "content-type": "text/event-stream",
  "cache-control": "no-store, no-transform",
  "transfer-encoding": "chunked",
  "x-accel-buffering": "no",
};

/** One client's connection, which follows one feed after another. */
export class EventResponse {
  private readonly closed = new AbortController();
  private readonly stream: SseStream;
  private log: EventLog | undefined;
  private unfollow = noop;
  private ignoreDrain = noop;
  private isEnding = false;

  /** `onDisconnect` is called if the client leaves or stalls before the end. */
  constructor(
    private readonly service: GraphService,
    { signal }: Request,
    onDisconnect: () => void = noop,
  ) {
    const destroy = (): void => this.stream.destroy();
    this.stream = new SseStream(service.settings.stallMs, {
      onRead: () => this.log?.wake(),
      onClose: () => {
        signal.removeEventListener("abort", destroy);
        const isPremature = !this.isEnding;
        this.stopFollowing();
        if (isPremature) onDisconnect();
      },
    });
    if (signal.aborted) destroy();
    else signal.addEventListener("abort", destroy);
  }

  /** Aborts once nothing more is to be sent. */
  get signal(): AbortSignal {
    return this.closed.signal;
  }

  /** Says how to let go of the client once the server has been drained. */
  onDrained(letGo: () => void): void {
    if (!this.isEnding) this.ignoreDrain = this.service.onDrained(letGo);
  }

  /** Sends the events of a feed that are wanted. Resolves at the end of the feed, or of the connection. */
  follow(feed: Feed, lastEventId: number, isWanted: (event: LoggedEvent) => boolean): Promise<void> {
    const { stream } = this;
    if (this.isEnding) return Promise.resolve();
    return new Promise((resolve) => {
      const detach = this.service.feeds.attach(feed);
      const listener = {
        get needsDrain() {
          return stream.needsDrain;
        },
        onEvent: (event: LoggedEvent) => isWanted(event) && stream.write(event.text),
        onEnd: () => resolve(detach()),
      };
      const unsubscribe = feed.log.subscribe(listener, lastEventId);
      this.log = feed.log;
      this.unfollow = () => {
        unsubscribe();
        listener.onEnd();
      };
    });
  }

  /** Sends a comment. Some hosts hold back a response's headers until its body begins. */
  open(): void {
    this.stream.write(": open\n\n");
  }

  /** Ends the connection, once the client has read all. */
  end(): void {
    this.stopFollowing();
    this.stream.end();
  }

  /** The same, with a last event. */
  endWithError(error: ErrorBody): void {
    if (!this.isEnding) this.stream.write(`event: error\ndata: ${toJson(error)}\n\n`);
    this.end();
  }

  /** The same, in a way that the client takes for a broken connection. */
  breakOff(): void {
    if (this.isEnding) return;
    this.stopFollowing();
    this.stream.end(new Error("The server has been drained, so a client has to rejoin its run on another."));
  }

  toResponse(headers?: Record<string, string>): Response {
    return new Response(this.stream.body, { headers: { ...HEADERS, ...headers } });
  }

  private stopFollowing(): void {
    this.isEnding = true;
    this.unfollow();
    this.ignoreDrain();
    this.closed.abort(null);
  }
}
