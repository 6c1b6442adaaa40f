import { type CancellationToken, raceCancellation } from "../../core/cancellation.js";
import { omitEmpty } from "../../core/collections.js";
import { createId } from "../../core/ids.js";
import { isPromise } from "../../core/promise.js";
import type { RunRequest } from "../../engine/request.js";
import { Run, type Settings } from "../../engine/run.js";
import { isContinuation } from "../../engine/start.js";
import type { ValueCodec } from "../codec/value-codec.js";
import { upgradeThread } from "../format/format-1.js";
import type { ThreadRecord } from "../format/records.js";
import { checkMetadata, checkRequestId, checkThreadId } from "../log/checks.js";
import { DocumentCursor } from "../log/cursor.js";
import { type LoadedDocument, toCheckpoint } from "../log/document.js";
import type { LogReader } from "../log/reader.js";
import type { HeldThread, ThreadManager } from "../log/thread-manager.js";
import type { ThreadWriter } from "../log/writer.js";
import { openMailbox } from "../waiting/mailbox.js";
import { type Assignment, type CallSite, OriginKeeper } from "../waiting/origin.js";
import { REQUEST } from "../waiting/wake.js";
import { ActiveCalls } from "./active-calls.js";
import { chooseCheckpoint, toFork } from "./choose-checkpoint.js";
import { migrateFrame } from "./migrate.js";
import { OpenThread } from "./open-thread.js";
import { addRequest, type RepeatedRequest } from "./requests.js";
import type { StartingPoint } from "./resume.js";
import { RootStore } from "./root-store.js";

/** A thread that a runner holds already, and hands to the run that it starts or wakes. */
export interface Handover extends HeldThread, Assignment {
  /** For a run that was queued: when that was, and the thread's last record then. */
  readonly sent?: { readonly at: number; readonly seq: number | undefined } | undefined;
}

/** Opens threads for the calls of one process: runs, and edits. */
export class ThreadOpener {
  private readonly calls = new Map<string, ActiveCalls>();

  constructor(
    private readonly manager: ThreadManager,
    private readonly createCodec: (threadId: string) => ValueCodec,
  ) {}

  /**
   * Takes a thread's lease, and lets `prepare` work on it at the chosen checkpoint. If that throws, the thread is let go
   * as it was, or left to the runner that handed it over.
   */
  async open<T>(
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
      const codec = this.createCodec(threadId);
      const chosen = migrateFrame(upgradeThread(record), program, codec, "run");
      const kind: CallSite["kind"] = purpose === "edit" ? "edit" : continues || repeat ? "continuation" : "turn";
      const before = kind === "turn" ? undefined : chosen.origin?.graph;
      // A turn stays with the host that began it, whose seed it has, unless the call brings another.
      const isHosted = options.contextSeed === undefined && before?.startsWith(`${program.name}@`);
      const name = program.queueName ?? (isHosted ? before : (program.name ?? before));
      const thread = new OpenThread(new DocumentCursor(writer), codec, program, name);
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
