import { MAX_DEPTH } from "./constants.js";
import { isConstant, isPlainArray, isPlainObject } from "./freeze.js";

/** Describes a function or a class instance, which may hide what it holds. */
type Opaque = (value: object) => string | undefined;

/**
 * A text that is the same for equal values, and different for others. The order of an object's keys does not count.
 * It takes any value, also one that cannot be stored.
 */
export function canonicalize(value: unknown, opaque: Opaque = visible, ancestors: object[] = []): string {
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value === "bigint") return `${value}n`;
  if (Object(value) !== value) return Object.is(value, -0) ? "-0" : String(value);
  const object = value as object;
  const cycle = isConstant(object) ? -1 : ancestors.indexOf(object);
  if (cycle >= 0 || ancestors.length >= MAX_DEPTH) return `^${cycle}`;
  ancestors.push(object);
  const text = describe(object, opaque, (part) => canonicalize(part, opaque, ancestors));
  ancestors.pop();
  return text;
}

function describe(object: object, opaque: Opaque, inner: (part: unknown) => string): string {
  if (isPlainArray(object)) return `[${Array.from(object, inner)}]`;
  if (isPlainObject(object))
    return `{${Object.entries(object)
      .map(([key, part]) => `${inner(key)}:${inner(part)}`)
      .sort()}}`;
  const name = object.constructor?.name;
  if (object instanceof Map || object instanceof Set) return `${name}(${Array.from<unknown, string>(object, inner)})`;
  if (object instanceof Date) return `Date(${+object})`;
  if (object instanceof URL || object instanceof RegExp) return `${name}(${inner(String(object))})`;
  if (object instanceof ArrayBuffer) return `${name}(${new Uint8Array(object)})`;
  if (ArrayBuffer.isView(object))
    return `${name}(${new Uint8Array(object.buffer, object.byteOffset, object.byteLength)})`;
  return opaque(object) ?? typeof object;
}

/** A 32-bit hash of a text. It finds accidents, and is no defence against an attacker. */
export function hash32(text: string, multiplier = 0x01000193): number {
  let hash = text.length;
  for (let index = 0; index < text.length; index++) {
    hash = Math.imul(hash ^ text.charCodeAt(index), multiplier);
    hash ^= hash >>> 15;
  }
  return hash >>> 0;
}

/**
 * What can be seen of an instance: its JSON, or else its fields and getters. One that holds functions or other
 * instances is a client of some kind, whose counters and sockets change, so only its texts count.
 */
function visible(object: object): string | undefined {
  if (typeof object === "function") return undefined;
  const { toJSON, constructor: type } = object as { toJSON?: unknown; constructor?: { name: string } };
  const getters = Object.entries(Object.getOwnPropertyDescriptors(Object.getPrototypeOf(object))).filter(
    ([, { get }]) => get,
  );
  try {
    const names = [...Object.keys(object), ...getters.map(([name]) => name)];
    const fields =
      typeof toJSON === "function"
        ? [["", toJSON.call(object)]]
        : names.map((name) => [name, Reflect.get(object, name)]);
    let isClient = false;
    const text = canonicalize(fields, () => {
      isClient = true;
      return "";
    });
    return (
      type?.name + (isClient && !toJSON ? canonicalize(fields.filter(([, value]) => typeof value === "string")) : text)
    );
  } catch {
    return type?.name;
  }
}

/** A short name for a value, the same in every process. */
export function fingerprint(value: unknown): string {
  const text = canonicalize(value);
  return [0x9e3779b1, 0x85ebca77, 0xc2b2ae3d].map((multiplier) => hash32(text, multiplier).toString(36)).join("-");
}

let prefix = "";
let issued = 0;

/** An id that no other process makes: 20 random hex digits, and a count. */
export function createId(): string {
  if (issued % 0x1000 === 0) {
    prefix = Array.from(crypto.getRandomValues(new Uint8Array(10)), (byte) => (byte + 256).toString(16).slice(1)).join(
      "",
    );
  }
  return prefix + (0x1000 + (issued++ % 0x1000)).toString(16).slice(1);
}
