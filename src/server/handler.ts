import { Hono } from "hono";
import { checkOption, GraphError } from "../core/errors.js";
import { isStorableText } from "../integration/index.js";
import { createAssistant } from "./assistant.js";
import { addAssistantRoutes } from "./assistant-routes.js";
import { HttpError, NotFoundError, NotSupportedError, toErrorBody, toHttpError } from "./errors.js";
import { respondWithJson, toJson } from "./json.js";
import { type Caller, type HandlerOptions, type HandlerSettings, resolveHandlerOptions } from "./options.js";
import type { AppEnv } from "./request.js";
import { addRunRoutes } from "./run-routes.js";
import { GraphService, type ServiceObserver } from "./service.js";
import { addStateRoutes } from "./state-routes.js";
import { addThreadRoutes } from "./thread-routes.js";

/**
 * Serves graphs over HTTP, in the protocol of `@langchain/langgraph-sdk`, so that its `Client` and `useStream` work.
 *
 * @example
 * const handler = createHandler({ graphs: { agent }, authorize: async (request) => ({ owner: await getUserId(request) }) });
 * serve({ fetch: handler, port: 3000 });
 */
export function createHandler(options: HandlerOptions): (request: Request) => Promise<Response> {
  return createObservedHandler(options, undefined);
}

/** The same, with an observer of its runs and threads. */
export function createObservedHandler(
  options: HandlerOptions,
  observer: ServiceObserver | undefined,
): (request: Request) => Promise<Response> {
  checkOption("The options of createHandler", options ?? null, options instanceof Object, "{ graphs, authorize }");
  const settings = resolveHandlerOptions(options);
  const assistants = Object.entries(options.graphs).map(([id, graph]) => createAssistant(id, graph, settings.allow));
  const service = new GraphService(settings, new Map(assistants.map((one) => [one.id, one])), observer);

  const app = new Hono<AppEnv>({ strict: false }).basePath(settings.basePath);
  app.use(async (c, next) => {
    c.set("caller", await authenticate(options, c.req.raw));
    c.set("maxBodyBytes", settings.maxBodyBytes);
    await next();
  });
  for (const add of [addAssistantRoutes, addThreadRoutes, addStateRoutes, addRunRoutes]) add(app, service);
  for (const root of ["assistants", "threads", "runs", "store", "ui", "info"]) {
    app.all(`/${root}/*`, ({ req }) => {
      throw new NotSupportedError(`${req.method} ${req.path} is not supported.`);
    });
  }
  app.notFound(({ req }) => respondWithError(new NotFoundError("route", req.path), settings));
  app.onError((error) => respondWithError(error, settings));
  // Hono passes on what is thrown and is no Error.
  return (request) => (async () => app.fetch(request))().catch((error) => respondWithError(error, settings));
}

async function authenticate({ authorize }: HandlerOptions, request: Request): Promise<Caller> {
  const caller = await (async () => authorize(request))().catch((cause) => {
    // A GraphError would count as the client's fault, and its message would be shown.
    throw cause instanceof GraphError ? new Error(cause.message, { cause }) : cause;
  });
  if (!caller) throw new HttpError(401, "UNAUTHORIZED", "The request is not authorized.");
  const { owner } = caller;
  if (isStorableText(owner) && owner.length > 0 && owner.length <= 1_000) return caller;
  throw new TypeError("authorize must return { owner } with a string of 1 to 1,000 characters, or nothing.");
}

function respondWithError(error: unknown, { allow, onError }: HandlerSettings): Response {
  const clientError = toHttpError(error, allow);
  if (clientError) return respondWithJson(toJson(clientError.body), clientError.status);
  onError(error);
  return respondWithJson(toJson(toErrorBody(error, allow)), 500);
}
