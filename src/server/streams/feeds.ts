// Clients follow a run through a feed in their own server, wherever the run is. While this process runs the graph, the
// run fills the feed. At any other time a follower does: it copies the events from the server that has the run, and
// makes the last ones from what is stored. So a client notices neither a queue, nor a run that moves to another server.
import { Lru } from "../../core/lru.js";
import { noop } from "../../core/promise.js";
import type { Permissions } from "../options.js";
import type { ServedRun } from "../runs/served-run.js";
import type { ClientView } from "../view.js";
import { Feed } from "./feed.js";
import type { RecordedMode } from "./modes.js";

/** How many feeds that nobody follows are kept, and how many characters of them. */
const MAX_IDLE_FEEDS = 10_000;
const MAX_IDLE_CHARACTERS = 32 * 2 ** 20;
/** Ends the key of a run that has no thread. */
const UNSTORED = " unstored";

/** Fills a feed until its run stops, or until the signal aborts. It never rejects. */
export type Follower = (feed: Feed, signal: AbortSignal) => Promise<void>;

/** The feeds of one handler. */
export class Feeds {
  /** Those that a run or a client is using. */
  private readonly active = new Map<string, Feed>();
  private readonly idle = new Lru<Feed>(MAX_IDLE_FEEDS, MAX_IDLE_CHARACTERS);
  private readonly localRuns = new Map<string, Feed>();

  constructor(private readonly follow: Follower) {}

  /** Resolves once the runs that have no thread have ended. No other server could take them. */
  async waitForUnstored(): Promise<void> {
    await Promise.all([...this.localRuns.values()].map((feed) => isUnstored(feed) && feed.result));
  }

  isRunningHere(runId: string): boolean {
    return this.localRuns.has(runId);
  }

  /** The feed of a run that has no thread. Nothing else is left of such a run. */
  findUnstored(runId: string): Feed | undefined {
    return this.find(runId + UNSTORED);
  }

  /** Makes that feed. */
  openUnstored(run: ServedRun): Feed {
    return this.add(new Feed(run.runId + UNSTORED, run, run.assistant.view, run.details?.modes ?? []));
  }

  /** The feed of a stored run. With other `modes` than it records, or another view, it has only the run's start and end. */
  open(run: ServedRun, view: ClientView = run.assistant.view, modes: readonly RecordedMode[] = getModes(run)): Feed {
    const key = toFeedKey(run.runId, view.allow, modes);
    const known = this.find(key);
    return known && !known.isBehind(run) ? known : this.add(new Feed(key, run, view, modes));
  }

  /** Counts a client of a feed. Gives the way to count it out. */
  attach(feed: Feed): () => void {
    feed.clients++;
    this.update(feed);
    let detach = (): void => {
      detach = noop;
      feed.clients--;
      this.update(feed);
    };
    return () => detach();
  }

  /** Notes that this process has begun to run a feed's graph, or has stopped. */
  setLocal(feed: Feed, isLocal: boolean): void {
    feed.isLocal = isLocal;
    if (isLocal) this.localRuns.set(feed.run.runId, feed);
    else if (this.localRuns.get(feed.run.runId) === feed) this.localRuns.delete(feed.run.runId);
    this.update(feed);
  }

  /** Forgets the feed of a run that was refused. */
  delete({ key }: Feed): void {
    this.active.delete(key);
    this.idle.delete(key);
  }

  private find(key: string): Feed | undefined {
    return this.active.get(key) ?? this.idle.get(key);
  }

  private add(feed: Feed): Feed {
    this.active.delete(feed.key);
    this.idle.set(feed.key, feed, 0);
    return feed;
  }

  private update(feed: Feed): void {
    const needsFollower = feed.clients > 0 && !feed.isLocal && !feed.stop;
    if (needsFollower && !feed.following) {
      feed.following = new AbortController();
      void this.follow(feed, feed.following.signal);
    } else if (!needsFollower) {
      feed.following?.abort();
      feed.following = undefined;
    }
    if (this.find(feed.key) !== feed) return;
    this.delete(feed);
    if (feed.isLocal || feed.clients > 0) this.active.set(feed.key, feed);
    else if (feed.log.isResumable || isUnstored(feed)) this.idle.set(feed.key, feed, feed.size);
  }
}

function isUnstored({ key }: Feed): boolean {
  return key.endsWith(UNSTORED);
}

/** The modes that a run records. One that the application started has its last values to show. */
export function getModes({ details }: ServedRun): readonly RecordedMode[] {
  return details?.modes ?? ["values"];
}

/** Feeds with one key have the same events, in every handler. */
export function toFeedKey(runId: string, { state, tokens, errors }: Permissions, modes: readonly string[]): string {
  return `${runId} ${+state}${+tokens}${+errors} ${modes}`;
}
