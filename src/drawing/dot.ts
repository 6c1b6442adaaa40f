import type { EdgeKind, GraphDescription } from "../../types/api/description.js";
import { type Arrow, captionOf, type Figure, figureOf, indented, type Shape } from "./figure.js";
import { LIGHT } from "./style.js";
import { visible } from "./text.js";

const LINES: Record<EdgeKind, string> = {
  edge: "solid",
  join: "bold",
  branch: "dashed",
  goto: "dashed",
  send: "dotted",
};

/** Draws a graph in Graphviz's DOT language. */
export function toDot(description: GraphDescription): string {
  const defaults = [
    `graph [compound=true, fontname="monospace", fontsize=11, style=rounded, color="${LIGHT.frame}"];`,
    `node [shape=box, style="rounded,filled", fontname="monospace", fontsize=11, height=0.4, color="${LIGHT.border}", fillcolor="${LIGHT.node}"];`,
    `edge [fontname="monospace", fontsize=9, arrowsize=0.7];`,
  ];
  return ["digraph {", ...indented(defaults), ...linesOf(figureOf(description)), "}\n"].join("\n");
}

function linesOf({ shapes, arrows }: Figure): string[] {
  return indented([...shapes.flatMap(shapeLines), ...arrows.map(arrowLine)]);
}

function shapeLines({ id, kind, label, inner }: Shape): string[] {
  if (inner) return [`subgraph cluster_${id} {`, `  label=${text(label)};`, ...linesOf(inner), "}"];
  const pill = `, width=0, height=0.3, penwidth=0, fontsize=9, fillcolor="${LIGHT.edge}", fontcolor="${LIGHT.page}"`;
  return [`${id} [label=${text(label)}${kind === "node" ? "" : pill}];`];
}

/** DOT has no edges to a cluster: they go to a node within it, and are cut off at its border. */
function arrowLine(arrow: Arrow): string {
  const { from, to, kind } = arrow;
  const label = captionOf(arrow);
  const attributes = [
    `style=${LINES[kind]}, color="${LIGHT[kind]}"`,
    label && `label=${text(` ${label} `)}, fontcolor="${LIGHT[kind]}"`,
    from.inner && from !== to && `ltail=cluster_${from.id}`,
    to.inner && from !== to && `lhead=cluster_${to.id}`,
  ];
  return `${exitOf(from)} -> ${(to.inner?.shapes[0] ?? to).id} [${attributes.filter(Boolean).join(", ")}];`;
}

function exitOf({ id, inner }: Shape): string {
  return inner ? exitOf(inner.shapes.findLast(({ kind }) => kind !== "unknown")!) : id;
}

/** In a label, Graphviz reads both backslashes and entities. */
function text(name: string): string {
  return `"${visible(name).replace(/["\\]/g, "\\$&").replaceAll("&", "&amp;")}"`;
}
