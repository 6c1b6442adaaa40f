import { once } from "node:events";
import { Worker } from "node:worker_threads";
import type { GraphDescription } from "../../../types/api/description.js";
import { toSvg } from "../../drawing/svg.js";

/** Draws the graphs of one file. */
export class GraphRenderer {
  private fromSource: Promise<GraphDescription[]> | undefined;

  constructor(private readonly file: string) {}

  /** What the compiled graph knows of itself. */
  render(description: GraphDescription): string {
    return toSvg(description, { style: false });
  }

  /**
   * Without `routes`, a compiled graph does not know where its Commands and routers lead. Its source does, and is read
   * as `stepgraph draw` reads it. Gives nothing if the quick drawing has no gaps, or the source cannot be read.
   */
  async renderFromSource(description: GraphDescription): Promise<string | undefined> {
    if (description.nodes.length < 2 || !hasGaps(description)) return undefined;
    this.fromSource ??= once(
      new Worker(new URL("dev-reader.js", import.meta.url), { workerData: this.file }),
      "message",
    ).then(
      ([descriptions]) => descriptions,
      () => [],
    );
    const candidates = (await this.fromSource)
      .flatMap(flattenSubgraphs)
      .filter((one) => toSignature(one) === toSignature(description));
    // Of two graphs that look alike, the wrong one's routes would mislead.
    const drawings = new Set(candidates.map(this.render));
    return drawings.size === 1 ? [...drawings][0] : undefined;
  }
}

function hasGaps({ nodes, edges }: GraphDescription): boolean {
  const [sources, targets] = [new Set(edges.map(({ from }) => from)), new Set(edges.map(({ to }) => to))];
  return (
    targets.has(null) ||
    nodes.some(({ name, subgraph }) => !sources.has(name) || !targets.has(name) || (subgraph && hasGaps(subgraph)))
  );
}

function flattenSubgraphs(description: GraphDescription): GraphDescription[] {
  return [description, ...description.nodes.flatMap(({ subgraph }) => (subgraph ? flattenSubgraphs(subgraph) : []))];
}

/** What a graph and its source agree on: the nodes at every depth, and the plain edges. */
function toSignature(description: GraphDescription): string {
  const parts = flattenSubgraphs(description).map(({ nodes, edges }) => [
    nodes.map(({ name }) => name),
    edges.flatMap(({ from, to, kind }) => (kind === "edge" ? `${from} ${to}` : [])).sort(),
  ]);
  return JSON.stringify(parts);
}
