import {
  estimateSize,
  getChild,
  isJsonArray,
  isJsonObject,
  isSameJson,
  type Json,
  type JsonObject,
  type JsonPath,
} from "../codec/json.js";
import { diff, type Patch, type Piece } from "./diff.js";

// Tasks, subgraphs and questions often hold a copy of a state's value. Each is stored as a reference and a difference.

/** A part of a state that others may repeat. */
export interface Original {
  readonly path: JsonPath;
  readonly tree: Json;
}

/** Below this many characters, a reference saves too little. */
const LARGE = 256;
/** An object with up to this many keys is looked into. A wider one is a collection, and is compared as a whole. */
const NARROW = 16;
const DEEPEST = 32;

/** Whether it can pay to store a tree as a reference. */
export function isLarge(tree: Json | undefined): boolean {
  return estimateSize(tree, LARGE) >= LARGE;
}

/** The heavy parts of a state's values, and of the narrow objects among them. */
export function findOriginals(values: JsonObject, path: JsonPath, depth = 0): Original[] {
  return Object.keys(values).flatMap((key) => {
    const original = { path: [...path, key], tree: values[key]! };
    if (!isLarge(original.tree)) return [];
    return depth < 3 && isJsonObject(original.tree) && isNarrow(original.tree)
      ? [original, ...findOriginals(original.tree, original.path, depth + 1)]
      : original;
  });
}

/** The edits that do what one edit does, and refer to the originals where it repeats them. `result` is what it made. */
export function addReferences(edit: Patch, result: Json | undefined, originals: readonly Original[]): Patch[] {
  const [kind, path] = edit;
  const later: Patch[] = [];
  const items = (added: readonly Json[], start: number): Json[] =>
    added.map((item, index) => deduplicate(item, [...path, start + index], originals, later, 0));
  if (kind === "set") return [[kind, path, deduplicate(edit[2], path, originals, later, 0)], ...later];
  if (!isJsonArray(result)) return [edit];
  if (kind === "append") return [[kind, path, items(edit[2] as Json[], result.length - edit[2].length)], ...later];
  if (kind !== "rebuild") return [edit];
  let length = 0;
  const pieces = edit[2].map((piece): Piece => {
    const start = length;
    length += piece.length === 1 ? piece[0].length : piece[1];
    return piece.length === 1 ? [items(piece[0] as Json[], start)] : piece;
  });
  return [[kind, path, pieces], ...later];
}

/** A tree with 0 in place of each part that repeats an original. The edits that fill those places are added. */
function deduplicate(tree: Json, path: JsonPath, originals: readonly Original[], edits: Patch[], depth: number): Json {
  if (depth > DEEPEST || !isLarge(tree)) return tree;
  const original = originals.find((one) => one.tree === tree) ?? originals.find((one) => resembles(tree, one.tree));
  if (original) {
    edits.push(["copy", path, original.path]);
    diff(original.tree, tree, path, edits);
    return 0;
  }
  const inner = (part: Json, key: string | number, known = originals): Json =>
    typeof part === "string" || typeof part === "object"
      ? deduplicate(part, [...path, key], known, edits, depth + 1)
      : part;
  if (isJsonArray(tree)) return Array.from(tree, (item, index) => inner(item, index));
  if (!isJsonObject(tree)) return tree;
  // A subgraph's frame has a state of its own, which its tasks may repeat in their turn.
  const values = getChild(tree, "values");
  const known = isJsonObject(values) ? [...findOriginals(values, [...path, "values"]), ...originals] : originals;
  const copy: Record<string, Json | undefined> = { ...tree };
  if (values !== undefined) copy.values = inner(values, "values");
  for (const key of Object.keys(tree)) if (key !== "values") copy[key] = inner(tree[key]!, key, known);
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
  const shared = keys.slice(0, NARROW).filter((key) => isSameJson(tree[key], getChild(original, key)));
  return shared.length > NARROW / 2 && Object.keys(original).length <= 4 * keys.length;
}

function isNarrow(tree: JsonObject): boolean {
  return Object.keys(tree).length <= NARROW;
}
