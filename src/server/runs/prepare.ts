import { createContext } from "../../runner/registry.js";
import type { StoredRunOptions } from "../../runner/types.js";
import type { Assistant } from "../assistant.js";
import { InvalidRequestError } from "../errors.js";
import { MAX_METADATA_CHARACTERS } from "../metadata.js";
import type { Caller, ContextSeed } from "../options.js";
import type { GraphService } from "../service.js";
import type { RecordedMode } from "../streams/modes.js";
import { GRAPH_KEY, OWNER_KEY, type OwnedThread, requireOwner } from "../thread-store.js";
import { toContextOrigin } from "./contexts.js";
import { getCheckpointId, getRunKind, type RunBody, toGraphInput } from "./request.js";
import type { RunDetails } from "./served-run.js";
import { createSeed, getLastSettings, readSettings } from "./settings.js";

/** A request for a run, with who sent it and what it records. */
export interface ClientRunRequest {
  readonly caller: Caller;
  readonly body: RunBody;
  readonly modes: readonly RecordedMode[];
}

/** A run that its client may start, as it is stored. */
export interface PreparedRun {
  readonly input: unknown;
  readonly options: StoredRunOptions;
  /** Absent if the graph has no function for its context. */
  readonly seed: ContextSeed | undefined;
  readonly details: RunDetails;
}

/** Checks a request against its graph, and against its thread if it has one. */
export async function prepareRun(
  service: GraphService,
  assistant: Assistant,
  thread: OwnedThread | undefined,
  { caller, body, modes }: ClientRunRequest,
): Promise<PreparedRun> {
  const { command, config, multitask_strategy: strategy = "reject" } = body;
  const kind = getRunKind(body);
  const checkpointId = getCheckpointId(body);
  const { recursionLimit: maxSteps, allow, basePath } = service.settings;
  const recursionLimit = config?.recursion_limit ?? maxSteps;
  if (recursionLimit > maxSteps)
    throw new InvalidRequestError(`config.recursion_limit must be at most ${maxSteps}, the server's limit.`);
  if (JSON.stringify(body.metadata ?? {}).length > MAX_METADATA_CHARACTERS)
    throw new InvalidRequestError(`A run's metadata must stay below ${MAX_METADATA_CHARACTERS} characters.`);
  if (!thread && (checkpointId !== undefined || kind === "resume"))
    throw new InvalidRequestError("A run without a thread has nothing to resume or to fork.");
  const isAnswerOnly = kind === "resume" && !command?.goto && !command?.update && strategy !== "interrupt";
  if (thread && !isAnswerOnly) requireOwner(thread, "start other runs on it");

  const settings = readSettings(assistant, body) ?? (kind === "input" ? {} : getLastSettings(thread));
  const { seed, metadata } = await createSeed(assistant, caller, thread, settings);
  // Most input is converted without a look at the thread.
  const readState = async () =>
    thread && service.threads.read(thread, () => assistant.graph.getState({ threadId: thread.id, checkpointId }));
  const input = await toGraphInput(assistant, body, readState);
  const durability = body.durability ?? (body.checkpoint_during === false ? "exit" : undefined);
  const details: RunDetails = {
    protocol: "server",
    owner: seed.threadOwner,
    identity: thread?.identity ?? { [OWNER_KEY]: caller.owner },
    source: service.affinity.describe(assistant),
    kind,
    allow,
    discardPause: assistant.discardPause,
    modes: [...new Set(modes)],
    subgraphs: body.stream_subgraphs ?? false,
    contextOrigin: assistant.factory ? undefined : toContextOrigin(caller, basePath),
    isDelayed: Boolean(body.after_seconds),
    strategy,
    metadata: body.metadata ?? {},
  };
  const options = { checkpointId, recursionLimit, durability, metadata: { ...metadata, [GRAPH_KEY]: assistant.id } };
  return { input, options, seed: assistant.factory && seed, details };
}

/** The context for what the runner does not carry out: an edit, or a run without a thread. */
export async function resolveContext(
  { id, graph, factory }: Assistant,
  caller: Caller,
  seed: unknown,
  threadId: string,
): Promise<unknown> {
  return factory ? createContext({ key: id, hosted: graph, factory }, seed, threadId) : caller.context;
}
