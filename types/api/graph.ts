import type { NamedGraphInput } from "../checks/run-input.js";
import type { Chunk, NodeChunk, PausedChunk, TaskEvent } from "./chunks.js";
import type { AnyCommand } from "./command.js";
import type { AnyGraph, IfOnThread, StreamOptions } from "./compiled.js";
import type { Done, Interrupt, Paused, Snapshot } from "./results.js";
import type { HistoryQuery, RunOptions, ThreadAddress } from "./run-options.js";
import type { MessageEvent } from "./runtime.js";
import type { StreamMode } from "./stream-mode.js";

/**
 * A compiled graph, known only by what goes in and what comes out. It names a graph where a type has to be written: in
 * a class field, a parameter, or under `isolatedDeclarations`. tsc checks the graph against it.
 *
 * @example
 * const graph: Graph<{ n: number }, { n: number }> = new StateGraph({ n: lastValue<number>() })
 *   .addNode("double", (s) => ({ n: s.n * 2 }))
 *   .addEdge(START, "double")
 *   .compile();
 */
export interface Graph<Input, Output, Context = undefined> extends AnyGraph {
  /** For the compiler only. */
  readonly "~signature"?: (input: Input, context: Context) => Output;
  /** Runs the graph until it is done or, on a thread, paused. The input is its values, a `Command`, or `null` to carry on. */
  readonly invoke: <Id extends string | undefined = never>(
    input: Input | AnyCommand | null | NamedGraphInput,
    ...options: OptionsWithContext<RunOptions<Id, Context>, Context>
  ) => Promise<Done<Output> | IfOnThread<Id, Paused<Unfinished<Output>>>>;
  /** Runs the graph as its chunks are read. Leaving the loop early stops the run. */
  readonly stream: (
    input: Input | AnyCommand | null | NamedGraphInput,
    ...options: OptionsWithContext<RunOptions<string, Context> & StreamOptions<StreamMode, false>, Context>
  ) => AsyncIterableIterator<GraphChunk<Output>>;
}

/** A {@link Graph} with a checkpointer, whose threads can be read. */
export interface PersistentGraph<Input, Output, Context = undefined> extends Graph<Input, Output, Context> {
  /** A thread's latest checkpoint, or the one that is named. `undefined` for an unknown thread. */
  readonly getState: (thread: ThreadAddress) => Promise<Snapshot<Unfinished<Output>> | undefined>;
  /** A thread's checkpoints, newest first. */
  readonly getStateHistory: (query: HistoryQuery) => AsyncIterable<Snapshot<Unfinished<Output>>>;
}

type OptionsWithContext<Options, Context> = undefined extends Context
  ? [options?: Options]
  : [options: Options & { readonly context: Context }];

/** Before a run is done, any key of its output may be empty. */
type Unfinished<Output> = { readonly [Key in keyof Output]?: Output[Key] | undefined };

/** The chunks of a {@link Graph}, of every mode. */
export type GraphChunk<Output> =
  | Chunk<"values", Unfinished<Output>>
  | NodeChunk<"updates" | "custom", string, unknown>
  | NodeChunk<"messages", string, MessageEvent>
  | Chunk<"checkpoints", Snapshot>
  | Chunk<"tasks", TaskEvent>
  | Chunk<"interrupts", Interrupt>
  | PausedChunk;
