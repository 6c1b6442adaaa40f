// The messages that ask a runner to start a run, or to cancel one.
import type { StoredError } from "../../../types/api/results.js";
import { fillDefaults } from "../../channels/defaults.js";
import { omitUntracked, type Write } from "../../channels/keys.js";
import { State } from "../../channels/state.js";
import { INPUT } from "../../channels/writes.js";
import { Command } from "../../core/command.js";
import { andThen, type MaybePromise } from "../../core/promise.js";
import { type AnyRunOptions, checkRunOptions } from "../../core/run-options.js";
import type { Program } from "../../engine/program.js";
import { isContinuation, parseCommand, parseInput } from "../../engine/start.js";
import { Serializer } from "../codec/serializer.js";
import type { ThreadRecord } from "../format/records.js";
import { checkMetadata } from "../log/checks.js";
import type { Message } from "../log/thread-queue.js";
import { getLatestVersion } from "../thread/migrate.js";
import type { Threads } from "../thread/threads.js";
import { decodeSeed, type RunOutcome } from "./origin.js";
import type { MessageDraft } from "./post.js";
import type { ParsedTime } from "./time.js";
import { REQUEST, toCancelId } from "./wake.js";

/** A run that is to be queued. */
export interface StartRequest {
  readonly runId: string;
  readonly threadId: string;
  readonly input: unknown;
  /** Only those that can be stored. */
  readonly options: AnyRunOptions;
  /** Its `contextSeed`, in a list, or "missing" if its context cannot be made again. */
  readonly seed: readonly [unknown] | "missing" | undefined;
  readonly time: ParsedTime | undefined;
  /** When its caller asked for it, if it has been on its way since. Its time and its place in the queue count from then. */
  readonly sentAt?: number | undefined;
  /** JSON that is kept with the run, for whoever queued it. */
  readonly details?: unknown;
}

/** What a queued run's message holds. */
interface StoredStart extends Pick<StartRequest, "input" | "options" | "seed"> {
  readonly continues: boolean;
  /** The last migration of the graph that it was checked by. */
  readonly version: number;
  /** Whether that graph's schemas changed the input. */
  readonly isTransformed?: boolean;
  /** For a call that carries on: the thread's last record when it was made. It passes no pause that arose later. */
  readonly seq: number | undefined;
}

/** What is kept of a request. */
interface Note {
  readonly time: number;
  readonly details?: unknown;
  /** Of a request to cancel. */
  readonly runId?: string;
  readonly reason?: string;
}

/** A run that was queued, and how far it has got. */
export interface StoredRun {
  readonly runId: string;
  readonly threadId: string;
  /** The `name` of its graph. */
  readonly graph: string;
  /** A run that was drained, or whose process died, is still `"running"`. One that is paused may go on. */
  readonly status: "queued" | "running" | "done" | "paused" | "failed" | "cancelled";
  readonly createdAt: Date;
  /** When it was due to start. */
  readonly at: Date;
  /** When, where and why it stopped, if it has. A run that never began has no checkpoint. */
  readonly stoppedAt: Date | undefined;
  readonly checkpointId: string | undefined;
  readonly error: StoredError | undefined;
  readonly details: unknown;
}

/**
 * Refuses input that no thread could take. With `isFirst`, also input that would not do for a new thread. Gives the
 * writes that the schemas make of it.
 */
export function checkInput(program: Program, input: unknown, isFirst: boolean): MaybePromise<readonly Write[]> {
  const state = State.create(program);
  if (isContinuation(program, input))
    return input ? andThen(parseCommand(program, state, input), ({ writes }) => writes) : [];
  return andThen(parseInput(program, state, input), ({ writes }) =>
    isFirst ? andThen(fillDefaults(state.apply(writes), INPUT), () => writes) : writes,
  );
}

/** Checks a run, and gives its message. */
export async function draftStart(threads: Threads, program: Program, request: StartRequest): Promise<MessageDraft> {
  const { runId, threadId, options, time, sentAt, details } = request;
  const { log } = threads.manager;
  checkRunOptions(options);
  checkMetadata(options.metadata);
  const continues = isContinuation(program, request.input);
  const seed = request.seed ?? (continues ? await findForkSeed(threads, threadId, options.checkpointId) : undefined);
  const seq = continues ? ((await log.head(threadId))?.seq ?? 0) : undefined;
  let writes: readonly Write[];
  try {
    writes = await checkInput(program, request.input, true);
  } catch (error) {
    // An earlier turn may have brought what this input lacks.
    const isNew = !(await log.head(threadId))?.seq && !(await log.queue?.findNext(threadId, undefined));
    if (isNew) throw error;
    writes = await checkInput(program, request.input, false);
  }
  const input = continues || !program.io.showsKeys ? request.input : omitUntracked(program, request.input);
  const given = Object(input instanceof Command ? input.update : program.io.toInput(input));
  const codec = threads.createCodec(threadId);
  const isTransformed = writes.some(
    ({ key, value }) => key.schema && key.kind !== "untracked" && !codec.isSame(value, given[key.name]),
  );
  const start: StoredStart = {
    input,
    options,
    seed,
    continues,
    seq,
    version: getLatestVersion(program),
    isTransformed,
  };
  const followsPause = continues || options.discardPause || options.checkpointId !== undefined;
  // A time that has passed would put the run ahead of those that were started before it.
  const at = time?.at !== undefined && time.at > (sentAt ?? Date.now()) ? time.at : undefined;
  const delayMs = time?.delayMs ?? 0;
  return {
    id: runId,
    name: followsPause ? REQUEST.call : REQUEST.turn,
    graph: program.queueName ?? program.name,
    at: at ?? (sentAt === undefined ? undefined : sentAt + delayMs),
    delayMs,
    text: createSerializer(threads).encode(start, "the run"),
    note: JSON.stringify({ time: Date.now(), details } satisfies Note),
  };
}

/** A fork carries on with the turn that it leaves from, and so has that turn's seed. */
async function findForkSeed(
  threads: Threads,
  threadId: string,
  checkpointId: string | undefined,
): Promise<StartRequest["seed"]> {
  const head = checkpointId === undefined ? undefined : await threads.manager.loadLatest(threadId);
  if (!head || checkpointId === undefined) return undefined;
  const { origin }: ThreadRecord = await threads.manager.createReader(threadId).loadCheckpoint(head, checkpointId);
  return decodeSeed(origin, threads.createCodec(threadId)) ?? [undefined];
}

/** The message that asks for a run to be cancelled. It is due before all others. */
export function draftCancel({ runId, graph }: StoredRun, reason: string): MessageDraft {
  const note = JSON.stringify({ time: Date.now(), runId, reason } satisfies Note);
  return { id: toCancelId(runId), name: REQUEST.cancel, graph, at: 0, delayMs: 0, text: "", note };
}

export function decodeStart(threads: Threads, text: string): StoredStart {
  return createSerializer(threads).decode(text);
}

export function readNote({ note }: Pick<Message, "note">): Note {
  return JSON.parse(note);
}

/** Reads a message as a run. Gives nothing for one of another kind. */
export function toStoredRun(message: Message): StoredRun | undefined {
  const { id, threadId, name, graph, at, state } = message;
  if (graph === undefined || name === REQUEST.cancel) return undefined;
  const { time, details } = readNote(message);
  const outcome: RunOutcome | undefined = message.outcome ? JSON.parse(message.outcome) : undefined;
  return {
    runId: id,
    threadId,
    graph,
    status: state as StoredRun["status"],
    createdAt: new Date(time),
    at: new Date(at),
    stoppedAt: outcome && new Date(outcome.time),
    checkpointId: outcome?.checkpointId,
    error: outcome?.error,
    details,
  };
}

function createSerializer({ manager, errorClasses }: Threads): Serializer {
  return new Serializer(manager.codecs, errorClasses);
}
