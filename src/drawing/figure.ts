import type { EdgeKind, GraphDescription } from "../../types/api/description.js";
import { END, START } from "../core/constants.js";
import { GraphError } from "../core/errors.js";

/** What every drawing of a graph shows, whatever its format. */
export interface Figure {
  readonly shapes: readonly Shape[];
  readonly arrows: readonly Arrow[];
}

/** A node, `START`, `END`, the question mark that stands for unknown targets, or a jump to a node that is far away. */
export interface Shape {
  /** Unique in the whole drawing, and safe in every format. */
  readonly id: string;
  readonly kind: "node" | "start" | "end" | "unknown" | "jump";
  readonly name: string;
  readonly label: string;
  /** Present if the node is a graph. */
  readonly inner?: Figure | undefined;
}

/** An edge between two shapes. */
export interface Arrow {
  readonly from: Shape;
  readonly to: Shape;
  readonly kind: EdgeKind;
  /** The router results that a path map gives to this branch. */
  readonly label: string;
}

/** Decides what is drawn for a graph. */
export function createFigure({ nodes, edges, labels = [] }: GraphDescription, prefix = "n"): Figure {
  const shapes: Shape[] = [{ id: `${prefix}start`, kind: "start", name: START, label: "START" }];
  for (const [index, { name, subgraph }] of nodes.entries()) {
    const id = `${prefix}${index}`;
    shapes.push({ id, kind: "node", name, label: name, inner: subgraph && createFigure(subgraph, `${id}_`) });
  }
  if (edges.some(({ to }) => to === END)) shapes.push({ id: `${prefix}stop`, kind: "end", name: END, label: "END" });

  const named = new Map(shapes.map((shape) => [shape.name, shape]));
  const findShape = (name: string): Shape => {
    const shape = named.get(name);
    if (!shape)
      throw new GraphError(
        "INVALID_GRAPH",
        `Cannot draw an edge with '${name}', which is not among the nodes. Add it to them.`,
      );
    return shape;
  };
  const addUnknown = (): Shape => {
    const shape: Shape = { id: `${prefix}${shapes.length}_unknown`, kind: "unknown", name: "", label: "?" };
    shapes.push(shape);
    return shape;
  };
  const results = new Map<string, string>();
  for (const { from, to, label } of labels) {
    const key = JSON.stringify([from, to]);
    results.set(key, results.has(key) ? `${results.get(key)}, ${label}` : label);
  }
  const arrows = edges.map(({ from, to, kind }) => ({
    from: findShape(from),
    to: to === null ? addUnknown() : findShape(to),
    kind,
    label: (kind === "branch" && results.get(JSON.stringify([from, to]))) || "",
  }));
  return { shapes, arrows };
}

/** An arrow's label in a format that has no legend, and too few kinds of line to tell a Command from a router. */
export function getCaption({ kind, label }: Arrow): string {
  return kind === "edge" || kind === "branch" ? label : kind;
}

/** The lines of a nested block. */
export function indent(lines: readonly string[]): string[] {
  return lines.map((line) => `  ${line}`);
}
