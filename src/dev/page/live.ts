import { useEffect, useRef, useState } from "preact/hooks";
import type { ProjectView } from "../protocol.js";

/** Fires "changed" when a thread may have, and whenever the page may have missed an event. */
const threadEvents = new EventTarget();
/** A reload cuts the connection for about this long, at most. */
const RECONNECT_TIMEOUT_MS = 3_000;

export interface ServerConnection {
  readonly state: "loading" | "ready" | "lost";
  /** Stays while the file reloads. */
  readonly project?: ProjectView;
  /** The last one that had graphs, so that a broken save does not cost the page its forms. */
  readonly working?: ProjectView;
}

/** Follows the server's events while the page is visible. Hidden pages would use up the browser's few connections. */
export function useConnection(): ServerConnection {
  const [connection, setConnection] = useState<ServerConnection>({ state: "loading" });
  useEffect(() => {
    const update = (change: Partial<ServerConnection>): void => setConnection((old) => ({ ...old, ...change }));
    let source: EventSource | undefined;
    let timer: number | undefined;
    const connect = (): void => {
      source?.close();
      if (document.hidden) return;
      source = new EventSource("/inspector/events");
      source.addEventListener("changed", () => threadEvents.dispatchEvent(new Event("changed")));
      source.addEventListener("project", ({ data }) => {
        const project: ProjectView | null = JSON.parse(data);
        clearTimeout(timer);
        timer = undefined;
        update(
          project ? { state: "ready", project, ...(!project.problem && { working: project }) } : { state: "loading" },
        );
        if (project && !project.problem) threadEvents.dispatchEvent(new Event("changed"));
      });
      source.addEventListener("error", () => {
        if (timer !== undefined) return;
        update({ state: "loading" });
        timer = window.setTimeout(() => update({ state: "lost" }), RECONNECT_TIMEOUT_MS);
      });
    };
    document.addEventListener("visibilitychange", connect);
    connect();
  }, []);
  return connection;
}

export interface LoadState<T> {
  readonly value?: T | undefined;
  readonly error?: string | undefined;
}

/** Loads something, and again after each change: one load at a time, however fast changes come. */
export function useLive<T>(source: (last: T | undefined) => Promise<T>, inputs: unknown[]): LoadState<T> {
  const [loaded, setLoaded] = useState<LoadState<T>>({});
  useEffect(() => {
    const gone = new AbortController();
    let last: T | undefined;
    let busy = false;
    let stale = false;
    const load = async (): Promise<void> => {
      last = await source(last);
      if (!gone.signal.aborted) setLoaded({ value: last });
    };
    const refresh = async (): Promise<void> => {
      stale = true;
      if (busy) return;
      for (busy = true; stale && !gone.signal.aborted; ) {
        stale = false;
        await load().catch(({ message }) => gone.signal.aborted || setLoaded((old) => ({ ...old, error: message })));
      }
      busy = false;
    };
    threadEvents.addEventListener("changed", refresh, { signal: gone.signal });
    refresh();
    return () => gone.abort();
  }, inputs);
  return loaded;
}

/** Loads something whenever its inputs change. One load runs at a time, and the last value stays until the next. */
export function useLatest<T>(wanted: boolean, inputs: unknown[], load: () => Promise<T>): LoadState<T> {
  const [loaded, setLoaded] = useState<LoadState<T>>({});
  const queue = useRef<Promise<unknown>>(Promise.resolve());
  useEffect(() => {
    let current = wanted;
    queue.current = queue.current
      .then(async () => current && setLoaded({ value: await load() }))
      .catch(({ message }) => setLoaded((old) => ({ ...old, error: message })));
    return () => {
      current = false;
    };
  }, [wanted, ...inputs]);
  return loaded;
}
