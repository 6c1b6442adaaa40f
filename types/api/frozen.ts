// The state is frozen, and its types say so. `readonly T[]` would, but no function that takes `T[]` accepts it. A
// FrozenList is still an Array to tsc, whose mutating methods ask for a `this` that cannot exist. Assignability ignores
// a `this` that only one side declares, and a call does not:
//
//   declare const s: Frozen<{ tags: string[] }>;
//   join(s.tags);     // fine, although join takes string[]
//   s.tags.push("a"); // "The state is frozen. Return an update"

type FrozenMessage = "The state is frozen. Return an update";

/** A list in the state. It fits wherever an array does, and cannot be changed. */
export interface FrozenList<T> extends Array<T> {
  readonly [index: number]: T;
  readonly length: number;
  push(this: FrozenMessage, ...items: T[]): number;
  pop(this: FrozenMessage): T | undefined;
  shift(this: FrozenMessage): T | undefined;
  unshift(this: FrozenMessage, ...items: T[]): number;
  splice(this: FrozenMessage, start: number, deleteCount?: number, ...items: T[]): T[];
  sort(this: FrozenMessage, compare?: (a: T, b: T) => number): this;
  reverse(this: FrozenMessage): T[];
  fill(this: FrozenMessage, value: T, start?: number, end?: number): this;
  copyWithin(this: FrozenMessage, target: number, start: number, end?: number): this;
}

/** A `Map` in the state. It fits wherever a `Map` does, and must not be changed. */
export interface FrozenMap<Key, Value> extends Map<Key, Value> {
  set(this: FrozenMessage, key: Key, value: Value): this;
  delete(this: FrozenMessage, key: Key): boolean;
  clear(this: FrozenMessage): void;
}

/** A `Set` in the state. It fits wherever a `Set` does, and must not be changed. */
export interface FrozenSet<T> extends Set<T> {
  add(this: FrozenMessage, value: T): this;
  delete(this: FrozenMessage, value: T): boolean;
  clear(this: FrozenMessage): void;
}

/**
 * A value as a node reads it: read-only at every depth, and still assignable to `T`. Instances of classes are unchanged.
 *
 * @example
 * type Order = Frozen<{ lines: { qty: number }[] }>; // { readonly lines: FrozenList<{ readonly qty: number }> }
 */
// `Extract` keeps the result assignable to `T` while `T` is a type parameter.
export type Frozen<T> = T extends object ? ([DeepFrozen<T>] extends [T] ? Extract<DeepFrozen<T>, T> : T) : T;

/** The recursive part of {@link Frozen}. */
export type DeepFrozen<T> = T extends object
  ? unknown extends T
    ? T
    : T extends readonly (infer Item)[]
      ? Item[] extends T
        ? FrozenList<DeepFrozen<Item>>
        : IsTuple<T> extends true
          ? { [Index in keyof T]: DeepFrozen<T[Index]> }
          : T
      : IsPlainData<T> extends true
        ? { readonly [Key in keyof T]: DeepFrozen<T[Key]> }
        : FrozenCollection<T>
  : T;

/** A tuple's items are frozen. The tuple itself is not, or it would fit no parameter of its own type. */
type IsTuple<T> = "0" extends keyof T ? true : false;

/** An object with methods or private members is taken for an instance, which the run does not freeze. */
type IsPlainData<T> = T extends Function
  ? false
  : { [Key in keyof T]: T[Key] } extends T
    ? unknown extends T[keyof T]
      ? true
      : [Extract<T[keyof T], Function>] extends [never]
        ? true
        : false
    : false;

/** A subclass has more keys, and is left as it is. */
type FrozenCollection<T> = keyof T extends keyof Map<unknown, unknown> | keyof Set<unknown>
  ? T extends Map<infer Key, infer Value>
    ? FrozenMap<Key, Value>
    : T extends Set<infer Item>
      ? FrozenSet<Item>
      : T
  : T;
