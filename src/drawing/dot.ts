import type { EdgeKind, GraphDescription } from "../../types/api/description.js";
import { type Arrow, createFigure, type Figure, getCaption, indent, type Shape } from "./figure.js";
import { LIGHT } from "./style.js";
import { showControlCharacters } from "./text.js";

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
  return ["digraph {", ...indent(defaults), ...printFigure(createFigure(description)), "}\n"].join("\n");
}

function printFigure({ shapes, arrows }: Figure): string[] {
  return indent([...shapes.flatMap(printShape), ...arrows.map(printArrow)]);
}

function printShape({ id, kind, label, inner }: Shape): string[] {
  if (inner) return [`subgraph cluster_${id} {`, `  label=${quote(label)};`, ...printFigure(inner), "}"];
  const pill = `, width=0, height=0.3, penwidth=0, fontsize=9, fillcolor="${LIGHT.edge}", fontcolor="${LIGHT.page}"`;
  return [`${id} [label=${quote(label)}${kind === "node" ? "" : pill}];`];
}

/** DOT has no edges to a cluster: they go to a node within it, and are cut off at its border. */
function printArrow(arrow: Arrow): string {
  const { from, to, kind } = arrow;
  const label = getCaption(arrow);
  const attributes = [
    `style=${LINES[kind]}, color="${LIGHT[kind]}"`,
    label && `label=${quote(` ${label} `)}, fontcolor="${LIGHT[kind]}"`,
    from.inner && from !== to && `ltail=cluster_${from.id}`,
    to.inner && from !== to && `lhead=cluster_${to.id}`,
  ];
  return `${findExitId(from)} -> ${(to.inner?.shapes[0] ?? to).id} [${attributes.filter(Boolean).join(", ")}];`;
}

function findExitId({ id, inner }: Shape): string {
  const last = inner?.shapes.findLast(({ kind }) => kind !== "unknown");
  return last ? findExitId(last) : id;
}

/** In a label, Graphviz reads both backslashes and entities. */
function quote(name: string): string {
  return `"${showControlCharacters(name).replace(/["\\]/g, "\\$&").replaceAll("&", "&amp;")}"`;
}
