import type { AnyGraph } from "../../types/api/compiled.js";
import type { EdgeKind, GraphDescription } from "../../types/api/description.js";
import { groupBy } from "../core/collections.js";
import { END, START } from "../core/constants.js";
import { checkOption } from "../core/errors.js";
import { hashText } from "../core/ids.js";
import type { Node, Program } from "../engine/program.js";
import { createSubgraphAction } from "../engine/subgraph/run.js";
import { Compiled } from "../graph/compiled.js";
import { EdgeMarker, mark } from "./edge-marker.js";
import { type NodeObserver, observeNode, replaceAction, type Target } from "./observe.js";
import { getProgram, mapNodes } from "./program.js";

/** One way from a node to another. */
export interface CoveredEdge {
  /** The `name` of the graph that was tracked. */
  readonly graph: string | undefined;
  /** The subgraph nodes that hold it, outermost first. */
  readonly path: readonly string[];
  readonly from: string;
  readonly to: string;
  readonly kind: EdgeKind;
  /** The router's result, if a path map turns that into the target. */
  readonly label?: string;
}

/** What the tests have taken, and what they have not. */
export interface CoverageReport {
  readonly taken: readonly CoveredEdge[];
  readonly missed: readonly CoveredEdge[];
  /** The nodes with a router whose targets are not declared, so that nobody can tell what it has missed. */
  readonly unknown: readonly Pick<CoveredEdge, "graph" | "path" | "from">[];
}

/** All that a {@link Coverage} knows, as JSON. */
export type CoverageData = Readonly<Record<string, { readonly edges: readonly Tracked[] }>>;

type Tracked = Omit<CoveredEdge, "to"> & { readonly to: string | null; isTaken: boolean };

/**
 * Finds the edges and routes that tests never take.
 *
 * @example
 * const coverage = new Coverage();
 * const graph = coverage.track(createOrders(new MemoryCheckpointer()));
 * after(() => assert.deepEqual(coverage.report().missed, [], String(coverage)));
 */
export class Coverage {
  /** By a graph's name and structure, so that one which each test compiles anew counts once. */
  readonly #graphs = new Map<string, { readonly edges: Tracked[] }>();
  readonly #marker = new EdgeMarker();

  /** The same graph, whose runs are counted, with those of its subgraph nodes. */
  track<G extends AnyGraph>(graph: G): G;
  track(graph: AnyGraph): unknown {
    const program = getProgram("track", graph);
    const id = hashText(JSON.stringify([program.name, program.description]));
    const known = this.#graphs.get(id) ?? { edges: listEdges(program.name, program.description, []) };
    this.#graphs.set(id, known);
    const hooks = [...new Set([...program.hooks, this.#marker.hooks])];
    return new Compiled(trackProgram({ ...program, hooks }, known.edges, [], this.#marker));
  }

  report(): CoverageReport {
    const all = [...this.#graphs.values()].flatMap(({ edges }) => edges);
    const list = (wanted: boolean): CoveredEdge[] =>
      all.flatMap(({ isTaken, to, ...edge }) => (to !== null && isTaken === wanted ? [{ ...edge, to }] : []));
    const unknown = all.filter(({ to }) => to === null).map(({ graph, path, from }) => ({ graph, path, from }));
    return { taken: list(true), missed: list(false), unknown };
  }

  /** The report, as lines to print. */
  toString(): string {
    const { taken, missed, unknown } = this.report();
    const name = (node: string): string => (node === START ? "START" : node === END ? "END" : node);
    const place = ({ graph, path, from }: CoverageReport["unknown"][number]): string =>
      `${graph === undefined ? "" : `${graph}: `}${[...path, name(from)].join("/")}`;
    return [
      `${taken.length} of ${taken.length + missed.length} edges and routes were taken.`,
      ...missed.map(
        (edge) =>
          `  never: ${place(edge)} -> ${name(edge.to)} (${edge.kind}${edge.label === undefined ? "" : ` "${edge.label}"`})`,
      ),
      ...unknown.map(
        (edge) => `  unknown: ${place(edge)} has a router with no path map. Give it one, or run stepgraph codegen.`,
      ),
    ].join("\n");
  }

  /** What it has counted, for `merge` in another process. */
  toJSON(): CoverageData {
    return structuredClone(Object.fromEntries(this.#graphs));
  }

  /** Adds what another has counted, such as that of another test file. */
  merge(data: CoverageData): this {
    const isValid = Object.values(Object(data)).every((graph) => Array.isArray(Object(graph).edges));
    checkOption(
      "The argument of merge",
      data ?? null,
      typeof data === "object" && !!data && isValid,
      "what toJSON() gave",
    );
    for (const [id, { edges }] of Object.entries(data)) {
      const known = this.#graphs.get(id) ?? { edges: edges.map((edge) => ({ ...edge, graph: edge.graph })) };
      for (const [index, edge] of known.edges.entries()) edge.isTaken ||= edges[index]?.isTaken ?? false;
      this.#graphs.set(id, known);
    }
    return this;
  }
}

/** A path map may turn several results into one target. Each counts as a route. */
function listEdges(
  graph: string | undefined,
  { nodes, edges, labels = [] }: GraphDescription,
  path: readonly string[],
): Tracked[] {
  const own = edges.flatMap(({ from, to, kind }) => {
    const edge = { graph, path, from, to, kind, isTaken: false };
    const results = kind === "branch" ? labels.filter((one) => one.from === from && one.to === to) : [];
    return results.length > 0 ? results.map(({ label }) => ({ ...edge, label })) : [edge];
  });
  return [
    ...own,
    ...nodes.flatMap(({ name, subgraph }) => (subgraph ? listEdges(graph, subgraph, [...path, name]) : [])),
  ];
}

function trackProgram(program: Program, all: readonly Tracked[], path: readonly string[], marker: EdgeMarker): Program {
  const byNode = groupBy(
    all.filter((edge) => JSON.stringify(edge.path) === JSON.stringify(path)),
    ({ from }) => from,
  );
  return mapNodes(program, (node) => {
    const subgraph = node.subgraph && trackProgram(node.subgraph, all, [...path, node.name], marker);
    const inner: Node = subgraph
      ? { ...node, subgraph, action: replaceAction(node.action, createSubgraphAction(subgraph)) }
      : node;
    return {
      subgraph,
      ...observeNode(inner, createObserver(byNode.get(node.name) ?? [], byNode.get(START) ?? [], marker)),
    };
  });
}

/** `START` never runs, so its edges count once a node runs in the step after it. */
function createObserver(edges: readonly Tracked[], fromStart: readonly Tracked[], marker: EdgeMarker): NodeObserver {
  const isPlain = ({ kind }: Tracked): boolean => kind === "edge" || kind === "join";
  const listWays = (target: Target, by: EdgeKind, label?: string): Tracked[] => {
    const name = typeof target === "string" ? target : target.node;
    const ways = edges.filter((edge) => edge.to === name && (edge.label === undefined || edge.label === label));
    // A path map or `ends` does not say that a node is reached by Send.
    const isSent = typeof target !== "string" && ways.some(({ kind }) => kind === "send");
    return ways.filter(({ kind }) => kind === (isSent ? "send" : by));
  };
  return {
    onStart({ job }) {
      if (job.frame.ran[0]?.name === START) mark(fromStart.filter(isPlain));
    },
    onReturn(targets, ending, attempt) {
      const followed = ending === "return" || ending === "handoff" ? edges.filter(isPlain) : [];
      // A subgraph's Commands have become tasks by now, and END makes none.
      const named = ending === "handoff" && targets.length === 0 ? [END] : targets;
      marker.setByNode(attempt, [...followed, ...named.flatMap((target) => listWays(target, "goto"))]);
    },
    onRoute: (target, label, attempt) => marker.addByRouter(attempt, listWays(target, "branch", label)),
  };
}
