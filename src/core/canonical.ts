import { MAX_DEPTH } from "./constants.js";
import { isPlainArray, isPlainObject } from "./freeze.js";
import { identify } from "./ids.js";
import { isInstance } from "./realm.js";

/** Describes a function or a class instance, which may hide what it holds. */
type DescribeOpaque = (value: object) => string | undefined;

/**
 * A text that is the same for equal values, and different for others. The order of an object's keys does not count.
 * Functions and instances are left to `describeOpaque`.
 */
export function canonicalize(value: unknown, describeOpaque: DescribeOpaque = () => undefined): string {
  const ancestors = new Set<object>();
  /** Objects that lead back to themselves are numbered, and written out once. Each path through them would not end. */
  const cyclic = new Map<object, number>();
  const visit = (part: unknown): string => {
    if (typeof part === "string") return JSON.stringify(part);
    if (typeof part === "bigint") return `${part}n`;
    if (part === null || (typeof part !== "object" && typeof part !== "function"))
      return Object.is(part, -0) ? "-0" : String(part);
    if (!cyclic.has(part) && (ancestors.has(part) || ancestors.size >= MAX_DEPTH))
      for (const object of [...ancestors, part]) if (!cyclic.has(object)) cyclic.set(object, cyclic.size);
    if (cyclic.has(part)) return `^${cyclic.get(part)}`;
    ancestors.add(part);
    const text = describeObject(part, visit) ?? describeOpaque(part) ?? typeof part;
    ancestors.delete(part);
    return text;
  };
  return visit(value);
}

/** An instance may hide its state, so it equals only itself, and only while its own fields stay the same. */
export function describeInstanceIdentity(instance: object): string {
  return identify(instance) + canonicalize({ ...instance }, identify);
}

function describeObject(object: object, visit: (part: unknown) => string): string | undefined {
  if (isPlainArray(object)) return `[${Array.from(object, visit)}]`;
  if (isPlainObject(object)) {
    const fields = Object.entries(object).map(([key, part]) => `${visit(key)}:${visit(part)}`);
    return `{${fields.sort()}}`;
  }
  const name = object.constructor?.name;
  if (isInstance(object, Map) || isInstance(object, Set))
    return `${name}(${Array.from<unknown, string>(object, visit)})`;
  if (isInstance(object, Date)) return `Date(${+object})`;
  if (object instanceof URL || isInstance(object, RegExp)) return `${name}(${visit(String(object))})`;
  if (isInstance(object, ArrayBuffer)) return `${name}(${new Uint8Array(object)})`;
  if (!ArrayBuffer.isView(object)) return undefined;
  return `${name}(${new Uint8Array(object.buffer, object.byteOffset, object.byteLength)})`;
}
