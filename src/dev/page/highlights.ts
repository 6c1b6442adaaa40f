import type { NodePath, StepRow, StepView } from "../protocol.js";

/** What a node can be lit as. A later one hides an earlier one. */
export const LIGHTS = ["visited", "ran", "next", "paused", "failed", "running"] as const;
export type Light = (typeof LIGHTS)[number];

/** Each lit node's light, by the JSON of its path. */
export type Lights = ReadonlyMap<string, Light>;

/** The lights for one step of a thread, with the steps that led to it and the nodes that are running now. */
export function lightsOf(branch: Iterable<StepRow>, view: StepView | undefined, running: readonly NodePath[]): Lights {
  const visited = new Set<string>();
  for (const { nodes } of branch) for (const [name] of nodes) visited.add(name);
  const paths: Record<Light, readonly NodePath[]> = {
    visited: Array.from(visited, (name) => [name]),
    ran: view?.tasks.map(({ path }) => path) ?? [],
    next: view?.next.map((name) => [name]) ?? [],
    paused: view?.pausedAt ?? [],
    failed: view?.error ? [view.error.path] : [],
    running,
  };
  // A subgraph's node is lit with the nodes within it.
  const keysOf = (path: NodePath): string[] => path.map((_, index) => JSON.stringify(path.slice(0, index + 1)));
  return new Map(LIGHTS.flatMap((light) => paths[light].flatMap(keysOf).map((key) => [key, light] as const)));
}
