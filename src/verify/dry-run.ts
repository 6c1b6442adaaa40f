// Opens a thread with the code of `invoke(null)`, and stops where the first node would start. That code takes a lease and
// writes, so it is given a log that grants every lease and drops every write.

import { CancellationToken } from "../core/cancellation.js";
import { noop } from "../core/promise.js";
import type { Checkpointer } from "../durable/checkpointer.js";
import type { ValueCodec } from "../durable/codec/value-codec.js";
import { decodeValues, FrameDecoder, getWork } from "../durable/format/decode-frame.js";
import { OWN_GRAPH, type ThreadRecord, type WorkRecord } from "../durable/format/records.js";
import { locateRoot, visitFrame } from "../durable/format/visit.js";
import type { LoadedDocument } from "../durable/log/document.js";
import type { LogHead } from "../durable/log/thread-log.js";
import { ThreadManager } from "../durable/log/thread-manager.js";
import { findMemory, migrateFrame } from "../durable/thread/migrate.js";
import { begin } from "../durable/thread/resume.js";
import { checkStoredValues } from "../durable/thread/schema-check.js";
import { ThreadOpener } from "../durable/thread/thread-opener.js";
import { decodeSeed } from "../durable/waiting/origin.js";
import type { Frame, Scope } from "../engine/frame.js";
import { listFinishedWrites } from "../engine/frame.js";
import type { Program } from "../engine/program.js";
import { Run } from "../engine/run.js";
import { DEFAULT_SETTINGS } from "../engine/settings.js";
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
}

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

  /** Reads a thread, which `tryResume` then finds as it is now. */
  load(threadId: string): Promise<LoadedDocument | undefined> {
    return this.manager.loadLatest(threadId);
  }

  unload(threadId: string): void {
    this.heads.delete(threadId);
    this.manager.forget(threadId);
  }

  /** Why a graph could not carry on with a thread that is loaded, if it could not. */
  async tryResume(program: Program, threadId: string): Promise<Refusal | undefined> {
    const place: Place = { scope: { program, path: [], parent: undefined } };
    const request = { program, input: null, options: { threadId } };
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
          if (thread.status) {
            // A call that finds nothing to run yet would return early, unless it has news.
            await tryFrame(start.run, await begin({ ...start, changesOrigin: () => true }, null), place);
            readWork(thread, codec);
            if (thread.memories) await tryMemories(place.scope, thread.memories, codec, place);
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

/** Makes the input of each task that has yet to finish, and loads the subgraphs that are under way. */
async function tryFrame(run: Run, frame: Frame, place: Place): Promise<void> {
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
    if (!program || program.nesting === "none" || !calls?.[OWN_GRAPH]?.graph?.status || rescue !== undefined) continue;
    const [outer, caller] = [place.scope, new Attempt(job, 1)];
    place.scope = { program, path: [...run.path, task.node.name], parent: run };
    const persistence = await job.log.openSubgraph(place.scope, caller);
    const inner = await persistence.load();
    if (inner) await tryFrame(new Run(program, run.settings, run.token, persistence, caller), inner, place);
    await persistence.close();
    caller.end();
    place.scope = outer;
  }
  frame.state.apply(listFinishedWrites(frame.tasks));
}

/** Loads what the subgraphs remember, as their next calls would. */
async function tryMemories(
  parent: Scope,
  memories: ThreadRecord["memories"],
  codec: ValueCodec,
  place: Place,
): Promise<void> {
  for (const { name, subgraph: program } of parent.program.nodes.values()) {
    if (!program) continue;
    const scope = { program, path: [...parent.path, name], parent };
    const memory =
      program.nesting === "thread" && findMemory(memories, JSON.stringify([...scope.path, program.name ?? ""]), scope);
    place.scope = scope;
    if (memory)
      new FrameDecoder(scope, codec).decodeState(
        await checkStoredValues(migrateFrame(memory, program, codec, "run"), program, codec),
      );
    await tryMemories(scope, memories, codec, place);
  }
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
