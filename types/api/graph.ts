import type { NamedGraphInput } from "../checks/run-input.js";
import type { GraphChunk, Unfinished } from "./chunks.js";
import type { AnyCommand } from "./command.js";
import type { AnyGraph, IfOnThread } from "./compiled.js";
import type { Done, Paused, Snapshot } from "./results.js";
import type { HistoryQuery, RunOptions, ThreadAddress } from "./run-options.js";
import type { StreamMode, StreamOptions } from "./stream-mode.js";
import type { DeliverOptions, Mail, WaitAddress } from "./waits.js";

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

/** A {@link Graph} with a checkpointer, whose threads can be read. `Accepted` is the mail that it takes. */
export interface PersistentGraph<Input, Output, Context = undefined, Accepted extends Mail = never>
  extends Graph<Input, Output, Context> {
  /** A thread's latest checkpoint, or the one that is named. `undefined` for an unknown thread. */
  readonly getState: (thread: ThreadAddress) => Promise<Snapshot<Unfinished<Output>> | undefined>;
  /** A thread's checkpoints, newest first. */
  readonly getStateHistory: (query: HistoryQuery) => AsyncIterable<Snapshot<Unfinished<Output>>>;
  /** Puts mail in a thread's inbox, for `receive`. */
  readonly deliver: (mail: Accepted, options: DeliverOptions) => Promise<void>;
  /** Ends a wait early, as if its time had come, and gives the new checkpoint. */
  readonly endWait: (wait: WaitAddress) => Promise<Snapshot<Unfinished<Output>>>;
}

type OptionsWithContext<Options, Context> = undefined extends Context
  ? [options?: Options]
  : [options: Options & { readonly context: Context }];
