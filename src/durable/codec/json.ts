import { isJsonArray, type Json } from "../../core/json.js";

/** Roughly how many characters a tree's JSON has. Counting stops once it reaches `limit`. */
export function estimateSize(tree: Json | undefined, limit = Infinity): number {
  if (typeof tree === "string") return tree.length + 3;
  if (typeof tree !== "object" || tree === null) return 4;
  let size = 2;
  if (isJsonArray(tree)) {
    for (let index = 0; index < tree.length && size < limit; index++) size += estimateSize(tree[index], limit - size);
    return size;
  }
  for (const key of Object.keys(tree)) {
    if (size >= limit) break;
    size += key.length + 3 + estimateSize(tree[key], limit - size);
  }
  return size;
}

/** How many items at the start of two lists are identical. */
export function countSharedPrefix(a: readonly unknown[], b: readonly unknown[]): number {
  const most = Math.min(a.length, b.length);
  let count = 0;
  while (count < most && Object.is(a[count], b[count])) count++;
  return count;
}

/**
 * A key under which a map finds a text quickly. V8 hashes a very long text by its length alone, so many of one length
 * would all collide. Two texts may share this key.
 */
export function toLookupKey(text: string): string {
  return text.length < 16_000 ? text : `${text.length} ${text.slice(0, 64)}${text.slice(-64)}`;
}
