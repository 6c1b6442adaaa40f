import type { ServedRun } from "../runs/served-run.js";
import type { GraphService } from "../service.js";
import { isOnThread, type OwnedThread } from "../thread-store.js";
import type { Feed } from "./feed.js";
import { getModes } from "./feeds.js";

/**
 * The feeds of a thread's runs, each once the one before has been read: first that of its latest run, and then those of
 * all that begin or wake. It ends when the signal aborts, or the user loses the thread.
 */
export async function* followThread(
  service: GraphService,
  user: string,
  first: OwnedThread,
  signal: AbortSignal,
): AsyncGenerator<Feed> {
  const { threads, runs, feeds } = service;
  /** The runs that have been dealt with. One that was paused has its checkpoint here, since it may go on. */
  let seen: Map<string, string | undefined> | undefined;
  while (!signal.aborted) {
    const thread = await threads.find(user, first.id);
    if (!thread || !isOnThread(first.identity, thread)) return;
    // The wait begins before the runs are read, so that it misses nothing.
    const reading = new AbortController();
    const changed = service.getWatcher(thread).waitForChange(thread.info, AbortSignal.any([signal, reading.signal]));
    const begun = await threads
      .read(thread, async () => (await runs.list(thread)).filter(hasBegun).reverse().sort(byProgress))
      .catch((error) => {
        reading.abort();
        throw error;
      });
    seen ??= new Map(
      begun.slice(0, -1).map((run) => [run.runId, run.status === "paused" ? run.checkpointId : undefined]),
    );
    const known = seen;
    const next = begun.find(
      ({ runId, status, checkpointId }) =>
        !known.has(runId) || status === "running" || (known.get(runId) ?? checkpointId) !== checkpointId,
    );
    if (next) {
      reading.abort();
      const modes = getModes(next);
      const feed = feeds.open(next, next.assistant.view, modes.includes("thread") ? modes : ["thread"]);
      yield feed;
      known.set(next.runId, feed.stop?.checkpointId);
    }
    await changed;
  }
}

function hasBegun({ status, checkpointId, isStopping }: ServedRun): boolean {
  return status !== "queued" && (status !== "cancelled" || isStopping || checkpointId !== undefined);
}

/** In the order in which they stopped, with one that is at work last. */
function byProgress(a: ServedRun, b: ServedRun): number {
  const toTime = ({ stoppedAt }: ServedRun): number => stoppedAt?.getTime() ?? Number.MAX_SAFE_INTEGER;
  return toTime(a) - toTime(b);
}
