import type { RunOptions } from "../../types/api/run-options.js";
import { checkChoice, checkCount, checkOption } from "./errors.js";
import { isPlainObject } from "./freeze.js";
import { checkKeys } from "./suggest.js";

/** A run's options, as the engine takes them. */
export interface AnyRunOptions extends Omit<RunOptions<string | undefined, unknown>, "drain"> {
  readonly drain?: Pick<AbortSignal, "aborted"> | undefined;
  /** Names a call from within a node, in place of its input. */
  readonly key?: string | undefined;
}

/** The same for `stream`. */
export interface AnyStreamOptions extends AnyRunOptions {
  readonly streamMode?: string | readonly string[] | undefined;
  readonly subgraphs?: boolean | undefined;
}

/** The options that need a checkpointer. */
export const STORED_OPTIONS = ["checkpointId", "contextSeed", "drain", "metadata", "requestId"] as const;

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

/** Refuses an option that is unknown, or whose value makes no sense. */
export function checkRunOptions(options: AnyRunOptions): void {
  checkOption("configurable", Object(options).configurable, false, "left out. Pass { threadId, context }");
  checkKeys("A run", options, RUN_OPTIONS);
  checkCount("recursionLimit", options.recursionLimit);
  checkCount("maxConcurrency", options.maxConcurrency);
  checkChoice("durability", options.durability, ["sync", "async", "exit"]);
  checkChoice("whenBusy", options.whenBusy, ["reject", "wait"]);
  for (const flag of ["failFast", "discardPause"] as const)
    checkOption(flag, options[flag], typeof options[flag] === "boolean", "true or false");
  checkOption("signal", options.signal, options.signal?.aborted !== undefined, "an AbortSignal");
  checkOption("drain", options.drain, options.drain?.aborted !== undefined, "an AbortSignal");
  checkHooks(options.hooks);
}

/** Refuses a hook whose name has a typo, and which would never be called. Instances may have other members. */
export function checkHooks(hooks: AnyRunOptions["hooks"]): void {
  checkOption("hooks", hooks, Array.isArray(hooks), "a list");
  for (const hook of hooks ?? []) if (isPlainObject(hook)) checkKeys("A hook", hook, ["run", "task", "attempt"]);
}
