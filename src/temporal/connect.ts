import { Client, Connection } from "@temporalio/client";
import type { AnyGraph } from "../../types/api/compiled.js";
import { checkOption } from "../core/errors.js";
import { checkQueue, checkWaits, WAIT_FOR_WORKER_MS, withJson } from "./options.js";
import { Remote } from "./remote.js";
import { Service, unreachable } from "./service.js";
import type { RemoteGraph, RemoteGraphOptions } from "./types.js";
import { Wire } from "./wire.js";

/**
 * Connects to the graph that workers serve under this name. Import the graph with `import type`: the client needs
 * neither its code nor its database.
 *
 * @typeParam Seed - what callers pass as `contextSeed`
 * @example
 * const orders = await remoteGraph<typeof graph>("orders", { address: "localhost:7233", taskQueue: "graphs" });
 * const run = await orders.invoke({ items }, { threadId: "order-17" });
 */
export async function remoteGraph<Graph extends AnyGraph = AnyGraph, Seed = unknown>(
  name: string,
  options: RemoteGraphOptions,
): Promise<RemoteGraph<Graph, Seed>> {
  const { taskQueue, connection: given, namespace = "default", dataConverter, codecs, errors, ...rest } = options ?? {};
  const { waitForWorkerMs = WAIT_FOR_WORKER_MS, waitForServerMs = 60_000, ...connecting } = rest;
  checkOption("The graph's name", name ?? null, typeof name === "string", "its key in the workers' graphs");
  checkQueue(taskQueue);
  checkWaits({ waitForWorkerMs, waitForServerMs });
  // The service retries by itself, for as long as the options say, and gRPC must not leave minutes between two tries.
  const channelArgs = { "grpc.max_reconnect_backoff_ms": 2_000, ...connecting.channelArgs };
  const connection = given ?? Connection.lazy({ connectTimeout: "5s", interceptors: [], ...connecting, channelArgs });
  const close = async (): Promise<void> => (given ? undefined : connection.close());
  await connection.ensureConnected().catch(async (error) => {
    await close();
    throw unreachable((connection as Partial<Connection>).options?.address, error);
  });
  const client = new Client({ connection, namespace, dataConverter: withJson(dataConverter) });
  const service = new Service(client, { waitForWorkerMs, waitForServerMs });
  return new Remote(service, taskQueue, name, new Wire(codecs, errors), close) as unknown as RemoteGraph<Graph, Seed>;
}
