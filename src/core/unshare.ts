import { freezeShallow, isConstant, isContainer, shallowCopy } from "./freeze.js";
import { Overwrite } from "./overwrite.js";
import { noop } from "./promise.js";
import { isDirectInstance, isInstance } from "./realm.js";

/**
 * Copies all of a value that can still change: `Map`s, `Set`s, dates and bytes, and whatever holds them. Constant parts
 * are shared. An instance of another class cannot be copied, so it is shared too, and reported to `onInstance`.
 */
export function unshare<T>(value: T, onInstance: (instance: object) => void = noop): T {
  return isConstant(value) ? value : (copyPart(value, onInstance, new Map()) as T);
}

function copyPart(value: unknown, onInstance: (instance: object) => void, copies: Map<object, unknown>): unknown {
  if (typeof value !== "object" || value === null || isConstant(value)) return value;
  if (copies.has(value)) return copies.get(value);
  const copyInner = (part: unknown): unknown => copyPart(part, onInstance, copies);
  const remember = <Copy>(copy: Copy): Copy => {
    copies.set(value, copy);
    return copy;
  };
  if (isContainer(value)) {
    const copy = remember(shallowCopy(value));
    for (const key of Object.keys(copy)) copy[key] = copyInner(copy[key]);
    return Object.isFrozen(value) ? freezeShallow(copy, false) : copy;
  }
  if (value instanceof Overwrite) return new Overwrite(copyInner(value.value));
  if (isDirectInstance(value, Map)) {
    const copy = remember(new Map());
    for (const [key, part] of value) copy.set(copyInner(key), copyInner(part));
    return copy;
  }
  if (isDirectInstance(value, Set)) {
    const copy = remember(new Set());
    for (const item of value) copy.add(copyInner(item));
    return copy;
  }
  return remember(copyLeaf(value, onInstance));
}

function copyLeaf(value: object, onInstance: (instance: object) => void): object {
  if (value instanceof URL && value.constructor === URL) return new URL(value);
  // `slice` keeps a Buffer a Buffer, and leaves the pool behind it alone.
  if (isInstance(value, Uint8Array)) return Uint8Array.prototype.slice.call(value);
  if (isDirectInstance(value, Date)) return new Date(value);
  if (isDirectInstance(value, RegExp)) return new RegExp(value);
  if (ArrayBuffer.isView(value) || isInstance(value, ArrayBuffer)) return structuredClone(value);
  if (!Object.isFrozen(value)) onInstance(value);
  return value;
}
