import type { Guard, Refused, UnknownNode } from "../checks/problem.js";
import type { InputProblem, OptionsProblem, Unsolved } from "../checks/run-input.js";
import type { UpdateProblem } from "../checks/update.js";
import type { NeedsCheckpointer } from "../checks/wording.js";
import type { Asks, Of } from "../facts/facts.js";
import type { GraphTypes, WrittenBy } from "../facts/subgraph.js";
import type { Literal } from "../util/literal.js";
import type { Start, Suggest, Text } from "../util/names.js";
import type { ChunkOf, InterruptOf, PausedChunk } from "./chunks.js";
import type { Storage } from "./compile-options.js";
import type { GraphDescription, JsonSchema } from "./description.js";
import type { Done, Paused, Snapshot } from "./results.js";
import type { EditOptions, HistoryQuery, RunOptions, SubgraphAddress, ThreadAddress } from "./run-options.js";
import type { AnySpec } from "./spec.js";
import type { Having } from "./state.js";
import type { StreamMode } from "./stream-mode.js";

/** What every compiled graph can do without being run. Any graph fits this type. */
export interface AnyGraph {
  /** For the run loop only. */
  readonly "~program": unknown;
  /** The `name` that was given to `compile`. */
  readonly name: string | undefined;
  /** The nodes and edges, as plain data. */
  readonly describe: () => GraphDescription;
  /** Draws the graph as a Mermaid flowchart. */
  readonly toMermaid: () => string;
  /** The JSON Schema of the input. A key whose schema cannot describe itself allows any value. */
  readonly inputJsonSchema: () => JsonSchema;
  /** The JSON Schema of the output. */
  readonly outputJsonSchema: () => JsonSchema;
}

/**
 * A graph that can be run, or be a node of another. It never changes.
 *
 * @example
 * const graph = new StateGraph({ n: lastValue<number>() }).addNode("a", (s) => ({ n: s.n + 1 })).addEdge(START, "a").compile();
 * const { values } = await graph.invoke({ n: 1 });
 */
export interface CompiledGraph<
  in out S extends AnySpec,
  in out Nodes extends string,
  in out Facts,
  in out Kept extends Storage,
> extends AnyGraph {
  /** For the compiler only. */
  readonly "~graph": GraphTypes<S, Nodes, Facts>;
  /** Runs the graph until it is done or paused. The input is its values, a `Command`, or `null` to carry on. */
  readonly invoke: Runnable<Facts, Kept, Invoke<S, Nodes, Facts, Kept>>;
  /** Runs the graph as its chunks are read. Leaving the loop early stops the run. */
  readonly stream: Runnable<Facts, Kept, Stream<S, Nodes, Facts, Kept>>;
  /** A thread's latest checkpoint, or the one that is named. `undefined` for an unknown thread. */
  readonly getState: Threaded<
    Kept,
    {
      (subgraph: SubgraphAddress): Promise<Snapshot<Record<string, unknown>> | undefined>;
      (thread: ThreadAddress): Promise<Snapshot<S["stored"], Nodes, InterruptOf<Facts>> | undefined>;
    }
  >;
  /** A thread's checkpoints, newest first. */
  readonly getStateHistory: Threaded<
    Kept,
    {
      (query: HistoryQuery & Pick<SubgraphAddress, "path">): AsyncIterable<Snapshot<Record<string, unknown>>>;
      (query: HistoryQuery): AsyncIterable<Snapshot<S["stored"], Nodes, InterruptOf<Facts>>>;
    }
  >;
  /** Writes to a thread's state, asks the routers that led to its pending tasks again, and gives the new checkpoint. */
  readonly updateState: Threaded<Kept, UpdateState<S, Nodes, Facts>>;
  /** Writes to the state of a subgraph that has not ended, and gives its snapshot. */
  readonly updateSubgraphState: Threaded<
    Kept,
    (
      subgraph: SubgraphAddress,
      update: Readonly<Record<string, unknown>>,
      options?: EditOptions<S["contextIn"]> & { readonly asNode?: string | undefined },
    ) => Promise<Snapshot<Record<string, unknown>>>
  >;
}

/** A graph that pauses and has no checkpointer is a valid subgraph, so it is running it that is refused. */
type Runnable<Facts, Kept, Method> = Kept extends "unsaved"
  ? Of<Facts, "asks"> extends Asks<infer Node extends string, unknown, unknown>
    ? [Of<Facts, "asks">] extends [never]
      ? Method
      : Refused<`${NeedsCheckpointer<Node>}. If a node invokes it, compile it with checkpointer: 'inherit'`>
    : Method
  : Method;

/** A function that only a graph with threads has. */
export type Threaded<Kept, Method> = Kept extends "saved"
  ? Method
  : Refused<"The graph has no checkpointer, so it has no threads">;

/** `T` for a graph that can pause. */
export type IfPausing<Kept, T> = Kept extends "saved" ? T : never;

/** The output of a run that is done. A required output key counts as present if some node writes it. */
export type OutputOf<S extends AnySpec, Facts> = [S["promised"] & S["empty"]] extends [never]
  ? S["output"]
  : Having<S["output"], S["promised"] & WrittenBy<Facts>>;

/** The options that only `stream` has. */
export interface StreamOptions<Mode, Deep> {
  /** What to give: one mode, or a list. Default: `"updates"`. */
  readonly streamMode?: Mode | readonly Mode[] | undefined;
  /** Also gives the chunks of subgraphs. Those of the `messages` mode always come. */
  readonly subgraphs?: Deep | undefined;
}

/** The type of `invoke`. */
export type Invoke<S extends AnySpec, Nodes, Facts, Kept> = <
  const Input extends S["input"] | Literal,
  Id extends string | undefined = never,
  Context extends S["contextIn"] = never,
>(
  input: Guard<InputProblem<Input, S, Nodes, Facts, Kept> | OptionsProblem<S["contextIn"], Kept, Id, Context>, Input>,
  options?: RunOptions<Id, Context>,
) => Promise<Done<OutputOf<S, Facts>> | IfPausing<Kept, Paused<S["output"], Nodes, InterruptOf<Facts>>>>;

/** The type of `stream`. */
export type Stream<S extends AnySpec, Nodes, Facts, Kept> = <
  const Input extends S["input"] | Literal,
  Id extends string | undefined = never,
  Context extends S["contextIn"] = never,
  Mode extends StreamMode = "updates",
  Deep extends boolean = false,
>(
  input: Guard<InputProblem<Input, S, Nodes, Facts, Kept> | OptionsProblem<S["contextIn"], Kept, Id, Context>, Input>,
  options?: RunOptions<Id, Context> & StreamOptions<Mode, Deep>,
) => AsyncIterableIterator<
  NoInfer<ChunkOf<Mode, S, Nodes, Facts, Deep>> | IfPausing<Kept, PausedChunk<Nodes, InterruptOf<Facts>>>
>;

/** The type of `updateState`. */
export type UpdateState<S extends AnySpec, Nodes, Facts> = <
  const Update extends S["update"] | Literal,
  As extends Suggest<Nodes> = never,
>(
  thread: ThreadAddress,
  update: Guard<
    Unsolved<Update> extends true ? never : UpdateProblem<"updateState writes", Update, S["update"], S["managed"]>,
    Update
  >,
  options?: EditOptions<S["contextIn"]> & {
    /** The run goes on as if this node had written the update. */
    readonly asNode?: Guard<UnknownNode<"asNode is", Text<As>, Nodes, Start>, As | NoInfer<Nodes>> | undefined;
  },
) => Promise<Snapshot<S["stored"], Nodes, InterruptOf<Facts>>>;
