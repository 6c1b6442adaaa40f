import type { EdgeDescription, EdgeKind, GraphDescription, NodeDescription } from "../../types/api/description.js";
import { END, START } from "../core/constants.js";
import { deepFreeze } from "../core/freeze.js";
import { type AnyCompileOptions, type Definition, getNodeRoutes, type NodeDefinition } from "./definition.js";

/** A graph's nodes, and every edge that is known to be possible. */
export function describe({ nodes, edges, branches }: Definition, { routes }: AnyCompileOptions): GraphDescription {
  const found = new Map<string, EdgeDescription>();
  const takesPayload = new Set(nodes.filter(({ options }) => options.input).map(({ name }) => name));
  const add = (from: string, targets: readonly (string | null)[] = [], kind: EdgeKind): void => {
    for (const to of targets) {
      const edge =
        to === null
          ? { from, to, kind, unknown: true as const }
          : { from, to, kind: takesPayload.has(to) ? "send" : kind };
      found.set(JSON.stringify(edge), edge);
    }
  };
  for (const { from, to } of edges)
    for (const source of [from].flat()) add(source, [to], Array.isArray(from) ? "join" : "edge");
  for (const { from, targets = [null] } of branches) {
    const known = getNodeRoutes(routes ?? {}, from);
    if (!known.branch && !known.send) add(from, targets, "branch");
  }
  for (const { name, options } of routes ? [] : nodes) add(name, options.ends, "goto");
  // Routes also name the optional nodes that this graph was built without.
  const present = new Set([START, END, ...nodes.map(({ name }) => name)]);
  const isPresent = (name: string): boolean => present.has(name);
  for (const [from, known] of Object.entries(routes ?? {}).filter(([from]) => isPresent(from)))
    for (const kind of ["branch", "goto", "send"] as const) add(from, known[kind]?.filter(isPresent), kind);

  const labels = branches.flatMap(({ from, map = [] }) => Array.from(map, ([label, to]) => ({ from, to, label })));
  return deepFreeze({
    nodes: nodes.map(describeNode),
    edges: [...found.values()],
    ...(labels.length > 0 && { labels }),
  });
}

function describeNode({ name, body }: NodeDefinition): NodeDescription {
  return typeof body === "function" ? { name } : { name, subgraph: body.description };
}
