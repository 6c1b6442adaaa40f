/** The value of `START`. */
export type Start = "__start__";
/** The value of `END`. */
export type End = "__end__";

/**
 * A name as the run sees it: the text of an enum member or a boolean, and `string` in place of a pattern.
 *
 * @example
 * type Names = NameText<"a" | true>; // "a" | "true"
 */
export type NameText<Name> = Name extends string
  ? {} extends Record<Name, 0>
    ? string
    : `${Name}`
  : Name extends number | boolean
    ? `${Name}`
    : never;

/** The names that are known to the letter, as opposed to `string` or a pattern. */
export type LiteralName<Name> = Name extends string ? ({} extends Record<Name, 0> ? never : Name) : never;

/** The names that are known to the letter, and are not among `Known`. */
export type UnknownName<Name, Known> = Name extends Known ? never : LiteralName<Name>;

/** The names as they were declared: an enum member stands in for its text. */
export type DeclaredNames<Nodes, Members = EnumMembers<Nodes>> = [Members] extends [never]
  ? Nodes
  : Exclude<Nodes, NameText<Members>> | Members;

type EnumMembers<Name> = Name extends string ? (`${Name}` extends Name ? never : Name) : never;

/** Any name, with `Known` offered by the editor. */
export type SuggestedName<Known> = Known | (string & {});

/** How a message names the source of an edge. */
export type SourceLabel<From> = string extends From
  ? "The node"
  : From extends Start
    ? "START"
    : `Node '${From & string}'`;
