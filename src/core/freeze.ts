import { MAX_DEPTH } from "./constants.js";
import { InvalidUpdateError } from "./errors.js";
import { share } from "./shared.js";

/** An object's keys and values. */
export type Fields = Record<string, unknown>;

class ReturnsArgument {
  constructor(object: object) {
    // biome-ignore lint/correctness/noConstructorReturn: a subclass then adds its private field to this object
    return object;
  }
}

/**
 * Marks the objects that this module froze. A private field is invisible to users, much cheaper than a WeakMap, and
 * stays writable once the object is frozen.
 */
class OwnMark extends ReturnsArgument {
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

/** What one copy of the library has frozen, the others know as frozen too. */
const FrozenMark = share("FrozenMark", () => OwnMark);

/** `undefined` for an object that this module did not freeze, `false` if something in it can change, else its note or `true`. */
export const readMemo = FrozenMark.read;

/** Keeps something that was worked out from a frozen object with it, provided that nothing in it can change. */
export const writeMemo = FrozenMark.write;

/** Whether a value is an object of any class, whose parts can then be read by key. */
export function hasFields(value: unknown): value is Fields {
  return typeof value === "object" && value !== null;
}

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

/** Whether a value is a plain array or a plain object. The parts of both are read and written by key. */
export function isContainer(value: unknown): value is Fields {
  return isPlainArray(value) || isPlainObject(value);
}

/** Whether an array has no holes, and no keys beside its items. */
export function isDense(array: unknown[]): boolean {
  if (Object.values(array).length !== array.length) return false;
  // As many extra keys as holes give the same count. A hole reads as `undefined`.
  return !array.includes(undefined) || array.findIndex((_, index) => !(index in array)) < 0;
}

/** Whether nothing in a value can ever change. */
export function isConstant(value: unknown): boolean {
  return typeof value === "object" ? value === null || !!FrozenMark.read(value) : typeof value !== "function";
}

/** Freezes a new object whose parts are already frozen. */
export function freezeShallow<T extends object>(object: T, constant: boolean): T {
  new FrozenMark(object, constant);
  return Object.freeze(object);
}

/** A copy of a plain object or array that can be changed. Anything else is returned as it is. */
export function shallowCopy<T>(value: T): T {
  if (isPlainArray(value))
    return (isDense(value) ? Array.from(value) : Object.assign(new Array(value.length), value)) as T;
  if (!isPlainObject(value)) return value;
  return Object.getPrototypeOf(value) ? copyFields(value) : Object.assign(Object.create(null), value);
}

/** `{ ...object }`, for a copy that is to be added to or frozen. V8 is many times slower to do that to a spread's result. */
export function copyFields<T extends object>(object: T): T {
  // Assigning this key would set the prototype.
  return Object.hasOwn(object, "__proto__") ? { ...object } : Object.assign({}, object);
}

/**
 * Copies and freezes plain objects and arrays. Parts that are frozen already, and other objects, are shared. Calls that
 * are given the same `copies` copy a part that they have in common once, so no user code may run between them.
 */
export function deepFreeze<T>(value: T, copies?: Map<object, object>): T {
  return needsFreezing(value) ? (copyFrozen(value, copies, 0) as T) : value;
}

function needsFreezing(value: unknown): value is object {
  if (typeof value !== "object" || value === null || FrozenMark.read(value) !== undefined) return false;
  return isContainer(value);
}

/** `copies` keeps shared parts shared, and ends a cycle. A flat value never needs it. */
function copyFrozen(value: object, copies: Map<object, object> | undefined, depth: number): object {
  if (depth >= MAX_DEPTH)
    throw new InvalidUpdateError(`The value nests more than ${MAX_DEPTH} levels deep. Flatten it.`);
  const isList = Array.isArray(value) && isDense(value);
  const copy = (isList ? Array.from(value) : shallowCopy(value)) as Fields;
  const keys = isList ? undefined : Object.keys(copy);
  const count = keys ? keys.length : Number(copy.length);
  // An array with holes or extra keys counts as open to change, so that a constant one need not be checked again.
  let constant = isList || !Array.isArray(value);
  if (depth > 0) copies?.set(value, copy);
  for (let index = 0; index < count; index++) {
    const key = keys?.[index] ?? index;
    const part = copy[key];
    if (isConstant(part)) continue;
    if (needsFreezing(part)) {
      if (depth === 0) copies = (copies ?? new Map<object, object>()).set(value, copy);
      copy[key] = copies?.get(part) ?? copyFrozen(part, copies, depth + 1);
    }
    constant &&= isConstant(copy[key]);
  }
  return freezeShallow(copy, constant);
}

/** Joins frozen lists, without looking at their items again. */
export function concatFrozen<T>(first: readonly T[], more: readonly (readonly T[])[]): readonly T[] {
  const joined = Array.from(first);
  let constant = isConstant(first);
  for (const list of more) {
    const frozen = deepFreeze(list);
    constant &&= isConstant(frozen);
    for (const item of frozen) joined.push(item);
  }
  return freezeShallow(joined, constant);
}

/** A copy of a frozen value that can be changed. Shared parts stay shared, and so do instances. */
export function mutableCopy(value: unknown, copies = new Map<object, Fields>()): unknown {
  if (!isContainer(value) || FrozenMark.read(value) === undefined) return value;
  if (copies.has(value)) return copies.get(value);
  const copy = shallowCopy(value);
  copies.set(value, copy);
  for (const key of Object.keys(copy)) copy[key] = mutableCopy(copy[key], copies);
  return copy;
}
