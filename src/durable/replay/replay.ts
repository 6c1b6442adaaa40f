// After a pause, a failure or a crash, a node's code runs again from its top. A replay gives it what it got before.
//
//     const id = await newId();              first run: runs, and is stored      replay: the stored id
//     const ok = interrupt({ id });          first run: opens a question         replay: the answer to that value
//     if (ok) await pay(id);                                                     replay: runs, and is stored
//
// A question is known by its value or its key, and never by its place, so an answer goes only to what was shown.
import type { InterruptOptions } from "../../../types/api/runtime.js";
import { groupBy, omitEmpty } from "../../core/collections.js";
import { GraphError } from "../../core/errors.js";
import { createId } from "../../core/ids.js";
import { INTERRUPT_ID_PREFIX } from "../../core/interrupt.js";
import { andThen, isPromise, type MaybePromise } from "../../core/promise.js";
import { omitUnchecked, parse, parseSync } from "../../core/schema.js";
import type { TaskOutcome } from "../../engine/frame.js";
import type { Call, Replay } from "../../engine/ports.js";
import { Digester } from "../codec/digest.js";
import type { QuestionRecord, UnusedAnswerRecord, WorkRecord } from "../format/records.js";
import { CallReplay, type ReplayContext } from "./calls.js";
import { isOpen, isUntaken, markAnswerUsed, toInterrupt, toUnusedRecord } from "./questions.js";

/** Matches what one attempt asks and calls with what its earlier attempts stored. */
export class StoredReplay implements Replay {
  /** The stored questions, and those that this attempt has opened, by id. */
  private readonly questions: Map<string, QuestionRecord>;
  /** The stored questions that are not yet claimed, by what they ask. */
  private readonly unclaimed: Map<string, QuestionRecord[]>;
  private readonly digester = new Digester();
  /** Asynchronous `ask` schemas that are still at work. */
  private readonly checks: Promise<unknown>[] = [];
  private calls: CallReplay | undefined;
  private hasOpened = false;
  private tookNewAnswer = false;

  constructor(private readonly context: ReplayContext) {
    const { asked = [] } = context.stored;
    this.questions = new Map(asked.map((question) => [question.id, question]));
    this.unclaimed = groupBy(asked, (question) => (question.void ? "" : this.identify(question)));
  }

  ask(value: unknown, options: InterruptOptions): { readonly answer: unknown } | undefined {
    const { thread, timeline, caller, site } = this.context;
    if (timeline.isUnwinding) return undefined;
    const asked = { value: thread.codec.encode(value, "the question"), key: options.key };
    const known = this.claim(asked);
    const order = known?.order ?? timeline.addEvent();
    const era = known ? (known.era ?? 0) : timeline.era;
    const { after, at } = timeline.position;
    this.calls?.errors.noteAction({ after, at, order });
    this.calls?.scheduler.wake();
    const answered = known?.answer !== undefined ? this.parseAnswer(known, options) : undefined;
    timeline.observeQuestion(answered && !known?.trial ? order : -order, era);
    if (answered && known && !known.trial) {
      caller.forbidCaching();
      this.tookNewAnswer ||= isUntaken(known);
      // What it answers is what was shown, so the stored value stays.
      if (isUntaken(known) || known.key !== asked.key)
        this.save({ ...known, key: asked.key, stage: known.stage && "used" });
      return answered;
    }
    // The node's own schema is out of reach too, if no one knows its graph before a node invokes it.
    const isLate = omitUnchecked(options.answer) || (omitUnchecked(caller.node.answer) && !site.frame.program);
    const id = known?.id ?? INTERRUPT_ID_PREFIX + createId();
    this.open(
      { id, value: asked.value, key: asked.key, order, at, era: era || undefined, late: isLate ? true : undefined },
      value,
      !known?.trial,
    );
    return undefined;
  }

  listAsked(): unknown[] {
    const { stored, thread } = this.context;
    return (stored.asked ?? []).map(({ value }) => thread.codec.decode(value));
  }

  call<Result>(call: Call<Result>): Promise<TaskOutcome<Result>> {
    // What was stored has the type of what it was made from.
    return this.openCalls().call(call) as Promise<TaskOutcome<Result>>;
  }

  interrupt(error: unknown): void {
    this.calls?.scheduler.interrupt(error);
  }

  end(failure?: { readonly error: unknown }): MaybePromise<void> {
    const { caller } = this.context;
    const isIncomplete = (): boolean =>
      this.listUnclaimed().length > 0 || !!this.calls?.listUnclaimed().some(({ record }) => !record.stale);
    const diverged = this.calls?.lostClass && !caller.reason && isIncomplete() && this.calls.explainLostClass();
    if (diverged) caller.fail(diverged);
    else if (failure) this.calls?.errors.forget(failure.error);
    if (!caller.hasFailed) this.calls?.dropEmpty();
    return andThen(this.checks.length > 0 ? Promise.all(this.checks) : undefined, () => {
      if (!failure && !caller.hasFailed && !this.context.thread.isTrial) this.dropUnclaimed();
    });
  }

  /** What this attempt did not claim of the record that it began with. */
  listUnclaimedWork(): WorkRecord {
    const calls = this.context.stored.calls && this.openCalls().listUnclaimed();
    return {
      asked: omitEmpty(this.listUnclaimed()),
      calls: calls && Object.fromEntries(calls.map(({ key, record }) => [key, record])),
    };
  }

  private openCalls(): CallReplay {
    this.calls ??= new CallReplay(this.context);
    return this.calls;
  }

  private claim(asked: Pick<QuestionRecord, "key" | "value">): QuestionRecord | undefined {
    if (this.unclaimed.size === 0) return undefined;
    const equal = this.unclaimed.get(this.identify(asked))?.shift();
    if (equal || asked.key === undefined) return equal;
    // A key that was added since may take the question with the same value, or the one that its thread is stuck on.
    const stuck =
      (this.context.stored.misses ?? 0) > 0
        ? this.listUnclaimed().filter((one) => one.key === undefined && (isOpen(one) || isUntaken(one)))
        : [];
    const former = this.unclaimed.get(this.identify({ value: asked.value }))?.length
      ? { value: asked.value }
      : stuck.length === 1
        ? stuck[0]
        : undefined;
    return former && this.unclaimed.get(this.identify(former))?.shift();
  }

  private identify({ key, value }: Pick<QuestionRecord, "key" | "value">): string {
    return key === undefined ? this.digester.describe(value) : `key ${key}`;
  }

  private listUnclaimed(): QuestionRecord[] {
    const left: QuestionRecord[] = [];
    for (const equal of this.unclaimed.values())
      for (const one of equal) if (this.questions.has(one.id)) left.push(one);
    return left;
  }

  /** Gives the answer as the question's own schema parses it. If that refuses, so will the run, once it has paused. */
  private parseAnswer(question: QuestionRecord, options: InterruptOptions): { readonly answer: unknown } | undefined {
    const { thread, caller, site } = this.context;
    const answer = thread.codec.decode(question.answer ?? null);
    try {
      return {
        answer: parseSync(options.answer, answer, "INVALID_ANSWER", () => `${caller.node.who} cannot take this answer`),
      };
    } catch (error) {
      if (error instanceof GraphError) thread.refuse({ question, site }, error);
      return undefined;
    }
  }

  /** Stores and announces a question at once, since other work may keep its step from ending for a long time. */
  private open(question: QuestionRecord, value: unknown, announces: boolean): void {
    const { thread, cursor, caller, site } = this.context;
    const schema = omitUnchecked(caller.node.ask);
    this.hasOpened = true;
    const opening = andThen(
      schema && parse(schema, value, "INVALID_INTERRUPT", () => `${caller.node.who} asks an invalid question`),
      () => {
        this.save(question);
        if (this.calls || !thread.isOnlyTask(cursor)) thread.commitSoon();
        if (announces && !thread.refusal) caller.announce(() => toInterrupt({ question, site }, thread.codec));
      },
    );
    if (isPromise(opening)) this.checks.push(opening.catch((error) => caller.fail(error)));
  }

  private save(question: QuestionRecord): void {
    this.questions.set(question.id, question);
    this.saveQuestions();
  }

  private saveQuestions(): void {
    this.context.cursor.put("asked", omitEmpty([...this.questions.values()]));
  }

  /** Closes what the code did not ask or call this time, and reports the answers that it had no use for. */
  private dropUnclaimed(): void {
    const { thread, cursor, stored, site, caller } = this.context;
    const isPaused = this.hasOpened || this.calls?.paused;
    // The routers of a node from format 1 have yet to claim theirs.
    if (!isPaused && stored.format1 && caller.node.routers.length > 0) return;
    const unused: UnusedAnswerRecord[] = [];
    const unclaimed = this.listUnclaimed();
    for (const question of unclaimed) {
      if (isUntaken(question)) unused.push(toUnusedRecord({ question, site }));
      if (question.answer === undefined) this.questions.delete(question.id);
      else this.questions.set(question.id, { ...markAnswerUsed(question), order: undefined });
    }
    if (isPaused)
      for (const question of this.questions.values())
        if (question.stage) this.questions.set(question.id, markAnswerUsed(question));
    if (unclaimed.length > 0 || (isPaused && stored.asked)) this.saveQuestions();
    if (stored.calls) this.openCalls().abandonUnclaimed(unused);
    thread.reportUnused(unused);

    const misses =
      unused.length > 0 && isPaused ? (stored.misses ?? 0) + 1 : this.tookNewAnswer ? undefined : stored.misses;
    if (misses !== stored.misses) cursor.put("misses", misses);
    if (unused.length === 0 || (misses ?? 0) < 2) return;
    const problem = `${caller.node.who} asks something else on each replay, so its answers are never used.`;
    caller.fail(
      new GraphError(
        "UNCLAIMED_ANSWER",
        `${problem} Give interrupt() a key, or make the value in a task() so that it stays the same.`,
      ),
    );
  }
}
