import { createServer } from "node:http";
import type { Socket } from "node:net";
import { basename, join } from "node:path";
import { getRequestListener } from "@hono/node-server";
import { serveStatic } from "@hono/node-server/serve-static";
import type { Hono } from "hono";
import { GraphError } from "../../core/errors.js";
import { STYLE } from "../../drawing/style.js";
import { exportsOf } from "./exports.js";
import { guardedApp } from "./guard.js";
import { CONNECTION, type Orders, type Report } from "./messages.js";
import { News } from "./news.js";
import { explain } from "./problem.js";
import { routesOf } from "./routes.js";
import { enableTypeScript } from "./typescript.js";
import { Workspace } from "./workspace.js";

// The process that runs the user's code. The supervisor starts it, and hands it the connections.

const orders: Orders = JSON.parse(process.env.STEPGRAPH_DEV!);
const { project, origins, problem } = orders;
const report = (message: Report): unknown => process.send!(message);
const news = new News();
const file = basename(project.file);

/** The routes that need the user's graphs, or why there are none. */
let loaded: Promise<Hono | string> = problem ? fail(problem) : load().catch(failWith);

async function load(): Promise<Hono> {
  enableTypeScript((path) => report({ stepgraph: "imported", file: path }));
  const workspace = new Workspace(orders, await exportsOf(project.file), news.changed);
  const [routes, graphs] = [routesOf(workspace, news.paced), [...workspace.graphs.keys()]];
  news.publish({ file, graphs });
  report({ stepgraph: "loaded", graphs });
  return routes;
}

function failWith(error: unknown): Promise<string> {
  const text = explain(error);
  return fail(text, !(error instanceof GraphError) && /Cannot find (module|package)/.test(text));
}

async function fail(why: string, missing = false): Promise<string> {
  news.publish({ file, graphs: [], problem: why });
  report({ stepgraph: "failed", problem: why, missing });
  return why;
}

const app = guardedApp(origins)
  .on("GET", ["/", "/main.js", "/main.css", "/icon.svg"], serveStatic({ root: join(import.meta.dirname, "inspector") }))
  .get("/drawing.css", (c) => c.body(STYLE, 200, { "Content-Type": "text/css" }))
  .get("/inspector/news", (c) => news.follow(c))
  .post("/inspector/reload", (c) => c.json(report({ stepgraph: "reload" })))
  .all("*", async (c) => {
    const routes = await loaded;
    if (typeof routes === "string") return c.json({ message: `Cannot serve ${file}. ${routes}` }, 503);
    const response = await routes.fetch(c.req.raw);
    if (c.req.method !== "GET") news.changed();
    return response;
  });

// The user's code shares the globals, so Request and Response stay the platform's.
const server = createServer(getRequestListener(app.fetch, { overrideGlobalObjects: false }));

process.on("message", (message, socket) => {
  if (message === CONNECTION && socket) server.emit("connection", (socket as Socket).resume());
});
process.on("disconnect", () => process.exit());
process.on("uncaughtException", (error) => {
  loaded = failWith(error);
});
