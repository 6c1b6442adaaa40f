import type { ts } from "ts-morph";
import { compareCodePoints } from "../../src/core/order.js";
import type { Routes } from "../../types/api/description.js";
import type { RouteKind } from "../../types/facts/facts.js";
import { findPropertyType, listMembers, toLiteral, toLiterals } from "./types.js";
import type { Value } from "./value.js";

/** The ways in which a run decides where to go: by a router, a Command or a Send. */
export const ROUTE_KINDS: readonly RouteKind[] = ["branch", "goto", "send"];

/** What the type of a builder, or of a compiled graph, knows. */
export interface GraphTypeInfo {
  readonly spec: ts.Type | undefined;
  /** `undefined` for a dynamic graph. */
  readonly nodes: readonly string[] | undefined;
  readonly payloads: ts.Type | undefined;
  /** The union to which each call on the builder has added. */
  readonly facts: ts.Type | undefined;
  /** A builder's `"~routes"`, for each builder that a flag may choose. */
  readonly routes: readonly ts.Type[];
}

/** A way out of a node whose target is only known as `string` or `any`. */
export interface RouteWithoutTarget {
  readonly kind: RouteKind;
  readonly from: string;
}

/** What `"~routes"` says. */
export interface TypedRoutes {
  readonly routes: Routes;
  readonly unknownRoutes: readonly RouteWithoutTarget[];
  /** The nodes whose routes are not the same in all the builders that a flag may choose. */
  readonly varying: readonly string[];
  /** Some of it depends on a type parameter. */
  readonly isGeneric: boolean;
}

/** Whether this is the type of a stepgraph builder. The marker is all that a bundled declaration keeps for certain. */
export function isBuilder(type: ts.Type): boolean {
  return type.getProperty("~routes") !== undefined && type.getProperty("addNode") !== undefined;
}

/** Whether a value's type is a `Graph<Input, Output>`, which hides all else of a graph. */
export function isAnnotatedGraph({ type }: Value): boolean {
  return type.getNonNullableType().getProperty("~signature") !== undefined;
}

/** What the type of a builder or a compiled graph knows, and `undefined` for any other value. Of a choice of them, it knows all. */
export function readGraphTypes(value: Value): GraphTypeInfo | undefined {
  const { checker } = value;
  const type = value.type.getNonNullableType();
  const graph = findPropertyType(checker, type, "~graph");
  if (!graph && !isBuilder(type)) return undefined;
  const [spec, nodes, payloads, facts] = ["spec", "nodes", "payloads", "facts"].map((name) =>
    graph ? findPropertyType(checker, graph, name) : findPropertyType(checker, type, `~${name}`),
  );
  const routes = listMembers(type).flatMap((variant) => findPropertyType(checker, variant, "~routes") ?? []);
  const names = nodes && toLiterals(checker, nodes);
  return { spec, nodes: names && [...new Set(names)], payloads, facts, routes };
}

/** The facts of one kind. */
export function listFacts(checker: ts.TypeChecker, { facts }: GraphTypeInfo, kind: string): ts.Type[] {
  return listMembers(facts).filter((fact) => toLiteral(checker, findPropertyType(checker, fact, "kind")) === kind);
}

/** Reads the routes, in an order that depends on nothing but their names. */
export function readTypedRoutes(checker: ts.TypeChecker, types: GraphTypeInfo): TypedRoutes {
  const variants = types.routes.map((variant) => listMembers(variant).map((fact) => readRouteFact(checker, fact)));
  const keys = variants.map((facts) => new Set(facts.map((fact) => JSON.stringify(fact))));
  const facts = [...new Map(variants.flat().map((fact) => [JSON.stringify(fact), fact])).values()];
  const known = facts.flatMap((fact) => (fact?.route ? [fact.route] : []));
  return {
    routes: groupRoutes(known),
    unknownRoutes: facts.flatMap((fact) => fact?.unknown ?? []),
    varying: known.filter((route) => !keys.every((some) => some.has(JSON.stringify({ route })))).map(([from]) => from),
    isGeneric: facts.includes(undefined),
  };
}

/** One member of `"~routes"`, or `undefined` if it depends on a type parameter. */
function readRouteFact(
  checker: ts.TypeChecker,
  fact: ts.Type,
): { route?: KnownRoute; unknown?: RouteWithoutTarget[] } | undefined {
  const read = (name: string): string[] | undefined => toLiterals(checker, findPropertyType(checker, fact, name));
  const readKind = (name: string): RouteKind | undefined => ROUTE_KINDS.find((kind) => read(name)?.includes(kind));
  const [kind, unknownKind, sources] = [readKind("kind"), readKind("of"), read("source")];
  if (unknownKind && sources) return { unknown: sources.map((from) => ({ kind: unknownKind, from })) };
  const [from, to] = [read("from")?.[0], read("to")?.[0]];
  return kind && from !== undefined && to !== undefined ? { route: [from, kind, to] } : undefined;
}

/** Where routes let a node or its routers go. */
export function listRouteTargets(routes: Routes, from: string, kinds: readonly RouteKind[] = ROUTE_KINDS): string[] {
  return kinds.flatMap((kind) => (Object.hasOwn(routes, from) && routes[from]?.[kind]) || []);
}

type KnownRoute = readonly [from: string, kind: RouteKind, to: string];

function groupRoutes(found: readonly KnownRoute[]): Routes {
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
