// Taken at load, so that a test's fake timers cannot stall the loop.
const clock = performance;
const { setImmediate: immediately, setTimeout: later } = globalThis;

/** Calls back once timers and I/O have had their turn. */
export const defer: (callback: () => void) => unknown = immediately ?? ((callback) => later(callback));

/** `setTimeout` on the real clock. */
export const setRealTimeout = (callback: () => void, ms: number): unknown => later(callback, ms);

const SLICE_MS = 4;
/** The event loop's present turn, as far as runs have seen it. */
let turn: { readonly due: number; readonly over: Promise<void> } | undefined;

/** Something to wait for, once runs have kept the event loop to themselves for a few milliseconds. */
export function yieldIfDue(): Promise<void> | undefined {
  if (turn) return clock.now() < turn.due ? undefined : turn.over;
  const over = new Promise<void>((resolve) => {
    defer(() => {
      turn = undefined;
      resolve();
    });
  });
  turn = { due: clock.now() + SLICE_MS, over };
  return undefined;
}

/** A timer that does not keep the process alive. */
export function unrefTimer<Timer>(timer: Timer): Timer {
  (timer as { unref?: () => void }).unref?.();
  return timer;
}
