import type { NodePath } from "../protocol.js";
import { sendToSupervisor } from "./ipc.js";

interface ThreadActivity {
  runs: number;
  /** By the JSON of its path, each node that is at work, with the number of its tasks. */
  readonly nodes: Map<string, { readonly path: NodePath; tasks: number }>;
}

/**
 * Knows which threads have a run, and which nodes are at work. It tells the supervisor before a node starts, since
 * one that works synchronously leaves no time for that afterwards.
 */
export class Activity {
  private readonly threads = new Map<string, ThreadActivity>();

  isRunning(thread: string): boolean {
    return this.threads.has(thread);
  }

  /** Notes a run, and returns the way to note its end. */
  addRun(thread: string): () => void {
    const activity = this.threads.get(thread) ?? { runs: 0, nodes: new Map() };
    this.threads.set(thread, activity);
    activity.runs++;
    return () => {
      if (--activity.runs > 0) return;
      this.threads.delete(thread);
      this.publish(thread);
    };
  }

  /** The same for a task. */
  addTask(thread: string, path: NodePath): () => void {
    const [nodes, key] = [this.threads.get(thread)?.nodes, JSON.stringify(path)];
    const node = nodes?.get(key) ?? { path, tasks: 0 };
    nodes?.set(key, node);
    if (node.tasks++ === 0) this.publish(thread);
    return () => {
      if (--node.tasks > 0) return;
      nodes?.delete(key);
      this.publish(thread);
    };
  }

  private publish(thread: string): void {
    const nodes = this.threads.get(thread)?.nodes.values();
    sendToSupervisor({ stepgraph: "activity", thread, nodes: nodes && Array.from(nodes, ({ path }) => path) });
  }
}
