import type { RunOptions } from "../../types/api/run-options.js";
import { checkChoice, checkCount, checkOption, GraphError } from "../core/errors.js";
import { andThen, type MaybePromise } from "../core/promise.js";
import { parse } from "../core/schema.js";
import { needsCheckpointer } from "../core/wording.js";
import type { ThreadMetadata } from "../durable/log/thread-log.js";
import { Limiter } from "./limiter.js";
import type { Outlet } from "./outlet.js";
import type { Program } from "./program.js";
import type { Run, Settings } from "./run.js";

/** A run's options, as the loop takes them. */
export interface AnyRunOptions extends RunOptions<string | undefined, unknown> {
  /** Looks at the thread's metadata once its lease is held, and throws to leave it as it was. For the server. */
  readonly admit?: ((metadata: ThreadMetadata) => MaybePromise<void>) | undefined;
}

const DEFAULTS: Settings = {
  threadId: undefined,
  context: undefined,
  contextParsed: false,
  recursionLimit: 1_000,
  limiter: undefined,
  failFast: false,
  drain: undefined,
  store: undefined,
  cache: undefined,
  hooks: [],
  outlets: [],
};

/** Checks a run's options, and lays them over those of the run that it is part of. */
export function settingsOf(
  program: Program,
  options: AnyRunOptions,
  outlet?: Outlet,
  outer = DEFAULTS,
): MaybePromise<Settings> {
  checkOptions(options);
  const given = options.context !== undefined;
  const context = given ? options.context : outer.context;
  const schema = given || !outer.contextParsed ? program.context : undefined;
  const hooks = [...program.hooks, ...(options.hooks ?? [])];
  const settings = (parsed: unknown): Settings => ({
    threadId: outer.threadId ?? options.threadId,
    context: parsed,
    contextParsed: schema !== undefined || (!given && outer.contextParsed),
    recursionLimit: options.recursionLimit ?? outer.recursionLimit,
    limiter: options.maxConcurrency ? new Limiter(options.maxConcurrency) : outer.limiter,
    failFast: options.failFast ?? outer.failFast,
    drain: options.drain ?? outer.drain,
    store: program.store ?? outer.store,
    cache: program.cache ?? outer.cache,
    hooks: hooks.length > 0 ? [...new Set([...outer.hooks, ...hooks])] : outer.hooks,
    outlets: outlet ? [...outer.outlets, outlet] : outer.outlets,
  });
  const culprit = (): string =>
    context === undefined ? "The options lack the graph's context" : "The context is invalid";
  return schema ? andThen(parse(schema, context, "INVALID_CONTEXT", culprit), settings) : settings(context);
}

function checkOptions(options: AnyRunOptions): void {
  checkCount("recursionLimit", options.recursionLimit);
  checkCount("maxConcurrency", options.maxConcurrency);
  checkChoice("durability", options.durability, ["sync", "async", "exit"]);
  checkChoice("whenBusy", options.whenBusy, ["reject", "wait"]);
  checkOption("signal", options.signal, options.signal?.aborted !== undefined, "an AbortSignal");
  checkOption("drain", options.drain, options.drain?.aborted !== undefined, "an AbortSignal");
  checkOption(
    "configurable",
    (options as { configurable?: unknown }).configurable,
    false,
    "left out. Pass { threadId, context }",
  );
}

/** Refuses a run that is not stored, and would have to be. */
export function checkUnstored({ program }: Run, options: AnyRunOptions): void {
  const option = (["checkpointId", "drain", "metadata", "requestId"] as const).find(
    (name) => options[name] !== undefined,
  );
  const problem =
    program.pausesAt === undefined
      ? option && `The option ${option} needs a checkpointer`
      : needsCheckpointer(program.pausesAt);
  if (problem) throw new GraphError("MISSING_CHECKPOINTER", `${problem}. Pass one to compile().`);
}
