import { END, START } from "../../src/core/constants.js";
import { noop } from "../../src/core/promise.js";
import type { Definition, NodeDefinition } from "../../src/graph/definition.js";
import { describe } from "../../src/graph/describe.js";
import type { GraphDescription, Routes } from "../../types/api/description.js";
import { formatPlace, locateNode } from "../problem.js";
import { throwInvalidProject } from "../project/config.js";
import { readGraph, type SourceGraph } from "./graphs.js";
import { readAllResults } from "./nodes.js";
import type { OutlineNode } from "./outline.js";
import { listTargets } from "./result.js";
import { readNames } from "./returns.js";

/** What `describe()` would give for a graph with its routes, worked out by the same code. */
export function describeGraph(graph: SourceGraph): GraphDescription {
  const [gap] = graph.gaps;
  if (gap) {
    throwInvalidProject(
      `Cannot draw this graph from its source: only a run knows the names at ${formatPlace(locateNode(gap))}. Call toMermaid() on the compiled graph, or use stepgraph dev.`,
    );
  }
  // A flag may choose between two nodes of one name.
  const nodes = [...new Map(graph.nodes.map((node) => [node.name, toNodeDefinition(node)])).values()];
  const definition: Definition = {
    state: {},
    schemas: {},
    dynamic: false,
    defaults: {},
    nodes,
    edges: graph.edges,
    branches: graph.branches.map((branch) => ({ ...branch, router: noop })),
  };
  const { edges, ...rest } = describe(definition, graph.types.nodes ? { routes: addHiddenRoutes(graph) } : {});

  const marked = new Set(edges.filter(({ unknown }) => unknown).map(({ from }) => from));
  const subgraphs = new Set(rest.nodes.filter(({ subgraph }) => subgraph).map(({ name }) => name));
  const unknown = graph.unknownRoutes
    .filter(({ from, kind }) => !(kind === "goto" ? subgraphs : marked).has(from))
    .map(({ from, kind }) => ({ from, to: null, kind, unknown: true as const }));
  // A name that is no node is for tsc to report.
  const names = new Set([START, END, null, ...nodes.map(({ name }) => name)]);
  return { ...rest, edges: [...edges, ...unknown].filter(({ from, to }) => names.has(from) && names.has(to)) };
}

/** A type may hide a target, as `{}` does beside a Command, and the node's `return` still shows it. */
function addHiddenRoutes(graph: SourceGraph): Routes {
  const routes = new Map(Object.entries(graph.routes));
  for (const node of graph.nodes.filter(({ options }) => !options.has("ends")))
    for (const target of listTargets(readAllResults(graph, node))) {
      if (target.kind === "unknown") continue;
      const [known = {}, kind] = [routes.get(node.name), target.kind === "send" ? "send" : "goto"] as const;
      if (![known.goto, known.send].flat().includes(target.name))
        routes.set(node.name, { ...known, [kind]: [...(known[kind] ?? []), target.name] });
    }
  return Object.fromEntries(routes);
}

/** `describe` looks only at a subgraph's description, and at whether there is an `input`. */
function toNodeDefinition({ name, body, options }: OutlineNode): NodeDefinition {
  const inner = readGraph(body);
  return {
    name,
    body: inner?.gaps.length === 0 && inner.chain.bases.length > 0 ? { description: describeGraph(inner) } : noop,
    options: { input: options.get("input"), ends: readNames(options.get("ends")) },
  } as NodeDefinition;
}
