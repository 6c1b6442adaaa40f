import type { AnyNode, Handler, Opaque, Owner, Route, RouteKind } from "../facts/facts.js";
import type { Who } from "../util/names.js";

/**
 * One route for each way that a router or a Command can take, and a fact for each that cannot be known.
 * `stepgraph codegen` reads this type.
 *
 * @example
 * type All = RoutesIn<Route<"goto", "a", "b" | "c">, "a" | "b" | "c">; // Route<"goto", "a", "b"> | Route<"goto", "a", "c">
 */
export type RoutesIn<Facts, Nodes> =
  Facts extends Route<infer Kind extends RouteKind, infer From, infer To>
    ? Each<Kind, Sources<From, Nodes>, To>
    : Facts extends Opaque<infer Kind extends RouteKind, infer From>
      ? Opaque<Kind, Owner<From>>
      : never;

type Sources<From, Nodes> = From extends Handler<AnyNode> ? Nodes : Owner<From>;

type Each<Kind, From, To> = From extends unknown ? (To extends unknown ? Route<Kind, From, To> : never) : never;

/** The routes that a routes file lists. */
type Listed<File, From extends keyof File = keyof File> = From extends string | number
  ? {
      [Kind in keyof File[From]]: File[From][Kind] extends readonly (infer To)[] ? Each<Kind, `${From}`, To> : never;
    }[keyof File[From]]
  : never;

/** How a routes file differs from the graph. One whose names are only known as `string` is left to the run. */
export type RoutesProblem<File, Facts, Nodes> = [File] extends [never]
  ? never
  : string extends Nodes | keyof File
    ? never
    :
        | Stale<"can", Exclude<RoutesIn<Facts, Nodes>, Listed<File>>>
        | Stale<"can no longer", Exclude<Listed<File>, RoutesIn<Facts, Nodes>>>;

type Stale<Can extends string, One> =
  One extends Route<unknown, infer From, infer To extends string>
    ? `The routes are stale: run stepgraph codegen. ${Who<From>} ${Can} go to '${To}'`
    : never;
