import { Hono } from "hono";
import { checkOption, GraphError } from "../core/errors.js";
import { isStorableText } from "../durable/log/checks.js";
import { assistantOf } from "./assistant.js";
import { addAssistantRoutes } from "./assistant-routes.js";
import { failureOfThrown, notFound, Refusal, refusalOf, unsupported } from "./errors.js";
import { respond, toJson } from "./json.js";
import { type Caller, type HandlerOptions, type Settings, settingsOf } from "./options.js";
import type { Env } from "./request.js";
import { addRunRoutes } from "./run-routes.js";
import { Service } from "./service.js";
import { addStateRoutes } from "./state-routes.js";
import { addThreadRoutes } from "./thread-routes.js";

/**
 * Serves graphs over HTTP, in the protocol of `@langchain/langgraph-sdk`, so that its `Client` and `useStream` work.
 *
 * @example
 * const handler = createHandler({ graphs: { agent }, authorize: async (request) => ({ owner: await userOf(request) }) });
 * serve({ fetch: handler, port: 3000 });
 */
export function createHandler(options: HandlerOptions): (request: Request) => Promise<Response> {
  checkOption("The options of createHandler", options ?? null, options instanceof Object, "{ graphs, authorize }");
  const settings = settingsOf(options);
  const assistants = Object.entries(options.graphs).map(([id, graph]) => assistantOf(id, graph, settings.allow));
  const service = new Service(settings, new Map(assistants.map((one) => [one.id, one])));

  const app = new Hono<Env>({ strict: false }).basePath(settings.basePath);
  app.use(async (c, next) => {
    c.set("caller", await callerOf(options, c.req.raw));
    c.set("maxBodyBytes", settings.maxBodyBytes);
    await next();
  });
  for (const add of [addAssistantRoutes, addThreadRoutes, addStateRoutes, addRunRoutes]) add(app, service);
  for (const root of ["assistants", "threads", "runs", "store", "ui", "info"]) {
    app.all(`/${root}/*`, ({ req }) => {
      throw unsupported(`${req.method} ${req.path}`);
    });
  }
  app.notFound(({ req }) => answer(notFound("route", req.path), settings));
  app.onError((error) => answer(error, settings));
  // Hono passes on what is thrown and is no Error.
  return (request) => (async () => app.fetch(request))().catch((error) => answer(error, settings));
}

async function callerOf({ authorize }: HandlerOptions, request: Request): Promise<Caller> {
  const caller = await (async () => authorize(request))().catch((cause) => {
    // Whatever its kind, this error is not one to show to the client.
    throw cause instanceof GraphError ? new Error(cause.message, { cause }) : cause;
  });
  if (!caller) throw new Refusal(401, "UNAUTHORIZED", "The request is not authorized.");
  const { owner } = caller;
  if (isStorableText(owner) && owner.length > 0 && owner.length <= 1_000) return caller;
  throw new TypeError("authorize must return { owner } with a string of 1 to 1,000 characters, or nothing.");
}

function answer(error: unknown, { allow, onError }: Settings): Response {
  const refusal = refusalOf(error, allow);
  if (refusal) return respond(toJson({ error: refusal.code, message: refusal.message }), refusal.status);
  onError(error);
  return respond(toJson(failureOfThrown(error, allow)), 500);
}
