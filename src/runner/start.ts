// Checks a call of `start`, and makes the request that is stored for it.
import { GraphError } from "../core/errors.js";
import { checkRunOptions } from "../core/run-options.js";
import { parse } from "../core/schema.js";
import { checkKeys } from "../core/suggest.js";
import {
  checkMetadata,
  checkRequestId,
  checkThreadId,
  deriveId,
  parseTime,
  type StartRequest,
} from "../integration/index.js";
import { createContext, type ServedGraph } from "./registry.js";
import type { StartOptions, StoredRunOptions } from "./types.js";

/** The keys of {@link StoredRunOptions}. */
export const STORED_OPTIONS = [
  "checkpointId",
  "recursionLimit",
  "maxConcurrency",
  "durability",
  "discardPause",
  "failFast",
  "metadata",
] as const;

/** Refuses a wrong value for the thread, or for an option that is stored. */
export function checkStoredOptions(options: StoredRunOptions & Pick<StartOptions, "threadId">): void {
  checkRunOptions(Object.fromEntries(STORED_OPTIONS.map((name) => [name, options[name]])));
  checkMetadata(options.metadata);
  if (options.threadId !== undefined) checkThreadId(options.threadId);
}

/** Stores a run for a user's call, unless its `requestId` has started one before. One from afar brings its id and time. */
export async function startRun(
  graph: ServedGraph,
  input: unknown,
  given: StartOptions,
  { runId: chosen, sentAt }: Partial<Pick<StartRequest, "runId" | "sentAt">> = {},
): Promise<Pick<StartRequest, "runId" | "threadId">> {
  checkKeys("start", given, ["threadId", "requestId", "contextSeed", "at", ...STORED_OPTIONS]);
  const { threadId: named, requestId, contextSeed, at, ...options } = given;
  checkStoredOptions(given);
  checkRequestId(requestId);
  const isOrphan =
    named === undefined && (input === null || Object(input).resume !== undefined) && graph.hosted.isContinuation(input);
  if (isOrphan)
    throw new GraphError("INVALID_OPTION", "A run that carries on or answers needs the threadId of its thread.");
  const time = at === undefined ? undefined : parseTime("at", at);
  if (!graph.hosted.isContinuation(input) && graph.hosted.omitUntracked(input) !== input)
    throw new GraphError(
      "UNSTORABLE_VALUE",
      "The input has an untracked key, which a queued run cannot store. Put that value in the context.",
    );
  const id =
    chosen ?? (requestId === undefined ? crypto.randomUUID() : deriveId(["run", graph.name, named ?? "", requestId]));
  // Nothing is awaited for a thread that is named, so its runs are stored in the order of the calls.
  const threadId = named ?? (await id);
  const runId = graph.hosted.isContinuation(input) ? id : checkContext(graph, contextSeed, threadId).then(() => id);
  const seed = contextSeed === undefined ? undefined : ([contextSeed] as const);
  return {
    runId: (
      await graph.hosted.enqueue({ runId, threadId, input, options: { ...options, requestId }, seed, time, sentAt })
    ).id,
    threadId,
  };
}

/** A function for the context may open connections, so it is tried only where the seed may have been forgotten. */
async function checkContext(graph: ServedGraph, seed: unknown, threadId: string): Promise<void> {
  const schema = graph.hosted.contextSchema;
  if (graph.factory && (seed !== undefined || graph.factory.length === 0)) return;
  const context = await createContext(graph, seed, threadId);
  const culprit = (): string =>
    seed === undefined ? "The options lack the contextSeed of the graph's context" : "The contextSeed is invalid";
  if (schema) await parse(schema, context, "INVALID_CONTEXT", culprit);
}
