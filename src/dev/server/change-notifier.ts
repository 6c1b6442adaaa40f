import type { MiddlewareHandler } from "hono";
import { sendToSupervisor } from "./ipc.js";

/** The shortest time between two "changed" events. */
const INTERVAL_MS = 60;
/** Pages read threads in the process that runs them. After each read, runs get this many times as long. */
const IDLE_FACTOR = 4;
/** One slow read, such as a first search, must not hold back the news for long. */
const MAX_IDLE_MS = 1_500;

/** Tells the pages that a thread may have changed, but no more often than the runs can afford their reads. */
export class ChangeNotifier {
  private quietUntil = 0;
  private timer: NodeJS.Timeout | undefined;

  readonly notify = (): void => {
    this.timer ??= setTimeout(() => {
      this.timer = undefined;
      if (performance.now() < this.quietUntil) this.notify();
      else sendToSupervisor({ stepgraph: "changed" });
    }, INTERVAL_MS);
  };

  /** Times a page's read, and delays the next event in proportion. */
  readonly throttle: MiddlewareHandler = async (_, next) => {
    const start = performance.now();
    await next();
    const end = performance.now();
    this.quietUntil = Math.max(this.quietUntil, end + Math.min(IDLE_FACTOR * (end - start), MAX_IDLE_MS));
  };
}
