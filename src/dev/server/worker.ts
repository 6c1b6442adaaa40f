import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { basename } from "node:path";
import { getRequestListener } from "@hono/node-server";
import type { Hono } from "hono";
import { GraphError } from "../../core/errors.js";
import { importFile } from "../loader/import-file.js";
import { ChangeNotifier } from "./change-notifier.js";
import { findExports } from "./exports.js";
import { formatError } from "./format-error.js";
import { createGuardedApp, LOOPBACK_ADDRESS } from "./guard.js";
import { sendToSupervisor, type WorkerConfig } from "./ipc.js";
import { createRoutes } from "./routes.js";
import { Workspace } from "./workspace.js";

// The process that runs the user's code. The supervisor starts it, and passes requests to it.

const config: WorkerConfig = JSON.parse(String(process.env.STEPGRAPH_DEV));
const { project, origins, problem } = config;
const notifier = new ChangeNotifier();

const app = createGuardedApp(origins).all("*", async (c) => {
  const routes = await loaded;
  if (typeof routes === "string") return c.json({ message: `Cannot serve ${basename(project.file)}. ${routes}` }, 503);
  const response = await routes.fetch(c.req.raw);
  if (c.req.method !== "GET") notifier.notify();
  return response;
});

/** The routes that need the user's graphs, or why there are none. */
let loaded: Promise<Hono | string> = listen()
  .then<Hono | string>(() => (problem ? reportProblem(problem) : loadRoutes()))
  .catch(reportError);

async function listen(): Promise<void> {
  // The user's code shares the globals, so Request and Response stay the platform's.
  const listener = getRequestListener(app.fetch, { overrideGlobalObjects: false });
  // A busy node may keep a request waiting for any time, and a timer must not then close its connection.
  const server = createServer({ keepAliveTimeout: 0, requestTimeout: 0, headersTimeout: 0 }, listener);
  await once(server.listen(0, LOOPBACK_ADDRESS), "listening");
  sendToSupervisor({ stepgraph: "listening", port: (server.address() as AddressInfo).port });
}

async function loadRoutes(): Promise<Hono> {
  const namespace = await importFile(project, (file) => sendToSupervisor({ stepgraph: "imported", file }));
  const workspace = new Workspace(config, findExports(namespace, project.file), notifier.notify);
  const routes = createRoutes(workspace, notifier.throttle);
  await workspace.runs?.serve();
  sendToSupervisor({ stepgraph: "loaded", graphs: [...workspace.graphs.keys()] });
  return routes;
}

function reportError(error: unknown): string {
  const text = formatError(error);
  return reportProblem(text, !(error instanceof GraphError) && /Cannot find (module|package)/.test(text));
}

function reportProblem(why: string, missing = false): string {
  sendToSupervisor({ stepgraph: "failed", problem: why, missing });
  return why;
}

process.on("disconnect", () => process.exit());
process.on("uncaughtException", (error) => {
  loaded = Promise.resolve(reportError(error));
});
