import type { DefaultHandlerOwner, HandlerName, NodeName, Route, RouteKind, UnknownRoute } from "../facts/facts.js";
import type { SourceLabel } from "../util/names.js";

/**
 * One route for each way that a router or a Command can take, and a fact for each that cannot be known.
 * `stepgraph codegen` reads this type.
 *
 * @example
 * type All = RoutesIn<Route<"goto", "a", "b" | "c">, "a" | "b" | "c">; // Route<"goto", "a", "b"> | Route<"goto", "a", "c">
 */
export type RoutesIn<Facts, Nodes> =
  Facts extends Route<infer Kind extends RouteKind, infer From, infer To>
    ? SingleRoutes<Kind, RouteSources<From, Nodes>, To>
    : Facts extends UnknownRoute<infer Kind extends RouteKind, infer From>
      ? UnknownRoute<Kind, NodeName<From>>
      : never;

type RouteSources<From, Nodes> = From extends HandlerName<DefaultHandlerOwner> ? Nodes : NodeName<From>;

type SingleRoutes<Kind, From, To> = From extends unknown ? (To extends unknown ? Route<Kind, From, To> : never) : never;

/** The routes that a routes file lists. */
type RoutesInFile<File, From extends keyof File = keyof File> = From extends string | number
  ? {
      [Kind in keyof File[From]]: File[From][Kind] extends readonly (infer To)[]
        ? SingleRoutes<Kind, `${From}`, To>
        : never;
    }[keyof File[From]]
  : never;

/** How a routes file differs from the graph. One whose names are only known as `string` is left to the run. */
export type RoutesProblem<File, Facts, Nodes> = [File] extends [never]
  ? never
  : string extends Nodes | keyof File
    ? never
    :
        | StaleRouteMessage<"can", Exclude<RoutesIn<Facts, Nodes>, RoutesInFile<File>>>
        | StaleRouteMessage<"can no longer", Exclude<RoutesInFile<File, RequiredNodes<File>>, RoutesIn<Facts, Nodes>>>;

/** The routes of an optional node may be those of another builder that a flag can choose. */
type RequiredNodes<File> = { [Name in keyof File]: File[Name] extends { optional: true } ? never : Name }[keyof File];

type StaleRouteMessage<Can extends string, One> =
  One extends Route<unknown, infer From, infer To extends string>
    ? `The routes are stale: run stepgraph codegen. ${SourceLabel<From>} ${Can} go to '${To}'`
    : never;
