import { createServer } from "node:http";
import { Socket } from "node:net";
import { basename, join } from "node:path";
import { getRequestListener } from "@hono/node-server";
import { serveStatic } from "@hono/node-server/serve-static";
import type { Hono } from "hono";
import { GraphError } from "../../core/errors.js";
import { STYLE } from "../../drawing/style.js";
import { loadExports } from "./exports.js";
import { formatError } from "./format-error.js";
import { createGuardedApp } from "./guard.js";
import { CONNECTION, type WorkerConfig, type WorkerMessage } from "./ipc.js";
import { Notifier } from "./notifier.js";
import { createRoutes } from "./routes.js";
import { enableTypeScript } from "./typescript.js";
import { Workspace } from "./workspace.js";

// The process that runs the user's code. The supervisor starts it, and hands it the connections.

const config: WorkerConfig = JSON.parse(String(process.env.STEPGRAPH_DEV));
const { project, origins, problem } = config;
const sendToSupervisor = (message: WorkerMessage): unknown => process.send?.(message);
const notifier = new Notifier();
const file = basename(project.file);

/** The routes that need the user's graphs, or why there are none. */
let loaded: Promise<Hono | string> = problem ? reportProblem(problem) : loadRoutes().catch(reportError);

async function loadRoutes(): Promise<Hono> {
  enableTypeScript((path) => sendToSupervisor({ stepgraph: "imported", file: path }));
  const workspace = new Workspace(config, await loadExports(project.file), notifier.notifyChange);
  const [routes, graphs] = [createRoutes(workspace, notifier.throttle), [...workspace.graphs.keys()]];
  notifier.publish({ file, graphs });
  sendToSupervisor({ stepgraph: "loaded", graphs });
  return routes;
}

function reportError(error: unknown): Promise<string> {
  const text = formatError(error);
  return reportProblem(text, !(error instanceof GraphError) && /Cannot find (module|package)/.test(text));
}

async function reportProblem(why: string, missing = false): Promise<string> {
  notifier.publish({ file, graphs: [], problem: why });
  sendToSupervisor({ stepgraph: "failed", problem: why, missing });
  return why;
}

const app = createGuardedApp(origins)
  .on("GET", ["/", "/main.js", "/main.css", "/icon.svg"], serveStatic({ root: join(import.meta.dirname, "inspector") }))
  .get("/drawing.css", (c) => c.body(STYLE, 200, { "Content-Type": "text/css" }))
  .get("/inspector/events", (c) => notifier.subscribe(c))
  .post("/inspector/reload", (c) => c.json(sendToSupervisor({ stepgraph: "reload" })))
  .all("*", async (c) => {
    const routes = await loaded;
    if (typeof routes === "string") return c.json({ message: `Cannot serve ${file}. ${routes}` }, 503);
    const response = await routes.fetch(c.req.raw);
    if (c.req.method !== "GET") notifier.notifyChange();
    return response;
  });

// The user's code shares the globals, so Request and Response stay the platform's.
const server = createServer(getRequestListener(app.fetch, { overrideGlobalObjects: false }));

process.on("message", (message, socket) => {
  if (message === CONNECTION && socket instanceof Socket) server.emit("connection", socket.resume());
});
process.on("disconnect", () => process.exit());
process.on("uncaughtException", (error) => {
  loaded = reportError(error);
});
