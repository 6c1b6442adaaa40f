import { Client, Connection } from "@temporalio/client";
import type { AnyGraph } from "../../types/api/compiled.js";
import type { RunResult, Snapshot } from "../../types/api/results.js";
import type { HistoryQuery, ThreadAddress } from "../../types/api/run-options.js";
import type { DeliverOptions, Mail, WaitAddress } from "../../types/api/waits.js";
import { CancellationToken, delay, linkSignal, raceCancellation } from "../core/cancellation.js";
import { AbortError, checkChoice, checkOption } from "../core/errors.js";
import { createId } from "../core/ids.js";
import { markHandled, noop } from "../core/promise.js";
import { type AnyChunk, Serializer, STREAM_MODES } from "../integration/index.js";
import * as config from "./options.js";
import { loadPayload, storePayload, unwrapResult } from "./payload.js";
import type { ActivityResult, PayloadRef, RunArgs, StreamArgs, WorkflowInput } from "./protocol.js";
import { WorkerRpc } from "./rpc-client.js";
import { createConnectionError, TemporalService } from "./service.js";
import { tailLog } from "./tail.js";
import { ThreadClient } from "./thread-client.js";
import { isQueuedRun, ThreadService } from "./thread-service.js";
import type {
  RemoteGraph,
  RemoteGraphOptions,
  RemoteRun,
  RemoteRunOptions,
  RemoteStartOptions,
  RemoteUpdateOptions,
} from "./types.js";

/** How long a caller waits for a cancelled run to stop, or for scratch to go. There may be no worker to do either. */
const CLEANUP_MS = 5_000;

type RemoteStreamOptions = RemoteRunOptions & { streamMode?: string | readonly string[]; subgraphs?: boolean };
type StateQuery = HistoryQuery & ThreadAddress & { readonly path?: readonly string[] };
/** A workflow whose caller waits for it. */
type PendingWorkflow = { readonly id: string; readonly hasScratch: boolean; readonly result: Promise<ActivityResult> };

/**
 * Connects to the graph that workers serve under this name. Import the graph with `import type`: the client needs
 * neither its code nor its database.
 *
 * @typeParam Seed - what callers pass as `contextSeed`
 * @example
 * const orders = await remoteGraph<typeof graph>("orders", { address: "localhost:7233", taskQueue: "graphs" });
 * const run = await orders.invoke({ items }, { threadId: "order-17" });
 */
export async function remoteGraph<Graph extends AnyGraph = AnyGraph, Seed = unknown>(
  name: string,
  options: RemoteGraphOptions,
): Promise<RemoteGraph<Graph, Seed>> {
  const { taskQueue, connection: given, namespace = "default", dataConverter, codecs, errors, ...rest } = options ?? {};
  const { waitForWorkerMs = config.WAIT_FOR_WORKER_MS, waitForServerMs = 60_000, ...connecting } = rest;
  checkOption("The graph's name", name ?? null, typeof name === "string", "its key in the workers' graphs");
  config.checkNames("remoteGraph", options, config.CLIENT_OPTIONS);
  config.checkTemporalOptions({ taskQueue }, { waitForWorkerMs, waitForServerMs });
  // The service retries by itself, for as long as the options say, and gRPC must not leave minutes between two tries.
  const channelArgs = { "grpc.max_reconnect_backoff_ms": 2_000, ...connecting.channelArgs };
  const connection = given ?? Connection.lazy({ connectTimeout: "5s", interceptors: [], ...connecting, channelArgs });
  const close = async (): Promise<void> => (given ? undefined : connection.close());
  await connection.ensureConnected().catch(async (error) => {
    await close();
    throw createConnectionError(connection instanceof Connection ? connection.options.address : undefined, error);
  });
  const client = new Client({ connection, namespace, dataConverter: config.omitPayloadConverter(dataConverter) });
  const service = new TemporalService(client, { waitForWorkerMs, waitForServerMs });
  const remote: unknown = new RemoteGraphClient(service, taskQueue, name, new Serializer(codecs, errors), close);
  return remote as RemoteGraph<Graph, Seed>;
}

/** The run-time side of `RemoteGraph`. Its functions can be passed around on their own. */
class RemoteGraphClient {
  private readonly rpc: WorkerRpc;
  private readonly threads: ThreadClient;

  constructor(
    private readonly service: TemporalService,
    private readonly taskQueue: string,
    private readonly graph: string,
    private readonly serializer: Serializer,
    readonly close: () => Promise<void>,
  ) {
    this.rpc = new WorkerRpc(service, taskQueue, graph, serializer);
    this.threads = new ThreadClient(service, new ThreadService(service, taskQueue), this.rpc, graph, serializer);
  }

  readonly invoke = async (input: unknown, options: RemoteRunOptions): Promise<RunResult> =>
    this.execute("run", config.toRunArgs("invoke", input, options), options.signal);

  readonly start = async (
    input: unknown,
    given: RemoteStartOptions & RemoteRunOptions,
  ): Promise<RemoteRun<RunResult>> => {
    const { at, ...options } = given ?? {};
    checkOption("start's signal", options.signal, false, "left out. Use cancel(runId)");
    const args = config.toRunArgs("start", input, options, `${config.REMOTE_RUN_OPTIONS} at`);
    checkChoice("whenBusy", options.whenBusy, ["reject", "wait"]);
    const isQueued = options.whenBusy !== "reject";
    checkOption("at", at, isQueued, 'left out with whenBusy: "reject", which does not queue the run');
    const runId = isQueued ? await this.threads.start({ ...args, at }) : createWorkflowId();
    if (!isQueued) await this.submit(runId, "run", args, new CancellationToken());
    return { runId, threadId: options.threadId, result: () => this.result(runId), cancel: () => this.cancel(runId) };
  };

  readonly result = async (runId: string): Promise<RunResult> =>
    isQueuedRun(runId) ? this.threads.result(runId) : this.unwrap(await this.service.awaitResult(runId));

  readonly cancel = async (runId: string): Promise<void> => {
    if (!isQueuedRun(runId)) await this.service.cancel(runId);
    else if (!(await this.threads.cancel(runId))) return;
    await awaitCleanup(this.result(runId));
  };

  readonly deliver = (mail: Mail, options: DeliverOptions): Promise<void> => this.threads.deliver(mail, options);

  readonly endWait = (address: WaitAddress): Promise<Snapshot> => this.threads.endWait(address);

  readonly stream = (input: unknown, options: RemoteStreamOptions): AsyncIterableIterator<AnyChunk> => {
    const cancel = new CancellationToken();
    const chunks = this.readChunks(input, options, cancel);
    const leave = chunks.return.bind(chunks);
    // A generator queues `return` behind a pending `next`, so that wait has to be cancelled first.
    chunks.return = (value) => {
      cancel.cancel(new AbortError(new Error("its stream was closed")));
      return leave(value);
    };
    return chunks;
  };

  readonly updateState = async (address: StateQuery, update: unknown, given?: RemoteUpdateOptions) => {
    config.checkNames("updateState", address, `${config.REMOTE_RUN_OPTIONS} path`);
    const { threadId, checkpointId, path } = address;
    const args = config.toRunArgs("updateState", update, { ...given, threadId }, `${config.UPDATE_OPTIONS} threadId`);
    const options = { ...args.options, checkpointId, path };
    return this.execute<Snapshot>("update", { ...args, options });
  };

  readonly updateSubgraphState = this.updateState;

  // The options of a run may serve as its thread's address.
  readonly getState = async ({ threadId, checkpointId, path, ...rest }: StateQuery): Promise<Snapshot | undefined> => {
    config.checkNames("getState", rest, `${config.REMOTE_RUN_OPTIONS} path`);
    return (await this.readStates("getState", { threadId, checkpointId, path }))[0];
  };

  readonly getStateHistory = (query: StateQuery): AsyncIterable<Snapshot> => this.readHistory(query);

  private async *readHistory({ threadId, path, limit = Infinity, before, ...rest }: StateQuery) {
    config.checkNames(
      "getStateHistory",
      rest,
      `limit before path ${config.REMOTE_RUN_OPTIONS.replace("checkpointId ", "")}`,
    );
    do {
      const page = await this.readStates("getStateHistory", { threadId, path, limit, before });
      yield* page;
      limit -= page.length;
      before = page.at(-1)?.checkpointId;
    } while (limit > 0 && before !== undefined);
  }

  private async readStates(op: "getState" | "getStateHistory", given: object): Promise<Snapshot[]> {
    const [workflowId, query] = [createWorkflowId(), this.serializer.encode(given, "the query")];
    const ref = await this.rpc.send<PayloadRef>({ op, workflowId, query });
    const lines = (await loadPayload(this.rpc, ref)).split("\n");
    if (typeof ref !== "string") await this.rpc.clear(workflowId).catch(noop);
    return lines.slice(0, -1).map((line) => this.serializer.decode(line));
  }

  private async execute<T>(kind: WorkflowInput["kind"], args: RunArgs, signal?: AbortSignal): Promise<T> {
    const cancel = new CancellationToken();
    const unlink = signal && linkSignal(signal, cancel);
    const started = this.startAndWatch(createWorkflowId(), kind, args, cancel);
    return started.then((workflow) => this.collect<T>(workflow, cancel)).finally(unlink);
  }

  private async *readChunks(input: unknown, options: RemoteStreamOptions, cancel: CancellationToken) {
    const { streamMode = "updates", subgraphs = false, ...rest } = options ?? {};
    const id = createWorkflowId();
    const stream: StreamArgs = { log: `${id}/chunks`, modes: [streamMode].flat(), subgraphs };
    for (const mode of stream.modes) checkChoice("streamMode", mode, STREAM_MODES);
    const args = {
      ...config.toRunArgs("stream", input, rest, `${config.REMOTE_RUN_OPTIONS} streamMode subgraphs`),
      stream,
    };
    const unlink = options.signal && linkSignal(options.signal, cancel);
    let workflow: PendingWorkflow | undefined;
    try {
      workflow = await this.startAndWatch(id, "run", args, cancel);
      for await (const line of tailLog(this.rpc, stream.log, workflow.result, cancel))
        yield this.serializer.decode<AnyChunk>(line);
      const collecting = this.collect<RunResult>(workflow, cancel);
      workflow = undefined;
      const result = await collecting;
      const { status, values, ...data } = result;
      if (status === "paused") yield { type: "paused", data, path: [] } as const;
      return result;
    } finally {
      unlink?.();
      if (workflow && cancel.reason) await this.collect(workflow, cancel).catch(noop);
    }
  }

  private async startAndWatch(id: string, kind: WorkflowInput["kind"], args: RunArgs, cancel: CancellationToken) {
    const ref = await this.submit(id, kind, args, cancel);
    const result = markHandled(this.service.awaitResultOn(this.taskQueue, id));
    cancel.onCancel(() => this.service.cancel(id).catch(noop));
    return { id, hasScratch: typeof ref !== "string" || args.stream !== undefined, result };
  }

  private async submit(id: string, kind: WorkflowInput["kind"], args: RunArgs, cancel: CancellationToken) {
    const text = this.serializer.encode(args, "call");
    const stored = this.service.requireWorker(this.taskQueue).then(() => storePayload(this.rpc, id, text));
    const ref = await raceCancellation(stored, cancel);
    await this.service.start(id, this.taskQueue, { kind, graph: this.graph, order: ref });
    return ref;
  }

  /** Waits for the result, and removes the workflow's scratch, since nobody else knows its id. */
  private async collect<T>({ id, hasScratch, result }: PendingWorkflow, cancel: CancellationToken): Promise<T> {
    const clear = (): Promise<void> => this.rpc.clear(id);
    const ended = await raceCancellation(result, cancel).catch(async (error) => {
      if (cancel.reason) await awaitCleanup(result.catch(noop).then(hasScratch ? clear : noop));
      throw error;
    });
    return this.unwrap<T>(ended).finally(
      () => (hasScratch || typeof ended.parcel !== "string") && awaitCleanup(clear()),
    );
  }

  private unwrap<T>(result: ActivityResult): Promise<T> {
    return unwrapResult(this.rpc, this.serializer, result);
  }
}

function createWorkflowId(): string {
  return `stepgraph-${createId()}`;
}

function awaitCleanup(cleanup: Promise<unknown>): Promise<void> {
  return delay(CLEANUP_MS, new CancellationToken(), cleanup.catch(noop));
}
