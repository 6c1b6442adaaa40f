import type { LiteralName } from "../util/names.js";
import type { Suggestion } from "../util/suggestion.js";
import type { NotANode } from "./wording.js";

/**
 * A parameter's type: `T` while there is no problem, and otherwise the problem's text, which tsc then prints. Put it on
 * a short argument, such as a name, because tsc prints the argument's type first.
 *
 * @example
 * declare function greet<Name extends string>(name: Guard<Name extends "" ? "The name is empty" : never, Name>): void;
 * greet("Ada");
 */
export type Guard<Problem, T> = [Problem] extends [never] ? T : ErrorMessage<Problem>;

/** The same for an argument that is a long object. Against an object type, tsc names one key and does not print the rest. */
export type GuardObject<Problem, T> = [Problem] extends [never]
  ? T
  : [Problem] extends [infer One]
    ? Refused<FormatProblem<One>>
    : never;

/** Behind `infer`, a problem is hidden from tsc's analysis of a signature, which would otherwise walk through every check. */
export type ErrorMessage<Problem> = [Problem] extends [infer One] ? FormatProblem<One> : never;

/** Rebuilds each problem. A union that is left as it is would be printed by its alias, not by its texts. */
export type FormatProblem<Problem> = Problem extends string
  ? `${Problem}.`
  : Problem extends [infer Text, infer Types]
    ? [Text, Types]
    : never;

/** Stands in for a function that must not be called, and says why. */
export interface Refused<Problem> {
  readonly problem: Problem;
}

/** A template cannot print a type, so the two types ride along with the text. */
export type Mismatch<Text, Expected, Got> = [Text, { expected: Expected; got: Got }];

/** The problem with each of these names that is neither a node nor `Also`. */
export type UnknownNodeProblem<Subject extends string, Name, Nodes, Also = never> = Name extends Nodes | Also
  ? never
  : UnknownNodeMessage<Subject, LiteralName<Name>, Nodes>;

type UnknownNodeMessage<Subject extends string, Name, Nodes> = Name extends string
  ? `${NotANode<Subject, Name>}${[Nodes] extends [never] ? NoNodesYet : Suggestion<Name, Nodes>}`
  : never;

type NoNodesYet = ". Add nodes before their edges, in one chain of calls, or use StateGraph.dynamic";
