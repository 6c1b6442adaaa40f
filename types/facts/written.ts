import type { IsAny } from "type-fest";
import type { CommandTypes } from "../api/command.js";
import type { KeyIfKnownTrue } from "../util/generic.js";
import type { LiteralName } from "../util/names.js";
import type { KeysOf } from "../util/unions.js";

// A node's update is a union, with one member for each way in which it returns. The checks ask three things of it:
//
//   type Update = { a: 1; b: 1 } | { a: 1; c: 1 | undefined };
//   AlwaysWritten<Update>  // "a". A conflict is reported only if it is certain.
//   LikelyWritten<Update>  // "a", and any key that an annotation hides. This is what satisfies `needs`.
//   MaybeWritten<Update>   // "a" | "b" | "c"

/**
 * The keys that every member of a union of updates writes for certain.
 *
 * @example
 * type Keys = AlwaysWritten<{ a: 1; b: 1 } | { a: 2 }>; // "a"
 */
export type AlwaysWritten<Update, Keys = LiteralName<KeysOf<Update>>> = Exclude<
  Keys,
  Update extends unknown ? Exclude<Keys, CertainKeys<Update>> : never
>;

/** The same, with the benefit of the doubt for `any`, and for an annotation such as `UpdateOf` that has all the `Writable` keys. */
export type LikelyWritten<Update, Keys, Writable> = Exclude<
  Keys,
  Update extends unknown
    ? string extends keyof Update
      ? never
      : Exclude<Keys, LikelyKeys<Update, Keys & keyof Update, Writable>>
    : never
>;

/** The keys that any member may write. */
export type MaybeWritten<Update> = Update extends object
  ? Exclude<keyof Update, KeysThatAre<Update, "undefined">>
  : never;

/** Those of `Key` that every member empties. */
export type AlwaysEmptied<Update, Key> = Key extends string
  ? [Update] extends [never]
    ? never
    : [Update] extends [Record<Key, unknown>]
      ? Exclude<Key, MaybeWritten<Update>>
      : never
  : never;

/** The keys that some member may empty. */
export type MaybeEmptied<Update> = Update extends object
  ? Exclude<KeysThatAre<Update, "undefined" | "maybeUndefined" | "unknown">, OptionalKeys<Update>>
  : never;

/** The keys that an object has, and whose values are not declared to be `undefined`. */
export type DefinedKeys<Fields> = Exclude<
  keyof Fields,
  KeysThatAre<Fields, "undefined" | "maybeUndefined"> | OptionalKeys<Fields>
>;

type CertainKeys<Update> = Update extends object ? Exclude<DefinedKeys<Update>, KeysThatAre<Update, "unknown">> : never;

/** An annotation such as `UpdateOf` has every writable key, each of them optional. */
type LikelyKeys<Update, Key extends keyof Update, Writable> = Exclude<
  Key,
  | KeysThatAre<Update, "undefined", Key>
  | Exclude<
      KeysThatAre<Update, "maybeUndefined", Key>,
      [Writable] extends [keyof Update] ? OptionalKeys<Update, Key> : never
    >
>;

/** The keys whose values are known to be of these kinds. A value that is a type parameter counts as defined. */
type KeysThatAre<Fields, Kind, Key extends keyof Fields = keyof Fields> = Key extends unknown
  ? KeyIfKnownTrue<Key, ValueKind<Fields[Key]> extends Kind ? true : false>
  : never;

type ValueKind<Value> = unknown extends Value
  ? IsAny<Value> extends true
    ? "defined"
    : "unknown"
  : undefined extends Value
    ? [Value] extends [undefined]
      ? "undefined"
      : "maybeUndefined"
    : "defined";

type OptionalKeys<Fields, Key extends keyof Fields = keyof Fields> = Key extends unknown
  ? {} extends Pick<Fields, Key>
    ? Key
    : never
  : never;

/** A Command's update, or `Hidden` if an annotation hides it. */
export type UpdateIn<Command, Hidden> =
  Command extends CommandTypes<unknown, infer Update>
    ? unknown extends Update
      ? Hidden
      : Update extends undefined
        ? {}
        : Update
    : never;
