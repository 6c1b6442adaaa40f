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
  if (isList(a)) {
    if (!isList(b) || a.length !== b.length) return false;
    for (let index = 0; index < a.length; index++) if (!sameTree(a[index], b[index])) return false;
    return true;
  }
  if (!isBranch(a) || !isBranch(b)) return false;
  const others = Object.keys(b);
  let count = 0;
  for (const key of Object.keys(a)) if (key !== others[count++] || !sameTree(a[key], b[key])) return false;
  return count === others.length;
}

/** Roughly how many characters a tree's JSON has. Counting stops once it reaches `limit`. */
export function weigh(tree: Tree | undefined, limit = Infinity): number {
  if (typeof tree === "string") return tree.length + 3;
  if (typeof tree !== "object" || tree === null) return 4;
  let weight = 2;
  if (isList(tree)) {
    for (let index = 0; index < tree.length && weight < limit; index++) weight += weigh(tree[index], limit - weight);
    return weight;
  }
  for (const key of Object.keys(tree)) {
    if (weight >= limit) break;
    weight += key.length + 3 + weigh(tree[key], limit - weight);
  }
  return weight;
}

/** How many items at the start of two lists are identical. */
export function sharedStart(a: readonly unknown[], b: readonly unknown[]): number {
  const most = Math.min(a.length, b.length);
  let count = 0;
  while (count < most && Object.is(a[count], b[count])) count++;
  return count;
}
