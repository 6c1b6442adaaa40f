import type { Hooks, RunInfo, TaskInfo } from "../../../types/api/hooks.js";
import { AbortError, GraphError, getMessage } from "../../core/errors.js";
import { formatCheckpointId } from "../../durable/log/document.js";
import type { Job } from "../../pregel/attempt.js";
import { original } from "../../pregel/call.js";
import { isInterrupt } from "../../pregel/replay.js";
import type { Run } from "../../pregel/run.js";
import type { Activity, NodePath, TaskRow } from "../protocol.js";
import type { Journal } from "./journal.js";
import { explain } from "./problem.js";

/** The runs on one thread: the one that holds it, and any that wait or are about to be refused. */
interface Live {
  runs: number;
  holder?: Run;
  readonly nodes: Set<NodePath>;
}

/** Hooks that watch every run, whether the inspector started it or a client of the API. */
export class Monitor implements Hooks {
  private readonly threads = new Map<string, Live>();
  private readonly notices = new Map<string, string>();

  constructor(
    private readonly journal: Journal,
    private readonly changed: () => void,
  ) {}

  async run({ threadId = "", path }: RunInfo, next: () => Promise<unknown>): Promise<unknown> {
    if (path.length > 0) return next();
    const live = this.threads.get(threadId) ?? { runs: 0, nodes: new Set() };
    this.threads.set(threadId, live);
    this.notices.delete(threadId);
    live.runs++;
    try {
      return await next();
    } catch (error) {
      // Some answers are checked only when their node runs again. The thread then stays paused, and stores no error.
      if (live.holder && error instanceof GraphError && error.code === "INVALID_ANSWER")
        this.notices.set(threadId, getMessage(error));
      throw error;
    } finally {
      if (--live.runs === 0) this.threads.delete(threadId);
      this.changed();
    }
  }

  async task(info: TaskInfo, next: () => Promise<unknown>): Promise<unknown> {
    const { threadId = "", kind, name } = info;
    const { run, node } = info["~job"] as Job;
    const live = this.threads.get(threadId);
    if (!live || !run.root.slot) return next();
    const path = kind === "task" ? [...info.path, node.name, name] : [...info.path, name];
    const [checkpoint, start] = [checkpointOf(run.root), now()];
    const note = (status: TaskRow["status"], stack?: string): void =>
      this.journal.addTask(threadId, checkpoint, { path, status, start, ms: now() - start }, stack);
    live.holder = run.root;
    live.nodes.add(path);
    this.changed();
    try {
      const result = await next();
      note("done");
      return result;
    } catch (error) {
      if (isInterrupt(error)) note("paused");
      else note("failed", explain(original(error)));
      throw error;
    } finally {
      live.nodes.delete(path);
      this.changed();
    }
  }

  isRunning(threadId: string): boolean {
    return this.threads.has(threadId);
  }

  activityOf(threadId: string): Activity {
    const distinct = new Map(
      Array.from(this.threads.get(threadId)?.nodes ?? [], (path) => [JSON.stringify(path), path]),
    );
    return { running: this.isRunning(threadId), nodes: [...distinct.values()], notice: this.notices.get(threadId) };
  }

  stop(threadId: string): void {
    this.threads.get(threadId)?.holder?.cancel.cancel(new AbortError(new Error("it was stopped in the inspector")));
  }
}

function checkpointOf({ slot }: Run): string {
  return formatCheckpointId({ nonce: slot!.get("nonce")! }, slot!.get("mark")?.[0] ?? 0);
}

function now(): number {
  return performance.timeOrigin + performance.now();
}
