import { hashText } from "../../core/ids.js";
import { isJsonArray, type Json } from "../../core/json.js";
import { Lru } from "../../core/lru.js";
import { toLookupKey } from "./json.js";

/** Below this length, a part stands for itself. */
const SHORT = 64;

/** A text of this length is remembered with its digest, up to so many characters in all. */
const [LONG, REMEMBERED_CHARACTERS] = [256, 32 * 2 ** 20];

const treeDigests = new WeakMap<object, string>();

/**
 * Names stored values: equal ones get the same digest, whatever the order of their keys. A long part enters it by its
 * own digest, which is remembered, so a conversation that grows costs only what was added.
 */
export class Digester {
  private texts: Lru<{ readonly text: string; readonly digest: string }> | undefined;

  /** `known` has the digests of trees, which must not change for as long as it is used. */
  constructor(private readonly known = treeDigests) {}

  digest(json: Json): string {
    return hashText(this.describe(json));
  }

  /** The same without the last hash, so of no fixed length. */
  describe(json: Json | undefined): string {
    if (typeof json === "string" && json.length >= SHORT) return this.describeText(json);
    if (typeof json !== "object" || json === null) return JSON.stringify(json);
    const known = this.known.get(json);
    if (known) return known;
    const text = isJsonArray(json)
      ? `[${Array.from(json, (item) => this.describe(item))}]`
      : `{${Object.keys(json)
          .sort()
          .map((key) => `${key.length}:${key}${this.describe(json[key])}`)}}`;
    const digest = text.length < SHORT ? text : `#${hashText(text)}`;
    this.known.set(json, digest);
    return digest;
  }

  private describeText(text: string): string {
    if (text.length < LONG) return `$${hashText(text)}`;
    this.texts ??= new Lru(Infinity, REMEMBERED_CHARACTERS);
    const key = toLookupKey(text);
    const known = this.texts.get(key);
    if (known?.text === text) return known.digest;
    const digest = `$${hashText(text)}`;
    this.texts.set(key, { text, digest }, text.length);
    return digest;
  }
}
