import type { StoredError } from "../../../types/api/results.js";
import { CancellationToken } from "../../core/cancellation.js";
import { AbortError, GraphError } from "../../core/errors.js";
import { noop } from "../../core/promise.js";
import type { AnyRunOptions } from "../../core/run-options.js";
import type { RunOpener, RunRequest } from "../../engine/request.js";
import type { Settings } from "../../engine/run.js";
import { summarizeError } from "../codec/errors.js";
import { upgradeThread } from "../format/format-1.js";
import type { OriginRecord, ThreadRecord } from "../format/records.js";
import { locateRoot, visitFrame } from "../format/visit.js";
import { DocumentCursor } from "../log/cursor.js";
import type { HeldLease } from "../log/lease.js";
import type { ThreadMetadata } from "../log/thread-log.js";
import type { HeldThread } from "../log/thread-manager.js";
import type { Message, MessageChange, QueueUpdate } from "../log/thread-queue.js";
import { countProgress } from "../replay/questions.js";
import type { Handover } from "../thread/thread-opener.js";
import type { Threads } from "../thread/threads.js";
import { type InputHistory, migrateInput } from "./migrate-input.js";
import { decodeSeed, toOutcome, toRunChange } from "./origin.js";
import { decodeStart, readNote } from "./run-requests.js";
import { isUnfinished, REQUEST, toWake } from "./wake.js";

/** A run is recovered this often at one point, and then counts as failed. */
const MAX_RECOVERIES = 5;

/** A run that a claimed thread is due for. */
export interface DueRun {
  /** Whether it is a queued run, one whose wait has ended or that was drained, or one whose process died. */
  readonly kind: "start" | "wake" | "recovery";
  /** The `name` of its graph. */
  readonly graph: string;
  /** Absent if no runner started it. */
  readonly runId: string | undefined;
  /** What a queued run was stored with. */
  readonly details: unknown;
  readonly input: unknown;
  readonly options: AnyRunOptions;
  /** Its `contextSeed`, in a list. It is "missing" if it had a context and no seed, and absent if it had neither. */
  readonly seed: readonly [unknown] | "missing" | undefined;
  /** How often in a row its process has died at this point. */
  readonly crashes: number;
  /** For how long a queued run has been due. */
  readonly overdueMs: number;
}

/** A runner's hold on a thread. It finds out what is due, and then opens that run under the same lease. */
export class ThreadClaim implements RunOpener {
  private readonly record: ThreadRecord;
  private assignment: Omit<Handover, keyof HeldThread> = {};
  private history: InputHistory | undefined;
  private kind: DueRun["kind"] | undefined;

  private constructor(
    private readonly threads: Threads,
    private readonly thread: HeldThread,
    /** Cancelling it stops the run. */
    readonly token: CancellationToken,
  ) {
    this.record = upgradeThread(thread.loaded.document);
  }

  /** Throws `THREAD_BUSY` if the thread is held. One that cannot be loaded is put off as `retry` says. */
  static async take(
    threads: Threads,
    threadId: string,
    leaseMs: number | undefined,
    retry?: { readonly graph: string; readonly afterMs: number },
  ): Promise<ThreadClaim> {
    // After a node has blocked the process, a poll may come before the renewal of its lease.
    if (threads.manager.isHeldHere(threadId))
      throw new GraphError("THREAD_BUSY", `Thread '${threadId}' is busy with another run. Try later.`);
    const cancel = new CancellationToken();
    const getFailureUpdate = (held: HeldLease) => retry && toRetry(held, retry.graph, retry.afterMs);
    return new ThreadClaim(
      threads,
      await threads.manager.hold(threadId, { leaseMs, cancel, getFailureUpdate }),
      cancel,
    );
  }

  get threadId(): string {
    return this.thread.held.lease.threadId;
  }

  get metadata(): ThreadMetadata {
    return this.thread.held.head.metadata;
  }

  /** Whether the thread has yet to be let go, by this claim or by its run. */
  get isHeld(): boolean {
    return !this.thread.held.isEnding;
  }

  /**
   * The run that is due. If there is none, the thread is let go, after a request to cancel has been met. It throws if it
   * gives up on a run that keeps killing its process.
   */
  async findRun(): Promise<DueRun | undefined> {
    const now = this.thread.held.now();
    const { at = Infinity, awaits } = toWake(this.record, now);
    const first = await this.findNext(awaits);
    const call = first && first.graph === undefined ? await this.findNext([REQUEST.call]) : undefined;
    const next = call && call.at <= now ? call : first;
    if (next?.name === REQUEST.cancel) return void (await this.cancel(next));
    // A queued call ends the waits that are over, so it goes first. It may bring the seed that a wake lacks.
    if (next?.graph !== undefined && next.at <= now) return this.assignStart(next);
    const { origin } = this.record;
    if (origin && (at <= now || (next && next.graph === undefined))) return this.assignWake(origin);
    return void (await this.release());
  }

  /** Meets a request to cancel, if there is one, and lets go. */
  async meetCancel(): Promise<void> {
    const request = await this.findNext([REQUEST.cancel]).catch(noop);
    return request ? this.cancel(request) : this.release();
  }

  /** Whether a run that has been accepted is due, and so comes before a new one. */
  async isBusy(): Promise<boolean> {
    if (isUnfinished(this.record)) return true;
    const now = this.thread.held.now();
    const awaits = toWake(this.record, now).awaits?.filter((name) => name === REQUEST.call);
    return ((await this.findNext(awaits))?.at ?? Infinity) <= now;
  }

  /** Makes a queued run the one to open. */
  assignStart(message: Pick<Message, "id" | "graph" | "text" | "note"> & { readonly at?: number | undefined }): DueRun {
    const { id: runId, graph = "", at = this.thread.held.now() } = message;
    this.assignment = { runId };
    const {
      input,
      options,
      seed: given,
      seq,
      continues,
      version,
      isTransformed = false,
    } = decodeStart(this.threads, message.text);
    const { status, origin } = this.record;
    const kept = continues ? decodeSeed(origin, this.threads.createCodec(this.threadId)) : undefined;
    const seed = given ?? kept ?? ([undefined] as const);
    const stored =
      seed === "missing" ? seed : ([this.threads.createCodec(this.threadId).encode(seed[0], "contextSeed")] as const);
    this.assignment = { runId, seed: stored, sent: { at, seq } };
    this.history = { version, isTransformed, isFirst: status === undefined };
    // What was sent to a run before that was cancelled must not revive it.
    if (
      status === "cancelled" &&
      seq !== undefined &&
      seq < this.thread.loaded.seq &&
      options.checkpointId === undefined
    )
      this.token.cancel(new AbortError(new Error("the run that it was to carry on has been cancelled")));
    // The questions of a run that is over must not hold up the runs behind it.
    const discardPause = options.discardPause || status === "cancelled" || status === "failed";
    const { details } = readNote(message);
    return {
      kind: "start",
      graph,
      runId,
      details,
      input,
      options: { ...options, discardPause },
      seed,
      crashes: 0,
      overdueMs: this.thread.held.now() - at,
    };
  }

  openRun(request: RunRequest, settings: Settings, token: CancellationToken): ReturnType<RunOpener["openRun"]> {
    // A hook may try its run again.
    if (!this.isHeld) return this.threads.openRun(request, settings, token);
    if (this.token.reason && this.assignment.runId !== undefined) throw this.token.reason;
    this.token.onCancel((reason) => token.cancel(reason));
    const { threads, history } = this;
    const input = history
      ? migrateInput(request.program, request.input, history, threads.createCodec(this.threadId))
      : request.input;
    return threads.openRun({ ...request, input }, settings, token, {
      ...this.thread,
      ...this.assignment,
      token: this.token,
    });
  }

  /** Lets go, and leaves the thread due as its document says. */
  release(changes?: readonly MessageChange[]): Promise<void> {
    const { held } = this.thread;
    return held.release({ wake: toWake(this.record, held.now()), changes });
  }

  /** Lets go, and fails the queued run that could not begin. */
  reject(runId: string, error: unknown): Promise<void> {
    const stored = error instanceof GraphError ? error : new GraphError("INVALID_INPUT", summarizeError(error).message);
    const outcome = { time: this.thread.held.now(), error: summarizeError(stored) };
    return this.release([toRunChange(runId, error instanceof AbortError ? "cancelled" : "failed", outcome)]);
  }

  /** Lets go, and fails a run that has begun and cannot go on. */
  fail(error: unknown): Promise<void> {
    return this.stop("failed", summarizeError(error));
  }

  /** Lets go, and cancels a run whose process has died. */
  abandon(): Promise<void> {
    return this.stop("cancelled", summarizeError(new AbortError("its process has ended")));
  }

  /** Lets go of a thread that cannot be run now, so that the runners of this graph try it again later. */
  postpone(graph: string, afterMs: number): Promise<void> {
    const { held } = this.thread;
    const isWake = this.kind === "wake" && !isUnfinished(this.record);
    return held.release(toRetry(held, graph, afterMs, isWake ? [REQUEST.call, REQUEST.cancel] : []));
  }

  private async findNext(awaits: readonly string[] | undefined): Promise<Message | undefined> {
    if (!this.thread.held.head.backlog) return undefined;
    return this.threads.manager.log.queue?.findNext(this.threadId, awaits);
  }

  private async assignWake(origin: OriginRecord): Promise<DueRun> {
    const { graph, run: runId, options, crashes: before } = origin;
    const { record } = this;
    const isRecovery = record.status === "pending";
    const point = `${record.mark?.[0]} ${countProgress((visitor) => visitFrame(record, locateRoot(undefined), visitor))}`;
    const crashes = isRecovery ? (before?.[1] === point ? before[0] : 0) + 1 : 0;
    if (crashes > MAX_RECOVERIES) {
      const problem = `The run on thread '${this.threadId}' lost its process ${crashes} times at the same point, so it is not recovered again.`;
      const error = new GraphError("TOO_MANY_CRASHES", `${problem} Mend the cause, and carry on with null.`);
      await this.fail(error);
      throw error;
    }
    this.kind = isRecovery ? "recovery" : "wake";
    this.assignment = { crashes: isRecovery ? [crashes, point] : undefined };
    const given: AnyRunOptions = Object(this.threads.createCodec(this.threadId).decode(options ?? {}));
    return {
      kind: this.kind,
      graph,
      runId,
      details: undefined,
      input: null,
      options: given,
      seed: decodeSeed(origin, this.threads.createCodec(this.threadId)),
      crashes,
      overdueMs: 0,
    };
  }

  private cancel(request: Message): Promise<void> {
    const { status, origin } = this.record;
    const { runId, reason } = readNote(request);
    const met = { id: request.id, state: undefined };
    if (origin?.run !== runId || (status !== "pending" && status !== "paused")) return this.release([met]);
    return this.stop("cancelled", summarizeError(new AbortError(reason)), met);
  }

  /** Ends the thread's run without running it. */
  private stop(status: "failed" | "cancelled", error: StoredError, ...changes: MessageChange[]): Promise<void> {
    const writer = this.threads.manager.createWriter(this.thread, "sync", this.token);
    new DocumentCursor<ThreadRecord>(writer).assign({ status, error: status === "failed" ? error : undefined });
    new DocumentCursor<OriginRecord>(writer, ["origin"]).put("resumes", false);
    writer.checkpoint("stop");
    const [record, now]: [ThreadRecord, number] = [writer.toCheckpoint(), this.thread.held.now()];
    const runId = record.origin?.run;
    if (runId !== undefined) changes.push(toRunChange(runId, status, { ...toOutcome(record, now), error }));
    writer.getQueueUpdate = () => ({ wake: toWake(record, now), changes });
    return writer.close();
  }
}

/** The message that it could not use is still there, so it must not be among those that it `awaits` meanwhile. */
function toRetry(held: HeldLease, graph: string, afterMs: number, awaits: readonly string[] = []): QueueUpdate {
  return { wake: { graph, at: held.now() + afterMs, awaits } };
}
