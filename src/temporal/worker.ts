import { readFile } from "node:fs/promises";
import { extname, join } from "node:path";
import { Client } from "@temporalio/client";
import {
  type BundleOptions,
  bundleWorkflowCode,
  DefaultLogger,
  NativeConnection,
  type NativeConnectionOptions,
  type TunerHolder,
  Worker,
  type WorkerOptions,
  type WorkflowBundle,
} from "@temporalio/worker";
import type { AnyGraph } from "../../types/api/compiled.js";
import { addDocsLink, checkCount, checkOption, GraphError, getMessage } from "../core/errors.js";
import { noop } from "../core/promise.js";
import { listGraphs, Registry } from "../runner/registry.js";
import { Scheduler } from "../runner/schedules.js";
import type { ContextFactories, RunnerOptions, Schedules } from "../runner/types.js";
import { serve } from "./activity.js";
import { HEARTBEAT_MS, type WorkerContext } from "./attempt.js";
import {
  checkNames,
  checkTemporalOptions,
  omitPayloadConverter,
  WAIT_FOR_WORKER_MS,
  WORKER_OPTIONS,
} from "./options.js";
import type { WakeActivities, WorkflowInput } from "./protocol.js";
import { type Reporter, registerGraphs, toNamedGraph } from "./registry.js";
import { storeRequest } from "./requests.js";
import { createRpcActivity } from "./rpc-server.js";
import { TemporalSchedules } from "./schedules.js";
import { createConnectionError, hasCode, TemporalService } from "./service.js";
import { ActivitySlots } from "./slots.js";
import { ThreadService } from "./thread-service.js";
import type { TemporalOptions } from "./types.js";
import { HANDED_OVER, inspectThread, wakeThread } from "./wake.js";

const DAY_MS = 86_400_000;
const SWEEP_MS = 3_600_000;
/** Each open poll for workflow tasks reserves a slot. */
const WORKFLOW_POLLS = 4;
/** An RPC's payloads are large by design, so the SDK need not warn of them. */
const PAYLOAD_LIMITS = { payloadsWarnSize: 2 * 2 ** 20 };

/** The options of `createWorker`. Those that are not listed here go to Temporal's `Worker.create`. */
export interface GraphWorkerOptions<Graphs extends Record<string, AnyGraph> = Record<string, AnyGraph>>
  extends TemporalOptions,
    Pick<NativeConnectionOptions, "address" | "tls" | "apiKey" | "metadata" | "proxy">,
    Omit<WorkerOptions, "taskQueue" | "activities" | "workflowsPath" | "tuner"> {
  /** The graphs to serve, by the names that clients use. Each needs a checkpointer that all workers share. */
  readonly graphs: Graphs;
  /** For each graph that has a context, how to make it from the caller's `contextSeed`. By default it is the seed. */
  readonly context?: NoInfer<ContextFactories<Graphs>> | undefined;
  /** What to start at set times, by name. All workers on a task queue have the same. */
  readonly schedules?: NoInfer<Schedules<Graphs>> | undefined;
  /** Is told of each started, woken or scheduled run that fails or cannot go on. Default: `console.error`. */
  readonly onError?: RunnerOptions["onError"];
  /** How many runs and queued tasks it works on at once. A run that waits for queued tasks does not count. Default: 100. */
  readonly slots?: number | undefined;
  /** How long a large input or result that nobody collects stays in the database. Default: 7 days. */
  readonly keepMs?: number | undefined;
}

/** What `bundleWorkflow` takes: the options of Temporal's `bundleWorkflowCode`, but for the code itself. */
export type WorkflowBundleOptions = Omit<BundleOptions, "workflowsPath">;

export function buildWorkflowBundle(options?: WorkflowBundleOptions): Promise<WorkflowBundle> {
  // It lies beside this file, both in the sources and in the build.
  const workflowsPath = join(import.meta.dirname, `workflow${extname(import.meta.filename)}`);
  return bundleWorkflowCode({ logger: new DefaultLogger("ERROR"), ...options, workflowsPath });
}

export async function createGraphWorker(options: GraphWorkerOptions): Promise<Worker> {
  const { graphs: _, context, schedules, onError, errors, address, tls, apiKey, metadata, proxy, ...rest } = options;
  const { keepMs = 7 * DAY_MS, waitForWorkerMs = WAIT_FOR_WORKER_MS, slots: __, ...temporal } = rest;
  const count = options.slots ?? options.maxConcurrentActivityTaskExecutions ?? 100;
  checkNames("createWorker", options, WORKER_OPTIONS);
  checkCount("slots", count);
  checkTemporalOptions(options, { keepMs, waitForWorkerMs });
  const [given, report] = [listGraphs(options.graphs, context), createReporter(onError)];
  const graphs = registerGraphs(given, errors, report);
  const scheduler =
    schedules === undefined ? undefined : new Scheduler(new Registry(given.map(toNamedGraph)), schedules);
  const scratchByDatabase = new Map([...graphs.values()].map(({ storage }) => [storage.checkpointer, storage.scratch]));
  const sweep = () => Promise.all([...scratchByDatabase.values()].map((scratch) => scratch.sweep(keepMs)));
  // This also shows at once if the database cannot be reached.
  await sweep();

  const connect = () =>
    NativeConnection.connect({ address, tls, apiKey, metadata, proxy, payloadLimits: PAYLOAD_LIMITS }).catch(
      (error) => {
        throw createConnectionError(address, error);
      },
    );
  const connection = options.connection ?? (await connect());
  const close = async (): Promise<void> => (options.connection ? undefined : connection.close());
  const [namespace, dataConverter] = [options.namespace ?? "default", omitPayloadConverter(options.dataConverter)];
  const client = new Client({ connection, namespace, dataConverter });
  const closing = new AbortController();
  const service = new TemporalService(client, { waitForWorkerMs, waitForServerMs: Infinity });
  const threads = new ThreadService(service, options.taskQueue);
  const shared: WorkerContext = {
    graphs,
    service,
    threads,
    report,
    slots: new ActivitySlots(count),
    closing: closing.signal,
  };
  const timetable = new TemporalSchedules(shared, scheduler);
  const worker = await timetable
    .register()
    .then(() => createSdkWorker(shared, timetable, { ...temporal, connection, dataConverter }))
    .catch(async (cause) => {
      await close();
      if (cause instanceof GraphError) throw cause;
      const problem = `Temporal could not make the worker: ${getMessage(cause)}`;
      throw new GraphError("TEMPORAL_FAILED", addDocsLink(problem, "TEMPORAL_FAILED"), { cause });
    });

  const [run, shutdown] = [worker.run.bind(worker), worker.shutdown.bind(worker)];
  worker.shutdown = () => {
    shutdown();
    closing.abort();
  };
  worker.run = async () => {
    if (worker.getState() !== "INITIALIZED") return run();
    // This also brings back a Schedule that was deleted, or was paused until its times ran out.
    const sweeping = setInterval(() => Promise.all([sweep(), timetable.register()]).catch(noop), SWEEP_MS).unref();
    try {
      await run();
    } finally {
      clearInterval(sweeping);
      await close().catch(noop);
    }
  };
  return worker;
}

/** A run that is cancelled or handed over has not failed. What `onError` itself throws must not fail an activity. */
function createReporter(onError: GraphWorkerOptions["onError"] = console.error): Reporter {
  checkOption("onError", onError, typeof onError === "function", "a function");
  return (error, where) => {
    if (error === HANDED_OVER || hasCode(error, "ABORTED")) return;
    (async () => onError(error, where))().catch((thrown) => console.error(thrown, where));
  };
}

async function createSdkWorker(
  shared: WorkerContext,
  schedules: TemporalSchedules,
  given: WorkerOptions,
): Promise<Worker> {
  // The SDK refuses these limits beside a tuner.
  const { maxConcurrentActivityTaskExecutions, maxConcurrentLocalActivityExecutions, ...rest } = given;
  const { maxConcurrentWorkflowTaskExecutions: workflowSlots = 40, bundlerOptions, ...options } = rest;
  const { dataConverter, interceptors } = options;
  const createFixedSupplier = (numSlots: number) => ({ type: "fixed-size", numSlots }) as const;
  const tuner: TunerHolder = {
    activityTaskSlotSupplier: shared.slots,
    workflowTaskSlotSupplier: createFixedSupplier(workflowSlots),
    localActivityTaskSlotSupplier: createFixedSupplier(maxConcurrentLocalActivityExecutions ?? workflowSlots),
    nexusTaskSlotSupplier: createFixedSupplier(1),
  };
  const bundling = {
    ...bundlerOptions,
    failureConverterPath: dataConverter?.failureConverterPath,
    workflowInterceptorModules: interceptors?.workflowModules,
  };
  const workflowBundle = options.workflowBundle ?? (await buildWorkflowBundle(bundling));
  const code = "code" in workflowBundle ? workflowBundle.code : await readFile(workflowBundle.codePath, "utf8");
  if (!code.includes("stepgraphThread"))
    throw new Error("workflowBundle is not what this release's bundleWorkflow() gives");
  return Worker.create({
    // A frozen worker's open polls each swallow a task until it times out, so there are few.
    maxConcurrentActivityTaskPolls: 2,
    maxConcurrentWorkflowTaskPolls: WORKFLOW_POLLS,
    nonStickyToStickyPollRatio: 0.5,
    stickyQueueScheduleToStartTimeout: "1s",
    maxHeartbeatThrottleInterval: HEARTBEAT_MS,
    // A step may take as long as it needs.
    shutdownGraceTime: DAY_MS,
    ...options,
    tuner,
    workflowBundle,
    activities: {
      ...({
        storeRequest: (...args) => storeRequest(shared, ...args),
        inspectThread: (thread, awaited) => inspectThread(shared, thread, awaited),
        wakeThread: (thread) => wakeThread(shared, thread),
        fireSchedule: schedules.fire,
      } satisfies WakeActivities),
      serve: (input: WorkflowInput) => serve(shared, input),
      rpc: createRpcActivity(shared.graphs, Math.floor((workflowSlots - WORKFLOW_POLLS) / 2), shared.closing),
    },
  });
}
