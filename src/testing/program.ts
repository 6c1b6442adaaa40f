// Makes changed copies of a graph's program. The graph that a test was given stays as it is.
import type { AnyGraph } from "../../types/api/compiled.js";
import { checkOption, GraphError } from "../core/errors.js";
import { MemoryCache } from "../core/memory-cache.js";
import { suggestName } from "../core/suggest.js";
import type { Node, Program } from "../engine/program.js";

/** The program of a function's first argument. */
export function getProgram(caller: string, graph: AnyGraph): Program {
  const program: Program | undefined = Object(graph)["~program"];
  checkOption(`The first argument of ${caller}`, graph ?? null, program !== undefined, "what compile() returns");
  return Object(program);
}

/** A node that a caller has named. */
export function getNode(caller: string, { nodes }: Program, name: string): Node {
  const node = nodes.get(name);
  if (node) return node;
  throw new GraphError(
    "INVALID_OPTION",
    `${caller} names '${name}', which is not a node.${suggestName(String(name), nodes.keys())}`,
  );
}

/** A program whose nodes, and whose `START`, have these changes. */
export function mapNodes(program: Program, change: (node: Node) => Partial<Node> | undefined): Program {
  const copy = (node: Node): Node => ({ ...node, ...change(node), edges: [...node.edges] });
  const [start, nodes] = [
    copy(program.start),
    new Map(Array.from(program.nodes, ([name, node]) => [name, copy(node)])),
  ];
  for (const { edges } of [start, ...nodes.values()])
    for (const [index, to] of edges.entries()) edges[index] = nodes.get(to.name) ?? to;
  return { ...program, start, nodes };
}

/** A program whose nodes and tasks all run, whatever an earlier test has left in the cache. */
export function withEmptyCache(program: Program): Program {
  return { ...program, cache: new MemoryCache() };
}
