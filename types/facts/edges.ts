import type { UnknownNodeProblem } from "../checks/problem.js";
import type { EntersStart, LeavesEnd, TakesPayload } from "../checks/wording.js";
import type { End, NameText, Start } from "../util/names.js";
import type { IsUnion, Items } from "../util/unions.js";
import type { AnyPayloadNode, Edge, Join, Route, UnknownRoute } from "./facts.js";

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
      : UnknownNodeProblem<"An edge leaves", NameText<Items<From>>, Nodes>;

/** What is wrong with the target of a plain edge. */
export type EdgeProblem<To, Nodes, Payloads extends AnyPayloadNode> = string extends Nodes
  ? never
  : To extends Nodes | End
    ? To extends Payloads["node"]
      ? TakesPayload<"An edge goes to", NameText<To>>
      : never
    : To extends Start
      ? EntersStart
      : UnknownNodeProblem<"An edge goes to", NameText<To>, Nodes>;

/** What an `addEdge` adds. One whose ends are a choice of names is only known to be possible. */
export type EdgeFacts<From, To, Source = NameText<Items<From>>, Target = NameText<To>> = string extends Source | Target
  ? UnknownRoute<"link", Source>
  : From extends string
    ? true extends IsUnion<Source> | IsUnion<Target>
      ? Route<"link", Source, Target>
      : Edge<Source, Target>
    : Join<Source, Target>;
