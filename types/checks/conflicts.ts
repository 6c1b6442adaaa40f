import type { Deferred, Fan, Of, Writes } from "../facts/facts.js";
import type { End, Who } from "../util/names.js";
import type { KeysOf, Several } from "../util/unions.js";
import type { Link, Links, Lookup, Targets } from "./reach.js";
import type { AlwaysWritten } from "./update.js";

/**
 * The writes that are certain to meet in one step, on a key that takes only one.
 *
 * @example
 * type Problem = ConflictProblem<Edge<"a", "x"> | Edge<"a", "y"> | Writes<"x" | "y", { n: 1 }>, "n">;
 * // "Nodes 'x' and 'y' both follow 'a' and both write 'n'. Give that key a reducer", and the same the other way round
 */
export type ConflictProblem<
  Facts,
  Single,
  Edges extends Link = Links<Of<Facts, "edge">>,
  Table extends Lookup = Targets<Edges, never>,
> = ForkProblem<Forks<Edges["from"], Table>, Table, Facts, Single> | FanProblem<Of<Facts, "fan">, Facts, Single>;

type Forks<From, Table extends Lookup> = From extends string
  ? true extends Several<Table[From]>
    ? From
    : never
  : never;

/** From each node to its updates. It is built only if the graph forks or fans out. */
type Updates<Facts> = Targets<ByNode<Facts>, never>;
type ByNode<Facts> = Facts extends Writes<infer Node, infer Update> ? { from: Node & string; to: Update } : never;

type SureKeys<Node extends string, Table extends Lookup<unknown>, Single> = AlwaysWritten<
  Table[Node],
  KeysOf<Table[Node]> & Single
> &
  string;

type ForkProblem<From, Table extends Lookup, Facts, Single> = From extends string
  ? RivalsProblem<From, Writers<Exclude<Table[From], End | Late<Of<Facts, "deferred">>>, Updates<Facts>, Single>>
  : never;

type Late<One> = One extends Deferred<infer Node> ? Node : never;

type Writers<Node, Table extends Lookup<unknown>, Single> = Node extends string
  ? { from: SureKeys<Node, Table, Single>; to: Node }
  : never;

type RivalsProblem<
  From,
  All extends Link,
  Key = All["from"],
  Table extends Lookup = Targets<All, never>,
> = Key extends string ? Pairs<From, Key, Table[Key]> : never;

type Pairs<From, Key extends string, Nodes, Node = Nodes> = Node extends string
  ? `Nodes '${Node}' and '${Exclude<Nodes, Node> & string}' both follow '${From & string}' and both write '${Key}'. Give that key a reducer`
  : never;

type FanProblem<One, Facts, Single> =
  One extends Fan<infer From, infer To extends string>
    ? `${Who<From>} sends a list to '${To}', which always writes '${SureKeys<To, Updates<Facts>, Single>}'. Give that key a reducer`
    : never;
