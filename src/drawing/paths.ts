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

/** An arrow with its SVG path. */
export interface TracedArrow extends PlacedArrow {
  readonly pathData: string;
}

/** Gives each arrow its path. Arrows run straight through rows of shapes and bend only between them. */
export function tracePaths({ shapes, arrows }: Layout): TracedArrow[] {
  const rows = new Map<number, number>();
  for (const { y, height } of shapes) rows.set(y, Math.max(height, rows.get(y) ?? 0));
  const routes = arrows.map((arrow) => {
    const waypoints = listWaypoints(arrow, rows);
    const start = createPort(arrow.from, waypoints[0] ?? arrow.to);
    return { arrow, waypoints, start, end: createPort(arrow.to, waypoints.at(-1) ?? arrow.from) };
  });
  spreadPorts(routes.flatMap(({ start, end }) => (start.shape === end.shape ? [] : [start, end])));
  return routes.map(({ arrow, waypoints, start, end }) => ({
    ...arrow,
    pathData: arrow.from === arrow.to ? traceLoop(arrow) : traceCurve(start, end, waypoints, rows),
  }));
}

/** The rows that an arrow crosses, and its label. */
function listWaypoints({ arrow, points, y }: PlacedArrow, rows: Map<number, number>): Point[] {
  return points.slice(1, -1).filter((point) => rows.has(point.y) || (arrow.label && point.y === y));
}

function createPort(shape: PlacedShape, next: Point): Port {
  return { shape, side: Math.sign(next.y - shape.y), toward: next.x, x: shape.x };
}

/** Gives the arrows on one side of a shape a place each, in an order that keeps them from crossing. */
function spreadPorts(ports: Port[]): void {
  const sides = new Map<string, Port[]>();
  for (const port of ports.toSorted((a, b) => a.toward - b.toward)) {
    const key = `${port.shape.shape.id} ${port.side}`;
    if (!sides.get(key)?.push(port)) sides.set(key, [port]);
  }
  for (const side of sides.values())
    for (const [index, port] of side.entries())
      port.x += (index - (side.length - 1) / 2) * Math.min(18, (port.shape.width - 16) / side.length);
}

function traceCurve(from: Port, to: Port, waypoints: Point[], rows: Map<number, number>): string {
  const down = from.side;
  const reach = (y: number): number => down * ((rows.get(y) ?? 0) / 2 + STUB);
  const findBorder = ({ shape, side }: Port): number => shape.y + (side * shape.height) / 2;
  const aside = Math.max(-9, Math.min(9, (from.x - from.shape.x + to.x - to.shape.x) / 2));
  let at = { x: from.x, y: from.shape.y + reach(from.shape.y) };
  const formatBend = (x: number, y: number, until: number): string => {
    // Of two arrows side by side, the one on the inside of the bend turns first.
    const middle = (at.y + y) / 2 - down * Math.sign(x - at.x) * aside;
    const piece = `C${at.x} ${middle} ${x} ${middle} ${x} ${y}V${until}`;
    at = { x, y: until };
    return piece;
  };
  return [
    `M${from.x} ${findBorder(from)}V${at.y}`,
    ...waypoints.map(({ x, y }) => formatBend(x, y - reach(y), y + reach(y))),
    formatBend(to.x, to.shape.y - reach(to.shape.y), findBorder(to)),
  ].join("");
}

function traceLoop({ from, x, y, width }: PlacedArrow): string {
  const [left, right] = [from.x + from.width / 2, x - width / 2 - 2];
  return `M${left} ${y - 9}H${right - 9}a9 9 0 0 1 0 18H${left}`;
}
