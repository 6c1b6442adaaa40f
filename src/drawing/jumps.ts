import type { Arrow, Figure, Shape } from "./figure.js";

/** No eye follows a line across more rows than this, and the cost of a layout grows with its lines' lengths. */
const MAX_ROWS = 12;

/** Ends each long arrow beside its source, at a small shape that names its target. */
export function withJumps({ shapes, arrows }: Figure): Figure {
  const rows = rowsOf({ shapes, arrows });
  const jumps: Shape[] = [];
  const short = arrows.map((arrow): Arrow => {
    const { from, to } = arrow;
    if (Math.abs(rows.get(from)! - rows.get(to)!) <= MAX_ROWS) return arrow;
    const id = `${to.id}_jump${jumps.length}`;
    jumps.push(to.kind === "end" ? { ...to, id } : { id, kind: "jump", name: to.name, label: `to ${to.label}` });
    return { ...arrow, to: jumps.at(-1)! };
  });
  return { shapes: [...shapes, ...jumps], arrows: short };
}

/** Each shape's row is the longest way to it that closes no cycle. */
function rowsOf({ shapes, arrows }: Figure): Map<Shape, number> {
  const targets = new Map(shapes.map((shape): [Shape, Shape[]] => [shape, []]));
  for (const { from, to } of arrows) targets.get(from)!.push(to);
  const rows = new Map<Shape, number>();
  const finished: Shape[] = [];
  const visit = (shape: Shape): void => {
    if (rows.has(shape)) return;
    rows.set(shape, 0);
    targets.get(shape)!.forEach(visit);
    finished.push(shape);
  };
  shapes.forEach(visit);

  const placed = new Set<Shape>();
  for (const shape of finished.reverse()) {
    placed.add(shape);
    for (const to of targets.get(shape)!)
      if (!placed.has(to)) rows.set(to, Math.max(rows.get(to)!, rows.get(shape)! + 1));
  }
  return rows;
}
