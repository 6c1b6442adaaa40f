import type { NodePath, StepRow } from "../protocol.js";
import type { ShownStep } from "./loading.js";

/** How a node can be highlighted. A later one hides an earlier one. */
export const HIGHLIGHTS = ["visited", "ran", "next", "paused", "failed", "running"] as const;
type Highlight = (typeof HIGHLIGHTS)[number];

/** Each highlighted node's highlight, by the JSON of its path. */
export type Highlights = ReadonlyMap<string, Highlight>;

/** The nodes that ran in some steps, each once. */
export function listVisited(steps: Iterable<StepRow>): NodePath[] {
  const visited = new Map<string, NodePath>();
  for (const { ran } of steps) for (const path of ran) visited.set(path.join("\0"), path);
  return [...visited.values()];
}

/** The highlights for one step of a thread, with the nodes that ran on the way to it and those that are running now. */
export function computeHighlights(
  visited: readonly NodePath[],
  shown: ShownStep | undefined,
  running: readonly NodePath[],
): Highlights {
  // The latest step that the page knows of may lag behind the nodes that are running.
  const { step, view } = (shown?.latest && running.length > 0 ? undefined : shown) ?? {};
  const paths: Record<Highlight, readonly NodePath[]> = {
    visited,
    ran: step?.ran ?? [],
    next: view?.next ?? [],
    paused: view?.pausedAt ?? [],
    failed: view?.failures.flatMap(({ nodes }) => nodes) ?? [],
    running,
  };
  // A subgraph's node is highlighted with the nodes within it.
  const toKeys = (path: NodePath): string[] => path.map((_, index) => JSON.stringify(path.slice(0, index + 1)));
  return new Map(
    HIGHLIGHTS.flatMap((highlight) => paths[highlight].flatMap(toKeys).map((key) => [key, highlight] as const)),
  );
}
