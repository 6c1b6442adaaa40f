import { Hono, type MiddlewareHandler } from "hono";
import { GraphError, getMessage } from "../../core/errors.js";
import type { Json } from "../../core/json.js";
import { createObservedHandler } from "../../server/handler.js";
import type { HandlerOptions } from "../../server/index.js";
import { formatError } from "./format-error.js";
import { createActionRoutes, createReadingRoutes, DEVELOPER } from "./inspector-routes.js";
import { Refusal, toRefusalView } from "./refusal.js";
import type { Workspace } from "./workspace.js";

const READ_ONLY = "stepgraph dev was started with --read-only, so it runs nothing, changes nothing and serves no API.";

/** The inspector's own routes, and behind them the handler of `stepgraph/server`, with full access. */
export function createRoutes(workspace: Workspace, throttle: MiddlewareHandler): Hono {
  const app = new Hono()
    .onError((error, c) =>
      c.json(toRefusalView(error), error instanceof GraphError || error instanceof Refusal ? 400 : 500),
    )
    .get("/inspector/:route{threads|steps|step|history}", throttle)
    .route("/inspector", createReadingRoutes(workspace));
  if (workspace.readOnly) return app.all("*", (c) => c.json({ message: READ_ONLY }, 403));
  return app.route("/inspector", createActionRoutes(workspace)).route("/", createApiRoutes(workspace));
}

function createApiRoutes(workspace: Workspace): Hono {
  const contexts = new WeakMap<Request, unknown>();
  const options: HandlerOptions = {
    graphs: Object.fromEntries(Array.from(workspace.graphs, ([name, { graph }]) => [name, graph as never])),
    allow: "all",
    recursionLimit: workspace.recursionLimit,
    authorize: (request) => ({ owner: DEVELOPER, context: contexts.get(request) }),
    onError: (error) => console.error(formatError(error)),
  };
  const handler = createObservedHandler(options, {
    trackRun: (runOptions) => workspace.monitor.track(runOptions),
    onThreadDeleted: (threadId) => workspace.traces.deleteThread(threadId),
  });
  return new Hono()
    .post("/threads/:thread/runs/:mode{stream|wait}?", async (c, next) => {
      const thread = c.req.param("thread");
      await next();
      // The page then carries on a client's thread with the client's context.
      const context = parseContextHeader(c.req.raw);
      if (c.res.ok && context !== undefined) workspace.traces.setContext(thread, context);
    })
    .all("*", ({ req }) => {
      contexts.set(req.raw, workspace.mergeContext(parseContextHeader(req.raw)));
      return handler(req.raw);
    });
}

function parseContextHeader({ headers }: Request): Json | undefined {
  const header = headers.get("Stepgraph-Context");
  try {
    return header === null ? undefined : JSON.parse(header);
  } catch (error) {
    throw new GraphError("INVALID_CONTEXT", `The header Stepgraph-Context is not JSON: ${getMessage(error)}`);
  }
}
