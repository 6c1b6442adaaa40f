import type { Guard, RefusedCall, UnknownNodeProblem } from "../checks/problem.js";
import type { IsUninferred, RunProblem } from "../checks/run-input.js";
import type { StateUpdateProblem } from "../checks/update.js";
import type { UnsavedProblem } from "../checks/waits.js";
import type { OutputOf } from "../facts/output.js";
import type { GraphTypes } from "../facts/subgraph.js";
import type { GraphMail, UnreadMail } from "../facts/waits.js";
import type { Literal } from "../util/literal.js";
import type { NameText, Start, SuggestedName } from "../util/names.js";
import type { ChunkOf, InterruptOf, PausedChunk } from "./chunks.js";
import type { StorageMode } from "./compile-options.js";
import type { Deliver } from "./deliver.js";
import type { GraphDescription, JsonSchema } from "./description.js";
import type { Done, Paused, Snapshot } from "./results.js";
import type { EditOptions, HistoryQuery, RunOptions, SubgraphAddress, ThreadAddress } from "./run-options.js";
import type { AnySpec } from "./spec.js";
import type { StreamMode, StreamOptions } from "./stream-mode.js";
import type { WaitAddress } from "./waits.js";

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
  in out Stored extends StorageMode,
> extends AnyGraph {
  /** For the compiler only. */
  readonly "~graph": GraphTypes<S, Nodes, Facts>;
  /** Runs the graph until it is done or paused. The input is its values, a `Command`, or `null` to carry on. */
  readonly invoke: RunMethod<S, Facts, Stored, Invoke<S, Nodes, Facts, Stored>>;
  /** Runs the graph as its chunks are read. Leaving the loop early stops the run. */
  readonly stream: RunMethod<S, Facts, Stored, Stream<S, Nodes, Facts, Stored>>;
  /** A thread's latest checkpoint, or the one that is named. `undefined` for an unknown thread. */
  readonly getState: ThreadMethod<
    Stored,
    {
      (subgraph: SubgraphAddress): Promise<Snapshot<Record<string, unknown>> | undefined>;
      (
        thread: ThreadAddress,
      ): Promise<Snapshot<S["stored"], Nodes, InterruptOf<Facts>, UnreadMail<S, Facts>> | undefined>;
    }
  >;
  /** A thread's checkpoints, newest first. */
  readonly getStateHistory: ThreadMethod<
    Stored,
    {
      (query: HistoryQuery & Pick<SubgraphAddress, "path">): AsyncIterable<Snapshot<Record<string, unknown>>>;
      (query: HistoryQuery): AsyncIterable<Snapshot<S["stored"], Nodes, InterruptOf<Facts>, UnreadMail<S, Facts>>>;
    }
  >;
  /** Writes to a thread's state, asks the routers that led to its pending tasks again, and gives the new checkpoint. */
  readonly updateState: ThreadMethod<Stored, UpdateState<S, Nodes, Facts>>;
  /** Writes to the state of a subgraph that has not ended, and gives its snapshot. */
  readonly updateSubgraphState: ThreadMethod<
    Stored,
    (
      subgraph: SubgraphAddress,
      update: Readonly<Record<string, unknown>>,
      options?: EditOptions<S["contextIn"]> & { readonly asNode?: string | undefined },
    ) => Promise<Snapshot<Record<string, unknown>>>
  >;
  /** Puts mail in a thread's inbox, for `receive`. It may come before the wait, during a run, or before the thread exists. */
  readonly deliver: ThreadMethod<Stored, Deliver<GraphMail<S, Facts, "input">>>;
  /** Ends a wait early, as if its time had come, and gives the new checkpoint. */
  readonly endWait: ThreadMethod<
    Stored,
    (wait: WaitAddress) => Promise<Snapshot<S["stored"], Nodes, InterruptOf<Facts>, UnreadMail<S, Facts>>>
  >;
}

/** A graph that pauses and has no checkpointer is a valid subgraph, so it is running it that is refused. */
type RunMethod<S extends AnySpec, Facts, Stored, Method> = Stored extends "unsaved"
  ? MethodUnless<UnsavedProblem<S, Facts>, Method>
  : Method;

/** A function that is refused if its graph has this problem, which a run within a node does not have. */
export type MethodUnless<Problem extends string, Method> = [Problem] extends [never]
  ? Method
  : RefusedMethod<`${Problem}. Inside a node, use runtime.invoke`, Method>;

/** A function that only a graph with threads has. */
export type ThreadMethod<Stored, Method> = Stored extends "saved" | "optional"
  ? Method
  : RefusedMethod<"The graph has no checkpointer, so it has no threads", Method>;

type RefusedMethod<Problem, Method> = Method extends (...args: never) => infer Result
  ? (...problem: RefusedCall<Problem>) => Result
  : never;

/** `T` for a run that can pause. */
export type IfPausing<Stored, T, Id = string> = Stored extends "saved" | "optional" ? IfOnThread<Id, T> : never;

/** `T` for a run with a `threadId`. */
export type IfOnThread<Id, T> = [Id, unknown extends Id ? 1 : 0] extends [undefined, 0] ? never : T;

/** The type of `invoke`. */
export type Invoke<S extends AnySpec, Nodes, Facts, Stored> = <
  const Input extends S["input"] | Literal,
  Id extends string | undefined = never,
  Context extends S["contextIn"] = never,
>(
  input: Guard<RunProblem<Input, S, Nodes, Facts, Stored, Id, Context>, Input>,
  options?: RunOptions<Id, Context>,
) => Promise<Done<OutputOf<S, Facts>> | IfPausing<Stored, Paused<S["output"], Nodes, InterruptOf<Facts>>, Id>>;

/** The type of `stream`. */
export type Stream<S extends AnySpec, Nodes, Facts, Stored> = <
  const Input extends S["input"] | Literal,
  Id extends string | undefined = never,
  Context extends S["contextIn"] = never,
  Mode extends StreamMode = "updates",
  Deep extends boolean = false,
>(
  input: Guard<RunProblem<Input, S, Nodes, Facts, Stored, Id, Context>, Input>,
  options?: RunOptions<Id, Context> & StreamOptions<Mode, Deep>,
) => AsyncIterableIterator<
  NoInfer<ChunkOf<Mode, S, Nodes, Facts, Deep>> | IfPausing<Stored, PausedChunk<Nodes, InterruptOf<Facts>>, Id>
>;

/** The type of `updateState`. */
export type UpdateState<S extends AnySpec, Nodes, Facts> = <
  const Update extends S["update"] | Literal,
  As extends SuggestedName<Nodes> = never,
>(
  thread: ThreadAddress,
  update: Guard<
    IsUninferred<Update> extends true ? never : StateUpdateProblem<"updateState writes", Update, S>,
    Update
  >,
  options?: EditOptions<S["contextIn"]> & {
    /** The run goes on as if this node had written the update. */
    readonly asNode?:
      | Guard<UnknownNodeProblem<"asNode is", NameText<As>, NameText<Nodes>, Start>, As | NoInfer<Nodes>>
      | undefined;
  },
) => Promise<Snapshot<S["stored"], Nodes, InterruptOf<Facts>, UnreadMail<S, Facts>>>;
