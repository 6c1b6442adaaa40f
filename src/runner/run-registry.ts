import type { LiveRun } from "./live-run.js";

/** Finds runs by id and by thread. A run stays until it is deleted, so its owner decides how long an ended one is kept. */
export class RunRegistry<Run extends LiveRun> {
  private readonly byId = new Map<string, Run>();
  private readonly byThread = new Map<string, Set<Run>>();

  add(run: Run): void {
    this.byId.set(run.id, run);
    this.byThread.set(run.threadId, (this.byThread.get(run.threadId) ?? new Set<Run>()).add(run));
  }

  delete(run: Run): void {
    this.byId.delete(run.id);
    const siblings = this.byThread.get(run.threadId);
    if (siblings?.delete(run) && siblings.size === 0) this.byThread.delete(run.threadId);
  }

  find(id: string): Run | undefined {
    return this.byId.get(id);
  }

  /** A thread's runs, oldest first. */
  list(threadId: string): Run[] {
    return [...(this.byThread.get(threadId) ?? [])];
  }
}
