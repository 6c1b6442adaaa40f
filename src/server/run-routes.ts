import type { Context } from "hono";
import { quoteNames } from "../core/errors.js";
import { noop } from "../core/promise.js";
import { invalid } from "./errors.js";
import type { Mode } from "./events.js";
import { count, flag, many, oneOf, pageOf, paging, selected, text } from "./fields.js";
import { reply, respond } from "./json.js";
import { launch, type Order } from "./launch.js";
import { type App, bodyOf, type Env, queryOf } from "./request.js";
import { modes, runFields } from "./run-request.js";
import type { ServedRun } from "./runs.js";
import type { Service } from "./service.js";

/** What a background run records unless it is told. */
const RECORDED: readonly Mode[] = ["values", "updates", "messages-tuple", "custom"];
const DISCONNECTED = "Its client disconnected.";

const listing = {
  ...paging,
  status: oneOf("pending", "running", "success", "error", "interrupted", "timeout"),
  select: many(text),
};

/** The routes that start, follow and stop runs. Each also serves runs without a thread. */
export function addRunRoutes(app: App, service: Service): void {
  const on = (method: string, path: string, route: (c: Context<Env>) => Response | Promise<Response>): void =>
    void app.on(method, [`/threads/:thread/runs${path}`, `/runs${path}`], route);
  const runOf = (c: Context<Env>): ServedRun =>
    service.runs.get(c.var.caller.owner, c.req.param("thread"), c.req.param("run")!);

  on("POST", "", async (c) => {
    const order = await orderOf(c, RECORDED);
    if (order.request.on_disconnect === "cancel") throw invalid("A background run has no client to disconnect.");
    return launch(service, { ...order, keeps: true }, (run) => reply(run.describe(), addressOf(c, run)));
  });

  on("POST", "/wait", async (c) => {
    const order = await orderOf(c, []);
    return launch(service, order, (run) => resultOf(c, run, cancelsOnDisconnect(order)));
  });

  on("POST", "/stream", async (c) => {
    const order = await orderOf(c, ["values"]);
    const cancels = cancelsOnDisconnect(order);
    const keeps = !cancels || (order.request.stream_resumable ?? false);
    return launch(service, { ...order, keeps }, (run) => streamOf(c, service, run, cancels, -1, run.feed.modes));
  });

  on("GET", "/:run", (c) => reply(runOf(c).describe()));

  on("GET", "/:run/join", (c) =>
    resultOf(c, runOf(c), queryOf(c, { cancel_on_disconnect: flag }).cancel_on_disconnect),
  );

  on("GET", "/:run/stream", (c) => {
    const run = runOf(c);
    const { cancel_on_disconnect, stream_mode } = queryOf(c, { cancel_on_disconnect: flag, stream_mode: modes });
    const lacking = stream_mode?.filter((mode) => !run.feed.modes.has(mode)) ?? [];
    if (lacking.length > 0)
      throw invalid(`The run does not record ${quoteNames(lacking)}. Start it with that streamMode.`);
    const after = count(-1)(c.req.header("last-event-id") || -1, "Last-Event-ID");
    return streamOf(c, service, run, cancel_on_disconnect, after, new Set(stream_mode ?? run.feed.modes));
  });

  on("POST", "/:run/cancel", async (c) => {
    const run = runOf(c);
    const { wait, reason } = queryOf(c, { wait: flag, action: oneOf("interrupt"), reason: text });
    run.cancel(reason ?? "Its owner cancelled it.");
    if (wait) await run.ended;
    return new Response(null, { status: wait ? 204 : 202 });
  });

  app.get("/threads/:thread/runs", async (c) => {
    const { status, select, ...page } = queryOf(c, listing);
    const { id, owner } = await service.threads.get(c.var.caller.owner, c.req.param("thread"));
    const found = service.runs.of(owner, id).filter((run) => run.status === (status ?? run.status));
    return reply(pageOf(found.reverse(), page).map((run) => selected(run.describe(), select)));
  });
}

async function orderOf(c: Context<Env>, usual: readonly Mode[]): Promise<Order> {
  const request = await bodyOf(c, runFields);
  const modes = request.stream_mode?.length ? request.stream_mode : usual;
  return { caller: c.var.caller, threadId: c.req.param("thread"), request, modes, keeps: false };
}

function cancelsOnDisconnect({ request }: Order): boolean {
  return request.on_disconnect ? request.on_disconnect === "cancel" : !request.stream_resumable;
}

/** The header from which the SDK learns a run's id. The SDK puts its own base URL before such a path. */
function addressOf(c: Context<Env>, { facts }: ServedRun): { "content-location": string } {
  const thread = c.req.param("thread") === undefined ? "" : `/threads/${encodeURIComponent(facts.threadId)}`;
  return { "content-location": `${thread}/runs/${facts.id}` };
}

async function resultOf(c: Context<Env>, run: ServedRun, cancels = false): Promise<Response> {
  const { signal } = c.req.raw;
  const cancel = (): void => run.cancel(DISCONNECTED);
  if (cancels && signal.aborted) cancel();
  if (cancels) signal.addEventListener("abort", cancel);
  await run.ended;
  signal.removeEventListener("abort", cancel);
  return respond(run.result, 200, addressOf(c, run));
}

function streamOf(
  c: Context<Env>,
  { settings: { stallMs } }: Service,
  run: ServedRun,
  cancels: boolean | undefined,
  after: number,
  modes: ReadonlySet<string>,
): Response {
  const onLeave = cancels ? () => run.cancel(DISCONNECTED) : noop;
  const address = addressOf(c, run);
  const headers = {
    "content-type": "text/event-stream",
    "cache-control": "no-store, no-transform",
    "transfer-encoding": "chunked",
    "x-accel-buffering": "no",
    ...address,
    // Where the SDK reconnects.
    ...(run.feed.keeps && { location: `${address["content-location"]}/stream` }),
  };
  return new Response(run.feed.listen({ after, modes, stallMs, signal: c.req.raw.signal, onLeave }), { headers });
}
