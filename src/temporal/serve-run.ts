import type { Hooks } from "../../types/api/hooks.js";
import { CancellationToken, linkSignal } from "../core/cancellation.js";
import { noop } from "../core/promise.js";
import type { RootFrame } from "../pregel/frame.js";
import { invoke } from "../pregel/invoke.js";
import type { AnyRunOptions } from "../pregel/settings.js";
import { updateState } from "../pregel/thread.js";
import type { ActivityAttempt } from "./attempt.js";
import { ChunkWriter } from "./chunk-writer.js";
import { Dispatcher } from "./dispatcher.js";
import { restoreError } from "./error-codec.js";
import { storePayload } from "./payload.js";
import type { PayloadRef, RunArgs } from "./protocol.js";
import type { RegisteredGraph } from "./registry.js";
import { omitUntracked } from "./untracked.js";

/** Runs a graph with the ordinary loop. The request id makes a later attempt carry on where an earlier one stopped. */
export async function serveRun(attempt: ActivityAttempt, graph: RegisteredGraph, args: RunArgs): Promise<PayloadRef> {
  const options = await toRunOptions(attempt, graph, args);
  if (attempt.isRetry) await repeatFailure(attempt, graph, args.options.threadId, options.requestId);
  const chunks = args.stream && new ChunkWriter(graph, args.stream);
  const program = chunks ? { ...graph.program, checkpointer: chunks.checkpointer() } : graph.program;
  let settled: Promise<unknown> | undefined;
  const watch: Hooks = {
    run(_, next) {
      const running = next();
      settled ??= running.catch(noop);
      return running;
    },
  };
  const hooks = [watch, new Dispatcher(attempt, graph, args, chunks, "pause")];
  const signals = { signal: attempt.signal, drain: attempt.draining.signal };
  // An aborted run rejects before its tasks have settled, but the attempt lasts until the thread is free.
  const result = await invoke(program, args.input, { ...options, ...signals, hooks }, chunks).finally(async () => {
    await settled;
    await chunks?.stored;
  });
  if (chunks?.encodingError) throw chunks.encodingError;
  if (result.status === "paused" && attempt.draining.reason) throw attempt.draining.reason;
  const text = graph.serializer.encode({ ...result, values: omitUntracked(program, result.values) }, "the result");
  return storePayload(graph.scratch, attempt.workflowId, text);
}

/** Edits a thread, once. */
export async function serveUpdate(
  attempt: ActivityAttempt,
  graph: RegisteredGraph,
  args: RunArgs,
): Promise<PayloadRef> {
  const needsContext = args.seed !== undefined;
  const options = await toRunOptions(attempt, graph, args, needsContext);
  const state = await updateState(graph.program, args.options, args.input, options);
  return storePayload(graph.scratch, attempt.workflowId, graph.serializer.encode(state, "the state"));
}

async function toRunOptions(
  attempt: ActivityAttempt,
  graph: RegisteredGraph,
  { options, seed }: RunArgs,
  withContext = true,
): Promise<AnyRunOptions> {
  return {
    ...options,
    context: withContext ? await graph.createContext(seed, options.threadId) : undefined,
    requestId: options.requestId ?? attempt.workflowId,
    // The lease of the attempt before has yet to run out.
    whenBusy: attempt.isRetry ? "wait" : options.whenBusy,
  };
}

/** If the run failed, and its worker was lost before it could say so, the failed node must not run again. */
async function repeatFailure(
  attempt: ActivityAttempt,
  { threads }: RegisteredGraph,
  threadId: string,
  requestId?: string,
): Promise<void> {
  const cancel = new CancellationToken(attempt.draining);
  const unlink = linkSignal(attempt.signal, cancel);
  const lease = await threads.acquire(threadId, { wait: true, cancel }).finally(unlink);
  const head = await threads.latest(threadId).finally(() => lease.release());
  const { status, error, requests }: RootFrame = head?.document ?? {};
  if (status === "failed" && error && requests?.at(-1)?.[0] === requestId) throw restoreError(error);
}
