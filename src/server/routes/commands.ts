// The protocol of `@langchain/react` and `client.threads.stream`. A client posts commands, and reads the events of all
// the thread's runs from a stream of its own.
import * as v from "valibot";
import type { Fields } from "../../core/freeze.js";
import { isInterruptId } from "../../core/interrupt.js";
import { InvalidRequestError, NotFoundError } from "../errors.js";
import { respondWithValue } from "../json.js";
import { readBody, type ServerApp } from "../request.js";
import { type RunBody, runBody } from "../runs/request.js";
import { startRun } from "../runs/start.js";
import { anyObject, anyValue, integer, oneOf, oneOrMany, parseField, partialObject, text } from "../schemas.js";
import type { GraphService } from "../service.js";
import { onAccessLost } from "../streams/access.js";
import type { LoggedEvent } from "../streams/event-log.js";
import { EventResponse } from "../streams/event-response.js";
import { CHANNELS } from "../streams/thread-events.js";
import { followThread } from "../streams/thread-feeds.js";
import { requireAssistant } from "../thread-store.js";

const commandBody = partialObject({ id: integer(0), method: oneOf("run.start", "input.respond"), params: anyObject });

const runParams = { config: anyObject, metadata: anyObject };
const startParams = partialObject({ ...runParams, assistant_id: text, input: anyValue, multitaskStrategy: text });
/** An interrupt's id is unique in its thread, so its namespace adds nothing. */
const answerFields = { interrupt_id: text, response: anyValue, namespace: oneOrMany(text) };
const respondParams = partialObject({
  ...runParams,
  ...answerFields,
  responses: oneOrMany(partialObject(answerFields)),
  update: v.unknown(),
  goto: v.unknown(),
});

const subscriptionBody = partialObject({
  channels: oneOrMany(oneOf(...CHANNELS)),
  namespaces: v.pipe(
    v.array(v.array(text, "must be lists of names."), "must be a list."),
    v.maxLength(100, "must be at most 100."),
  ),
  depth: integer(0),
  // The latest run is always sent from its start, and clients drop the events that they have.
  since: integer(0),
});

/** The routes of a thread's commands and of its stream. */
export function addCommandRoutes(app: ServerApp, service: GraphService): void {
  const { threads, settings } = service;

  app.post("/threads/:thread/commands", async (c) => {
    const { id, method, params = {} } = await readBody(c, commandBody);
    const [{ caller }, threadId] = [c.var, c.req.param("thread")];
    parseField(integer(0), id, "id");
    const body =
      parseField(text, method, "method") === "run.start"
        ? toStartBody(params)
        : toAnswerBody(params, requireAssistant(await threads.get(caller.owner, threadId)).id);
    const { run } = await startRun(service, threadId, { caller, body, modes: ["thread"] });
    return respondWithValue({ type: "success", id, result: { run_id: run.runId } });
  });

  app.post("/threads/:thread/stream/events", async (c) => {
    const subscription = await readBody(c, subscriptionBody);
    if (!subscription.channels?.length) throw new InvalidRequestError("channels must name at least one channel.");
    const thread = await threads.get(c.var.caller.owner, c.req.param("thread"));
    const response = new EventResponse(service, c.req.raw);
    const followRuns = async (): Promise<void> => {
      for await (const feed of followThread(service, c.var.caller.owner, thread, response.signal))
        await response.follow(feed, -1, (event) => isSubscribed(event, subscription));
    };
    response.open();
    onAccessLost(service, c.var.caller.owner, thread, response.signal, () => response.end());
    // The client reconnects whenever this stream ends.
    response.onDrained(() => response.end());
    void followRuns()
      .catch((error) => error instanceof NotFoundError || settings.onError(error))
      .then(() => response.end());
    return response.toResponse();
  });
}

/** The client lets go of a run that is under way when it starts another, so by default that one is interrupted. */
function toStartBody(params: Fields): RunBody {
  const { multitaskStrategy = "interrupt", ...fields } = parseField(startParams, params, "params");
  return parseField(runBody, { ...fields, multitask_strategy: multitaskStrategy, if_not_exists: "create" }, "params");
}

function toAnswerBody(params: Fields, assistantId: string): RunBody {
  const { responses, update, goto, config, metadata, ...one } = parseField(respondParams, params, "params");
  const answers = (responses ?? [one]).map(({ interrupt_id, response = null }) => {
    if (interrupt_id === undefined || !isInterruptId(interrupt_id))
      throw new InvalidRequestError("params.interrupt_id must be the id of an open question.");
    return [interrupt_id, response];
  });
  if (answers.length === 0) throw new InvalidRequestError("params.responses must have at least one answer.");
  const command = { resume: Object.fromEntries(answers), update: update ?? null, goto: goto ?? null };
  return parseField(
    runBody,
    { assistant_id: assistantId, command, config: config ?? null, metadata: metadata ?? null },
    "params",
  );
}

/** A name in a namespace also matches a segment that adds an id to it, as `model` does `model:1`. */
function isSubscribed(
  { channel, namespace = [], isCopy }: LoggedEvent,
  { channels, namespaces = [], depth = Infinity }: v.InferOutput<typeof subscriptionBody>,
): boolean {
  if (isCopy && depth === Infinity) return false;
  const isWithin = (prefix: readonly string[]): boolean =>
    namespace.length - prefix.length <= depth &&
    prefix.every((name, index) => namespace[index] === name || namespace[index]?.startsWith(`${name}:`));
  return Boolean(channels?.some((one) => one === channel)) && (namespaces.length === 0 || namespaces.some(isWithin));
}
