import { extname } from "node:path";
import { fileURLToPath } from "node:url";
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
import { checkCount, checkOption, GraphError, getMessage } from "../core/errors.js";
import { noop } from "../core/promise.js";
import { suggestName } from "../core/suggest.js";
import { serve } from "./activity.js";
import { errandCodec } from "./errands.js";
import { type ContextMaker, Hosted } from "./hosted.js";
import { checkQueue, checkWaits, WAIT_FOR_WORKER_MS, withJson } from "./options.js";
import type { Call } from "./protocol.js";
import { Service, unreachable } from "./service.js";
import { HEARTBEAT_MS, type Host } from "./shift.js";
import { Slots } from "./slots.js";
import type { ContextOf, FleetOptions } from "./types.js";

const DAY_MS = 86_400_000;
const SWEEP_MS = 3_600_000;
/** The reply to a query may be large, and leaves no history to warn of. */
const PAYLOAD_LIMITS = { payloadsWarnSize: 2 * 2 ** 20 };

/** The options of `createWorker`. Those that are not listed here go to Temporal's `Worker.create`. */
export interface GraphWorkerOptions<Graphs extends Record<string, AnyGraph> = Record<string, AnyGraph>>
  extends FleetOptions,
    Pick<NativeConnectionOptions, "address" | "tls" | "apiKey" | "metadata" | "proxy">,
    Omit<WorkerOptions, "taskQueue" | "activities" | "workflowsPath" | "tuner"> {
  /** The graphs to serve, by the names that clients use. Each needs a checkpointer that all workers share. */
  readonly graphs: Graphs;
  /** For each graph that has a context, how to make it from the caller's `contextSeed`. By default it is the seed. */
  readonly context?: NoInfer<{ readonly [Name in keyof Graphs]?: ContextMaker<ContextOf<Graphs[Name]>> }> | undefined;
  /** How many runs and queued tasks it works on at once. A run that waits for queued tasks does not count. Default: 100. */
  readonly slots?: number | undefined;
  /** How long a large input or result that nobody collects stays in the database. Default: 7 days. */
  readonly keepMs?: number | undefined;
}

/** What `bundleWorkflow` takes: the options of Temporal's `bundleWorkflowCode`, but for the code itself. */
export type WorkflowBundleOptions = Omit<BundleOptions, "workflowsPath">;

export function bundleWorkflow(options?: WorkflowBundleOptions): Promise<WorkflowBundle> {
  // It lies beside this file, both in the sources and in the build.
  const workflowsPath = fileURLToPath(new URL(`./workflow${extname(import.meta.filename)}`, import.meta.url));
  return bundleWorkflowCode({ logger: new DefaultLogger("ERROR"), ...options, workflowsPath });
}

export async function createWorker(options: GraphWorkerOptions): Promise<Worker> {
  const { graphs: _, context, errors, address, tls, apiKey, metadata, proxy, ...rest } = options;
  const { keepMs = 7 * DAY_MS, waitForWorkerMs = WAIT_FOR_WORKER_MS, slots: __, ...temporal } = rest;
  const count = options.slots ?? options.maxConcurrentActivityTaskExecutions ?? 100;
  checkQueue(options.taskQueue);
  checkCount("slots", count);
  checkWaits({ keepMs, waitForWorkerMs });
  const graphs = hostedGraphs(options);
  const sweep = () => Promise.all(scratchesOf(graphs).map((scratch) => scratch.sweep(keepMs)));
  // This also shows at once if the database cannot be reached.
  await sweep();

  const connection =
    options.connection ??
    (await NativeConnection.connect({ address, tls, apiKey, metadata, proxy, payloadLimits: PAYLOAD_LIMITS }).catch(
      (error) => {
        throw unreachable(address, error);
      },
    ));
  const close = async (): Promise<void> => (options.connection ? undefined : connection.close());
  const [namespace, dataConverter] = [options.namespace ?? "default", withJson(options.dataConverter)];
  const client = new Client({ connection, namespace, dataConverter });
  const closing = new AbortController();
  const service = new Service(client, { waitForWorkerMs, waitForServerMs: Infinity });
  const host: Host = { graphs, service, slots: new Slots(count), closing: closing.signal };
  const worker = await temporalWorker(host, { ...temporal, connection, dataConverter }).catch(async (cause) => {
    await close();
    throw new GraphError("TEMPORAL_FAILED", `Temporal could not make the worker: ${getMessage(cause)}`, { cause });
  });

  const [run, shutdown] = [worker.run.bind(worker), worker.shutdown.bind(worker)];
  worker.shutdown = () => {
    shutdown();
    closing.abort();
  };
  worker.run = async () => {
    if (worker.getState() !== "INITIALIZED") return run();
    const sweeping = setInterval(() => sweep().catch(noop), SWEEP_MS).unref();
    try {
      await run();
    } finally {
      clearInterval(sweeping);
      await close().catch(noop);
    }
  };
  return worker;
}

function hostedGraphs({ graphs, context = {}, errors }: GraphWorkerOptions): Map<string, Hosted> {
  const names = Object.keys(graphs ?? {});
  checkOption(
    "graphs",
    graphs ?? null,
    names.length > 0 && !("~program" in graphs),
    "an object such as { name: graph }",
  );
  checkOption("context", context, typeof context === "object", "an object with a function for each graph's name");
  const makers = new Map(Object.entries(context));
  for (const name of makers.keys())
    if (!names.includes(name))
      throw new GraphError("UNKNOWN_GRAPH", `context.${name} names no graph.${suggestName(name, names)}`);
  return new Map(names.map((name) => [name, new Hosted(name, graphs[name]!, makers.get(name), errors)]));
}

/** One for each checkpointer. */
function scratchesOf(graphs: ReadonlyMap<string, Hosted>): Hosted["scratch"][] {
  return [...new Map([...graphs.values()].map(({ threads, scratch }) => [threads, scratch])).values()];
}

async function temporalWorker(host: Host, given: WorkerOptions): Promise<Worker> {
  const {
    maxConcurrentActivityTaskExecutions,
    maxConcurrentWorkflowTaskExecutions = 40,
    bundlerOptions,
    ...options
  } = given;
  const { dataConverter, interceptors } = options;
  const fixed = (numSlots: number) => ({ type: "fixed-size", numSlots }) as const;
  const tuner: TunerHolder = {
    activityTaskSlotSupplier: host.slots,
    workflowTaskSlotSupplier: fixed(maxConcurrentWorkflowTaskExecutions),
    localActivityTaskSlotSupplier: fixed(1),
    nexusTaskSlotSupplier: fixed(1),
  };
  const bundling = {
    ...bundlerOptions,
    failureConverterPath: dataConverter?.failureConverterPath,
    workflowInterceptorModules: interceptors?.workflowModules,
  };
  return Worker.create({
    // A frozen worker's open polls each swallow a task until it times out, so there are few.
    maxConcurrentActivityTaskPolls: 2,
    maxConcurrentWorkflowTaskPolls: 4,
    nonStickyToStickyPollRatio: 0.5,
    stickyQueueScheduleToStartTimeout: "1s",
    maxHeartbeatThrottleInterval: HEARTBEAT_MS,
    // A step may take as long as it needs.
    shutdownGraceTime: DAY_MS,
    ...options,
    tuner,
    workflowBundle: options.workflowBundle ?? (await bundleWorkflow(bundling)),
    activities: { serve: (call: Call) => serve(host, call) },
    // The errand codec comes first, so that the user's own, which may encrypt, sees the reply.
    dataConverter: {
      ...dataConverter,
      payloadCodecs: [errandCodec(host.graphs), ...(dataConverter?.payloadCodecs ?? [])],
    },
  });
}
