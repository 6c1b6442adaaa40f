import { GraphError } from "../../core/errors.js";
import { identify } from "../../core/ids.js";
import { isInterrupt } from "../../core/interrupt.js";
import { yieldToEventLoop } from "../../core/timers.js";
import { PAUSED, type TaskOutcome } from "../../engine/frame.js";
import type { Call, CallingAttempt, TaskLog } from "../../engine/ports.js";
import { findLostClass } from "../codec/errors.js";
import { isSettled, type UnusedAnswerRecord, type WorkRecord } from "../format/records.js";
import { locateCall, type WorkSite } from "../format/visit.js";
import type { DocumentCursor } from "../log/cursor.js";
import type { OpenThread } from "../thread/open-thread.js";
import { describeCallee, identifyCall } from "./call-identity.js";
import { replayChunks } from "./chunks.js";
import { ErrorTracker } from "./error-tracker.js";
import { LateInputs } from "./late-inputs.js";
import { hasProgress, hasTrial, isUntaken, takeUnusedAnswers } from "./questions.js";
import { type CallRunner, CallScheduler, type Handover } from "./scheduler.js";
import { type PendingCall, type StoredCall, StoredCalls } from "./stored-calls.js";
import type { Timeline } from "./timeline.js";

/** What the questions and the calls of one attempt both work with. */
export interface ReplayContext {
  readonly thread: OpenThread;
  readonly cursor: DocumentCursor<WorkRecord>;
  /** The record as the attempt found it. */
  readonly stored: WorkRecord;
  readonly site: WorkSite;
  readonly caller: CallingAttempt;
  readonly timeline: Timeline;
  /** Sets a router's calls apart from its node's, in their ids. */
  readonly labelPrefix: string;
  openLog(cursor: DocumentCursor<WorkRecord>, site: WorkSite): TaskLog;
}

type CallOutcome = TaskOutcome<unknown>;

/** The calls of one attempt: it stores their outcomes, and reads those that are stored. */
export class CallReplay implements CallRunner {
  /** Whether a call has paused. */
  paused = false;
  /** The class of a replayed error that this process does not know. The code may take that error for another. */
  lostClass: { readonly name: string; readonly callee: string } | undefined;
  readonly errors: ErrorTracker;
  readonly scheduler: CallScheduler;
  private readonly stored: StoredCalls;
  private readonly lateInputs: LateInputs;
  /** The numbers of the questions whose answers no replay has taken. */
  private readonly newAnswers: ReadonlySet<number | undefined>;
  private readonly resolvers = new Map<PendingCall, (outcome: CallOutcome) => void>();
  /** For each label, how many of its keys are known to be taken. */
  private readonly repeats = new Map<string, number>();
  /** Once there is one, it is the outcome of every call that has yet to start. */
  private refusal: CallOutcome | undefined;
  private lastCommit: Promise<unknown> | undefined;

  constructor(private readonly context: ReplayContext) {
    this.stored = new StoredCalls(context.stored.calls);
    const { asked = [], format1 } = context.stored;
    this.newAnswers = new Set(format1 ? [] : asked.filter(isUntaken).map(({ order }) => order));
    this.lateInputs = new LateInputs(context.thread.codec);
    this.errors = new ErrorTracker(context.cursor);
    this.scheduler = new CallScheduler(this.stored, context.timeline, this, asked);
    if (this.stored.all.length > 0) context.caller.onCancel((reason) => this.scheduler.interrupt(reason));
  }

  call(call: Call<unknown>): Promise<CallOutcome> {
    const { thread, timeline, stored, caller } = this.context;
    // A `catch` has been handed a pause. Whatever it does about that is for an outcome that has yet to come.
    if (timeline.isUnwinding) return Promise.resolve(PAUSED);
    return new Promise((resolve) => {
      try {
        const history = { format1: stored.format1 ?? false, hasHistory: this.stored.all.length > 0 };
        const { program } = call;
        const objects =
          program && ([identify(caller.node), program.isCompiledInNode ? "" : identify(program)] as const);
        const { kind, formerKinds, label } = identifyCall(call, thread.codec, history);
        const [{ after, at }, questions] = [timeline.position, timeline.listRecentQuestions()];
        const pending: PendingCall = { kind, formerKinds, label, after, at, questions, call, objects };
        if (program && this.stored.isAmbiguous(pending)) refuseTwins(caller.node);
        this.resolvers.set(pending, resolve);
        this.errors.noteAction(pending);
        this.lateInputs.scheduleCheck();
        const isLate = !this.scheduler.add(pending) || call.isLimited;
        if (isLate && this.stored.findEqual(pending)?.record.result === undefined) this.lateInputs.add(call);
      } catch (error) {
        caller.fail(error);
        resolve({ status: "failed", error, fatal: true });
      }
    });
  }

  /** The stored calls that this attempt has not made. */
  listUnclaimed(): StoredCall[] {
    return this.stored.all.filter(({ claimant }) => !claimant);
  }

  async run(pending: PendingCall, inOrder: boolean): Promise<Handover> {
    const { thread, caller, timeline } = this.context;
    if (this.refusal || caller.ended) return this.deliver(pending, this.refusal ?? PAUSED, undefined, inOrder);
    if ((thread.isTrial || thread.refusal) && !this.leadsToTrial(pending))
      return this.deliver(pending, PAUSED, undefined, inOrder);
    const { key, cursor, record } = this.openRecord(pending);
    const wasSettled = isSettled(record);
    const outcome = await this.getOutcome(pending, key, cursor, record);
    let order = inOrder ? record.order : undefined;
    if (outcome.status === "paused") cursor.put("state", "paused");
    const isStop = (error: unknown): boolean => !!caller.reason && (error === caller.reason || !!pending.call.program);
    const isFinal =
      outcome.status === "done" ||
      (outcome.status === "failed" && !outcome.fatal && !isStop(outcome.error) && !isInterrupt(outcome.error));
    if (!isFinal) return this.deliver(pending, outcome, undefined, inOrder);
    // Another run may have the thread by now, so code that has ignored its signal must not go on.
    if (caller.reason?.code === "STORAGE_FAILED" || caller.reason?.code === "LEASE_LOST")
      return this.deliver(pending, { status: "failed", error: caller.reason, fatal: true }, undefined, inOrder);
    order ??= timeline.addEvent();
    try {
      if (!wasSettled) this.saveOutcome(pending, cursor, outcome);
    } catch (error) {
      return this.deliver(pending, { status: "failed", error, fatal: true }, undefined, inOrder);
    }
    cursor.put("order", order);
    pending.order = order;
    const handOver = (): void => {
      if (outcome.status === "failed")
        this.errors.noteError(key, order, outcome.error, pending.call.program?.nesting === "none");
    };
    // Outcomes that settle together share a commit. If it fails, the code must not act on what nobody will know of.
    const committed =
      wasSettled && inOrder
        ? undefined
        : Promise.resolve()
            .then(() => thread.root.flush())
            .then(
              () => undefined,
              (error): CallOutcome => ({ status: "failed", error, fatal: true }),
            );
    this.lastCommit = committed ?? this.lastCommit;
    return this.deliver(pending, outcome, { order, committed, handOver }, inOrder);
  }

  /** The calls that follow an open question are matched from the last, so a commit must hold all of them or none. */
  reserve(pending: PendingCall): void {
    if (pending.after >= 0 || this.refusal || this.context.thread.isTrial) return;
    this.openRecord(pending);
    pending.isReserved = true;
  }

  skip(pending: PendingCall, error: unknown): void {
    this.refusal ??= { status: "failed", error, fatal: false };
    this.resolve(pending, this.refusal);
  }

  postpone(pending: PendingCall): void {
    void this.deliver(pending, PAUSED, undefined, false);
  }

  findRival({ kind, call, questions: [question] }: PendingCall): StoredCall | undefined {
    if (call.repeatable) return undefined;
    // Code that goes on at once from a new answer has not run before, unless it is another branch's, which was there then.
    const isElsewhere = ({ after = 0, hops }: WorkRecord): boolean =>
      question?.hops === 0 &&
      this.newAnswers.has(question.event) &&
      (Math.abs(after) !== question.event || hops !== undefined);
    for (const stored of this.stored.listUnclaimed(kind))
      if (!stored.record.stale && !isElsewhere(stored.record) && hasProgress(stored.record, this.context.site))
        return stored;
    return undefined;
  }

  giveUp(missing: StoredCall, rival?: PendingCall): void {
    const { cursor, caller } = this.context;
    if (!rival && !this.lostClass) return cursor.at<WorkRecord>("calls", missing.key).put("order", undefined);
    const { what, fix } = describeDrift(rival);
    const problem = `${caller.node.who} was replayed, and called ${describeCallee(missing.kind)} with ${what} than before.`;
    const error =
      this.explainLostClass() ??
      new GraphError(
        "REPLAY_DIVERGED",
        `${problem} The new call was not made, since it could repeat finished work. ${fix}`,
      );
    this.refusal ??= { status: "failed", error, fatal: true };
    caller.fail(error);
  }

  async waitForCommits(): Promise<void> {
    await yieldToEventLoop();
    await this.lastCommit;
  }

  /** The error for a replay that has gone another way after an error whose class was lost. */
  explainLostClass(): GraphError | undefined {
    if (!this.lostClass) return undefined;
    const { name, callee } = this.lostClass;
    const problem = `${this.context.caller.node.who} was replayed, and went another way than before after ${callee} threw again.`;
    return new GraphError(
      "REPLAY_DIVERGED",
      `${problem} This process does not know that error's class. Pass it to the checkpointer: { errors: [${name}] }.`,
    );
  }

  /** Drops the calls that came to nothing and were not made again. Else one would pass for known beside its successor. */
  dropEmpty(): void {
    for (const { key, record } of this.listUnclaimed())
      if (!isSettled(record) && !record.asked && !record.calls && !record.graph)
        this.context.cursor.at("calls").put(key, undefined);
  }

  /** Closes the questions of the calls that this attempt did not make, and collects the answers that they had. */
  abandonUnclaimed(unused: UnusedAnswerRecord[]): void {
    const { cursor, site } = this.context;
    for (const { key } of this.listUnclaimed()) {
      const place = cursor.at<WorkRecord>("calls", key);
      const record = place.read();
      if (cursor.at("calls").has(key) && !isSettled(record))
        place.write({ ...takeUnusedAnswers(record, locateCall(site, key), unused), abandoned: true, state: undefined });
    }
  }

  /** While answers are checked, or once one is refused, only the calls that may lead to their questions go ahead. */
  private leadsToTrial({ claimed }: PendingCall): boolean {
    if (!claimed) return false;
    const { record } = claimed;
    return record.order !== undefined || isSettled(record) || hasTrial(record, this.context.site);
  }

  /** The record of a call: the one that it has claimed, or a new one. */
  private openRecord(pending: PendingCall): { key: string; cursor: DocumentCursor<WorkRecord>; record: WorkRecord } {
    const { claimed, kind, label, after, at, call, formerKinds, objects } = pending;
    const calls = this.context.cursor.open<NonNullable<WorkRecord["calls"]>>("calls");
    const key = claimed?.key ?? this.findFreeKey(calls, label);
    const cursor = calls.at<WorkRecord>(key);
    const match = key === kind.text || key.startsWith(`${kind.text} #`) ? undefined : kind.text;
    // A repeatable task that is called with other arguments runs again in the old call's place.
    const isReplaced = claimed && call.repeatable && ![kind.text, ...formerKinds].includes(claimed.kind.text);
    if (claimed && !isReplaced) {
      if (!pending.isReserved) this.context.caller.forbidCaching();
      // The question that it followed has changed, so the next replay must look for it after the new one.
      if (pending.questions.every(({ event }) => Math.abs(event) !== Math.abs(claimed.record.after ?? 0)))
        cursor.assign(this.locateAfterQuestion(pending));
      cursor.assign({ match, objects, stale: undefined, abandoned: undefined });
      return { key, cursor, record: claimed.record };
    }
    const record = {
      after: after || undefined,
      ...this.locateAfterQuestion(pending),
      at,
      match,
      objects,
      format1: this.context.stored.format1,
      order: claimed?.record.order,
    };
    calls.set(key, record);
    pending.claimed ??= { key, kind, record, claimant: pending };
    return { key, cursor, record };
  }

  private locateAfterQuestion({ questions: [last] }: PendingCall): WorkRecord {
    return last ? { after: last.event, hops: last.hops || undefined, era: this.context.timeline.era || undefined } : {};
  }

  private findFreeKey(calls: DocumentCursor, label: string): string {
    for (let repeat = this.repeats.get(label) ?? 0; ; repeat++) {
      const key = repeat === 0 ? label : `${label} #${repeat}`;
      this.repeats.set(label, repeat + 1);
      if (!calls.has(key)) return key;
    }
  }

  private async getOutcome(
    { call, kind }: PendingCall,
    key: string,
    cursor: DocumentCursor<WorkRecord>,
    { result, thrown, state, chunks }: WorkRecord,
  ): Promise<CallOutcome> {
    const { thread, site, labelPrefix, openLog } = this.context;
    const isStored = call.program?.nesting !== "none";
    const sink = call.sink && isStored ? replayChunks(call.sink, chunks, cursor, thread.codec) : call.sink;
    if (result === undefined && thrown === undefined)
      return state === "paused" ? PAUSED : call.run(openLog(cursor, locateCall(site, key)), labelPrefix + key, sink);
    try {
      if (thrown === undefined) return { status: "done", result: thread.codec.decode(result ?? null) };
      const error = thread.codec.decodeThrown(thrown, kind.callee);
      const name = findLostClass(error);
      if (name) this.lostClass ??= { name, callee: describeCallee(kind) };
      return { status: "failed", error, fatal: false };
    } catch (error) {
      return { status: "failed", error, fatal: true };
    }
  }

  /** A graph's frame is its result. What a task called on its way to a result is no longer needed. */
  private saveOutcome({ call, kind }: PendingCall, cursor: DocumentCursor<WorkRecord>, outcome: CallOutcome): void {
    const { codec } = this.context.thread;
    if (outcome.status === "failed") cursor.put("thrown", codec.encodeThrown(outcome.error, kind.callee));
    else if (outcome.status === "done" && !call.program) {
      const result = codec.encode(outcome.result, `the result of task '${call.name}'`);
      cursor.assign({ result, asked: undefined, calls: undefined, state: undefined, misses: undefined });
    }
  }

  private async deliver(
    pending: PendingCall,
    settled: CallOutcome,
    event: { order: number; committed: Promise<CallOutcome | undefined> | undefined; handOver(): void } | undefined,
    inOrder: boolean,
  ): Promise<Handover> {
    const { timeline } = this.context;
    const handOver = (outcome: CallOutcome): void => {
      if (event) timeline.observe(event.order);
      event?.handOver();
      this.paused ||= outcome.status === "paused";
      timeline.isUnwinding = outcome.status === "paused";
      if (outcome.status === "failed" && outcome.fatal) this.refusal ??= outcome;
      this.resolve(pending, outcome);
    };
    const ready = Promise.resolve(event?.committed).then((failure) => () => handOver(failure ?? settled));
    if (!inOrder) this.scheduler.enqueue(ready);
    return ready;
  }

  private resolve(pending: PendingCall, outcome: CallOutcome): void {
    this.resolvers.get(pending)?.(outcome);
    this.resolvers.delete(pending);
  }
}

function describeDrift(pending: PendingCall | undefined): { what: string; fix: string } {
  if (pending?.kind.isKeyed) return { what: "another key", fix: "Read what the keys are made from in a task." };
  if (pending?.call.program)
    return { what: "other input", fix: "Make that input in a task, or give the call a key: invoke(input, { key })." };
  const fix = "Make them in a task, give it a key with task(name, fn, { key }), or mark it { repeatable: true }.";
  return { what: "other arguments", fix };
}

function refuseTwins({ who }: CallingAttempt["node"]): never {
  const problem = `${who} runs graphs at once that have the same nodes and the same input.`;
  throw new GraphError("REPLAY_DIVERGED", `${problem} This process cannot tell which was which, so give each a name.`);
}
