// Payloads that are equal are stored once, and read back as one tree. Decoding that tree once keeps 2,000 Sends of one
// list from becoming 2,000 lists. But a Send may have been given its own copy of a date or a Map, in order to change it.
// So a task's record names the parts of its payload that it shares with no earlier one, and those are decoded apart.
import { isConstant, isContainer, isPlainObject } from "../../core/freeze.js";
import { getChild, type Json } from "../../core/json.js";
import { MAX_SHARED_DEPTH } from "../codec/decode.js";
import { isLarge } from "../delta/references.js";
import type { TaskRecord } from "./records.js";

/** What is a payload's own. `seen` has the objects of the payloads before it, and is added to. */
export function findOwnParts(payload: unknown, tree: Json, seen: Set<unknown>): TaskRecord["own"] {
  if (isConstant(payload) || seen.has(payload) || !isLarge(tree)) return undefined;
  if (!isPlainObject(payload)) return isShared(payload, seen, 0) ? undefined : true;
  seen.add(payload);
  const mutable = Object.keys(payload).filter((key) => !isConstant(payload[key]));
  const own = mutable.filter((key) => !isShared(payload[key], seen, 1));
  if (own.length === mutable.length) return true;
  const large = own.filter((key) => isLarge(getChild(tree, key)));
  return large.length > 0 ? large : undefined;
}

/** Whether a value is, or holds, an object that can change and has been seen. */
function isShared(value: unknown, seen: Set<unknown>, depth: number): boolean {
  if (isConstant(value)) return false;
  if (seen.has(value)) return true;
  seen.add(value);
  if (depth === MAX_SHARED_DEPTH || !isContainer(value)) return false;
  return Object.values(value).filter((part) => isShared(part, seen, depth + 1)).length > 0;
}
