import { ts } from "ts-morph";
import { type Compiled, unused } from "../read/graphs.js";
import { givenRoutes } from "./option.js";

/** The names that a file imports from its routes file. */
export type Imported = ReadonlyMap<string, ts.ImportSpecifier>;

/** Whether codegen keeps a graph's routes. Those that the user wrote, and JavaScript files, are the user's. */
export function isManaged(graph: Compiled, imported: Imported): boolean {
  const given = givenRoutes(graph);
  if (!/tsx?$/.test(graph.call.getSourceFile().fileName)) return false;
  return !given || (ts.isIdentifier(given) && isFree(given.text, graph, imported));
}

/** Names the routes of some of a file's graphs. Each keeps the name that it takes, unless an earlier one takes that too. */
export function nameRoutes(
  graphs: readonly Compiled[],
  all: readonly Compiled[],
  imported: Imported,
): Map<string, Compiled> {
  const named = new Map<string, Compiled>();
  const inUse = new Set(all.map((graph) => givenRoutes(graph)?.getText()));
  for (const graph of graphs) {
    const given = givenRoutes(graph)?.getText();
    const isTaken = (name: string): boolean => named.has(name) || inUse.has(name) || !isFree(name, graph, imported);
    const fresh = all.length === 1 && !isTaken("routes") ? "routes" : unused(`${graph.name}Routes`, isTaken);
    named.set(given !== undefined && !named.has(given) ? given : fresh, graph);
  }
  return named;
}

/** At the graph's `compile`, a name means nothing yet, or comes from the routes file. */
function isFree(name: string, { tracker, call }: Compiled, imported: Imported): boolean {
  const { Value, Type, Alias } = ts.SymbolFlags;
  const symbol = tracker.checker.resolveName(name, call, Value | Type | Alias, false);
  return !symbol || (imported.has(name) && symbol.declarations?.[0] === imported.get(name));
}
