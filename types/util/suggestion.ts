import type { IsNever, UnionToIntersection } from "type-fest";
import type { OrElse } from "./unions.js";

/**
 * The end of a message about an unknown name: the name that was probably meant, or else the first few that are known.
 * It is worked out only when there is a mistake.
 *
 * @example
 * type End = Suggestion<"pubish", "publish" | "review">; // " (did you mean 'publish'?)"
 */
export type Suggestion<Typo extends string, Known> =
  OrElse<
    SimilarNames<Typo, Known, [0]>,
    SimilarNames<Typo, Known, Typo extends `${infer _}${infer _}${infer _}${infer _}${infer _}${string}` ? [0, 0] : [0]>
  > extends infer Meant
    ? IsNever<Meant> extends true
      ? KnownNames<Extract<Known, string>>
      : ` (did you mean '${LastMember<Meant>}'?)`
    : never;

type SimilarNames<Typo extends string, Known, Edits extends 0[]> = Known extends string
  ? true extends IsWithinEdits<Lowercase<Typo>, Lowercase<Known>, Edits>
    ? Known
    : never
  : never;

/** Whether so many edits (a letter added, dropped, replaced, or swapped with the next) turn one text into the other. */
type IsWithinEdits<A extends string, B extends string, Edits extends 0[]> = A extends B
  ? true
  : [Head<A>, Head<B>] extends [Head<B>, Head<A>]
    ? IsWithinEdits<Tail<A>, Tail<B>, Edits>
    : Edits extends [0, ...infer Left extends 0[]]
      ?
          | IsWithinEdits<Tail<A>, B, Left>
          | IsWithinEdits<A, Tail<B>, Left>
          | IsWithinEdits<Tail<A>, Tail<B>, Left>
          | IsWithinEdits<`${Head<Tail<A>>}${Head<A>}${Tail<Tail<A>>}`, B, Left>
      : false;

type Head<Text> = Text extends `${infer First}${string}` ? First : "";
type Tail<Text> = Text extends `${string}${infer Rest}` ? Rest : "";

/** A union has no order to read, but overloads do. With fewer than five, tsc repeats the first. */
type LastMembers<Names> =
  UnionToIntersection<Names extends unknown ? () => Names : never> extends {
    (): infer A;
    (): infer B;
    (): infer C;
    (): infer D;
    (): infer E;
  }
    ? [A, B, C, D, E]
    : never;

type LastMember<Names> = LastMembers<Names>[4] & string;

type KnownNames<Names, Few = LastMembers<Names>[number]> = [Names] extends [never]
  ? ""
  : `. Known: ${QuotedNames<Few>}${[Names] extends [Few] ? "" : " and more"}`;

type QuotedNames<Names, Last extends string = LastMember<Names>> = [Names] extends [Last]
  ? `'${Last}'`
  : `${QuotedNames<Exclude<Names, Last>>}, '${Last}'`;
