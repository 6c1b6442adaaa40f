import { MAX_DEPTH } from "../../core/constants.js";
import { describeType, GraphError, getMessage } from "../../core/errors.js";
import { hasFields, isDense, isPlainArray, isPlainObject, readMemo, writeMemo } from "../../core/freeze.js";
import { isJsonArray, type Json } from "../../core/json.js";
import { share } from "../../core/shared.js";
import { findBuiltin } from "./builtins.js";
import { type ClassCodec, findCodec } from "./class-codec.js";
import { decodedFrom } from "./decode.js";
import { countSharedPrefix } from "./json.js";

/** The size of the largest value that is stored, in characters of JSON, roughly. */
const MAX_SIZE = 64 * 2 ** 20;

/** What is kept with a frozen object, so that it is encoded once. */
interface EncodingMemo {
  readonly tree: Json;
  readonly size: number;
  readonly height: number;
  /** Stands for the object, without keeping it in memory. */
  readonly id: number;
  /** The `id` of a list that this one starts with. */
  readonly extends: number | undefined;
}

/** Every copy of the library reads the same memos, so their ids come from one count. */
const memos = /* @__PURE__ */ share("memos", () => ({ count: 0 }));

/** Only this file writes memos, so it knows their type. */
const readEncodingMemo = readMemo as (value: object) => EncodingMemo | boolean | undefined;

function findMemo(value: object): EncodingMemo | undefined {
  const memo = readEncodingMemo(value);
  return typeof memo === "object" ? memo : undefined;
}

/** Whether a list is known to start with all the items of another, so that they need no comparing. */
export function hasGrownFrom(list: readonly Json[], before: readonly Json[]): boolean {
  const id = findMemo(list)?.extends;
  return id !== undefined && id === findMemo(before)?.id;
}

/**
 * Turns a value into JSON that {@link decode} turns back, or refuses it. `name` starts the path in an error. `before`
 * only saves time: it is the tree of a list that this one may have grown from.
 */
export function encode(value: unknown, name: string, codecs: readonly ClassCodec[], before?: Json): Json {
  if (typeof value === "number" && Number.isSafeInteger(value) && value !== 0) return value;
  return new Encoder(name, codecs, before).encode(value);
}

/** Anything that JSON lacks becomes an object with one key, which starts with `$`. */
class Encoder {
  private size = 0;
  /** The deepest level reached within the object that is being encoded. */
  private deepest = 0;
  private grownFrom: number | undefined;
  private readonly ancestors: object[] = [];
  private readonly path: (string | number)[] = [];

  constructor(
    private readonly name: string,
    private readonly codecs: readonly ClassCodec[],
    private readonly before: Json | undefined,
  ) {}

  encode(value: unknown): Json {
    switch (typeof value) {
      case "object":
        return value === null ? this.count(null, 5) : this.encodeObject(value);
      case "string":
        return this.count(value, value.length + 3);
      case "boolean":
        return this.count(value, 5);
      case "number":
        if (Object.is(value, -0)) return this.count({ $number: "-0" }, 16);
        return this.count(Number.isFinite(value) ? value : { $number: String(value) }, 8);
      case "bigint":
        return { $bigint: this.encode(String(value)) };
      case "undefined":
        return this.count({ $undefined: 0 }, 16);
      default:
        return this.refuse(`it is ${describeType(value)}. Keep it in the context, or in an untracked() key`);
    }
  }

  private count(tree: Json, size: number): Json {
    this.size += size;
    if (this.size > MAX_SIZE) this.refuse("the value is larger than 64 MB. Store it elsewhere, and keep a reference");
    return tree;
  }

  private encodeObject(value: object): Json {
    const depth = this.ancestors.length;
    const memo = readEncodingMemo(value);
    const reach = depth + (typeof memo === "object" ? memo.height : 1);
    if (reach > MAX_DEPTH) this.refuse(`it nests more than ${MAX_DEPTH} levels deep`);
    if (typeof memo === "object") {
      this.deepest = Math.max(this.deepest, reach);
      return this.count(memo.tree, memo.size);
    }
    if (!memo && this.ancestors.includes(value))
      this.refuse("it is a cycle, which leads back to a value that holds it");

    const { size, deepest } = this;
    this.deepest = reach;
    this.ancestors.push(value);
    const tree = this.count(this.encodeContents(value, memo === true), 2);
    this.ancestors.pop();
    if (memo) {
      writeMemo(value, {
        tree,
        size: this.size - size,
        height: this.deepest - depth,
        id: ++memos.count,
        extends: depth === 0 ? this.grownFrom : undefined,
      });
      if (tree !== value && hasFields(tree)) decodedFrom.set(tree, value);
    }
    this.deepest = Math.max(this.deepest, deepest);
    return tree;
  }

  /** A constant object that is JSON already stands for itself, so storing it copies nothing. */
  private encodeContents(value: object, constant: boolean): Json {
    if (isPlainArray(value)) {
      if (!constant && !isDense(value)) return { $array: [value.length, ...this.encodeFields(value)] };
      const trees = Array.from(value);
      let same = constant;
      for (let index = this.skipKnown(trees); index < trees.length; index++) {
        const tree = this.encodeField(index, trees[index]);
        same &&= tree === trees[index];
        trees[index] = tree;
      }
      return (same ? value : trees) as Json;
    }
    if (!isPlainObject(value)) return this.encodeInstance(value);
    if (Object.getOwnPropertySymbols(value).some((key) => Object.prototype.propertyIsEnumerable.call(value, key))) {
      this.refuse("it has a symbol as a key");
    }
    const keys = Object.keys(value);
    if (!Object.getPrototypeOf(value)) return { $bare: this.encodeFields(value) };
    if ((keys.length === 1 && keys[0]?.[0] === "$") || Object.hasOwn(value, "__proto__"))
      return { $object: this.encodeFields(value) };
    let tree = constant ? value : { ...value };
    for (const key of keys) {
      const part = this.encodeField(key, value[key]);
      if (part === value[key]) continue;
      if (tree === value) tree = { ...value };
      tree[key] = part;
    }
    return tree as Json;
  }

  private encodeInstance(value: object): Json {
    const prototype = Object.getPrototypeOf(value);
    const codec = findCodec(this.codecs, (one) => one.type?.prototype === prototype || one.test?.(value));
    if (codec) return { $class: [codec.name, this.encode(this.callCodec(() => codec.encode(value)))] };
    const builtin = findBuiltin(value);
    if (!builtin)
      return this.refuse(`it is ${describeType(value)}. Pass a codec for it under 'codecs', or store plain data`);
    if ("byteLength" in value && Number(value.byteLength) > MAX_SIZE * 0.75) this.count(null, Infinity);
    const [own] = ArrayBuffer.isView(value) ? [] : Object.keys(value);
    if (own !== undefined)
      this.refuse(`it is ${describeType(value)} with a field '${own}' of its own. Store that beside it`);
    const given = builtin.split(value);
    const parts: Json[] = [];
    const isMap = builtin.tag === "$Map";
    for (let index = 0; index < given.length; index++) {
      const key = isMap && given[index & ~1];
      parts.push(this.encodeField(typeof key === "string" ? key : isMap ? index >> 1 : index, given[index]));
    }
    return { [builtin.tag]: parts };
  }

  /** If the value is a list that starts with all the items of `before`, counts those, and gives their number. */
  private skipKnown(items: readonly unknown[]): number {
    const { before } = this;
    if (this.ancestors.length > 1 || !isJsonArray(before)) return 0;
    const memo = findMemo(before);
    if (!memo || countSharedPrefix(Array.from(before), items) < before.length) return 0;
    this.size += memo.size - 2;
    this.deepest = memo.height;
    this.grownFrom = memo.id;
    return before.length;
  }

  private encodeFields(value: object): Json[] {
    const flat: Json[] = [];
    for (const [key, part] of Object.entries(value)) flat.push(key, this.encodeField(key, part));
    return flat;
  }

  private encodeField(key: string | number, value: unknown): Json {
    if (typeof key === "string") this.size += key.length + 3;
    this.path.push(key);
    const tree = this.encode(value);
    this.path.pop();
    return tree;
  }

  private callCodec(split: () => unknown): unknown {
    try {
      return split();
    } catch (cause) {
      return this.refuse(`its codec failed: ${getMessage(cause)}`, cause);
    }
  }

  private refuse(why: string, cause?: unknown): never {
    const steps = this.path.map((key) => (typeof key === "number" ? `[${key}]` : `.${key}`));
    const path = this.name + steps.slice(0, 20).join("") + (steps.length > 20 ? "..." : "");
    throw new GraphError("UNSTORABLE_VALUE", `Cannot store ${path}: ${why}.`, { cause });
  }
}
