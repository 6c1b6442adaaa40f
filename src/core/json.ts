/** A value as it is stored: JSON. Trees share their parts, so nobody changes one that they did not just make. */
export type Json = null | boolean | number | string | readonly Json[] | JsonObject;

/** An object in a {@link Json}. */
export interface JsonObject {
  readonly [key: string]: Json | undefined;
}

/** The way from a tree's root to one of its parts. */
export type JsonPath = readonly (string | number)[];

/** Whether a tree is an array. */
export function isJsonArray(tree: unknown): tree is readonly Json[] {
  return Array.isArray(tree);
}

/** Whether a tree is an object. */
export function isJsonObject(tree: unknown): tree is JsonObject {
  return typeof tree === "object" && tree !== null && !Array.isArray(tree);
}

/** A tree's own part under one key. */
export function getChild(tree: Json | undefined, key: string | number): Json | undefined {
  return typeof tree === "object" && tree !== null && Object.hasOwn(tree, key) ? (tree as JsonObject)[key] : undefined;
}

/** Whether two trees have the same JSON text. Shared parts are not looked into. */
export function isSameJson(a: Json | undefined, b: Json | undefined): boolean {
  if (a === b) return true;
  if (isJsonArray(a)) {
    if (!isJsonArray(b) || a.length !== b.length) return false;
    for (let index = 0; index < a.length; index++) if (!isSameJson(a[index], b[index])) return false;
    return true;
  }
  if (!isJsonObject(a) || !isJsonObject(b)) return false;
  const others = Object.keys(b);
  let count = 0;
  for (const key of Object.keys(a)) if (key !== others[count++] || !isSameJson(a[key], b[key])) return false;
  return count === others.length;
}

/** The keys at which two objects differ. */
export function findChangedKeys(before: Json | undefined, after: Json | undefined): string[] {
  const keys = new Set([...Object.keys(after ?? {}), ...Object.keys(before ?? {})]);
  return [...keys].filter((key) => !isSameJson(getChild(before, key), getChild(after, key)));
}
