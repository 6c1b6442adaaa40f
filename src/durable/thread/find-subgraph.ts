import type { Program } from "../../engine/program.js";

/** A graph itself, or its subgraph at the end of these nodes. One that a node's code invokes cannot be found. */
export function findSubgraph(program: Program | undefined, path: readonly string[]): Program | undefined {
  return path.reduce((outer, node) => outer?.nodes.get(node)?.subgraph, program);
}
