import type { IsUnion } from "type-fest";
import type { Deferred, Fan, Of, Writes } from "./facts.js";
import type { Who } from "./names.js";
import type { Get, Link, Links, Targets } from "./reach.js";
import type { AlwaysWritten } from "./update.js";

/**
 * The writes that are certain to meet in one step, on a key that takes only one.
 *
 * @example
 * type Problem = ConflictProblem<Edge<"a", "x"> | Edge<"a", "y"> | Writes<"x" | "y", { n: 1 }>, "n">;
 * // "Nodes 'x' and 'y' both follow 'a' and both write 'n'. Give that key a reducer", and the same the other way round
 */
export type ConflictProblem<Facts, Single, Edges extends Link = Links<Facts, "edge">> =
  ForkProblem<Edges["from"], Targets<Edges>, Facts, Single> | FanProblem<Of<Facts, "fan">, Facts, Single>;

/** From each node to its updates, boxed so that they stay together. It is built only if the graph forks or fans out. */
type Updates<Facts> = { [One in Of<Facts, "writes"> & Writes<string, unknown> as One["node"]]: [One["update"]] };

type SureKeys<Node, Table, Single> =
  Get<Table, Node, unknown[]> extends [infer Update] ? AlwaysWritten<Update> & Single & string : never;

type ForkProblem<From, Table, Facts, Single> = From extends unknown
  ? true extends IsUnion<Get<Table, From>>
    ? RivalsProblem<From, Writers<Exclude<Get<Table, From>, Late<Facts>>, Updates<Facts>, Single>>
    : never
  : never;

type Late<Facts> = Facts extends Deferred<infer Node> ? Node : never;

type Writers<Node, Table, Single> = Node extends string ? { from: SureKeys<Node, Table, Single>; to: Node } : never;

type RivalsProblem<From, All extends Link, Key = All["from"]> = Key extends string
  ? Pairs<From, Key, Get<Targets<All>, Key>>
  : never;

type Pairs<From, Key extends string, Nodes, Node = Nodes> = Node extends string
  ? `Nodes '${Node}' and '${Exclude<Nodes, Node> & string}' both follow '${From & string}' and both write '${Key}'. Give that key a reducer`
  : never;

type FanProblem<One, Facts, Single> =
  One extends Fan<infer From, infer To extends string>
    ? `${Who<From>} sends a list to '${To}', which always writes '${SureKeys<To, Updates<Facts>, Single>}'. Give that key a reducer`
    : never;
