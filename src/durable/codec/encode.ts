import { MAX_DEPTH } from "../../core/constants.js";
import { describeType, GraphError, getMessage } from "../../core/errors.js";
import {
  copyFields,
  hasFields,
  isContainer,
  isDense,
  isPlainArray,
  isPlainObject,
  readMemo,
  writeMemo,
} from "../../core/freeze.js";
import { getChild, isJsonArray, isSameJson, type Json } from "../../core/json.js";
import { share } from "../../core/shared.js";
import { findBuiltin } from "./builtins.js";
import { type ClassCodec, findCodec } from "./class-codec.js";
import { decodedFrom } from "./decode.js";
import { countSharedPrefix } from "./json.js";
import { Matcher } from "./match.js";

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

/** An object that can change is looked at again each time. Its last tree is kept if it is this large, and this near the top. */
const [MIN_KEPT_SIZE, MAX_KEPT_DEPTH] = [64, 3];

const lastTrees = new WeakMap<object, Json>();

/** Ways to save time, and to share trees. The result is equal without them. */
export interface EncodingHints {
  /** The tree of an earlier version of the value. */
  readonly before?: Json | undefined;
  /** The objects that have been encoded since user code last ran, and so cannot have changed. It is added to. */
  readonly batch?: Map<object, { readonly tree: Json; readonly size: number }> | undefined;
}

/** Turns a value into JSON that {@link decode} turns back, or refuses it. `name` starts the path in an error. */
export function encode(value: unknown, name: string, codecs: readonly ClassCodec[], hints: EncodingHints = {}): Json {
  if (typeof value === "number" && Number.isSafeInteger(value) && value !== 0) return value;
  return new Encoder(name, codecs, hints.batch).encode(value, hints.before);
}

/** Anything that JSON lacks becomes an object with one key, which starts with `$`. */
class Encoder {
  private size = 0;
  /** The deepest level reached within the object that is being encoded. */
  private deepest = 0;
  private grownFrom: number | undefined;
  private matcher: Matcher | undefined;
  private readonly ancestors: object[] = [];
  private readonly path: (string | number)[] = [];

  constructor(
    private readonly name: string,
    private readonly codecs: readonly ClassCodec[],
    private batch: EncodingHints["batch"],
  ) {}

  encode(value: unknown, before?: Json): Json {
    switch (typeof value) {
      case "object":
        if (value === null) return this.count(null, 5);
        return this.ancestors.length > MAX_KEPT_DEPTH || readMemo(value)
          ? this.encodeObject(value, before)
          : this.encodeOrReuse(value, before);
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

  /** What can change is compared with the tree that it had, and gives that same tree if it has not. */
  private encodeOrReuse(value: object, before: Json | undefined): Json {
    const known = this.batch?.get(value);
    if (known) return this.count(known.tree, known.size);
    const [{ size }, canMatch] = [this, isContainer(value)];
    if (canMatch && before !== undefined && this.matches(value, before)) return before;
    const last = lastTrees.get(value);
    let tree = last;
    if (!canMatch || tree === undefined || tree === before || !this.matches(value, tree)) {
      tree = this.encodeObject(value, before ?? last);
      if (!canMatch && before !== undefined && isSameJson(tree, before)) return before;
      if (!canMatch && last !== undefined && isSameJson(tree, last)) tree = last;
    }
    if (this.size - size < MIN_KEPT_SIZE) return tree;
    if (tree !== last) lastTrees.set(value, tree);
    // An instance that spoilt a match is about to be met again.
    if (!canMatch) this.batch ??= new Map();
    this.batch?.set(value, { tree, size: this.size - size });
    return tree;
  }

  /** Counts the tree's size if it does match. */
  private matches(value: unknown, tree: Json): boolean {
    const { size } = this;
    const depth = this.ancestors.length;
    const { length } = this.path;
    this.matcher ??= new Matcher({ findKnown: findMemo, encode: (part, old) => this.encode(part, old) });
    try {
      const own = this.matcher.measure(value, tree, depth);
      if (own >= 0) return this.count(tree, own) === tree;
    } catch {
      // It is refused again, with its whole path.
      [this.ancestors.length, this.path.length] = [depth, length];
    }
    this.size = size;
    return false;
  }

  private encodeObject(value: object, before: Json | undefined): Json {
    const depth = this.ancestors.length;
    const memo = readEncodingMemo(value);
    const reach = depth + (typeof memo === "object" ? memo.height : 1);
    if (reach > MAX_DEPTH) this.refuse(`it nests more than ${MAX_DEPTH} levels deep. Flatten it`);
    if (typeof memo === "object") {
      this.deepest = Math.max(this.deepest, reach);
      return this.count(memo.tree, memo.size);
    }
    if (!memo && this.ancestors.includes(value))
      this.refuse("it is a cycle, which leads back to a value that holds it. Store an id in its place");

    const { size, deepest } = this;
    this.deepest = reach;
    this.ancestors.push(value);
    const tree = this.count(this.encodeContents(value, memo === true, before), 2);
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
  private encodeContents(value: object, constant: boolean, before: Json | undefined): Json {
    if (isPlainArray(value)) {
      if (!constant && !isDense(value)) return { $array: [value.length, ...this.encodeFields(value)] };
      const trees = Array.from(value);
      let same = constant;
      const old = isJsonArray(before) ? before : undefined;
      const known = !old ? 0 : constant ? this.skipKnown(trees, old) : this.skipUnchanged(trees, old);
      for (let index = known; index < trees.length; index++) {
        const tree = this.encodeField(index, trees[index], old?.[index]);
        same &&= tree === trees[index];
        trees[index] = tree;
      }
      return (same ? value : trees) as Json;
    }
    if (!isPlainObject(value)) return this.encodeInstance(value);
    if (Object.getOwnPropertySymbols(value).some((key) => Object.prototype.propertyIsEnumerable.call(value, key))) {
      this.refuse("it has a symbol as a key. Use a string");
    }
    const keys = Object.keys(value);
    if (!Object.getPrototypeOf(value)) return { $bare: this.encodeFields(value) };
    if ((keys.length === 1 && keys[0]?.[0] === "$") || Object.hasOwn(value, "__proto__"))
      return { $object: this.encodeFields(value) };
    let tree = constant ? value : copyFields(value);
    for (const key of keys) {
      const given = value[key];
      if (Number.isSafeInteger(given) && given !== 0) {
        this.size += key.length + 11;
        continue;
      }
      const part = this.encodeField(key, given, getChild(before, key));
      if (part === given) continue;
      if (tree === value) tree = copyFields(value);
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
  private skipKnown(items: readonly unknown[], before: readonly Json[]): number {
    if (this.ancestors.length > 1) return 0;
    const memo = findMemo(before);
    if (!memo || countSharedPrefix(Array.from(before), items) < before.length) return 0;
    this.size += memo.size - 2;
    this.deepest = memo.height;
    this.grownFrom = memo.id;
    return before.length;
  }

  /** The same for items that can change. Each of those that has not is replaced by its old tree. */
  private skipUnchanged(items: unknown[], before: readonly Json[]): number {
    let count = 0;
    for (const tree of before) {
      if (count === items.length || !this.matches(items[count], tree)) break;
      items[count++] = tree;
    }
    return count;
  }

  private encodeFields(value: object): Json[] {
    const flat: Json[] = [];
    for (const key of Object.keys(value)) flat.push(key, this.encodeField(key, Reflect.get(value, key)));
    return flat;
  }

  private encodeField(key: string | number, value: unknown, before?: Json): Json {
    if (typeof key === "string") this.size += key.length + 3;
    this.path.push(key);
    const tree = this.encode(value, before);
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
