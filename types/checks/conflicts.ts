import type { Deferred, FactsOfKind, FanOut, Writes } from "../facts/facts.js";
import type { AlwaysWritten } from "../facts/written.js";
import type { End, SourceLabel } from "../util/names.js";
import type { KeysOf } from "../util/unions.js";
import type { Adjacency, Link, Links, Lookup } from "./reach.js";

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
  Edges extends Link = Links<FactsOfKind<Facts, "edge">>,
  Table extends Lookup = Adjacency<Edges, never>,
> =
  | ForkProblem<ForkingNodes<Edges, Table>, Table, Facts, Single>
  | FanOutProblem<FactsOfKind<Facts, "fan">, Facts, Single>;

/** The sources of the edges that are not their source's only one. */
type ForkingNodes<Edge extends Link, Table extends Lookup> = Edge extends unknown
  ? Table[Edge["from"]] extends Edge["to"]
    ? never
    : Edge["from"]
  : never;

/** From each node to its updates. It is built only if the graph forks or fans out. */
type UpdatesByNode<Facts> = Adjacency<UpdateLinks<Facts>, never>;
type UpdateLinks<Facts> = Facts extends Writes<infer Node, infer Update> ? { from: Node & string; to: Update } : never;

type AlwaysWrittenBy<Node extends string, Table extends Lookup<unknown>, Single> = AlwaysWritten<
  Table[Node],
  KeysOf<Table[Node]> & Single
> &
  string;

type ForkProblem<From, Table extends Lookup, Facts, Single> = From extends string
  ? SharedKeyProblem<
      From,
      WriterLinks<
        Exclude<Table[From], End | DeferredNodes<FactsOfKind<Facts, "deferred">>>,
        UpdatesByNode<Facts>,
        Single
      >
    >
  : never;

type DeferredNodes<One> = One extends Deferred<infer Node> ? Node : never;

type WriterLinks<Node, Table extends Lookup<unknown>, Single> = Node extends string
  ? { from: AlwaysWrittenBy<Node, Table, Single>; to: Node }
  : never;

type SharedKeyProblem<
  From,
  All extends Link,
  Key = All["from"],
  Table extends Lookup = Adjacency<All, never>,
> = Key extends string ? ConflictMessage<From, Key, Table[Key]> : never;

type ConflictMessage<From, Key extends string, Nodes, Node = Nodes> = Node extends string
  ? `Nodes '${Node}' and '${Exclude<Nodes, Node> & string}' both follow '${From & string}' and both write '${Key}'. Give that key a reducer`
  : never;

type FanOutProblem<One, Facts, Single> =
  One extends FanOut<infer From, infer To extends string>
    ? `${SourceLabel<From>} sends a list to '${To}', which always writes '${AlwaysWrittenBy<To, UpdatesByNode<Facts>, Single>}'. Give that key a reducer`
    : never;
