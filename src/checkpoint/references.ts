import { diff, type Edit, type Piece } from "./diff.js";
import { type Branch, childOf, isBranch, isList, type Path, sameTree, type Tree, weigh } from "./tree.js";

// Tasks, subgraphs and questions often hold a copy of a state's value. Each is stored as a reference and a difference.

/** A part of a state that others may repeat. */
export interface Original {
  readonly path: Path;
  readonly tree: Tree;
}

/** Below this many characters, a reference saves too little. */
const HEAVY = 256;
/** An object with up to this many keys is looked into. A wider one is a collection, and is compared as a whole. */
const NARROW = 16;
const DEEPEST = 32;

/** Whether it can pay to store a tree as a reference. */
export function isHeavy(tree: Tree | undefined): boolean {
  return weigh(tree, HEAVY) >= HEAVY;
}

/** The heavy parts of a state's values, and of the narrow objects among them. */
export function originalsIn(values: Branch, path: Path, depth = 0): Original[] {
  return Object.keys(values).flatMap((key) => {
    const original = { path: [...path, key], tree: values[key]! };
    if (!isHeavy(original.tree)) return [];
    return depth < 3 && isBranch(original.tree) && isNarrow(original.tree)
      ? [original, ...originalsIn(original.tree, original.path, depth + 1)]
      : original;
  });
}

/** The edits that do what one edit does, and refer to the originals where it repeats them. `result` is what it made. */
export function referring(edit: Edit, result: Tree | undefined, originals: readonly Original[]): Edit[] {
  const [kind, path] = edit;
  const later: Edit[] = [];
  const items = (added: readonly Tree[], start: number): Tree[] =>
    added.map((item, index) => hollowed(item, [...path, start + index], originals, later, 0));
  if (kind === "set") return [[kind, path, hollowed(edit[2], path, originals, later, 0)], ...later];
  if (!isList(result)) return [edit];
  if (kind === "append") return [[kind, path, items(edit[2] as Tree[], result.length - edit[2].length)], ...later];
  if (kind !== "rebuild") return [edit];
  let length = 0;
  const pieces = edit[2].map((piece): Piece => {
    const start = length;
    length += piece.length === 1 ? piece[0].length : piece[1];
    return piece.length === 1 ? [items(piece[0] as Tree[], start)] : piece;
  });
  return [[kind, path, pieces], ...later];
}

/** A tree with 0 in place of each part that repeats an original. The edits that fill those places are added. */
function hollowed(tree: Tree, path: Path, originals: readonly Original[], edits: Edit[], depth: number): Tree {
  if (depth > DEEPEST || !isHeavy(tree)) return tree;
  const original = originals.find((one) => one.tree === tree) ?? originals.find((one) => resembles(tree, one.tree));
  if (original) {
    edits.push(["copy", path, original.path]);
    diff(original.tree, tree, path, edits);
    return 0;
  }
  const inner = (part: Tree, key: string | number, known = originals): Tree =>
    typeof part === "string" || typeof part === "object"
      ? hollowed(part, [...path, key], known, edits, depth + 1)
      : part;
  if (isList(tree)) return Array.from(tree, (item, index) => inner(item, index));
  if (!isBranch(tree)) return tree;
  // A subgraph's frame has a state of its own, which its tasks may repeat in their turn.
  const values = childOf(tree, "values");
  const known = isBranch(values) ? [...originalsIn(values, [...path, "values"]), ...originals] : originals;
  const copy: Record<string, Tree | undefined> = { ...tree };
  if (values !== undefined) copy.values = inner(values, "values");
  for (const key of Object.keys(tree)) if (key !== "values") copy[key] = inner(tree[key]!, key, known);
  return copy;
}

/** A quick guess. An original that is much larger is passed over, so the work stays in proportion to the tree. */
function resembles(tree: Tree, original: Tree): boolean {
  if (typeof tree === "string") {
    if (typeof original !== "string" || original.length > 4 * tree.length) return false;
    return original.startsWith(tree.slice(0, 64)) || original.endsWith(tree.slice(-64));
  }
  if (isList(tree)) {
    if (!isList(original) || original.length > 4 * tree.length) return false;
    return sameTree(tree[0], original[0]) || sameTree(tree.at(-1), original.at(-1));
  }
  if (!isBranch(tree) || !isBranch(original) || isNarrow(tree)) return false;
  const keys = Object.keys(tree);
  const shared = keys.slice(0, NARROW).filter((key) => sameTree(tree[key], childOf(original, key)));
  return shared.length > NARROW / 2 && Object.keys(original).length <= 4 * keys.length;
}

function isNarrow(tree: Branch): boolean {
  return Object.keys(tree).length <= NARROW;
}
