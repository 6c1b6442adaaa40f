import type { Context } from "hono";
import type { Snapshot } from "../../types/api/results.js";
import type { Fields } from "../core/freeze.js";
import { busy, forbidden, invalid, notFound } from "./errors.js";
import {
  absent,
  anything,
  type Check,
  checkpoint,
  flag,
  many,
  oneCheckpoint,
  paging,
  type Shaped,
  selected,
  shape,
  text,
} from "./fields.js";
import { reply } from "./json.js";
import { CANCELLED } from "./relay.js";
import { type App, bodyOf, type Env, queryOf } from "./request.js";
import type { Service } from "./service.js";
import type { Thread } from "./thread-store.js";
import { addressOf } from "./view.js";
import { writesOf } from "./writes.js";

/** The state of a thread on which nothing has run. */
const BLANK = {
  values: {},
  next: [],
  tasks: [],
  interrupts: [],
  metadata: {},
  checkpoint: null,
  parent_checkpoint: null,
  created_at: null,
};

const showing = {
  subgraphs: (value: unknown, name: string) => absent("Stream with streamSubgraphs.")(flag(value, name), name),
  select: many(text),
};

/** The SDK's types ask for a config here, and its users also pass a checkpoint or an id. */
const before: Check<string | undefined> = (value, name) => {
  if (typeof value === "string") return value;
  return "configurable" in Object(value)
    ? shape({ configurable: checkpoint })(value, name).configurable
    : checkpoint(value, name);
};

const history = { limit: paging.limit, before, checkpoint, select: showing.select };
const edit = { values: anything, checkpoint, checkpoint_id: text, as_node: text };

/** The routes that read and edit a thread's checkpoints. */
export function addStateRoutes(app: App, service: Service): void {
  const threadOf = (c: Context<Env>): Promise<Thread> =>
    service.threads.get(c.var.caller.owner, c.req.param("thread")!);
  const state = async (c: Context<Env>, checkpointId: string | undefined, { select }: Shaped<typeof showing>) => {
    const thread = await threadOf(c);
    const snapshot = await thread.assistant?.graph.getState({ threadId: thread.id, checkpointId });
    if (!snapshot && checkpointId !== undefined) throw notFound("checkpoint", checkpointId);
    return reply(picked(snapshot ? show(service, thread, snapshot, checkpointId === undefined) : BLANK, select));
  };

  app.get("/threads/:thread/state/:checkpoint?", (c) => state(c, c.req.param("checkpoint"), queryOf(c, showing)));

  app.post("/threads/:thread/state/checkpoint", async (c) => {
    const body = await bodyOf(c, { ...showing, checkpoint });
    return state(c, body.checkpoint, body);
  });

  app.post("/threads/:thread/history", async (c) => {
    const thread = await threadOf(c);
    const { limit = 10, before, checkpoint: only, select } = await bodyOf(c, history);
    if (only !== undefined) throw invalid("History takes no checkpoint id. Pass it as before, or to getState.");
    const states: Fields[] = [];
    for await (const snapshot of thread.assistant?.graph.getStateHistory({ threadId: thread.id, limit, before }) ?? [])
      states.push(picked(show(service, thread, snapshot, before === undefined && states.length === 0), select));
    return reply(states);
  });

  app.post("/threads/:thread/state", async (c) => {
    const { id: threadId, owner, assistant } = await threadOf(c);
    if (!service.settings.allow.edits) throw forbidden("Editing the state", "edits");
    const body = await bodyOf(c, edit);
    if (!assistant) throw invalid(`Thread '${threadId}' has no graph yet. Create it with a graphId, or run one on it.`);
    if (service.runs.active(owner, threadId).length > 0) throw busy(threadId);
    const address = { threadId, checkpointId: oneCheckpoint(body.checkpoint, body.checkpoint_id) };
    const { confirm } = await service.threads.claim(owner, threadId, assistant, false);
    const stored = async () => (await assistant.graph.getState(address))?.values;
    const update = await writesOf(assistant, body.values, "edit", stored);
    const options = { asNode: body.as_node, context: c.var.caller.context, admit: confirm };
    const made = addressOf(threadId, (await assistant.graph.updateState(address, update, options)).checkpointId);
    return reply({ configurable: made, checkpoint: made, checkpoint_id: made.checkpoint_id });
  });
}

/** To `useStream`, pending tasks without an error are a breakpoint. Those of a cancelled run therefore carry one. */
function show({ runs }: Service, { id, owner, assistant }: Thread, snapshot: Snapshot, latest: boolean): Fields {
  const last = latest && snapshot.status === "pending" ? runs.of(owner, id).at(-1) : undefined;
  const cancelled = last?.stopping || last?.status === "interrupted";
  return assistant!.view.state(id, snapshot, [], cancelled ? CANCELLED : undefined);
}

/** `select` for a state, where it can also name single keys, as `values.messages`. */
function picked(state: Fields, select: readonly string[] = []): Fields {
  const keys = select.filter((name) => name.startsWith("values.")).map((name) => name.slice("values.".length));
  if (keys.length === 0) return selected(state, select);
  const all = select.includes("values");
  const values = Object.entries(state.values as Fields).filter(([key]) => all || keys.includes(key));
  const names = select.map((name) => name.replace(/^values\..*/s, "values"));
  return selected({ ...state, values: Object.fromEntries(values) }, names);
}
