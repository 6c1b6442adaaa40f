/**
 * Tells a runner's parts that it is shutting down. It is no `AbortController`, which Cloudflare Workers tie to the request
 * that made it, and refuse to make outside any.
 */
export class Drain {
  aborted = false;
  private readonly listeners: (() => void)[] = [];

  /** Calls back when the shutdown begins. */
  onAbort(listener: () => void): void {
    this.listeners.push(listener);
  }

  abort(): void {
    this.aborted = true;
    for (const listener of this.listeners.splice(0)) listener();
  }
}
