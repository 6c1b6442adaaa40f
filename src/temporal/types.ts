import type { ConnectionLike, ConnectionOptions, DataConverter } from "@temporalio/client";
import type { ChunkOf, EntrypointChunk, InterruptOf, PausedChunk } from "../../types/api/chunks.js";
import type { AnyCommand } from "../../types/api/command.js";
import type { AnyGraph, CompiledGraph } from "../../types/api/compiled.js";
import type { Deliver } from "../../types/api/deliver.js";
import type { Entrypoint, EntrypointInput, EntrypointSnapshot } from "../../types/api/entrypoint.js";
import type { InboxData, NamedMail } from "../../types/api/inbox.js";
import type { Done, Interrupt, Paused, Snapshot } from "../../types/api/results.js";
import type { EditOptions, HistoryQuery, SubgraphAddress, ThreadAddress } from "../../types/api/run-options.js";
import type { AnySpec } from "../../types/api/spec.js";
import type { StreamMode, StreamOptions } from "../../types/api/stream-mode.js";
import type { DeliverOptions, Mail, Time, WaitAddress } from "../../types/api/waits.js";
import type { Guard } from "../../types/checks/problem.js";
import type { InputProblem, IsUninferred } from "../../types/checks/run-input.js";
import type { StateUpdateProblem } from "../../types/checks/update.js";
import type { OutputOf } from "../../types/facts/output.js";
import type { GraphMail, UnreadMail } from "../../types/facts/waits.js";
import type { Literal } from "../../types/util/literal.js";
import type { Start as StartNode } from "../../types/util/names.js";
import type { ClassCodec } from "../index.js";
import type { ErrorClass } from "../integration/index.js";
import type { PlainOptions } from "./protocol.js";

/** What a client and a worker both take. */
export interface TemporalOptions {
  /** The queue that the workers poll. */
  readonly taskQueue: string;
  /** Your own classes of errors. One that is listed arrives from another process as that class, matched by its name. */
  readonly errors?: readonly ErrorClass[] | undefined;
  /** How long to wait for a queue's first worker. With `Infinity`, work is queued unchecked. Default: 10,000. */
  readonly waitForWorkerMs?: number | undefined;
}

/** The options of `remoteGraph`. Those that are not listed here go to Temporal's `Connection.connect`. */
export interface RemoteGraphOptions extends TemporalOptions, ConnectionOptions {
  /** A connection of your own, in place of `address`. It stays open. */
  readonly connection?: ConnectionLike | undefined;
  /** Default: `"default"`. */
  readonly namespace?: string | undefined;
  /** The same as the workers', if they have one. */
  readonly dataConverter?: DataConverter | undefined;
  /** The codecs of the graph's checkpointer, if its values hold instances of your classes. */
  readonly codecs?: readonly ClassCodec[] | undefined;
  /** How long a call outlasts a server that has gone away. Default: 60,000. */
  readonly waitForServerMs?: number | undefined;
}

/** The options of a run on the workers. */
export interface RemoteRunOptions<Seed = unknown> extends PlainOptions {
  /** The thread to run on. */
  readonly threadId: string;
  /** What the worker makes the context from, such as a user id. Unlike a context, it is stored. */
  readonly contextSeed?: Seed;
  /** Cancels the run. */
  readonly signal?: AbortSignal | undefined;
}

/** The options of a remote `start`. */
export interface RemoteStartOptions<Seed = unknown> extends Omit<RemoteRunOptions<Seed>, "signal"> {
  /** When to start. By default, now. */
  readonly at?: Time | undefined;
  /** By default the run waits for its turn on the thread. With `"reject"` it fails if that is busy or paused. */
  readonly whenBusy?: "reject" | "wait" | undefined;
}

/** The options of a remote `updateState`. */
export interface RemoteUpdateOptions<Seed = unknown, Node = string>
  extends Omit<EditOptions, "context">,
    Pick<RemoteRunOptions<Seed>, "contextSeed"> {
  /** The run goes on as if this node had written the update. */
  readonly asNode?: Node | undefined;
}

/** A run that has been started. It goes on whether or not this process does. */
export interface RemoteRun<Result> {
  /** Names the run to `result` and `cancel` in any process. It is also its workflow id in Temporal. */
  readonly runId: string;
  /** The thread that it runs on. */
  readonly threadId: string;
  /** Waits for what `invoke` would have given. */
  result(): Promise<Result>;
  /** Stops the run. */
  cancel(): Promise<void>;
}

type SubgraphState = Snapshot<Record<string, unknown>>;

/** The calls that every remote graph has. */
export interface RemoteCalls<Result, State, Seed = unknown> {
  /** Waits for a run that `start` began, in this process or another. */
  result(runId: string): Promise<Result>;
  /** Stops a run, whether it is queued, at work or waiting, and waits some seconds for its nodes. What has finished is kept. */
  cancel(runId: string): Promise<void>;
  /** A thread's latest checkpoint, or the one that is named. `undefined` for an unknown thread. */
  getState(subgraph: SubgraphAddress): Promise<SubgraphState | undefined>;
  getState(thread: ThreadAddress): Promise<State | undefined>;
  /** A thread's checkpoints, newest first. */
  getStateHistory(query: HistoryQuery & Pick<SubgraphAddress, "path">): AsyncIterable<SubgraphState>;
  getStateHistory(query: HistoryQuery): AsyncIterable<State>;
  /** Writes to the state of a subgraph that has not ended, and gives its snapshot. */
  updateSubgraphState(
    subgraph: SubgraphAddress,
    update: Readonly<Record<string, unknown>>,
    options?: RemoteUpdateOptions<Seed>,
  ): Promise<SubgraphState>;
  /** Ends a wait early, as if its time had come, and gives the new checkpoint. A worker then wakes the run. */
  endWait(wait: WaitAddress): Promise<State>;
  /** Closes the connection, unless it was passed in. Runs go on. */
  close(): Promise<void>;
}

type RemoteResult<S extends AnySpec, Nodes, Facts> =
  Done<OutputOf<S, Facts>> | Paused<S["output"], Nodes, InterruptOf<Facts>>;
type RemoteState<S extends AnySpec, Nodes, Facts> = Snapshot<
  S["stored"],
  Nodes,
  InterruptOf<Facts>,
  UnreadMail<S, Facts>
>;

/** A compiled graph that workers run. */
export interface RemoteStateGraph<S extends AnySpec, Nodes, Facts, Seed>
  extends RemoteCalls<RemoteResult<S, Nodes, Facts>, RemoteState<S, Nodes, Facts>, Seed> {
  /** Runs the graph until it is done or paused. The input is its values, a `Command`, or `null` to carry on. */
  invoke<const Input extends S["input"] | Literal>(
    input: Guard<InputProblem<Input, S, Nodes, Facts, "saved">, Input>,
    options: RemoteRunOptions<Seed>,
  ): Promise<RemoteResult<S, Nodes, Facts>>;
  /** Queues a run on its thread, and does not wait for it. */
  start<const Input extends S["input"] | Literal>(
    input: Guard<InputProblem<Input, S, Nodes, Facts, "saved">, Input>,
    options: RemoteStartOptions<Seed>,
  ): Promise<RemoteRun<RemoteResult<S, Nodes, Facts>>>;
  /** Runs the graph, and gives its chunks as they come. Leaving the loop early cancels the run. */
  stream<const Input extends S["input"] | Literal, Mode extends StreamMode = "updates", Deep extends boolean = false>(
    input: Guard<InputProblem<Input, S, Nodes, Facts, "saved">, Input>,
    options: RemoteRunOptions<Seed> & StreamOptions<Mode, Deep>,
  ): AsyncIterableIterator<NoInfer<ChunkOf<Mode, S, Nodes, Facts, Deep>> | PausedChunk<Nodes, InterruptOf<Facts>>>;
  /** Puts mail in a thread's inbox, and has a worker wake the run that waits for it. */
  readonly deliver: Deliver<GraphMail<S, Facts, "input">>;
  /** Writes to a thread's state, and gives the new checkpoint. */
  updateState<const Update extends S["update"] | Literal>(
    thread: ThreadAddress,
    update: Guard<
      IsUninferred<Update> extends true ? never : StateUpdateProblem<"updateState writes", Update, S>,
      Update
    >,
    options?: RemoteUpdateOptions<Seed, Nodes | StartNode>,
  ): Promise<RemoteState<S, Nodes, Facts>>;
}

type EntrypointResult<Value, Ask> = Done<Value> | Paused<undefined, string, Interrupt<string, Ask>>;
type RemoteEntrypointInput<Given, Answer> = EntrypointInput<Given, Answer, undefined, "saved", string, never>;

/** An entrypoint that workers run. */
export interface RemoteEntrypoint<Input, Value, Events, Ask, Answer, Seed, Inbox = Record<never, never>>
  extends RemoteCalls<EntrypointResult<Value, Ask>, EntrypointSnapshot<Value, Ask, Inbox>, Seed> {
  /** Runs it until it is done or paused. The input is the function's, a `Command`, or `null` to carry on. */
  invoke<Given extends Input | AnyCommand | null>(
    input: RemoteEntrypointInput<Given, Answer>,
    options: RemoteRunOptions<Seed>,
  ): Promise<EntrypointResult<Value, Ask>>;
  /** Queues a run on its thread, and does not wait for it. */
  start<Given extends Input | AnyCommand | null>(
    input: RemoteEntrypointInput<Given, Answer>,
    options: RemoteStartOptions<Seed>,
  ): Promise<RemoteRun<EntrypointResult<Value, Ask>>>;
  /** Runs it, and gives its chunks as they come. Leaving the loop early cancels the run. */
  stream<Given extends Input | AnyCommand | null, Mode extends StreamMode = "updates">(
    input: RemoteEntrypointInput<Given, Answer>,
    options: RemoteRunOptions<Seed> & StreamOptions<Mode, boolean>,
  ): AsyncIterableIterator<
    NoInfer<EntrypointChunk<Mode, Value, Events, Ask>> | PausedChunk<string, Interrupt<string, Ask>>
  >;
  /** Puts mail in a thread's inbox, and has a worker wake the run that waits for it. */
  readonly deliver: Deliver<NamedMail<InboxData<Inbox, "input">>>;
  /** Replaces a thread's last result, and with it the next turn's `previous`. */
  updateState(thread: ThreadAddress, previous: unknown): Promise<EntrypointSnapshot<Value, Ask, Inbox>>;
}

/** The client of a graph of unknown type. */
export interface UntypedRemoteGraph<Seed = unknown> extends RemoteCalls<Done | Paused, Snapshot, Seed> {
  /** Runs the graph until it is done or paused. */
  invoke(input: unknown, options: RemoteRunOptions<Seed>): Promise<Done | Paused>;
  /** Queues a run on its thread, and does not wait for it. */
  start(input: unknown, options: RemoteStartOptions<Seed>): Promise<RemoteRun<Done | Paused>>;
  /** Runs the graph, and gives its chunks as they come. */
  stream(
    input: unknown,
    options: RemoteRunOptions<Seed> & StreamOptions<StreamMode, boolean>,
  ): AsyncIterableIterator<EntrypointChunk<StreamMode, unknown, unknown, unknown> | PausedChunk>;
  /** Puts mail in a thread's inbox, and has a worker wake the run that waits for it. */
  deliver(mail: Mail, options: DeliverOptions): Promise<void>;
  /** Writes to a thread's state, and gives the new checkpoint. */
  updateState(thread: ThreadAddress, update: unknown, options?: RemoteUpdateOptions<Seed>): Promise<Snapshot>;
}

/**
 * What `remoteGraph` gives for a graph's type.
 *
 * @example
 * let orders: RemoteGraph<typeof graph>;
 */
export type RemoteGraph<Graph extends AnyGraph = AnyGraph, Seed = unknown> = Graph extends { "~graph": unknown }
  ? Graph extends CompiledGraph<infer S, infer Nodes, infer Facts, infer _Kept>
    ? RemoteStateGraph<S, Nodes, Facts, Seed>
    : never
  : Graph extends Entrypoint<
        infer Input,
        infer Value,
        infer _Needed,
        infer Events,
        infer Ask,
        infer Answer,
        infer _Kept,
        infer Inbox
      >
    ? RemoteEntrypoint<Input, Value, Events, Ask, Answer, Seed, Inbox>
    : UntypedRemoteGraph<Seed>;
