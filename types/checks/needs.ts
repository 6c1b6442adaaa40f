import type { IsNever } from "type-fest";
import type { Deferred, FactsOfKind, Needs, RouteKind, Writes, WritesOnRoute } from "../facts/facts.js";
import type { Start } from "../util/names.js";
import type { Adjacency, Link, Links, Lookup } from "./reach.js";
import type { LikelyWritten } from "./update.js";

/**
 * The nodes that need a key, and that some path reaches before the key is written. It follows paths, not conditions.
 *
 * @example
 * type Problem = NeedsProblem<Edge<typeof START, "a"> | Needs<"a", "report">, typeof START | "a", "report", "report">;
 * // "Node 'a' needs 'report', which some path to it has not written"
 */
export type NeedsProblem<
  Facts,
  Names extends string,
  Empty,
  Writable,
  All extends Link = Needed<FactsOfKind<Facts, "needs">>,
  Keys extends string = Extract<All["from"], Empty>,
> = [Keys] extends [never]
  ? never
  : KeyProblem<
      Keys,
      Adjacency<All, Keys>,
      Adjacency<Writers<Facts, Keys, Writable>, Keys>,
      FactsOfKind<Facts, "carries">,
      MapsOf<Facts, Names>
    >;

type Needed<One> = One extends Needs<infer Node, infer Key> ? Pair<Key, Node> : never;
type Writers<Facts, Keys, Writable> =
  Facts extends Writes<infer Node, infer Update> ? Pair<LikelyWritten<Update, Keys, Writable>, Node> : never;

interface Pair<From, To> {
  from: From & string;
  to: To & string;
}

/** The graph, as lookups from a node to what follows it. */
interface Maps {
  names: string;
  edges: Lookup;
  routes: Lookup;
  joins: Lookup<Link>;
  handlers: Lookup;
  sequences: unknown;
  deferred: unknown;
}

interface MapsOf<Facts, Names extends string> {
  names: Names;
  edges: Adjacency<Links<FactsOfKind<Facts, "edge">>, Names>;
  routes: Adjacency<Links<FactsOfKind<Facts, RouteKind | "link" | "sequence">>, Names>;
  joins: Adjacency<BySource<Links<FactsOfKind<Facts, "join">>>, Names>;
  handlers: Adjacency<Links<FactsOfKind<Facts, "handler">>, Names>;
  sequences: FactsOfKind<Facts, "sequence">;
  deferred: NodeOf<FactsOfKind<Facts, "deferred">>;
}

type BySource<Join extends Link> = Join extends unknown ? { from: Join["from"]; to: Join } : never;
type NodeOf<One> = One extends Deferred<infer Node> ? Node : never;

type KeyProblem<
  Key,
  NeederTable extends Lookup,
  WriterTable extends Lookup,
  Carrying,
  M extends Maps,
> = Key extends string
  ? `Node '${Extract<NeederTable[Key], Starved<M, WithSequences<WriterTable[Key], M["sequences"]>, Carried<Carrying, Key, M>>>}' needs '${Key}', which some path to it has not written`
  : never;

type Carried<Carrying, Key, M extends Maps> = Adjacency<
  Extract<Carrying, WritesOnRoute<string, string, Key>>,
  M["names"]
>;

/** The order within a sequence is unknown, so if one of its nodes writes the key, all count as writers. */
type WithSequences<Writer, Sequence> =
  | Writer
  | (Sequence extends Link ? ([Extract<Writer, Sequence["from"]>] extends [never] ? never : Sequence["from"]) : never);

// From here on there is one key. `Writer` are the nodes that write it, and `Gotos` is the lookup of the gotos that do.

/** The nodes that can start while it is empty. A deferred node runs after every branch, so any writer satisfies it. */
type Starved<M extends Maps, Writer, Gotos extends Lookup, Late = [Writer] extends [never] ? never : M["deferred"]> =
  EndsEmpty<M, Writer, Gotos, Late, Start, never> extends infer Empty extends string
    ? Exclude<Next<Empty, M, Gotos> | Joined<M["joins"][Empty], Empty>, Late>
    : never;

/** The nodes whose step can end with the key still empty. */
type EndsEmpty<M extends Maps, Writer, Gotos extends Lookup, Late, Front extends string, Seen> = [Front] extends [never]
  ? Seen
  : Exclude<
        Undisturbed<Front, M, Writer, Gotos> | Joined<M["joins"][Front], Seen | Front>,
        Late
      > extends infer Started extends string
    ? EndsEmpty<M, Writer, Gotos, Late, Exclude<Started | M["handlers"][Started], Seen | Front | Writer>, Seen | Front>
    : never;

/** What a node starts without having written the key. */
type Next<Node, M extends Maps, Gotos extends Lookup> = Node extends string
  ? M["edges"][Node] | Exclude<M["routes"][Node], Gotos[Node]>
  : never;

/** The same, unless one of its plain edges starts a writer, which then writes in the same step. That one may still fail. */
type Undisturbed<Node, M extends Maps, Writer, Gotos extends Lookup> = Node extends string
  ? IsNever<Exclude<M["edges"][Node] & Writer, M["deferred"]>> extends true
    ? Next<Node, M, Gotos>
    : M["handlers"][M["edges"][Node]]
  : never;

/** A join lacks the key only if all its sources do. */
type Joined<Join, Empty> = Join extends Link ? ([Join["from"]] extends [Empty] ? Join["to"] : never) : never;
