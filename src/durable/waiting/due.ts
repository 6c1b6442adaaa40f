// Reads, without its lease, what a host with timers of its own has to know of one thread.
import { upgradeThread } from "../format/format-1.js";
import type { Threads } from "../thread/threads.js";
import { toWake } from "./wake.js";

/** When a thread is next due. */
export interface DueTime {
  readonly at: number;
  /** Changes whenever the thread is written, or the message that makes it due is taken. */
  readonly version: string;
}

/** Gives nothing for a thread that only a caller can move on. One that is being run is due. */
export async function findDueTime({ manager }: Threads, threadId: string): Promise<DueTime | undefined> {
  const loaded = await manager.loadLatest(threadId);
  const now = Date.now();
  const wake = toWake(upgradeThread(loaded?.document ?? {}), now);
  const next = await manager.log.queue?.findNext(threadId, wake.awaits);
  const at = Math.min(wake.at ?? Infinity, next ? (next.graph === undefined ? now : next.at) : Infinity);
  return at === Infinity ? undefined : { at, version: `${loaded?.seq} ${next?.id}` };
}

/** The `contextSeed` of a thread's latest turn, or of the turn that has this checkpoint. */
export async function readSeed(threads: Threads, threadId: string, checkpointId?: string): Promise<unknown> {
  const head = await threads.manager.loadLatest(threadId);
  const past =
    head && checkpointId && (await threads.manager.createReader(threadId).loadCheckpoint(head, checkpointId));
  const { origin } = upgradeThread(past || (head?.document ?? {}));
  return typeof origin?.seed === "object" ? threads.createCodec(threadId).decode(origin.seed[0]) : undefined;
}
