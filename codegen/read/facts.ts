import type { ts } from "ts-morph";
import { compareCodePoints } from "../../src/core/order.js";
import type { Routes } from "../../types/api/description.js";
import { findPropertyType, listMembers, listTypeArguments, toLiteral, toLiterals } from "./types.js";
import type { Value } from "./value.js";

/** The ways in which a run decides where to go: by a router, a Command or a Send. */
export const ROUTE_KINDS = ["branch", "goto", "send"] as const;

type RouteKind = (typeof ROUTE_KINDS)[number];

/** What the type of a builder, or of a compiled graph, knows. */
export interface GraphTypes {
  readonly spec: ts.Type | undefined;
  /** `undefined` for a dynamic graph. */
  readonly nodes: readonly string[] | undefined;
  readonly payloads: ts.Type | undefined;
  /** The union to which each call on the builder has added. */
  readonly facts: ts.Type | undefined;
  /** A builder's `"~routes"`. */
  readonly routes: ts.Type | undefined;
}

/** A way out of a node whose target is only known as `string` or `any`. */
export interface UnknownRoute {
  readonly kind: RouteKind;
  readonly from: string;
}

/** What `"~routes"` says. */
export interface TypedRoutes {
  readonly routes: Routes;
  readonly unknownRoutes: readonly UnknownRoute[];
  /** Some of it depends on a type parameter. */
  readonly isGeneric: boolean;
}

/** Whether this is the type of a stepgraph builder. The marker is all that a bundled declaration keeps for certain. */
export function isBuilder(type: ts.Type): boolean {
  return type.getProperty("~routes") !== undefined && type.getProperty("addNode") !== undefined;
}

/** What the type of a builder or a compiled graph knows, and `undefined` for any other value. */
export function readGraphTypes(value: Value): GraphTypes | undefined {
  const { checker } = value;
  const type = value.type.getNonNullableType();
  const graph = findPropertyType(checker, type, "~graph");
  if (!graph && !isBuilder(type)) return undefined;
  const [spec, nodes, payloads, facts] = graph
    ? ["spec", "nodes", "payloads", "facts"].map((name) => findPropertyType(checker, graph, name))
    : listTypeArguments(checker, type);
  const routes = findPropertyType(checker, type, "~routes");
  return { spec, nodes: nodes && toLiterals(checker, nodes), payloads, facts, routes };
}

/** The facts of one kind. */
export function listFacts(checker: ts.TypeChecker, { facts }: GraphTypes, kind: string): ts.Type[] {
  return listMembers(facts).filter((fact) => toLiteral(checker, findPropertyType(checker, fact, "kind")) === kind);
}

/** Reads the routes, in an order that depends on nothing but their names. */
export function readTypedRoutes(checker: ts.TypeChecker, types: GraphTypes): TypedRoutes {
  const found: Route[] = [];
  const unknownRoutes: UnknownRoute[] = [];
  let isGeneric = false;
  for (const fact of listMembers(types.routes)) {
    const read = (name: string): string[] | undefined => toLiterals(checker, findPropertyType(checker, fact, name));
    const readKind = (name: string): RouteKind | undefined => ROUTE_KINDS.find((kind) => read(name)?.includes(kind));
    const [kind, unknownKind, sources] = [readKind("kind"), readKind("of"), read("source")];
    const [from, to] = [read("from")?.[0], read("to")?.[0]];
    if (unknownKind && sources) unknownRoutes.push(...sources.map((source) => ({ kind: unknownKind, from: source })));
    else if (kind && from !== undefined && to !== undefined) found.push([from, kind, to]);
    else isGeneric = true;
  }
  return { routes: groupRoutes(found), unknownRoutes, isGeneric };
}

/** Where routes let a node or its routers go. */
export function listRouteTargets(routes: Routes, from: string, kinds: readonly RouteKind[] = ROUTE_KINDS): string[] {
  return kinds.flatMap((kind) => (Object.hasOwn(routes, from) && routes[from]?.[kind]) || []);
}

type Route = readonly [from: string, kind: RouteKind, to: string];

function groupRoutes(found: readonly Route[]): Routes {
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
