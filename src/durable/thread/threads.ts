import type { Snapshot } from "../../../types/api/results.js";
import type { EditOptions, HistoryQuery, SubgraphAddress, ThreadAddress } from "../../../types/api/run-options.js";
import { CancellationToken } from "../../core/cancellation.js";
import { omitEmpty } from "../../core/collections.js";
import { checkChoice, checkCount, checkOption, GraphError } from "../../core/errors.js";
import { createId } from "../../core/ids.js";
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
import { readCallHistory, upgradeThread } from "../format/format-1.js";
import type { ThreadRecord } from "../format/records.js";
import { locateRoot } from "../format/visit.js";
import { checkMetadata, checkThreadId } from "../log/checks.js";
import { DocumentCursor } from "../log/cursor.js";
import { type LoadedDocument, toCheckpoint } from "../log/document.js";
import type { ThreadManager } from "../log/thread-manager.js";
import type { ThreadWriter } from "../log/writer.js";
import { markStale } from "../replay/questions.js";
import { findFrame } from "./find-frame.js";
import { NO_CONTEXT } from "./idle-run.js";
import { migrateFrame, type Purpose } from "./migrate.js";
import { OpenThread } from "./open-thread.js";
import { addRequest, findRepeat, type RepeatedRequest } from "./requests.js";
import { begin, resumeThread, type StartingPoint } from "./resume.js";
import { RootStore } from "./root-store.js";
import { toSnapshot } from "./snapshot.js";
import { saveUpdate } from "./update-state.js";

/** A thread, or a subgraph in it. */
export type Address = ThreadAddress & Partial<Pick<SubgraphAddress, "path">>;

/** The options of an edit. */
export type AnyEditOptions = EditOptions & { readonly asNode?: string | undefined };

/** The calls that this process has under way on one thread. */
interface ActiveCalls {
  count: number;
  /** Looks at the thread by calls that have just been made. No commit of this process overtakes them. */
  looking: Promise<unknown> | undefined;
  /** The first look also serves a call that was alone when it was made, and that the second may overtake. */
  firstLook?: Promise<number> | undefined;
  /** That of the call which last took the thread. */
  writer?: ThreadWriter;
}

/** What a graph does with its checkpointer's threads: it runs, reads and edits them. */
export class Threads implements RunOpener {
  private readonly calls = new Map<string, ActiveCalls>();

  constructor(
    readonly manager: ThreadManager,
    readonly errorClasses: readonly ErrorClass[],
  ) {}

  createCodec(threadId: string): ValueCodec {
    return new ValueCodec(threadId, this.manager.codecs, this.errorClasses);
  }

  openRun(request: RunRequest, settings: Settings, token: CancellationToken): Promise<{ run: Run; frame: Frame }> {
    return this.open(request, settings, token, async (start, repeat) => {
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
    checkKeys("getState", address, [...RUN_OPTIONS, "path"]);
    const { threadId, checkpointId, path } = address;
    const head = await this.manager.loadLatest(threadId);
    if (!head) return undefined;
    return this.show(
      program,
      threadId,
      checkpointId === undefined
        ? toCheckpoint(head)
        : await this.manager.createReader(threadId).loadCheckpoint(head, checkpointId),
      path,
    );
  }

  /** A thread's checkpoints, newest first. For a subgraph, the commits in which it took a step or stopped. */
  async *getStateHistory(
    program: Program,
    query: HistoryQuery & Pick<Address, "path">,
  ): AsyncGenerator<Snapshot, void> {
    checkKeys("getStateHistory", query, [
      ...RUN_OPTIONS.filter((name) => name !== "checkpointId"),
      "path",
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
    checkKeys("updateState", address, [...RUN_OPTIONS, "path"]);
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

  /** Takes a thread's lease, and lets `prepare` work on it at the chosen checkpoint. If that throws, it is let go as it was. */
  private async open<T>(
    request: RunRequest,
    settings: Settings,
    token: CancellationToken,
    prepare: (start: StartingPoint, repeat: RepeatedRequest | undefined) => Promise<T>,
  ): Promise<T> {
    const { program, options } = request;
    const { threadId = "", checkpointId, metadata, requestId, whenBusy, durability = "sync" } = options;
    checkThreadId(threadId);
    checkMetadata(metadata);
    checkOption("requestId", requestId, typeof requestId === "string" && requestId !== "", "text that is not empty");
    const calls = this.calls.get(threadId) ?? { count: 0, looking: undefined };
    this.calls.set(threadId, calls);
    const onClose = (): void => void (--calls.count === 0 && this.calls.delete(threadId));
    const mayWait = calls.count++ > 0 || whenBusy === "wait";
    const continues = checkpointId === undefined && isContinuation(program, request.input);
    const looked = mayWait && (continues || !calls.firstLook) ? this.look(threadId, calls) : undefined;
    calls.firstLook ??= looked;
    let store: RootStore | undefined;
    const writer = await this.manager
      .open(threadId, { leaseMs: program.leaseMs, wait: whenBusy === "wait", cancel: token }, durability)
      .catch((error) => {
        onClose();
        throw error;
      });
    calls.writer = writer;
    try {
      if (request.admit) await request.admit(writer.lease.head.metadata);
      const { loaded } = writer;
      const [head, reader]: [ThreadRecord, ReturnType<ThreadManager["createReader"]>] = [
        toCheckpoint(loaded),
        this.manager.createReader(threadId),
      ];
      const repeat = requestId === undefined ? undefined : await findRepeat(reader, loaded, requestId);
      const isFork = !repeat && checkpointId !== undefined && Number.parseInt(checkpointId, 10) !== head.mark?.[0];
      const named =
        !repeat && checkpointId !== undefined ? await reader.loadCheckpoint(loaded, checkpointId) : undefined;
      const latest =
        head.format || loaded.seq === 0
          ? loaded.document
          : upgradeThread(loaded.document, await readCallHistory(head, reader.listDocuments(loaded)));
      const chosen = this.upgrade(program, threadId, repeat?.supersededAt ?? (isFork ? named : undefined) ?? latest);
      const thread = new OpenThread(new DocumentCursor(writer), this.createCodec(threadId));
      thread.root.write(isFork ? toFork(chosen, head) : chosen);
      if (!head.nonce) thread.root.put("nonce", createId());
      writer.metadata = metadata;
      writer.beforeCommit = () =>
        calls.looking ? calls.looking.then(() => request.beforeCommit?.()) : request.beforeCommit?.();
      store = new RootStore(thread, program, onClose);
      const accept = (): void => {
        // A caller has been told of the unused answers, unless their run was cut short, or is this same request.
        const isReported = !repeat && head.status !== "pending" && head.status !== "cancelled";
        if (!repeat) thread.root.put("requests", addRequest(head, requestId));
        if (isReported && chosen.unused)
          thread.root.put("unused", omitEmpty(thread.root.get("unused")?.slice(chosen.unused.length) ?? []));
      };
      const looking = continues ? (looked ?? calls.firstLook) : undefined;
      const seenSeq = looking && (await looking);
      const seen =
        seenSeq === undefined || seenSeq >= loaded.seq ? undefined : ((await reader.load(seenSeq))?.document ?? {});
      return await prepare(
        { run: new Run(program, settings, token, store), store, isFork, seen: seen && upgradeThread(seen), accept },
        repeat,
      );
    } catch (error) {
      await (store ? store.close() : writer.lease.release().finally(onClose));
      throw error;
    }
  }

  /** The thread's last record as a call is made. A pause that comes later is one that its caller cannot have seen. */
  private look(threadId: string, calls: ActiveCalls): Promise<number> {
    // A commit that has been sent already may still reach storage first.
    const limit = calls.writer?.closingAfter ?? Infinity;
    const looked = (async () => Math.min((await this.manager.log.head(threadId))?.seq ?? 0, limit))();
    const looking = Promise.allSettled([calls.looking, looked]).then(() => {
      if (calls.looking === looking) calls.looking = undefined;
    });
    calls.looking = looking;
    return looked;
  }
}

/** A fork does its work anew, so its tasks must not share their ids, which serve as idempotency keys. */
function toFork(chosen: ThreadRecord, head: ThreadRecord): ThreadRecord {
  let ids = head.ids ?? 0;
  const site = locateRoot(undefined);
  const tasks = chosen.tasks?.map((task) => ({
    ...markStale(task, { frame: site, node: task.node, getId: site.getId }),
    id: ++ids,
  }));
  return { ...chosen, tasks, ids, requests: head.requests };
}
