import type { Snapshot } from "../../../types/api/results.js";
import type { EditOptions, HistoryQuery, SubgraphAddress, ThreadAddress } from "../../../types/api/run-options.js";
import type { WaitAddress } from "../../../types/api/waits.js";
import { CancellationToken, raceCancellation } from "../../core/cancellation.js";
import { omitEmpty } from "../../core/collections.js";
import { checkChoice, checkCount, GraphError } from "../../core/errors.js";
import { createId } from "../../core/ids.js";
import { isPromise } from "../../core/promise.js";
import { checkRunOptions, RUN_OPTIONS } from "../../core/run-options.js";
import { checkKeys } from "../../core/suggest.js";
import type { Frame } from "../../engine/frame.js";
import type { Program } from "../../engine/program.js";
import type { RunExtensions, RunOpener, RunRequest } from "../../engine/request.js";
import { Run, type Settings } from "../../engine/run.js";
import { DEFAULT_SETTINGS, resolveSettings } from "../../engine/settings.js";
import { isContinuation } from "../../engine/start.js";
import type { ErrorClass } from "../codec/errors.js";
import { ValueCodec } from "../codec/value-codec.js";
import { FrameEncoder } from "../format/encode-frame.js";
import { upgradeThread } from "../format/format-1.js";
import type { ThreadRecord } from "../format/records.js";
import { locateRoot } from "../format/visit.js";
import { checkMetadata, checkRequestId, checkThreadId } from "../log/checks.js";
import { DocumentCursor } from "../log/cursor.js";
import { type LoadedDocument, toCheckpoint } from "../log/document.js";
import type { LogReader } from "../log/reader.js";
import type { ThreadMetadata } from "../log/thread-log.js";
import type { HeldThread, ThreadManager } from "../log/thread-manager.js";
import type { ThreadWriter } from "../log/writer.js";
import { openMailbox, toMail } from "../waiting/mailbox.js";
import { type Assignment, type CallSite, OriginKeeper } from "../waiting/origin.js";
import { Poster } from "../waiting/post.js";
import { shortenWaits } from "../waiting/waits.js";
import { REQUEST } from "../waiting/wake.js";
import { ActiveCalls } from "./active-calls.js";
import { chooseCheckpoint, toFork } from "./choose-checkpoint.js";
import { findFrame } from "./find-frame.js";
import { NO_CONTEXT } from "./idle-run.js";
import { type ForeignFrame, importFrame } from "./import-frame.js";
import { migrateFrame, type Purpose } from "./migrate.js";
import { OpenThread } from "./open-thread.js";
import { addRequest, type RepeatedRequest } from "./requests.js";
import { begin, resumeThread, type StartingPoint } from "./resume.js";
import { RootStore } from "./root-store.js";
import { checkStoredValues } from "./schema-check.js";
import { toSnapshot } from "./snapshot.js";
import { saveUpdate } from "./update-state.js";

/** A run's options also serve as its thread's address. */
const ADDRESS_OPTIONS = [...RUN_OPTIONS, "streamMode", "subgraphs", "path"];

/** A thread, or a subgraph in it. */
export type Address = ThreadAddress & Partial<Pick<SubgraphAddress, "path">>;

/** Where an imported frame goes. */
export interface ImportTarget {
  readonly threadId: string;
  readonly parentId: string | undefined;
  /** Gives the thread's metadata, which is stored in the same commit as the new checkpoint. */
  toMetadata(checkpointId: string): ThreadMetadata;
}

/** The options of an edit. */
export type AnyEditOptions = EditOptions & { readonly asNode?: string | undefined };

/** A thread that a runner holds already, and hands to the run that it starts or wakes. */
export interface Handover extends HeldThread, Assignment {
  /** For a run that was queued: when that was, and the thread's last record then. */
  readonly sent?: { readonly at: number; readonly seq: number | undefined } | undefined;
}

/** What a graph does with its checkpointer's threads: it runs, reads and edits them. */
export class Threads implements RunOpener {
  readonly poster: Poster;
  private readonly calls = new Map<string, ActiveCalls>();

  constructor(
    readonly manager: ThreadManager,
    readonly errorClasses: readonly ErrorClass[],
  ) {
    this.poster = new Poster(manager);
  }

  createCodec(threadId: string): ValueCodec {
    return new ValueCodec(threadId, this.manager.codecs, this.errorClasses);
  }

  openRun(
    request: RunRequest,
    settings: Settings,
    token: CancellationToken,
    handover?: Handover,
  ): Promise<{ run: Run; frame: Frame }> {
    return this.open(request, settings, token, handover, async (start, repeat) => {
      const { run, store } = start;
      if (!repeat) return { run, frame: await begin(start, request.input, request.options.discardPause) };
      const { supersededAt } = repeat;
      if (!supersededAt) return { run, frame: await resumeThread(start, undefined, false) };
      if (supersededAt.status === "done" || supersededAt.status === "paused") return { run, frame: store.showPast() };
      throw new GraphError(
        "THREAD_BUSY",
        `Another run moved thread '${settings.threadId}' on before request '${request.options.requestId}' ended.`,
      );
    });
  }

  /** A thread's latest checkpoint, or the one that is named. */
  async getState(program: Program, address: Address): Promise<Snapshot | undefined> {
    checkKeys("getState", address, ADDRESS_OPTIONS);
    const { threadId, checkpointId, path } = address;
    const head = await this.manager.loadLatest(threadId);
    if (!head) return undefined;
    if (checkpointId !== undefined)
      return this.show(
        program,
        threadId,
        await this.manager.createReader(threadId).loadCheckpoint(head, checkpointId),
        path,
      );
    const snapshot = this.show(program, threadId, toCheckpoint(head), path);
    if (!snapshot || program.inbox.size === 0) return snapshot;
    const [mail = [], codec] = [await this.manager.log.queue?.listMail(threadId, 0), this.createCodec(threadId)];
    return { ...snapshot, mail: mail.map((piece) => toMail(piece, codec)) };
  }

  /** A thread's checkpoints, newest first. For a subgraph, the commits in which it took a step or stopped. */
  async *getStateHistory(
    program: Program,
    query: HistoryQuery & Pick<Address, "path">,
  ): AsyncGenerator<Snapshot, void> {
    checkKeys("getStateHistory", query, [
      ...ADDRESS_OPTIONS.filter((name) => name !== "checkpointId"),
      "limit",
      "before",
    ]);
    checkCount("limit", query.limit);
    const { threadId, before, path = [] } = query;
    const head = await this.manager.loadLatest(threadId);
    let left = query.limit ?? Infinity;
    for await (const snapshot of head ? this.listSnapshots(program, threadId, head, before, path) : []) {
      yield snapshot;
      if (--left === 0) return;
    }
  }

  /** Edits the state of a thread or of a subgraph in it, and gives the new checkpoint. */
  async updateState(
    program: Program,
    address: Address,
    values: unknown,
    given: AnyEditOptions = {},
    extensions?: RunExtensions,
  ): Promise<Snapshot> {
    checkKeys("updateState", address, ADDRESS_OPTIONS);
    checkKeys("updateState", given, ["asNode", "finishedSends", "context", "metadata", "requestId", "whenBusy"]);
    const [{ threadId, checkpointId, path = [] }, { asNode, finishedSends, ...rest }] = [address, given];
    const options = { ...rest, threadId, checkpointId };
    checkRunOptions(options);
    checkChoice("finishedSends", finishedSends, ["keep", "redo"]);
    const hasContext = options.context !== undefined;
    const settings = await resolveSettings(
      hasContext ? program : { ...program, context: undefined },
      options,
      DEFAULT_SETTINGS,
    );
    const request = { ...extensions, program, input: values, options };
    const record = await this.open(
      request,
      hasContext ? settings : { ...settings, context: NO_CONTEXT },
      new CancellationToken(),
      "edit",
      async (start, repeat) => {
        const { store } = start;
        if (repeat) store.showPast();
        else await saveUpdate(start, { path, values, asNode, finishedSends });
        const shown = store.readThread();
        await store.commitAndRelease();
        return shown;
      },
    );
    const snapshot = this.show(program, threadId, record, path);
    if (snapshot) return snapshot;
    throw new GraphError("UNKNOWN_CHECKPOINT", `The edit was made before, and the subgraph has ended since.`);
  }

  /** Makes a thread's timed waits due now, or one of them, and gives the new checkpoint. No node runs. */
  async endWait(program: Program, address: WaitAddress): Promise<Snapshot | undefined> {
    checkKeys("endWait", address, ["threadId", "id"]);
    const { threadId, id } = address ?? {};
    const request = { program, input: undefined, options: { threadId } };
    const settings = { ...DEFAULT_SETTINGS, threadId };
    const record = await this.open(request, settings, new CancellationToken(), "edit", async ({ store, accept }) => {
      const { root } = store.thread;
      if (!root.has("status")) throw new GraphError("UNKNOWN_THREAD", `There is no thread '${threadId}'.`);
      root.write(shortenWaits(root.read(), locateRoot(program), store.thread.now(), id));
      accept();
      root.writer.checkpoint("edit");
      await store.commitAndRelease();
      return store.readThread();
    });
    return this.show(program, threadId, record);
  }

  /** Saves a frame that another engine has come to, as the checkpoint after `parentId`, which must be the latest. */
  async importThread(program: Program, foreign: ForeignFrame, target: ImportTarget): Promise<void> {
    const { threadId, parentId, toMetadata } = target;
    const [scope, codec] = [{ program, path: [], parent: undefined }, this.createCodec(threadId)];
    const frame = await importFrame(scope, codec, foreign);
    // What cannot be stored is refused before the thread is made.
    await checkStoredValues(new FrameEncoder(scope, codec).encodeFrame(frame, {}), program, codec);
    checkMetadata(toMetadata(""));
    const request = { program, input: undefined, options: { threadId } };
    await this.open(request, DEFAULT_SETTINGS, new CancellationToken(), "edit", async ({ store, accept }) => {
      const { thread } = store;
      const { status, step = -1, ids = 0 } = thread.root.read();
      if ((status && thread.checkpointId) !== parentId)
        throw new GraphError("THREAD_BUSY", `Another run moved thread '${threadId}' on during its import.`);
      const tasks = frame.tasks.map((task) => ({ ...task, id: ids + task.id }));
      accept();
      store.saveCheckpoint({ ...frame, step: step + 1, tasks, lastTaskId: ids + frame.lastTaskId }, "edit");
      thread.root.writer.metadata = toMetadata(thread.checkpointId);
      await store.commitAndRelease();
    });
  }

  /** A stored document in the present format, as the graph now expects it. */
  upgrade(program: Program, threadId: string, stored: ThreadRecord, purpose: Purpose = "run"): ThreadRecord {
    return migrateFrame(upgradeThread(stored), program, this.createCodec(threadId), purpose);
  }

  /** What a stored document shows of the thread, or of a subgraph in it. */
  show(program: Program, threadId: string, stored: ThreadRecord, path: readonly string[] = []): Snapshot | undefined {
    const [thread, codec] = [this.upgrade(program, threadId, stored, "show"), this.createCodec(threadId)];
    const found = findFrame(thread, program, path, codec);
    return found && toSnapshot(found.frame, found.site, thread, codec);
  }

  private async *listSnapshots(
    program: Program,
    threadId: string,
    head: LoadedDocument,
    before: string | undefined,
    path: readonly string[],
  ): AsyncGenerator<Snapshot> {
    // Many commits show a subgraph at the same point. The one that brought it there stands for them all.
    const describe = (snapshot: Snapshot | undefined): string =>
      JSON.stringify([
        snapshot?.step,
        snapshot?.status,
        snapshot?.tasks[0]?.id,
        snapshot?.interrupts.map(({ id }) => id),
      ]);
    let newer: Snapshot | undefined;
    for await (const stored of this.manager.createReader(threadId).listCheckpoints(head, before, path.length > 0)) {
      const snapshot = this.show(program, threadId, stored, path);
      if (path.length === 0 && snapshot) yield snapshot;
      else if (newer && describe(newer) !== describe(snapshot)) yield newer;
      if (path.length > 0) newer = snapshot;
    }
    if (newer) yield newer;
  }

  /**
   * Takes a thread's lease, and lets `prepare` work on it at the chosen checkpoint. If that throws, the thread is let go
   * as it was, or left to the runner that handed it over.
   */
  private async open<T>(
    request: RunRequest,
    settings: Settings,
    token: CancellationToken,
    purpose: Handover | "edit" | undefined,
    prepare: (start: StartingPoint, repeat: RepeatedRequest | undefined) => Promise<T>,
  ): Promise<T> {
    const [{ program, options }, { manager }] = [request, this];
    const { threadId = "", checkpointId, metadata, requestId, whenBusy, durability = "sync" } = options;
    checkThreadId(threadId);
    checkMetadata(metadata);
    checkRequestId(requestId);
    const handover = purpose === "edit" ? undefined : purpose;
    const calls = this.openCalls(threadId);
    const wait = whenBusy === "wait";
    const calledAt = wait ? performance.now() : 0;
    const continues = isContinuation(program, request.input);
    const getSeenSeq = calls.enter(wait, checkpointId === undefined && continues);
    let writer: ThreadWriter | undefined;
    let store: RootStore | undefined;
    try {
      const held = handover ?? (await manager.hold(threadId, { leaseMs: program.leaseMs, wait, cancel: token }));
      writer = manager.createWriter(held, handover ? "sync" : durability, token);
      calls.writer = writer;
      writer.metadata = metadata;
      writer.beforeCommit = () => calls.afterLooks(() => request.beforeCommit?.());
      if (request.admit) await request.admit(writer.lease.head.metadata);

      const [{ loaded }, reader] = [writer, manager.createReader(threadId)];
      const head: ThreadRecord = toCheckpoint(loaded);
      const choosing = chooseCheckpoint(reader, loaded, options);
      const { record, isFork, ...found } = isPromise(choosing) ? await choosing : choosing;
      // To wake a thread is to repeat the request that it is at work on.
      const repeat = handover && handover.runId === undefined ? { supersededAt: undefined } : found.repeat;
      const chosen = this.upgrade(program, threadId, record);
      const kind: CallSite["kind"] = purpose === "edit" ? "edit" : continues || repeat ? "continuation" : "turn";
      const name = program.name ?? (kind === "turn" ? undefined : chosen.origin?.graph);
      const thread = new OpenThread(new DocumentCursor(writer), this.createCodec(threadId), program, name);
      thread.root.write(isFork ? toFork(chosen, head) : chosen);
      if (!head.nonce) thread.root.put("nonce", createId());
      const announce = (dueInMs: number): void => manager.announceDue(threadId, dueInMs);
      const keeper = new OriginKeeper(thread, request, { head, chosen, isFork, kind }, handover, announce);
      store = new RootStore(thread, program, calls.leave, () => keeper.pause());
      const fetching = kind !== "edit" && openMailbox(thread, writer, manager.log.queue, kind === "continuation");
      if (fetching) await raceCancellation(fetching, token);

      const seenSeq = handover ? handover.sent?.seq : getSeenSeq();
      const seen = seenSeq === undefined ? undefined : await readEarlier(reader, loaded, await seenSeq);
      const accept = (): void => {
        if (!repeat) acceptRequest(thread, head, chosen, requestId);
        keeper.accept();
        // That a runner has begun is stored before any node can kill its process, whatever the run's durability.
        if (handover) thread.root.writer.nextDurability = durability;
      };
      const run = new Run(program, settings, token, store);
      const sentAt = handover?.sent?.at ?? (wait ? thread.now() - (performance.now() - calledAt) : undefined);
      const findAnswerTime = async (): Promise<number> => {
        const queued = held.held.head.backlog ? await manager.log.queue?.findNext(threadId, [REQUEST.call]) : undefined;
        return Math.min(thread.now(), queued?.at ?? Infinity);
      };
      const changesOrigin = (): boolean => keeper.hasNews;
      return await prepare({ run, store, isFork, seen, sentAt, findAnswerTime, changesOrigin, accept }, repeat);
    } catch (error) {
      if (handover) calls.leave();
      else await (store ? store.close() : Promise.resolve(writer?.lease.release()).finally(calls.leave));
      throw error;
    }
  }

  private openCalls(threadId: string): ActiveCalls {
    const { calls, manager } = this;
    const active = calls.get(threadId) ?? new ActiveCalls(manager.log, threadId, () => calls.delete(threadId));
    calls.set(threadId, active);
    return active;
  }
}

/** The thread as of an earlier record, if it has moved on since. */
async function readEarlier(reader: LogReader, head: LoadedDocument, seq: number): Promise<ThreadRecord | undefined> {
  return seq < head.seq ? upgradeThread((await reader.load(seq))?.document ?? {}) : undefined;
}

/** Notes a new request, and drops the unused answers that a caller has been told of. A run that was cut short told none. */
function acceptRequest({ root }: OpenThread, head: ThreadRecord, { unused }: ThreadRecord, requestId?: string): void {
  root.put("requests", addRequest(head, requestId));
  if (unused && head.status !== "pending" && head.status !== "cancelled")
    root.put("unused", omitEmpty(root.get("unused")?.slice(unused.length) ?? []));
}
