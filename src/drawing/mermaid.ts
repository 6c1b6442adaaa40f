import type { EdgeKind, GraphDescription } from "../../types/description.js";
import { END, START } from "../core/constants.js";

const ARROWS: Record<EdgeKind, string> = { edge: "-->", join: "==>", branch: "-.->", goto: "-.->", send: "-.->" };

/** Draws a graph as a Mermaid flowchart. */
export function toMermaid(description: GraphDescription): string {
  return ["flowchart TD", ...linesOf(description, "n").map(indented), ""].join("\n");
}

function linesOf({ nodes, edges, labels = [] }: GraphDescription, prefix: string): string[] {
  const ids = new Map(nodes.map(({ name }, index) => [name, `${prefix}${index}`]));
  ids.set(START, `${prefix}start`).set(END, `${prefix}stop`);
  const lines = [`${ids.get(START)}([START])`];
  for (const { name, subgraph } of nodes) {
    const id = ids.get(name);
    if (subgraph) lines.push(`subgraph ${id}[${text(name)}]`, ...linesOf(subgraph, `${id}_`).map(indented), "end");
    else lines.push(`${id}[${text(name)}]`);
  }
  if (edges.some(({ to }) => to === END)) lines.push(`${ids.get(END)}([END])`);
  for (const { from, to, kind } of edges) {
    const results = labels
      .filter((one) => kind === "branch" && one.from === from && one.to === to)
      .map(({ label }) => label);
    const label = kind === "edge" || kind === "branch" ? results.join(", ") : kind;
    const target = to === null ? `${ids.get(from)}_unknown(("?"))` : ids.get(to);
    lines.push(`${ids.get(from)} ${ARROWS[kind]}${label && `|${text(label)}|`} ${target}`);
  }
  return lines;
}

function indented(line: string): string {
  return `  ${line}`;
}

/** Anything that Mermaid, Markdown or HTML could read as syntax becomes an entity. */
function text(name: string): string {
  return `"${name.replace(/[^\p{L}\p{N} ,.]/gu, (char) => `#${char.codePointAt(0)};`) || " "}"`;
}
