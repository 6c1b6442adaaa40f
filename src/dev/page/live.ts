import { useEffect, useRef, useState } from "preact/hooks";
import type { RefusalView } from "../protocol.js";
import { toRefusal } from "./api.js";
import { connection, threadChanges } from "./connection.js";

export interface LoadState<T> {
  /** The last that was loaded. */
  readonly value?: T | undefined;
  readonly error?: RefusalView | undefined;
}

/**
 * Loads something, and again after each change: one load at a time, however fast changes come. `key` says what it is.
 * What was loaded under another key is given only as `stale`, and without a key nothing is loaded.
 */
export function useLive<T>(
  key: string | undefined,
  source: (last: T | undefined, signal: AbortSignal) => Promise<T>,
  changes = threadChanges,
): LoadState<T> & { readonly stale?: T | undefined } {
  const [loaded, setLoaded] = useState<LoadState<T> & { key?: string }>({});
  useEffect(() => {
    if (key === undefined) return;
    const gone = new AbortController();
    let last: T | undefined;
    let [busy, stale] = [false, false];
    const refresh = async (): Promise<void> => {
      stale = true;
      if (busy) return;
      for (busy = true; stale && !gone.signal.aborted; ) {
        stale = false;
        let error: RefusalView | undefined;
        try {
          last = await source(last, gone.signal);
        } catch (thrown) {
          error = toLoadError(thrown);
        }
        if (!gone.signal.aborted) setLoaded({ key, value: last, error });
      }
      busy = false;
    };
    gone.signal.addEventListener("abort", changes.listen(refresh));
    refresh();
    return () => gone.abort();
  }, [key]);
  return loaded.key === key ? loaded : { stale: loaded.value };
}

/** Loads something whenever its inputs change. One load runs at a time, and the last value stays until the next. */
export function useLatest<T>(inputs: unknown[], load: () => Promise<T>): LoadState<T> {
  const [loaded, setLoaded] = useState<LoadState<T>>({});
  const queue = useRef<Promise<unknown>>(Promise.resolve());
  useEffect(() => {
    let current = true;
    queue.current = queue.current
      .then(async () => current && setLoaded({ value: await load() }))
      .catch((thrown) => setLoaded((old) => ({ ...old, error: toLoadError(thrown) })));
    return () => {
      current = false;
    };
  }, inputs);
  return loaded;
}

/** A load that a reload has cut is made again, and the page's header already says what is going on. */
function toLoadError(thrown: unknown): RefusalView | undefined {
  return connection.value.state === "ready" ? toRefusal(thrown) : undefined;
}
