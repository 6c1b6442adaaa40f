import { ts } from "ts-morph";
import { createFreeName, type NamedGraph } from "../read/graphs.js";
import { findRoutesOption } from "./option.js";

/** The names that a file imports from its routes file. */
export type Imported = ReadonlyMap<string, ts.ImportSpecifier>;

/** Whether codegen keeps a graph's routes. Those that the user wrote, and JavaScript files, are the user's. */
export function isManaged(graph: NamedGraph, imported: Imported): boolean {
  const given = findRoutesOption(graph);
  if (!/tsx?$/.test(graph.call.node.getSourceFile().fileName)) return false;
  return !given || (ts.isIdentifier(given) && isFree(given.text, graph, imported));
}

/** Names the routes of some of a file's graphs. Each keeps the name that it takes, unless an earlier one takes that too. */
export function nameRoutes(
  graphs: readonly NamedGraph[],
  all: readonly NamedGraph[],
  imported: Imported,
): Map<string, NamedGraph> {
  const named = new Map<string, NamedGraph>();
  const inUse = new Set(all.map((graph) => findRoutesOption(graph)?.getText()));
  for (const graph of graphs) {
    const given = findRoutesOption(graph)?.getText();
    const isTaken = (name: string): boolean => named.has(name) || inUse.has(name) || !isFree(name, graph, imported);
    const fresh = all.length === 1 && !isTaken("routes") ? "routes" : createFreeName(`${graph.name}Routes`, isTaken);
    named.set(given !== undefined && !named.has(given) ? given : fresh, graph);
  }
  return named;
}

/** At the graph's `compile`, a name means nothing yet, or comes from the routes file. */
function isFree(name: string, { checker, call }: NamedGraph, imported: Imported): boolean {
  const { Value, Type, Alias } = ts.SymbolFlags;
  const symbol = checker.resolveName(name, call.node, Value | Type | Alias, false);
  return !symbol || (imported.has(name) && symbol.declarations?.[0] === imported.get(name));
}
