import type { Hooks } from "./hooks.js";
import type { Migration } from "./migration.js";
import type { Cache } from "./policies.js";
import type { Store } from "./store.js";

/** What every checkpointer is to the compiler. */
export interface AnyCheckpointer {
  readonly "~threads": unknown;
}

/** What `checkpointer` may be. */
export type CheckpointerOption = AnyCheckpointer | "inherit" | "thread" | "none" | undefined;

/** Whether a graph has threads of its own, may have them, uses those of the graph around it, or has none. */
export type StorageMode = "saved" | "optional" | "nested" | "unsaved";

/** The {@link StorageMode} that a `checkpointer` option gives. */
export type StorageOf<Given> = [Given] extends [undefined | "none"]
  ? "unsaved"
  : [Given] extends [string | undefined]
    ? "nested"
    : [Given] extends [AnyCheckpointer]
      ? "saved"
      : "optional";

/**
 * The options of `compile`.
 *
 * @example
 * const options = { checkpointer: new MemoryCheckpointer(), leaseMs: 30_000 } satisfies CompileOptions;
 */
export interface CompileOptions<
  Given = CheckpointerOption,
  Before = string,
  After = string,
  Routes = never,
  Name = string,
> extends ThreadOptions<Given, Name> {
  /** Pauses before these nodes run. Carry on with `null`. */
  readonly interruptBefore?: readonly Before[] | undefined;
  /** Pauses after these nodes have run. Carry on with `null`. */
  readonly interruptAfter?: readonly After[] | undefined;
  /** What `stepgraph codegen` wrote. Drawings then show every possible edge, and the run refuses any other. */
  readonly routes?: Routes | undefined;
}

/** The options that `compile` and `entrypoint` share. */
export interface ThreadOptions<Given, Name = string> {
  /**
   * Keeps the graph's threads. A subgraph uses its parent's, and says how: it starts fresh at each call (`"inherit"`,
   * the default), remembers its state across turns (`"thread"`), or stores nothing (`"none"`).
   */
  readonly checkpointer?: Given;
  /** Memory across threads, which nodes reach as `runtime.store`. */
  readonly store?: Store | undefined;
  /** Keeps results for the nodes' cache policies. Default: one bounded cache for the process. */
  readonly cache?: Cache | undefined;
  /** Names the graph in traces, and tells it from others that one node invokes. */
  readonly name?: Name | undefined;
  /** The steps that bring threads stored by an older graph up to date. */
  readonly migrate?: readonly Migration[] | undefined;
  /** How long a run's hold on its thread lasts without renewal. Default: 10,000. */
  readonly leaseMs?: number | undefined;
  /** Code to run around each run and its tasks, such as tracing. */
  readonly hooks?: readonly Hooks[] | undefined;
}
