// Opens a thread with the code of `invoke`, and stops where the first node would start. That code takes a lease and
// writes, so it is given a log that grants every lease and drops every write.

import type { State } from "../channels/state.js";
import { CancellationToken } from "../core/cancellation.js";
import { Command } from "../core/command.js";
import { noop } from "../core/promise.js";
import type { Checkpointer } from "../durable/checkpointer.js";
import type { ValueCodec } from "../durable/codec/value-codec.js";
import { decodeValues, FrameDecoder, getWork } from "../durable/format/decode-frame.js";
import { OWN_GRAPH, type ThreadRecord, type WorkRecord } from "../durable/format/records.js";
import { locateRoot, visitFrame } from "../durable/format/visit.js";
import type { LoadedDocument } from "../durable/log/document.js";
import type { LogHead } from "../durable/log/thread-log.js";
import { ThreadManager } from "../durable/log/thread-manager.js";
import { listAnswerable } from "../durable/replay/questions.js";
import { isAnswerMap, prepareAnswer } from "../durable/thread/answers.js";
import { findMemory, migrateFrame } from "../durable/thread/migrate.js";
import { begin } from "../durable/thread/resume.js";
import { checkStoredValues } from "../durable/thread/schema-check.js";
import { ThreadOpener } from "../durable/thread/thread-opener.js";
import { decodeSeed } from "../durable/waiting/origin.js";
import { createFrame, type Frame, listFinishedWrites, type Scope } from "../engine/frame.js";
import { NO_PERSISTENCE } from "../engine/ports.js";
import type { Program } from "../engine/program.js";
import { Run } from "../engine/run.js";
import { DEFAULT_SETTINGS } from "../engine/settings.js";
import { isContinuation, startTurn } from "../engine/start.js";
import { assignInputs } from "../engine/subgraph/run.js";
import { Attempt } from "../engine/task/attempt.js";
import { NodeJob } from "../engine/task/node-job.js";

/** What a run would throw, and where. */
export interface Refusal {
  readonly error: unknown;
  /** The graph that refuses: the thread's own, or a subgraph. */
  readonly scope: Scope;
  /** The thread after its migrations, if it got that far. */
  readonly thread?: ThreadRecord | undefined;
  /** The key that a node needs and lacks, if that is the reason. */
  readonly needed?: string | undefined;
  /** The keys that a subgraph which refuses to begin was given. */
  readonly given?: readonly string[] | undefined;
}

/** A call that a runner will make. */
export interface DryCall {
  readonly input: unknown;
  readonly checkpointId?: string | undefined;
}

const CARRY_ON: DryCall = { input: null };

/** Tries the threads of one checkpointer, and leaves them as they are. */
export class DryRunner {
  private readonly manager: ThreadManager;
  private readonly opener: ThreadOpener;
  /** The heads of the threads that are loaded. A lease comes with that head, so a run that goes on meanwhile is not seen. */
  private readonly heads = new Map<string, LogHead | undefined>();

  constructor(checkpointer: Checkpointer) {
    const threads = checkpointer["~graphs"];
    const { log, codecs } = threads.manager;
    const head = async (threadId: string): Promise<LogHead | undefined> => {
      const found = await log.head(threadId);
      this.heads.set(threadId, found);
      return found;
    };
    const acquire = ({ threadId }: { threadId: string }): LogHead =>
      this.heads.get(threadId) ?? { seq: 0, writer: "", metadata: {} };
    const accept = (): boolean => true;
    const writes = {
      renew: accept,
      append: accept,
      remove: accept,
      create: accept,
      release: noop,
      truncate: noop,
      tag: noop,
    };
    // The inner log has had its retries already.
    const { read, describe, list } = log;
    this.manager = new ThreadManager(
      { ...writes, acquire, head, read, describe, list, close: noop, isTransient: () => false },
      codecs,
    );
    this.opener = new ThreadOpener(this.manager, (threadId) => threads.createCodec(threadId));
  }

  /** Reads a thread, which `tryCall` then finds as it is now. */
  load(threadId: string): Promise<LoadedDocument | undefined> {
    return this.manager.loadLatest(threadId);
  }

  unload(threadId: string): void {
    this.heads.delete(threadId);
    this.manager.forget(threadId);
  }

  /** Why a graph could not carry on with a thread that is loaded, or make this call on it, if it could not. */
  async tryCall(graph: Program, threadId: string, call: DryCall = CARRY_ON): Promise<Refusal | undefined> {
    // A Command's update would have routers asked, and its answers would have nodes replayed.
    const input = isContinuation(graph, call.input) ? null : call.input;
    const program = input === null ? graph : withoutFirstRouters(graph);
    const place: Place = { scope: { program, path: [], parent: undefined } };
    const request = { program, input, options: { threadId, checkpointId: call.checkpointId } };
    try {
      await this.opener.open(
        request,
        { ...DEFAULT_SETTINGS, threadId },
        new CancellationToken(),
        undefined,
        async (start) => {
          const { root, codec } = start.store.thread;
          const thread = root.read();
          place.thread = thread;
          if (thread.status || input !== null) {
            if (call.input instanceof Command) await tryAnswers(call.input.resume, thread, program, codec);
            // A call that finds nothing to run yet would return early, unless it has news.
            const frame = await begin({ ...start, changesOrigin: () => true }, input, true);
            await tryFrame(start.run, frame, place, codec);
            if (input === null) readWork(thread, codec);
            if (thread.memories) await tryMemories(place.scope, place, codec);
          }
          await start.store.close();
        },
      );
      return undefined;
    } catch (error) {
      return { ...place, error };
    }
  }
}

/** Where a dry run has got to. */
type Place = { -readonly [Key in keyof Omit<Refusal, "error">]: Refusal[Key] };

/** A graph that starts only the nodes to which plain edges lead. */
function withoutFirstRouters(program: Program): Program {
  return program.start.routers.length > 0 ? { ...program, start: { ...program.start, routers: [] } } : program;
}

/** Parses the answers to the open questions. One that is for none of them was lost whatever the code. */
async function tryAnswers(resume: unknown, thread: ThreadRecord, program: Program, codec: ValueCodec): Promise<void> {
  if (resume === undefined) return;
  const open = listAnswerable(thread, locateRoot(program));
  const given = isAnswerMap(resume) ? resume : open[0] && open.length === 1 && { [open[0].question.id]: resume };
  for (const found of open)
    if (given && given[found.question.id] !== undefined) await prepareAnswer(found, given[found.question.id], codec);
}

/** Makes the input of each task that has yet to finish, and loads or starts its subgraph. */
async function tryFrame(run: Run, frame: Frame, place: Place, codec: ValueCodec): Promise<void> {
  for (const [index, task] of frame.tasks.entries()) {
    if (task.result) continue;
    const { subgraph: program, needs } = task.node;
    const job = new NodeJob(run, frame, task, index, run.token);
    try {
      void job.input;
    } catch (error) {
      const given = { ...(!task.send && frame.state.values), ...Object(task.send?.payload) };
      place.needed = needs.find((key) => given[key] === undefined);
      throw error;
    }
    const { calls, rescue } = getWork(task);
    if (!program || rescue !== undefined) continue;
    const [outer, caller] = [place.scope, new Attempt(job, 1)];
    place.scope = { program, path: [...run.path, task.node.name], parent: run };
    if (program.nesting !== "none" && calls?.[OWN_GRAPH]?.graph?.status) {
      const persistence = await job.log.openSubgraph(place.scope, caller);
      const inner = await persistence.load();
      if (inner) await tryFrame(new Run(program, run.settings, run.token, persistence, caller), inner, place, codec);
      await persistence.close();
    } else await tryStart(program, caller, place, codec);
    caller.end();
    place.scope = outer;
  }
  frame.state.apply(listFinishedWrites(frame.tasks));
}

/** Gives a subgraph that has not begun the input of its task. */
async function tryStart(program: Program, caller: Attempt, place: Place, codec: ValueCodec): Promise<void> {
  const { job, run } = caller;
  const inner = new Run(withoutFirstRouters(program), run.settings, run.token, NO_PERSISTENCE, caller);
  const empty = createFrame(program);
  const state = assignInputs((await loadMemory(place, codec)) ?? empty.state, job.input, caller.state);
  place.given = Object.keys(state.values);
  const frame = await startTurn(inner, empty, state, `The input of subgraph '${job.name}'`);
  await tryFrame(inner, frame, place, codec);
  place.given = undefined;
}

/** Loads what the subgraphs remember, as their next calls would. */
async function tryMemories(parent: Scope, place: Place, codec: ValueCodec): Promise<void> {
  for (const { name, subgraph: program } of parent.program.nodes.values()) {
    if (!program) continue;
    const scope = { program, path: [...parent.path, name], parent };
    place.scope = scope;
    await loadMemory(place, codec);
    await tryMemories(scope, place, codec);
  }
}

async function loadMemory({ scope, thread }: Place, codec: ValueCodec): Promise<State | undefined> {
  const { program, path } = scope;
  const memory =
    program.nesting === "thread" && findMemory(thread?.memories, JSON.stringify([...path, program.name ?? ""]), scope);
  if (!memory) return undefined;
  const checked = await checkStoredValues(migrateFrame(memory, program, codec, "run"), program, codec);
  return new FrameDecoder(scope, codec).decodeState(checked);
}

/** Decodes what only a replay would: the questions, answers and outcomes of the unfinished tasks. */
function readWork(thread: ThreadRecord, codec: ValueCodec): void {
  const read = ({ asked = [], result, thrown, rescue, chunks = [] }: WorkRecord, node: string): void => {
    for (const json of [...asked.flatMap(({ value, answer }) => [value, answer]), result, ...chunks])
      if (json) codec.decode(json);
    for (const json of [thrown, rescue]) if (json) codec.decodeThrown(json, node);
  };
  decodeSeed(thread.origin, codec);
  visitFrame(thread, locateRoot(undefined), {
    frame(frame, { owner }, descend) {
      // Only a node's code knows a graph that it invokes.
      if (owner && !owner.isOwnGraph) decodeValues(frame, codec);
      return descend(frame);
    },
    work(work, { node }, descend) {
      if (work.effects || work.abandoned) return work;
      read(work, node);
      return descend(work);
    },
  });
}
