import type { EdgeKind, GraphDescription } from "../../types/api/description.js";
import { type Arrow, captionOf, type Figure, figureOf, indented, type Shape } from "./figure.js";

const ARROWS: Record<EdgeKind, string> = { edge: "-->", join: "==>", branch: "-.->", goto: "-.->", send: "-.->" };

/** Draws a graph as a Mermaid flowchart. */
export function toMermaid(description: GraphDescription): string {
  return ["flowchart TD", ...linesOf(figureOf(description)), ""].join("\n");
}

function linesOf({ shapes, arrows }: Figure): string[] {
  return indented([...shapes.flatMap(shapeLines), ...arrows.map(arrowLine)]);
}

function shapeLines({ id, kind, label, inner }: Shape): string[] {
  if (inner) return [`subgraph ${id}[${text(label)}]`, "  direction TB", ...linesOf(inner), "end"];
  if (kind === "unknown") return [`${id}(("?"))`];
  return [kind === "node" ? `${id}[${text(label)}]` : `${id}([${label}])`];
}

function arrowLine(arrow: Arrow): string {
  const { from, to, kind } = arrow;
  const label = captionOf(arrow);
  return `${from.id} ${ARROWS[kind]}${label && `|${text(label)}|`} ${to.id}`;
}

/** A `_` or `-` within a word is safe. A line with "direction TB" in it is a statement to Mermaid, even in quotes. */
const SYNTAX = /(?!(?<=[\p{L}\p{N}])[_-][\p{L}\p{N}])[^\p{L}\p{N} ,.]|(?<=direction) /gu;

/** Anything that Mermaid, Markdown or HTML could read as syntax becomes an entity. */
function text(name: string): string {
  return `"${name.replace(SYNTAX, (char) => `#${char.codePointAt(0)};`) || " "}"`;
}
