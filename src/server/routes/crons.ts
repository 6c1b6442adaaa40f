import type { Context } from "hono";
import * as v from "valibot";
import { canonicalize } from "../../core/canonical.js";
import type { Fields } from "../../core/freeze.js";
import { compareCodePoints } from "../../core/order.js";
import { lockThreadId } from "../../integration/index.js";
import type { ScheduleInfo } from "../../runner/schedules.js";
import { ForbiddenError, HttpError, InvalidRequestError, NotFoundError } from "../errors.js";
import { respondWithValue } from "../json.js";
import { toStoredMetadata } from "../metadata.js";
import type { Caller } from "../options.js";
import { type AppEnv, readBody, type ServerApp } from "../request.js";
import { prepareRun } from "../runs/prepare.js";
import { runFields } from "../runs/request.js";
import { anyObject, flag, identifier, oneOf, parseField, partialObject, text } from "../schemas.js";
import { paginate, searchFields, selectFields } from "../search.js";
import type { GraphService } from "../service.js";
import { BACKGROUND_MODES } from "../streams/modes.js";
import { OWNER_KEY, requireCheckpointer } from "../thread-store.js";

const MAX_CRONS = 100;
/** Each of a schedule's runs keeps a copy of the request. */
const MAX_PAYLOAD_CHARACTERS = 32_000;
/** The tags by which schedules are found: by the user who made them, and by their thread. */
const [USER_TAG, THREAD_TAG] = ["server:cron:user", "server:cron:thread"];

const { assistant_id, input, config, context, metadata, stream_mode, stream_subgraphs, durability } = runFields;
const cronFields = {
  ...{ input, config, context, metadata, stream_mode, stream_subgraphs, durability },
  schedule: v.pipe(
    text,
    v.check(
      (cron) => cron.length <= 200 && cron.trim().split(/\s+/).length === 5,
      'must have five fields, as in "0 3 * * *".',
    ),
  ),
  timezone: text,
  end_time: v.pipe(
    text,
    v.check((time) => !Number.isNaN(Date.parse(time)), "must be a date and a time."),
  ),
  enabled: flag,
  // A schedule's runs always keep their events and their threads, and wait for a thread that is busy.
  stream_resumable: flag,
  on_run_completed: oneOf("keep"),
  multitask_strategy: oneOf("enqueue"),
};
const updateBody = partialObject(cronFields);
const createBody = partialObject({ ...cronFields, assistant_id });
const filterFields = { assistant_id, thread_id: text, enabled: flag, metadata: anyObject };
const countBody = partialObject(filterFields);
const searchBody = partialObject({
  ...filterFields,
  ...searchFields,
  sort_by: oneOf("cron_id", "assistant_id", "thread_id", "created_at", "updated_at", "next_run_date"),
  sort_order: oneOf("asc", "desc"),
});

/** What is kept with a schedule, beside the details of its runs. */
interface Cron {
  readonly user: string;
  /** The request that made it, with later changes. */
  readonly payload: Fields;
  readonly createdAt: string;
  readonly updatedAt: string;
}

/** The routes of the schedules that clients make. Each belongs to the user who made it. */
export function addCronRoutes(app: ServerApp, service: GraphService): void {
  const { settings, threads } = service;
  const getCaller = (c: Context<AppEnv>): Caller => {
    if (!settings.allow.crons) throw new ForbiddenError("A schedule", "crons");
    return c.var.caller;
  };
  const getSchedule = async ({ owner }: Caller, id = ""): Promise<ScheduleInfo> => {
    const found = await service.runner?.scheduler.find(parseField(identifier, id, "A cron's id").slice(0, 200));
    if (!found || readCron(found)?.user !== owner) throw new NotFoundError("cron", id);
    return found;
  };
  /** One user's changes take turns, so that none passes the limit or revives a schedule that another has deleted. */
  const inTurn = <T>({ owner }: Caller, work: () => Promise<T>): Promise<T> => {
    const [checkpointer] = threads.checkpointers;
    return checkpointer ? lockThreadId(checkpointer, `~crons/${owner}`, work) : work();
  };
  const search = async (caller: Caller, query: v.InferOutput<typeof countBody>): Promise<Fields[]> => {
    const { metadata = {}, ...wanted } = query;
    const hasAll = (record: unknown, fields: Fields): boolean =>
      Object.entries(fields).every(([name, value]) => canonicalize(Object(record)[name]) === canonicalize(value));
    const crons = (await listSchedules(service, { [USER_TAG]: caller.owner })).map(describeCron);
    return crons.filter((cron) => hasAll(cron, wanted) && hasAll(cron.metadata, metadata));
  };

  app.on("POST", ["/runs/crons", "/threads/:thread/runs/crons"], async (c) => {
    const caller = getCaller(c);
    const payload = await readBody(c, anyObject);
    const [id, createdAt] = [crypto.randomUUID(), new Date().toISOString()];
    return inTurn(caller, async () => {
      if ((await listSchedules(service, { [USER_TAG]: caller.owner })).length >= MAX_CRONS)
        throw new HttpError(429, "TOO_MANY_CRONS", `A user can have at most ${MAX_CRONS} schedules. Delete one.`);
      const cron = { user: caller.owner, payload, createdAt, updatedAt: createdAt };
      await saveSchedule(service, caller, id, c.req.param("thread"), cron);
      return respondWithValue(describeCron(await getSchedule(caller, id)));
    });
  });

  app.post("/runs/crons/search", async (c) => {
    const caller = getCaller(c);
    const {
      sort_by = "created_at",
      sort_order = "desc",
      select,
      limit,
      offset,
      ...query
    } = await readBody(c, searchBody);
    const found = await search(caller, query);
    found.sort((a, b) => compareCodePoints(String(a[sort_by]), String(b[sort_by])) * (sort_order === "asc" ? 1 : -1));
    return respondWithValue(paginate(found, { limit, offset }).map((cron) => selectFields(cron, select)));
  });

  app.post("/runs/crons/count", async (c) =>
    respondWithValue((await search(getCaller(c), await readBody(c, countBody))).length),
  );

  app.patch("/runs/crons/:cron", async (c) => {
    const caller = getCaller(c);
    const changes = await readBody(c, anyObject);
    parseField(updateBody, changes);
    return inTurn(caller, async () => {
      const found = await getSchedule(caller, c.req.param("cron"));
      const { payload, createdAt = "" } = readCron(found) ?? {};
      const cron = {
        user: caller.owner,
        payload: { ...payload, ...changes },
        createdAt,
        updatedAt: new Date().toISOString(),
      };
      await saveSchedule(service, caller, found.id, found.schedule.threadId, cron);
      return respondWithValue(describeCron(await getSchedule(caller, found.id)));
    });
  });

  app.delete("/runs/crons/:cron", async (c) => {
    const caller = getCaller(c);
    await inTurn(caller, async () =>
      service.runner?.scheduler.remove((await getSchedule(caller, c.req.param("cron"))).id),
    );
    return new Response(null, { status: 204 });
  });
}

/** Removes the schedules of a thread that is being deleted, or those that one user has made on it. */
export async function deleteSchedules(service: GraphService, threadId: string, user?: string): Promise<void> {
  const tags = { [THREAD_TAG]: threadId, ...(user !== undefined && { [USER_TAG]: user }) };
  for (const { id } of await listSchedules(service, tags)) await service.runner?.scheduler.remove(id);
}

async function listSchedules({ runner }: GraphService, tags: Record<string, string>): Promise<ScheduleInfo[]> {
  const found = new Map<string, ScheduleInfo>();
  for await (const one of runner?.scheduler.list(tags) ?? []) found.set(one.id, one);
  return [...found.values()];
}

async function saveSchedule(
  service: GraphService,
  caller: Caller,
  id: string,
  threadId: string | undefined,
  cron: Cron,
): Promise<void> {
  const { schedule, timezone, end_time, enabled, on_run_completed, ...body } = parseField(createBody, cron.payload);
  if (JSON.stringify(cron.payload).length > MAX_PAYLOAD_CHARACTERS)
    throw new InvalidRequestError(`A schedule must stay below ${MAX_PAYLOAD_CHARACTERS} characters, with its input.`);
  const assistant = service.getAssistant(parseField(text, body.assistant_id, "assistant_id"));
  requireCheckpointer(assistant);
  const thread =
    threadId === undefined ? undefined : await service.threads.claim(caller.owner, threadId, assistant, false);
  const modes = body.stream_mode?.length ? body.stream_mode : BACKGROUND_MODES;
  const run = await prepareRun(service, assistant, thread, {
    caller,
    body: { ...body, multitask_strategy: "enqueue" },
    modes,
  });
  const { checkpointId, ...options } = run.options;
  if (run.details.kind !== "input" || checkpointId !== undefined)
    throw new InvalidRequestError("A schedule needs input, and takes no checkpoint.");
  if (run.details.contextOrigin && run.details.contextOrigin.context === undefined)
    throw new InvalidRequestError(
      `A schedule cannot keep the context that authorize gives. The server needs context.${assistant.id}.`,
    );
  const ownThread = !thread && { ...toStoredMetadata({ ...body.metadata, cron_id: id }), [OWNER_KEY]: caller.owner };
  const stored = {
    ...options,
    graph: assistant.id,
    cron: parseField(text, schedule, "schedule"),
    timeZone: timezone,
    endAt: end_time === undefined ? undefined : new Date(end_time),
    enabled,
    threadId,
    input: run.input,
    contextSeed: run.seed && service.toStoredSeed(run.seed),
    discardPause: assistant.discardPause === true,
    metadata: { ...options.metadata, ...ownThread },
    details: { ...run.details, metadata: { ...body.metadata, cron_id: id }, cron },
  };
  const tags = { [USER_TAG]: caller.owner, [THREAD_TAG]: threadId ?? null };
  const put = async (): Promise<void> => service.runner?.scheduler.put(id, stored, tags);
  await (thread ? service.threads.lock(thread, put) : put());
}

function readCron({ schedule }: ScheduleInfo): Cron | undefined {
  return Object(schedule.details).cron;
}

function describeCron(info: ScheduleInfo): Fields {
  const { id, schedule, nextAt } = info;
  const { user, payload, createdAt, updatedAt } = readCron(info) ?? {};
  return {
    cron_id: id,
    assistant_id: schedule.graph,
    thread_id: schedule.threadId ?? null,
    user_id: user,
    schedule: schedule.cron,
    timezone: schedule.timeZone ?? "UTC",
    enabled: schedule.enabled ?? true,
    end_time: schedule.endAt ?? null,
    next_run_date: nextAt?.toISOString() ?? null,
    created_at: createdAt,
    updated_at: updatedAt,
    payload,
    metadata: payload?.metadata ?? {},
  };
}
