import { readMemo } from "../../core/freeze.js";
import { hashText } from "../../core/ids.js";
import { isJsonArray, type Json } from "../../core/json.js";

/** Below this length, a part stands for itself. */
const SHORT = 64;

const constantDigests = new WeakMap<object, string>();

/**
 * Names stored values: equal ones get the same digest, whatever the order of their keys. A long part enters it by its
 * own digest, which is remembered, so a conversation that grows costs only what was added.
 */
export class Digester {
  private texts: Map<string, string> | undefined;

  digest(json: Json): string {
    return hashText(this.describe(json));
  }

  /** The same without the last hash, so of no fixed length. */
  describe(json: Json | undefined): string {
    if (typeof json === "string" && json.length >= SHORT) {
      this.texts ??= new Map();
      const known = this.texts.get(json) ?? `$${hashText(json)}`;
      this.texts.set(json, known);
      return known;
    }
    if (typeof json !== "object" || json === null) return JSON.stringify(json);
    const isConstant = readMemo(json);
    const known = isConstant && constantDigests.get(json);
    if (known) return known;
    const text = isJsonArray(json)
      ? `[${Array.from(json, (item) => this.describe(item))}]`
      : `{${Object.keys(json)
          .sort()
          .map((key) => `${key.length}:${key}${this.describe(json[key])}`)}}`;
    const digest = text.length < SHORT ? text : `#${hashText(text)}`;
    if (isConstant) constantDigests.set(json, digest);
    return digest;
  }
}
