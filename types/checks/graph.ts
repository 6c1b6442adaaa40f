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
import type { End, SourceLabel, Start } from "../util/names.js";
import type { Get } from "../util/unions.js";
import type { ConflictProblem } from "./conflicts.js";
import type { NeedsProblem } from "./needs.js";
import type { UnknownNodeProblem } from "./problem.js";
import type { Adjacency, Link, Links, Lookup, Reachable } from "./reach.js";
import type { NoEntry, Unreachable } from "./wording.js";

/**
 * What is wrong with a whole graph. It reports one group at a time, since a typo also makes its node unreachable.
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
  : ForwardReferenceProblem<FactsOfKind<Facts, "pending">, S, Nodes, Payloads> extends infer Problem
    ? [Problem] extends [never]
      ? PathsProblem<S, Nodes, Facts, Links<Facts>>
      : Problem
    : never;

type PathsProblem<
  S extends AnySpec,
  Nodes extends string,
  Facts,
  All extends Link,
  Names extends string = Nodes | Start | End | All["to"],
> = ("opaque" extends Get<Facts, "kind"> ? never : ReachProblem<Nodes, Adjacency<All, Names>>) extends infer Problem
  ? [Problem] extends [never]
    ? NeedsProblem<Facts, Names, S["empty"], S["writable"]> | ConflictProblem<Facts, S["single"]>
    : Problem
  : never;

type ForwardReferenceProblem<Facts, S extends AnySpec, Nodes, Payloads extends AnyPayloadNode> =
  Facts extends ForwardReference<infer From, infer To>
    ?
        | DeliveryProblem<From, To, S, Nodes, Payloads>
        | UnknownNodeProblem<`${SourceLabel<From>} ${RouteVerb<To>} to`, TargetNames<To>, Nodes, End>
    : never;

/** A target that an annotation hid is kept as a Send with any payload. */
type RouteVerb<To> = To extends SendOf<string, infer Payload> ? (unknown extends Payload ? "goes" : "sends") : "goes";

type ReachProblem<Nodes extends string, Table extends Lookup> = [
  Exclude<Table[Start], HandlerName<DefaultHandlerOwner>>,
] extends [never]
  ? `${NoEntry}. To build one statement by statement, use StateGraph.dynamic`
  : Unreachable<Exclude<Nodes, Reachable<Table, Start>>>;
