import type { Layout, PlacedArrow, PlacedShape, Point } from "./layout.js";

/** How far an arrow stays straight beyond a row or a label. */
const STUB = 4;

/** Where an arrow meets a shape, and the point that it heads for from there. */
interface Port {
  readonly shape: PlacedShape;
  readonly side: number;
  readonly toward: number;
  x: number;
}

/** The SVG path of each arrow. Arrows run straight through rows of shapes and bend only between them. */
export function pathsOf({ shapes, arrows }: Layout): string[] {
  const rows = new Map<number, number>();
  for (const { y, height } of shapes) rows.set(y, Math.max(height, rows.get(y) ?? 0));
  const stops = arrows.map((one) => stopsOf(one, rows));
  const ports = arrows.map(({ from, to }, index): [Port, Port] => [
    portOf(from, stops[index]![0] ?? to),
    portOf(to, stops[index]!.at(-1) ?? from),
  ]);
  spread(ports.filter(([from, to]) => from.shape !== to.shape).flat());
  return arrows.map((one, index) => (one.from === one.to ? loop(one) : curve(ports[index]!, stops[index]!, rows)));
}

/** The rows that an arrow crosses, and its label. */
function stopsOf({ arrow, points, y }: PlacedArrow, rows: Map<number, number>): Point[] {
  return points.slice(1, -1).filter((point) => rows.has(point.y) || (arrow.label && point.y === y));
}

function portOf(shape: PlacedShape, next: Point): Port {
  return { shape, side: Math.sign(next.y - shape.y), toward: next.x, x: shape.x };
}

/** Gives the arrows on one side of a shape a place each, in an order that keeps them from crossing. */
function spread(ports: Port[]): void {
  const sides = new Map<string, Port[]>();
  for (const port of ports.toSorted((a, b) => a.toward - b.toward)) {
    const key = `${port.shape.shape.id} ${port.side}`;
    (sides.get(key) ?? sides.set(key, []).get(key)!).push(port);
  }
  for (const side of sides.values()) {
    const gap = Math.min(18, (side[0]!.shape.width - 16) / side.length);
    for (const [index, port] of side.entries()) port.x += (index - (side.length - 1) / 2) * gap;
  }
}

function curve([from, to]: [Port, Port], stops: Point[], rows: Map<number, number>): string {
  const down = from.side;
  const reach = (y: number): number => down * ((rows.get(y) ?? 0) / 2 + STUB);
  const border = ({ shape, side }: Port): number => shape.y + (side * shape.height) / 2;
  const aside = Math.max(-9, Math.min(9, (from.x - from.shape.x + to.x - to.shape.x) / 2));
  let at = { x: from.x, y: from.shape.y + reach(from.shape.y) };
  const bend = (x: number, y: number, until: number): string => {
    // Of two arrows side by side, the one on the inside of the bend turns first.
    const middle = (at.y + y) / 2 - down * Math.sign(x - at.x) * aside;
    const piece = `C${at.x} ${middle} ${x} ${middle} ${x} ${y}V${until}`;
    at = { x, y: until };
    return piece;
  };
  return [
    `M${from.x} ${border(from)}V${at.y}`,
    ...stops.map(({ x, y }) => bend(x, y - reach(y), y + reach(y))),
    bend(to.x, to.shape.y - reach(to.shape.y), border(to)),
  ].join("");
}

function loop({ from, x, y, width }: PlacedArrow): string {
  const [left, right] = [from.x + from.width / 2, x - width / 2 - 2];
  return `M${left} ${y - 9}H${right - 9}a9 9 0 0 1 0 18H${left}`;
}
