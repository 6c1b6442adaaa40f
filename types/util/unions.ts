/**
 * The items of a list, or the value itself.
 *
 * @example
 * type Target = Items<"a" | ["b", "c"]>; // "a" | "b" | "c"
 */
export type Items<T> = T extends readonly (infer Item)[] ? Item : T;

/** The string keys of any member of a union. */
export type KeysOf<T> = T extends unknown ? keyof T & string : never;

/** `T`, or the fallback if `T` is `never`. */
export type OrElse<T, Fallback> = [T] extends [never] ? Fallback : T;

/** A property's type, or `never` if there is none. */
export type Get<T, Key> = T[Key & keyof T];

/** `true` for a union, and otherwise `never`. It costs a tenth of type-fest's `IsUnion`, and runs for every edge. */
export type IsUnion<T, All = T> = T extends unknown ? ([All] extends [T] ? never : true) : never;

/** The same union, without the aliases that it was made from. A hover or a declaration file would print those. */
export type Flattened<T> = [T] extends [unknown] ? (T extends unknown ? T : never) : never;
