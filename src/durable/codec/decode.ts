import { MAX_DEPTH } from "../../core/constants.js";
import { addDocsLink, GraphError, getMessage } from "../../core/errors.js";
import { copyFields, type Fields, freezeShallow, isConstant, readMemo } from "../../core/freeze.js";
import { getChild, isJsonArray, type Json, type JsonObject } from "../../core/json.js";
import { BUILTINS, toPairs } from "./builtins.js";
import { type ClassCodec, findCodec } from "./class-codec.js";

/** The constant value that a tree with tags stands for. States that share a part of their trees then share its value. */
export const decodedFrom = new WeakMap<object, unknown>();

/** A value cannot be decoded, although its record is whole. Most often its codec is missing, or has failed. */
export class UnreadableValueError extends GraphError {}

const NUMBERS = ["NaN", "Infinity", "-Infinity", "-0"];

/** How far down in a value the parts lie that it may share with others. */
export const MAX_SHARED_DEPTH = 2;

const BUILTINS_BY_TAG = /* @__PURE__ */ new Map(BUILTINS.map((builtin) => [builtin.tag, builtin]));

/**
 * Makes the value that {@link encode} was given. Plain parts come back frozen. All other objects are new each time,
 * unless `shared` has them from an earlier call.
 */
export function decode(
  tree: Json,
  codecs: readonly ClassCodec[],
  threadId?: string,
  shared?: Map<object, unknown>,
): unknown {
  if (typeof tree !== "object" || tree === null || readMemo(tree)) return tree;
  return readOrReport(
    () => (threadId === undefined ? "A stored value" : `A value in thread '${threadId}'`),
    () => new Decoder(codecs, true, shared).decode(tree, 0),
  );
}

/** The same from JSON text, as a value that its reader may change. `what` names it in an error. */
export function decodeText(text: string, codecs: readonly ClassCodec[], what: () => string): unknown {
  return readOrReport(what, () => new Decoder(codecs, false).decode(JSON.parse(text), 0));
}

function readOrReport(what: () => string, read: () => unknown): unknown {
  try {
    return read();
  } catch (cause) {
    const message = addDocsLink(`${what()} cannot be read: ${getMessage(cause)}`, "STORAGE_DAMAGED");
    throw new UnreadableValueError("STORAGE_DAMAGED", message, { cause });
  }
}

class Decoder {
  private inner: Decoder | undefined;

  constructor(
    private readonly codecs: readonly ClassCodec[],
    private readonly freezes: boolean,
    private readonly shared?: Map<object, unknown>,
  ) {}

  decode(tree: Json | undefined, depth: number): unknown {
    if (typeof tree !== "object" || tree === null) return tree;
    const shared = depth <= MAX_SHARED_DEPTH ? this.shared : undefined;
    const known = this.freezes && (readMemo(tree) ? tree : (decodedFrom.get(tree) ?? shared?.get(tree)));
    if (known) return known;
    if (depth > MAX_DEPTH) throw new Error("it nests too deep");
    const keys = isJsonArray(tree) ? undefined : Object.keys(tree);
    const tag = keys?.length === 1 && keys[0]?.[0] === "$" ? keys[0] : undefined;
    const value = tag
      ? this.decodeTagged(tag, getChild(tree, tag), depth + 1)
      : this.decodePlain(tree, keys, depth + 1);
    if (this.freezes && value !== tree && typeof value === "object")
      (isConstant(value) ? decodedFrom : shared)?.set(tree, value);
    return value;
  }

  /** A tree without tags is frozen, and stands for itself. Loading then copies nothing, and the next diff is quick. */
  private decodePlain(tree: JsonObject | readonly Json[], keys: string[] | undefined, depth: number): object {
    const copy = (isJsonArray(tree) ? Array.from(tree) : copyFields(tree)) as Fields;
    let [same, constant] = [true, true];
    for (let index = 0, count = keys ? keys.length : Number(copy.length); index < count; index++) {
      const key = keys?.[index] ?? index;
      const part = copy[key] as Json;
      if (typeof part !== "object") continue;
      const value = this.decode(part, depth);
      copy[key] = value;
      same &&= value === part;
      constant &&= isConstant(value);
    }
    return this.freezes ? freezeShallow(same ? tree : copy, constant) : copy;
  }

  private decodeTagged(tag: string, body: Json | undefined, depth: number): unknown {
    if (tag === "$undefined") return undefined;
    if (typeof body === "string") {
      if (tag === "$bigint") return BigInt(body);
      if (tag === "$number" && NUMBERS.includes(body)) return Number(body);
    }
    if (!isJsonArray(body)) throw new Error(`'${tag}' is malformed`);
    if (tag === "$object") return this.defineFields({}, body, depth);
    if (tag === "$bare") return this.defineFields(Object.create(null), body, depth);
    if (tag === "$array") return this.defineFields(new Array(Number(body[0])), body.slice(1), depth);
    // What a Map or an instance holds was never frozen, so it does not come back frozen.
    this.inner ??= new Decoder(this.codecs, false);
    const { inner } = this;
    if (tag === "$class") {
      const codec = findCodec(this.codecs, ({ name }) => name === body[0]);
      if (!codec) throw new Error(`it needs the codec ${JSON.stringify(body[0])}. Pass it under 'codecs'`);
      return codec.decode(inner.decode(body[1], depth));
    }
    const builtin = BUILTINS_BY_TAG.get(tag);
    if (!builtin) throw new Error(`'${tag}' is no known type`);
    const parts: unknown[] = [];
    for (const part of body) parts.push(inner.decode(part, depth));
    return builtin.join(parts);
  }

  /** Defines the fields, since assigning `__proto__` would set a prototype. */
  private defineFields(object: object, flat: readonly Json[], depth: number): object {
    for (const [key, part] of toPairs(flat)) {
      const value = this.decode(part, depth);
      Object.defineProperty(object, String(key), { value, enumerable: true, writable: true, configurable: true });
    }
    return this.freezes ? freezeShallow(object, Object.values(object).every(isConstant)) : object;
  }
}
