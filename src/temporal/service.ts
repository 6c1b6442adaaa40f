import { setTimeout as sleep } from "node:timers/promises";
import {
  ApplicationFailure,
  CancelledFailure,
  type Client,
  isGrpcServiceError,
  WorkflowExecutionAlreadyStartedError,
  WorkflowFailedError,
  WorkflowNotFoundError,
} from "@temporalio/client";
import { AbortError, GraphError, getMessage } from "../core/errors.js";
import { noop } from "../core/promise.js";
import type { Call, Outcome, Parcel } from "./protocol.js";

/** Temporal serves lower numbers first. Work that a run waits for goes before new runs. */
const PRIORITY = { update: 1, task: 2, run: 3 };
/** gRPC's CANCELLED, UNKNOWN, DEADLINE_EXCEEDED, RESOURCE_EXHAUSTED, ABORTED, INTERNAL and UNAVAILABLE. */
const PASSING = [1, 2, 4, 8, 10, 13, 14];
/** A worker polls anew every minute, and the server remembers one for five. */
const POLLER_MS = 75_000;
/** The history of a workflow that no worker has taken: its start, and its first task. */
const UNSEEN_EVENTS = 2;
const RECHECK_MS = 5_000;
const REQUEST_MS = 5_000;
const [PAUSE_MS, MAX_PAUSE_MS] = [200, 2_000];

/** A frozen worker still takes workflow tasks, which then come free this soon. */
export const WORKFLOW_TASK_TIMEOUT = "3s";

/** How long to wait for what is missing, before that is an error. */
export interface Patience {
  readonly waitForWorkerMs: number;
  readonly waitForServerMs: number;
}

/** The Temporal service, as clients and workers use it: it outlasts a restart, and its errors are the library's. */
export class Service {
  private readonly staffed = new Map<string, Promise<void>>();

  constructor(
    readonly client: Client,
    private readonly patience: Patience,
  ) {}

  /** Starts a call, unless one with this id has been started before. Tells whether it is new. */
  async start(id: string, taskQueue: string, call: Call): Promise<boolean> {
    const start = async (): Promise<boolean> => {
      try {
        await this.client.workflow.start("stepgraphCall", {
          workflowId: id,
          taskQueue,
          args: [call],
          workflowIdReusePolicy: "REJECT_DUPLICATE",
          workflowTaskTimeout: WORKFLOW_TASK_TIMEOUT,
          priority: { priorityKey: PRIORITY[call.kind] },
        });
        return true;
      } catch (error) {
        if (error instanceof WorkflowExecutionAlreadyStartedError) return false;
        throw error;
      }
    };
    return this.request(start, id);
  }

  /** Waits for a call to end. Throws if it was cancelled, or no worker brought it to an end. */
  outcome(id: string): Promise<Outcome> {
    const outcome = async (): Promise<Outcome> => {
      try {
        return { parcel: await this.client.workflow.getHandle(id).result() };
      } catch (error) {
        if (error instanceof WorkflowFailedError) return outcomeOf(id, error);
        throw error;
      }
    };
    return this.persist(outcome, id);
  }

  /** The same, but a call is withdrawn if its queue's workers turn out to have gone before any of them saw it. */
  outcomeOn(taskQueue: string, id: string): Promise<Outcome> {
    const { waitForWorkerMs } = this.patience;
    if (waitForWorkerMs === Infinity) return this.outcome(id);
    const ended = new AbortController();
    const handle = this.client.workflow.getHandle(id);
    const unseen = async () => (await this.request(() => handle.describe(), id)).historyLength <= UNSEEN_EVENTS;
    let missing: unknown;
    const watch = async (): Promise<void> => {
      while (!missing) {
        await sleep(Math.min(waitForWorkerMs + RECHECK_MS, POLLER_MS), undefined, { signal: ended.signal, ref: false });
        if (!(await unseen())) return;
        const error = await this.expectWorker(taskQueue).catch((thrown: GraphError) => thrown);
        if (error?.code === "NO_WORKER" && (await unseen())) missing = error;
      }
      await this.request(() => handle.terminate("No worker polls its task queue."), id);
    };
    watch().catch(noop);
    return this.outcome(id)
      .catch((error) => Promise.reject(missing ?? error))
      .finally(() => ended.abort());
  }

  /** Asks a call to stop. One that has ended stays as it is. */
  async cancel(id: string): Promise<void> {
    await this.request(() => this.client.workflow.getHandle(id).cancel(), id);
  }

  /** Throws unless a worker polls this queue, or begins to soon. */
  expectWorker(taskQueue: string): Promise<void> {
    if (this.patience.waitForWorkerMs === Infinity) return Promise.resolve();
    const known = this.staffed.get(taskQueue);
    if (known) return known;
    const [found, forget] = [this.findWorker(taskQueue), () => this.staffed.delete(taskQueue)];
    found.then(() => setTimeout(forget, RECHECK_MS).unref(), forget);
    this.staffed.set(taskQueue, found);
    return found;
  }

  /** Makes a request that is safe to repeat, until the server answers it or has been away for too long. */
  async persist<T>(send: () => Promise<T>, id?: string): Promise<T> {
    for (let pause = PAUSE_MS; ; pause = Math.min(pause * 2, MAX_PAUSE_MS)) {
      try {
        return await send();
      } catch (error) {
        if (!PASSING.includes(statusOf(error))) throw refusal(error, id);
        await this.awaitServer(pause, id);
      }
    }
  }

  /** Gives up on a request after this long. */
  within<T>(ms: number, send: () => Promise<T>): Promise<T> {
    return this.client.connection.withDeadline(Date.now() + ms, send);
  }

  private request<T>(send: () => Promise<T>, id?: string): Promise<T> {
    return this.persist(() => this.within(REQUEST_MS, send), id);
  }

  private async awaitServer(pause: number, id: string | undefined): Promise<void> {
    for (const until = Date.now() + this.patience.waitForServerMs; ; ) {
      await sleep(pause * (0.5 + Math.random()));
      try {
        return void (await this.within(REQUEST_MS, () => this.client.workflowService.getSystemInfo({})));
      } catch (cause) {
        if (!PASSING.includes(statusOf(cause))) throw refusal(cause, id);
        if (Date.now() < until) continue;
        const hope = id ? ` If run '${id}' has started, it goes on, and result(runId) collects it.` : "";
        const message = `The Temporal server has not answered for ${this.patience.waitForServerMs} ms.${hope}`;
        throw new GraphError("SERVER_UNREACHABLE", message, { cause });
      }
    }
  }

  private async findWorker(name: string): Promise<void> {
    const { namespace } = this.client.options;
    // By default this lists the pollers for workflow tasks, which go on when all of a worker's slots are taken.
    const describe = () => this.client.workflowService.describeTaskQueue({ namespace, taskQueue: { name } });
    for (const until = Date.now() + this.patience.waitForWorkerMs; ; await sleep(PAUSE_MS)) {
      const { pollers } = await this.request(describe);
      if (pollers.some(({ lastAccessTime }) => Number(lastAccessTime?.seconds) * 1000 > Date.now() - POLLER_MS)) return;
      if (Date.now() < until) continue;
      const fix = "Start one with createWorker({ graphs, taskQueue }) and run(), or raise waitForWorkerMs.";
      throw new GraphError("NO_WORKER", `No worker polls task queue '${name}' in namespace '${namespace}'. ${fix}`);
    }
  }
}

/** The gRPC status behind an error, or 0 if there is none. */
export function statusOf(error: unknown): number {
  if (isGrpcServiceError(error)) return error.code;
  return error instanceof Error && !(error instanceof GraphError) ? statusOf(error.cause) : 0;
}

/** The error for a first connection that fails. */
export function unreachable(address: string | undefined, cause: unknown): GraphError {
  const problem = `Cannot connect to the Temporal server at ${address ?? "localhost:7233"}: ${getMessage(cause)}.`;
  const fix = "Check address, tls and apiKey, or start one with: temporal server start-dev";
  return new GraphError("SERVER_UNREACHABLE", `${problem} ${fix}`, { cause });
}

function outcomeOf(id: string, { cause }: WorkflowFailedError): Outcome {
  if (cause instanceof ApplicationFailure && cause.details?.length)
    return { parcel: cause.details[0] as Parcel, failure: { code: cause.type!, message: cause.message } };
  if (cause instanceof CancelledFailure) throw new AbortError(new Error("it was cancelled"));
  const problem = `Temporal gave up on '${id}': ${getMessage(cause?.cause ?? cause)}.`;
  throw new GraphError("TEMPORAL_FAILED", `${problem} Its thread keeps what had finished, and null carries on.`, {
    cause,
  });
}

function refusal(cause: unknown, id: string | undefined): GraphError {
  if (cause instanceof GraphError) return cause;
  if (cause instanceof WorkflowNotFoundError) {
    const message = `Temporal knows no run '${id}'. It forgets a run once the namespace's retention period has passed.`;
    return new GraphError("UNKNOWN_RUN", message, { cause });
  }
  const why = getMessage((cause as Error).cause ?? cause);
  return new GraphError("TEMPORAL_FAILED", `A request to Temporal failed: ${why}`, { cause });
}
