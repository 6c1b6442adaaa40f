import { type Attributes, context, type Span, SpanStatusCode, type Tracer, trace } from "@opentelemetry/api";
import { isInstance } from "../core/realm.js";
import { checkKeys } from "../core/suggest.js";
import { GraphError, type Hooks, isInterrupt, type RunInfo, type RunResult, type TaskInfo } from "../index.js";
import { type NotingHooks, TAKE_NOTE } from "../tools/trace-notes.js";
import { AgentSpan, describeToolCall } from "./gen-ai.js";

/** The options of {@link tracing}. */
export interface TracingOptions {
  /** Makes the spans. Default: the global provider's tracer named "stepgraph". */
  readonly tracer?: Tracer | undefined;
  /** Records what runs and nodes receive and return, as JSON. A function picks what to record of each. Default: off. */
  readonly recordState?: boolean | ((value: unknown) => unknown) | undefined;
}

/** How many characters of a value are recorded. Collectors refuse spans that are too large. */
const MAX_RECORDED = 16_384;

/**
 * Hooks that make an OpenTelemetry span for each run, task and attempt. Spans that a node makes are their children.
 *
 * @example
 * const graph = builder.compile({ name: "support", hooks: [tracing()] });
 */
export function tracing(options: TracingOptions = {}): Hooks {
  checkKeys("tracing", options, ["tracer", "recordState"]);
  return (options.tracer ?? options.recordState) ? createTracingHooks(options) : defaultHooks;
}

/** A run takes each hooks object once, so a graph and its subgraph may both ask for the default tracing. */
const defaultHooks = /* @__PURE__ */ createTracingHooks({});

function createTracingHooks({ tracer, recordState }: TracingOptions): NotingHooks {
  /** Each has its own, since a run may be traced by several. */
  const runKey = Symbol("stepgraph.run");
  /** The span of each task that is at work, and that of its run. */
  const tasks = new Map<string, { readonly span: Span; readonly agent: AgentSpan | undefined }>();
  /** The attempt that each task is at. One that has timed out may never return, so its task ends its span. */
  const attempts = new Map<string, Span>();
  const abandon = (taskId: string): void => {
    const span = attempts.get(taskId);
    attempts.delete(taskId);
    if (!span?.isRecording()) return;
    recordFailure(span, new GraphError("NODE_TIMEOUT", "The attempt timed out."));
    span.end();
  };
  const record = (span: Span, name: "input" | "output", value: unknown): void => {
    if (recordState && value !== undefined && span.isRecording())
      span.setAttribute(`stepgraph.${name}`, serializeAttribute(value, recordState));
  };
  const runInSpan = (name: string, attributes: Attributes, work: (span: Span) => Promise<unknown>): Promise<unknown> =>
    (tracer ?? trace.getTracer("stepgraph")).startActiveSpan(name, { attributes }, async (span) => {
      try {
        return await work(span);
      } catch (error) {
        if (!isInterrupt(error)) recordFailure(span, error);
        throw error;
      } finally {
        if (span.isRecording()) span.end();
      }
    });

  return {
    run: (info, next) =>
      runInSpan(`run ${info.graph ?? info.path.at(-1) ?? "graph"}`, toRunAttributes(info), async (span) => {
        record(span, "input", info.input);
        const within = context.active().setValue(runKey, new AgentSpan(span, info));
        const result = (await context.with(within, next)) as RunResult;
        record(span, "output", result.values);
        if (result.status === "paused") span.setAttribute("stepgraph.paused", true);
        return result;
      }),
    task(info, next) {
      const tool = describeToolCall(info);
      const attributes = { ...toTaskAttributes(info), ...tool?.attributes };
      return runInSpan(tool?.name ?? `task ${info.name}`, attributes, async (span) => {
        tasks.set(info.taskId, { span, agent: context.active().getValue(runKey) as AgentSpan | undefined });
        try {
          return await next();
        } catch (error) {
          if (isInterrupt(error)) span.setAttribute("stepgraph.paused", true);
          throw error;
        } finally {
          tasks.delete(info.taskId);
          abandon(info.taskId);
        }
      });
    },
    [TAKE_NOTE](taskId, note) {
      const task = tasks.get(taskId);
      if (note.type !== "tool-error") task?.agent?.add(note);
      else if (task) recordFailure(task.span, note.error);
    },
    attempt(info, next) {
      abandon(info.taskId);
      const attributes = { ...toTaskAttributes(info), "stepgraph.attempt": info.runtime.attempt };
      return runInSpan(`attempt ${info.name}`, attributes, async (span) => {
        attempts.set(info.taskId, span);
        record(span, "input", info.input);
        const result = await next();
        if (info.kind !== "subgraph") record(span, "output", result);
        return result;
      });
    },
  };
}

function toRunAttributes({ graph, threadId, path }: RunInfo): Attributes {
  return { "stepgraph.graph": graph, "stepgraph.thread.id": threadId, "stepgraph.path": [...path] };
}

function toTaskAttributes(info: TaskInfo): Attributes {
  return {
    ...toRunAttributes(info),
    "stepgraph.task.name": info.name,
    "stepgraph.task.kind": info.kind,
    "stepgraph.task.id": info.taskId,
    "stepgraph.step": info.step,
  };
}

function recordFailure(span: Span, thrown: unknown): void {
  if (!span.isRecording()) return;
  const error = isInstance(thrown, Error) ? thrown : new Error(serializeAttribute(thrown, true));
  span.recordException(error);
  span.setAttribute("error.type", error instanceof GraphError ? error.code : error.name);
  span.setStatus({ code: SpanStatusCode.ERROR, message: error.message });
}

/** A value as JSON, cut to size. It never throws, since recording must not fail a run. */
function serializeAttribute(value: unknown, pick: true | ((value: unknown) => unknown)): string {
  try {
    const json = JSON.stringify(pick === true ? value : pick(value), replaceNonJson) ?? "";
    return json.length > MAX_RECORDED ? `${json.slice(0, MAX_RECORDED)}…` : json;
  } catch (error) {
    return `(not recorded: ${error})`;
  }
}

function replaceNonJson(_: string, value: unknown): unknown {
  return typeof value === "bigint"
    ? String(value)
    : isInstance(value, Map) || isInstance(value, Set)
      ? [...value]
      : value;
}
