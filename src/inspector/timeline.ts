import { ask, urlOf } from "./api.js";
import type { Activity, StepPage, StepRow } from "./protocol.js";

/** What the page knows of a thread. */
export interface Timeline {
  readonly thread: string;
  readonly activity: Activity;
  /** Newest first. */
  readonly steps: readonly StepRow[];
  /** The oldest steps have arrived too. */
  readonly whole: boolean;
}

/** Brings a timeline up to date. Only steps that are new are fetched, and a long thread shows its newest at once. */
export async function* loadTimeline(graph: string, thread: string, last?: Timeline): AsyncGenerator<Timeline> {
  const activity = await ask<Activity>(urlOf("activity", { graph, thread }));
  const known = last?.whole ? last.steps : [];
  const since = known[0]?.id;
  let steps: StepRow[] = [];
  for (let more = true; more; ) {
    const page = await ask<StepPage>(urlOf("steps", { graph, thread, since, before: steps.at(-1)?.id }));
    [steps, more] = [steps.concat(page.steps), page.more];
    if (more && !since) yield { thread, activity, steps, whole: false };
  }
  yield { thread, activity, steps: steps.at(-1)?.id === since ? steps.concat(known.slice(1)) : steps, whole: true };
}

/** A step and all that led to it. Those of other forks are left out. */
export function branchOf(steps: readonly StepRow[], last: StepRow | undefined): Set<StepRow> {
  const branch = new Set<StepRow>();
  let wanted = last?.id;
  for (const step of steps) {
    if (step.id !== wanted) continue;
    branch.add(step);
    wanted = step.parent;
  }
  return branch;
}
