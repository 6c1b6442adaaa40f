import type { NamedMail } from "../api/inbox.js";
import type { AnySpec } from "../api/spec.js";
import type { Mail } from "../api/waits.js";
import type { Flattened, Get, OrElse } from "../util/unions.js";
import type { FactsOfKind, Waits } from "./facts.js";

// tsc sees what a node returns, but not what it calls. So a graph is known to wait if it has an inbox, if a node returns
// what `sleep` gives, or if a subgraph is known to. `stepgraph check` finds the other waits.

/**
 * The mail that a graph's nodes receive, or with `"input"`, that it is delivered. Its own names win over a subgraph's.
 *
 * @example
 * type All = GraphMail<Spec<{}>, Waits<"sub", Mail<"paid", number>>>; // Mail<"paid", number>
 */
export type GraphMail<S extends AnySpec, Facts, Side extends "input" | "output" = "output"> =
  | NamedMail<Side extends "input" ? S["inboxIn"] : S["inbox"]>
  | Exclude<Get<FactsOfKind<Facts, "waits">, Side>, Mail<keyof S["inbox"]>>;

/** The mail in a graph's snapshots. With no inbox anywhere, it is of any name and type. */
export type UnreadMail<S extends AnySpec, Facts> = OrElse<GraphMail<S, Facts>, Mail>;

/** The fact that a node waits, if it is a graph that does. */
export type SubgraphWaits<Name, S extends AnySpec, Facts> = [keyof S["inbox"] | FactsOfKind<Facts, "waits">] extends [
  never,
]
  ? never
  : WaitsFact<Name, Flattened<GraphMail<S, Facts>>, Flattened<GraphMail<S, Facts, "input">>>;

type WaitsFact<Name, Received, Delivered> = Name extends unknown ? Waits<Name, Received, Delivered> : never;
