// Works out from a thread's document when a runner is to take it up.
import { isSettled, type ThreadRecord } from "../format/records.js";
import { locateRoot } from "../format/visit.js";
import type { Wake } from "../log/thread-queue.js";
import { wake } from "../thread/answers.js";
import { findWakeTime, listMailNames, listWaits } from "./waits.js";

/** The names of the messages for runners. Those of mail cannot start with `~`. */
export const REQUEST = {
  /** A run with new input. It waits until the turn before it has ended. */
  turn: "~turn",
  /** A run that may follow a pause: one with a Command or `null`, a fork, or input that is to replace the pause. */
  call: "~call",
  cancel: "~cancel",
} as const;

/** The id of the message that asks for a run to be cancelled. */
export function toCancelId(runId: string): string {
  return `${runId}/cancel`;
}

const ROOT = locateRoot(undefined);

/** Whether a thread that nobody holds was left in the middle of a run: its process died, or a runner handed it on. */
export function isUnfinished(thread: ThreadRecord): boolean {
  const { status, origin } = thread;
  if (!origin) return false;
  return status === "pending" ? origin.resumes !== false : status === "paused" && !!origin.resumes && canRun(thread);
}

/** Whether a paused thread has a task that waits for nothing. */
export function canRun(thread: ThreadRecord): boolean {
  const { breakpoint, tasks = [] } = wake(thread, ROOT, {});
  return !breakpoint && tasks.some((task) => !isSettled(task) && task.state !== "paused");
}

/** When a thread is due, as its document stands. A failed or cancelled run is never woken, nor is one that was edited since. */
export function toWake(thread: ThreadRecord, now: number): Wake {
  const graph = thread.origin?.graph;
  if (isUnfinished(thread)) return toRunningWake(graph, now);
  if (thread.status === "paused") {
    const waits = thread.origin?.resumes === false ? [] : listWaits(thread, ROOT);
    const names = new Set(waits.flatMap(({ question }) => listMailNames(question)));
    return { graph, at: findWakeTime(waits), awaits: [REQUEST.call, REQUEST.cancel, ...names] };
  }
  return {};
}

/** A thread is due all through a run, and its lease keeps the runners away. So its steps need not change the time. */
export function toRunningWake(graph: string | undefined, now: number): Wake {
  return { graph, at: now, awaits: [REQUEST.cancel] };
}
