// The state as the inspector shows it. An entrypoint keeps its input and its result in boxes, which are taken off.
import { getChild, type Json, type JsonObject } from "../../core/json.js";
import type { Snapshot } from "../../index.js";
import type { HostedGraph, ThreadRecord } from "../../integration/index.js";

/** The name under which a stored key is shown. */
export function toShownKey(graph: HostedGraph, key: string): string {
  return graph.isEntrypoint && key === "outcome" ? "result" : key;
}

/** The state as a record stores it. */
export function readStoredValues(graph: HostedGraph, { values = {} }: ThreadRecord): JsonObject {
  if (!graph.isEntrypoint || isForeign(graph, { values })) return values;
  const [input, result] = [getChild(values.input, 0), getChild(values.outcome, "value")];
  const shown = Object.entries({ input, result, saved: getChild(values.outcome, "save") });
  return Object.fromEntries(
    shown.filter(([, value]) => value !== undefined && getChild(value, "$undefined") === undefined),
  );
}

/** Whether a record has keys, and none of this graph's. A real database may hold the threads of other graphs. */
export function isForeign(graph: HostedGraph, { values = {} }: ThreadRecord): boolean {
  const keys = Object.keys(values);
  return keys.length > 0 && !keys.some((key) => graph.keys.has(key));
}

/** The state as nodes read it, with what the finished tasks of an unfinished step wrote. */
export function readValues(graph: HostedGraph, thread: string, snapshot: Snapshot, record: ThreadRecord): Json {
  if (graph.isEntrypoint || isForeign(graph, record)) return readStoredValues(graph, record);
  const codec = graph.createCodec(thread);
  const encode = ([key, value]: [string, unknown]): [string, Json | undefined] => {
    try {
      return [key, codec.encode(value, key)];
    } catch {
      // What a channel of the user's own shows need not be storable.
      return [key, record.values?.[key]];
    }
  };
  return Object.fromEntries(Object.entries(Object(snapshot.values)).map(encode));
}
