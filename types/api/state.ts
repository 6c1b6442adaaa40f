import type { IsAny } from "type-fest";
import type { KeyIfKnownTrue } from "../util/generic.js";
import type { OverwriteOf, Traits, TraitsOf, WriteType } from "./channel.js";
import type { Frozen } from "./frozen.js";

/** A state's keys with their traits. Everything else is read off this table, so each channel is looked at once. */
export type TraitTable<State> = { [Key in keyof State]: TraitsOf<State[Key]> };

/** The keys of a table whose channels are of a kind. */
export type KeysOfKind<T, Kind> = {
  [Key in keyof T]: T[Key] extends Traits<unknown, unknown, Kind> ? Key : never;
}[keyof T] &
  string;

/** The keys that may be empty while a node runs: those that nothing fills, and the input need not bring. */
export type EmptyKeys<T, Input> =
  | KeysOfKind<T, "transient" | "untracked">
  | Exclude<
      KeysOfKind<T, "required" | "optional">,
      Exclude<KeysOfKind<Input, "required" | "default">, KeysOfKind<T, "optional">>
    >;

type Trait<T, Name extends keyof Traits> = T[Name & keyof T];

/** The values of these keys. The intersection makes a hover show them, and not this alias. */
export type ReadValues<T, Keys extends keyof T, Empty> = {
  readonly [Key in Keys]:
    | (Trait<T[Key], "kind"> extends "untracked" ? Trait<T[Key], "value"> : Frozen<Trait<T[Key], "value">>)
    | (Key extends Empty ? undefined : never);
} & {};

/** What may be written to these keys. */
export type WriteValues<T, Keys extends keyof T> = {
  [Key in Keys]?:
    | WriteType<Trait<T[Key], "update">>
    | (Trait<T[Key], "kind"> extends "reducer" ? OverwriteOf<WriteType<Trait<T[Key], "value">>> : never)
    | undefined;
} & {};

/** The keys whose declared type includes `undefined`, although the run takes that as no write. */
export type KeysIgnoringUndefined<T> = {
  [Key in keyof T]: T[Key] extends Traits<unknown, unknown, "optional" | "transient" | "managed">
    ? never
    : IfIncludesUndefined<Trait<T[Key], T[Key] extends Traits<unknown, unknown, "default"> ? "value" : "update">, Key>;
}[keyof T] &
  string;

type IfIncludesUndefined<T, Key> = KeyIfKnownTrue<
  Key,
  undefined extends T ? (IsAny<T> extends true ? false : true) : false
>;

/** Values in which the keys `Needs` are present. */
export type WithPresent<Values, Needs> = {
  readonly [Key in keyof Values]: Key extends Needs ? Exclude<Values[Key], undefined> : Values[Key];
} & {};

/**
 * What a node reads, for a helper that takes the state. A node itself is best written with `define`.
 *
 * @typeParam Needs - the keys that the node lists under `needs`
 * @typeParam Input - the graph's `input`, if it leaves out required keys
 * @example
 * const state = { topic: z.string(), report: lastValue<string>().optional() };
 * const publish = (s: StateOf<typeof state, "report">) => console.log(s.report.length);
 */
export type StateOf<State, Needs extends keyof State = never, Input = State> = [Needs] extends [never]
  ? ReadValues<TraitTable<State>, keyof State, EmptyKeys<TraitTable<State>, TraitTable<Input>>>
  : WithPresent<ReadValues<TraitTable<State>, keyof State, EmptyKeys<TraitTable<State>, TraitTable<Input>>>, Needs>;

/**
 * What a node may write. As a node's return type it hides which keys are written, so prefer `define` there.
 *
 * @example
 * const state = { phase: lastValue<"draft" | "final">() };
 * const edit: UpdateOf<typeof state> = { phase: "final" };
 */
export type UpdateOf<State> = WriteValues<
  TraitTable<State>,
  Exclude<keyof State, KeysOfKind<TraitTable<State>, "managed">>
>;
