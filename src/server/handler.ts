import { Hono } from "hono";
import type { AnyGraph } from "../../types/api/compiled.js";
import { checkChoice, checkOption, GraphError } from "../core/errors.js";
import { hasFields } from "../core/freeze.js";
import { noop } from "../core/promise.js";
import { isStorableText } from "../integration/index.js";
import { HttpError, NotFoundError, NotSupportedError, toErrorBody, toHttpError } from "./errors.js";
import { respondWithJson, toJson } from "./json.js";
import { type Caller, type HandlerOptions, type HandlerSettings, resolveHandlerOptions } from "./options.js";
import type { AppEnv } from "./request.js";
import { addAssistantRoutes } from "./routes/assistants.js";
import { addCommandRoutes } from "./routes/commands.js";
import { addCronRoutes, deleteSchedules } from "./routes/crons.js";
import { addMailRoute } from "./routes/mail.js";
import { addRunRoutes } from "./routes/runs.js";
import { addStateRoutes } from "./routes/state.js";
import { addHealthRoute, addInfoRoute } from "./routes/status.js";
import { addStoreRoutes } from "./routes/store.js";
import { addThreadRoutes } from "./routes/threads.js";
import { interceptCall } from "./runs/attempt.js";
import { restoreContexts } from "./runs/restore-contexts.js";
import { GraphService, type RequestHost, type ServiceObserver } from "./service.js";
import { followRun } from "./streams/follower.js";
import { ROLES, type ThreadRole } from "./thread-store.js";

const ROUTES = [
  addInfoRoute,
  addAssistantRoutes,
  addThreadRoutes,
  addStateRoutes,
  addCronRoutes,
  addRunRoutes,
  addCommandRoutes,
  addMailRoute,
  addStoreRoutes,
];

/** Answers requests. Its methods are for the server's own code. */
export interface Handler {
  (request: Request): Promise<Response>;
  /** Lets another user at a thread. An `"approver"`, the default, can read it and answer its questions. */
  share(threadId: string, user: string, role?: ThreadRole): Promise<void>;
  /** Takes that back. */
  unshare(threadId: string, user: string): Promise<void>;
  /** Starts no more runs, lets each finish its step, and leaves the rest of it to another server, or to the next. */
  drain(): Promise<void>;
}

/**
 * Serves graphs over HTTP, in the protocol of `@langchain/langgraph-sdk`, so that its `Client` and `useStream` work.
 *
 * @example
 * const handler = createHandler({ graphs: { agent }, authorize: async (request) => ({ owner: await getUserId(request) }) });
 * serve({ fetch: handler, port: 3000 });
 */
export function createHandler<Graphs extends Readonly<Record<string, AnyGraph>>, Schemas = unknown, User = undefined>(
  options: HandlerOptions<Graphs, Schemas, User>,
): Handler {
  return createObservedHandler(options as never, undefined);
}

/** The same, with an observer of its runs and threads. */
export function createObservedHandler(options: HandlerOptions, observer: ServiceObserver | undefined): Handler {
  checkOption("The options of createHandler", options ?? null, hasFields(options), "{ graphs, authorize }");
  const settings = resolveHandlerOptions(options);
  const service: GraphService = new GraphService(
    options,
    settings,
    (feed, signal) => followRun(service, feed, signal),
    observer,
  );
  service.runner?.intercept((call, next) => interceptCall(service, call, next));

  const app = new Hono<AppEnv>({ strict: false }).basePath(settings.basePath);
  addHealthRoute(app, service);
  app.use(async (c, next) => {
    c.set("caller", await authenticate(options, c.req.raw));
    c.set("maxBodyBytes", settings.maxBodyBytes);
    await next();
  });
  app.use("/threads/:thread/*", async (c, next) => {
    // The start of a run does this itself, and only if its thread is busy, which saves most runs the reads.
    const startsRun = c.req.method === "POST" && /\/runs(\/wait|\/stream)?$/.test(c.req.path);
    // What is wrong with the id or the database is for the route to say.
    if (!startsRun) await restoreContexts(service, c.var.caller, c.req.param("thread")).catch(noop);
    await next();
  });
  for (const add of ROUTES) add(app, service);
  for (const root of ["assistants", "threads", "runs", "store", "ui"]) {
    app.all(`/${root}/*`, ({ req }) => {
      throw new NotSupportedError(`${req.method} ${req.path} is not supported.`);
    });
  }
  app.notFound(({ req }) => respondWithError(new NotFoundError("route", req.path), settings));
  app.onError((error) => respondWithError(error, settings));
  // Hono passes on what is thrown and is no Error.
  const handle = (request: Request, _env?: unknown, host?: RequestHost): Promise<Response> => {
    const response = (async () => app.fetch(request))().catch((error) => respondWithError(error, settings));
    service.wake(response, host);
    return response;
  };
  const setRole = async (threadId: string, user: string, role: ThreadRole | undefined): Promise<void> => {
    checkOption("The user", user ?? null, isUserName(user), "a string of 1 to 1,000 characters");
    checkChoice("The role", role, ROLES);
    await service.threads.share(threadId, user, role);
    for (const checkpointer of service.threads.checkpointers) service.getWatcher({ checkpointer }).wake(threadId);
    if (role !== "owner") await deleteSchedules(service, threadId, user);
  };
  return Object.assign(handle, {
    share: (threadId: string, user: string, role: ThreadRole = "approver") => setRole(threadId, user, role),
    unshare: (threadId: string, user: string) => setRole(threadId, user, undefined),
    drain: () => service.drain(),
  });
}

async function authenticate({ authorize }: HandlerOptions, request: Request): Promise<Caller> {
  const caller = await (async () => authorize(request))().catch((cause) => {
    // A GraphError would count as the client's fault, and its message would be shown.
    throw cause instanceof GraphError ? new Error(cause.message, { cause }) : cause;
  });
  if (!caller) throw new HttpError(401, "UNAUTHORIZED", "The request is not authorized.");
  if (isUserName(caller.owner)) return caller;
  throw new TypeError("authorize must return { owner } with a string of 1 to 1,000 characters, or nothing.");
}

function isUserName(name: unknown): boolean {
  return isStorableText(name) && name.length > 0 && name.length <= 1_000;
}

function respondWithError(error: unknown, { allow, onError }: HandlerSettings): Response {
  const clientError = toHttpError(error, allow);
  if (clientError) return respondWithJson(toJson(clientError.body), clientError.status);
  onError(error);
  return respondWithJson(toJson(toErrorBody(error, allow)), 500);
}
