import type { NamesOf, SendOf } from "./command.js";
import type { ConflictProblem } from "./conflicts.js";
import type { AnyTakes, Of, Pending } from "./facts.js";
import type { End, Start, Who } from "./names.js";
import type { NeedsProblem } from "./needs.js";
import type { UnknownNode } from "./problem.js";
import type { Link, Links, Reach, Targets } from "./reach.js";
import type { AnySpec } from "./spec.js";
import type { TargetProblem } from "./targets.js";
import type { NoEntry, Unreachable } from "./wording.js";

/**
 * What is wrong with a whole graph. It reports one group at a time, since a typo also makes its node unreachable.
 *
 * @example
 * type Problem = GraphProblem<AnySpec, "a" | "b", never, Edge<typeof START, "a">>; // "Node 'b' cannot be reached from START"
 */
export type GraphProblem<S extends AnySpec, Nodes, Payloads extends AnyTakes, Facts> = string extends Nodes
  ? never
  : PendingProblem<Facts, S, Nodes, Payloads> extends infer Names
    ? [Names] extends [never]
      ? ReachProblem<Nodes, Facts> extends infer Ways
        ? [Ways] extends [never]
          ? NeedsProblem<Facts, S["empty"]> | ConflictProblem<Facts, S["single"]>
          : Ways
        : never
      : Names
    : never;

type PendingProblem<Facts, S extends AnySpec, Nodes, Payloads extends AnyTakes> =
  Facts extends Pending<infer From, infer To>
    ? TargetProblem<From, To, S, Nodes, Payloads> | UnknownNode<`${Who<From>} ${Verb<To>} to`, NamesOf<To>, Nodes, End>
    : never;

/** A target that an annotation hid is kept as a Send with any payload. */
type Verb<To> = To extends SendOf<string, infer Payload> ? (unknown extends Payload ? "goes" : "sends") : "goes";

type ReachProblem<Nodes, Facts, All extends Link = Links<Facts, string>> = [Of<Facts, "opaque">] extends [never]
  ? Start extends Exclude<All, { kind: "handler" }>["from"]
    ? Unreachable<Exclude<Nodes, Reach<Targets<All>, Start>> & string>
    : `${NoEntry}. To build one statement by statement, use StateGraph.dynamic`
  : never;
