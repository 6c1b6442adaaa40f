import type { IsNever } from "type-fest";
import type { AnySpec } from "../api/spec.js";
import type { FactsOfKind, Needs, OmitsKey, RouteKind, Writes, WritesOnRoute } from "../facts/facts.js";
import type { AlwaysEmptied, LikelyWritten } from "../facts/written.js";
import type { End, NameText, SourceLabel, Start } from "../util/names.js";
import type { Get } from "../util/unions.js";
import type { Adjacency, FilledJoins, Link, Links, Lookup } from "./reach.js";

// Proves that a key has been written on every path to the nodes that need it. For one key at a time, it searches the
// graph from START, and does not pass a node that writes the key. Whatever it reaches can start without the key.
//
//   START -> plan -> write -> publish      write writes 'report', and publish needs it
//              \______________/
//
//   round 1  the key is empty after START, which starts plan
//   round 2  it is empty after plan, whose router starts write or publish
//   round 3  write fills it, so the search ends there. publish was reached, and is reported.
//
// The search also starts from each node after which the key is empty again. It follows paths, not conditions.

/**
 * The nodes that need a key, and that some path reaches without it.
 *
 * @example
 * type S = Spec<{ report: LastValue<string, "optional"> }>;
 * type Problem = NeedsProblem<Edge<typeof START, "a"> | Needs<"a", "report">, typeof START | "a", S>;
 * // "Node 'a' needs 'report', which some path to it has not written"
 */
export type NeedsProblem<
  Facts,
  Names extends string,
  S extends AnySpec,
  Needers extends Link = NeederLinks<FactsOfKind<Facts, "needs">>,
  Keys extends string = Extract<Needers["from"], S["empty"]>,
> = [Keys] extends [never]
  ? never
  :
      | UnwrittenKeyProblem<Keys, Adjacency<Needers, Keys>, Facts, Names, S>
      | OmittedKeyProblem<FactsOfKind<Facts, "omits">, Adjacency<Needers, S["empty"] & string>>;

type NeederLinks<One> = One extends Needs<infer Node, infer Key> ? { from: Key & string; to: Node & string } : never;

type UnwrittenKeyProblem<
  Key,
  Needers extends Lookup,
  Facts,
  Names extends string,
  S extends AnySpec,
> = Key extends string
  ? `Node '${Extract<Needers[Key], ReachedWithoutKey<SearchFor<Key, Facts, Names, S>>>}' needs '${Key}', which some path to it has not written${Key extends S["transient"] ? " in the step before" : ""}`
  : never;

type OmittedKeyProblem<One, Needers extends Lookup> =
  One extends OmitsKey<infer From, infer To extends string, infer Key extends string>
    ? `${SourceLabel<From>} sends to '${Extract<To, Needers[Key]>}' without '${Key}', which that node needs`
    : never;

/** Those of `Key` that are present wherever a run can end: at END, at a node with no way out, or at an empty list of Sends. */
export type PresentAtEnd<Key, Facts, Names extends string, S extends AnySpec> = Key extends string
  ? SearchFor<Key, Facts, Names, S> extends infer G extends Search
    ? [
        | Extract<End, ReachedWithoutKey<G>>
        | Extract<EmptyAfter<G>, Exclude<Names, Links<FactsOfKind<Facts, ExitKind>>["from"]> | FanOutSources<Facts>>,
      ] extends [never]
      ? Key
      : never
    : never
  : never;

type ExitKind = "edge" | "join" | "link" | "sequence" | RouteKind;
type FanOutSources<Facts> = Get<FactsOfKind<Facts, "fan">, "source">;

/** The graph as the search for one key sees it. Each lookup leads from a node to what follows it. */
interface Search {
  edges: Lookup;
  routes: Lookup;
  joins: Lookup<Link>;
  handlers: Lookup;
  deferred: unknown;
  /** The nodes that write the key. */
  writers: unknown;
  /** The routes that bring the key along. */
  writingRoutes: Lookup;
  /** The nodes after which the key is empty, whatever came before. */
  origins: string;
}

interface SearchFor<Key, Facts, Names extends string, S extends AnySpec> {
  edges: Adjacency<Links<FactsOfKind<Facts, "edge">>, Names>;
  routes: Adjacency<Links<FactsOfKind<Facts, RouteKind | "link" | "sequence">>, Names>;
  joins: Adjacency<JoinsBySource<Links<FactsOfKind<Facts, "join">>>, Names>;
  handlers: Adjacency<Links<FactsOfKind<Facts, "handler">>, Names>;
  deferred: Get<FactsOfKind<Facts, "deferred">, "node">;
  writers: WithSequences<Writers<Facts, Key, S["writable"]>, FactsOfKind<Facts, "sequence">>;
  writingRoutes: Adjacency<Extract<FactsOfKind<Facts, "carries">, WritesOnRoute<string, string, Key>>, Names>;
  origins:
    | Start
    | (Key extends Exclude<S["transient"], S["delayed"]>
        ? Exclude<NameText<Names>, this["writers"]>
        : Exclude<EmptyingNodes<Facts, Key>, Get<FactsOfKind<Facts, "sequence">, "from">>);
}

type JoinsBySource<Join extends Link> = Join extends unknown ? { from: Join["from"]; to: Join } : never;

type Writers<Facts, Key, Writable> =
  Facts extends Writes<infer Node, infer Update>
    ? [LikelyWritten<Update, Key, Writable>] extends [never]
      ? never
      : Node
    : never;

type EmptyingNodes<Facts, Key> =
  Facts extends Writes<infer Node extends string, infer Update>
    ? [AlwaysEmptied<Update, Key>] extends [never]
      ? never
      : Node
    : never;

/** The order within a sequence is unknown, so if one of its nodes writes the key, all count as writers. */
type WithSequences<Writer, Sequence> =
  | Writer
  | (Sequence extends Link ? ([Extract<Writer, Sequence["from"]>] extends [never] ? never : Sequence["from"]) : never);

/** The nodes that can start while the key is empty. */
type ReachedWithoutKey<G extends Search> =
  EmptyAfter<G> extends infer Empty extends string
    ? Exclude<Successors<Empty, G> | FilledJoins<G["joins"][Empty], Empty>, SatisfiedByAnyWriter<G>>
    : never;

/** A deferred node runs after every branch. */
type SatisfiedByAnyWriter<G extends Search> = [G["writers"]] extends [never] ? never : G["deferred"];

/** The nodes whose step can end with the key still empty. A join lacks the key only if all its sources do. */
type EmptyAfter<G extends Search, Front extends string = G["origins"], Seen = never> = [Front] extends [never]
  ? Seen
  : Exclude<
        SuccessorsBesideNoWriter<Front, G> | FilledJoins<G["joins"][Front], Seen | Front>,
        SatisfiedByAnyWriter<G>
      > extends infer Started extends string
    ? EmptyAfter<G, Exclude<Started | G["handlers"][Started], Seen | Front | G["writers"]>, Seen | Front>
    : never;

/** What a node starts without having written the key. */
type Successors<Node, G extends Search> = Node extends string
  ? G["edges"][Node] | Exclude<G["routes"][Node], G["writingRoutes"][Node]>
  : never;

/** The same, unless one of its plain edges starts a writer, which then writes in the same step. That one may still fail. */
type SuccessorsBesideNoWriter<Node, G extends Search> = Node extends string
  ? IsNever<Exclude<G["edges"][Node] & G["writers"], G["deferred"]>> extends true
    ? Successors<Node, G>
    : G["handlers"][G["edges"][Node]]
  : never;
