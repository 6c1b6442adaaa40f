import { type Fields, isPlainObject } from "../core/freeze.js";
import { compareCodePoints } from "../core/order.js";
import type { ThreadMetadata } from "../durable/log/thread-log.js";
import { invalid } from "./errors.js";
import { GRAPH } from "./thread-store.js";

/** Keeps what clients write apart from what the server and the application write. */
const PREFIX = "client:";
const MAX_CHARACTERS = 12_000;

/** A client's metadata, as it is stored: each value as JSON with sorted keys, so that a database can match it. */
export function tagsOf(metadata: Fields, existing: ThreadMetadata = {}): ThreadMetadata {
  const sorted = (_: string, value: unknown): unknown =>
    isPlainObject(value)
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => compareCodePoints(a, b)))
      : value;
  const tags = Object.entries(metadata).map(([key, value]) => [PREFIX + key, JSON.stringify(value, sorted)]);
  const stored: ThreadMetadata = Object.fromEntries(tags);
  if (JSON.stringify({ ...existing, ...stored }).length > MAX_CHARACTERS)
    throw invalid(`A thread's metadata must stay below ${MAX_CHARACTERS} characters.`);
  return stored;
}

/** What a client sees of a thread's metadata: what it wrote, and the graph. */
export function metadataOf(stored: ThreadMetadata): Fields {
  const tags = Object.entries(stored).filter(([key]) => key.startsWith(PREFIX));
  const own = Object.fromEntries(tags.map(([key, json]) => [key.slice(PREFIX.length), JSON.parse(String(json))]));
  return { ...own, graph_id: stored[GRAPH], assistant_id: stored[GRAPH] };
}
