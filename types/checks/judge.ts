import type { NamesOf, SendOf } from "../api/command.js";
import type { AnySpec } from "../api/spec.js";
import type { AnyNode, AnyTakes, Handler, Of, Pending } from "../facts/facts.js";
import type { ArrivalProblem } from "../facts/targets.js";
import type { End, Start, Who } from "../util/names.js";
import type { At } from "../util/unions.js";
import type { ConflictProblem } from "./conflicts.js";
import type { NeedsProblem } from "./needs.js";
import type { UnknownNode } from "./problem.js";
import type { Link, Links, Lookup, Reach, Targets } from "./reach.js";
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
  Payloads extends AnyTakes,
  Facts,
> = string extends Nodes
  ? never
  : PendingProblem<Of<Facts, "pending">, S, Nodes, Payloads> extends infer Problem
    ? [Problem] extends [never]
      ? WaysProblem<S, Nodes, Facts, Links<Facts>>
      : Problem
    : never;

type WaysProblem<
  S extends AnySpec,
  Nodes extends string,
  Facts,
  All extends Link,
  Names extends string = Nodes | Start | End | All["to"],
> = ("opaque" extends At<Facts, "kind"> ? never : ReachProblem<Nodes, Targets<All, Names>>) extends infer Problem
  ? [Problem] extends [never]
    ? NeedsProblem<Facts, Names, S["empty"], S["writable"]> | ConflictProblem<Facts, S["single"]>
    : Problem
  : never;

type PendingProblem<Facts, S extends AnySpec, Nodes, Payloads extends AnyTakes> =
  Facts extends Pending<infer From, infer To>
    ? ArrivalProblem<From, To, S, Nodes, Payloads> | UnknownNode<`${Who<From>} ${Verb<To>} to`, NamesOf<To>, Nodes, End>
    : never;

/** A target that an annotation hid is kept as a Send with any payload. */
type Verb<To> = To extends SendOf<string, infer Payload> ? (unknown extends Payload ? "goes" : "sends") : "goes";

type ReachProblem<Nodes extends string, Table extends Lookup> = [Exclude<Table[Start], Handler<AnyNode>>] extends [
  never,
]
  ? `${NoEntry}. To build one statement by statement, use StateGraph.dynamic`
  : Unreachable<Exclude<Nodes, Reach<Table, Start>>>;
