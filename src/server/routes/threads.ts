import * as v from "valibot";
import type { Snapshot } from "../../../types/api/results.js";
import type { Fields } from "../../core/freeze.js";
import { compareCodePoints } from "../../core/order.js";
import { HttpError, InvalidRequestError, NotFoundError, ThreadBusyError } from "../errors.js";
import { respondWithValue } from "../json.js";
import { toClientMetadata, toStoredMetadata } from "../metadata.js";
import { readBody, readQuery, type ServerApp } from "../request.js";
import { isOnlyWaiting } from "../runs/pauses.js";
import { anyObject, identifier, oneOf, oneOrMany, parseField, partialObject, text, unsupported } from "../schemas.js";
import { paginate, searchFields, selectFields } from "../search.js";
import type { GraphService } from "../service.js";
import { GRAPH_KEY, type OwnedThread, requireOwner } from "../thread-store.js";
import { deleteSchedules } from "./crons.js";

/** A thread's metadata. Under two of its names, the protocol means the thread's graph. */
const metadata = v.pipe(
  anyObject,
  v.transform(({ graph_id, assistant_id, ...tags }) => ({ graph_id: graph_id ?? assistant_id, assistant_id, tags })),
  v.check(
    ({ graph_id, assistant_id }) => (assistant_id ?? graph_id) === graph_id,
    "must have the same graph_id and assistant_id.",
  ),
  v.transform(({ graph_id, tags }) => ({
    graph: parseField(v.nullish(text), graph_id, "metadata.graph_id") ?? undefined,
    tags,
  })),
);

const createBody = partialObject({ thread_id: identifier, metadata, if_exists: oneOf("raise", "do_nothing") });
const updateBody = partialObject({ metadata });
const threadSearchBody = partialObject({
  ...searchFields,
  metadata,
  ids: oneOrMany(text),
  status: oneOf("idle", "busy", "interrupted", "error"),
  sort_by: oneOf("thread_id", "status", "created_at", "updated_at", "state_updated_at"),
  sort_order: oneOf("asc", "desc"),
});

/** The routes that make, find and remove threads. */
export function addThreadRoutes(app: ServerApp, service: GraphService): void {
  const { threads, runs } = service;

  app.post("/threads", async (c) => {
    const { owner } = c.var.caller;
    const { thread_id = crypto.randomUUID(), metadata, if_exists } = await readBody(c, createBody);
    const assistant = metadata?.graph === undefined ? undefined : service.getAssistant(metadata.graph);
    const isNew = await threads.create(owner, thread_id, assistant, toStoredMetadata(metadata?.tags ?? {}));
    const thread = (isNew || if_exists === "do_nothing") && (await threads.find(owner, thread_id));
    if (!thread) throw new HttpError(409, "THREAD_EXISTS", `The thread id '${thread_id}' is taken.`);
    return respondWithValue(await describeThread(service, thread));
  });

  app.post("/threads/search", async (c) => {
    const query = await readBody(c, threadSearchBody);
    const page = paginate(await searchThreads(service, c.var.caller.owner, query), query);
    const describe = (thread: OwnedThread): Promise<Fields | []> =>
      describeThread(service, thread, query.select).catch((error) => {
        if (error instanceof NotFoundError) return [];
        throw error;
      });
    return respondWithValue((await Promise.all(page.map(describe))).flat());
  });

  app.get("/threads/:thread", async (c) => {
    readQuery(c, { include: unsupported() });
    return respondWithValue(
      await describeThread(service, await threads.get(c.var.caller.owner, c.req.param("thread"))),
    );
  });

  app.patch("/threads/:thread", async (c) => {
    const { graph, tags = {} } = (await readBody(c, updateBody)).metadata ?? {};
    const thread = await threads.get(c.var.caller.owner, c.req.param("thread"));
    requireOwner(thread, "change it");
    if (graph !== undefined && graph !== thread.assistant?.id)
      throw new InvalidRequestError("A thread's graph cannot be changed.");
    await threads.read(thread, () => threads.update(thread, toStoredMetadata(tags, thread.info.metadata)));
    if (c.req.header("prefer") === "return=minimal") return new Response(null, { status: 204 });
    return respondWithValue(await describeThread(service, await threads.get(c.var.caller.owner, thread.id)));
  });

  app.delete("/threads/:thread", async (c) => {
    const thread = await threads.get(c.var.caller.owner, c.req.param("thread"));
    requireOwner(thread, "delete it");
    await threads.delete(thread, async () => {
      if (await runs.isBusy(thread)) throw new ThreadBusyError(thread.id);
      await deleteSchedules(service, thread.id);
    });
    service.observer?.onThreadDeleted(thread.id);
    return new Response(null, { status: 204 });
  });
}

/** The threads that match, in order, up to the end of the page at least. */
async function searchThreads(
  service: GraphService,
  owner: string,
  query: v.InferOutput<typeof threadSearchBody>,
): Promise<OwnedThread[]> {
  const { metadata, status, sort_by = "created_at", sort_order = "desc", limit = 10, offset = 0 } = query;
  const ids = query.ids && new Set(query.ids);
  const statuses = new Map<OwnedThread, string>();
  const isMatch = async (thread: OwnedThread): Promise<boolean> => {
    if (ids?.has(thread.id) === false || !mayHaveStatus(thread, status)) return false;
    if (status !== undefined || sort_by === "status")
      statuses.set(
        thread,
        await readStatus(service, thread, () => thread.assistant?.graph.getState({ threadId: thread.id })),
      );
    return status === undefined || status === statuses.get(thread);
  };
  const orderBy = sort_by === "created_at" ? "createdAt" : "updatedAt";
  const tags = {
    ...toStoredMetadata(metadata?.tags ?? {}),
    ...(metadata?.graph !== undefined && { [GRAPH_KEY]: metadata.graph }),
  };
  const byTime = sort_by.endsWith("_at");
  const first = byTime && sort_order === "desc" ? offset + limit : Infinity;
  const found = await service.threads.list(owner, { metadata: tags, orderBy }, isMatch, first);
  const compare = (a: OwnedThread, b: OwnedThread): number => {
    if (byTime) return +a.info[orderBy] - +b.info[orderBy];
    return sort_by === "status" ? compareCodePoints(statuses.get(a) ?? "", statuses.get(b) ?? "") : 0;
  };
  found.sort((a, b) => compare(a, b) || compareCodePoints(a.id, b.id));
  return sort_order === "desc" ? found.reverse() : found;
}

/** Saves a search most of its reads. */
function mayHaveStatus({ info }: OwnedThread, status: string | undefined): boolean {
  return status === "interrupted" ? info.status === "paused" : status !== "error" || info.status === "failed";
}

/** A thread that sleeps or waits for mail is busy, so an inbox of interrupted threads shows only those that need a person. */
async function readStatus(
  { runs }: GraphService,
  thread: OwnedThread,
  readState: () => Promise<Snapshot | undefined> | Snapshot | undefined,
): Promise<string> {
  const { status } = thread.info;
  if ((await runs.isBusy(thread)) || (status === "paused" && isOnlyWaiting(await readState()))) return "busy";
  return status === "paused" ? "interrupted" : status === "failed" ? "error" : "idle";
}

/** A thread as the protocol describes it. Its state and its runs are read only if they are asked for. */
async function describeThread(service: GraphService, thread: OwnedThread, select?: readonly string[]): Promise<Fields> {
  const { id, assistant, info } = thread;
  const wants = (fields: RegExp): boolean => !select?.length || select.some((name) => fields.test(name));
  const readState = async () => (info.status === "empty" ? undefined : assistant?.graph.getState({ threadId: id }));
  const { snapshot, status } = await service.threads.read(thread, async () => {
    const snapshot = wants(/values|interrupts/) ? await readState() : undefined;
    return { snapshot, status: wants(/status/) && (await readStatus(service, thread, () => snapshot ?? readState())) };
  });
  const tasks = assistant && snapshot?.interrupts.length ? assistant.view.describeTasks(snapshot) : [];
  const record = {
    thread_id: id,
    created_at: info.createdAt,
    updated_at: info.updatedAt,
    state_updated_at: info.updatedAt,
    metadata: toClientMetadata(info.metadata),
    status,
    config: {},
    context: {},
    values: assistant && snapshot ? assistant.view.filterValues(snapshot.values) : {},
    interrupts: Object.fromEntries(
      tasks.flatMap(({ id, interrupts }) => (interrupts.length > 0 ? [[id, interrupts]] : [])),
    ),
  };
  return selectFields(record, select);
}
