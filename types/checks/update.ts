import type { IsAny } from "type-fest";
import type { OverwriteOf } from "../api/channel.js";
import type { LiteralName } from "../util/names.js";
import type { Suggestion } from "../util/suggestion.js";
import type { KeysOf } from "../util/unions.js";
import type { Mismatch } from "./problem.js";
import type { ManagedKey } from "./wording.js";

/**
 * What is wrong with an update, key by key.
 *
 * @example
 * type Problem = UpdateProblem<"It writes", { cuont: 1 }, { count?: number }, never>;
 * // "It writes 'cuont', which is not a state key (did you mean 'count'?)"
 */
export type UpdateProblem<
  Subject extends string,
  Update,
  Allowed,
  Managed,
  Noun extends string = "a state key",
> = Update extends
  | string
  | number
  | boolean
  | readonly unknown[]
  | ((...args: never) => unknown)
  | { readonly "~send": true }
  ? `${Subject} something that is not an object of keys`
  : Update extends object
    ? {
        [Key in keyof Update & string]: WriteProblem<Subject, LiteralName<Key>, Update[Key], Allowed, Managed, Noun>;
      }[keyof Update & string]
    : never;

/** tsc pads the members of a union with `key?: undefined`, and those are no writes. */
type WriteProblem<
  Subject extends string,
  Key,
  Value,
  Allowed,
  Managed,
  Noun extends string,
> = Key extends keyof Allowed & string
  ? [Value] extends [Allowed[Key]]
    ? never
    : ValueProblem<Subject, Key, Value, Allowed[Key]>
  : Key extends string
    ? [Value, IsAny<Value>] extends [undefined, false]
      ? never
      : Key extends Managed
        ? `${Subject} ${ManagedKey<Key>}`
        : `${Subject} '${Key}', which is not ${Noun}${Suggestion<Key, keyof Allowed>}`
    : never;

type AnyOverwrite = OverwriteOf<unknown>;

type ValueProblem<Subject extends string, Key extends string, Value, Expected> = [Value] extends [AnyOverwrite]
  ? [Extract<Expected, AnyOverwrite>] extends [never]
    ? `${Subject} an Overwrite for '${Key}', which has no reducer`
    : Mismatch<
        `${Subject} an Overwrite of the wrong type for '${Key}'`,
        Extract<Expected, AnyOverwrite>["value"],
        Value["value"]
      >
  : Mismatch<`${Subject} the wrong type for '${Key}'`, Exclude<Expected, AnyOverwrite | undefined>, Value>;

/** The keys that every member of a union of updates writes for certain. */
export type AlwaysWritten<Update, Keys = LiteralName<KeysOf<Update>>> = Exclude<
  Keys,
  Update extends unknown ? Exclude<Keys, CertainKeys<Update>> : never
>;

/** The same, with the benefit of the doubt for an annotation such as `UpdateOf`, which has all the `Writable` keys. */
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
