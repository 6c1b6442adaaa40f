import type { Context } from "hono";
import * as v from "valibot";
import type { Snapshot } from "../../../types/api/results.js";
import type { ThreadAddress } from "../../../types/api/run-options.js";
import { END } from "../../core/constants.js";
import type { Fields } from "../../core/freeze.js";
import { ForbiddenError, InvalidRequestError, NotFoundError, ThreadBusyError } from "../errors.js";
import { respondWithValue } from "../json.js";
import type { Caller } from "../options.js";
import { type AppEnv, readBody, readQuery, type ServerApp } from "../request.js";
import { endTurn, findRefusals } from "../runs/end-turn.js";
import { resolveContext } from "../runs/prepare.js";
import { createSeed, getLastSettings } from "../runs/settings.js";
import { startRun } from "../runs/start.js";
import { anyValue, checkpointAddress, flag, partialObject, resolveCheckpointId, text } from "../schemas.js";
import { searchFields, selectFields } from "../search.js";
import type { GraphService } from "../service.js";
import { BACKGROUND_MODES } from "../streams/modes.js";
import { checkIdentity, type OwnedThread, requireAssistant, requireOwner } from "../thread-store.js";
import { toCheckpointAddress } from "../view.js";
import { toGraphUpdate } from "../writes.js";

/** The state of a thread on which nothing has run. */
const EMPTY_STATE = {
  values: {},
  next: [],
  tasks: [],
  interrupts: [],
  waits: [],
  metadata: {},
  checkpoint: null,
  parent_checkpoint: null,
  created_at: null,
};

const { limit, select } = searchFields;
const stateQuery = {
  subgraphs: v.pipe(flag, v.literal(false, "is not supported. Stream with streamSubgraphs.")),
  select,
};
const stateBody = partialObject({ ...stateQuery, checkpoint: checkpointAddress });

const checkpointConfig = v.pipe(
  partialObject({ configurable: checkpointAddress }),
  v.transform(({ configurable }) => configurable),
);
/** The SDK's types ask for a config here, and its users also pass a checkpoint or an id. */
const before = v.lazy((value) =>
  typeof value === "string" ? text : "configurable" in Object(value) ? checkpointConfig : checkpointAddress,
);

const historyBody = partialObject({ limit, before, checkpoint: checkpointAddress, select });
const editBody = partialObject({ values: anyValue, checkpoint: checkpointAddress, checkpoint_id: text, as_node: text });

/** The routes that read and edit a thread's checkpoints. */
export function addStateRoutes(app: ServerApp, service: GraphService): void {
  const getThread = (c: Context<AppEnv>): Promise<OwnedThread> =>
    service.threads.get(c.var.caller.owner, c.req.param("thread") ?? "");
  const respondWithState = async (c: Context<AppEnv>, checkpointId?: string, select?: string[]): Promise<Response> => {
    const thread = await getThread(c);
    const address = { threadId: thread.id, checkpointId };
    const snapshot = await service.threads.read(thread, async () => thread.assistant?.graph.getState(address));
    if (!snapshot && checkpointId !== undefined) throw new NotFoundError("checkpoint", checkpointId);
    const state = await describeState(service, thread, snapshot, checkpointId === undefined);
    return respondWithValue(selectStateFields(state, select));
  };

  app.get("/threads/:thread/state/:checkpoint?", (c) =>
    respondWithState(c, c.req.param("checkpoint"), readQuery(c, stateQuery).select),
  );

  app.post("/threads/:thread/state/checkpoint", async (c) => {
    const { checkpoint, select } = await readBody(c, stateBody);
    return respondWithState(c, checkpoint, select);
  });

  app.post("/threads/:thread/history", async (c) => {
    const { limit = 10, before, checkpoint, select } = await readBody(c, historyBody);
    const thread = await getThread(c);
    if (checkpoint !== undefined)
      throw new InvalidRequestError("History takes no checkpoint id. Pass it as before, or to getState.");
    const states: Fields[] = [];
    await service.threads.read(thread, async () => {
      for await (const snapshot of thread.assistant?.graph.getStateHistory({ threadId: thread.id, limit, before }) ??
        []) {
        const isLatest = before === undefined && states.length === 0;
        states.push(selectStateFields(await describeState(service, thread, snapshot, isLatest), select));
      }
    });
    return respondWithValue(states);
  });

  app.post("/threads/:thread/state", async (c) => {
    const body = await readBody(c, editBody);
    const thread = await getThread(c);
    const address = { threadId: thread.id, checkpointId: resolveCheckpointId(body.checkpoint, body.checkpoint_id) };
    const onlyEnds = body.as_node === END && (body.values ?? null) === null;
    if (!onlyEnds && !service.settings.allow.edits) throw new ForbiddenError("Editing the state", "edits");
    if (await service.runs.isBusy(thread)) throw new ThreadBusyError(thread.id);
    const { checkpointId } = await (onlyEnds
      ? endOrRefuse(service, c.var.caller, thread, address.checkpointId)
      : editState(service, c.var.caller, thread, address, body));
    const checkpoint = toCheckpointAddress(thread.id, checkpointId);
    return respondWithValue({ configurable: checkpoint, checkpoint, checkpoint_id: checkpointId });
  });
}

/** Ends a thread's turn, or starts the run that refuses its approvals. */
async function endOrRefuse(
  service: GraphService,
  caller: Caller,
  thread: OwnedThread,
  checkpointId: string | undefined,
): Promise<Snapshot> {
  const resume = await findRefusals(service.threads, thread);
  if (!resume) return endTurn(thread, checkpointId);
  const { id, graph } = requireAssistant(thread);
  const body = { assistant_id: id, command: { resume }, ...(checkpointId && { checkpoint_id: checkpointId }) };
  await startRun(service, thread.id, { caller, body, modes: BACKGROUND_MODES });
  const snapshot = await service.threads.read(thread, () => graph.getState({ threadId: thread.id }));
  if (!snapshot) throw new NotFoundError("thread", thread.id);
  return snapshot;
}

async function editState(
  service: GraphService,
  caller: Caller,
  thread: OwnedThread,
  address: ThreadAddress,
  { values, as_node: asNode }: v.InferOutput<typeof editBody>,
): Promise<Snapshot> {
  requireOwner(thread, "edit it");
  const assistant = requireAssistant(thread);
  const { graph } = assistant;
  const update = await service.threads.read(thread, () =>
    toGraphUpdate(assistant, values, "edit", () => graph.getState(address)),
  );
  const { seed } = await createSeed(assistant, caller, thread, getLastSettings(thread));
  const context = await resolveContext(assistant, caller, service.toStoredSeed(seed), thread.id);
  return graph.updateState(address, update, { asNode, context }, { admit: (now) => checkIdentity(thread, now) });
}

/** A cancelled run stores that status only once its nodes have returned, and clients are told of it before. */
async function describeState(
  { runs }: GraphService,
  thread: OwnedThread,
  snapshot: Snapshot | undefined,
  isLatest: boolean,
): Promise<Fields> {
  const { id, assistant } = thread;
  if (!assistant || !snapshot) return EMPTY_STATE;
  const mayBeCancelled = isLatest && snapshot.status === "pending";
  const recent = mayBeCancelled ? await runs.list(thread) : [];
  const isCancelled = recent.some(({ isStopping }) => isStopping);
  return assistant.view.describeSnapshot(id, isCancelled ? { ...snapshot, status: "cancelled" } : snapshot);
}

/** `select` for a state, where it can also name single keys, as `values.messages`. */
function selectStateFields(state: Fields, select: readonly string[] = []): Fields {
  const keys = select.filter((name) => name.startsWith("values.")).map((name) => name.slice("values.".length));
  if (keys.length === 0) return selectFields(state, select);
  const wantsAll = select.includes("values");
  const values = Object.entries(state.values ?? {}).filter(([key]) => wantsAll || keys.includes(key));
  const names = select.map((name) => name.replace(/^values\..*/s, "values"));
  return selectFields({ ...state, values: Object.fromEntries(values) }, names);
}
