import { setTimeout as sleep } from "node:timers/promises";
import {
  ApplicationFailure,
  CancelledFailure,
  type Client,
  isGrpcServiceError,
  TimeoutFailure,
  WorkflowExecutionAlreadyStartedError,
  type WorkflowExecutionDescription,
  WorkflowFailedError,
  WorkflowNotFoundError,
  type WorkflowStartOptions,
} from "@temporalio/client";
import { AbortError, addDocsLink, GraphError, getMessage } from "../core/errors.js";
import { createId } from "../core/ids.js";
import { noop } from "../core/promise.js";
import { isInstance } from "../core/realm.js";
import type { ActivityResult, PayloadRef, RpcRequest, RpcResult, WorkflowInput } from "./protocol.js";

/** Temporal serves lower numbers first. Work that a run waits for goes before new runs. */
const PRIORITY = { rpc: 1, update: 1, task: 2, run: 3 };
/** gRPC's CANCELLED, UNKNOWN, DEADLINE_EXCEEDED, RESOURCE_EXHAUSTED, ABORTED, INTERNAL and UNAVAILABLE. */
const TRANSIENT_STATUSES = [1, 2, 4, 8, 10, 13, 14];
/** A worker polls anew every minute, and the server remembers one for five. */
const POLLER_MS = 75_000;
/** The history of a workflow that no worker has taken: its start, and its first task. */
const UNSEEN_EVENTS = 2;
const RECHECK_MS = 5_000;
const REQUEST_MS = 5_000;
/** An RPC's workflow ends after this long, and is tried this often. */
const [RPC_TIMEOUT_MS, RPC_ATTEMPTS] = [30_000, 3];
const [PAUSE_MS, MAX_PAUSE_MS] = [200, 2_000];
/** A frozen worker still takes workflow tasks, which then come free this soon. */
export const WORKFLOW_TASK_TIMEOUT = "3s";
/** The options of a workflow whose id is used only once. */
export const ONCE = { workflowIdReusePolicy: "REJECT_DUPLICATE", workflowTaskTimeout: WORKFLOW_TASK_TIMEOUT } as const;

/** Wraps Temporal's client: requests are retried while the server restarts, and errors become `GraphError`s. */
export class TemporalService {
  private readonly workerChecks = new Map<string, Promise<void>>();

  constructor(
    readonly client: Client,
    private readonly limits: { readonly waitForWorkerMs: number; readonly waitForServerMs: number },
  ) {}

  /** Starts a `stepgraphCall`, unless one with this id has been started before. Returns whether it is new. */
  start(id: string, taskQueue: string, input: WorkflowInput): Promise<boolean> {
    const options = { taskQueue, args: [input], priority: { priorityKey: PRIORITY[input.kind] } };
    return this.startOnce("stepgraphCall", { workflowId: id, ...options });
  }

  /** Waits for a `stepgraphCall` to end. Throws if it was cancelled, or no worker brought it to an end. */
  awaitResult(id: string): Promise<ActivityResult> {
    return this.awaitWorkflow<PayloadRef>(id).then((end) =>
      end instanceof WorkflowFailedError ? toFailedResult(id, end) : { parcel: end },
    );
  }

  /** Starts a workflow, unless one with this id has been started before. Returns whether it is new. */
  startOnce(type: string, given: WorkflowStartOptions): Promise<boolean> {
    const options = { ...given, ...ONCE };
    const send = () => this.client.workflow.start(type, options).then(() => true, ignoreDuplicate);
    return this.request(send, given.workflowId);
  }

  /** Runs a `stepgraphRpc` workflow, and returns its id and results. */
  async executeRpc(taskQueue: string, request: RpcRequest): Promise<[id: string, results: RpcResult[]]> {
    const options = { taskQueue, args: [request], workflowExecutionTimeout: RPC_TIMEOUT_MS };
    for (let attempt = 0; attempt < RPC_ATTEMPTS; attempt++) {
      const workflowId = `stepgraph-rpc-${createId()}`;
      await this.requireWorker(taskQueue);
      await this.startOnce("stepgraphRpc", { workflowId, priority: { priorityKey: PRIORITY.rpc }, ...options });
      const end = await this.awaitWorkflow<RpcResult[]>(workflowId);
      if (!(end instanceof WorkflowFailedError)) return [workflowId, end];
      if (!(end.cause instanceof TimeoutFailure)) throw toRequestError(end, workflowId);
    }
    throw new GraphError(
      "NO_WORKER",
      `No worker on task queue '${taskQueue}' answers. Start one, or restart those that hang.`,
    );
  }

  /** Asks Temporal to forget a workflow early. If it does not, the namespace's retention period applies. */
  deleteHistory(workflowId: string): Promise<unknown> {
    const target = { namespace: this.client.options.namespace, workflowExecution: { workflowId } };
    return this.withDeadline(REQUEST_MS, () => this.client.workflowService.deleteWorkflowExecution(target)).catch(noop);
  }

  /** `awaitResult`, but terminates the workflow if its queue's workers have gone before any of them saw it. */
  awaitResultOn(taskQueue: string, id: string): Promise<ActivityResult> {
    const { waitForWorkerMs } = this.limits;
    if (waitForWorkerMs === Infinity) return this.awaitResult(id);
    const ended = new AbortController();
    const handle = this.client.workflow.getHandle(id);
    const isUnseen = async () => (await this.request(() => handle.describe(), id)).historyLength <= UNSEEN_EVENTS;
    let missing: unknown;
    const watch = async (): Promise<void> => {
      while (!missing) {
        await sleep(Math.min(waitForWorkerMs + RECHECK_MS, POLLER_MS), undefined, { signal: ended.signal, ref: false });
        if (!(await isUnseen())) return;
        const error = await this.requireWorker(taskQueue).catch((thrown: GraphError) => thrown);
        if (error?.code === "NO_WORKER" && (await isUnseen())) missing = error;
      }
      await this.request(() => handle.terminate("No worker polls its task queue."), id);
    };
    watch().catch(noop);
    return this.awaitResult(id)
      .catch((error) => Promise.reject(missing ?? error))
      .finally(() => ended.abort());
  }

  /** Asks a workflow to stop. One that has ended stays as it is. */
  async cancel(id: string): Promise<void> {
    await this.request(() => this.client.workflow.getHandle(id).cancel(), id);
  }

  /** Whether a worker has polled this queue lately, and after this time. */
  async hasWorker(name: string, after = 0): Promise<boolean> {
    const since = Math.max(after, Date.now() - POLLER_MS);
    // By default this lists the pollers for workflow tasks, which go on when all of a worker's slots are taken.
    const target = { namespace: this.client.options.namespace, taskQueue: { name } };
    const { pollers } = await this.request(() => this.client.workflowService.describeTaskQueue(target));
    return pollers.some(({ lastAccessTime }) => Number(lastAccessTime?.seconds) * 1000 > since);
  }

  /** What Temporal knows of a workflow, if anything. */
  describe(id: string): Promise<WorkflowExecutionDescription | undefined> {
    return this.request(() => this.client.workflow.getHandle(id).describe().catch(ignoreUnknown), id);
  }

  /** Throws unless a worker polls this queue, or begins to soon. */
  requireWorker(taskQueue: string): Promise<void> {
    if (this.limits.waitForWorkerMs === Infinity) return Promise.resolve();
    const known = this.workerChecks.get(taskQueue);
    if (known) return known;
    const [found, forget] = [this.findWorker(taskQueue), () => this.workerChecks.delete(taskQueue)];
    found.then(() => setTimeout(forget, RECHECK_MS).unref(), forget);
    this.workerChecks.set(taskQueue, found);
    return found;
  }

  /** Makes a request that is safe to repeat, until the server answers it or has been away for too long. */
  async retry<T>(send: () => Promise<T>, id?: string): Promise<T> {
    for (let pause = PAUSE_MS; ; pause = Math.min(pause * 2, MAX_PAUSE_MS)) {
      try {
        return await send();
      } catch (error) {
        if (!TRANSIENT_STATUSES.includes(findGrpcStatus(error))) throw toRequestError(error, id);
        await this.awaitServer(pause, id);
      }
    }
  }

  /** Gives up on a request after this long. */
  withDeadline<T>(ms: number, send: () => Promise<T>): Promise<T> {
    return this.client.connection.withDeadline(Date.now() + ms, send);
  }

  private awaitWorkflow<T>(id: string): Promise<T | WorkflowFailedError> {
    const onError = (error: unknown) => (error instanceof WorkflowFailedError ? error : Promise.reject(error));
    return this.retry(() => this.client.workflow.getHandle(id).result().catch(onError), id);
  }

  /** {@link retry}, with a deadline for each try. */
  request<T>(send: () => Promise<T>, id?: string): Promise<T> {
    return this.retry(() => this.withDeadline(REQUEST_MS, send), id);
  }

  private async awaitServer(pause: number, id: string | undefined): Promise<void> {
    for (const until = Date.now() + this.limits.waitForServerMs; ; ) {
      await sleep(pause * (0.5 + Math.random()));
      try {
        return void (await this.withDeadline(REQUEST_MS, () => this.client.workflowService.getSystemInfo({})));
      } catch (cause) {
        if (!TRANSIENT_STATUSES.includes(findGrpcStatus(cause))) throw toRequestError(cause, id);
        if (Date.now() < until) continue;
        const advice = id ? ` If run '${id}' has started, it goes on, and result(runId) collects it.` : "";
        const message = `The Temporal server has not answered for ${this.limits.waitForServerMs} ms.${advice}`;
        throw new GraphError("SERVER_UNREACHABLE", message, { cause });
      }
    }
  }

  private async findWorker(name: string): Promise<void> {
    const { namespace } = this.client.options;
    for (const until = Date.now() + this.limits.waitForWorkerMs; ; await sleep(PAUSE_MS)) {
      if (await this.hasWorker(name)) return;
      if (Date.now() < until) continue;
      const fix = "Start one with createWorker({ graphs, taskQueue }) and run(), or raise waitForWorkerMs.";
      throw new GraphError("NO_WORKER", `No worker polls task queue '${name}' in namespace '${namespace}'. ${fix}`);
    }
  }
}

/** Whether an error is a `GraphError` with one of these codes. */
export function hasCode(error: unknown, ...codes: GraphError["code"][]): error is GraphError {
  return error instanceof GraphError && codes.includes(error.code);
}

/** Rethrows any error but that of a workflow id that is taken. */
export function ignoreDuplicate(error: unknown): false {
  if (error instanceof WorkflowExecutionAlreadyStartedError) return false;
  throw error;
}

/** Rethrows any error but that of a workflow that is not there. */
export function ignoreUnknown(error: unknown): undefined {
  if (!(error instanceof WorkflowNotFoundError)) throw error;
}

/** The gRPC status behind an error, or 0 if there is none. */
function findGrpcStatus(error: unknown): number {
  if (isGrpcServiceError(error)) return error.code;
  return isInstance(error, Error) && !(error instanceof GraphError) ? findGrpcStatus(error.cause) : 0;
}

/** The error for a first connection that fails. */
export function createConnectionError(address: string | undefined, cause: unknown): GraphError {
  const problem = `Cannot connect to the Temporal server at ${address ?? "localhost:7233"}: ${getMessage(cause)}.`;
  const fix = "Check address, tls and apiKey, or start one with: temporal server start-dev";
  return new GraphError("SERVER_UNREACHABLE", `${problem} ${fix}`, { cause });
}

function toFailedResult(id: string, { cause }: WorkflowFailedError): ActivityResult {
  if (cause instanceof ApplicationFailure && cause.details?.length)
    return {
      parcel: cause.details[0] as PayloadRef,
      failure: { code: cause.type ?? "Error", message: cause.message },
    };
  if (cause instanceof CancelledFailure) throw new AbortError(new Error("it was cancelled"));
  const problem = `Temporal gave up on '${id}': ${getMessage(cause?.cause ?? cause)}.`;
  const advice = "Its thread keeps what had finished, and null carries on.";
  throw new GraphError("TEMPORAL_FAILED", `${problem} ${advice}`, { cause });
}

function toRequestError(cause: unknown, id: string | undefined): GraphError {
  if (cause instanceof GraphError) return cause;
  if (cause instanceof WorkflowNotFoundError) {
    const message = `Temporal knows no run '${id}'. It forgets a run once the namespace's retention period has passed. Check the runId, or read its thread with getState().`;
    return new GraphError("UNKNOWN_RUN", message, { cause });
  }
  const why = getMessage((isInstance(cause, Error) && cause.cause) || cause);
  return new GraphError("TEMPORAL_FAILED", addDocsLink(`A request to Temporal failed: ${why}`, "TEMPORAL_FAILED"), {
    cause,
  });
}
