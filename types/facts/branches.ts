import type { IsAny, IsNever } from "type-fest";
import type { AnyCommand, RepeatedTargets, SendOf } from "../api/command.js";
import type { RuntimeOf } from "../api/node.js";
import type { RouterInput } from "../api/router.js";
import type { AnySpec } from "../api/spec.js";
import type { ParameterProblem } from "../checks/parameters.js";
import type { MissingNodeProblem } from "../checks/problem.js";
import type { End, LiteralName, NameText, UnknownName } from "../util/names.js";
import type { Flattened, Items } from "../util/unions.js";
import type { AnyBuilder } from "./builder-types.js";
import type { InvalidCall, UnknownRoute } from "./facts.js";
import type { PlainFunction, ResultOf } from "./node.js";
import type { CompileTimeFacts, NamedTargets, RouteFacts, SendTargets, TargetProblem } from "./targets.js";

/**
 * What is wrong with a router, or with its path map. `Router` is `never` while tsc has yet to infer it.
 *
 * @example
 * type Problem = RouterProblem<"a", () => "yes" | "no", { yes: "a" }, AnySpec, GraphBuilder<AnySpec, "a">>;
 * // "The router can return 'no', which the path map misses"
 */
export type RouterProblem<From, Router, PathMap, S extends AnySpec, B extends AnyBuilder> =
  "other" extends RouterShape<From, Router, PathMap, S, B> ? FullRouterProblem<From, Router, PathMap, S, B> : never;

/** `"plain"` for a router with no path map that only returns the names of known nodes. It needs no closer look. */
type RouterShape<From, Router, PathMap, S extends AnySpec, B extends AnyBuilder> =
  Router extends PlainFunction<S, RouterInput<S, From, B["~present"]>>
    ? [PathMap] extends [never]
      ? TargetShape<ResultOf<Router>, B["~nodes"], B["~payloads"]["node"]>
      : "other"
    : "other";

type TargetShape<Result, Nodes, PayloadNodes> = Result extends Nodes | End
  ? Result extends PayloadNodes
    ? "other"
    : "plain"
  : "other";

type FullRouterProblem<From, Router, PathMap, S extends AnySpec, B extends AnyBuilder> = B extends unknown
  ?
      | ([PathMap] extends [never]
          ? never
          : MissingNodeProblem<"The path map names", MapTargets<PathMap>, B["~nodes"], End>)
      | (IsAny<Router> extends true ? never : FunctionProblem<From, Router, PathMap, S, B>)
  : never;

type FunctionProblem<From, Router, PathMap, S extends AnySpec, B extends AnyBuilder> = Router extends (
  ...args: never
) => unknown
  ?
      | ParameterProblem<
          "The router",
          Router,
          RouterInput<S, From, B["~present"]>,
          RuntimeOf<S>,
          "Have its node write it, or list it under that node's needs"
        >
      | (string extends B["~nodes"] ? never : ResultsProblem<From, ResultOf<Router>, PathMap, S, B>)
  : "A router must be a function";

type ResultsProblem<From, Result, PathMap, S extends AnySpec, B extends AnyBuilder> = unknown extends Result
  ? IsAny<Result> extends true
    ? never
    : "The router returns a value of type unknown. Narrow it to a name"
  : ItemProblem<From, Items<Result>, PathMap, S, B>;

type ReturnsUndefined = "The router can return undefined. Return END to stop";

type ItemProblem<From, Result, PathMap, S extends AnySpec, B extends AnyBuilder> = Result extends
  | string
  | number
  | boolean
  | SendOf
  ? [PathMap] extends [never]
    ? Result extends boolean | number
      ? "The router returns a boolean or a number, which needs a path map"
      : TargetProblem<From, Result, S, B>
    : PathMap extends readonly unknown[]
      ? PathMapGap<NamedTargets<Result> | SendTargets<Result>, MapTargets<PathMap>> | TargetProblem<From, Result, S, B>
      :
          | PathMapGap<NamedTargets<Result>, NameText<keyof PathMap>>
          | TargetProblem<From, Result extends SendOf ? Result : MappedTarget<PathMap, NameText<Result>>, S, B>
  : Result extends void | null
    ? ReturnsUndefined
    : Result extends AnyCommand
      ? "A router cannot return a Command. Return it from the node, or return its goto here"
      : "The router returns an object, but a router cannot write. Return a name, END or a Send, and write in the node";

type PathMapGap<Result, Keys> = `The router can return '${UnknownName<Result, Keys | End>}', which the path map misses`;

type MapTargets<PathMap> = PathMap extends readonly (infer To)[] ? NameText<To> : NameText<PathMap[keyof PathMap]>;

type MappedTarget<PathMap, Result> = {
  [Key in keyof PathMap]: NameText<Key> extends LiteralName<Result> ? NameText<PathMap[Key]> : never;
}[keyof PathMap];

/** What an `addConditionalEdges` adds. With a path map, the branches are those that it declares. */
export type RouterFacts<From, Router, PathMap, S extends AnySpec, B extends AnyBuilder> = [Router] extends [never]
  ? InvalidCall
  : "other" extends RouterShape<From, Router, PathMap, S, B>
    ? IsNever<FullRouterProblem<From, Router, PathMap, S, B>> extends true
      ? Flattened<RouterResultFacts<NameText<From>, ResultOf<Router>, PathMap, S, B>>
      : InvalidCall
    : RouteFacts<"branch", NameText<From>, NameText<ResultOf<Router>>>;

type RouterResultFacts<From, Result, PathMap, S extends AnySpec, B extends AnyBuilder> = string extends Result
  ? [PathMap] extends [never]
    ? UnknownRoute<"branch", From>
    : RouteFacts<"branch", From, MapTargets<PathMap>>
  : BranchFacts<From, Items<Result>, RepeatedTargets<Result>, PathMap, S, B>;

type BranchFacts<From, To, Many, PathMap, S extends AnySpec, B extends AnyBuilder> = [PathMap] extends [never]
  ?
      | RouteFacts<"branch", From, NamedTargets<To>>
      | RouteFacts<"send", From, SendTargets<To>>
      | CompileTimeFacts<From, To, Many, S, B>
  :
      | RouteFacts<"branch", From, DeclaredBranches<PathMap, NamedTargets<To>, LiteralName<SendTargets<To>>>>
      | RouteFacts<"send", From, PathMap extends readonly unknown[] ? LiteralName<SendTargets<To>> : SendTargets<To>>
      | CompileTimeFacts<From, Extract<To, SendOf>, Many, S, B>;

/** A list also names the targets of Sends, and `END` needs no entry. */
type DeclaredBranches<PathMap, Names, Sends> = PathMap extends readonly unknown[]
  ? Exclude<MapTargets<PathMap>, Sends> | LiteralName<Names>
  : MapTargets<PathMap> | Exclude<Extract<Names, End>, keyof PathMap>;
