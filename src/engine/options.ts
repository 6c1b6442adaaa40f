import type { RunOptions } from "../../types/api/run-options.js";
import { checkChoice, checkCount, checkOption, createPlaceholder, GraphError } from "../core/errors.js";
import { Limiter } from "../core/limiter.js";
import { andThen, type MaybePromise } from "../core/promise.js";
import { parse } from "../core/schema.js";
import { checkKeys } from "../core/suggest.js";
import { needsCheckpointer } from "../core/wording.js";
import type { Program } from "./program.js";
import type { Settings, TaskExecutor } from "./run.js";
import type { ChunkSink } from "./stream/subscription.js";

/** A run's options, as the engine takes them. */
export interface AnyRunOptions extends RunOptions<string | undefined, unknown> {
  /** Names a call from within a node, in place of its input. */
  readonly key?: string | undefined;
}

/** The same for `stream`. */
export interface AnyStreamOptions extends AnyRunOptions {
  readonly streamMode?: string | readonly string[] | undefined;
  readonly subgraphs?: boolean | undefined;
}

/** What an integration adds to a run. */
export interface RunExtensions {
  readonly sink?: ChunkSink | undefined;
  readonly executor?: TaskExecutor | undefined;
  /** Is given the thread's metadata once its lease is held, and throws to leave the thread as it was. */
  admit?(metadata: NonNullable<RunOptions["metadata"]>): MaybePromise<void>;
  /** Is given the end of the run itself, which after an abort may come later than the call's. */
  onStart?(ended: Promise<unknown>): void;
  /** Gives something for each commit to wait for. */
  beforeCommit?(): MaybePromise<void>;
}

const STORED_OPTIONS = ["checkpointId", "drain", "metadata", "requestId"] as const;
/** The names of a run's options. */
export const RUN_OPTIONS = [
  ...STORED_OPTIONS,
  "threadId",
  "context",
  "signal",
  "recursionLimit",
  "maxConcurrency",
  "durability",
  "whenBusy",
  "discardPause",
  "failFast",
  "hooks",
  "key",
];

/** The context of an edit that was given none. */
export const NO_CONTEXT = createPlaceholder(
  "INVALID_CONTEXT",
  "A router reads the context, so updateState needs it: pass { context }.",
);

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

/** Refuses an option that is unknown, or whose value makes no sense. */
export function checkRunOptions(options: AnyRunOptions): void {
  checkOption("configurable", Reflect.get(options, "configurable"), false, "left out. Pass { threadId, context }");
  checkKeys("A run", options, RUN_OPTIONS);
  checkCount("recursionLimit", options.recursionLimit);
  checkCount("maxConcurrency", options.maxConcurrency);
  checkChoice("durability", options.durability, ["sync", "async", "exit"]);
  checkChoice("whenBusy", options.whenBusy, ["reject", "wait"]);
  checkOption("signal", options.signal, options.signal?.aborted !== undefined, "an AbortSignal");
  checkOption("drain", options.drain, options.drain?.aborted !== undefined, "an AbortSignal");
  checkHooks(options.hooks);
}

/** Refuses a hook whose name has a typo, and which would never be called. Instances may have other members. */
export function checkHooks(hooks: AnyRunOptions["hooks"]): void {
  checkOption("hooks", hooks, Array.isArray(hooks), "a list");
  for (const hook of hooks ?? [])
    if (hook.constructor === Object) checkKeys("A hook", hook, ["run", "task", "attempt"]);
}

/** Refuses a run that is not stored, and would have to be. */
export function checkUnstored({ pausesAt }: Program, options: AnyRunOptions): void {
  const option = STORED_OPTIONS.find((name) => options[name] !== undefined);
  const problem =
    pausesAt === undefined ? option && `The option ${option} needs a checkpointer` : needsCheckpointer(pausesAt);
  if (problem) throw new GraphError("MISSING_CHECKPOINTER", `${problem}. Pass one to compile().`);
}
