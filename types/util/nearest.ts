import type { IsNever, UnionToIntersection } from "type-fest";
import type { OrElse } from "./unions.js";

/**
 * The end of a message about an unknown name: the name that was probably meant, or else the first few that are known.
 * It is worked out only when there is a mistake.
 *
 * @example
 * type End = Hint<"pubish", "publish" | "review">; // " (did you mean 'publish'?)"
 */
export type Hint<Typo extends string, Known> =
  OrElse<
    Near<Typo, Known, [0]>,
    Near<Typo, Known, Typo extends `${infer _}${infer _}${infer _}${infer _}${infer _}${string}` ? [0, 0] : [0]>
  > extends infer Meant
    ? IsNever<Meant> extends true
      ? Listed<Extract<Known, string>>
      : ` (did you mean '${OneOf<Meant>}'?)`
    : never;

type Near<Typo extends string, Known, Edits extends 0[]> = Known extends string
  ? true extends Within<Lowercase<Typo>, Lowercase<Known>, Edits>
    ? Known
    : never
  : never;

/** Whether so many edits (a letter added, dropped, replaced, or swapped with the next) turn one text into the other. */
type Within<A extends string, B extends string, Edits extends 0[]> = A extends B
  ? true
  : [Head<A>, Head<B>] extends [Head<B>, Head<A>]
    ? Within<Tail<A>, Tail<B>, Edits>
    : Edits extends [0, ...infer Left extends 0[]]
      ?
          | Within<Tail<A>, B, Left>
          | Within<A, Tail<B>, Left>
          | Within<Tail<A>, Tail<B>, Left>
          | Within<`${Head<Tail<A>>}${Head<A>}${Tail<Tail<A>>}`, B, Left>
      : false;

type Head<Text> = Text extends `${infer First}${string}` ? First : "";
type Tail<Text> = Text extends `${string}${infer Rest}` ? Rest : "";

type OneOf<Names> =
  UnionToIntersection<Names extends unknown ? () => Names : never> extends () => infer Name ? Name & string : never;

type Listed<Names, Text extends string = "", Count extends 0[] = []> = [Names] extends [never]
  ? Text extends ""
    ? ""
    : `. Known: ${Text}`
  : Count["length"] extends 5
    ? `. Known: ${Text} and more`
    : OneOf<Names> extends infer Name extends string
      ? Listed<Exclude<Names, Name>, Text extends "" ? `'${Name}'` : `'${Name}', ${Text}`, [...Count, 0]>
      : never;
