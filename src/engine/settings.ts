import type { ChunkSink } from "../core/chunks.js";
import { GraphError } from "../core/errors.js";
import { Limiter } from "../core/limiter.js";
import { andThen, type MaybePromise } from "../core/promise.js";
import { type AnyRunOptions, STORED_OPTIONS } from "../core/run-options.js";
import { parse } from "../core/schema.js";
import { formatNeedsCheckpointer } from "../core/wording.js";
import type { Program } from "./program.js";
import type { Settings } from "./run.js";

/** The settings that a run has unless it is given others. */
export const DEFAULT_SETTINGS: Settings = {
  threadId: undefined,
  visibleThreadId: undefined,
  context: undefined,
  contextSchema: undefined,
  recursionLimit: 1_000,
  limiter: undefined,
  failFast: false,
  drain: undefined,
  store: undefined,
  cache: undefined,
  hooks: [],
  subscriptions: [],
  executor: undefined,
};

/** Lays a run's options over the settings of the run that it is part of, and parses the context with its own schema. */
export function resolveSettings(program: Program, options: AnyRunOptions, outer: Settings): MaybePromise<Settings> {
  const isGiven = options.context !== undefined;
  const context = isGiven ? options.context : outer.context;
  const schema = isGiven || program.context !== outer.contextSchema ? program.context : undefined;
  const hooks = options.hooks ? [...program.hooks, ...options.hooks] : program.hooks;
  const toSettings = (parsed: unknown): Settings => ({
    threadId: outer.threadId ?? options.threadId,
    visibleThreadId: outer.visibleThreadId ?? options.threadId,
    context: parsed,
    contextSchema: schema ?? (isGiven ? undefined : outer.contextSchema),
    recursionLimit: options.recursionLimit ?? outer.recursionLimit,
    limiter: options.maxConcurrency ? new Limiter(options.maxConcurrency) : outer.limiter,
    failFast: options.failFast ?? outer.failFast,
    drain: options.drain ?? outer.drain,
    store: program.store ?? outer.store,
    cache: program.cache ?? outer.cache,
    hooks: hooks.length > 0 ? [...new Set([...outer.hooks, ...hooks])] : outer.hooks,
    subscriptions: outer.subscriptions,
    executor: outer.executor,
  });
  const missing = "The options lack the graph's context (within a node, runtime.invoke hands it on)";
  const culprit = (): string => (context === undefined ? missing : "The context is invalid");
  return schema ? andThen(parse(schema, context, "INVALID_CONTEXT", culprit), toSettings) : toSettings(context);
}

/** The same settings, with one more stream that reads the run at this depth. */
export function subscribe(settings: Settings, sink: ChunkSink | undefined, depth: number): Settings {
  return sink
    ? { ...settings, subscriptions: [...settings.subscriptions, { sink, depth, getsTokens: true }] }
    : settings;
}

/** Refuses a run that is not stored, and would have to be. */
export function checkUnstored({ pausesAt }: Program, options: AnyRunOptions): void {
  const option = STORED_OPTIONS.find((name) => options[name] !== undefined);
  const problem =
    pausesAt === undefined ? option && `The option ${option} needs a checkpointer` : formatNeedsCheckpointer(pausesAt);
  if (problem) throw new GraphError("MISSING_CHECKPOINTER", `${problem}. Pass one to compile().`);
}
