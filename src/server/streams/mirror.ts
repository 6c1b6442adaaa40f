// Carries a run's events to clients of another server, through the database. It does so only on request, so a run whose
// clients are all on its own server writes nothing:
//
//   server B has a client for run R, which is not running there     B writes the marker "wanted/R"
//   server A, which is running R, sees the marker at its next tick  A appends R's events to "log/R", at each tick
//   B reads "log/R" at each tick, into its own feed
//
// The last events of a run are never carried, since each server makes them from what is stored.
import { noop } from "../../core/promise.js";
import { type RunQueue, SCRATCH_PAGE } from "../../integration/index.js";
import { idle, sleep } from "../sleep.js";
import type { LoggedEvent } from "./event-log.js";
import type { Feed } from "./feed.js";

const TICK_MS = 150;
/** A marker is written again this often, and all that has not been written for so long is removed. */
const [RENEW_MS, KEEP_MS] = [20_000, 60_000];
/** How long a reader waits for the rest of the events, once the run has stopped. */
const LAST_EVENTS_MS = 2_000;
const MAX_MARKERS = 5_000;
const OWNER = "events";
const MARKERS = `${OWNER}/wanted`;

/** One tick's events, and whether they are the last before the run's outcome. */
type Piece = [events: LoggedEvent[], isLast: boolean];

interface Writer {
  unsent: LoggedEvent[];
  /** Present once someone has asked for the events. */
  unsubscribe: (() => void) | undefined;
  writing: Promise<void>;
}

interface Reader {
  count: number;
  markedAt: number;
  /** Whether any server has begun to write, and whether it has written all. */
  state: "silent" | "open" | "complete";
  reading: Promise<void>;
}

/** Both ends of that, for one checkpointer. A failure is reported, and costs events but never a run. */
export class Mirror {
  private readonly writers = new Map<Feed, Writer>();
  private readonly readers = new Map<Feed, Reader>();
  private isTicking = false;
  private sweepUntil = 0;

  constructor(
    private readonly queue: RunQueue,
    private readonly onError: (error: unknown) => void,
  ) {}

  /** Offers the events of a run of this process. Gives the way to stop, which is told whether the run has. */
  offer(feed: Feed): (isLast: boolean) => void {
    if (feed.log.modes.size === 0) return noop;
    const writer: Writer = { unsent: [], unsubscribe: undefined, writing: Promise.resolve() };
    this.writers.set(feed, writer);
    void this.keepTicking();
    return (isLast) => {
      this.writers.delete(feed);
      writer.unsubscribe?.();
      if (writer.unsubscribe) void this.write(feed, writer, isLast);
    };
  }

  /** Copies a run's events into a feed, until the signal aborts. Gives the way to fetch the rest once the run has stopped. */
  request(feed: Feed, signal: AbortSignal): () => Promise<boolean> {
    const reader: Reader = { count: 0, markedAt: 0, state: "silent", reading: Promise.resolve() };
    const stop = (): unknown => this.readers.get(feed) === reader && this.readers.delete(feed);
    this.readers.set(feed, reader);
    signal.addEventListener("abort", stop);
    void this.keepTicking();
    return async () => {
      stop();
      for (
        const deadline = Date.now() + LAST_EVENTS_MS;
        feed.log.hasListeners && !signal.aborted;
        await sleep(TICK_MS)
      ) {
        await this.read(feed, reader);
        if (reader.state !== "open" || Date.now() > deadline) break;
      }
      return reader.state === "complete";
    };
  }

  private async keepTicking(): Promise<void> {
    if (this.isTicking) return;
    this.isTicking = true;
    while (this.writers.size + this.readers.size > 0) {
      await idle(TICK_MS);
      await Promise.all([this.tickWriters().catch(this.onError), this.tickReaders().catch(this.onError)]);
    }
    this.isTicking = false;
  }

  private async tickWriters(): Promise<void> {
    const isOffering = [...this.writers.values()].some(({ unsubscribe }) => !unsubscribe);
    const wanted = new Set(isOffering ? await this.queue.scratch.list(MARKERS, MAX_MARKERS) : []);
    const writes = [...this.writers].map(([feed, writer]) => {
      if (!writer.unsubscribe && wanted.has(feed.key)) {
        const onEvent = (event: LoggedEvent): unknown => writer.unsent.push(event);
        writer.unsubscribe = feed.log.subscribe({ needsDrain: false, onEvent, onEnd: noop }, 0);
      }
      return writer.unsent.length > 0 && this.write(feed, writer, false);
    });
    await Promise.all(writes);
  }

  private async tickReaders(): Promise<void> {
    const followed = [...this.readers].filter(([feed]) => feed.log.hasListeners);
    const runs = await this.queue.findRuns(followed.map(([feed]) => feed.run.runId));
    const running = new Set(runs.flatMap(({ runId, status }) => (status === "running" ? runId : [])));
    const follow = async ([feed, reader]: [Feed, Reader]): Promise<void> => {
      if (Date.now() - reader.markedAt > RENEW_MS) {
        reader.markedAt = Date.now();
        this.sweepLater();
        await this.queue.scratch.write(`${MARKERS}/${feed.key}`, [""]);
      }
      await this.read(feed, reader);
    };
    await Promise.all(followed.filter(([feed]) => running.has(feed.run.runId) && !feed.isLocal).map(follow));
  }

  private write({ key }: Feed, writer: Writer, isLast: boolean): Promise<void> {
    const text = JSON.stringify([writer.unsent, isLast] satisfies Piece);
    writer.unsent = [];
    this.sweepLater();
    writer.writing = writer.writing.then(() => this.queue.scratch.write(toLogName(key), [text])).catch(this.onError);
    return writer.writing;
  }

  private read(feed: Feed, reader: Reader): Promise<void> {
    const readPages = async (): Promise<void> => {
      const pieces = await this.queue.scratch.read(toLogName(feed.key), reader.count);
      for (const text of feed.isLocal ? [] : pieces) {
        const [events, isLast]: Piece = JSON.parse(text);
        for (const event of events) feed.log.append(event);
        [reader.count, reader.state] = [reader.count + 1, isLast ? "complete" : "open"];
      }
      if (pieces.length === SCRATCH_PAGE && !feed.isLocal) await readPages();
    };
    reader.reading = reader.reading.then(readPages).catch((error) => {
      // The log of a run that was quiet for long has been removed, and starts anew.
      if (Object(error).code === "UNKNOWN_RUN") reader.count = 0;
      else this.onError(error);
    });
    return reader.reading;
  }

  /** Sweeps until the latest write is old enough to have gone. */
  private sweepLater(): void {
    const isSweeping = this.sweepUntil > 0;
    this.sweepUntil = Date.now() + KEEP_MS + RENEW_MS;
    const sweep = async (): Promise<void> => {
      while (Date.now() < this.sweepUntil) {
        await idle(KEEP_MS);
        await this.queue.scratch.sweep(KEEP_MS, OWNER).catch(noop);
      }
      this.sweepUntil = 0;
    };
    if (!isSweeping) void sweep();
  }
}

function toLogName(key: string): string {
  return `${OWNER}/log/${key}`;
}
