import type { StepRow, ThreadView } from "../protocol.js";
import { fetchJson, toUrl } from "./api.js";

/** What the page knows of a thread, with all its steps, newest first. */
export type ThreadTimeline = Omit<ThreadView, "after">;

/** Brings a timeline up to date. The latest step is fetched again, since a run may have stopped at it since. */
export async function loadTimeline(
  target: { graph: string; thread: string | undefined },
  last: ThreadTimeline | undefined,
  signal: AbortSignal,
): Promise<ThreadTimeline> {
  const [latest, ...settled] = last?.steps ?? [];
  const { steps, after, ...rest } = await fetchJson<ThreadView>(toUrl("steps", { ...target, after: settled[0]?.id }), {
    signal,
  });
  // Another thread's news must not have this one's step loaded and drawn again.
  if (last && JSON.stringify(steps) === JSON.stringify([latest]) && (after || settled.length === 0))
    return { ...rest, steps: last.steps };
  return { ...rest, steps: after ? steps.concat(settled) : steps };
}

/** A step and all that led to it, newest first. Those of other forks are left out. */
export function findBranch(steps: readonly StepRow[], last: StepRow | undefined): Set<StepRow> {
  const branch = new Set<StepRow>();
  let wanted = last?.id;
  for (const step of steps) {
    if (step.id !== wanted) continue;
    branch.add(step);
    wanted = step.parent;
  }
  return branch;
}

/** Whether tasks made a checkpoint, and not an input, an edit or a fork. */
export function isMadeByTasks({ kind }: StepRow): boolean {
  return kind === "step" || kind === "stop";
}

/** The checkpoint that another's changes are counted from. For a step, that is its start, before any stop within it. */
export function findBase(steps: readonly StepRow[], step: StepRow): StepRow | undefined {
  const [, ...earlier] = findBranch(steps, step);
  return (isMadeByTasks(step) && earlier.find(({ kind }) => kind !== "stop")) || earlier[0];
}
