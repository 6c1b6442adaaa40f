import type { SendOf, TargetNames } from "../api/command.js";
import type { AnySpec } from "../api/spec.js";
import type {
  AnyPayloadNode,
  DefaultHandlerOwner,
  FactsOfKind,
  ForwardReference,
  HandlerName,
} from "../facts/facts.js";
import type { DeliveryProblem } from "../facts/targets.js";
import type { End, NameText, SourceLabel, Start } from "../util/names.js";
import type { Get, OrElse } from "../util/unions.js";
import type { ConflictProblem } from "./conflicts.js";
import type { SiblingMailProblem } from "./inbox.js";
import type { NeedsProblem } from "./needs.js";
import type { UnknownNodeProblem } from "./problem.js";
import type { Adjacency, Link, Links, Lookup, Reachable, ReachableThroughJoins } from "./reach.js";
import type { JoinNeverFills, NoEntry, Unreachable } from "./wording.js";

/**
 * What is wrong with a whole graph. It reports one group at a time, since a typo also makes its node unreachable: first
 * the names, then what can be reached, then the flow of data. After a call that was refused, it reports nothing.
 *
 * @example
 * type Problem = GraphProblem<AnySpec, "a" | "b", never, Edge<typeof START, "a">>; // "Node 'b' cannot be reached from START"
 */
export type GraphProblem<
  S extends AnySpec,
  Nodes extends string,
  Payloads extends AnyPayloadNode,
  Facts,
> = string extends Nodes
  ? never
  : "invalid" extends Get<Facts, "kind">
    ? never
    : ForwardReferenceProblem<FactsOfKind<Facts, "pending">, S, Nodes, Payloads> extends infer Problem
      ? [Problem] extends [never]
        ? PathsProblem<S, Nodes, Facts, Links<Facts>>
        : Problem
      : never;

/** An edge whose end is no node was refused by `addEdge`. */
type PathsProblem<S extends AnySpec, Nodes extends string, Facts, All extends Link> = [All["from"], All["to"]] extends [
  Nodes | Start | HandlerName<string>,
  Nodes | End | HandlerName<string>,
]
  ? ("opaque" extends Get<Facts, "kind"> ? never : ReachProblem<Nodes, Facts, All>) extends infer Problem
    ? [Problem] extends [never]
      ?
          | NeedsProblem<Facts, Nodes | Start | End | All["to"], S>
          | ConflictProblem<Facts, S["single"]>
          | SiblingMailProblem<FactsOfKind<Facts, "waits">, keyof S["inbox"]>
      : Problem
    : never
  : never;

type ForwardReferenceProblem<Facts, S extends AnySpec, Nodes, Payloads extends AnyPayloadNode> =
  Facts extends ForwardReference<infer From, infer To>
    ?
        | DeliveryProblem<From, To, S, Nodes, Payloads>
        | UnknownNodeProblem<`${SourceLabel<From>} ${RouteVerb<To>} to`, NameText<TargetNames<To>>, Nodes, End>
    : never;

/** A target that an annotation hid is kept as a Send with any payload. */
type RouteVerb<To> = To extends SendOf<string, infer Payload> ? (unknown extends Payload ? "goes" : "sends") : "goes";

type ReachProblem<
  Nodes extends string,
  Facts,
  All extends Link,
  Table extends Lookup = Adjacency<All, Nodes | Start | End | All["to"]>,
> = [Exclude<Table[Start], HandlerName<DefaultHandlerOwner>>] extends [never]
  ? `${NoEntry}. To build one statement by statement, use StateGraph.dynamic`
  : [Nodes] extends [Reachable<Table, Start>]
    ? JoinProblem<Links<FactsOfKind<Facts, "join">>, Nodes, All>
    : UnreachableProblem<Exclude<Nodes, Reachable<Table, Start>>, Exclude<All, { kind: "sequence" }>["to"]>;

/** The nodes that nothing leads to are the cause, and those behind them follow. A cycle has no such node. */
type UnreachableProblem<Unreached extends string, Targets> = Unreachable<
  OrElse<Exclude<Unreached, Targets>, Unreached>
>;

/** Every node has a way to it, so one that is still not reached lies behind a join that waits for its own descendant. */
type JoinProblem<Joins extends Link, Nodes extends string, All extends Link> = [Joins] extends [never]
  ? never
  : UnfilledJoins<
      Joins,
      ReachableThroughJoins<Adjacency<Exclude<All, { kind: "join" }>, Nodes | Start | End | All["to"]>, Joins, Start>
    >;

type UnfilledJoins<Join extends Link, Reached> = Join extends unknown
  ? Join["to"] extends Reached
    ? never
    : [Extract<Join["from"], Reached>] extends [never]
      ? never
      : JoinNeverFills<Join["to"], Exclude<Join["from"], Reached>>
  : never;
