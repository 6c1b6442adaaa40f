import type { EdgeKind, GraphDescription } from "../../types/api/description.js";
import { type Arrow, createFigure, type Figure, getCaption, indent, type Shape } from "./figure.js";

const ARROWS: Record<EdgeKind, string> = { edge: "-->", join: "==>", branch: "-.->", goto: "-.->", send: "-.->" };

/** Draws a graph as a Mermaid flowchart. */
export function toMermaid(description: GraphDescription): string {
  return ["flowchart TD", ...printFigure(createFigure(description)), ""].join("\n");
}

function printFigure({ shapes, arrows }: Figure): string[] {
  return indent([...shapes.flatMap(printShape), ...arrows.map(printArrow)]);
}

function printShape({ id, kind, label, inner }: Shape): string[] {
  if (inner) return [`subgraph ${id}[${quote(label)}]`, "  direction TB", ...printFigure(inner), "end"];
  if (kind === "unknown") return [`${id}(("?"))`];
  return [kind === "node" ? `${id}[${quote(label)}]` : `${id}([${label}])`];
}

function printArrow(arrow: Arrow): string {
  const { from, to, kind } = arrow;
  const label = getCaption(arrow);
  return `${from.id} ${ARROWS[kind]}${label && `|${quote(label)}|`} ${to.id}`;
}

/** A `_` or `-` within a word is safe. A line with "direction TB" in it is a statement to Mermaid, even in quotes. */
const SYNTAX = /(?!(?<=[\p{L}\p{N}])[_-][\p{L}\p{N}])[^\p{L}\p{N} ,.]|(?<=direction) /gu;

/** Anything that Mermaid, Markdown or HTML could read as syntax becomes an entity. */
function quote(name: string): string {
  return `"${name.replace(SYNTAX, (char) => `#${char.codePointAt(0)};`) || " "}"`;
}
