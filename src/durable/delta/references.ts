import {
  getChild,
  isJsonArray,
  isJsonObject,
  isSameJson,
  type Json,
  type JsonObject,
  type JsonPath,
} from "../../core/json.js";
import { estimateSize, toLookupKey } from "../codec/json.js";
import { diff, MAX_PATCH_DEPTH, type Patch, type Piece } from "./diff.js";

// Tasks, subgraphs and questions often repeat a large value of the state. Writing it out each time would make 100 Sends
// of one document cost 100 documents, so a patch is rewritten to copy the value from where it already is.
//
//   state    { values: { messages: [m1, m2, m3] } }
//   patch    ["set", ["tasks", 0, "payload"], { topic: "a", messages: [m1, m2, m3, m4] }]
//
//   becomes  ["set", ["tasks", 0, "payload"], { topic: "a", messages: 0 }]           0 holds the place
//            ["copy", ["tasks", 0, "payload", "messages"], ["values", "messages"]]
//            ["append", ["tasks", 0, "payload", "messages"], [m4]]
//
// A copy is made when the record is read, so later changes to the state do not reach it. Which original a value
// resembles is only a guess, and a wrong one costs space, never correctness: the diff makes up for any difference.

/** A part of a state that others may repeat. */
export interface Original {
  readonly path: JsonPath;
  readonly tree: Json;
}

/** What a search through one patch has come to. */
interface Findings {
  /** The patches that fill the places which it has emptied. */
  readonly patches: Patch[];
  /** The large parts that it has passed. Many Sends may repeat one that is in no state. */
  readonly seen: Map<Json, Original>;
}

/** Below this many characters, a reference saves too little. */
const LARGE_SIZE = 256;
/** An object with up to this many keys is looked into. A wider one is a collection, and is compared as a whole. */
const NARROW_KEYS = 16;

/** Whether it can pay to store a tree as a reference. */
export function isLarge(tree: Json | undefined): boolean {
  return estimateSize(tree, LARGE_SIZE) >= LARGE_SIZE;
}

/** The large parts of a state's values, and of the narrow objects among them. */
export function findOriginals(values: JsonObject, path: JsonPath, depth = 0): Original[] {
  return Object.entries(values).flatMap(([key, tree = null]) => {
    if (!isLarge(tree)) return [];
    const original = { path: [...path, key], tree };
    return depth < 3 && isJsonObject(tree) && isNarrow(tree)
      ? [original, ...findOriginals(tree, original.path, depth + 1)]
      : original;
  });
}

/** The patches that do what one patch does, and refer to the originals where it repeats them. `result` is what it made. */
export function addReferences(patch: Patch, result: Json | undefined, originals: readonly Original[]): Patch[] {
  const [kind, path] = patch;
  const later: Patch[] = [];
  const found: Findings = { patches: later, seen: new Map() };
  const deduplicateItems = (added: string | readonly Json[], start: number) =>
    isJsonArray(added)
      ? added.map((item, index) => deduplicate(item, [...path, start + index], originals, found, 0))
      : added;
  if (kind === "set") return [[kind, path, deduplicate(patch[2], path, originals, found, 0)], ...later];
  if (!isJsonArray(result)) return [patch];
  if (kind === "append") return [[kind, path, deduplicateItems(patch[2], result.length - patch[2].length)], ...later];
  if (kind !== "rebuild") return [patch];
  let length = 0;
  const pieces = patch[2].map((piece): Piece => {
    const start = length;
    length += piece.length === 1 ? piece[0].length : piece[1];
    return piece.length === 1 ? [deduplicateItems(piece[0], start)] : piece;
  });
  return [[kind, path, pieces], ...later];
}

/** A tree with 0 in place of each part that repeats an original. The patches that fill those places are added. */
function deduplicate(tree: Json, path: JsonPath, originals: readonly Original[], found: Findings, depth: number): Json {
  if (depth > MAX_PATCH_DEPTH || !isLarge(tree)) return tree;
  const { patches, seen } = found;
  const key = typeof tree === "string" ? toLookupKey(tree) : tree;
  const twin = originals.find((one) => one.tree === tree) ?? seen.get(key);
  const original = twin?.tree === tree ? twin : originals.find((one) => resembles(tree, one.tree));
  if (!twin && path[0] !== "values") seen.set(key, { path, tree });
  if (original) {
    patches.push(["copy", path, original.path]);
    diff(original.tree, tree, path, patches);
    return 0;
  }
  const deduplicatePart = (part: Json, key: string | number, known = originals): Json =>
    typeof part === "string" || typeof part === "object"
      ? deduplicate(part, [...path, key], known, found, depth + 1)
      : part;
  if (isJsonArray(tree)) return Array.from(tree, (item, index) => deduplicatePart(item, index));
  if (!isJsonObject(tree)) return tree;
  // A subgraph's frame has a state of its own, which its tasks may repeat in their turn.
  const values = getChild(tree, "values");
  const known = isJsonObject(values) ? [...findOriginals(values, [...path, "values"]), ...originals] : originals;
  const copy: Record<string, Json | undefined> = { ...tree };
  if (values !== undefined) copy.values = deduplicatePart(values, "values");
  for (const [key, part] of Object.entries(tree))
    if (key !== "values" && part !== undefined) copy[key] = deduplicatePart(part, key, known);
  return copy;
}

/** A quick guess. An original that is much larger is passed over, so the work stays in proportion to the tree. */
function resembles(tree: Json, original: Json): boolean {
  if (typeof tree === "string") {
    if (typeof original !== "string" || original.length > 4 * tree.length) return false;
    return original.startsWith(tree.slice(0, 64)) || original.endsWith(tree.slice(-64));
  }
  if (isJsonArray(tree)) {
    if (!isJsonArray(original) || original.length > 4 * tree.length) return false;
    return isSameJson(tree[0], original[0]) || isSameJson(tree.at(-1), original.at(-1));
  }
  if (!isJsonObject(tree) || !isJsonObject(original) || isNarrow(tree)) return false;
  const keys = Object.keys(tree);
  const shared = keys.slice(0, NARROW_KEYS).filter((key) => isSameJson(tree[key], getChild(original, key)));
  return shared.length > NARROW_KEYS / 2 && Object.keys(original).length <= 4 * keys.length;
}

function isNarrow(tree: JsonObject): boolean {
  return Object.keys(tree).length <= NARROW_KEYS;
}
