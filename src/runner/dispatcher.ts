// Finds the threads that are due, and gives each a slot.
//
// One query lists those that are due or will be within the next poll, so a sleep ends on time. What this process itself
// posts is announced, and polled for at once. So the interval only delays what another process has posted.
import { noop } from "../core/promise.js";
import { unrefTimer, yieldToEventLoop } from "../core/timers.js";
import type { RunQueue } from "../integration/index.js";
import type { Drain } from "./drain.js";

/** The time between two polls: just after there was work, and when there is none. */
const [BUSY_POLL_MS, IDLE_POLL_MS] = [250, 1_000];
const MAX_PAGE = 1_000;

/** What a dispatcher hands out. */
export interface WorkSource {
  readonly queue: RunQueue;
  /** The graphs and schedules whose threads it takes. */
  readonly names: readonly string[];
  /** Claims a thread, and does what is due. It throws only if storage fails. */
  work(name: string, threadId: string): Promise<void>;
}

/** Hands due threads to their sources, so many at a time. */
export class Dispatcher {
  private readonly jobs = new Set<Promise<void>>();
  /** For each source, the threads that are at work. */
  private readonly active: Map<WorkSource, Set<string>>;
  /** Counts what calls for a poll: a job that has ended, or a thread that has been announced. */
  private changes = 0;
  private readonly sleepers = new Set<() => void>();

  constructor(
    sources: readonly WorkSource[],
    private slots: number,
    private readonly drain: Drain,
  ) {
    this.active = new Map(sources.map((source) => [source, new Set()]));
    drain.onAbort(() => this.wake());
  }

  /** Works until it is drained. Each poll waits for `prepare`. With `unref`, its timers do not keep the process alive. */
  async run(prepare: () => Promise<void>, onError: (error: unknown) => void, unref: boolean): Promise<void> {
    const stops = [...this.active.keys()].map(({ queue }) =>
      queue.onDue((dueInMs) => dueInMs <= IDLE_POLL_MS && this.wake()),
    );
    // Its slot stays taken for a while, so that a database which refuses every claim is not asked in a tight loop.
    const onJobError = async (error: unknown): Promise<void> => {
      onError(error);
      for (const until = Date.now() + IDLE_POLL_MS; Date.now() < until && !this.drain.aborted; )
        await this.sleep(until - Date.now(), unref);
    };
    for (let intervalMs = IDLE_POLL_MS; !this.drain.aborted; ) {
      const [{ changes }, start] = [this, performance.now()];
      const polling = prepare().then(() => this.poll(IDLE_POLL_MS, onJobError));
      const { started = 0, nextInMs = Infinity } = (await polling.catch(onError)) ?? {};
      if (started > 0) intervalMs = BUSY_POLL_MS;
      const waitMs = Math.min(Math.max(Math.ceil(start + intervalMs - performance.now()), 0), nextInMs);
      if (changes === this.changes && (await this.sleep(waitMs, unref)))
        intervalMs = Math.min(intervalMs * 2, IDLE_POLL_MS);
      // The jobs that end in one turn of the event loop share a poll.
      await yieldToEventLoop();
    }
    for (const stop of stops) stop();
    await this.waitForJobs();
  }

  /** Works until nothing is due. What falls due long after it began is left, or a run that keeps waking would never let it end. */
  async tick(): Promise<void> {
    const [start, failures]: [number, unknown[]] = [performance.now(), []];
    const onError = (error: unknown): void => void failures.push(error);
    while (!this.drain.aborted && failures.length === 0) {
      const { changes } = this;
      await this.poll(Math.min(start + IDLE_POLL_MS - performance.now(), 0), onError).catch(onError);
      if (changes === this.changes && this.jobs.size === 0) break;
      // The jobs may be another request's, and Cloudflare Workers end a request that waits with no timer of its own.
      while (changes === this.changes) await this.sleep(IDLE_POLL_MS, false);
      await yieldToEventLoop();
    }
    await this.waitForJobs();
    if (failures.length > 0) throw failures[0];
  }

  /** Counts work that began without a poll. It must not reject. */
  add(work: Promise<void>): void {
    const job: Promise<void> = work.then(() => {
      this.jobs.delete(job);
      this.wake();
    });
    this.jobs.add(job);
  }

  /** Has one more slot while a job waits for another run, which may need it. */
  withSpareSlot<T>(waiting: Promise<T>): Promise<T> {
    this.slots++;
    this.wake();
    return waiting.finally(() => this.slots--);
  }

  /** Resolves once no job is at work. */
  async waitForJobs(): Promise<void> {
    while (this.jobs.size > 0) await Promise.all(this.jobs);
  }

  /** Starts the due threads for which there are slots, and says when the next is due. */
  private async poll(
    withinMs: number,
    onError: (error: unknown) => Promise<void> | void,
  ): Promise<{ started: number; nextInMs: number }> {
    let [started, nextInMs] = [0, Infinity];
    if (this.jobs.size >= this.slots) return { started, nextInMs };
    const pages = [...this.active].map(async ([source, active]) => {
      // A thread whose claim is on its way is listed again.
      const limit = Math.min(this.slots - this.jobs.size + active.size, MAX_PAGE);
      const due = await source.queue.findDue({ graphs: source.names, withinMs, limit });
      return due.map((thread) => ({ ...thread, source, active }));
    });
    const due = (await Promise.all(pages)).flat().sort((a, b) => a.dueInMs - b.dueInMs);
    for (const { threadId, graph, dueInMs, source, active } of due) {
      if (this.drain.aborted || this.jobs.size >= this.slots) break;
      if (dueInMs > 0) nextInMs = Math.min(nextInMs, dueInMs);
      if (dueInMs > 0 || active.has(threadId)) continue;
      active.add(threadId);
      started++;
      this.add(
        source
          .work(graph, threadId)
          .catch(onError)
          .then(() => void active.delete(threadId)),
      );
    }
    return { started, nextInMs: started === MAX_PAGE ? 0 : nextInMs };
  }

  private wake(): void {
    this.changes++;
    for (const wake of this.sleepers) wake();
    this.sleepers.clear();
  }

  /** Waits for a time or for a change, and tells whether the time was up. */
  private sleep(ms: number, unref: boolean): Promise<boolean> {
    let [wake, timer]: [() => void, ReturnType<typeof setTimeout>?] = [noop];
    return new Promise<boolean>((resolve) => {
      wake = () => resolve(false);
      this.sleepers.add(wake);
      timer = setTimeout(resolve, ms, true);
      if (unref) unrefTimer(timer);
    }).finally(() => {
      this.sleepers.delete(wake);
      clearTimeout(timer);
    });
  }
}
