import { Hono, type MiddlewareHandler } from "hono";
import { GraphError, getMessage } from "../../core/errors.js";
import type { Json } from "../../core/json.js";
import { noop } from "../../core/promise.js";
import { createObservedHandler, type Handler } from "../../server/handler.js";
import type { HandlerOptions } from "../../server/index.js";
import { formatError } from "./format-error.js";
import { createActionRoutes, createReadingRoutes } from "./inspector-routes.js";
import { Refusal, toRefusalView } from "./refusal.js";
import { DEVELOPER, type DevRuns } from "./runs.js";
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
  const { runs } = workspace;
  if (!runs) return app.all("*", (c) => c.json({ message: READ_ONLY }, 403));
  const handler = createApiHandler(workspace, runs);
  app.post("/threads/:thread/runs/*", async ({ req }, next) => {
    const thread = req.param("thread");
    await next();
    await runs.assignGraph(thread).catch(noop);
  });
  return app.route("/inspector", createActionRoutes(workspace, runs)).all("*", ({ req }) => {
    // The handler would hide what `authorize` throws.
    parseContextHeader(req.raw);
    return handler(req.raw);
  });
}

/** The header's context is the seed of a client's run, as the form's is of the page's. */
function createApiHandler({ graphs, recursionLimit, traces }: Workspace, { runner }: DevRuns): Handler {
  const options: HandlerOptions = {
    runner,
    recursionLimit,
    graphs: Object.fromEntries(Array.from(graphs, ([name, { graph }]) => [name, graph as never])),
    allow: "all",
    authorize: (request) => ({ owner: DEVELOPER, user: parseContextHeader(request) }),
    onError: (error) => console.error(formatError(error)),
  };
  return createObservedHandler(options, {
    toSeed: ({ user }) => user,
    onThreadDeleted: (threadId) => traces.deleteThread(threadId),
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
