// A thread's waits go by its back end's clock. So time is skipped by putting a log in between that adds an offset to
// what the back end says, whichever that is, and no timer of the process is touched.
import type { AnyCheckpointer } from "../../types/api/compile-options.js";
import type { AnyGraph } from "../../types/api/compiled.js";
import type { Time } from "../../types/api/waits.js";
import { checkOption } from "../core/errors.js";
import { andThen } from "../core/promise.js";
import type { ThreadLog } from "../durable/log/thread-log.js";
import type { ThreadManager } from "../durable/log/thread-manager.js";
import { parseTime } from "../durable/waiting/time.js";
import { requireThreads } from "../graph/compiled.js";

/** The time of a checkpointer's sleeps, deadlines, delayed runs and schedules. It runs on as usual, and can jump ahead. */
export interface MockClock {
  now(this: void): Date;
  /** Skips so much time, or up to a `Date`. What falls due goes on with the next `invoke(null)` or `runner.tick()`. */
  advance(this: void, time: Time): void;
  /** Gives the checkpointer its own clock back. */
  restore(this: void): void;
}

/** A run rounds the time that it reads. Each jump is this much longer, so that one of "3d" always ends a sleep of "3d". */
const ROUNDING_MS = 2;

const clocks = new WeakMap<ThreadManager, MockClock>();

/**
 * Takes over the clock of a checkpointer, or of a graph's, for all the graphs and runners that use it in this process.
 *
 * @example
 * const clock = mockClock(graph);
 * await graph.invoke({ user: "ada" }, { threadId }); // sleeps for three days
 * clock.advance("3d");
 * await graph.invoke(null, { threadId });
 */
export function mockClock(target: AnyGraph | AnyCheckpointer): MockClock {
  const { "~program": program, "~graphs": threads = program && requireThreads(program) } = Object(target);
  checkOption("The argument of mockClock", target ?? null, threads !== undefined, "a compiled graph or a checkpointer");
  const manager: ThreadManager = threads.manager;
  const clock = clocks.get(manager) ?? createClock(manager);
  clocks.set(manager, clock);
  return clock;
}

function createClock(manager: ThreadManager): MockClock {
  const { log } = manager;
  const real = { ...log, queue: log.queue && { ...log.queue } };
  // A runner keeps hold of the queue, so the methods are replaced in place.
  const install = ({ queue, acquire }: ThreadLog): void => {
    log.acquire = acquire;
    Object.assign(log.queue ?? {}, queue);
  };
  let offset = 0;
  install(shiftLog(real, () => offset));
  const clock: MockClock = {
    now: () => new Date(Date.now() + offset),
    advance(time) {
      const { at, delayMs } = parseTime("The time to advance by", time);
      offset += ROUNDING_MS + (at === undefined ? delayMs : Math.max(at - Date.now() - offset, 0));
      for (const listener of manager.dueListeners) listener(0);
    },
    restore() {
      if (clocks.get(manager) !== clock) return;
      offset = 0;
      install(real);
      clocks.delete(manager);
    },
  };
  return clock;
}

/** Leases stay on the real clock, so that a jump takes no thread from the run that has it. */
function shiftLog(log: ThreadLog, getOffset: () => number): ThreadLog {
  const { queue } = log;
  return {
    ...log,
    acquire: (lease) =>
      andThen(log.acquire(lease), (head) => head && { ...head, now: (head.now ?? Date.now()) + getOffset() }),
    queue: queue && {
      ...queue,
      post: (message, maxBacklog) => queue.post({ ...message, delayMs: message.delayMs + getOffset() }, maxBacklog),
      findDue(query) {
        const offset = getOffset();
        return andThen(queue.findDue({ ...query, withinMs: query.withinMs + offset }), (due) =>
          due.map((thread) => ({ ...thread, dueInMs: thread.dueInMs - offset })),
        );
      },
    },
  };
}
