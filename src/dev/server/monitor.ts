import { inspect } from "node:util";
import type { RunInfo, TaskInfo } from "../../../types/api/hooks.js";
import { getMessage } from "../../core/errors.js";
import type { WatchingHooks } from "../../core/hooks.js";
import { getAnswerSchema } from "../../core/interrupt.js";
import type { Json } from "../../core/json.js";
import { Lru } from "../../core/lru.js";
import { noop } from "../../core/promise.js";
import { omitUnchecked, type Schema } from "../../core/schema.js";
import { GraphError, isInterrupt } from "../../index.js";
import type { AnyChunk, ChunkSink } from "../../integration/index.js";
import type { TaskRow } from "../protocol.js";
import { Activity } from "./activity.js";
import { formatCause } from "./format-error.js";
import { sendToSupervisor } from "./ipc.js";
import { LiveMessages } from "./live-messages.js";
import { toFormSchema } from "./schemas.js";
import type { TraceStore } from "./trace-store.js";

const WATCHED_MODES = new Set(["messages", "interrupts"]);
const KEPT_SCHEMAS = 1_000;

/** Records what runs do, whoever started them. It is a hook of each served graph. */
export class Monitor implements WatchingHooks {
  readonly activity = new Activity();
  /** By question, the schema that its `interrupt` was given. */
  readonly answerSchemas = new Lru<Schema>(KEPT_SCHEMAS, Infinity);
  /** By thread, why its last run was refused. */
  private readonly notices = new Map<string, string>();

  constructor(
    private readonly traces: TraceStore,
    private readonly afterRun: (thread: string) => Promise<void>,
    private readonly onChange: () => void,
  ) {}

  getNotice(thread: string): string | undefined {
    return this.notices.get(thread);
  }

  setNotice(thread: string, notice: string): void {
    this.notices.set(thread, notice);
    this.onChange();
  }

  /** The hook that notes each run. */
  async run({ path, threadId }: RunInfo, next: () => Promise<unknown>): Promise<unknown> {
    if (path.length > 0 || threadId === undefined) return next();
    const end = this.activity.addRun(threadId);
    this.notices.delete(threadId);
    try {
      return await next();
    } catch (error) {
      // Some answers are checked only when their node runs again. The thread then stays paused, and stores no error.
      if (error instanceof GraphError && error.code === "INVALID_ANSWER") this.setNotice(threadId, error.message);
      else this.recordError(threadId, error);
      throw error;
    } finally {
      end();
      this.onChange();
      await this.afterRun(threadId);
    }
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
