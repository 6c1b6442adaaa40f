import type { Context } from "hono";
import { quoteNames } from "../../core/errors.js";
import { yieldToEventLoop } from "../../core/timers.js";
import { InvalidRequestError, NotFoundError } from "../errors.js";
import { respondWithJson, respondWithValue, toJson } from "../json.js";
import { type AppEnv, readBody, readQuery, type ServerApp } from "../request.js";
import { isOnlyWaiting } from "../runs/pauses.js";
import { type RunBody, runBody, streamModes } from "../runs/request.js";
import { describeRun, isWaiting, type ServedRun, toProtocolStatus } from "../runs/served-run.js";
import { startRun, UNATTENDED_KEY } from "../runs/start.js";
import { flag, identifier, integer, oneOf, parseField } from "../schemas.js";
import { paginate, searchFields, selectFields } from "../search.js";
import type { GraphService } from "../service.js";
import { onAccessLost } from "../streams/access.js";
import { EventResponse } from "../streams/event-response.js";
import type { Feed } from "../streams/feed.js";
import { getModes } from "../streams/feeds.js";
import { BACKGROUND_MODES, type ProtocolMode } from "../streams/modes.js";
import { type OwnedThread, requireOwner } from "../thread-store.js";

const DISCONNECTED = "Its client disconnected.";
const DRAINED = { error: "DRAINED", message: "This server is shutting down. The run goes on, so join it again." };
/** How far back a list of runs reaches. */
const MAX_LISTED_RUNS = 10_000;

const listQuery = {
  ...searchFields,
  status: oneOf("pending", "running", "success", "error", "interrupted", "timeout"),
};

/** The routes that start, follow and stop runs. Each also serves runs without a thread. */
export function addRunRoutes(app: ServerApp, service: GraphService): void {
  const { threads, runs, feeds } = service;
  const addRoute = (method: string, path: string, route: (c: Context<AppEnv>) => Promise<Response>): void =>
    void app.on(method, [`/threads/:thread/runs${path}`, `/runs${path}`], route);
  const start = (c: Context<AppEnv>, body: RunBody, defaultModes: readonly ProtocolMode[]): Promise<Feed> => {
    const modes = body.stream_mode?.length ? body.stream_mode : defaultModes;
    return startRun(service, c.req.param("thread"), { caller: c.var.caller, body, modes });
  };
  const openFeed = (run: ServedRun): Feed => feeds.findUnstored(run.runId) ?? feeds.open(run);

  addRoute("POST", "", async (c) => {
    const body = await readBody(c, runBody);
    if (body.on_disconnect === "cancel") throw new InvalidRequestError("A background run has no client to disconnect.");
    const { run } = await start(c, body, BACKGROUND_MODES);
    return respondWithValue(describeRun(run), toLocationHeader(c, run));
  });

  addRoute("POST", "/wait", async (c) => {
    const body = await readBody(c, runBody);
    const feed = await start(c, body, []);
    feed.log.stopKeeping();
    return respondWithResult(service, c, feed, cancelsOnDisconnect(body));
  });

  addRoute("POST", "/stream", async (c) => {
    const body = await readBody(c, runBody);
    const feed = await start(c, body, ["values"]);
    const cancels = cancelsOnDisconnect(body);
    const isResumable = !cancels || (body.stream_resumable ?? false);
    const response = respondWithStream(service, c, feed, { cancels, isResumable, marksLeaving: body.stream_resumable });
    if (!isResumable) feed.log.stopKeeping();
    return response;
  });

  addRoute("GET", "/:run", async (c) => {
    const { run, thread } = await getRun(service, c);
    return respondWithValue(describeRun(run, await findWait(service, thread, [run])));
  });

  addRoute("GET", "/:run/join", async (c) => {
    const { cancel_on_disconnect: cancels } = readQuery(c, { cancel_on_disconnect: flag });
    const { signal } = c.req.raw;
    let { run, thread } = await getRun(service, c, cancels);
    if (!thread) return respondWithResult(service, c, openFeed(run), cancels);
    for (;;) {
      const feed = openFeed(run);
      const json = await waitForResult(service, feed, signal);
      // This also checks that the user still has the thread.
      ({ run, thread } = await getRun(service, c, cancels));
      // A run that sleeps or waits for mail goes on by itself.
      const waits = isWaiting(run, await findWait(service, thread, [run]));
      const goesOn = waits || !feed.stop || (feed.stop.status === "paused" && feed.isBehind(run));
      if (goesOn && signal.aborted && cancels) await runs.cancel(run.runId, DISCONNECTED);
      if (!goesOn || signal.aborted || service.isDraining)
        return respondWithJson((!goesOn && json) || toJson({ __error__: DRAINED }), 200, toLocationHeader(c, run));
      await (waits && thread ? waitForChange(service, thread, signal) : yieldToEventLoop());
    }
  });

  addRoute("GET", "/:run/stream", async (c) => {
    const query = readQuery(c, { cancel_on_disconnect: flag, stream_mode: streamModes });
    const { cancel_on_disconnect: cancels, stream_mode: modes } = query;
    const lastEventId = parseField(integer(-1), c.req.header("last-event-id") || -1, "Last-Event-ID");
    const { run, thread } = await getRun(service, c, cancels);
    const missing = modes?.filter((mode) => !getModes(run).includes(mode)) ?? [];
    if (missing.length > 0)
      throw new InvalidRequestError(`The run does not record ${quoteNames(missing)}. Start it with that streamMode.`);
    const marksLeaving = thread?.info.metadata[UNATTENDED_KEY] === run.runId;
    if (marksLeaving) await threads.update(thread, { [UNATTENDED_KEY]: undefined });
    return respondWithStream(service, c, openFeed(run), {
      cancels,
      isResumable: true,
      marksLeaving,
      lastEventId,
      thread,
      modes,
    });
  });

  addRoute("POST", "/:run/cancel", async (c) => {
    const { wait, reason } = readQuery(c, { wait: flag, action: oneOf("interrupt"), reason: identifier });
    const { run, thread } = await getRun(service, c, true);
    // To cancel a run that has paused for a person would drop its question.
    if (run.status !== "paused" || isWaiting(run, await findWait(service, thread, [run])))
      await runs.cancel(run.runId, reason ?? "Its owner cancelled it.");
    if (wait) await waitForResult(service, openFeed(run), c.req.raw.signal);
    return new Response(null, { status: wait ? 204 : 202 });
  });

  app.get("/threads/:thread/runs", async (c) => {
    const { status, select, ...page } = readQuery(c, listQuery);
    const thread = await threads.get(c.var.caller.owner, c.req.param("thread"));
    const count = status ? MAX_LISTED_RUNS : Math.min((page.offset ?? 0) + (page.limit ?? 10), MAX_LISTED_RUNS);
    const all = await threads.read(thread, () => runs.list(thread, count));
    const waitingAt = await findWait(service, thread, all);
    const found = all.filter((run) => status === undefined || toProtocolStatus(run, waitingAt) === status);
    return respondWithValue(paginate(found, page).map((run) => selectFields(describeRun(run, waitingAt), select)));
  });
}

/** The run that a request names, with its thread if it has one. Only an owner gets it in order to cancel it. */
async function getRun(
  { threads, runs, feeds }: GraphService,
  c: Context<AppEnv>,
  cancels = false,
): Promise<{ run: ServedRun; thread?: OwnedThread }> {
  const [{ owner: user }, named] = [c.var.caller, c.req.param("thread")];
  const runId = parseField(identifier, c.req.param("run"), "A run's id");
  const unstored = feeds.findUnstored(runId)?.run;
  if (unstored?.details?.owner === user && (named ?? runId) === runId) return { run: unstored };
  const threadId = named ?? (await runs.findThreadId(runId));
  const thread = threadId === undefined ? undefined : await threads.find(user, threadId);
  const run = thread && (await threads.read(thread, () => runs.find(thread, runId)));
  if (!run) throw new NotFoundError("run", runId);
  if (cancels) requireOwner(thread, "cancel a run");
  return { run, thread };
}

/** The checkpoint at which a thread sleeps or waits for mail, if one of these runs may have left it so. */
async function findWait(
  { threads }: GraphService,
  thread: OwnedThread | undefined,
  runs: readonly ServedRun[],
): Promise<string | undefined> {
  const { graph } = runs.find(({ status }) => status === "paused")?.assistant ?? {};
  const snapshot = thread && graph && (await threads.read(thread, () => graph.getState({ threadId: thread.id })));
  return isOnlyWaiting(snapshot) ? snapshot?.checkpointId : undefined;
}

/** Resolves once a thread has changed, its client has left, or the server drains. */
function waitForChange(service: GraphService, thread: OwnedThread, signal: AbortSignal): Promise<void> {
  const watcher = service.getWatcher(thread);
  const ignoreDrain = service.onDrained(() => watcher.wake(thread.id));
  return watcher.waitForChange(thread.info, signal).finally(ignoreDrain);
}

function cancelsOnDisconnect(body: RunBody): boolean {
  return body.on_disconnect ? body.on_disconnect === "cancel" : !body.stream_resumable;
}

/** The header from which the SDK learns a run's id. The SDK puts its own base URL before such a path. */
function toLocationHeader(c: Context<AppEnv>, run: ServedRun): { "content-location": string } {
  const thread = c.req.param("thread") === undefined ? "" : `/threads/${encodeURIComponent(run.threadId)}`;
  return { "content-location": `${thread}/runs/${run.runId}` };
}

/** A run's result as JSON, or nothing if the client disconnects first. */
function waitForResult(service: GraphService, feed: Feed, signal: AbortSignal): Promise<string | undefined> {
  if (signal.aborted) return Promise.resolve(undefined);
  return new Promise((resolve) => {
    const leave = (): void => finish(undefined);
    const finish = (json: string | undefined): void => {
      signal.removeEventListener("abort", leave);
      for (const stop of stops) stop();
      resolve(json);
    };
    // An error status would make the SDK start the run again.
    const stops = [
      service.feeds.attach(feed),
      service.onDrained(() => feed.stop || finish(toJson({ __error__: DRAINED }))),
    ];
    signal.addEventListener("abort", leave);
    void feed.result.then(finish);
  });
}

/** With `cancels`, a client that disconnects cancels the run. */
async function respondWithResult(
  service: GraphService,
  c: Context<AppEnv>,
  feed: Feed,
  cancels = false,
): Promise<Response> {
  const json = await waitForResult(service, feed, c.req.raw.signal);
  if (json === undefined && cancels) await cancelUnlessStopped(service, feed);
  return respondWithJson(json ?? "null", 200, toLocationHeader(c, feed.run));
}

async function cancelUnlessStopped({ runs }: GraphService, feed: Feed): Promise<void> {
  // The later goes first, so that it does not start when the other stops.
  for (const one of [feed.next, feed]) if (one && !one.stop) await runs.cancel(one.run.runId, DISCONNECTED);
}

interface StreamOptions {
  readonly cancels: boolean | undefined;
  readonly isResumable: boolean;
  /** Whether the thread notes that the client has left its run going. */
  readonly marksLeaving: boolean | undefined;
  readonly lastEventId?: number;
  /** The thread of a run that is joined. */
  readonly thread?: OwnedThread | undefined;
  readonly modes?: readonly string[] | undefined;
}

function respondWithStream(service: GraphService, c: Context<AppEnv>, feed: Feed, options: StreamOptions): Response {
  const { cancels, isResumable, marksLeaving, lastEventId = -1, modes = [...feed.log.modes] } = options;
  const [{ threads, settings }, { runId, threadId }, user] = [service, feed.run, c.var.caller.owner];
  const onDisconnect = async (): Promise<void> => {
    if (cancels) return cancelUnlessStopped(service, feed);
    const thread = marksLeaving && !feed.stop && feed.clients === 0 && (await threads.find(user, threadId));
    if (thread) await threads.update(thread, { [UNATTENDED_KEY]: runId });
  };
  const response = new EventResponse(service, c.req.raw, () => void onDisconnect().catch(settings.onError));
  onAccessLost(service, user, options.thread, response.signal, ({ body }) => response.endWithError(body));
  // The SDK reconnects after a broken stream, and takes one that ends for the end of the run.
  response.onDrained(() => (isResumable ? response.breakOff() : response.endWithError(DRAINED)));
  const follow = (one: Feed): Promise<void> =>
    response.follow(one, lastEventId, ({ mode }) => !mode || modes.includes(mode));
  // A stream that can be resumed is that of one run. Behind a pause, the next run has to wait.
  void follow(feed)
    .then(() => (!isResumable && feed.stop?.status === "done" && feed.next ? follow(feed.next) : undefined))
    .then(() => response.end());
  const location = toLocationHeader(c, feed.run);
  // The second header says where the SDK reconnects.
  return response.toResponse({
    ...location,
    ...(isResumable && { location: `${location["content-location"]}/stream` }),
  });
}
