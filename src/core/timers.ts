// Taken at load, so that a test's fake timers cannot stall the loop.
const clock = performance;
const { setTimeout: later, clearTimeout: clear } = globalThis;
// Next.js's edge runtime has a `setImmediate` that only throws, and its build warns of code that names it.
const immediately = "EdgeRuntime" in globalThis ? undefined : Reflect.get(globalThis, "setImmediate");

/** Calls back once timers and I/O have had their turn. */
export const defer: (callback: () => void) => unknown = immediately ?? ((callback) => later(callback));

/** Resolves once timers and I/O have had their turn. */
export function yieldToEventLoop(): Promise<void> {
  return new Promise((resolve) => defer(resolve));
}

/** `performance.now` on the real clock. */
export function now(): number {
  return clock.now();
}

/** `setTimeout` on the real clock. Returns the way to clear it. */
export function setRealTimeout(callback: () => void, ms: number): () => void {
  const timer = later(callback, ms);
  return () => clear(timer);
}

const SLICE_MS = 4;
/** When the event loop's present turn has lasted long enough. It is a number, so no request's promise outlives it. */
let due: number | undefined;
/** Reading the clock costs a thirtieth of a step, so a few reads are skipped while steps are instant. */
let [skips, lastRead] = [0, 0];

/** Something to wait for, once runs have kept the event loop to themselves for a few milliseconds. */
export function yieldIfDue(): Promise<void> | undefined {
  const isNewTurn = due === undefined;
  if (!isNewTurn && skips-- > 0) return undefined;
  const time = now();
  due ??= time + SLICE_MS;
  [skips, lastRead] = [time < due && time - lastRead < 0.02 ? 3 : 0, time];
  if (!isNewTurn && time < due) return undefined;
  const seen = due;
  const waiting = yieldToEventLoop().then(() => {
    if (due === seen) due = undefined;
  });
  return isNewTurn ? undefined : waiting;
}

/**
 * Whether it is time to commit, in a burst of so many tasks that began at `since`. A few tasks are committed one by one,
 * unless they are instant, and many every 2 ms.
 */
export function isSliceOver(since: number, tasks: number): boolean {
  return now() - since > Math.min(tasks / 100, 2);
}

/** A timer that does not keep the process alive. */
export function unrefTimer<Timer extends { unref?(): unknown } | number>(timer: Timer): Timer {
  if (typeof timer === "object") timer.unref?.();
  return timer;
}
