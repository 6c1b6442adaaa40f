import { END, START } from "../../src/core/constants.js";
import { noop } from "../../src/core/promise.js";
import type { Definition, NodeDefinition } from "../../src/graph/definition.js";
import { describe } from "../../src/graph/describe.js";
import type { GraphDescription } from "../../types/api/description.js";
import { formatPlace, placeOf } from "../problem.js";
import { refuse } from "../project/config.js";
import { type Graph, graphBehind } from "./graphs.js";
import { type Outline, type OutlineNode, outlineOf } from "./outline.js";
import { namesIn, optionIn } from "./values.js";

/** What `describe()` would give for a graph with its routes, worked out by the same code. */
export function describeGraph(graph: Graph): GraphDescription {
  const outline = outlineOf(graph.tracker, graph.chain);
  if (outline.gaps[0]) {
    refuse(
      `Cannot draw this graph from its source: only a run knows the names at ${formatPlace(placeOf(outline.gaps[0]))}. Call toMermaid() on the compiled graph, or use stepgraph dev.`,
    );
  }
  return describeOutline(graph, outline, []);
}

function describeOutline(graph: Graph, outline: Outline, around: readonly Graph[]): GraphDescription {
  const nodes = outline.nodes.map((node) => defineNode(graph, node, [...around, graph]));
  const branches = outline.branches.map((branch) => ({ ...branch, router: noop }));
  const definition: Definition = { ...outline, state: {}, schemas: {}, dynamic: false, defaults: {}, nodes, branches };
  const { edges, ...rest } = describe(definition, graph.facts.nodes ? { routes: graph.routes } : {});

  const marked = new Set(edges.filter(({ unknown }) => unknown).map(({ from }) => from));
  const subgraphs = new Set(rest.nodes.filter(({ subgraph }) => subgraph).map(({ name }) => name));
  const unknown = graph.opaque
    .filter(({ from, kind }) => !(kind === "goto" ? subgraphs : marked).has(from))
    .map(({ from, kind }) => ({ from, to: null, kind, unknown: true as const }));
  // A name that is no node is for tsc to report.
  const names = new Set([START, END, null, ...nodes.map(({ name }) => name)]);
  return { ...rest, edges: [...edges, ...unknown].filter(({ from, to }) => names.has(from) && names.has(to)) };
}

/** `describe` looks only at a subgraph's description, and at whether there is an `input`. */
function defineNode(
  { tracker }: Graph,
  { name, body, options }: OutlineNode,
  around: readonly Graph[],
): NodeDefinition {
  const inner = graphBehind(tracker.checker, body);
  const isNew = inner && !around.some(({ chain }) => chain.calls[0] && chain.calls.at(-1) === inner.chain.calls.at(-1));
  const outline = isNew ? outlineOf(inner.tracker, inner.chain) : undefined;
  const description = outline?.gaps.length === 0 ? describeOutline(inner!, outline, around) : undefined;
  const ends = optionIn(tracker, options, "ends");
  return {
    name,
    body: description ? { description } : noop,
    options: { input: optionIn(tracker, options, "input"), ends: ends && namesIn(tracker, ends) },
  } as NodeDefinition;
}
