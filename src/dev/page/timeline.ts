import type { StepList, StepRow, ThreadActivity } from "../protocol.js";
import { fetchJson, toUrl } from "./api.js";

/** What the page knows of a thread. */
export interface ThreadTimeline {
  readonly thread: string;
  readonly activity: ThreadActivity;
  /** Newest first. */
  readonly steps: readonly StepRow[];
}

/** Brings a timeline up to date. The latest step is fetched again, since a run may have stopped at it since. */
export async function loadTimeline(graph: string, thread: string, last?: ThreadTimeline): Promise<ThreadTimeline> {
  const activity = await fetchJson<ThreadActivity>(toUrl("activity", { graph, thread }));
  const settled = last?.steps.slice(1) ?? [];
  const { steps, after } = await fetchJson<StepList>(toUrl("steps", { graph, thread, after: settled[0]?.id }));
  return { thread, activity, steps: after ? steps.concat(settled) : steps };
}

/** A step and all that led to it. Those of other forks are left out. */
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
