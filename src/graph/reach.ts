import type { EdgeDescription, GraphDescription, Routes } from "../../types/api/description.js";
import { START } from "../core/constants.js";
import { formatJoinNeverFills, formatUnreachable } from "../core/wording.js";
import { type Definition, getNodeRoutes } from "./definition.js";

/**
 * Says which nodes can never run, as tsc does for a chain of calls. A branch whose targets are unknown could lead
 * anywhere, so then nothing is known to be unreachable.
 */
export function findUnreachable(definition: Definition, { edges }: GraphDescription, routes: Routes): string[] {
  const { nodes, branches } = definition;
  // A path map that maps results says nothing of the router's Sends.
  const sendable = branches.some(({ map }) => map) ? nodes.filter(({ options }) => options.input) : [];
  const roots = [START, ...sendable.map(({ name }) => name)];
  const reached = search(new Set(roots), edges);
  if (reached.has(null)) return [];
  const unreached = nodes
    .map(({ name }) => name)
    .filter((name) => !reached.has(name) && !getNodeRoutes(routes, name).optional);
  if (unreached.length === 0) return findUnfilledJoins(definition, edges, roots);

  // The nodes that nothing leads to are the cause, and those behind them follow. A cycle has no such node.
  const targets = new Set(edges.map(({ to }) => to));
  const orphans = unreached.filter((name) => !targets.has(name));
  return (orphans.length > 0 ? orphans : unreached).map(
    (name) =>
      `${formatUnreachable(name)}. Add an edge to it, or list it under the ends of the node whose Command goes there.`,
  );
}

/** Searches again, but passes a join only once all its sources have been reached. */
function findUnfilledJoins(definition: Definition, edges: readonly EdgeDescription[], roots: string[]): string[] {
  const joins = definition.edges.flatMap(({ from, to }) => (typeof from === "string" ? [] : [{ from, to }]));
  const direct = edges.filter(({ kind }) => kind !== "join");
  const reached = new Set<string | null>(roots);
  for (let size = 0; joins.length > 0 && reached.size > size; ) {
    size = reached.size;
    search(reached, direct);
    for (const { from, to } of joins) if (from.every((name) => reached.has(name))) reached.add(to);
  }
  return joins
    .filter(({ from, to }) => !reached.has(to) && from.some((name) => reached.has(name)))
    .flatMap(({ from, to }) =>
      from.filter((name) => !reached.has(name)).map((name) => `${formatJoinNeverFills(to, name)}. Leave it out.`),
    );
}

/** Adds to `reached` all that the edges lead to from there. */
function search(reached: Set<string | null>, edges: readonly EdgeDescription[]): Set<string | null> {
  const targets = new Map<string | null, (string | null)[]>();
  for (const { from, to } of edges) if (!targets.get(from)?.push(to)) targets.set(from, [to]);
  for (const name of reached) for (const to of targets.get(name) ?? []) reached.add(to);
  return reached;
}
