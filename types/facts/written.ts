import type { IsAny } from "type-fest";
import type { CommandTypes } from "../api/command.js";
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
  ? {
      [Key in keyof Update]-?: [Update[Key], IsAny<Update[Key]>] extends [undefined, false] ? never : Key;
    }[keyof Update]
  : never;

/** Those of `Key` that every member empties. */
export type AlwaysEmptied<Update, Key> = Key extends string
  ? [Update] extends [Record<Key, undefined>]
    ? Exclude<Key, MaybeWritten<Update> | ([Update] extends [never] ? Key : never)>
    : never
  : never;

/** The keys that some member may empty. */
export type MaybeEmptied<Update> = Update extends object
  ? {
      [Key in keyof Update]-?: {} extends Pick<Update, Key> ? never : undefined extends Update[Key] ? Key : never;
    }[keyof Update]
  : never;

type CertainKeys<Update> = Update extends object
  ? {
      [Key in keyof Update]-?: IsAny<Update[Key]> extends true
        ? {} extends Pick<Update, Key>
          ? never
          : Key
        : undefined extends Update[Key]
          ? never
          : Key;
    }[keyof Update]
  : never;

type LikelyKeys<Update, Key extends keyof Update, Writable> = Key extends unknown
  ? undefined extends Update[Key]
    ? unknown extends Update[Key]
      ? Key
      : AnnotatedKey<Update, Key, Writable>
    : Key
  : never;

type AnnotatedKey<Update, Key extends keyof Update, Writable> = [Update[Key]] extends [undefined]
  ? never
  : [Writable, {}] extends [keyof Update, Pick<Update, Key>]
    ? Key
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
