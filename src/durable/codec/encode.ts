import { MAX_DEPTH } from "../../core/constants.js";
import { describeType, GraphError, getMessage } from "../../core/errors.js";
import { type Fields, isDense, isPlainArray, isPlainObject, readMemo, writeMemo } from "../../core/freeze.js";
import { BUILTINS } from "./builtins.js";
import type { ClassCodec } from "./class-codec.js";
import { decodedFrom } from "./decode.js";
import { countSharedPrefix, isJsonArray, type Json } from "./json.js";

/** The size of the largest value that is stored, in characters of JSON, roughly. */
export const MAX_SIZE = 64 * 2 ** 20;

/** What is kept with a sealed object, so that it is encoded once. */
interface Note {
  readonly tree: Json;
  readonly size: number;
  readonly height: number;
  /** Stands for the object, without keeping it in memory. */
  readonly id: number;
  /** The `id` of a list that this one starts with. */
  readonly extends: number | undefined;
}

let notes = 0;

/** Whether a list is known to start with all the items of another, so that they need no comparing. */
export function hasGrownFrom(list: readonly Json[], before: readonly Json[]): boolean {
  const id = (readMemo(list) as Note | undefined)?.extends;
  return id !== undefined && id === (readMemo(before) as Note | undefined)?.id;
}

/**
 * Turns a value into JSON that {@link decode} turns back, or refuses it. `name` starts the path in an error. `before`
 * only saves time: it is the tree of a list that this one may have grown from.
 */
export function encode(value: unknown, name: string, codecs: readonly ClassCodec[], before?: Json): Json {
  if (Number.isSafeInteger(value) && value !== 0) return value as number;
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
        return value === null ? this.counted(null, 5) : this.object(value);
      case "string":
        return this.counted(value, value.length + 3);
      case "boolean":
        return this.counted(value, 5);
      case "number":
        if (Object.is(value, -0)) return this.counted({ $number: "-0" }, 16);
        return this.counted(Number.isFinite(value) ? value : { $number: String(value) }, 8);
      case "bigint":
        return { $bigint: this.encode(String(value)) };
      case "undefined":
        return this.counted({ $undefined: 0 }, 16);
      default:
        return this.refuse(`it is ${describeType(value)}. Keep it in the context, or in an untracked() key`);
    }
  }

  private counted(tree: Json, size: number): Json {
    this.size += size;
    if (this.size > MAX_SIZE) this.refuse("the value is larger than 64 MB. Store it elsewhere, and keep a reference");
    return tree;
  }

  private object(value: object): Json {
    const depth = this.ancestors.length;
    const note = readMemo(value) as Note | boolean | undefined;
    const reach = depth + (typeof note === "object" ? note.height : 1);
    if (reach > MAX_DEPTH) this.refuse(`it nests more than ${MAX_DEPTH} levels deep`);
    if (typeof note === "object") {
      this.deepest = Math.max(this.deepest, reach);
      return this.counted(note.tree, note.size);
    }
    if (!note && this.ancestors.includes(value))
      this.refuse("it is a cycle, which leads back to a value that holds it");

    const { size, deepest } = this;
    this.deepest = reach;
    this.ancestors.push(value);
    const tree = this.counted(this.contents(value, note === true), 2);
    this.ancestors.pop();
    if (note) {
      writeMemo(value, {
        tree,
        size: this.size - size,
        height: this.deepest - depth,
        id: ++notes,
        extends: depth === 0 ? this.grownFrom : undefined,
      });
      if (tree !== value) decodedFrom.set(tree as object, value);
    }
    this.deepest = Math.max(this.deepest, deepest);
    return tree;
  }

  /** A constant object that is JSON already stands for itself, so storing it copies nothing. */
  private contents(value: object, constant: boolean): Json {
    if (isPlainArray(value)) {
      if (!constant && !isDense(value)) return { $array: [value.length, ...this.flatFields(value)] };
      const trees = Array.from(value);
      let same = constant;
      for (let index = this.skipKnown(trees); index < trees.length; index++) {
        const tree = this.field(index, trees[index]);
        same &&= tree === trees[index];
        trees[index] = tree;
      }
      return (same ? value : trees) as Json;
    }
    if (!isPlainObject(value)) return this.instance(value);
    if (Object.getOwnPropertySymbols(value).some((key) => Object.prototype.propertyIsEnumerable.call(value, key))) {
      this.refuse("it has a symbol as a key");
    }
    const keys = Object.keys(value);
    if (!Object.getPrototypeOf(value)) return { $bare: this.flatFields(value) };
    if ((keys.length === 1 && keys[0]![0] === "$") || Object.hasOwn(value, "__proto__"))
      return { $object: this.flatFields(value) };
    let tree = constant ? value : { ...value };
    for (const key of keys) {
      const part = this.field(key, value[key]);
      if (part === value[key]) continue;
      if (tree === value) tree = { ...value };
      tree[key] = part;
    }
    return tree as Json;
  }

  private instance(value: object): Json {
    const prototype = Object.getPrototypeOf(value);
    const codec = this.codecs.find((one) => one.type?.prototype === prototype || one.test?.(value));
    if (codec) return { $class: [codec.name, this.encode(this.guarded(() => codec.encode(value)))] };
    const builtin = BUILTINS.find((one) => one.prototype === prototype);
    if (!builtin)
      return this.refuse(`it is ${describeType(value)}. Pass a codec for it under 'codecs', or store plain data`);
    if ((value as ArrayBuffer).byteLength > MAX_SIZE * 0.75) this.counted(null, Infinity);
    const [own] = ArrayBuffer.isView(value) ? [] : Object.keys(value);
    if (own !== undefined)
      this.refuse(`it is ${describeType(value)} with a field '${own}' of its own. Store that beside it`);
    const given = builtin.split(value);
    const [parts, isMap] = [[] as Json[], value instanceof Map];
    for (let index = 0; index < given.length; index++) {
      const key = isMap && given[index & ~1];
      parts.push(this.field(typeof key === "string" ? key : isMap ? index >> 1 : index, given[index]));
    }
    return { [builtin.tag]: parts };
  }

  /** If the value is a list that starts with all the items of `before`, counts those, and gives their number. */
  private skipKnown(items: readonly unknown[]): number {
    const { before } = this;
    if (this.ancestors.length > 1 || !isJsonArray(before)) return 0;
    const note = readMemo(before) as Note | boolean | undefined;
    if (typeof note !== "object" || countSharedPrefix(Array.from(before), items) < before.length) return 0;
    this.size += note.size - 2;
    this.deepest = note.height;
    this.grownFrom = note.id;
    return before.length;
  }

  private flatFields(value: object): Json[] {
    const flat: Json[] = [];
    for (const key of Object.keys(value)) flat.push(key, this.field(key, (value as Fields)[key]));
    return flat;
  }

  private field(key: string | number, value: unknown): Json {
    if (typeof key === "string") this.size += key.length + 3;
    this.path.push(key);
    const tree = this.encode(value);
    this.path.pop();
    return tree;
  }

  private guarded(split: () => unknown): unknown {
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
