import { type Context, Hono, type MiddlewareHandler } from "hono";
import { GraphError, getMessage } from "../../core/errors.js";
import type { HostedGraph } from "../../integration/index.js";
import { createObservedHandler } from "../../server/handler.js";
import type { HandlerOptions } from "../../server/index.js";
import { GRAPH_KEY, OWNER_KEY } from "../../server/thread-store.js";
import type { GraphView, ThreadRow } from "../protocol.js";
import { ThreadActions } from "./actions.js";
import type { GraphRenderer } from "./drawings.js";
import { formatError } from "./format-error.js";
import { ThreadHistory } from "./history.js";
import { getInputFormSchema, toFormSchema } from "./schemas.js";
import type { Workspace } from "./workspace.js";

/** Every thread has this one owner, so the inspector and clients of the API see the same threads. */
const DEVELOPER = "developer";

/** The inspector's own routes, and behind them the handler of `stepgraph/server`, with full access. */
export function createRoutes(workspace: Workspace, throttle: MiddlewareHandler): Hono {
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
    .on("GET", ["/inspector/steps", "/inspector/step"], throttle)
    .route("/inspector", createInspectorRoutes(workspace))
    .all("*", ({ req }) => {
      contexts.set(req.raw, workspace.mergeContext(parseContextHeader(req.header("Stepgraph-Context"))));
      return handler(req.raw);
    })
    .onError((error, c) => c.json({ message: error.message }, error instanceof GraphError ? 400 : 500));
}

function createInspectorRoutes(workspace: Workspace): Hono {
  const { graphs, renderer, traces, monitor } = workspace;
  const readTarget = ({ req }: Context) => {
    const { graph: name = "", thread = "" } = req.query();
    const graph = graphs.get(name);
    if (!graph?.checkpointer) throw new GraphError("INVALID_OPTION", `The file exports no graph '${name}'.`);
    return { name, graph, thread, checkpointer: graph.checkpointer };
  };
  const createHistory = (c: Context): ThreadHistory => {
    const { graph, thread } = readTarget(c);
    return new ThreadHistory(graph, thread, traces);
  };
  const createActions = (c: Context): ThreadActions => {
    const { name, graph, thread } = readTarget(c);
    return new ThreadActions(workspace, graph, thread, { [OWNER_KEY]: DEVELOPER, [GRAPH_KEY]: name });
  };

  return new Hono()
    .get("/graph", (c) => c.json<object>(toGraphView(readTarget(c).graph, renderer)))
    .get("/drawing", async (c) => c.json((await renderer.renderFromSource(readTarget(c).graph.description)) ?? null))
    .get("/threads", async (c) => {
      const { name, checkpointer } = readTarget(c);
      const query = {
        metadata: { [GRAPH_KEY]: name },
        orderBy: "createdAt",
        limit: Number(c.req.query("limit")),
      } as const;
      const rows: ThreadRow[] = [];
      for await (const { threadId: id, status, updatedAt } of checkpointer.listThreads(query))
        rows.push({ id, status: monitor.isRunning(id) ? "running" : status, updatedAt: updatedAt.getTime() });
      return c.json(rows);
    })
    .get("/activity", (c) => c.json(monitor.getActivity(readTarget(c).thread)))
    .get("/steps", async (c) => c.json(await createHistory(c).list(c.req.query("after"))))
    .get("/step", async (c) =>
      c.json<object>(
        await createHistory(c).describeStep(c.req.query("checkpoint") ?? "", c.req.query("ran") === "true"),
      ),
    )
    .post("/run", async (c) => {
      await createActions(c).start(await c.req.json());
      return c.json(null);
    })
    .post("/edit", async (c) => {
      await createActions(c).edit(await c.req.json());
      return c.json(null);
    })
    .post("/delete", async (c) => {
      const { checkpointer, thread } = readTarget(c);
      await checkpointer.deleteThread(thread);
      traces.deleteThread(thread);
      return c.json(null);
    })
    .post("/stop", (c) => {
      monitor.stop(readTarget(c).thread);
      return c.json(null);
    });
}

function toGraphView(graph: HostedGraph, renderer: GraphRenderer): GraphView {
  const { description, isEntrypoint, keys, contextSchema } = graph;
  return {
    svg: renderer.render(description),
    nodes: description.nodes.map(({ name }) => name),
    keys: isEntrypoint ? [] : [...keys.values()].filter(({ kind }) => kind !== "untracked").map(({ name }) => name),
    input: getInputFormSchema(graph),
    context: contextSchema && toFormSchema(contextSchema),
  };
}

function parseContextHeader(header: string | undefined): unknown {
  try {
    return header === undefined ? undefined : JSON.parse(header);
  } catch (error) {
    throw new GraphError("INVALID_CONTEXT", `The header Stepgraph-Context is not JSON: ${getMessage(error)}`);
  }
}
