import { MAX_DEPTH } from "../../core/constants.js";
import { type Fields, isContainer, isDense, isPlainArray, readMemo } from "../../core/freeze.js";
import { isJsonArray, isSameJson, type Json, type JsonObject } from "../../core/json.js";

const NO_MATCH = -Infinity;

/** What a {@link Matcher} leaves to the encoder. */
export interface MatchSource {
  /** The tree of a constant object, and its size, if it has been encoded before. */
  findKnown(value: object): { readonly tree: Json; readonly size: number } | undefined;
  /** Encodes an instance or a special value, and counts its size. */
  encode(value: unknown, before: Json): Json;
}

/**
 * Tells whether a value would be stored as a given tree. That makes no objects, so for a list of rows with dates it is
 * many times quicker than encoding them. It says no to all that it is unsure of, and the encoder then decides.
 */
export class Matcher {
  constructor(private readonly source: MatchSource) {}

  /** The size of the tree, less what the encoder has counted of it. It is negative if the value does not match. */
  measure(value: unknown, tree: Json | undefined, depth: number): number {
    if (typeof tree === "string") return value === tree ? tree.length + 3 : NO_MATCH;
    if (typeof tree !== "object" || tree === null) return tree !== undefined && Object.is(value, tree) ? 8 : NO_MATCH;
    if (depth >= MAX_DEPTH) return NO_MATCH;
    if (typeof value !== "object" || value === null) return this.compare(value, tree);
    if (value instanceof Date && isSameDate(value, tree)) return 10;
    const known = this.source.findKnown(value);
    if (known?.tree === tree) return known.size;
    if (isJsonArray(tree)) return isPlainArray(value) ? this.measureItems(value, tree, depth + 1) : NO_MATCH;
    if (Object.getPrototypeOf(value) === Object.prototype) return this.measureFields(value as Fields, tree, depth + 1);
    return isContainer(value) ? NO_MATCH : this.compare(value, tree);
  }

  private compare(value: unknown, tree: Json): number {
    return isSameJson(this.source.encode(value, tree), tree) ? 0 : NO_MATCH;
  }

  private measureItems(items: unknown[], trees: readonly Json[], depth: number): number {
    let size = items.length === trees.length ? 2 : NO_MATCH;
    for (let index = 0; size >= 0 && index < trees.length; index++)
      size += this.measure(items[index], trees[index], depth);
    return size < 0 || readMemo(items) || isDense(items) ? size : NO_MATCH;
  }

  private measureFields(fields: Fields, trees: JsonObject, depth: number): number {
    const keys = Object.keys(trees);
    let size = 2;
    let count = 0;
    for (const key in fields) {
      if (key !== keys[count++]) return NO_MATCH;
      size += key.length + 3 + this.measure(fields[key], trees[key], depth);
      if (size < 0) return NO_MATCH;
    }
    const isTag = count === 1 && keys[0]?.[0] === "$";
    return count === keys.length && !isTag && Object.getOwnPropertySymbols(fields).length === 0 ? size : NO_MATCH;
  }
}

function isSameDate(date: Date, tree: JsonObject | readonly Json[]): boolean {
  const isPlain = Object.getPrototypeOf(date) === Date.prototype && Object.keys(date).length === 0;
  return isPlain && Object(tree).$Date?.[0] === date.getTime() && Object.keys(tree).length === 1;
}
