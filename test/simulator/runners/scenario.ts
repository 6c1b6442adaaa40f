// Two runners serve a program on the threads "ann" and "bob", while callers and faults come at set times. Every time is
// a span, as `toMs` reads it.
import type { Optional, Setting } from "../scenario.js";

/** What is done to a thread. After `"poison"`, its next effect kills each process that tries it, until the run has stopped. */
export type CallKind = "start" | "deliver" | "answer" | "endWait" | "cancel" | "fail" | "poison";

/** What befalls a runner's process. After `"cut"`, it runs on without its database until it is replaced. */
type FaultKind = "kill" | "freeze" | "drain" | "cut";

/** Nothing waits for an event to end, so events overlap. */
export type Event = { readonly do: CallKind | FaultKind } & Optional<{
  /** The time since the event before. */
  gap: number;
  /** After that, it waits until just about the end of its thread's next wait. */
  nearDeadline: true;
  /** After that, it waits for so many storage requests and starts and ends of effects on its thread. */
  points: number;
  /** By default, "ann". */
  thread: "bob";
  /** The points are those of the schedule's next firing. */
  nearFiring: true;
  /**
   * The runner whose process makes the call, or has the fault. By default, a call comes from a process that serves no
   * runs, and a fault befalls the runner that last took a thread.
   */
  runner: 1 | 2;
  /** The delay of a start, or how long a runner is away. */
  span: number;
  /** The name of the mail. By default, "a". */
  name: "b";
  /** The call is made twice at once, from two processes. */
  twice: true;
  /** An answer is given by `invoke`, and is not queued. */
  direct: true;
  /** It ends all waits, and not one. */
  all: true;
  /** The fault befalls both runners. */
  both: true;
}>;

/** A schedule that both runners have. */
export type Schedule = Optional<{
  /** It fires every 20 seconds, and not every 5. */
  rare: true;
  /** Its runs share a thread. */
  shared: true;
  /** How long each of its runs sleeps. */
  span: number;
}>;

export type Scenario = Setting & { readonly events: readonly Event[] } & Optional<{
    schedule: Schedule;
    slots: number;
    /** The second runner calls `tick()` now and then, in place of `run()`. */
    ticks: true;
    /** The first turn of "bob" is begun by `invoke`, in a process that has no runner and may die. */
    invoked: "lives" | "dies";
  }>;
