// What answers on the public port. It runs in the supervisor, so the page, its events and the restart go on working
// while a node keeps the worker busy. Every other request is passed to the worker.
import { Agent, type IncomingMessage, type RequestListener, request, type ServerResponse } from "node:http";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { getRequestListener } from "@hono/node-server";
import { serveStatic } from "@hono/node-server/serve-static";
import { noop } from "../../core/promise.js";
import { STYLE } from "../../drawing/style.js";
import { createGuardedApp, LOOPBACK_ADDRESS } from "./guard.js";
import type { Supervisor } from "./supervisor.js";

/** Serves the inspector's page, and the worker behind it. */
export function createGateway(supervisor: Supervisor, origins: readonly string[]): RequestListener {
  const root = join(import.meta.dirname, "inspector");
  const app = createGuardedApp(origins)
    .on("GET", ["/", "/main.js", "/main.css", "/icon.svg"], serveStatic({ root }))
    .get("/drawing.css", (c) => c.body(STYLE, 200, { "Content-Type": "text/css" }))
    .get("/inspector/events", (c) => supervisor.pages.subscribe(c))
    .post("/inspector/reload", (c) => {
      supervisor.restart();
      return c.json(null);
    });
  const [ownPaths, serve] = [new Set(app.routes.map(({ path }) => path)), getRequestListener(app.fetch)];
  const agent = new Agent({ keepAlive: true });
  return async (incoming, outgoing) => {
    if (ownPaths.has(incoming.url?.split("?")[0] ?? "")) return serve(incoming, outgoing);
    const port = await supervisor.findPort();
    if (port === undefined || outgoing.destroyed) outgoing.destroy();
    else forward(incoming, outgoing, port, agent);
  };
}

/** Passes on a request with its own `Host` and `Origin`, which the worker's guard checks. Either side's end ends the other. */
function forward(incoming: IncomingMessage, outgoing: ServerResponse, port: number, agent: Agent): void {
  const { method, url: path, headers } = incoming;
  const forwarded = request({ host: LOOPBACK_ADDRESS, port, agent, method, path, headers, setHost: false }, (reply) => {
    const { connection, ...kept } = reply.headers;
    outgoing.writeHead(reply.statusCode ?? 502, kept).flushHeaders();
    pipeline(reply, outgoing, noop);
  });
  forwarded.on("error", () => outgoing.destroy());
  outgoing.on("close", () => outgoing.writableFinished || forwarded.destroy());
  incoming.pipe(forwarded);
}
