// Puts what a call or a run has come to into the form in which it passes through Temporal.
import { GraphError, getMessage } from "../core/errors.js";
import { Serializer, type StoredRun } from "../integration/index.js";
import { createUnknownRunError } from "../runner/watcher.js";
import { storePayload } from "./payload.js";
import type { ActivityResult, PayloadRef } from "./protocol.js";
import type { RegisteredGraph } from "./registry.js";
import { hasCode } from "./service.js";

/** Serializes what a workflow returns. `name` starts the path in an error. */
export async function storeResult(
  { storage }: RegisteredGraph,
  workflowId: string,
  value: unknown,
  name: string,
): Promise<PayloadRef> {
  return storePayload(storage.scratch, workflowId, storage.serializer.encode(value, name));
}

/** Serializes an error. There is no graph if that is what is wrong. */
export async function storeFailure(
  graph: RegisteredGraph | undefined,
  workflowId: string,
  error: unknown,
): Promise<ActivityResult> {
  const parcel = graph
    ? await storeResult(graph, workflowId, error, "the error")
    : new Serializer().encode(error, "the error");
  const code = error instanceof GraphError ? error.code : "Error";
  return { parcel, failure: { code, message: getMessage(error).slice(0, 1_000) } };
}

/** The results of those queued runs that have stopped, and are not due to go on. One that is gone has failed. */
export async function findResults(
  graph: RegisteredGraph,
  runIds: readonly string[],
): Promise<Map<string, ActivityResult>> {
  const { registry, watcher } = graph.getRunner();
  const { queue } = registry.get(graph.name);
  const runs = new Map<string, StoredRun>((await queue.findRuns(runIds)).map((run) => [run.runId, run]));
  const results = new Map<string, ActivityResult>();
  for (const runId of runIds) {
    const run = runs.get(runId);
    try {
      if (!run) throw createUnknownRunError(runId);
      const result = await watcher.readResult(queue, run);
      if (result) results.set(runId, { parcel: await storeResult(graph, runId, result, "the result") });
    } catch (error) {
      if (run?.status !== "failed" && hasCode(error, "STORAGE_FAILED")) throw error;
      results.set(runId, await storeFailure(graph, runId, error));
    }
  }
  return results;
}
