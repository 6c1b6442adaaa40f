import { type Context, Hono, type MiddlewareHandler } from "hono";
import { GraphError, getMessage } from "../../core/errors.js";
import type { Compiled } from "../../graph/compiled.js";
import { createHandler } from "../../server/index.js";
import { GRAPH, OWNER } from "../../server/thread-store.js";
import type { GraphView, ThreadRow } from "../protocol.js";
import { Actions } from "./actions.js";
import type { Drawings } from "./drawings.js";
import { History } from "./history.js";
import { explain } from "./problem.js";
import { formSchemaOf, inputSchemaOf } from "./schemas.js";
import type { Workspace } from "./workspace.js";

/** Every thread has this one owner, so the inspector and clients of the API see the same threads. */
const DEVELOPER = "developer";

/** The inspector's own routes, and behind them the handler of `stepgraph/server`, with full access. */
export function routesOf(workspace: Workspace, paced: MiddlewareHandler): Hono {
  const contexts = new WeakMap<Request, unknown>();
  const handler = createHandler({
    graphs: Object.fromEntries(workspace.graphs) as never,
    allow: "all",
    recursionLimit: workspace.recursionLimit,
    authorize: (request) => ({ owner: DEVELOPER, context: contexts.get(request) }),
    onError: (error) => console.error(explain(error)),
  });
  return new Hono()
    .on("GET", ["/inspector/steps", "/inspector/step"], paced)
    .route("/inspector", inspectorRoutes(workspace))
    .all("*", ({ req }) => {
      contexts.set(req.raw, workspace.contextWith(contextIn(req.header("Stepgraph-Context"))));
      return handler(req.raw);
    })
    .onError((error, c) => c.json({ message: error.message }, error instanceof GraphError ? 400 : 500));
}

function inspectorRoutes(workspace: Workspace): Hono {
  const { graphs, drawings, journal, monitor } = workspace;
  const subjectOf = ({ req }: Context) => {
    const { graph: name = "", thread = "" } = req.query();
    const graph = graphs.get(name);
    if (!graph) throw new GraphError("INVALID_OPTION", `The file exports no graph '${name}'.`);
    return { name, graph, thread, checkpointer: graph["~program"].checkpointer! };
  };
  const historyOf = (c: Context): History => new History(subjectOf(c).graph["~program"], subjectOf(c).thread, journal);
  const actionsOf = (c: Context): Actions => {
    const { name, graph, thread } = subjectOf(c);
    return new Actions(workspace, graph, thread, { [OWNER]: DEVELOPER, [GRAPH]: name });
  };
  const done = (c: Context): Response => c.json(null);

  return new Hono()
    .get("/graph", (c) => c.json<object>(viewOf(subjectOf(c).graph, drawings)))
    .get("/drawing", async (c) => c.json((await drawings.full(subjectOf(c).graph.describe())) ?? null))
    .get("/threads", async (c) => {
      const { name, checkpointer } = subjectOf(c);
      const query = { metadata: { [GRAPH]: name }, orderBy: "createdAt", limit: Number(c.req.query("limit")) } as const;
      const rows: ThreadRow[] = [];
      for await (const { threadId: id, status, updatedAt } of checkpointer.listThreads(query))
        rows.push({ id, status: monitor.isRunning(id) ? "running" : status, updatedAt: updatedAt.getTime() });
      return c.json(rows);
    })
    .get("/activity", (c) => c.json(monitor.activityOf(subjectOf(c).thread)))
    .get("/steps", async (c) => c.json(await historyOf(c).list(c.req.query("after"))))
    .get("/step", async (c) =>
      c.json<object>(await historyOf(c).view(c.req.query("checkpoint") ?? "", c.req.query("ran") === "true")),
    )
    .post("/run", async (c) =>
      actionsOf(c)
        .start(await c.req.json())
        .then(() => done(c)),
    )
    .post("/edit", async (c) =>
      actionsOf(c)
        .edit(await c.req.json())
        .then(() => done(c)),
    )
    .post("/delete", (c) =>
      subjectOf(c)
        .checkpointer.deleteThread(subjectOf(c).thread)
        .then(() => done(c)),
    )
    .post("/stop", (c) => {
      monitor.stop(subjectOf(c).thread);
      return done(c);
    });
}

function viewOf(graph: Compiled, drawings: Drawings): GraphView {
  const { description, facade, keyList, context } = graph["~program"];
  return {
    svg: drawings.quick(description),
    nodes: description.nodes.map(({ name }) => name),
    keys: facade ? [] : keyList.filter(({ kind }) => kind !== "untracked").map(({ name }) => name),
    input: inputSchemaOf(graph),
    context: context && formSchemaOf(context),
  };
}

function contextIn(header: string | undefined): unknown {
  try {
    return header === undefined ? undefined : JSON.parse(header);
  } catch (error) {
    throw new GraphError("INVALID_CONTEXT", `The header Stepgraph-Context is not JSON: ${getMessage(error)}`);
  }
}
