/** A value as it is stored: JSON. Trees share their parts, so nobody changes one that they did not just make. */
export type Tree = null | boolean | number | string | readonly Tree[] | Branch;

/** An object in a {@link Tree}. */
export interface Branch {
  readonly [key: string]: Tree | undefined;
}

/** The way from a tree's root to one of its parts. */
export type Path = readonly (string | number)[];

/** Whether a tree is an array. */
export function isList(tree: unknown): tree is readonly Tree[] {
  return Array.isArray(tree);
}

/** Whether a tree is an object. */
export function isBranch(tree: unknown): tree is Branch {
  return typeof tree === "object" && tree !== null && !Array.isArray(tree);
}

/** A tree's own part under one key. */
export function childOf(tree: Tree | undefined, key: string | number): Tree | undefined {
  return typeof tree === "object" && tree !== null && Object.hasOwn(tree, key) ? (tree as Branch)[key] : undefined;
}

/** Whether two trees have the same JSON text. Shared parts are not looked into. */
export function sameTree(a: Tree | undefined, b: Tree | undefined): boolean {
  if (a === b) return true;
  if (isList(a)) return isList(b) && a.length === b.length && a.every((item, index) => sameTree(item, b[index]));
  if (!isBranch(a) || !isBranch(b)) return false;
  const [keys, others] = [Object.keys(a), Object.keys(b)];
  return keys.length === others.length && keys.every((key, index) => key === others[index] && sameTree(a[key], b[key]));
}
