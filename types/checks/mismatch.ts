import type { IsUnion, OrElse } from "../util/unions.js";

// Finds where inside a value its type goes wrong, by walking the given and the expected type side by side. It runs only
// after tsc has found that the two do not fit.
//
//   given     { lines: { qty: string }[] }
//   expected  { lines: { qty: number }[] }
//   result    ["... for 'order', at order.lines[].qty", { expected: number; got: string }]

/** A template cannot print a type, so the two types ride along with the text. */
export type Mismatch<Text, Expected, Got> = [Text, { expected: Expected; got: Got }];

/**
 * A {@link Mismatch} for each place where `Got` does not fit. `Root` is the path of the whole value.
 *
 * @example
 * type Problem = DeepMismatch<"Wrong", "order", { qty: number }, { qty: string }>;
 * // ["Wrong, at order.qty", { expected: number; got: string }]
 */
export type DeepMismatch<Text extends string, Root extends string, Expected, Got> = [
  Text,
  MismatchSearch<Text, Root, Expected, Got>,
] extends [unknown, { problems: infer Problem }]
  ? Problem
  : never;

/** Behind an interface and `infer`, the recursion is hidden from tsc's analysis of a signature, which it would stall. */
interface MismatchSearch<in out Text extends string, in out Root extends string, in out Expected, in out Got> {
  problems: ToMismatch<Text, Root, OrElse<Differences<Root, Expected, Got, []>, [Root, Expected, Got]>>;
}

type ToMismatch<Text extends string, Root, Found> = Found extends [infer Path extends string, infer Expected, infer Got]
  ? Mismatch<Path extends Root ? Text : `${Text}, at ${Path}`, Expected, Got>
  : never;

/** The members of `Got` that do not fit are reported together, unless one of them differs only further down. */
type Differences<Path extends string, Expected, Got, Depth extends 0[]> = [Got] extends [Expected]
  ? never
  : OrElse<
      Depth["length"] extends 8 ? never : InnerDifferences<Path, Expected, Exclude<Got, Expected>, [...Depth, 0]>,
      [Path, Expected, Got]
    >;

type InnerDifferences<Path extends string, Expected, Got, Depth extends 0[]> = Got extends readonly (infer Item)[]
  ? [ListItem<Expected>] extends [never]
    ? never
    : Differences<`${Path}[]`, ListItem<Expected>, Item, Depth>
  : Got extends object
    ? ObjectDifferences<Path, ClosestObject<Objects<Expected>, Got>, Got, Depth>
    : never;

type ListItem<T> = T extends readonly (infer Item)[] ? (number extends T["length"] ? Item : never) : never;

/** Lists, and instances with methods, are compared as a whole. */
type Objects<T> = T extends object
  ? unknown extends T[keyof T]
    ? T
    : [Extract<T[keyof T], Function>] extends [never]
      ? T
      : never
  : never;

/** Of a discriminated union, the one member whose literal keys agree with what was given. */
type ClosestObject<Expected, Got, Agreeing = AgreeingMembers<Expected, Got>> = [IsUnion<Expected>] extends [never]
  ? Expected
  : [IsUnion<Agreeing>] extends [never]
    ? Agreeing
    : never;

type AgreeingMembers<Expected, Got> = Expected extends unknown
  ? [DisagreeingTags<Expected, Got>] extends [never]
    ? Expected
    : never
  : never;

type DisagreeingTags<
  Expected,
  Got,
  Key extends keyof Expected & keyof Got = keyof Expected & keyof Got,
> = Key extends unknown
  ? string extends Expected[Key]
    ? never
    : [Expected[Key]] extends [string]
      ? Exclude<Got[Key], Expected[Key]>
      : never
  : never;

type ObjectDifferences<Path extends string, Expected, Got, Depth extends 0[]> = Expected extends unknown
  ? FieldDifferences<Path, Expected, Got, (string extends keyof Expected ? keyof Got : keyof Expected) & string, Depth>
  : never;

type FieldDifferences<Path extends string, Expected, Got, Key, Depth extends 0[]> = Key extends keyof Expected & string
  ? Key extends keyof Got
    ? Differences<FieldPath<Path, Key>, Expected[Key], Got[Key], Depth>
    : {} extends Pick<Expected, Key>
      ? never
      : [FieldPath<Path, Key>, Expected[Key], undefined]
  : never;

type FieldPath<Path extends string, Key extends string> = string extends Key
  ? `${Path}[key]`
  : Path extends ""
    ? Key
    : `${Path}.${Key}`;
