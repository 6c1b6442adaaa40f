import type { IsAny } from "type-fest";
import type { UnknownNodeProblem } from "../checks/problem.js";
import type { AnyPayloadNode, UnknownRoute } from "../facts/facts.js";
import type { CompileTimeFacts, NamedTargets, RouteFacts, SendTargets, TargetProblem } from "../facts/targets.js";
import type { End, LiteralName, NameText, UnknownName } from "../util/names.js";
import type { Items } from "../util/unions.js";
import type { AnyCommand, RepeatedTargets, SendOf } from "./command.js";
import type { AnySpec } from "./spec.js";

/**
 * What is wrong with a router's results, or with its path map.
 *
 * @example
 * type Problem = RouterProblem<"a", "yes" | "no", { yes: "a" }, AnySpec, "a", never>;
 * // "The router can return 'no', which the path map misses"
 */
export type RouterProblem<From, Result, PathMap, S extends AnySpec, Nodes, Payloads extends AnyPayloadNode> =
  | ([PathMap] extends [never] ? never : UnknownNodeProblem<"The path map names", MapTargets<PathMap>, Nodes, End>)
  | (string extends Nodes
      ? never
      : string extends Result
        ? undefined extends Result
          ? IsAny<Result> extends true
            ? never
            : ReturnsUndefined
          : never
        : RouterResultProblem<From, Items<Result>, PathMap, S, Nodes, Payloads>);

type ReturnsUndefined = "The router can return undefined. Return END to stop";

type RouterResultProblem<
  From,
  Result,
  PathMap,
  S extends AnySpec,
  Nodes,
  Payloads extends AnyPayloadNode,
> = Result extends void | null
  ? ReturnsUndefined
  : Result extends AnyCommand
    ? "A router cannot return a Command. Return it from the node, or return its goto here"
    : [PathMap] extends [never]
      ? Result extends boolean | number
        ? "The router returns a boolean or a number, which needs a path map"
        : TargetProblem<From, Result, S, Nodes, Payloads>
      : PathMap extends readonly unknown[]
        ?
            | PathMapGap<NamedTargets<Result> | SendTargets<Result>, MapTargets<PathMap>>
            | TargetProblem<From, Result, S, Nodes, Payloads>
        :
            | PathMapGap<NamedTargets<Result>, NameText<keyof PathMap>>
            | TargetProblem<
                From,
                Result extends SendOf ? Result : MappedTarget<PathMap, NameText<Result>>,
                S,
                Nodes,
                Payloads
              >;

type PathMapGap<Result, Keys> = `The router can return '${UnknownName<Result, Keys | End>}', which the path map misses`;

type MapTargets<PathMap> = PathMap extends readonly (infer To)[] ? NameText<To> : NameText<PathMap[keyof PathMap]>;

type MappedTarget<PathMap, Result> = {
  [Key in keyof PathMap]: NameText<Key> extends LiteralName<Result> ? NameText<PathMap[Key]> : never;
}[keyof PathMap];

/** What an `addConditionalEdges` adds. With a path map, the branches are those that it declares. */
export type RouterFacts<From, Result, PathMap, Nodes> = string extends Result
  ? [PathMap] extends [never]
    ? UnknownRoute<"branch", From>
    : RouteFacts<"branch", From, MapTargets<PathMap>>
  : BranchFacts<From, Items<Result>, RepeatedTargets<Result>, PathMap, Nodes>;

type BranchFacts<From, To, Many, PathMap, Nodes> = [PathMap] extends [never]
  ?
      | RouteFacts<"branch", From, NamedTargets<To>>
      | RouteFacts<"send", From, SendTargets<To>>
      | CompileTimeFacts<From, To, Many, Nodes>
  :
      | RouteFacts<"branch", From, DeclaredBranches<PathMap, NamedTargets<To>, LiteralName<SendTargets<To>>>>
      | RouteFacts<"send", From, PathMap extends readonly unknown[] ? LiteralName<SendTargets<To>> : SendTargets<To>>
      | CompileTimeFacts<From, Extract<To, SendOf>, Many, Nodes>;

/** A list also names the targets of Sends, and `END` needs no entry. */
type DeclaredBranches<PathMap, Names, Sends> = PathMap extends readonly unknown[]
  ? Exclude<MapTargets<PathMap>, Sends> | LiteralName<Names>
  : MapTargets<PathMap> | Exclude<Extract<Names, End>, keyof PathMap>;
