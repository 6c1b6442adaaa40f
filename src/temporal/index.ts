import type { Worker, WorkflowBundle } from "@temporalio/worker";
import type { AnyGraph } from "../../types/api/compiled.js";
import type { GraphWorkerOptions, WorkflowBundleOptions } from "./worker.js";

export { remoteGraph } from "./client.js";
export type {
  RemoteCalls,
  RemoteEntrypoint,
  RemoteGraph,
  RemoteGraphOptions,
  RemoteRun,
  RemoteRunOptions,
  RemoteStartOptions,
  RemoteStateGraph,
  RemoteUpdateOptions,
  UntypedRemoteGraph,
} from "./types.js";
export type { GraphWorkerOptions, WorkflowBundleOptions };

// The worker's side is loaded on demand, so that a client needs only @temporalio/client.

/**
 * Makes a Temporal worker that serves these graphs. `run()` starts it, and resolves once `shutdown()`, `SIGTERM` or
 * `SIGINT` has drained it.
 *
 * @example
 * const worker = await createWorker({ graphs: { orders }, address: "localhost:7233", taskQueue: "graphs" });
 * await worker.run();
 */
export async function createWorker<Graphs extends Record<string, AnyGraph>>(
  options: GraphWorkerOptions<Graphs>,
): Promise<Worker> {
  return (await import("./worker.js")).createGraphWorker(options as GraphWorkerOptions);
}

/**
 * Bundles the workflow code, which `createWorker` otherwise does at each start. It is the same for all graphs.
 *
 * @example
 * await writeFile("workflow.js", (await bundleWorkflow()).code); // createWorker({ workflowBundle: { codePath } })
 */
export async function bundleWorkflow(options?: WorkflowBundleOptions): Promise<WorkflowBundle> {
  return (await import("./worker.js")).buildWorkflowBundle(options);
}
