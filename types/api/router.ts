import type { IsAny } from "type-fest";
import type { UnknownNode } from "../checks/problem.js";
import type { AnyTakes, Opaque } from "../facts/facts.js";
import type { LaterFacts, Named, RouteFacts, Sent, TargetProblem } from "../facts/targets.js";
import type { End, Exact, Stranger, Text } from "../util/names.js";
import type { Items } from "../util/unions.js";
import type { AnyCommand, Repeated, SendOf } from "./command.js";
import type { AnySpec } from "./spec.js";

/**
 * What is wrong with a router's results, or with its path map.
 *
 * @example
 * type Problem = RouterProblem<"a", "yes" | "no", { yes: "a" }, AnySpec, "a", never>;
 * // "The router can return 'no', which the path map misses"
 */
export type RouterProblem<From, Result, PathMap, S extends AnySpec, Nodes, Payloads extends AnyTakes> =
  | ([PathMap] extends [never] ? never : UnknownNode<"The path map names", MapTargets<PathMap>, Nodes, End>)
  | (string extends Nodes
      ? never
      : string extends Result
        ? undefined extends Result
          ? IsAny<Result> extends true
            ? never
            : Nothing
          : never
        : ResultsProblem<From, Items<Result>, PathMap, S, Nodes, Payloads>);

type Nothing = "The router can return undefined. Return END to stop";

type ResultsProblem<From, Result, PathMap, S extends AnySpec, Nodes, Payloads extends AnyTakes> = Result extends
  | void
  | null
  ? Nothing
  : Result extends AnyCommand
    ? "A router cannot return a Command. Return it from the node, or return its goto here"
    : [PathMap] extends [never]
      ? Result extends boolean | number
        ? "The router returns a boolean or a number, which needs a path map"
        : TargetProblem<From, Result, S, Nodes, Payloads>
      : PathMap extends readonly unknown[]
        ? Missed<Named<Result> | Sent<Result>, MapTargets<PathMap>> | TargetProblem<From, Result, S, Nodes, Payloads>
        :
            | Missed<Named<Result>, Text<keyof PathMap>>
            | TargetProblem<From, Result extends SendOf ? Result : Mapped<PathMap, Text<Result>>, S, Nodes, Payloads>;

type Missed<Result, Keys> = `The router can return '${Stranger<Result, Keys | End>}', which the path map misses`;

type MapTargets<PathMap> = PathMap extends readonly (infer To)[] ? Text<To> : Text<PathMap[keyof PathMap]>;

type Mapped<PathMap, Result> = {
  [Key in keyof PathMap]: Text<Key> extends Exact<Result> ? Text<PathMap[Key]> : never;
}[keyof PathMap];

/** What an `addConditionalEdges` adds. With a path map, the branches are those that it declares. */
export type RouterFacts<From, Result, PathMap, Nodes> = string extends Result
  ? [PathMap] extends [never]
    ? Opaque<"branch", From>
    : RouteFacts<"branch", From, MapTargets<PathMap>>
  : Ways<From, Items<Result>, Repeated<Result>, PathMap, Nodes>;

type Ways<From, To, Many, PathMap, Nodes> = [PathMap] extends [never]
  ? RouteFacts<"branch", From, Named<To>> | RouteFacts<"send", From, Sent<To>> | LaterFacts<From, To, Many, Nodes>
  :
      | RouteFacts<"branch", From, Declared<PathMap, Named<To>, Exact<Sent<To>>>>
      | RouteFacts<"send", From, PathMap extends readonly unknown[] ? Exact<Sent<To>> : Sent<To>>
      | LaterFacts<From, Extract<To, SendOf>, Many, Nodes>;

/** A list also names the targets of Sends, and `END` needs no entry. */
type Declared<PathMap, Names, Sends> = PathMap extends readonly unknown[]
  ? Exclude<MapTargets<PathMap>, Sends> | Exact<Names>
  : MapTargets<PathMap> | Exclude<Extract<Names, End>, keyof PathMap>;
