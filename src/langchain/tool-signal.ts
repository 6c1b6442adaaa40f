// A run that is stopped keeps the result of a tool that never looked at its signal, so the tool does not run twice.
// But LangChain's `tool()` always looks: on an abort it drops the result, while the function goes on to its effect.
// So a tool gets a signal of its own, which follows the run's only once the tool's code has used it.
import type { Runtime } from "../index.js";

/** Calls `work` with such a signal. `isToolCode` tells whether the code that runs now is the tool's own. */
export async function withToolSignal<T>(
  runtime: Pick<Runtime, "signal">,
  isToolCode: () => boolean,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const controller = new AbortController();
  const { signal } = controller;
  let timer: ReturnType<typeof setTimeout> | undefined;
  const follow = (): void => {
    const outer = runtime.signal;
    if (outer.aborted) controller.abort(outer.reason);
    else outer.addEventListener("abort", () => controller.abort(outer.reason));
  };
  // It waits, since `tool()` looks once more after the function has returned.
  const noteUse = (): void => {
    if (!timer && isToolCode()) timer = setTimeout(follow);
  };
  for (const name of ["aborted", "addEventListener", "throwIfAborted"] as const) {
    const get = (): unknown => {
      noteUse();
      return Reflect.get(AbortSignal.prototype, name, signal);
    };
    Object.defineProperty(signal, name, { get });
  }
  try {
    return await work(signal);
  } finally {
    clearTimeout(timer);
  }
}
