// Decides when each call of an attempt starts, and when its caller gets its outcome.
//
// Outcomes are handed over one at a time, each in a turn of the event loop of its own, so the code has responded to one
// before it sees the next. A replay hands the stored ones over in their first order, and starts nothing until then:
//
//     await book(await Promise.race([quote("slow"), quote("fast")]))
//
//     first run   fast settles (1), book("fast") settles (2), slow settles (3)
//     replay      both quotes are claimed; 1 is handed over, book("fast") is claimed; 2 and then 3 are handed over
//
// If the next outcome's call has not been made, the code may be waiting for something that is not a task. The replay
// then waits a while, and at last takes the call for one that the code no longer makes.
import { Queue } from "../../core/collections.js";
import { isInterrupt } from "../../core/interrupt.js";
import { defer, isSliceOver, now, setRealTimeout } from "../../core/timers.js";
import type { QuestionRecord } from "../format/records.js";
import type { PendingCall, StoredCall, StoredCalls } from "./stored-calls.js";
import type { Timeline } from "./timeline.js";

/** How long a replay waits for a call: at least the first, and at most the second. */
const [ORDER_WAIT_MS, MAX_ORDER_WAIT_MS] = [1_000, 60_000];

/** Gives a call's outcome to its caller. */
export type Handover = () => void;

/** What the scheduler has done for it. */
export interface CallRunner {
  /** Makes a call, or reads its stored outcome. With `inOrder`, that keeps its number, and is handed over at once. */
  run(pending: PendingCall, inOrder: boolean): Promise<Handover>;
  /** Notes a new call that cannot start yet. */
  reserve(pending: PendingCall): void;
  /** Ends a call without making it. */
  skip(pending: PendingCall, error: unknown): void;
  /** Leaves a call for the next replay. */
  postpone(pending: PendingCall): void;
  /** A stored call that has finished work, and that this new one would do again. */
  findRival(pending: PendingCall): StoredCall | undefined;
  /** Notes that a stored call has not come. With a `rival`, the code has made that one in its place. */
  giveUp(missing: StoredCall, rival?: PendingCall): void;
  /** Resolves once the calls that have finished by now are committed. */
  waitForCommits(): Promise<void>;
}

/** Orders the calls of one attempt. */
export class CallScheduler {
  /** The stored outcomes that have yet to be handed over, in their order. */
  private readonly history = new Queue<StoredCall>();
  /** The stored questions that have yet to be asked again, in their order. */
  private readonly questions = new Queue<QuestionRecord>();
  /** The calls of this turn, which have yet to be matched. */
  private arrived: PendingCall[] = [];
  private waiting = new Set<PendingCall>();
  /** The outcomes of the calls that were started, in the order in which they settled. */
  private readonly settled = new Queue<Promise<Handover>>();
  private isBusy = false;
  private mayWait = true;
  private needsTurn = false;
  /** What the code has thrown, or was stopped with. */
  private interruption: { readonly error: unknown } | undefined;
  private stopWaiting: (() => void) | undefined;
  private burst: { readonly since: number; count: number } | undefined;

  constructor(
    private readonly stored: StoredCalls,
    private readonly timeline: Timeline,
    private readonly runner: CallRunner,
    asked: readonly QuestionRecord[] = [],
  ) {
    const ordered = asked.filter(({ order }) => order !== undefined);
    for (const one of ordered.sort((a, b) => Number(a.order) - Number(b.order))) this.questions.push(one);
    // A graph that stores nothing has only its place, in which it runs again.
    const outcomes = stored.all.filter(({ record }) => record.order !== undefined);
    for (const one of outcomes.sort((a, b) => Number(a.record.order) - Number(b.record.order))) this.history.push(one);
  }

  /** Takes a call that the code has just made. If nothing that is stored can bear on it, it starts at once, and this gives `true`. */
  add(pending: PendingCall): boolean {
    const [rival = this.stored.findEqual(pending)] = this.stored.listUnclaimed(pending.kind);
    const isNext = !rival && pending.after >= 0 && this.history.size + this.arrived.length + this.waiting.size === 0;
    const starts = isNext && this.mayStart();
    if (starts) void this.runner.run(pending, false);
    else {
      if (!rival && this.history.size === 0) this.runner.reserve(pending);
      this.arrived.push(pending);
    }
    this.wake();
    return starts;
  }

  /** Takes an outcome, which is handed over after those before it, once its promise has resolved. */
  enqueue(handover: Promise<Handover>): void {
    this.settled.push(handover);
    this.wake();
  }

  /** Notes that the code has thrown or was stopped, so that no missing call is to be waited for. */
  interrupt(error: unknown): void {
    if (!this.interruption || isInterrupt(this.interruption.error)) this.interruption = { error };
    if (this.stopWaiting) this.wake();
  }

  /** Has the next turn of the event loop look for something to do. */
  wake(): void {
    this.needsTurn = true;
    if (this.isBusy) return;
    this.isBusy = true;
    defer(() => void this.takeTurn());
  }

  private async takeTurn(): Promise<void> {
    this.needsTurn = false;
    this.timeline.endTurn();
    this.burst = undefined;
    const arrived = this.arrived.splice(0).filter((pending) => !this.postponeIfHandler(pending));
    this.stored.matchTurn(arrived);
    for (const pending of arrived) this.waiting.add(pending);
    const stored = this.takeStored();
    const isCaughtUp = !stored && this.history.size === 0;
    if (isCaughtUp && this.waiting.size > 0) await this.startWaiting();
    const handover = await (isCaughtUp ? this.settled.shift() : stored);
    this.isBusy = false;
    handover?.();
    if (handover || this.needsTurn) this.wake();
  }

  /**
   * A call that follows an open question comes from another branch, or from a `catch` or `finally` that the pause is
   * passing through. If the pause has left the code by now, the call was not in its way. Else it has to wait.
   */
  private postponeIfHandler(pending: PendingCall): boolean {
    const mayBeHandler = pending.after < 0 && !this.interruption && !this.stored.findEqual(pending);
    if (mayBeHandler) this.runner.postpone(pending);
    return mayBeHandler;
  }

  /** Whether a question that came before an outcome has yet to be asked. The code may be racing that call with a timer. */
  private waitsForQuestion({ record }: StoredCall): boolean {
    for (let next = this.questions.peek(); next; next = this.questions.peek()) {
      if (record.stale || this.interruption || Number(next.order) > Number(record.order)) return false;
      if (!this.timeline.hasAsked(Number(next.order)) && this.waitFor(next)) return true;
      this.questions.shift();
    }
    return false;
  }

  /** The next stored outcome, if its call has been made. */
  private takeStored(): Promise<Handover> | undefined {
    for (let next = this.history.peek(); next; next = this.history.peek()) {
      if (this.waitsForQuestion(next)) return undefined;
      this.stored.matchStored(next);
      const { claimant, record } = next;
      if (!claimant && !record.stale && this.waitFor(record)) return undefined;
      this.history.shift();
      if (claimant) {
        this.endWait();
        this.waiting.delete(claimant);
        return this.runner.run(claimant, true);
      }
      if (!record.stale) this.runner.giveUp(next);
    }
    return undefined;
  }

  private async startWaiting(): Promise<void> {
    for (const pending of this.waiting) this.stored.matchPending(pending);
    for (const pending of this.waiting)
      if (!pending.claimed && !this.runner.findRival(pending)) this.runner.reserve(pending);
    const getOrder = ({ claimed }: PendingCall): number => claimed?.record.order ?? Number.MAX_SAFE_INTEGER;
    for (const pending of [...this.waiting].sort((a, b) => getOrder(a) - getOrder(b))) {
      const rival = pending.claimed ? undefined : this.runner.findRival(pending);
      if (rival && this.waitFor(rival.record)) continue;
      if (!this.waiting.delete(pending)) continue;
      if (rival) this.runner.giveUp(rival, pending);
      if (!this.mayStart()) await this.endBurst();
      void this.runner.run(pending, false);
    }
    if (this.waiting.size === 0) this.endWait();
  }

  /** Tasks that do their work at once would otherwise all be lost if the process died before the last had started. */
  private mayStart(): boolean {
    this.burst ??= { since: now(), count: 0 };
    return this.burst.count++ === 0 || !isSliceOver(this.burst.since, this.burst.count + this.waiting.size);
  }

  private async endBurst(): Promise<void> {
    await this.runner.waitForCommits();
    this.burst = { since: now(), count: 1 };
  }

  /** Whether to go on waiting for a call to be made. Code that has thrown makes no more, so its calls are dropped. */
  private waitFor({ at = 0 }: { readonly at?: number | undefined }): boolean {
    // A pause leaves only one branch, and another may be on its way to the call.
    if (this.interruption && !(this.mayWait && isInterrupt(this.interruption.error))) {
      this.endWait();
      for (const pending of this.waiting) this.runner.skip(pending, this.interruption.error);
      this.waiting = new Set();
      return true;
    }
    if (!this.mayWait) return false;
    const giveUp = (): void => {
      this.mayWait = false;
      this.wake();
    };
    if (this.waiting.size > 0)
      this.stopWaiting ??= setRealTimeout(giveUp, Math.min(ORDER_WAIT_MS + 2 * at, MAX_ORDER_WAIT_MS));
    return true;
  }

  private endWait(): void {
    this.stopWaiting?.();
    this.stopWaiting = undefined;
  }
}
