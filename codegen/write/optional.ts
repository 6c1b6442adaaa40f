import { END, START } from "../../src/core/constants.js";
import { compareCodePoints } from "../../src/core/order.js";
import type { Routes } from "../../types/api/description.js";
import { findClosure } from "../flow/flow.js";
import { listRouteTargets } from "../read/facts.js";
import type { SourceGraph } from "../read/graphs.js";
import type { OutlinePart } from "../read/outline.js";

/**
 * A graph's routes, with a mark on each node that is not sure to be there and to be reached. Given routes, `compile`
 * refuses any other node that is missing or unreachable, so `addEdge("a", flag ? "review" : END)` needs the mark on
 * 'review', and on all that only it leads to. A node whose routes depend on a flag has it too, or tsc would call them stale.
 */
export function markOptionalNodes({ types, nodes, edges, routes, varying }: SourceGraph): Routes {
  const isCertain = ({ isOptional, addedBy }: OutlinePart): boolean => !isOptional && !addedBy?.isDropped;
  const present = new Set(nodes.filter(isCertain).map(({ name }) => name));
  const reached = findClosure([START], (name) =>
    [
      ...edges.filter((edge) => isCertain(edge) && [edge.from].flat().includes(name)).map(({ to }) => to),
      ...listRouteTargets(routes, name),
    ].filter((to) => present.has(to)),
  );
  const named = Object.keys(routes).flatMap((from) => [from, ...listRouteTargets(routes, from)]);
  const marked = new Map(Object.entries(routes));
  for (const name of [...(types.nodes ?? []), ...nodes.map((node) => node.name), ...named])
    if (name !== END && (!reached.has(name) || varying.includes(name)))
      marked.set(name, { ...marked.get(name), optional: true });
  return Object.fromEntries([...marked].sort(([a], [b]) => compareCodePoints(a, b)));
}
