// The calls of a client that go through a thread's workflow, and so keep their order and can wait for a worker.
import { setTimeout as sleep } from "node:timers/promises";
import type { RunResult, Snapshot } from "../../types/api/results.js";
import type { DeliverOptions, Mail, WaitAddress } from "../../types/api/waits.js";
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

/** Makes those calls for one graph. */
export class ThreadClient {
  /** For each thread, the end of the last call. */
  private readonly last = new Map<string, Promise<unknown>>();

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
    await this.inTurn(threadId, (thread) => this.send(thread, "deliver", text));
  }

  /** Queues a run, and gives its id. */
  async start(args: RequestArgs["start"]): Promise<string> {
    const { threadId, requestId } = args.options;
    checkRequestId(requestId);
    if (args.at !== undefined) parseTime("at", args.at);
    const text = this.serializer.encode(args, "call");
    return this.inTurn(threadId, async (thread) => {
      const runId = await this.threads.createRunId(thread, requestId);
      await this.send(thread, "start", text, runId);
      await this.threads.openRun(runId, thread);
      return runId;
    });
  }

  /** It is not safe to repeat, so it waits for a worker. */
  async endWait(address: WaitAddress): Promise<Snapshot> {
    checkNames("endWait", address, "threadId id");
    const [request, updateId] = [
      { kind: "endWait", args: this.serializer.encode(address, "call") } as const,
      createId(),
    ];
    return this.inTurn(address?.threadId, async (thread) => {
      for (;;) {
        await this.service.requireWorker(this.threads.taskQueue);
        const result = await this.threads.ask(thread, request, updateId);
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
    const request = { kind: "cancel", args: this.serializer.encode(undefined, "call"), runId } as const;
    const result = await this.inTurn(threadId, (thread) => this.threads.send(thread, request));
    // One whose thread has been deleted will never run.
    if (result && result.failure?.code !== "UNKNOWN_RUN") await this.unwrap(result);
    return result !== undefined;
  }

  /** A run's workflow has its first stop. If that was a wait, the run may have gone on, which only a worker can tell. */
  async result(runId: string): Promise<RunResult> {
    const first = await this.service.awaitResult(runId).catch((error) => {
      if (!hasCode(error, "UNKNOWN_RUN")) throw error;
    });
    const stop = first && (await this.unwrap<RunResult>(first));
    if (stop && (stop.status !== "paused" || !stop.waits)) return stop;
    const find = () => this.rpc.send<ActivityResult[]>({ op: "findResult", runId, wait: true });
    const findSoon = () => Promise.race([find(), sleep(ANSWER_MS, undefined, { ref: false })]);
    let found = stop ? await this.threads.tryWhileServed(findSoon) : await find();
    if (stop && !found) return stop;
    while (!found?.[0]) {
      await sleep(RESULT_POLL_MS);
      // The run waits for its workers and its database to come back, and so does its caller.
      found = await find().catch((error) =>
        hasCode(error, "NO_WORKER", "STORAGE_FAILED") ? [] : Promise.reject(error),
      );
    }
    return this.unwrap(found[0]);
  }

  private async send(thread: ThreadRef, kind: ThreadRequest["kind"], text: string, runId?: string): Promise<void> {
    await this.service.requireWorker(this.threads.taskQueue);
    const owner = `stepgraph-${createId()}`;
    const args = await storePayload(this.rpc, owner, text);
    const result = await this.threads.send(thread, { kind, args, runId });
    if (!result) return;
    // A run that was not queued has yet to read its input.
    const isRead = kind === "deliver" || result.awaits || result.failure;
    if (isRead && typeof args !== "string") await this.rpc.clear(owner).catch(noop);
    await this.unwrap(result);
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
