import { MAX_DEPTH } from "./constants.js";
import { InvalidUpdateError } from "./errors.js";

/** An object's keys and values. */
export type Fields = Record<string, unknown>;

class Adopt {
  constructor(object: object) {
    // biome-ignore lint/correctness/noConstructorReturn: a subclass then adds its private field to this object
    return object;
  }
}

/**
 * Marks the objects that this module froze. A private field is invisible to users, much cheaper than a WeakMap, and
 * stays writable once the object is frozen.
 */
class Seal extends Adopt {
  /** `false`: holds something that can still change. Otherwise it never changes, and may carry a note. */
  #note: object | boolean;

  constructor(object: object, constant: boolean) {
    super(object);
    this.#note = constant;
  }

  static read(object: object): object | boolean | undefined {
    return #note in object ? object.#note : undefined;
  }

  static write(object: object, note: object): void {
    if (#note in object && object.#note) object.#note = note;
  }
}

/** `undefined` for an object that is not sealed, `false` if something in it can change, else its note or `true`. */
export const sealNote = Seal.read;

/** Keeps something that was worked out from a sealed object with it, provided that nothing in it can change. */
export const noteOnSeal = Seal.write;

/** Whether a value is an object literal, also one from another realm. */
export function isPlainObject(value: unknown): value is Fields {
  if (typeof value !== "object" || value === null) return false;
  const prototype = Object.getPrototypeOf(value);
  if (prototype === Object.prototype || prototype === null) return true;
  return Object.getPrototypeOf(prototype) === null && Object.hasOwn(prototype, "isPrototypeOf");
}

/** Whether a value is an array, and not of a subclass. */
export function isPlainArray(value: unknown): value is unknown[] {
  return Array.isArray(value) && Array.isArray(Object.getPrototypeOf(value));
}

/** Whether an array has no holes, and no keys beside its items. */
export function isDense(array: unknown[]): boolean {
  if (Object.values(array).length !== array.length) return false;
  // As many extra keys as holes give the same count. A hole reads as `undefined`.
  return !array.includes(undefined) || array.findIndex((_, index) => !(index in array)) < 0;
}

/** Whether nothing in a value can ever change. */
export function isConstant(value: unknown): boolean {
  return typeof value === "object" ? value === null || !!Seal.read(value) : typeof value !== "function";
}

/** Freezes a new object whose parts are already sealed. */
export function sealFresh<T extends object>(object: T, constant: boolean): T {
  new Seal(object, constant);
  return Object.freeze(object);
}

/** A copy of a plain object or array that can be changed. Anything else is returned as it is. */
export function shallowCopy<T>(value: T): T {
  if (isPlainArray(value))
    return (isDense(value) ? Array.from(value) : Object.assign(new Array(value.length), value)) as T;
  if (!isPlainObject(value)) return value;
  return Object.getPrototypeOf(value) ? { ...value } : Object.assign(Object.create(null), value);
}

/** Copies and freezes plain objects and arrays. Parts that are sealed already, and other objects, are shared. */
export function seal<T>(value: T): T {
  return needsSeal(value) ? (sealCopy(value, undefined, 0) as T) : value;
}

function needsSeal(value: unknown): value is object {
  if (typeof value !== "object" || value === null || Seal.read(value) !== undefined) return false;
  return isPlainArray(value) || isPlainObject(value);
}

/** `copies` keeps shared parts shared, and ends a cycle. A flat value never needs it. */
function sealCopy(value: object, copies: Map<object, object> | undefined, depth: number): object {
  if (depth >= MAX_DEPTH) throw new InvalidUpdateError(`The value nests more than ${MAX_DEPTH} levels deep.`);
  const isList = Array.isArray(value) && isDense(value);
  const copy = (isList ? Array.from(value) : shallowCopy(value)) as Fields;
  const keys = isList ? undefined : Object.keys(copy);
  const count = keys ? keys.length : (value as unknown[]).length;
  // An array with holes or extra keys counts as open to change, so that a constant one need not be checked again.
  let constant = isList || !Array.isArray(value);
  copies?.set(value, copy);
  for (let index = 0; index < count; index++) {
    const key = keys ? keys[index]! : index;
    const part = copy[key];
    if (isConstant(part)) continue;
    if (needsSeal(part)) {
      copies ??= new Map([[value, copy]]);
      copy[key] = copies.get(part) ?? sealCopy(part, copies, depth + 1);
    }
    constant &&= isConstant(copy[key]);
  }
  return sealFresh(copy, constant);
}

/** Joins sealed lists, without looking at their items again. */
export function sealJoined<T>(first: readonly T[], more: readonly (readonly T[])[]): readonly T[] {
  const joined = Array.from(first);
  let constant = isConstant(first);
  for (const list of more) {
    const sealed = seal(list);
    constant &&= isConstant(sealed);
    for (let index = 0; index < sealed.length; index++) joined.push(sealed[index]!);
  }
  return sealFresh(joined, constant);
}

/** A copy of a sealed value that can be changed. Shared parts stay shared. */
export function thaw(value: unknown, copies = new Map<object, Fields>()): unknown {
  if (typeof value !== "object" || value === null || Seal.read(value) === undefined) return value;
  if (copies.has(value)) return copies.get(value);
  const copy = shallowCopy(value) as Fields;
  copies.set(value, copy);
  for (const key of Object.keys(copy)) copy[key] = thaw(copy[key], copies);
  return copy;
}
