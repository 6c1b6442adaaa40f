import { inspect } from "node:util";
import type { Hooks, TaskInfo } from "../../../types/api/hooks.js";
import type { RunOptions } from "../../../types/api/run-options.js";
import { getMessage } from "../../core/errors.js";
import type { WatchingHooks } from "../../core/hooks.js";
import { getAnswerSchema } from "../../core/interrupt.js";
import type { Json } from "../../core/json.js";
import { Lru } from "../../core/lru.js";
import { noop } from "../../core/promise.js";
import { omitUnchecked, type Schema } from "../../core/schema.js";
import { GraphError, isInterrupt } from "../../index.js";
import type { AnyChunk, ChunkSink } from "../../integration/index.js";
import { LiveRun } from "../../runner/live-run.js";
import { RunRegistry } from "../../runner/run-registry.js";
import type { TaskRow } from "../protocol.js";
import { Activity } from "./activity.js";
import { formatCause } from "./format-error.js";
import { sendToSupervisor } from "./ipc.js";
import { LiveMessages } from "./live-messages.js";
import { toFormSchema } from "./schemas.js";
import type { TraceStore } from "./trace-store.js";

const WATCHED_MODES = new Set(["messages", "interrupts"]);
const KEPT_SCHEMAS = 1_000;

class MonitoredRun extends LiveRun {
  /** Whether it has started a task. Any other run on its thread is queued, or about to be refused. */
  holdsThread = false;
}

/** Records what runs do, whether the inspector started them or a client of the API. */
export class Monitor implements WatchingHooks {
  readonly activity = new Activity();
  /** By question, the schema that its `interrupt` was given. */
  readonly answerSchemas = new Lru<Schema>(KEPT_SCHEMAS, Infinity);
  /** By thread, why its last run was refused. */
  readonly notices = new Map<string, string>();
  private readonly runs = new RunRegistry<MonitoredRun>();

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

  /** The hook that records each task. */
  async task(info: TaskInfo, next: () => Promise<unknown>): Promise<unknown> {
    const { threadId = "", checkpointId, kind, node, name } = info;
    if (checkpointId === undefined || !this.activity.isRunning(threadId)) return next();
    const path = kind === "task" ? [...info.path, node, name] : [...info.path, name];
    const end = this.activity.addTask(threadId, path);
    const start = readClock();
    const record = (status: TaskRow["status"]): void =>
      this.traces.addTask(threadId, checkpointId, { path, status, start, ms: readClock() - start });
    this.onChange();
    try {
      const result = await next();
      record("done");
      return result;
    } catch (error) {
      record(isInterrupt(error) ? "paused" : "failed");
      this.recordError(threadId, error);
      throw error;
    } finally {
      end();
      this.onChange();
    }
  }

  /** Reads a run's tokens, and its questions as they are asked. */
  "~watch"(thread = ""): ChunkSink {
    const messages = new LiveMessages((message) => sendToSupervisor({ stepgraph: "tokens", thread, message }), toJson);
    const push = ({ type, data, path, node }: AnyChunk): void => {
      if (!this.activity.isRunning(thread)) return;
      if (type === "messages") messages.add(Object(data), [...path, node].join(" "));
      else this.recordQuestion(thread, Object(data));
    };
    return { modes: WATCHED_MODES, subgraphs: true, attach: noop, push, waitForReader: () => undefined };
  }

  /** Cancels the run that holds a thread. Those that are queued go on. */
  stop(threadId: string): void {
    const runs = this.runs.list(threadId);
    (runs.find((run) => run.holdsThread) ?? runs[0])?.cancel("it was stopped in the inspector");
  }

  private async register(run: MonitoredRun, next: () => Promise<unknown>): Promise<unknown> {
    const end = this.activity.addRun(run.threadId);
    this.runs.add(run);
    this.notices.delete(run.threadId);
    try {
      return await next();
    } catch (error) {
      // Some answers are checked only when their node runs again. The thread then stays paused, and stores no error.
      if (run.holdsThread && error instanceof GraphError && error.code === "INVALID_ANSWER")
        this.notices.set(run.threadId, error.message);
      else if (run.holdsThread) this.recordError(run.threadId, error);
      throw error;
    } finally {
      run.end();
      this.runs.delete(run);
      end();
      this.onChange();
    }
  }

  private recordError(thread: string, error: unknown): void {
    const stack = formatCause(error);
    if (stack) this.traces.addError(thread, getMessage(error), stack);
  }

  private recordQuestion(thread: string, question: { id: string }): void {
    const schema = omitUnchecked(getAnswerSchema(question));
    if (!schema) return;
    this.answerSchemas.set(question.id, schema, 0);
    this.traces.setAnswerSchema(thread, question.id, toFormSchema(schema));
  }
}

/** A streamed value, which is only there to be looked at. */
function toJson(value: unknown): Json {
  try {
    return JSON.parse(JSON.stringify(value));
  } catch {
    return inspect(value);
  }
}

/** The time since 1970, in fractions of a millisecond. */
function readClock(): number {
  return performance.timeOrigin + performance.now();
}
