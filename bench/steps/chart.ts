import { figure } from "../report.js";

/** One workload's times, in milliseconds. */
export interface Result {
  readonly name: string;
  readonly storage: string;
  readonly ours: number;
  readonly theirs: number;
  readonly freshRatio?: number;
  readonly target: number;
}

const HEADINGS: Record<string, string> = {
  none: "No checkpointer",
  memory: "In memory",
  sqlite: "SQLite",
  postgres: "PostgreSQL",
};
const [WIDTH, LEFT, ROW, PER_DECADE] = [760, 230, 19, 160];

/** The ratios as bars, on a logarithmic axis that starts at "as fast". */
export function chart(results: readonly Result[]): string {
  const x = (ratio: number): number => Math.round(LEFT + Math.max(0, Math.log10(ratio)) * PER_DECADE);
  const rows: string[] = [];
  let y = 44;
  results.forEach(({ name, storage, ours, theirs }, index) => {
    if (storage !== results[index - 1]?.storage) {
      y += ROW + 6;
      rows.push(`<text x="16" y="${y}" font-weight="600">${HEADINGS[storage]}</text>`);
    }
    y += ROW;
    const end = x(theirs / ours);
    rows.push(
      `<text x="${LEFT - 8}" y="${y}" text-anchor="end">${name}</text>`,
      `<rect x="${LEFT}" y="${y - 11}" width="${end - LEFT}" height="13" rx="2" fill="#2f6feb"/>`,
      `<text x="${end + 6}" y="${y}">${figure(theirs / ours)}x</text>`,
    );
  });
  const grid = [1, 10, 100, 1000].map(
    (ratio) =>
      `<path d="M${x(ratio)} 58V${y + 8}" stroke="#d8dee4"/><text x="${x(ratio)}" y="52" text-anchor="middle" fill="#656d76">${ratio}x</text>`,
  );
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${y + 22}" width="${WIDTH}" font-family="system-ui, sans-serif" font-size="12" fill="#1f2328">`,
    '<rect width="100%" height="100%" rx="8" fill="#fff"/>',
    '<text x="16" y="26" font-size="15" font-weight="600">How many times faster than LangGraph.js (logarithmic scale)</text>',
    ...grid,
    ...rows,
    "</svg>\n",
  ].join("\n");
}
