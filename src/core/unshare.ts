import { freezeShallow, isConstant, isContainer, shallowCopy } from "./freeze.js";
import { Overwrite } from "./overwrite.js";
import { noop } from "./promise.js";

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
  if (value instanceof Map && value.constructor === Map) {
    const copy = remember(new Map());
    for (const [key, part] of value) copy.set(copyInner(key), copyInner(part));
    return copy;
  }
  if (value instanceof Set && value.constructor === Set) {
    const copy = remember(new Set());
    for (const item of value) copy.add(copyInner(item));
    return copy;
  }
  return remember(copyLeaf(value, onInstance));
}

function copyLeaf(value: object, onInstance: (instance: object) => void): object {
  if (value instanceof URL && value.constructor === URL) return new URL(value);
  // `slice` keeps a Buffer a Buffer, and leaves the pool behind it alone.
  if (value instanceof Uint8Array) return Uint8Array.prototype.slice.call(value);
  const isBytes = ArrayBuffer.isView(value) || value instanceof ArrayBuffer;
  if (isBytes || value.constructor === Date || value.constructor === RegExp) return structuredClone(value);
  if (!Object.isFrozen(value)) onInstance(value);
  return value;
}
