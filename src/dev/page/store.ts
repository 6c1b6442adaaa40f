import { useLayoutEffect, useState } from "preact/hooks";

/** A value that outlives the components which show it. */
export class Store<T> {
  private readonly listeners = new Set<() => void>();

  constructor(public value: T) {}

  set(value: T): void {
    this.value = value;
    for (const listener of this.listeners) listener();
  }

  /** Returns the way to stop listening. */
  listen(listener: () => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }
}

/** A store's value. The component renders again when it changes. */
export function useStore<T>(store: Store<T>): T {
  const [, render] = useState({});
  useLayoutEffect(() => store.listen(() => render({})), [store]);
  return store.value;
}

const saved = new Map<string, Store<unknown>>();

/** A value that the browser keeps across reloads: by default for this tab, and only as long as it is open. */
export function getSaved<T>(name: readonly unknown[], storage = sessionStorage): Store<T | undefined> {
  const key = JSON.stringify(["stepgraph", ...name]);
  const store = saved.get(key) ?? new Store<unknown>(JSON.parse(storage.getItem(key) ?? "null") ?? undefined);
  if (!saved.has(key)) store.listen(() => save(storage, key, store.value));
  saved.set(key, store);
  return store as Store<T | undefined>;
}

function save(storage: Storage, key: string, value: unknown): void {
  storage.removeItem(key);
  try {
    if (value !== undefined) storage.setItem(key, JSON.stringify(value));
  } catch {
    // It is too large for the storage, and lasts until the page is reloaded.
  }
}
