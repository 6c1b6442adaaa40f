import type { Snapshot } from "../../../types/api/results.js";
import type { EditOptions, HistoryQuery, SubgraphAddress, ThreadAddress } from "../../../types/api/run-options.js";
import type { WaitAddress } from "../../../types/api/waits.js";
import { CancellationToken } from "../../core/cancellation.js";
import { checkChoice, checkCount, GraphError } from "../../core/errors.js";
import { checkRunOptions, RUN_OPTIONS } from "../../core/run-options.js";
import { checkKeys } from "../../core/suggest.js";
import type { Frame } from "../../engine/frame.js";
import type { Program } from "../../engine/program.js";
import type { RunExtensions, RunOpener, RunRequest } from "../../engine/request.js";
import type { Run, Settings } from "../../engine/run.js";
import { DEFAULT_SETTINGS, resolveSettings } from "../../engine/settings.js";
import type { ErrorClass } from "../codec/errors.js";
import { ValueCodec } from "../codec/value-codec.js";
import { FrameEncoder } from "../format/encode-frame.js";
import { upgradeThread } from "../format/format-1.js";
import type { ThreadRecord } from "../format/records.js";
import { locateRoot } from "../format/visit.js";
import { checkMetadata } from "../log/checks.js";
import { type LoadedDocument, toCheckpoint } from "../log/document.js";
import type { ThreadMetadata } from "../log/thread-log.js";
import type { ThreadManager } from "../log/thread-manager.js";
import { toMail } from "../waiting/mailbox.js";
import { Poster } from "../waiting/post.js";
import { shortenWaits } from "../waiting/waits.js";
import { findFrame } from "./find-frame.js";
import { NO_CONTEXT } from "./idle-run.js";
import { type ForeignFrame, importFrame } from "./import-frame.js";
import { migrateFrame, type Purpose } from "./migrate.js";
import { begin, resumeThread } from "./resume.js";
import { checkStoredValues } from "./schema-check.js";
import { toSnapshot } from "./snapshot.js";
import { type Handover, ThreadOpener } from "./thread-opener.js";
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

/** What a graph does with its checkpointer's threads: it runs, reads and edits them. */
export class Threads implements RunOpener {
  readonly poster: Poster;
  private readonly opener: ThreadOpener;

  constructor(
    readonly manager: ThreadManager,
    readonly errorClasses: readonly ErrorClass[],
  ) {
    this.poster = new Poster(manager);
    this.opener = new ThreadOpener(manager, (threadId) => this.createCodec(threadId));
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
    return this.opener.open(request, settings, token, handover, async (start, repeat) => {
      const { run, store } = start;
      if (!repeat) return { run, frame: await begin(start, request.input, request.options.discardPause) };
      const { supersededAt } = repeat;
      if (!supersededAt) return { run, frame: await resumeThread(start, undefined, false) };
      if (supersededAt.status === "done" || supersededAt.status === "paused") return { run, frame: store.showPast() };
      throw new GraphError(
        "THREAD_BUSY",
        `Another run moved thread '${settings.threadId}' on before request '${request.options.requestId}' ended. Read it with getState() before you go on.`,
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
    const record = await this.opener.open(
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
    throw new GraphError(
      "UNKNOWN_CHECKPOINT",
      `The edit was made before, and the subgraph has ended since. Read the thread with getState().`,
    );
  }

  /** Makes a thread's timed waits due now, or one of them, and gives the new checkpoint. No node runs. */
  async endWait(program: Program, address: WaitAddress): Promise<Snapshot | undefined> {
    checkKeys("endWait", address, ["threadId", "id"]);
    const { threadId, id } = address ?? {};
    const request = { program, input: undefined, options: { threadId } };
    const settings = { ...DEFAULT_SETTINGS, threadId };
    const record = await this.opener.open(
      request,
      settings,
      new CancellationToken(),
      "edit",
      async ({ store, accept }) => {
        const { root } = store.thread;
        if (!root.has("status"))
          throw new GraphError("UNKNOWN_THREAD", `There is no thread '${threadId}'. Check the threadId.`);
        root.write(shortenWaits(root.read(), locateRoot(program), store.thread.now(), id));
        accept();
        root.writer.checkpoint("edit");
        await store.commitAndRelease();
        return store.readThread();
      },
    );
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
    await this.opener.open(request, DEFAULT_SETTINGS, new CancellationToken(), "edit", async ({ store, accept }) => {
      const { thread } = store;
      const { status, step = -1, ids = 0 } = thread.root.read();
      if ((status && thread.checkpointId) !== parentId)
        throw new GraphError(
          "THREAD_BUSY",
          `Another run moved thread '${threadId}' on during its import. Stop the runs on it while you import.`,
        );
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
}
