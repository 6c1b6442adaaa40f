import type { Fields } from "../core/freeze.js";
import { compareCodePoints } from "../core/order.js";
import { busy, invalid, Refusal } from "./errors.js";
import { absent, type Check, id, many, object, oneOf, pageOf, paging, type Shaped, selected, text } from "./fields.js";
import { reply } from "./json.js";
import { type App, bodyOf, queryOf } from "./request.js";
import type { Service } from "./service.js";
import { metadataOf, tagsOf } from "./tags.js";
import { GRAPH, type Thread } from "./thread-store.js";

/** A thread's metadata. Under two of its names, the protocol means the thread's graph. */
const metadata: Check<{ graph: string | undefined; tags: Fields }> = (value, name) => {
  const { graph_id, assistant_id, ...tags } = object(value, name);
  const graph = graph_id ?? assistant_id ?? undefined;
  if ((assistant_id ?? graph) !== graph) throw invalid(`${name}.graph_id and ${name}.assistant_id must be the same.`);
  return { graph: graph === undefined ? graph : text(graph, `${name}.graph_id`), tags };
};

const creation = { thread_id: id, metadata, if_exists: oneOf("raise", "do_nothing") };

const search = {
  metadata,
  ids: many(text),
  status: oneOf("idle", "busy", "interrupted", "error"),
  sort_by: oneOf("thread_id", "status", "created_at", "updated_at", "state_updated_at"),
  sort_order: oneOf("asc", "desc"),
  select: many(text),
  ...paging,
};

/** The routes that make, find and remove threads. */
export function addThreadRoutes(app: App, service: Service): void {
  const { threads, runs } = service;

  app.post("/threads", async (c) => {
    const { owner } = c.var.caller;
    const { thread_id = crypto.randomUUID(), metadata, if_exists } = await bodyOf(c, creation);
    const assistant = metadata?.graph === undefined ? undefined : service.assistant(metadata.graph);
    const made = await threads.create(owner, thread_id, assistant, tagsOf(metadata?.tags ?? {}));
    const thread = (made || if_exists === "do_nothing") && (await threads.find(owner, thread_id));
    if (!thread) throw new Refusal(409, "THREAD_EXISTS", `The thread id '${thread_id}' is taken.`);
    return reply(await describe(service, thread));
  });

  app.post("/threads/search", async (c) => {
    const query = await bodyOf(c, search);
    const page = pageOf(await matches(service, c.var.caller.owner, query), query);
    return reply(await Promise.all(page.map((thread) => describe(service, thread, query.select))));
  });

  app.get("/threads/:thread", async (c) => {
    queryOf(c, { include: absent() });
    return reply(await describe(service, await threads.get(c.var.caller.owner, c.req.param("thread"))));
  });

  app.patch("/threads/:thread", async (c) => {
    const { id, owner, assistant, checkpointer, info } = await threads.get(c.var.caller.owner, c.req.param("thread"));
    const { graph = assistant?.id, tags = {} } = (await bodyOf(c, { metadata })).metadata ?? {};
    if (graph !== assistant?.id) throw invalid("A thread's graph cannot be changed.");
    await checkpointer.updateThread(id, { metadata: tagsOf(tags, info.metadata) });
    if (c.req.header("prefer") === "return=minimal") return new Response(null, { status: 204 });
    return reply(await describe(service, await threads.get(owner, id)));
  });

  app.delete("/threads/:thread", async (c) => {
    const { id, owner, checkpointer } = await threads.get(c.var.caller.owner, c.req.param("thread"));
    if (runs.active(owner, id).length > 0) throw busy(id);
    await checkpointer.deleteThread(id);
    for (const run of runs.of(owner, id)) if (!run.controller) runs.forget(run);
    return new Response(null, { status: 204 });
  });
}

/** The threads that match, in order, up to the end of the page at least. */
async function matches(service: Service, owner: string, query: Shaped<typeof search>): Promise<Thread[]> {
  const { metadata, status, sort_by = "created_at", sort_order = "desc", limit = 10, offset = 0 } = query;
  const ids = query.ids && new Set(query.ids);
  const wanted = (thread: Thread): boolean =>
    (ids?.has(thread.id) ?? true) && (status === undefined || status === statusOf(service, thread));
  const orderBy = sort_by === "created_at" ? "createdAt" : "updatedAt";
  const tags = { ...tagsOf(metadata?.tags ?? {}), ...(metadata?.graph !== undefined && { [GRAPH]: metadata.graph }) };
  const byTime = sort_by.endsWith("_at");
  const first = byTime && sort_order === "desc" ? offset + limit : Infinity;
  const found = await service.threads.list(owner, { metadata: tags, orderBy }, wanted, first);
  const compare = (a: Thread, b: Thread): number => {
    if (byTime) return +a.info[orderBy] - +b.info[orderBy];
    return sort_by === "status" ? compareCodePoints(statusOf(service, a), statusOf(service, b)) : 0;
  };
  found.sort((a, b) => compare(a, b) || compareCodePoints(a.id, b.id));
  return sort_order === "desc" ? found.reverse() : found;
}

function statusOf({ runs }: Service, { id, owner, info }: Thread): string {
  if (runs.active(owner, id).length > 0) return "busy";
  return info.status === "paused" ? "interrupted" : info.status === "failed" ? "error" : "idle";
}

/** A thread as the protocol describes it. Its state is read only if that is asked for. */
async function describe(service: Service, thread: Thread, select?: readonly string[]): Promise<Fields> {
  const { id, assistant, info } = thread;
  const reads = info.status !== "empty" && (!select?.length || select.some((name) => /values|interrupts/.test(name)));
  const snapshot = reads ? await assistant?.graph.getState({ threadId: id }) : undefined;
  const asking = snapshot?.interrupts.length ? assistant!.view.tasks(snapshot) : [];
  const record = {
    thread_id: id,
    created_at: info.createdAt,
    updated_at: info.updatedAt,
    state_updated_at: info.updatedAt,
    metadata: metadataOf(info.metadata),
    status: statusOf(service, thread),
    config: {},
    context: {},
    values: snapshot ? assistant!.view.values(snapshot.values) : {},
    interrupts: Object.fromEntries(
      asking.flatMap(({ id, interrupts }) => ((interrupts as unknown[]).length > 0 ? [[id, interrupts]] : [])),
    ),
  };
  return selected(record, select);
}
