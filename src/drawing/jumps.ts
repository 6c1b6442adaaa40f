import type { Arrow, Figure, Shape } from "./figure.js";

/** No eye follows a line across more rows than this, and the cost of a layout grows with its lines' lengths. */
const MAX_ROWS = 12;

/** Ends each long arrow beside its source, at a small shape that names its target. */
export function shortenLongArrows({ shapes, arrows }: Figure): Figure {
  const rows = assignRows({ shapes, arrows });
  const jumps: Shape[] = [];
  const short = arrows.map((arrow): Arrow => {
    const { from, to } = arrow;
    if (Math.abs((rows.get(from) ?? 0) - (rows.get(to) ?? 0)) <= MAX_ROWS) return arrow;
    const id = `${to.id}_jump${jumps.length}`;
    const jump: Shape =
      to.kind === "end" ? { ...to, id } : { id, kind: "jump", name: to.name, label: `to ${to.label}` };
    jumps.push(jump);
    return { ...arrow, to: jump };
  });
  return { shapes: [...shapes, ...jumps], arrows: short };
}

/** Each shape's row is the longest way to it that closes no cycle. One that is left out is in row 0. */
function assignRows({ shapes, arrows }: Figure): Map<Shape, number> {
  const targets = new Map(shapes.map((shape): [Shape, Shape[]] => [shape, []]));
  for (const { from, to } of arrows) targets.get(from)?.push(to);
  const visited = new Set<Shape>();
  const finished: Shape[] = [];
  const visit = (shape: Shape): void => {
    if (visited.has(shape)) return;
    visited.add(shape);
    targets.get(shape)?.forEach(visit);
    finished.push(shape);
  };
  shapes.forEach(visit);

  const rows = new Map<Shape, number>();
  const placed = new Set<Shape>();
  for (const shape of finished.reverse()) {
    placed.add(shape);
    for (const to of targets.get(shape) ?? [])
      if (!placed.has(to)) rows.set(to, Math.max(rows.get(to) ?? 0, (rows.get(shape) ?? 0) + 1));
  }
  return rows;
}
