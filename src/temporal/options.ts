import type { DataConverter } from "@temporalio/client";
import { checkOption, GraphError } from "../core/errors.js";
import { checkKeys } from "../core/suggest.js";
import type { RunArgs } from "./protocol.js";
import type { RemoteRunOptions, TemporalOptions } from "./types.js";

export const WAIT_FOR_WORKER_MS = 10_000;

// The names of the options, Temporal's own included. A test compares them with the types.
const SHARED = `taskQueue errors waitForWorkerMs address tls apiKey metadata connection namespace dataConverter
  interceptors plugins`;
export const CLIENT_OPTIONS = `${SHARED} codecs waitForServerMs credentials callCredentials channelArgs connectTimeout`;
export const WORKER_OPTIONS = `${SHARED} graphs context schedules onError slots keepMs proxy identity buildId
  useVersioning sinks workerDeploymentOptions patchActivationCallback nexusServices workflowBundle shutdownGraceTime shutdownForceTime
  codecHeaders maxConcurrentActivityTaskExecutions maxConcurrentLocalActivityExecutions maxActivitiesPerSecond
  maxConcurrentNexusTaskExecutions enableNonLocalActivities disablePayloadErrorLimit maxTaskQueueActivitiesPerSecond
  maxEagerActivityReservationsPerWorkflowTask maxConcurrentWorkflowTaskExecutions nonStickyToStickyPollRatio
  maxConcurrentWorkflowTaskPolls workflowTaskPollerBehavior activityTaskPollerBehavior nexusTaskPollerBehavior
  maxConcurrentActivityTaskPolls maxConcurrentNexusTaskPolls stickyQueueScheduleToStartTimeout maxCachedWorkflows
  payloadCache workflowThreadPoolSize maxHeartbeatThrottleInterval defaultHeartbeatThrottleInterval debugMode
  workflowFailureErrorTypes enableSDKTracing showStackTraceSources reuseV8Context bundlerOptions`;
export const REMOTE_RUN_OPTIONS = `threadId checkpointId contextSeed signal recursionLimit maxConcurrency durability whenBusy
  discardPause failFast metadata requestId`;
export const UPDATE_OPTIONS = "asNode contextSeed metadata whenBusy requestId finishedSends";

/** Refuses an option that is not among the `known` names. */
export function checkNames(owner: string, options: unknown, known: string): void {
  checkKeys(owner, options, known.split(/\s+/));
}

/** Checks what clients and workers both take, and the `waits`: times that are 0 or more, or `Infinity`. */
export function checkTemporalOptions({ taskQueue }: Partial<TemporalOptions>, waits: Record<string, number>): void {
  checkOption("taskQueue", taskQueue ?? null, typeof taskQueue === "string" && taskQueue !== "", "the name of a queue");
  for (const [name, ms] of Object.entries(waits)) checkOption(name, ms, ms >= 0, "0 or more");
}

/** Checks the options of a call, and separates those that are sent. */
export function toRunArgs(call: string, input: unknown, given: RemoteRunOptions, known = REMOTE_RUN_OPTIONS): RunArgs {
  const { context, drain, hooks, ...remote }: RemoteRunOptions & { [name: string]: unknown } = { ...given };
  if (context !== undefined) {
    const fix = "Pass contextSeed, and make the context from it with createWorker({ context }).";
    throw new GraphError("INVALID_CONTEXT", `A context is never stored, so it cannot be sent to a worker. ${fix}`);
  }
  checkOption("drain", drain, false, "left out. A worker drains its runs when it shuts down");
  checkOption("hooks", hooks, false, "given to compile(), since code cannot be sent to a worker");
  checkNames(call, remote, known);
  const { signal, contextSeed: seed, ...options } = remote;
  checkOption("signal", signal, signal?.aborted !== undefined, "an AbortSignal");
  checkOption("threadId", options.threadId ?? null, typeof options.threadId === "string", "given, as text");
  return { input, options, seed };
}

/** Values are text by the time they reach Temporal, so a user's payload converter is left out. */
export function omitPayloadConverter({ payloadConverterPath, ...converter }: DataConverter = {}): DataConverter {
  return converter;
}
