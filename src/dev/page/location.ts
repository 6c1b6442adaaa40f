import { Store } from "./store.js";

/** What the page shows. It lives in the address, so that reloads, links and the back button keep it. */
export interface PageLocation {
  readonly graph?: string | undefined;
  readonly thread?: string | undefined;
  /** Without one, the page follows the latest step. */
  readonly step?: string | undefined;
}

const readLocation = (): PageLocation =>
  Object.fromEntries([...new URLSearchParams(location.hash.slice(1))].filter(([, value]) => value !== ""));

export const place = new Store(readLocation());
addEventListener("hashchange", () => place.set(readLocation()));

/** Going from step to step leaves no entry in the browser's history. */
export function navigate(next: PageLocation): void {
  const isSameThread = next.graph === place.value.graph && next.thread === place.value.thread;
  const hash = `#${new URLSearchParams(Object.entries(next).filter(([, value]) => value !== undefined))}`;
  place.set(next);
  try {
    history[isSameThread ? "replaceState" : "pushState"](null, "", hash);
  } catch {
    // Browsers limit how often the address may change, and a key that is held down goes beyond that.
  }
}
