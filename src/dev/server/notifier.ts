import type { Context, MiddlewareHandler } from "hono";
import { type SSEStreamingApi, streamSSE } from "hono/streaming";
import type { ProjectView } from "../protocol.js";

/** However fast a run goes, pages hear of it this often. */
const INTERVAL_MS = 60;
/** Pages read threads in the process that runs them. After each read, runs get this many times as long. */
const REST = 4;
const RECONNECT_MS = 150;

/** Tells open pages how the file loaded, and when to look at their threads again. */
export class News {
  private readonly pages = new Set<SSEStreamingApi>();
  private project: ProjectView | undefined;
  private quietUntil = 0;
  private timer: NodeJS.Timeout | undefined;

  /** Keeps a page informed, until it leaves. */
  follow(c: Context): Response {
    return streamSSE(c, async (page) => {
      const left = new Promise<void>((resolve) => page.onAbort(resolve));
      this.pages.add(page);
      await this.greet(page);
      await left;
      this.pages.delete(page);
    });
  }

  publish(project: ProjectView): void {
    this.project = project;
    for (const page of this.pages) this.greet(page);
  }

  readonly changed = (): void => {
    this.timer ??= setTimeout(() => {
      this.timer = undefined;
      if (performance.now() < this.quietUntil) return this.changed();
      for (const page of this.pages) page.writeSSE({ event: "changed", data: "{}" });
    }, INTERVAL_MS);
  };

  /** Times a page's read, and holds the next news back by it. */
  readonly paced: MiddlewareHandler = async (_, next) => {
    const start = performance.now();
    await next();
    const end = performance.now();
    this.quietUntil = Math.max(this.quietUntil, end + REST * (end - start));
  };

  private greet(page: SSEStreamingApi): Promise<void> {
    return page.writeSSE({ event: "project", data: JSON.stringify(this.project ?? null), retry: RECONNECT_MS });
  }
}
