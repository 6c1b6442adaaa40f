import type { EdgeKind, GraphDescription } from "../../types/api/description.js";
import { checkKeys } from "../core/suggest.js";
import { createFigure } from "./figure.js";
import { type Box, FONT, type Layout, layOut, type PlacedArrow, type PlacedShape, TITLE_HEIGHT } from "./layout.js";
import { type TracedArrow, tracePaths } from "./paths.js";
import { KINDS, STYLE } from "./style.js";
import { measureText, showControlCharacters, truncate } from "./text.js";

const LEGEND = { join: "join", branch: "router", goto: "Command", send: "Send" };
const LEGEND_ENTRY_WIDTH = 92;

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
export function toSvg(description: GraphDescription, options: SvgOptions = {}): string {
  checkKeys("toSvg", options, ["style"]);
  const { style = true } = options;
  const layout = layOut(createFigure(description));
  const kinds = KINDS.filter((kind) => hasArrowKind(layout, kind));
  const keys = kinds.filter((kind) => kind !== "edge");
  const width = Math.ceil(Math.max(layout.width, keys.length * LEGEND_ENTRY_WIDTH + 24));
  const height = Math.ceil(layout.height) + (keys.length > 0 ? 28 : 0);
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" class="sg-graph" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}">`,
    ...(style ? [`<style>\n${STYLE}\n</style>`] : []),
    `<defs>${kinds.map(printArrowhead).join("")}</defs>`,
    `<rect class="sg-page" width="100%" height="100%" rx="8"/>`,
    roundNumbers(`<g transform="translate(${(width - layout.width) / 2})">`),
    printLayout(layout, []),
    "</g>",
    ...keys.map((kind, index) =>
      printLegendEntry(kind, width / 2 + (index - keys.length / 2) * LEGEND_ENTRY_WIDTH, height - 20),
    ),
    "</svg>\n",
  ].join("\n");
}

function hasArrowKind({ arrows, shapes }: Layout, kind: EdgeKind): boolean {
  return (
    arrows.some(({ arrow }) => arrow.kind === kind) || shapes.some(({ inner }) => inner && hasArrowKind(inner, kind))
  );
}

/** One entry of the legend. */
function printLegendEntry(kind: keyof typeof LEGEND, x: number, y: number): string {
  const word = printText(
    "sg-label",
    LEGEND[kind],
    { x: x + 40 + measureText(LEGEND[kind], FONT.label) / 2, y },
    FONT.label,
  );
  return `<g class="sg-key sg-${kind}"><path class="sg-line" d="M${x + 8} ${y}h26"/>${word}</g>`;
}

function printArrowhead(kind: EdgeKind): string {
  return `<marker id="sg-head-${kind}" class="sg-${kind}" markerUnits="userSpaceOnUse" markerWidth="9" markerHeight="9" refX="8" refY="4.5" orient="auto"><polygon points="0,0 9,4.5 0,9" fill="currentColor"/></marker>`;
}

/** Labels come after all lines, so that none is struck through. */
function printLayout(layout: Layout, path: readonly string[]): string {
  return [
    ...tracePaths(layout).map((one) => printArrow(one, path)),
    ...layout.arrows.filter(({ arrow }) => arrow.label).map(printLabel),
    ...layout.shapes.map((one) => printShape(one, path)),
  ].join("\n");
}

function printArrow({ arrow: { from, to, kind }, pathData }: TracedArrow, path: readonly string[]): string {
  const ends = `data-from="${escapeXml(from.name)}" data-to="${escapeXml(to.name)}" ${printPathAttribute(path)}`;
  return `<g class="sg-arrow sg-${kind}" ${ends}><path class="sg-line" d="${roundNumbers(pathData)}" marker-end="url(#sg-head-${kind})"/></g>`;
}

function printLabel(placed: PlacedArrow): string {
  const { kind, label } = placed.arrow;
  return `<g class="sg-${kind}">${printRectangle("sg-plate", placed, 4)}${printText("sg-label", label, placed, FONT.label)}</g>`;
}

function printShape(placed: PlacedShape, path: readonly string[]): string {
  const { shape, inner, x, y, height } = placed;
  if (shape.kind !== "node")
    return `<g class="sg-${shape.kind}">${printRectangle("sg-pill", placed, height / 2)}${printText("sg-word", shape.label, placed, FONT.label)}</g>`;

  const data = `data-name="${escapeXml(shape.name)}" ${printPathAttribute(path)}><title>${escapeXml(showControlCharacters(shape.name))}</title>`;
  if (!inner)
    return `<g class="sg-node" ${data}${printRectangle("sg-box", placed, 7)}${printText("sg-name", shape.label, placed, FONT.name)}</g>`;

  const top = y - height / 2;
  return [
    `<g class="sg-node sg-subgraph" ${data}${printRectangle("sg-frame", placed, 10)}`,
    printText("sg-name", shape.label, { x, y: top + TITLE_HEIGHT * 0.85 }, FONT.name),
    roundNumbers(`<g transform="translate(${x - inner.width / 2} ${top + TITLE_HEIGHT})">`),
    printLayout(inner, [...path, shape.name]),
    "</g></g>",
  ].join("\n");
}

function printRectangle(className: string, { x, y, width, height }: Box, radius: number): string {
  return roundNumbers(
    `<rect class="${className}" x="${x - width / 2}" y="${y - height / 2}" width="${width}" height="${height}" rx="${radius}"/>`,
  );
}

function printText(className: string, words: string, { x, y }: Pick<Box, "x" | "y">, size: number): string {
  return `${roundNumbers(`<text class="${className}" x="${x}" y="${y + size * 0.35}">`)}${escapeXml(truncate(words))}</text>`;
}

function printPathAttribute(path: readonly string[]): string {
  return `data-path="${escapeXml(JSON.stringify(path))}"`;
}

function roundNumbers(markup: string): string {
  return markup.replace(/(\.\d)\d+/g, "$1");
}

/** XML cannot hold most control characters, even as references. */
function escapeXml(value: string): string {
  return showControlCharacters(value.replace(/[&<>"'\t\n\r]/g, (char) => `&#${char.charCodeAt(0)};`));
}
