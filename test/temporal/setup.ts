import { Client, Connection } from "@temporalio/client";
import { DefaultLogger, Runtime } from "@temporalio/worker";
import { PostgresCheckpointer } from "stepgraph/postgres";
import { bundleWorkflow, createWorker, remoteGraph } from "stepgraph/temporal";
import { afterAll, afterEach, beforeAll, vi } from "vitest";
import { toThreadPage } from "../../src/durable/log/checks.js";
import { lacksPostgres, startPostgres } from "../support/postgres.js";
import { lacksTemporal, startTemporal } from "../support/temporal.js";

export const lacksServers = () => lacksTemporal() || lacksPostgres();

export const until = <T>(check: () => T) => vi.waitUntil(check, { timeout: 40_000, interval: 20 });

export async function all<T>(items: AsyncIterable<T>) {
  const list: T[] = [];
  for await (const item of items) list.push(item);
  return list;
}

export const failure = (promise: Promise<unknown>): Promise<any> =>
  promise.then(
    () => Promise.reject(new Error("It did not fail.")),
    (error) => error,
  );

/** Starts the servers for a suite whose workers run in its own process. Each test gets a queue of its own. */
export function useServers(codecs: any[] = []) {
  const cleanups: (() => unknown)[] = [];
  let queues = 0;
  const servers = {
    workflowBundle: undefined as any,
    postgres: undefined as any,
    temporal: undefined as any,
    checkpointer: undefined as unknown as PostgresCheckpointer,
    client: undefined as unknown as Client,
    get options() {
      return { address: servers.temporal.address as string, taskQueue: `queue-${queues}` };
    },
    /** Starts a worker, and gives the way to drain it. */
    async work(graphs: any, options = {}) {
      const worker = await createWorker({
        graphs,
        workflowBundle: servers.workflowBundle,
        shutdownGraceTime: "20s",
        ...servers.options,
        ...options,
      });
      const running = worker.run();
      const stop = () => {
        if (worker.getState() === "RUNNING") worker.shutdown();
        return running;
      };
      cleanups.push(stop);
      return stop;
    },
    async connect(name = "graph", options = {}): Promise<any> {
      const remote = await remoteGraph(name, { ...servers.options, codecs, ...options });
      cleanups.push(remote.close);
      return remote;
    },
    /** Starts a worker for one graph, and gives its client. */
    async serve(graph: any, options = {}) {
      await servers.work({ graph }, options);
      return servers.connect();
    },
    async scratch() {
      const threads = await servers.checkpointer["~threads"].log.list(toThreadPage({ after: "~" }, 1_000));
      return threads.map(({ threadId }) => threadId);
    },
    /** The size of the largest history so far of a run or a queued task on the test's queue. */
    async largestHistory() {
      const query = `TaskQueue = '${servers.options.taskQueue}' AND WorkflowType = 'stepgraphCall'`;
      await until(async () => (await servers.client.workflow.count(query)).count > 0);
      const sizes = (await all(servers.client.workflow.list({ query }))).map(async ({ workflowId }) => {
        return (await servers.client.workflow.getHandle(workflowId).describe()).historySize!;
      });
      return Math.max(...(await Promise.all(sizes)));
    },
  };

  beforeAll(async () => {
    Runtime.install({ logger: new DefaultLogger("ERROR"), telemetryOptions: { logging: { filter: "off" } } });
    [servers.postgres, servers.temporal, servers.workflowBundle] = await Promise.all([
      startPostgres(),
      startTemporal(),
      bundleWorkflow(),
    ]);
    servers.checkpointer = new PostgresCheckpointer(servers.postgres.url, { codecs });
    servers.client = new Client({ connection: await Connection.connect({ address: servers.temporal.address }) });
  });
  afterEach(async () => {
    queues++;
    await Promise.all(cleanups.splice(0).map((cleanup) => cleanup()));
  });
  afterAll(async () => {
    await servers.checkpointer?.close();
    await servers.client?.connection.close();
    await Promise.all([servers.postgres?.stop(), servers.temporal?.stop()]);
  });
  return servers;
}

let threads = 0;
export const newThread = () => ({ threadId: `thread-${++threads}` });

/** A promise that a test settles. */
export function gate() {
  let open = () => {};
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { open, opened };
}
