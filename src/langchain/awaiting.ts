// Tells which attempt waits for the code that is running now. The async context cannot: a queue hands it on to its
// next job, whoever that belongs to. But V8's stack trace goes on through the functions that await this one:
//
//     the node's own call                   a job that has only inherited its context
//       at model.invoke                       at model.invoke
//       at async answer                       at async writeTitle
//       at async stepgraph:attempt:7
//
// The trace ends early at a callback, and other engines may have none. The answer is then nobody, which is the safe one.

const FRAME = "stepgraph:attempt:";
const FRAME_PATTERN = new RegExp(`${FRAME}(\\d+)`);
const MAX_FRAMES = 100;

/** Awaits work for the attempt with this number, in a frame that {@link traceAwaiter} knows. */
export function awaitAs<T>(attempt: number, work: () => Promise<T>): Promise<T> {
  return Object.defineProperty(async () => await work(), "name", { value: FRAME + attempt })();
}

/** Takes the trace now. The function that it gives, which costs more, reads the nearest attempt's number from it. */
export function traceAwaiter(): () => number | undefined {
  const limit: unknown = Reflect.get(Error, "stackTraceLimit");
  Reflect.set(Error, "stackTraceLimit", MAX_FRAMES);
  const trace = new Error();
  Reflect.set(Error, "stackTraceLimit", limit);
  return () => Number(FRAME_PATTERN.exec(String(trace.stack))?.[1]) || undefined;
}

/** The attempt that awaits the caller. It lets the microtasks run first, in which a new call's promises are linked. */
export async function findAwaiter(): Promise<number | undefined> {
  await new Promise<void>(afterMicrotasks);
  return traceAwaiter()();
}

/** A tick that a microtask asks for comes when no microtask is left, and before any timer or I/O. */
export function afterMicrotasks(callback: () => void): void {
  queueMicrotask(() => (globalThis.process?.nextTick ?? setTimeout)(callback));
}
