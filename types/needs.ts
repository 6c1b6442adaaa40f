import type { Carries, Deferred, Needs, Of, RouteKind, Writes } from "./facts.js";
import type { Start } from "./names.js";
import type { Get, Link, Links, Targets } from "./reach.js";
import type { LikelyWritten } from "./update.js";

/**
 * The nodes that need a key, and that some path reaches before the key is written. It follows paths, not conditions.
 *
 * @example
 * type Problem = NeedsProblem<Edge<typeof START, "a"> | Needs<"a", "report">, "report">;
 * // "Node 'a' needs 'report', which some path to it has not written"
 */
export type NeedsProblem<Facts, Empty, All = Of<Facts, "needs">> = [All] extends [
  Needs<string, infer Key extends string>,
]
  ? [Key & Empty] extends [never]
    ? never
    : KeyProblem<Key & Empty, Needers<All>, Writers<Facts, Key & Empty>, Links<Facts, "carries">, MapsOf<Facts>>
  : never;

type Needers<All> = { [One in All & Needs<string, string> as One["key"]]: One["node"] };

/** From each key to the nodes that write it. */
type Writers<Facts, Keys> = { [One in WriterFacts<Facts, Keys> as One["from"]]: One["to"] };
type WriterFacts<Facts, Keys> =
  Facts extends Writes<infer Node extends string, infer Update>
    ? { from: LikelyWritten<Update, Keys> & string; to: Node }
    : never;

/** The graph, as tables from a node to what follows it. */
interface Maps {
  edges: unknown;
  routes: unknown;
  joins: unknown;
  handlers: unknown;
  sequences: unknown;
  deferred: unknown;
}

interface MapsOf<Facts> {
  edges: Targets<Links<Facts, "edge">>;
  routes: Targets<Links<Facts, RouteKind | "link" | "sequence">>;
  joins: { [One in Links<Facts, "join"> as One["from"]]: One };
  handlers: Targets<Links<Facts, "handler">>;
  sequences: Links<Facts, "sequence">["from"] extends never ? never : Links<Facts, "sequence">;
  deferred: Facts extends Deferred<infer Node> ? Node : never;
}

type KeyProblem<Key, NeederTable, WriterTable, Carrying, M extends Maps> = Key extends string
  ? Starved<
      M,
      WithSequences<Get<WriterTable, Key>, M["sequences"]>,
      Targets<Extract<Carrying, Carries<string, string, Key>>>
    > extends infer Bare
    ? `Node '${Extract<Get<NeederTable, Key>, Bare>}' needs '${Key}', which some path to it has not written`
    : never
  : never;

/** The order within a sequence is unknown, so if one of its nodes writes the key, all count as writers. */
type WithSequences<Writer, Sequence> =
  | Writer
  | (Sequence extends Link ? ([Extract<Writer, Sequence["from"]>] extends [never] ? never : Sequence["from"]) : never);

// From here on there is one key. `Writer` are the nodes that write it, and `Carried` is the table of gotos that do.

/** The nodes that can start while it is empty. A deferred node runs after every branch, so any writer satisfies it. */
type Starved<M extends Maps, Writer, Carried, Late = [Writer] extends [never] ? never : M["deferred"]> =
  EndsEmpty<M, Writer, Carried, Late, Start, never> extends infer Empty
    ? Exclude<Next<Empty, M, Carried> | Joined<Get<M["joins"], Empty, Link>, Empty>, Late>
    : never;

/** The nodes whose step can end with the key still empty. */
type EndsEmpty<M extends Maps, Writer, Carried, Late, Front, Seen> = [Front] extends [never]
  ? Seen
  : Exclude<
        Undisturbed<Front, M, Writer, Carried> | Joined<Get<M["joins"], Front, Link>, Seen | Front>,
        Late
      > extends infer Started
    ? EndsEmpty<
        M,
        Writer,
        Carried,
        Late,
        Exclude<Started | Get<M["handlers"], Started>, Seen | Front | Writer>,
        Seen | Front
      >
    : never;

/** What a node starts without having written the key. */
type Next<Node, M extends Maps, Carried> = Node extends unknown
  ? Get<M["edges"], Node> | Exclude<Get<M["routes"], Node>, Get<Carried, Node>>
  : never;

/** The same, unless one of its plain edges starts a writer, which then writes in the same step. */
type Undisturbed<Node, M extends Maps, Writer, Carried> = Node extends unknown
  ? [Exclude<Extract<Get<M["edges"], Node>, Writer>, M["deferred"]>] extends [never]
    ? Next<Node, M, Carried>
    : Get<M["handlers"], Get<M["edges"], Node>>
  : never;

/** A join lacks the key only if all its sources do. */
type Joined<One, Empty> = One extends Link ? ([One["from"]] extends [Empty] ? One["to"] : never) : never;
