import { type Fields, isPlainObject } from "../core/freeze.js";
import { compareCodePoints } from "../core/order.js";
import type { ThreadMetadata } from "../index.js";
import { InvalidRequestError } from "./errors.js";
import { GRAPH_KEY } from "./thread-store.js";

/** Keeps what clients write apart from what the server and the application write. */
const CLIENT_PREFIX = "client:";
/** How large the metadata of a thread or of a run may be, as JSON. */
export const MAX_METADATA_CHARACTERS = 12_000;

/** A client's metadata, as it is stored: each value as JSON with sorted keys, so that a database can match it. */
export function toStoredMetadata(metadata: Fields, existing: ThreadMetadata = {}): ThreadMetadata {
  const sortKeys = (_: string, value: unknown): unknown =>
    isPlainObject(value)
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => compareCodePoints(a, b)))
      : value;
  const tags = Object.entries(metadata).map(([key, value]) => [CLIENT_PREFIX + key, JSON.stringify(value, sortKeys)]);
  const stored: ThreadMetadata = Object.fromEntries(tags);
  if (JSON.stringify({ ...existing, ...stored }).length > MAX_METADATA_CHARACTERS)
    throw new InvalidRequestError(`A thread's metadata must stay below ${MAX_METADATA_CHARACTERS} characters.`);
  return stored;
}

/** What a client sees of a thread's metadata: what it wrote, and the graph. */
export function toClientMetadata(stored: ThreadMetadata): Fields {
  const tags = Object.entries(stored).filter(([key]) => key.startsWith(CLIENT_PREFIX));
  const own = Object.fromEntries(
    tags.map(([key, json]) => [key.slice(CLIENT_PREFIX.length), JSON.parse(String(json))]),
  );
  return { ...own, graph_id: stored[GRAPH_KEY], assistant_id: stored[GRAPH_KEY] };
}
