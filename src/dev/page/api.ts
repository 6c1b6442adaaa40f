import { getMessage } from "../../core/errors.js";
import type { RefusalView } from "../protocol.js";

/** The server, or the page itself, has turned something down. */
export class RefusedError extends Error {
  constructor(readonly view: RefusalView) {
    super(view.message);
  }
}

/** Ends the requests that are under way. */
let pending = new AbortController();

/** The address of a graph, or of something within it. Names go in the query, where any text is safe. */
export function toUrl(route: string, query: Record<string, string | number | boolean | undefined> = {}): string {
  const given = Object.entries(query).flatMap(([name, value]) => (value === undefined ? [] : [[name, String(value)]]));
  return `/inspector/${route}?${new URLSearchParams(given)}`;
}

/** Fetches JSON. A response that is not OK is thrown. */
export async function fetchJson<T>(url: string, init: RequestInit = {}): Promise<T> {
  const signal = init.signal ? AbortSignal.any([init.signal, pending.signal]) : pending.signal;
  const response = await fetch(url, { ...init, signal }).catch(() => {
    throw new Error("The connection to stepgraph dev was cut before it answered. Check that it still runs.");
  });
  const body = await response.json();
  if (!response.ok) throw new RefusedError(body);
  return body;
}

export function post(url: string, body: object = {}): Promise<unknown> {
  return fetchJson(url, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });
}

/** Has the file loaded again, in a new process. */
export function restart(): void {
  // Requests that wait for a busy process may hold all of the browser's few connections.
  pending.abort();
  pending = new AbortController();
  // If it does not arrive, the page already says that it is disconnected.
  post(toUrl("reload")).catch(() => {});
}

export function toRefusal(thrown: unknown): RefusalView {
  return thrown instanceof RefusedError ? thrown.view : { message: getMessage(thrown) };
}
