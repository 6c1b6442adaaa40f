import { ChangeTracker } from "../delta/change-tracker.js";
import { toRecord } from "./record.js";
import type { ThreadManager } from "./thread-manager.js";

/** Which checkpoints `prune` removes. With both limits, one goes only if both allow it. A thread's latest always stays. */
export interface PruneOptions {
  /** Only in this thread. By default, in all. */
  readonly threadId?: string | undefined;
  /** Keep this many of each thread's newest checkpoints. */
  readonly keepLast?: number | undefined;
  /** Keep the checkpoints that are younger than this. */
  readonly olderThanMs?: number | undefined;
}

/** Writes the oldest checkpoint that is kept as a whole document, so that no record before it is needed. */
export async function pruneThread(
  threads: ThreadManager,
  threadId: string,
  { keepLast = 1, olderThanMs }: PruneOptions,
): Promise<void> {
  const head = await threads.loadLatest(threadId);
  if (!head) return;
  const reader = threads.createReader(threadId);
  const oldestTime = olderThanMs === undefined ? Infinity : Date.now() - olderThanMs;
  let [kept, oldest] = [0, 0];
  for await (const { mark } of reader.listCheckpoints(head)) {
    if (!mark) return;
    if (kept++ < keepLast || mark[2] > oldestTime) {
      oldest = mark[0];
      continue;
    }
    const [entry] = await reader.readEntries(oldest, oldest);
    const { document } = (await reader.load(oldest)) ?? {};
    if (!entry || !document) return;
    const whole = toRecord({ ...entry, base: oldest, edits: ChangeTracker.createFullPatches(document) });
    return threads.log.truncate(threadId, entry.record, whole.text);
  }
}
