/** The value of `START`. */
export type Start = "__start__";
/** The value of `END`. */
export type End = "__end__";

/**
 * A name as the run sees it: the text of an enum member or a boolean, and `string` in place of a pattern.
 *
 * @example
 * type Names = Text<"a" | true>; // "a" | "true"
 */
export type Text<Name> = Name extends string
  ? {} extends Record<Name, 0>
    ? string
    : `${Name}`
  : Name extends number | boolean
    ? `${Name}`
    : never;

/** The names that are known to the letter, as opposed to `string` or a pattern. */
export type Exact<Name> = Name extends string ? ({} extends Record<Name, 0> ? never : Name) : never;

/** The names that are known to the letter, and are not among `Known`. */
export type Stranger<Name, Known> = Name extends Known ? never : Exact<Name>;

/** Any name, with `Known` offered by the editor. */
export type Suggest<Known> = Known | (string & {});

/** How a message names the source of an edge. */
export type Who<From> = From extends Start ? "START" : `Node '${From & string}'`;
