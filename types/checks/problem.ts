import type { LiteralName } from "../util/names.js";
import type { Suggestion } from "../util/suggestion.js";
import type { NotANode } from "./wording.js";

// A check gives `never`, or a union of problems: sentences, or sentences with two types beside them. tsc has no custom
// errors, so a problem is made the type of a parameter, which tsc prints when the argument does not fit:
//
//   Argument of type '"paln"' is not assignable to parameter of type '"An edge leaves 'paln', which is not a node."'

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

/** Stands in for an object that must not be passed, or for `compile` where it must not be called, and says why. */
export interface Refused<Problem> {
  readonly problem: Problem;
}

/**
 * The arguments of a function that must not be called. No list of arguments fits, not even an empty one, and the call
 * still has its result's type, so one mistake causes no further errors.
 */
export interface RefusedCall<Problem> extends Array<unknown> {
  readonly problem: Problem;
}

/** The problem with each of these names that is neither a node nor `Also`. `Advice` ends its text. */
export type UnknownNodeProblem<
  Subject extends string,
  Name,
  Nodes,
  Also = never,
  Advice extends string = "",
> = Name extends Nodes | Also ? never : UnknownNodeMessage<Subject, LiteralName<Name>, Nodes, Advice>;

/** The same for a call that needs its nodes to have been added already. */
export type MissingNodeProblem<Subject extends string, Name, Nodes, Also = never> = UnknownNodeProblem<
  Subject,
  Name,
  Nodes,
  Also,
  [Nodes] extends [never]
    ? ". Add nodes before their edges, in one chain of calls, or use StateGraph.dynamic"
    : ". Add a node before its edges"
>;

/** The name is empty while the editor completes it. That needs no suggestion, and a text would be offered as a name. */
type UnknownNodeMessage<Subject extends string, Name, Nodes, Advice extends string> = Name extends ""
  ? [NotANode<Subject, Name>, { known: Nodes }]
  : Name extends string
    ? `${NotANode<Subject, Name>}${Suggestion<Name, Nodes>}${Advice}`
    : never;
