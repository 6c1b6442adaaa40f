import type { Context, MiddlewareHandler } from "hono";
import { type SSEStreamingApi, streamSSE } from "hono/streaming";
import type { ProjectView } from "../protocol.js";

/** The shortest time between two "changed" events. */
const INTERVAL_MS = 60;
/** Pages read threads in the process that runs them. After each read, runs get this many times as long. */
const IDLE_FACTOR = 4;
const RECONNECT_MS = 150;

/** Sends server-sent events to the open pages: "project" when the file has loaded, and "changed" when a thread may have. */
export class Notifier {
  private readonly pages = new Set<SSEStreamingApi>();
  private project: ProjectView | undefined;
  private quietUntil = 0;
  private timer: NodeJS.Timeout | undefined;

  /** Responds with a stream of events, which lasts until the page disconnects. */
  subscribe(c: Context): Response {
    return streamSSE(c, async (page) => {
      const left = new Promise<void>((resolve) => page.onAbort(resolve));
      this.pages.add(page);
      await this.sendProject(page);
      await left;
      this.pages.delete(page);
    });
  }

  publish(project: ProjectView): void {
    this.project = project;
    for (const page of this.pages) this.sendProject(page);
  }

  readonly notifyChange = (): void => {
    this.timer ??= setTimeout(() => {
      this.timer = undefined;
      if (performance.now() < this.quietUntil) return this.notifyChange();
      for (const page of this.pages) page.writeSSE({ event: "changed", data: "{}" });
    }, INTERVAL_MS);
  };

  /** Times a page's read, and delays the next "changed" event in proportion. */
  readonly throttle: MiddlewareHandler = async (_, next) => {
    const start = performance.now();
    await next();
    const end = performance.now();
    this.quietUntil = Math.max(this.quietUntil, end + IDLE_FACTOR * (end - start));
  };

  private sendProject(page: SSEStreamingApi): Promise<void> {
    return page.writeSSE({ event: "project", data: JSON.stringify(this.project ?? null), retry: RECONNECT_MS });
  }
}
