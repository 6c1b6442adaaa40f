import type { UnknownNode } from "../checks/problem.js";
import type { EntersStart, LeavesEnd, TakesPayload } from "../checks/wording.js";
import type { End, Start, Text } from "../util/names.js";
import type { Items, Several } from "../util/unions.js";
import type { AnyTakes, Edge, Join, Opaque, Route } from "./facts.js";

/**
 * What is wrong with the source of an edge.
 *
 * @example
 * type Problem = SourceProblem<typeof END, "a">; // "An edge cannot leave END"
 */
export type SourceProblem<From, Nodes> = string extends Nodes
  ? never
  : From extends Nodes | Start
    ? never
    : From extends End
      ? LeavesEnd
      : UnknownNode<"An edge leaves", Text<Items<From>>, Nodes>;

/** What is wrong with the target of a plain edge. */
export type EdgeProblem<To, Nodes, Payloads extends AnyTakes> = string extends Nodes
  ? never
  : To extends Nodes | End
    ? To extends Payloads["node"]
      ? TakesPayload<"An edge goes to", Text<To>>
      : never
    : To extends Start
      ? EntersStart
      : UnknownNode<"An edge goes to", Text<To>, Nodes>;

/** What an `addEdge` adds. One whose ends are a choice of names is only known to be possible. */
export type EdgeFacts<From, To, Source = Text<Items<From>>, Target = Text<To>> = string extends Source | Target
  ? Opaque<"link", Source>
  : From extends string
    ? true extends Several<Source> | Several<Target>
      ? Route<"link", Source, Target>
      : Edge<Source, Target>
    : Join<Source, Target>;
