import type { GraphDescription } from "../../../types/api/description.js";

/**
 * Without `routes`, a compiled graph does not know where its Commands and routers lead, and its source does. This gives
 * the description from the source that has the same nodes and plain edges: `own`, or else the one among `others`.
 */
export function addRoutes(
  compiled: GraphDescription,
  own: GraphDescription | undefined,
  others: readonly GraphDescription[],
): GraphDescription {
  const signature = toSignature(compiled);
  const alike = own && toSignature(own) === signature ? [own] : others.filter((one) => toSignature(one) === signature);
  // Of two graphs that look alike, the wrong one's routes would mislead.
  const found = new Set(alike.map(({ edges }) => JSON.stringify(edges))).size === 1 ? alike[0] : undefined;
  const nodes = compiled.nodes.map(({ name, subgraph }) => {
    const inner = found?.nodes.find((node) => node.name === name)?.subgraph;
    return subgraph ? { name, subgraph: addRoutes(subgraph, inner, others) } : { name };
  });
  // The source of a dynamic graph may know less than the graph does.
  const count = (description: GraphDescription): number => description.edges.filter(({ to }) => to !== null).length;
  return { ...(found && count(found) >= count(compiled) ? found : compiled), nodes };
}

/** Whether a drawing would show a node that nothing leads to, or a route to an unknown place. */
export function hasGaps({ nodes, edges }: GraphDescription): boolean {
  const targets = new Set(edges.map(({ to }) => to));
  return targets.has(null) || nodes.some(({ name, subgraph }) => !targets.has(name) || (subgraph && hasGaps(subgraph)));
}

function toSignature({ nodes, edges }: GraphDescription): string {
  const plain = edges.flatMap(({ from, to, kind }) => (kind === "edge" ? JSON.stringify([from, to]) : []));
  return JSON.stringify([nodes.map(({ name }) => name), plain.sort()]);
}
