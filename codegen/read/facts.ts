import type { ts } from "ts-morph";
import { compareCodePoints } from "../../src/core/order.js";
import type { Routes } from "../../types/api/description.js";
import type { RouteKind } from "../../types/facts/facts.js";
import { membersOf, partOf, textOf, textsOf } from "./types.js";

/** What the type of a builder, or of a compiled graph, knows. */
export interface Facts {
  readonly spec: ts.Type | undefined;
  /** `undefined` for a dynamic graph. */
  readonly nodes: readonly string[] | undefined;
  readonly payloads: ts.Type | undefined;
  readonly all: ts.Type | undefined;
  readonly routes: ts.Type | undefined;
}

/** A way out of a node whose target is only known as `string` or `any`. */
export interface Opaque {
  readonly kind: RouteKind;
  readonly from: string;
}

/** What `"~routes"` says. */
export interface Ways {
  readonly routes: Routes;
  readonly opaque: readonly Opaque[];
  /** Some of it depends on a type parameter. */
  readonly generic: boolean;
}

/** Whether this is the type of a stepgraph builder. The marker is all that a bundled declaration keeps for certain. */
export function isBuilder(type: ts.Type): boolean {
  return type.getProperty("~routes") !== undefined && type.getProperty("addNode") !== undefined;
}

/** The facts of a builder or a compiled graph, and `undefined` for any other type. */
export function factsOf(checker: ts.TypeChecker, type: ts.Type): Facts | undefined {
  const graph = partOf(checker, type, "~graph");
  if (!graph && !isBuilder(type)) return undefined;
  const [spec, nodes, payloads, all] = graph
    ? ["spec", "nodes", "payloads", "facts"].map((name) => partOf(checker, graph, name))
    : type.isUnionOrIntersection()
      ? []
      : checker.getTypeArguments(type as ts.TypeReference);
  return { spec, nodes: nodes && textsOf(checker, nodes), payloads, all, routes: partOf(checker, type, "~routes") };
}

/** The facts of one kind. */
export function factsOfKind(checker: ts.TypeChecker, { all }: Facts, kind: string): ts.Type[] {
  return membersOf(all).filter((fact) => textOf(checker, partOf(checker, fact, "kind")) === kind);
}

/** Reads the routes, in an order that depends on nothing but their names. */
export function waysOf(checker: ts.TypeChecker, facts: Facts): Ways {
  const found: Route[] = [];
  const opaque: Opaque[] = [];
  let generic = false;
  for (const fact of membersOf(facts.routes)) {
    const [kind, from, to, of, source] = ["kind", "from", "to", "of", "source"].map((name) =>
      textsOf(checker, partOf(checker, fact, name)),
    );
    if (kind?.[0] === "opaque" && source)
      opaque.push(...source.map((one) => ({ kind: of![0] as RouteKind, from: one })));
    else if (kind?.length && from?.length && to?.length) found.push([from[0]!, kind[0] as RouteKind, to[0]!]);
    else generic = true;
  }
  return { routes: tabulate(found), opaque, generic };
}

type Route = readonly [from: string, kind: RouteKind, to: string];

function tabulate(found: readonly Route[]): Routes {
  const table = new Map<string, { [Kind in RouteKind]?: string[] }>();
  const sorted = found.toSorted(
    (a, b) => compareCodePoints(a[0], b[0]) || compareCodePoints(a[1], b[1]) || compareCodePoints(a[2], b[2]),
  );
  for (const [from, kind, to] of sorted) {
    const kinds = table.get(from) ?? {};
    table.set(from, { ...kinds, [kind]: [...(kinds[kind] ?? []), to] });
  }
  return Object.fromEntries(table);
}
