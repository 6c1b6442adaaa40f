import type { Hooks } from "../../types/api/hooks.js";
import type { Attempt } from "../engine/task/attempt.js";

/** An edge or a route. */
interface Markable {
  isTaken: boolean;
}

/** Where a task's node has chosen to go, and where its routers have. */
interface Choices {
  byNode: Markable[];
  byRouters: Markable[];
}

/** Marks edges as taken once their task has succeeded. Until then, the run may refuse what the code has returned. */
export class EdgeMarker {
  /** By `taskId`. A node that has finished does not run again if its router pauses, so its choices stay until then. */
  private readonly open = new Map<string, Choices>();

  readonly hooks: Hooks = {
    task: async ({ taskId }, next) => {
      const choices = { byNode: this.open.get(taskId)?.byNode ?? [], byRouters: [] };
      this.open.set(taskId, choices);
      await next();
      this.open.delete(taskId);
      mark([...choices.byNode, ...choices.byRouters]);
    },
  };

  /** Replaces what an earlier attempt has chosen. */
  setByNode({ job }: Attempt, edges: Markable[]): void {
    const choices = this.open.get(job.id);
    if (choices) choices.byNode = edges;
  }

  /** The routers of `START`, and those that an edit asks, belong to no task. */
  addByRouter({ job }: Attempt, edges: readonly Markable[]): void {
    const choices = this.open.get(job.id);
    if (choices) choices.byRouters.push(...edges);
    else mark(edges);
  }
}

export function mark(edges: readonly Markable[]): void {
  for (const edge of edges) edge.isTaken = true;
}
