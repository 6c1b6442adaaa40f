import type { ChannelKind } from "../../types/api/channel.js";
import type { GraphDescription, JsonSchema } from "../../types/api/description.js";
import type { Hooks } from "../../types/api/hooks.js";
import type { RunResult, Snapshot } from "../../types/api/results.js";
import type { HistoryQuery } from "../../types/api/run-options.js";
import type { Store } from "../../types/api/store.js";
import type { DeliverOptions, Mail } from "../../types/api/waits.js";
import type { BaseChannel } from "../channels/base.js";
import { omitUntracked } from "../channels/keys.js";
import type { Json } from "../core/json.js";
import type { MaybePromise } from "../core/promise.js";
import type { AnyRunOptions, AnyStreamOptions } from "../core/run-options.js";
import type { Schema } from "../core/schema.js";
import type { Checkpointer, CheckpointerOptions } from "../durable/checkpointer.js";
import type { ValueCodec } from "../durable/codec/value-codec.js";
import { CheckpointReader } from "../durable/thread/checkpoint-reader.js";
import { findSubgraph } from "../durable/thread/find-subgraph.js";
import type { ForeignFrame } from "../durable/thread/import-frame.js";
import { type PortableTask, runPortableTask, type TaskHost } from "../durable/thread/portable-task.js";
import type { Address, AnyEditOptions, ImportTarget } from "../durable/thread/threads.js";
import { ThreadClaim } from "../durable/waiting/claim.js";
import { type DueTime, findDueTime, readSeed } from "../durable/waiting/due.js";
import type { MessageDraft } from "../durable/waiting/post.js";
import { checkInput, draftStart, type StartRequest, type StoredRun } from "../durable/waiting/run-requests.js";
import { readRunResult } from "../durable/waiting/run-result.js";
import type { Program } from "../engine/program.js";
import type { RunExtensions, RunOpener } from "../engine/request.js";
import { isContinuation } from "../engine/start.js";
import { Compiled, findCheckpointer, requireThreads } from "../graph/compiled.js";
import { invoke, stream } from "../graph/invoke.js";
import { describeKeys } from "../graph/json-schema.js";
import type { RunStream } from "../graph/run-stream.js";

/** One key of a graph's state. */
export interface KeyInfo {
  readonly name: string;
  readonly kind: ChannelKind;
  /** The channel as it was declared. */
  readonly channel: BaseChannel;
  readonly schema: Schema | undefined;
  readonly output: boolean;
}

/** What a host adds to a run. */
export interface HostExtensions extends RunExtensions {
  /** Opens the run on a thread that a runner has claimed. */
  readonly claim?: RunOpener | undefined;
}

/** A compiled graph or an entrypoint, as a server, a worker or a tool sees it. Its runs never join the calling node. */
export class HostedGraph {
  readonly #program: Program;

  private constructor(program: Program) {
    this.#program = program;
  }

  /** Gives nothing for a value that is no compiled graph. */
  static from(graph: unknown): HostedGraph | undefined {
    const program: Program | undefined = Object(graph)["~program"];
    return program && new HostedGraph(program);
  }

  /** The graph, with the same calls that its user has. */
  get graph(): Compiled {
    return new Compiled(this.#program);
  }

  get name(): string | undefined {
    return this.#program.name;
  }

  get isEntrypoint(): boolean {
    return !this.#program.io.showsKeys;
  }

  get checkpointer(): Checkpointer | undefined {
    return findCheckpointer(this.#program);
  }

  /** The options with which another checkpointer stores the same classes as this graph's. */
  get checkpointerOptions(): CheckpointerOptions {
    const threads = this.checkpointer?.["~graphs"];
    return { codecs: threads?.manager.codecs, errors: threads?.errorClasses };
  }

  get keys(): ReadonlyMap<string, KeyInfo> {
    return this.#program.keys;
  }

  /** The name under which runners find its threads. */
  get queueName(): string | undefined {
    return this.#program.queueName ?? this.#program.name;
  }

  get leaseMs(): number | undefined {
    return this.#program.leaseMs;
  }

  /** The schemas of its mail, by name. */
  get inbox(): ReadonlyMap<string, Schema> {
    return this.#program.inbox;
  }

  get store(): Store | undefined {
    return this.#program.store;
  }

  get contextSchema(): Schema | undefined {
    return this.#program.context;
  }

  get description(): GraphDescription {
    return this.#program.description;
  }

  /** The schema that parses each key of the input, if it has one. An entrypoint's input is the one key `input`. */
  get inputSchemas(): ReadonlyMap<string, Schema | undefined> {
    const { inputs } = this.#program;
    if (this.isEntrypoint) return new Map([["input", Object(inputs.get("input")?.schema).inner]]);
    return new Map(Array.from(inputs, ([name, { schema }]) => [name, schema]));
  }

  /** The schema of the answers to a node's questions. */
  findAnswerSchema(node: string): Schema | undefined {
    return this.#program.nodes.get(node)?.answer;
  }

  /** The `input` option of a node. */
  findInputSchema(node: string): Schema | undefined {
    return this.#program.nodes.get(node)?.input;
  }

  /** Its subgraph at the end of these nodes. One that a node's code invokes cannot be found. */
  findSubgraph(path: readonly string[]): HostedGraph | undefined {
    const program = findSubgraph(this.#program, path);
    return program && new HostedGraph(program);
  }

  describeKeys(part: "input" | "output" | "state"): JsonSchema {
    return describeKeys(this.#program, part);
  }

  /** A state or an update without its untracked keys, which must not leave the process. */
  omitUntracked(values: unknown): unknown {
    return this.isEntrypoint ? values : omitUntracked(this.#program, values);
  }

  /** The same graph with another name, checkpointer or lease, or with hooks around its own. */
  with({
    hooks = [],
    ...changes
  }: {
    name?: string;
    queueName?: string;
    checkpointer?: Checkpointer;
    leaseMs?: number;
    hooks?: readonly Hooks[];
  }): HostedGraph {
    return new HostedGraph({ ...this.#program, ...changes, hooks: [...hooks, ...this.#program.hooks] });
  }

  invoke(input: unknown, options: AnyRunOptions, extensions?: HostExtensions): Promise<RunResult> {
    return invoke(
      { ...extensions, program: this.#program, input, options },
      extensions?.claim ?? this.checkpointer?.["~graphs"],
    );
  }

  stream(input: unknown, options: AnyStreamOptions, extensions?: HostExtensions): RunStream {
    return stream(
      { ...extensions, program: this.#program, input, options },
      extensions?.claim ?? this.checkpointer?.["~graphs"],
    );
  }

  /** Whether an input carries on with a thread, where any other starts a turn. */
  isContinuation(input: unknown): boolean {
    return isContinuation(this.#program, input);
  }

  /** Refuses input that would not do for a new thread, or without `isFirst` for any thread. */
  checkInput(input: unknown, isFirst = true): MaybePromise<unknown> {
    return checkInput(this.#program, input, isFirst);
  }

  /** Checks a run and stores it, unless its id is taken. Gives its message. */
  async enqueue(
    request: Omit<StartRequest, "runId"> & { readonly runId: MaybePromise<string> },
  ): Promise<MessageDraft> {
    const threads = requireThreads(this.#program);
    return threads.poster.post(request.threadId, "A runner", async () =>
      draftStart(threads, this.#program, { ...request, runId: await request.runId }),
    );
  }

  /** The graph's `deliver`, for mail that may have been on its way since `sentAt`. */
  deliver(mail: Mail, options: DeliverOptions, sentAt?: number): Promise<void> {
    return requireThreads(this.#program).poster.deliver(this.#program, mail, options, sentAt);
  }

  /** When a thread is next due, if it ever is. It takes no lease. */
  findDueTime(threadId: string): Promise<DueTime | undefined> {
    return findDueTime(requireThreads(this.#program), threadId);
  }

  /** The `contextSeed` of a thread's latest turn, or of the turn that has this checkpoint. */
  readSeed(threadId: string, checkpointId?: string): Promise<unknown> {
    return readSeed(requireThreads(this.#program), threadId, checkpointId);
  }

  /** Takes a thread's lease, for a runner. See {@link ThreadClaim.take}. */
  claim(threadId: string, retry?: Parameters<typeof ThreadClaim.take>[3]): Promise<ThreadClaim> {
    return ThreadClaim.take(requireThreads(this.#program), threadId, this.#program.leaseMs, retry);
  }

  /** The result of a queued run that is done or paused. It gives nothing if that run is due to go on. */
  readResult(run: StoredRun): Promise<RunResult | undefined> {
    return readRunResult(requireThreads(this.#program), this.#program, run);
  }

  getState(address: Address): Promise<Snapshot | undefined> {
    return this.graph.getState(address);
  }

  getStateHistory(query: HistoryQuery): AsyncIterable<Snapshot> {
    return this.graph.getStateHistory(query);
  }

  /** Converts values to and from their stored form. */
  createCodec(threadId: string): ValueCodec {
    return requireThreads(this.#program).createCodec(threadId);
  }

  createCheckpointReader(threadId: string): CheckpointReader {
    return new CheckpointReader(requireThreads(this.#program).manager, threadId);
  }

  async updateState(
    address: Address,
    update: unknown,
    options?: AnyEditOptions,
    extensions?: RunExtensions,
  ): Promise<Snapshot> {
    return requireThreads(this.#program).updateState(this.#program, address, update, options, extensions);
  }

  /** Saves a frame that another engine has come to. */
  importThread(frame: ForeignFrame, target: ImportTarget): Promise<void> {
    return requireThreads(this.#program).importThread(this.#program, frame, target);
  }

  /** Runs the node of a task that `exportTask` has described in another process. */
  runTask<Stored extends Json>(task: PortableTask, host: TaskHost<Stored>): Promise<Stored> {
    return runPortableTask(this.#program, requireThreads(this.#program), task, host);
  }
}
