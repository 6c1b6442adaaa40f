// The calls of a client that go through a thread's workflow, and so keep their order and can wait for a worker.
import { setTimeout as sleep } from "node:timers/promises";
import type { RunResult, Snapshot } from "../../types/api/results.js";
import type { DeliverOptions, Mail, WaitAddress } from "../../types/api/waits.js";
import { CancellationToken, linkSignal } from "../core/cancellation.js";
import { checkOption } from "../core/errors.js";
import { createId } from "../core/ids.js";
import { noop } from "../core/promise.js";
import { checkRequestId, checkThreadId, parseTime, type Serializer } from "../integration/index.js";
import { createUnknownRunError } from "../runner/watcher.js";
import { checkNames } from "./options.js";
import { storePayload, unwrapResult } from "./payload.js";
import type { ActivityResult, ThreadRef, ThreadRequest } from "./protocol.js";
import type { RequestArgs } from "./requests.js";
import type { WorkerRpc } from "./rpc-client.js";
import { hasCode, type TemporalService } from "./service.js";
import { ANSWER_MS, type ThreadService } from "./thread-service.js";

/** The least time between two questions for a run's result. A worker that has room holds each for longer. */
const RESULT_POLL_MS = 100;
const [FIRST_RECHECK_MS, LAST_RECHECK_MS] = [2_000, 30_000];

/** A request whose arguments have not been moved to scratch. */
type InlineRequest = ThreadRequest & { readonly args: string };

/** Makes those calls for one graph. */
export class ThreadClient {
  /** For each thread, the end of the last call. */
  private readonly last = new Map<string, Promise<unknown>>();
  /** The runs whose `requestId` was used before, and whose call no worker has seen. Their workflows may be out of date. */
  private readonly unconfirmed = new Map<string, ThreadRef>();

  constructor(
    private readonly service: TemporalService,
    private readonly threads: ThreadService,
    private readonly rpc: WorkerRpc,
    private readonly graph: string,
    private readonly serializer: Serializer,
  ) {}

  async deliver(mail: Mail, options: DeliverOptions): Promise<void> {
    checkNames("deliver", options, "threadId requestId");
    const { threadId, requestId = createId() } = options ?? {};
    checkRequestId(requestId);
    checkOption("The mail", mail ?? null, typeof mail?.name === "string", "an object such as { name, data }");
    const text = this.serializer.encode({ mail, requestId } satisfies RequestArgs["deliver"], "call");
    const request = createRequest("deliver", text);
    await this.inTurn(threadId, (thread) => this.send(thread, request));
  }

  /** Queues a run, and gives its id. */
  async start(args: RequestArgs["start"]): Promise<string> {
    const { threadId, requestId } = args.options;
    checkRequestId(requestId);
    if (args.at !== undefined) parseTime("at", args.at);
    const request = createRequest("start", this.serializer.encode(args, "call"));
    return this.inTurn(threadId, async (thread) => {
      const runId = await this.threads.createRunId(thread, requestId);
      const isStored = await this.send(thread, { ...request, runId });
      const isNew = await this.threads.openRun(runId, thread);
      if (!isStored && !isNew) this.unconfirmed.set(runId, thread);
      return runId;
    });
  }

  /** It is not safe to repeat, so it waits for a worker. */
  async endWait(address: WaitAddress): Promise<Snapshot> {
    checkNames("endWait", address, "threadId id");
    const request = createRequest("endWait", this.serializer.encode(address, "call"));
    return this.inTurn(address?.threadId, async (thread) => {
      for (;;) {
        await this.service.requireWorker(this.threads.taskQueue);
        const result = await this.threads.ask(thread, request);
        if (result) return this.unwrap(result);
      }
    });
  }

  /** Asks for a run to be cancelled. Tells whether a worker has heard of it. */
  async cancel(runId: string): Promise<boolean> {
    const workflow = await this.service.describe(runId);
    if (workflow?.type === "stepgraphCall") return this.service.cancel(runId).then(() => true);
    // A run may sleep for longer than Temporal keeps its workflow.
    const threadId = workflow?.memo?.threadId ?? (await this.rpc.send({ op: "findThread", runId }));
    if (typeof threadId !== "string") throw createUnknownRunError(runId);
    const request = { ...createRequest("cancel", this.serializer.encode(undefined, "call")), runId };
    const result = await this.inTurn(threadId, (thread) => this.threads.send(thread, request));
    // One whose thread has been deleted will never run.
    if (result && result.failure?.code !== "UNKNOWN_RUN") await this.unwrap(result);
    return result !== undefined;
  }

  /** A run's workflow has its first stop. If that was a pause, the run may have gone on, which only a worker can tell. */
  async result(runId: string): Promise<RunResult> {
    await this.awaitRequests(this.unconfirmed.get(runId));
    this.unconfirmed.delete(runId);
    const workflow = await this.service.describe(runId);
    const threadId = workflow?.memo?.threadId;
    const thread = typeof threadId === "string" ? { graph: this.graph, threadId } : undefined;
    const first = workflow && (await this.awaitFirstStop(runId, thread));
    const stop = first && (await this.unwrap<RunResult>(first));
    if (stop && (stop.status !== "paused" || workflow?.type === "stepgraphCall")) return stop;
    await this.awaitRequests(thread, AbortSignal.timeout(ANSWER_MS));
    const find = () => this.rpc.send<ActivityResult[]>({ op: "findResult", runId, wait: true });
    const findSoon = () => Promise.race([find(), sleep(ANSWER_MS, undefined, { ref: false })]);
    // A pause that came during this call will do, should the workers have gone since.
    const isRecent = stop && !workflow?.closeTime;
    let found = isRecent ? await this.threads.tryWhileServed(findSoon) : await find();
    if (isRecent && !found) return stop;
    while (!found?.[0]) {
      await sleep(RESULT_POLL_MS);
      // The run waits for its workers and its database to come back, and so does its caller.
      found = await find().catch((error) =>
        hasCode(error, "NO_WORKER", "STORAGE_FAILED") ? [] : Promise.reject(error),
      );
    }
    return this.unwrap(found[0]);
  }

  /** Temporal does not hear of a thread that is deleted, so its workflow is asked to look, ever less often. */
  private awaitFirstStop(runId: string, thread: ThreadRef | undefined): Promise<ActivityResult> {
    const stopped = new AbortController();
    const watch = async (): Promise<void> => {
      for (let ms = FIRST_RECHECK_MS; thread; ms = Math.min(ms * 1.5, LAST_RECHECK_MS)) {
        await sleep(ms, undefined, { signal: stopped.signal, ref: false });
        await this.threads.recheck(thread).catch(noop);
      }
    };
    watch().catch(noop);
    return this.service.awaitResult(runId).finally(() => stopped.abort());
  }

  /** Waits until a worker has stored the calls that were left for it, or `signal` aborts. */
  private async awaitRequests(thread: ThreadRef | undefined, signal?: AbortSignal): Promise<void> {
    if (!thread) return;
    const token = new CancellationToken();
    const unlink = signal && linkSignal(signal, token);
    await this.threads.awaitRequests(await this.threads.getWorkflowId(thread), token).finally(unlink);
  }

  /** Tells whether a worker has stored the request. */
  private async send(thread: ThreadRef, request: InlineRequest): Promise<boolean> {
    await this.service.requireWorker(this.threads.taskQueue);
    const owner = `stepgraph-${createId()}`;
    const args = await storePayload(this.rpc, owner, request.args);
    const result = await this.threads.send(thread, { ...request, args });
    if (!result) return false;
    // A run that was not queued has yet to read its input.
    const isRead = request.kind === "deliver" || result.awaits || result.failure;
    if (isRead && typeof args !== "string") await this.rpc.clear(owner).catch(noop);
    await this.unwrap(result);
    return true;
  }

  /** Calls that are not awaited still keep their order. */
  private inTurn<T>(threadId: string, call: (thread: ThreadRef) => Promise<T>): Promise<T> {
    const thread = { graph: this.graph, threadId: checkThreadId(threadId) };
    const calling = Promise.resolve(this.last.get(threadId)).then(() => call(thread));
    const ended: Promise<unknown> = calling
      .catch(noop)
      .then(() => this.last.get(threadId) === ended && this.last.delete(threadId));
    this.last.set(threadId, ended);
    return calling;
  }

  private unwrap<T>(result: ActivityResult): Promise<T> {
    return unwrapResult(this.rpc, this.serializer, result);
  }
}

/** It counts from now, however long it then waits for its turn or for a worker. */
function createRequest(kind: ThreadRequest["kind"], args: string): InlineRequest {
  return { id: createId(), kind, args, sentAt: Date.now() };
}
