import { type Context, Hono } from "hono";
import type { Checkpointer, ThreadInfo } from "../../index.js";
import type { HostedGraph } from "../../integration/index.js";
import { GRAPH_KEY } from "../../server/thread-store.js";
import type { MailView, ThreadRowStatus, ThreadView } from "../protocol.js";
import { ThreadAction } from "./actions.js";
import { Refusal } from "./refusal.js";
import { type DevRuns, listQueuedRuns } from "./runs.js";
import { listKeyHistory, listSteps } from "./step-rows.js";
import { StepReader } from "./step-view.js";
import { readOwnMetadata, type ThreadSearch } from "./thread-search.js";
import type { Workspace } from "./workspace.js";

interface GraphTarget {
  readonly name: string;
  readonly graph: HostedGraph;
  readonly checkpointer: Checkpointer;
  readonly search: ThreadSearch;
}

interface ThreadTarget extends GraphTarget {
  readonly thread: string;
  readonly info: ThreadInfo | undefined;
}

/** The routes with which the page looks at graphs and threads. */
export function createReadingRoutes(workspace: Workspace): Hono {
  const { views, traces, monitor, runs } = workspace;
  const openStep = async (c: Context): Promise<StepReader> => {
    const [{ graph, thread }, { checkpoint = "", base, ran }] = [await findThread(workspace, c), c.req.query()];
    return new StepReader(graph, thread, traces, { checkpointId: checkpoint, baseId: base, ran: ran === "true" });
  };

  return new Hono()
    .get("/graph", (c) => {
      const { name, graph } = findGraph(workspace, c);
      return c.json<object>(views.describe(name, graph));
    })
    .get("/threads", async (c) => {
      const [{ search }, { text = "", status, limit }] = [findGraph(workspace, c), c.req.query()];
      const query = { text, status: status as ThreadRowStatus | undefined, limit: Number(limit) };
      const found = await search.find(query, c.req.raw.signal);
      if (runs) search.warmUp();
      return c.json(found);
    })
    .get("/steps", async (c) => {
      const { graph, checkpointer, thread, info } = await findThread(workspace, c);
      const queued = await listQueuedRuns(checkpointer, thread);
      // If a run ends meanwhile, the page asks again. So steps are never older than the news that their run is over.
      const running = monitor.activity.isRunning(thread);
      if (!info && !running && queued.length === 0)
        throw new Refusal({ message: `There is no thread '${thread}'.`, isMissing: true });
      const view: ThreadView = {
        ...(await listSteps(graph, thread, traces, c.req.query("after"))),
        running,
        queued,
        metadata: info ? readOwnMetadata(info) : {},
        mail: await listMail(graph, thread),
        notice: monitor.getNotice(thread),
      };
      return c.json<object>(view);
    })
    .get("/schedules", async (c) => c.json((await runs?.listSchedules(findGraph(workspace, c).name)) ?? []))
    .get("/history", async (c) => {
      const [{ graph, thread }, { key = "", after }] = [await findThread(workspace, c), c.req.query()];
      return c.json(await listKeyHistory(graph, thread, key, after));
    })
    .get("/step", async (c) => c.json<object>(await (await openStep(c)).describe()))
    .get("/subgraph", async (c) => c.json<object>(await (await openStep(c)).describeSubgraph(c.req.query("id") ?? "")));
}

/** The routes with which the page changes threads. */
export function createActionRoutes(workspace: Workspace, runs: DevRuns): Hono {
  const act =
    (work: (action: ThreadAction, body: never) => Promise<void>) =>
    async (c: Context): Promise<Response> => {
      await work(new ThreadAction(workspace, runs, await findThread(workspace, c)), await c.req.json<never>());
      return c.json(null);
    };
  return new Hono()
    .post(
      "/run",
      act((action, body) => action.start(body)),
    )
    .post(
      "/edit",
      act((action, body) => action.edit(body)),
    )
    .post(
      "/mail",
      act((action, body) => action.deliver(body)),
    )
    .post(
      "/end-wait",
      act((action, body) => action.endWait(body)),
    )
    .post(
      "/stop",
      act((action) => action.stop()),
    )
    .post(
      "/cancel",
      act((action) => action.cancel()),
    )
    .post(
      "/withdraw",
      act((action, body) => action.withdraw(body)),
    )
    .post(
      "/delete",
      act((action) => action.delete()),
    )
    .post("/fire", async (c) => c.json(await runs.fireSchedule(findGraph(workspace, c).name, c.req.query("id") ?? "")));
}

/** Unread mail belongs to the thread, and to none of its checkpoints. */
async function listMail(graph: HostedGraph, threadId: string): Promise<MailView[]> {
  const snapshot = graph.inbox.size > 0 ? await graph.getState({ threadId }) : undefined;
  const codec = graph.createCodec(threadId);
  return snapshot?.mail.map(({ name, data }) => ({ name, data: codec.encode(data, "the mail") })) ?? [];
}

function findGraph({ graphs, searches }: Workspace, { req }: Context): GraphTarget {
  const name = req.query("graph") ?? "";
  const [graph, search] = [graphs.get(name), searches.get(name)];
  if (!graph?.checkpointer || !search) throw new Refusal({ message: `The file exports no graph '${name}'.` });
  return { name, graph, checkpointer: graph.checkpointer, search };
}

/** All graphs of a file share one database, and none may run on another's thread. */
async function findThread(workspace: Workspace, c: Context): Promise<ThreadTarget> {
  const [target, thread] = [findGraph(workspace, c), c.req.query("thread") ?? ""];
  const info = await target.checkpointer.getThread(thread);
  const owner = info?.metadata[GRAPH_KEY];
  if (!workspace.runs || owner === undefined || owner === target.name) return { ...target, thread, info };
  const message = `Thread '${thread}' belongs to the graph '${owner}', not to '${target.name}'.`;
  throw new Refusal({ message, graph: workspace.graphs.has(String(owner)) ? String(owner) : undefined });
}
