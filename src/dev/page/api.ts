/** The address of a graph, or of something within it. Names go in the query, where any text is safe. */
export function toUrl(route: string, query: Record<string, string | number | boolean | undefined> = {}): string {
  const given = Object.entries(query).flatMap(([name, value]) => (value === undefined ? [] : [[name, String(value)]]));
  return `/inspector/${route}?${new URLSearchParams(given)}`;
}

/** Fetches JSON. A response that is not OK is thrown, with the server's message. */
export async function fetchJson<T>(url: string, init?: RequestInit): Promise<T> {
  const response = await fetch(url, init);
  const body = await response.json();
  if (!response.ok) throw new Error(body.message);
  return body;
}

export function post(url: string, body: object = {}): Promise<unknown> {
  return fetchJson(url, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });
}
