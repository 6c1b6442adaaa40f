import type { NodePath, StepRow, StepView } from "../protocol.js";

/** How a node can be highlighted. A later one hides an earlier one. */
export const HIGHLIGHTS = ["visited", "ran", "next", "paused", "failed", "running"] as const;
type Highlight = (typeof HIGHLIGHTS)[number];

/** Each highlighted node's highlight, by the JSON of its path. */
export type Highlights = ReadonlyMap<string, Highlight>;

/** The highlights for one step of a thread, with the steps that led to it and the nodes that are running now. */
export function computeHighlights(
  branch: Iterable<StepRow>,
  view: StepView | undefined,
  running: readonly NodePath[],
): Highlights {
  const visited = new Set<string>();
  for (const { nodes } of branch) for (const [name] of nodes) visited.add(name);
  const paths: Record<Highlight, readonly NodePath[]> = {
    visited: Array.from(visited, (name) => [name]),
    ran: view?.tasks.map(({ path }) => path) ?? [],
    next: view?.next.map((name) => [name]) ?? [],
    paused: view?.pausedAt ?? [],
    failed: view?.error ? [view.error.path] : [],
    running,
  };
  // A subgraph's node is highlighted with the nodes within it.
  const toKeys = (path: NodePath): string[] => path.map((_, index) => JSON.stringify(path.slice(0, index + 1)));
  return new Map(
    HIGHLIGHTS.flatMap((highlight) => paths[highlight].flatMap(toKeys).map((key) => [key, highlight] as const)),
  );
}
