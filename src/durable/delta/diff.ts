import { copyFields, readMemo } from "../../core/freeze.js";
import {
  getChild,
  isJsonArray,
  isJsonObject,
  isSameJson,
  type Json,
  type JsonObject,
  type JsonPath,
} from "../../core/json.js";
import { Digester } from "../codec/digest.js";
import { hasGrownFrom } from "../codec/encode.js";
import { countSharedPrefix } from "../codec/json.js";

// Finds the patches that turn one JSON tree into another, so that a step stores what it changed and not the whole state.
// Trees share the parts that did not change, so most of the work is skipped by comparing identities.
//
//   before   { title: "Hi", messages: [m1, m2, m3], notes: [n1] }
//   after    { title: "Hi", messages: [m2, m3, m4], notes: [n1, n2] }
//
//   patches  ["rebuild", ["messages"], [[1, 2], [[m4]]]]     two old items from index 1, and then m4
//            ["append", ["notes"], [n2]]
//
// The patches need not be the fewest. Where a difference would be no shorter than the value, the value is `set` whole.
// `Draft.apply` carries them out.

/** A part of a new list or text: a run `[from, count]` of the old one, or `[content]` that is new. */
export type Piece = readonly [from: number, count: number] | readonly [content: string | readonly Json[]];

/** One change to a tree. */
export type Patch =
  | readonly [op: "set", path: JsonPath, value: Json]
  | readonly [op: "merge", path: JsonPath, fields: Record<string, Json>]
  | readonly [op: "delete", path: JsonPath]
  | readonly [op: "append", path: JsonPath, content: string | readonly Json[]]
  | readonly [op: "rebuild", path: JsonPath, pieces: readonly Piece[]]
  | readonly [op: "order", path: JsonPath, keys: readonly Piece[]]
  | readonly [op: "copy", path: JsonPath, from: JsonPath];

/** Below this length, a patch to a text is no shorter than the text. */
const MIN_TEXT_LENGTH = 64;
/** Each patch carries its whole path, so deeper parts are written whole. */
export const MAX_PATCH_DEPTH = 32;

/** Whether it can pay to describe a tree by how it differs from another. */
function isWorthDiffing(tree: Json | undefined): boolean {
  return typeof tree === "string" ? tree.length >= MIN_TEXT_LENGTH : typeof tree === "object" && tree !== null;
}

/** Adds the patches that turn `before` into `after`. Parts that the two share are not looked into. */
export function diff(
  before: Json | undefined,
  after: Json | undefined,
  path: JsonPath,
  patches: Patch[],
  depth = 0,
): void {
  if (before === after) return;
  if (after === undefined) patches.push(["delete", path]);
  else if (typeof before === "string" && typeof after === "string" && isWorthDiffing(after))
    diffText(before, after, path, patches);
  else if (depth < MAX_PATCH_DEPTH && isJsonArray(before) && isJsonArray(after))
    diffList(before, after, path, patches, depth + 1);
  else if (depth < MAX_PATCH_DEPTH && isJsonObject(before) && isJsonObject(after))
    diffObject(before, after, path, patches, depth + 1);
  else if (!isSameJson(before, after)) patches.push(["set", path, after]);
}

function diffText(before: string, after: string, path: JsonPath, patches: Patch[]): void {
  if (after.length > before.length && after.slice(0, before.length) === before) {
    patches.push(["append", path, after.slice(before.length)]);
    return;
  }
  const [head, tail] = countCommonEnds(before, after, Object.is);
  // A text that drops its start as it grows goes on further in.
  const [old, middle] = [before.slice(head, before.length - tail), after.slice(head, after.length - tail)];
  const from = middle.length < MIN_TEXT_LENGTH ? -1 : old.indexOf(middle.slice(0, MIN_TEXT_LENGTH));
  const moved = from < 0 ? 0 : countCommonEnds(old.slice(from), middle, Object.is)[0];
  if (head + moved + tail < MIN_TEXT_LENGTH) patches.push(["set", path, after]);
  else
    patches.push(["rebuild", path, addEnds([[head + from, moved], [middle.slice(moved)]], head, tail, before.length)]);
}

function diffList(
  frozenBefore: readonly Json[],
  frozenAfter: readonly Json[],
  path: JsonPath,
  patches: Patch[],
  depth: number,
): void {
  if (frozenAfter.length > frozenBefore.length && hasGrownFrom(frozenAfter, frozenBefore)) {
    const added: Json[] = [];
    for (let index = frozenBefore.length; index < frozenAfter.length; index++) added.push(frozenAfter[index] ?? null);
    patches.push(["append", path, added]);
    return;
  }
  // V8 reads a frozen array several times slower than it copies one.
  const [before, after] = [Array.from(frozenBefore), Array.from(frozenAfter)];
  const [head, tail] = countCommonEnds(before, after, isSameJson, countSharedPrefix(before, after));
  if (head === before.length) {
    if (head < after.length) patches.push(["append", path, after.slice(head)]);
    return;
  }
  const [old, middle] = [before.slice(head, before.length - tail), after.slice(head, after.length - tail)];
  const sources = findSources(old, middle);
  const unchanged = middle.length === old.length && sources.every((source, index) => source === index);
  const pieces = addEnds(toPieces(middle, sources, head), head, tail, before.length);
  // A run costs about as much as two numbers, so a list of mostly short runs is better written whole.
  const scattered = pieces.length > 4 && pieces.length > after.length / 3 && !after.some(isWorthDiffing);
  if (scattered || pieces.every((piece) => piece.length === 1)) patches.push(["set", path, after]);
  else {
    if (!unchanged) patches.push(["rebuild", path, pieces]);
    sources.forEach((source, index) => {
      if (source >= 0 && old[source] !== middle[index])
        diff(old[source], middle[index], [...path, head + index], patches, depth);
    });
  }
}

/** Puts the runs that are kept at both ends around some pieces, and leaves out those that are empty. */
function addEnds(middle: readonly Piece[], head: number, tail: number, length: number): Piece[] {
  const pieces: Piece[] = [[0, head], ...middle, [length - tail, tail]];
  return pieces.filter((piece) => piece.at(-1));
}

function diffObject(before: JsonObject, after: JsonObject, path: JsonPath, patches: Patch[], depth: number): void {
  const [oldKeys, keys, start] = [listKeys(before), listKeys(after), patches.length];
  // Most objects keep their keys and add some. So far as they do, no key has to be looked for.
  const kept = countSharedPrefix(oldKeys, keys);
  for (const key of oldKeys.slice(kept))
    if (getChild(after, key) === undefined) patches.push(["delete", [...path, key]]);
  let [replaced, index] = [0, 0];
  for (const key of keys) {
    const old = index++ < kept ? before[key] : getChild(before, key);
    const part = after[key];
    if (old === part) continue;
    diff(old, part, [...path, key], patches, depth);
    const last = patches.at(-1);
    if (last?.[0] === "set" && last[1].length === path.length + 1 && last[1].at(-1) === key) replaced++;
  }
  if (replaced === keys.length && patches.length > start) {
    patches.length = start;
    patches.push(["set", path, after]);
  } else if (kept < oldKeys.length) {
    const order = Object.keys(Object.assign(copyFields(before), after)).filter(
      (key) => getChild(after, key) !== undefined,
    );
    if (!isSameJson(order, keys)) patches.push(["order", path, toPieces(keys, findSources(order, keys), 0)]);
  }
}

/** JSON leaves out a key whose value is `undefined`. A frozen tree is a user's value, and has none. */
function listKeys(branch: JsonObject): string[] {
  return readMemo(branch) ? Object.keys(branch) : Object.keys(branch).filter((key) => branch[key] !== undefined);
}

/** How many items the two share at their start, and then at their end. */
function countCommonEnds<T>(
  a: ArrayLike<T>,
  b: ArrayLike<T>,
  same: (a: T | undefined, b: T | undefined) => boolean,
  head = 0,
): [number, number] {
  const most = Math.min(a.length, b.length);
  let tail = 0;
  while (head < most && (a[head] === b[head] || same(a[head], b[head]))) head++;
  for (; head + tail < most; tail++) {
    const x = a[a.length - 1 - tail];
    const y = b[b.length - 1 - tail];
    if (x !== y && !same(x, y)) break;
  }
  return [head, tail];
}

/**
 * For each new item, the index of the old item that it comes from, or -1. No old item is used twice. Items are matched
 * by identity, then by their digest. One that is left over counts as an edit of the unused item in its place.
 */
function findSources(before: readonly Json[], after: readonly Json[]): number[] {
  const sources = after.map(() => -1);
  const unused = new Set<number>();
  for (let index = before.length - 1; index >= 0; index--) unused.add(index);
  // Items may share a large part, which their texts would each repeat.
  const digester = new Digester(new WeakMap());
  for (const toKey of [(item?: Json): unknown => item, (item?: Json): string => digester.describe(item)]) {
    if (unused.size === 0 || (unused.size === 1 && after.length === 1)) break;
    const places = new Map<unknown, number[]>();
    for (const index of unused) {
      const key = toKey(before[index]);
      if (!places.get(key)?.push(index)) places.set(key, [index]);
    }
    for (let index = 0; index < after.length; index++) {
      if (sources[index] !== -1) continue;
      const source = places.get(toKey(after[index]))?.pop() ?? -1;
      sources[index] = source;
      unused.delete(source);
    }
  }
  for (let index = 0, next = 0; index < after.length; index++, next++) {
    const source = sources[index] ?? -1;
    if (source >= 0) next = source;
    else if (isWorthDiffing(after[index]) && unused.delete(next)) sources[index] = next;
  }
  return sources;
}

/** Joins items with adjacent sources into runs. The sources count from `offset`. */
function toPieces(after: readonly Json[], sources: readonly number[], offset: number): Piece[] {
  const pieces: Piece[] = [];
  for (let start = 0, end = 0; start < after.length; start = end) {
    const from = sources[start] ?? -1;
    while (end < after.length && sources[end] === (from < 0 ? -1 : from + end - start)) end++;
    pieces.push(from < 0 ? [after.slice(start, end)] : [offset + from, end - start]);
  }
  return pieces;
}
