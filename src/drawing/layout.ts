import { Graph, layout } from "@dagrejs/dagre";
import { GraphError } from "../core/errors.js";
import type { Arrow, Figure, Shape } from "./figure.js";
import { shortenLongArrows } from "./jumps.js";
import { measureText } from "./text.js";

/** The font sizes of names and of arrows' labels. */
export const FONT = { name: 13, label: 11 };
/** The height of the strip that holds a subgraph's name. */
export const TITLE_HEIGHT = 22;
const LOOP_WIDTH = 26;
/** dagre recurses once for each row. */
const MAX_NODES = 1000;

/** A place in a picture. */
export interface Point {
  x: number;
  y: number;
}

/** A rectangle, by its centre. */
export interface Box extends Point {
  width: number;
  height: number;
}

/** Where a shape is. */
export interface PlacedShape extends Box {
  readonly shape: Shape;
  readonly inner: Layout | undefined;
  /** The room that its loops take. */
  loopsWidth: number;
}

/** Where an arrow's label is, and the points that the arrow passes: one at each end, and one for each half row. */
export interface PlacedArrow extends Box {
  readonly arrow: Arrow;
  readonly from: PlacedShape;
  readonly to: PlacedShape;
  points: Point[];
}

/** A figure with a place for everything. */
export interface Layout {
  readonly width: number;
  readonly height: number;
  readonly shapes: readonly PlacedShape[];
  readonly arrows: readonly PlacedArrow[];
}

/** Lays a figure out from top to bottom. A subgraph is laid out alone, and is then one large shape. */
export function layOut(whole: Figure): Layout {
  if (whole.shapes.filter(({ kind }) => kind === "node").length > MAX_NODES)
    throw new GraphError(
      "INVALID_GRAPH",
      `An SVG holds at most ${MAX_NODES} nodes on one level. Group them into subgraphs, or draw DOT.`,
    );
  const figure = shortenLongArrows(whole);
  const size = { width: 0, height: 0, nodesep: 28, edgesep: 18, ranksep: 48, marginx: 20, marginy: 18 };
  const graph = new Graph({ multigraph: true }).setGraph(size);
  const shapes = new Map(figure.shapes.map((shape) => [shape, measureShape(shape)]));
  const arrows = figure.arrows.flatMap((arrow) => {
    const [from, to] = [shapes.get(arrow.from), shapes.get(arrow.to)];
    return from && to ? [{ arrow, from, to, points: [], labelpos: "c", ...measureLabel(arrow) }] : [];
  });

  // A loop stands beside its shape, with its label after it. The shape is laid out as wide enough for them.
  const loops = arrows.filter(({ from, to }) => from === to);
  for (const loop of loops) {
    loop.x = loop.from.loopsWidth + LOOP_WIDTH + loop.width / 2;
    loop.from.loopsWidth += LOOP_WIDTH + loop.width;
  }
  for (const [{ id }, { width, height, loopsWidth }] of shapes)
    graph.setNode(id, { width: width + 2 * loopsWidth, height });
  for (const [index, one] of arrows.entries())
    if (one.from !== one.to) graph.setEdge(one.arrow.from.id, one.arrow.to.id, one, `${index}`);
  layout(graph);
  for (const [{ id }, placed] of shapes) Object.assign(placed, { x: graph.node(id).x, y: graph.node(id).y });
  for (const loop of loops) Object.assign(loop, { x: loop.from.x + loop.from.width / 2 + loop.x, y: loop.from.y });
  return { width: size.width, height: size.height, shapes: [...shapes.values()], arrows };
}

function measureShape(shape: Shape): PlacedShape {
  const inner = shape.inner && layOut(shape.inner);
  const size =
    shape.kind === "node"
      ? {
          width: Math.max(72, measureText(shape.label, FONT.name) + 32, inner?.width ?? 0),
          height: inner ? inner.height + TITLE_HEIGHT : 36,
        }
      : { width: shape.kind === "unknown" ? 26 : Math.max(64, measureText(shape.label, FONT.label) + 24), height: 26 };
  return { shape, inner, loopsWidth: 0, x: 0, y: 0, ...size };
}

function measureLabel({ label }: Arrow): Box {
  return { x: 0, y: 0, width: label ? measureText(label, FONT.label) + 8 : 0, height: label ? 16 : 0 };
}
