// Tells whether a node waits for the code that is running now. The async context cannot: a queue hands it on to its
// next job, whoever that belongs to. But V8's stack trace goes on through the functions that await this one:
//
//     the node's own call                   a job that has only inherited its context
//       at model.invoke                       at model.invoke
//       at async answer                       at async writeTitle
//       at async stepgraph:attempt
//
// The trace ends early at a callback, and other engines may have none. The answer is then no, which is the safe one.

const FRAME = "stepgraph:attempt";
const MAX_FRAMES = 100;

/** Awaits an attempt's work, in a frame that {@link traceAwaiters} knows. */
export async function awaitAttempt<T>(work: () => Promise<T>): Promise<T> {
  return await work();
}
// A minifier would change the name that it was declared with.
Object.defineProperty(awaitAttempt, "name", { value: FRAME });

/** Takes the trace now. The function that it gives, which costs more, tells whether an attempt awaited this code. */
export function traceAwaiters(): () => boolean {
  const limit: unknown = Reflect.get(Error, "stackTraceLimit");
  Reflect.set(Error, "stackTraceLimit", MAX_FRAMES);
  const trace = new Error();
  Reflect.set(Error, "stackTraceLimit", limit);
  return () => String(trace.stack).includes(FRAME);
}

/** Whether an attempt awaits the caller. It lets the microtasks run first, in which a new call's promises are linked. */
export async function isAwaited(): Promise<boolean> {
  await new Promise<void>(afterMicrotasks);
  return traceAwaiters()();
}

/** A tick that a microtask asks for comes when no microtask is left, and before any timer or I/O. */
export function afterMicrotasks(callback: () => void): void {
  queueMicrotask(() => (globalThis.process?.nextTick ?? setTimeout)(callback));
}
