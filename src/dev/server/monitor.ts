import type { Hooks, TaskInfo } from "../../../types/api/hooks.js";
import type { RunOptions } from "../../../types/api/run-options.js";
import { GraphError, isInterrupt, NodeError } from "../../index.js";
import { LiveRun } from "../../runner/live-run.js";
import { RunRegistry } from "../../runner/run-registry.js";
import type { NodePath, TaskRow, ThreadActivity } from "../protocol.js";
import { formatError } from "./format-error.js";
import type { TraceStore } from "./trace-store.js";

class MonitoredRun extends LiveRun {
  /** Whether it has started a task. Any other run on its thread is queued, or about to be refused. */
  holdsThread = false;
}

/** Tracks the runs and tasks that are under way, whether the inspector started them or a client of the API. */
export class Monitor implements Hooks {
  private readonly runs = new RunRegistry<MonitoredRun>();
  private readonly runningTasks = new Set<{ readonly threadId: string; readonly path: NodePath }>();
  /** By thread, why its last run was refused. */
  private readonly notices = new Map<string, string>();

  constructor(
    private readonly traces: TraceStore,
    private readonly onChange: () => void,
  ) {}

  /** Adds to a run's options the hooks that register it, and the signal through which `stop` cancels it. */
  track<Options extends RunOptions<string | undefined>>(options: Options): Options {
    const run = new MonitoredRun(crypto.randomUUID(), options.threadId ?? "");
    const hooks: Hooks = {
      run: ({ path }, next) => (path.length > 0 ? next() : this.register(run, next)),
      task: (_, next) => {
        run.holdsThread = true;
        return next();
      },
    };
    const signal = options.signal ? AbortSignal.any([options.signal, run.signal]) : run.signal;
    return { ...options, signal, hooks: [hooks, ...(options.hooks ?? [])] };
  }

  /** The hook that records each task of a tracked run. */
  async task(info: TaskInfo, next: () => Promise<unknown>): Promise<unknown> {
    const { threadId = "", checkpointId, kind, node, name } = info;
    if (checkpointId === undefined || !this.isRunning(threadId)) return next();
    const path = kind === "task" ? [...info.path, node, name] : [...info.path, name];
    const start = readClock();
    const record = (status: TaskRow["status"], stack?: string): void =>
      this.traces.addTask(threadId, checkpointId, { path, status, start, ms: readClock() - start }, stack);
    const task = { threadId, path };
    this.runningTasks.add(task);
    this.onChange();
    try {
      const result = await next();
      record("done");
      return result;
    } catch (error) {
      if (isInterrupt(error)) record("paused");
      else record("failed", formatError(error instanceof NodeError ? error.cause : error));
      throw error;
    } finally {
      this.runningTasks.delete(task);
      this.onChange();
    }
  }

  isRunning(threadId: string): boolean {
    return this.runs.list(threadId).length > 0;
  }

  getActivity(threadId: string): ThreadActivity {
    const running = this.isRunning(threadId);
    const tasks = [...this.runningTasks].filter((task) => running && task.threadId === threadId);
    const distinct = new Map(tasks.map(({ path }) => [JSON.stringify(path), path]));
    return { running, nodes: [...distinct.values()], notice: this.notices.get(threadId) };
  }

  /** Cancels the run that holds a thread. Those that are queued go on. */
  stop(threadId: string): void {
    const runs = this.runs.list(threadId);
    (runs.find((run) => run.holdsThread) ?? runs[0])?.cancel("it was stopped in the inspector");
  }

  private async register(run: MonitoredRun, next: () => Promise<unknown>): Promise<unknown> {
    this.runs.add(run);
    this.notices.delete(run.threadId);
    try {
      return await next();
    } catch (error) {
      // Some answers are checked only when their node runs again. The thread then stays paused, and stores no error.
      if (run.holdsThread && error instanceof GraphError && error.code === "INVALID_ANSWER")
        this.notices.set(run.threadId, error.message);
      throw error;
    } finally {
      run.end();
      this.runs.delete(run);
      this.onChange();
    }
  }
}

/** The time since 1970, in fractions of a millisecond. */
function readClock(): number {
  return performance.timeOrigin + performance.now();
}
