import type { Context } from "hono";
import { quoteNames } from "../../core/errors.js";
import { noop } from "../../core/promise.js";
import { InvalidRequestError, NotFoundError } from "../errors.js";
import { respondWithJson, respondWithValue } from "../json.js";
import { type AppEnv, readBody, readQuery, type ServerApp } from "../request.js";
import { type RunBody, runBody, streamModes } from "../runs/request.js";
import type { ServedRun } from "../runs/run-store.js";
import { type ClientRunRequest, startRun } from "../runs/start.js";
import { flag, integer, oneOf, parseField, text } from "../schemas.js";
import { paginate, searchFields, selectFields } from "../search.js";
import type { GraphService } from "../service.js";
import { EventResponse } from "../streams/event-response.js";
import type { ProtocolMode } from "../streams/modes.js";
import { requireOwner } from "../thread-store.js";

/** What a background run records by default. */
const BACKGROUND_MODES: readonly ProtocolMode[] = ["values", "updates", "messages-tuple", "custom"];
const DISCONNECTED = "Its client disconnected.";

const listQuery = {
  ...searchFields,
  status: oneOf("pending", "running", "success", "error", "interrupted", "timeout"),
};

/** The routes that start, follow and stop runs. Each also serves runs without a thread. */
export function addRunRoutes(app: ServerApp, service: GraphService): void {
  const { stallMs } = service.settings;
  const addRoute = (method: string, path: string, route: (c: Context<AppEnv>) => Response | Promise<Response>): void =>
    void app.on(method, [`/threads/:thread/runs${path}`, `/runs${path}`], route);
  const getRun = async (c: Context<AppEnv>, cancels = false): Promise<ServedRun> => {
    const [{ owner }, runId = ""] = [c.var.caller, c.req.param("run")];
    const run = service.runs.find(c.req.param("thread"), runId);
    if (run?.details.owner === owner) return run;
    const thread = run && (await service.threads.find(owner, run.threadId));
    if (!run || thread?.owner !== run.details.owner) throw new NotFoundError("run", runId);
    if (cancels) requireOwner(thread, "cancel a run");
    return run;
  };

  addRoute("POST", "", async (c) => {
    const request = await readRunRequest(c, BACKGROUND_MODES);
    if (request.body.on_disconnect === "cancel")
      throw new InvalidRequestError("A background run has no client to disconnect.");
    return startRun(service, { ...request, isResumable: true }, (run) =>
      respondWithValue(run.describe(), toLocationHeader(c, run)),
    );
  });

  addRoute("POST", "/wait", async (c) => {
    const request = await readRunRequest(c, []);
    return startRun(service, request, (run) => respondWithResult(c, run, cancelsOnDisconnect(request.body)));
  });

  addRoute("POST", "/stream", async (c) => {
    const request = await readRunRequest(c, ["values"]);
    const cancels = cancelsOnDisconnect(request.body);
    const isResumable = !cancels || (request.body.stream_resumable ?? false);
    return startRun(service, { ...request, isResumable }, (run) => respondWithStream(c, run, { stallMs, cancels }));
  });

  addRoute("GET", "/:run", async (c) => respondWithValue((await getRun(c)).describe()));

  addRoute("GET", "/:run/join", async (c) => {
    const { cancel_on_disconnect: cancels } = readQuery(c, { cancel_on_disconnect: flag });
    return respondWithResult(c, await getRun(c, cancels), cancels);
  });

  addRoute("GET", "/:run/stream", async (c) => {
    const query = readQuery(c, { cancel_on_disconnect: flag, stream_mode: streamModes });
    const { cancel_on_disconnect: cancels, stream_mode: modes } = query;
    const run = await getRun(c, cancels);
    const missing = modes?.filter((mode) => !run.events.modes.has(mode)) ?? [];
    if (missing.length > 0)
      throw new InvalidRequestError(`The run does not record ${quoteNames(missing)}. Start it with that streamMode.`);
    const lastEventId = parseField(integer(-1), c.req.header("last-event-id") || -1, "Last-Event-ID");
    return respondWithStream(c, run, { stallMs, cancels, lastEventId, modes: modes && new Set(modes) });
  });

  addRoute("POST", "/:run/cancel", async (c) => {
    const run = await getRun(c, true);
    const { wait, reason } = readQuery(c, { wait: flag, action: oneOf("interrupt"), reason: text });
    run.cancel(reason ?? "Its owner cancelled it.");
    if (wait) await run.ended;
    return new Response(null, { status: wait ? 204 : 202 });
  });

  app.get("/threads/:thread/runs", async (c) => {
    const { status, select, ...page } = readQuery(c, listQuery);
    const { id, owner } = await service.threads.get(c.var.caller.owner, c.req.param("thread"));
    const found = service.runs.list(owner, id).filter((run) => run.status === (status ?? run.status));
    return respondWithValue(paginate(found.reverse(), page).map((run) => selectFields(run.describe(), select)));
  });
}

async function readRunRequest(c: Context<AppEnv>, defaultModes: readonly ProtocolMode[]): Promise<ClientRunRequest> {
  const body = await readBody(c, runBody);
  const modes = body.stream_mode?.length ? body.stream_mode : defaultModes;
  return { caller: c.var.caller, threadId: c.req.param("thread"), body, modes, isResumable: false };
}

function cancelsOnDisconnect(body: RunBody): boolean {
  return body.on_disconnect ? body.on_disconnect === "cancel" : !body.stream_resumable;
}

/** The header from which the SDK learns a run's id. The SDK puts its own base URL before such a path. */
function toLocationHeader(c: Context<AppEnv>, run: ServedRun): { "content-location": string } {
  const thread = c.req.param("thread") === undefined ? "" : `/threads/${encodeURIComponent(run.threadId)}`;
  return { "content-location": `${thread}/runs/${run.id}` };
}

/** Waits for the run's end. With `cancels`, a client that disconnects cancels the run. */
async function respondWithResult(c: Context<AppEnv>, run: ServedRun, cancels = false): Promise<Response> {
  const { signal } = c.req.raw;
  const cancel = (): void => run.cancel(DISCONNECTED);
  if (cancels && signal.aborted) cancel();
  if (cancels) signal.addEventListener("abort", cancel);
  await run.ended;
  signal.removeEventListener("abort", cancel);
  return respondWithJson(run.result, 200, toLocationHeader(c, run));
}

function respondWithStream(
  c: Context<AppEnv>,
  run: ServedRun,
  options: { stallMs: number; cancels?: boolean; lastEventId?: number; modes?: ReadonlySet<string> },
): Response {
  const { stallMs, cancels, lastEventId = -1, modes = run.events.modes } = options;
  const onDisconnect = cancels ? () => run.cancel(DISCONNECTED) : noop;
  const location = toLocationHeader(c, run);
  const response = new EventResponse(c.req.raw, stallMs, onDisconnect);
  void response.follow(run.events, lastEventId, ({ mode }) => !mode || modes.has(mode)).then(() => response.end());
  // The second header says where the SDK reconnects.
  return response.toResponse({
    ...location,
    ...(run.events.isResumable && { location: `${location["content-location"]}/stream` }),
  });
}
