// The activity that stores a client's call on a thread.
import { Context } from "@temporalio/activity";
import type { Mail, Time, WaitAddress } from "../../types/api/waits.js";
import { startRun } from "../runner/start.js";
import { isRetryableFault, type WorkerContext } from "./attempt.js";
import { loadPayload } from "./payload.js";
import type { RequestResult, RunArgs, ThreadRef, ThreadRequest } from "./protocol.js";
import { findGraph, type RegisteredGraph } from "./registry.js";
import { storeFailure, storeResult } from "./results.js";
import { settleRuns } from "./wake.js";

/** The arguments of each kind of request. */
export interface RequestArgs {
  deliver: { readonly mail: Mail; readonly requestId: string };
  start: RunArgs & { readonly at: Time | undefined };
  cancel: undefined;
  endWait: WaitAddress;
}

/** A request, as a worker has it. */
interface Call {
  readonly worker: WorkerContext;
  readonly graph: RegisteredGraph;
  readonly thread: ThreadRef;
  readonly request: ThreadRequest;
  readonly runId: string;
  readonly sentAt: number;
}

const HANDLERS: { [Kind in keyof RequestArgs]: (call: Call, args: RequestArgs[Kind]) => Promise<unknown> } = {
  deliver: ({ graph, thread, sentAt }, { mail, requestId }) =>
    graph.hosted.deliver(mail, { threadId: thread.threadId, requestId }, sentAt),

  async start({ worker, graph, thread, request, runId, sentAt }, { input, options, seed, at }) {
    // A back end of the user's own may have no queue. Its runs begin at once, as those of `invoke` do.
    const order = { kind: "run", graph: graph.name, order: request.args } as const;
    if (!graph.storage.hasQueue && at === undefined) {
      const isNew = await worker.service.start(runId, worker.threads.taskQueue, order);
      if (isNew || (await worker.service.describe(runId))?.type === "stepgraphCall") return;
    }
    const { whenBusy: _, ...stored } = options;
    if (options.requestId !== undefined && !(await graph.getRunner().findRun(runId)))
      await worker.threads.reopenRun(runId, thread, sentAt);
    await startRun(
      graph.getRunner().registry.get(graph.name),
      input,
      { ...stored, contextSeed: seed, at },
      { runId, sentAt },
    );
  },

  async cancel({ worker, graph, thread, runId }) {
    await graph.getRunner().cancel(runId);
    // The thread's workflow may not look again before another run has ended.
    await settleRuns(worker, thread, [runId]);
  },

  endWait: ({ graph }, address) => graph.hosted.graph.endWait(address),
};

/** It fails only so that it is retried: a refusal is a result. That of a call whose caller has left is also reported. */
export async function storeRequest(
  worker: WorkerContext,
  thread: ThreadRef,
  request: ThreadRequest,
  isAwaited: boolean,
): Promise<RequestResult> {
  const { kind, sentAt, runId = "" } = request;
  const owner = Context.current().info.workflowExecution?.workflowId ?? "";
  let graph: RegisteredGraph | undefined;
  try {
    graph = findGraph(worker.graphs, thread.graph);
    const { serializer, scratch, hasQueue } = graph.storage;
    const args = serializer.decode<never>(await loadPayload(scratch, request.args));
    const value = await HANDLERS[kind]({ worker, graph, thread, request, runId, sentAt }, args);
    return { parcel: await storeResult(graph, owner, value, "the result"), awaits: kind === "start" && hasQueue };
  } catch (error) {
    if (isRetryableFault(error)) throw error;
    const result = await storeFailure(graph, owner, error);
    if (!isAwaited) worker.report(error, { ...thread, runId: request.runId });
    // A run that was refused needs a result if it has a workflow, or will get one. A repeat leaves the first run alone.
    const isOpen = kind === "start" && (!isAwaited || (await worker.service.describe(runId)));
    if (isOpen && !(graph?.storage.hasQueue && (await graph.getRunner().findRun(runId))))
      await worker.threads.closeRun(runId, thread, result);
    return result;
  }
}
