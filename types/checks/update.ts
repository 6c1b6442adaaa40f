import type { IsAny } from "type-fest";
import type { OverwriteOf } from "../api/channel.js";
import type { AnySpec } from "../api/spec.js";
import type { LiteralName } from "../util/names.js";
import type { Suggestion } from "../util/suggestion.js";
import type { DeepMismatch } from "./mismatch.js";
import type { ManagedKey } from "./wording.js";

/**
 * What is wrong with an update of a graph's state.
 *
 * @example
 * type Problem = StateUpdateProblem<"It writes", { cuont: 1 }, Spec<{ count: LastValue<number> }>>;
 * // "It writes 'cuont', which is not a state key (did you mean 'count'?)"
 */
export type StateUpdateProblem<Subject extends string, Update, S extends AnySpec> =
  | UpdateProblem<Subject, Update, S["update"], S["managed"]>
  | UndefinedWriteProblem<Subject, Update, S["ignoresUndefined"]>;

/** What is wrong with an object of writes, key by key. */
export type UpdateProblem<
  Subject extends string,
  Update,
  Allowed,
  Managed,
  Noun extends string = "a state key",
> = unknown extends Update
  ? IsAny<Update> extends true
    ? never
    : UncheckedKeys<Subject, "a value of type unknown">
  : Update extends string | number | boolean | Iterable<unknown> | Date | Function | { readonly "~send": true }
    ? `${Subject} something that is not an object of keys`
    : Update extends object
      ?
          | OpenKeysProblem<Subject, Update, Allowed>
          | {
              [Key in keyof Update & string]: WriteProblem<
                Subject,
                LiteralName<Key>,
                Update[Key],
                Allowed,
                Managed,
                Noun
              >;
            }[keyof Update & string]
      : never;

type UncheckedKeys<
  Subject extends string,
  What extends string,
> = `${Subject} ${What}, whose keys cannot be checked. Name the keys, or parse it first`;

/** An index signature may stand for any key, so every key has to accept its values. */
type OpenKeysProblem<Subject extends string, Update, Allowed> = [keyof Update, IsEmptyLiteral<Update>] extends [
  never,
  false,
]
  ? UncheckedKeys<Subject, "a value of type object">
  : IndexSignatureProblem<Subject, Update, Allowed, keyof Update>;

type IndexSignatureProblem<Subject extends string, Update, Allowed, Key extends keyof Update> = Key extends unknown
  ? {} extends Record<Key, 0>
    ? Record<keyof Allowed, Update[Key]> extends Allowed
      ? never
      : UncheckedKeys<Subject, "an object with an index signature">
    : never
  : never;

/** Tells `{}` from `object`, which has no keys either. */
export type IsEmptyLiteral<T> = [keyof T, ""] extends [never, T] ? true : false;

/**
 * tsc pads the members of a union with `key?: undefined`, and those are no writes. In an object, unlike in a tuple, it
 * compares a type parameter at once.
 */
type WriteProblem<
  Subject extends string,
  Key,
  Value,
  Allowed,
  Managed,
  Noun extends string,
> = Key extends keyof Allowed & string
  ? { value: Value } extends { value: Allowed[Key] }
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
    : DeepMismatch<
        `${Subject} an Overwrite of the wrong type for '${Key}'`,
        Key,
        Extract<Expected, AnyOverwrite>["value"],
        Value["value"]
      >
  : DeepMismatch<
      `${Subject} the wrong type for '${Key}'`,
      Key,
      Exclude<Expected, AnyOverwrite | undefined>,
      Exclude<Value, Extract<Expected, AnyOverwrite | undefined>>
    >;

/** The run cannot see that a key's type includes `undefined`, and would drop the write. */
export type UndefinedWriteProblem<Subject extends string, Update, Key> = Key extends string
  ? Update extends Record<Key, infer Value>
    ? unknown extends Value
      ? never
      : undefined extends Value
        ? `${Subject} undefined for '${Key}', which would be no write. Use null, or declare it lastValue<T>().optional()`
        : never
    : never
  : never;
