import type { EdgeKind, GraphDescription } from "../../types/api/description.js";
import { figureOf } from "./figure.js";
import { type Box, FONT, type Layout, layOut, type PlacedArrow, type PlacedShape, TITLE_HEIGHT } from "./layout.js";
import { pathsOf } from "./paths.js";
import { KINDS, STYLE } from "./style.js";
import { shortened, visible, widthOf } from "./text.js";

const LEGEND = { join: "join", branch: "router", goto: "Command", send: "Send" };
const KEY_WIDTH = 92;

/** The options of {@link toSvg}. */
export interface SvgOptions {
  /** `false` leaves the `<style>` element out, for a page that has rules of its own. */
  readonly style?: boolean;
}

/**
 * Draws a graph as an SVG document that follows the reader's light or dark scheme.
 *
 * Each node is a `g.sg-node` with `data-name`, and `data-path`: the subgraph nodes that hold it, as a JSON list.
 * Each edge is a `g.sg-arrow` with `data-from`, `data-to` and `data-path`.
 */
export function toSvg(description: GraphDescription, { style = true }: SvgOptions = {}): string {
  const layout = layOut(figureOf(description));
  const kinds = KINDS.filter((kind) => uses(layout, kind));
  const keys = kinds.filter((kind) => kind !== "edge");
  const width = Math.ceil(Math.max(layout.width, keys.length * KEY_WIDTH + 24));
  const height = Math.ceil(layout.height) + (keys.length > 0 ? 28 : 0);
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" class="sg-graph" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}">`,
    ...(style ? [`<style>\n${STYLE}\n</style>`] : []),
    `<defs>${kinds.map(head).join("")}</defs>`,
    `<rect class="sg-page" width="100%" height="100%" rx="8"/>`,
    rounded(`<g transform="translate(${(width - layout.width) / 2})">`),
    contents(layout, []),
    "</g>",
    ...keys.map((kind, index) => key(kind, width / 2 + (index - keys.length / 2) * KEY_WIDTH, height - 20)),
    "</svg>\n",
  ].join("\n");
}

function uses({ arrows, shapes }: Layout, kind: EdgeKind): boolean {
  return arrows.some(({ arrow }) => arrow.kind === kind) || shapes.some(({ inner }) => inner && uses(inner, kind));
}

/** One entry of the legend. */
function key(kind: keyof typeof LEGEND, x: number, y: number): string {
  const word = text("sg-label", LEGEND[kind], { x: x + 40 + widthOf(LEGEND[kind], FONT.label) / 2, y }, FONT.label);
  return `<g class="sg-key sg-${kind}"><path class="sg-line" d="M${x + 8} ${y}h26"/>${word}</g>`;
}

function head(kind: EdgeKind): string {
  return `<marker id="sg-head-${kind}" class="sg-${kind}" markerUnits="userSpaceOnUse" markerWidth="9" markerHeight="9" refX="8" refY="4.5" orient="auto"><polygon points="0,0 9,4.5 0,9" fill="currentColor"/></marker>`;
}

/** Labels come after all lines, so that none is struck through. */
function contents(layout: Layout, path: readonly string[]): string {
  const paths = pathsOf(layout);
  return [
    ...layout.arrows.map((one, index) => line(one, paths[index]!, path)),
    ...layout.arrows.filter(({ arrow }) => arrow.label).map(label),
    ...layout.shapes.map((one) => shape(one, path)),
  ].join("\n");
}

function line({ arrow: { from, to, kind } }: PlacedArrow, course: string, path: readonly string[]): string {
  const ends = `data-from="${escaped(from.name)}" data-to="${escaped(to.name)}" ${pathAttribute(path)}`;
  return `<g class="sg-arrow sg-${kind}" ${ends}><path class="sg-line" d="${rounded(course)}" marker-end="url(#sg-head-${kind})"/></g>`;
}

function label(placed: PlacedArrow): string {
  const { kind, label } = placed.arrow;
  return `<g class="sg-${kind}">${rectangle("sg-plate", placed, 4)}${text("sg-label", label, placed, FONT.label)}</g>`;
}

function shape(placed: PlacedShape, path: readonly string[]): string {
  const { shape, inner, x, y, height } = placed;
  if (shape.kind !== "node")
    return `<g class="sg-${shape.kind}">${rectangle("sg-pill", placed, height / 2)}${text("sg-word", shape.label, placed, FONT.label)}</g>`;

  const data = `data-name="${escaped(shape.name)}" ${pathAttribute(path)}><title>${escaped(visible(shape.name))}</title>`;
  if (!inner)
    return `<g class="sg-node" ${data}${rectangle("sg-box", placed, 7)}${text("sg-name", shape.label, placed, FONT.name)}</g>`;

  const top = y - height / 2;
  return [
    `<g class="sg-node sg-subgraph" ${data}${rectangle("sg-frame", placed, 10)}`,
    text("sg-name", shape.label, { x, y: top + TITLE_HEIGHT * 0.85 }, FONT.name),
    rounded(`<g transform="translate(${x - inner.width / 2} ${top + TITLE_HEIGHT})">`),
    contents(inner, [...path, shape.name]),
    "</g></g>",
  ].join("\n");
}

function rectangle(className: string, { x, y, width, height }: Box, radius: number): string {
  return rounded(
    `<rect class="${className}" x="${x - width / 2}" y="${y - height / 2}" width="${width}" height="${height}" rx="${radius}"/>`,
  );
}

function text(className: string, words: string, { x, y }: Pick<Box, "x" | "y">, size: number): string {
  return `${rounded(`<text class="${className}" x="${x}" y="${y + size * 0.35}">`)}${escaped(shortened(words))}</text>`;
}

function pathAttribute(path: readonly string[]): string {
  return `data-path="${escaped(JSON.stringify(path))}"`;
}

function rounded(markup: string): string {
  return markup.replace(/(\.\d)\d+/g, "$1");
}

/** XML cannot hold most control characters, even as references. */
function escaped(value: string): string {
  return visible(value.replace(/[&<>"'\t\n\r]/g, (char) => `&#${char.charCodeAt(0)};`));
}
