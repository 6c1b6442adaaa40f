import { type BuiltinClass, isDirectInstance } from "../../core/realm.js";

/** How one built-in class is stored: as a list of parts, which are values in their turn. */
export interface Builtin<T> {
  readonly tag: string;
  readonly type: BuiltinClass<T>;
  split(value: T): unknown[];
  // biome-ignore lint/suspicious/noExplicitAny: each class knows its own parts, and throws on others
  join(parts: any[]): T;
}

function defineBuiltin<T>(
  name: string,
  type: BuiltinClass<T>,
  split: Builtin<T>["split"],
  join: Builtin<T>["join"],
): Builtin<unknown> {
  return { tag: `$${name}`, type, split, join };
}

// Where there is no Buffer, its bytes come back as a Uint8Array. Where there is, it makes base64 twenty times faster.
const NodeBuffer = globalThis.Buffer;

function toBase64({ buffer, byteOffset, byteLength }: ArrayBufferView): string[] {
  if (NodeBuffer) return [NodeBuffer.from(buffer, byteOffset, byteLength).toString("base64")];
  const bytes = new Uint8Array(buffer, byteOffset, byteLength);
  let binary = "";
  for (let at = 0; at < byteLength; at += 8192)
    binary += Reflect.apply(String.fromCharCode, null, bytes.subarray(at, at + 8192));
  return [btoa(binary)];
}

function fromBase64(text: unknown): ArrayBuffer {
  if (typeof text !== "string") throw new Error("its bytes are malformed");
  if (NodeBuffer) return new Uint8Array(NodeBuffer.from(text, "base64")).buffer;
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  return bytes.buffer;
}

/** Reads `[key, value, key, value, ...]`. */
export function toPairs<T>(flat: readonly T[]): [T | undefined, T | undefined][] {
  if (flat.length % 2 !== 0) throw new Error("a key has no value");
  return Array.from({ length: flat.length / 2 }, (_, index) => [flat[2 * index], flat[2 * index + 1]]);
}

const VIEWS: { name: string; prototype: ArrayBufferView; new (buffer: ArrayBuffer): ArrayBufferView }[] = [
  Uint8Array,
  Uint8ClampedArray,
  Int8Array,
  Uint16Array,
  Int16Array,
  Uint32Array,
  Int32Array,
  Float32Array,
  Float64Array,
  BigInt64Array,
  BigUint64Array,
  DataView,
];

/** The classes that need no codec. */
export const BUILTINS: readonly Builtin<unknown>[] = [
  defineBuiltin(
    "Buffer",
    NodeBuffer ?? class {},
    toBase64,
    ([text]) => NodeBuffer?.from(fromBase64(text)) ?? new Uint8Array(fromBase64(text)),
  ),
  defineBuiltin(
    "Date",
    Date,
    (date) => [date.getTime()],
    ([time]) => new Date(time),
  ),
  defineBuiltin(
    "Map",
    Map,
    (map) => {
      const flat: unknown[] = [];
      map.forEach((value, key) => void flat.push(key, value));
      return flat;
    },
    (parts) => new Map(toPairs(parts)),
  ),
  defineBuiltin(
    "Set",
    Set,
    (set) => [...set],
    (parts) => new Set(parts),
  ),
  defineBuiltin(
    "URL",
    URL,
    (url) => [url.href],
    ([href]) => new URL(href),
  ),
  defineBuiltin(
    "RegExp",
    RegExp,
    ({ source, flags }) => [source, flags],
    ([source, flags]) => new RegExp(source, flags),
  ),
  defineBuiltin(
    "ArrayBuffer",
    ArrayBuffer,
    (buffer) => toBase64(new Uint8Array(buffer)),
    ([text]) => fromBase64(text),
  ),
  ...VIEWS.map((View) => defineBuiltin(View.name, View, toBase64, ([text]) => new View(fromBase64(text)))),
];

/** How an object is stored, if it is of one of these classes, in this realm or in another. */
export function findBuiltin(value: object): Builtin<unknown> | undefined {
  const prototype = Object.getPrototypeOf(value);
  return (
    BUILTINS.find(({ type }) => type.prototype === prototype) ??
    BUILTINS.find(({ type }) => isDirectInstance(value, type))
  );
}
