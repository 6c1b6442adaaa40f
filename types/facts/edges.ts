import type { MissingNodeProblem } from "../checks/problem.js";
import type { EntersStart, LeavesEnd, TakesPayload } from "../checks/wording.js";
import type { End, NameText, Start } from "../util/names.js";
import type { IsUnion, Items } from "../util/unions.js";
import type { AnyBuilder } from "./builder-types.js";
import type { Edge, JoinEdge, Route, UnknownRoute } from "./facts.js";

/**
 * What is wrong with the source of an edge. With a choice of builders, it has to be a node of each.
 *
 * @example
 * type Problem = SourceProblem<typeof END, GraphBuilder<AnySpec, "a">>; // "An edge cannot leave END"
 */
export type SourceProblem<From, B extends AnyBuilder> = B extends unknown
  ? From extends B["~nodes"] | Start
    ? never
    : string extends B["~nodes"]
      ? never
      : From extends End
        ? LeavesEnd
        : MissingNodeProblem<"An edge leaves", NameText<Items<From>>, B["~nodes"]>
  : never;

/** What is wrong with the target of a plain edge. */
export type EdgeProblem<To, B extends AnyBuilder> = B extends unknown
  ? string extends B["~nodes"]
    ? never
    : To extends B["~nodes"] | End
      ? To extends B["~payloads"]["node"]
        ? TakesPayload<"An edge goes to", NameText<To>>
        : never
      : To extends Start
        ? EntersStart
        : MissingNodeProblem<"An edge goes to", NameText<To>, B["~nodes"]>
  : never;

/** What an `addEdge` adds. One whose ends are a choice of names is only known to be possible. */
export type EdgeFacts<From, To, Source = NameText<Items<From>>, Target = NameText<To>> = string extends Source | Target
  ? UnknownRoute<"link", Source>
  : From extends string
    ? true extends IsUnion<Source> | IsUnion<Target>
      ? Route<"link", Source, Target>
      : Edge<Source, Target>
    : JoinEdge<Source, Target>;
