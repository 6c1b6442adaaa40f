// After a pause, a failure or a crash, a node's code runs again from its top. A replay gives it what it got before.
//
//     const id = await newId();              first run: runs, and is stored      replay: the stored id
//     const ok = interrupt({ id });          first run: opens a question         replay: the answer to that value
//     if (ok) await pay(id);                                                     replay: runs, and is stored
import { omitEmpty } from "../../core/collections.js";
import { GraphError } from "../../core/errors.js";
import { createId } from "../../core/ids.js";
import { INTERRUPT_ID_PREFIX, withAnswerSchema } from "../../core/interrupt.js";
import { andThen, isPromise, type MaybePromise } from "../../core/promise.js";
import { omitUnchecked, parse, parseSync, type Schema } from "../../core/schema.js";
import type { TaskOutcome } from "../../engine/frame.js";
import type { Call, Replay, Verb } from "../../engine/ports.js";
import type { QuestionRecord, UnusedAnswerRecord, WorkRecord } from "../format/records.js";
import type { ParsedTime } from "../waiting/time.js";
import { EXPIRED, listMailNames } from "../waiting/waits.js";
import { CallReplay, type ReplayContext } from "./calls.js";
import { parseRequest, type QuestionRequest } from "./question-request.js";
import { isUntaken, markAnswerUsed, toInterrupt, toUnusedRecord } from "./questions.js";
import { StoredQuestions } from "./stored-questions.js";
import type { Position } from "./timeline.js";

/** Matches what one attempt asks and calls with what its earlier attempts stored. */
export class StoredReplay implements Replay {
  /** The stored questions, and those that this attempt has opened, by id. */
  private readonly questions: Map<string, QuestionRecord>;
  private readonly stored: StoredQuestions;
  /** Asynchronous `ask` schemas that are still at work. */
  private readonly checks: Promise<unknown>[] = [];
  private calls: CallReplay | undefined;
  private hasOpened = false;
  /** Whether what the code threw has come out of a branch, such as one under `Promise.all`. */
  private hasLeftByBranch = false;
  private tookNewAnswer = false;

  constructor(private readonly context: ReplayContext) {
    const { asked = [] } = context.stored;
    this.questions = new Map(asked.map((question) => [question.id, question]));
    this.stored = new StoredQuestions(context.stored, context.timeline, context.thread.codec.digester);
  }

  ask(verb: Verb, value: unknown, options: object): { readonly answer: unknown } | undefined {
    const { thread, timeline, caller, site } = this.context;
    if (timeline.isUnwinding) return undefined;
    const request = parseRequest(verb, value, options, thread);
    const { after, at } = timeline.position;
    const known = this.stored.claim(request);
    if (!known && this.stored.isAmbiguous(request)) refuseTwins(caller.node, verb);
    const order = known?.order ?? timeline.addEvent();
    const era = known ? (known.era ?? 0) : timeline.era;
    this.calls?.errors.noteAction({ after, at, order });
    this.calls?.scheduler.wake();
    const fresh = this.createRecord(request, known, { order, after, at, era });
    const isMoved = request.wait === "sleep" && known?.until !== fresh.until;
    const question = known && !isMoved ? known : this.answerAtOnce(fresh, request.time?.at);
    const answered = question.answer === undefined ? undefined : this.readAnswer(question, request);
    timeline.observeQuestion(answered && !question.trial ? order : -order, era);
    if (answered && !question.trial) {
      caller.forbidCaching();
      this.tookNewAnswer ||= isUntaken(question);
      // What it answers is what was shown, so the stored value stays.
      if (question !== known || isUntaken(known) || known.key !== fresh.key || known.after !== fresh.after)
        this.save({ ...question, key: fresh.key, after: fresh.after, stage: question.stage && "used" });
      return answered;
    }
    // The node's own schema is out of reach too, if no one knows its graph before a node invokes it.
    const isLate =
      !request.wait && (omitUnchecked(request.schema) || (omitUnchecked(caller.node.answer) && !site.frame.program));
    this.open(
      Object.assign(fresh, { late: isLate ? true : undefined } as const),
      value,
      !question.trial,
      request.schema ?? caller.node.answer,
    );
    return undefined;
  }

  listAsked(): unknown[] {
    const { stored, thread } = this.context;
    return (stored.asked ?? []).flatMap(({ value, wait }) => (wait ? [] : [thread.codec.decode(value)]));
  }

  call<Result>(call: Call<Result>): Promise<TaskOutcome<Result>> {
    // What was stored has the type of what it was made from.
    return this.openCalls().call(call) as Promise<TaskOutcome<Result>>;
  }

  interrupt(error: unknown): void {
    const { timeline, cursor, site } = this.context;
    // A pause that leaves the node's own function arrives within a microtask. An entrypoint's wrapper adds one.
    const direct = cursor.path.at(-2) === "tasks" && site.frame.program?.io.showsKeys === false ? 2 : 1;
    this.hasLeftByBranch ||= (timeline.listRecentQuestions()[0]?.hops ?? Infinity) > direct;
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

  /** The record of a call as an open question. It keeps the id and the end of the stored one that the call has claimed. */
  private createRecord(
    request: QuestionRequest,
    known: QuestionRecord | undefined,
    { order, after, at, era }: Position & { readonly order: number; readonly era: number },
  ): QuestionRecord {
    const [{ thread, stored }, { key, wait, time }] = [this.context, request];
    const until = time && findEnd(time, thread.now(), known, stored.misses === -1 ? request : undefined);
    return {
      id: known?.id ?? INTERRUPT_ID_PREFIX + createId(),
      value: known && wait === "sleep" && known.until === until ? known.value : request.value,
      wait,
      until,
      inHandler: wait && stored.rescue !== undefined ? true : undefined,
      key,
      order,
      after: (wait || time) && after !== 0 ? after : undefined,
      at,
      era: era || undefined,
    };
  }

  /**
   * A new wait need not pause if its mail is there, or its time has come. No mail is taken by a run that may yet be undone,
   * nor behind an open question, where the code may be a `catch` that the pause has strayed into.
   */
  private answerAtOnce(question: QuestionRecord, mailUntil: number | undefined): QuestionRecord {
    const { thread, cursor } = this.context;
    if (question.wait === "mail") {
      if (!thread.mailbox || thread.isTrial || thread.refusal || !cursor.isOpen() || isBehindOpen(question))
        return question;
      const answer = thread.mailbox.take(listMailNames(question), mailUntil);
      if (answer !== undefined) return { ...question, answer };
    }
    return question.until !== undefined && question.until <= thread.now() ? { ...question, ...EXPIRED } : question;
  }

  private listUnclaimed(): QuestionRecord[] {
    return this.stored.listUnclaimed().filter(({ id }) => this.questions.has(id));
  }

  /**
   * Gives the answer as the question's own schema parses it. If that refuses, so will the run, once it has paused. A
   * deadline that has passed counts only while the code still has one.
   */
  private readAnswer(question: QuestionRecord, request: QuestionRequest): { readonly answer: unknown } | undefined {
    const { thread, caller, site } = this.context;
    if (question.expired) return request.time && { answer: request.otherwise };
    const answer = thread.codec.decode(question.answer ?? null);
    try {
      return {
        answer: parseSync(request.schema, answer, "INVALID_ANSWER", () => `${caller.node.who} cannot take this answer`),
      };
    } catch (error) {
      if (error instanceof GraphError) thread.refuse({ question, site }, error);
      return undefined;
    }
  }

  /** Stores and announces a question at once, since other work may keep its step from ending for a long time. */
  private open(question: QuestionRecord, value: unknown, announces: boolean, answer: Schema | undefined): void {
    const { thread, cursor, caller, site } = this.context;
    const schema = question.wait ? undefined : omitUnchecked(caller.node.ask);
    this.hasOpened = true;
    const opening = andThen(
      schema && parse(schema, value, "INVALID_INTERRUPT", () => `${caller.node.who} asks an invalid question`),
      () => {
        this.save(question);
        if (this.calls || !thread.isOnlyTask(cursor)) thread.commitSoon();
        if (announces && !question.wait && !thread.refusal)
          caller.announce(() => withAnswerSchema(toInterrupt({ question, site }, thread.codec), answer));
      },
    );
    if (isPromise(opening)) this.checks.push(opening.catch((error) => caller.fail(error)));
  }

  private save(question: QuestionRecord): void {
    const isNew = !this.questions.has(question.id);
    this.questions.set(question.id, question);
    if (isNew) this.context.cursor.append("asked", [question]);
    else this.saveQuestions();
  }

  private saveQuestions(): void {
    this.context.cursor.put("asked", omitEmpty([...this.questions.values()]));
  }

  /** Code that has caught a pause goes on to waits whose time has not come to begin. The replay that gets there opens them. */
  private dropStrayWaits(): void {
    const { timeline } = this.context;
    const strays = [...this.questions.values()].filter(
      (question) => question.wait && isBehindOpen(question) && Number(question.order) > timeline.era,
    );
    for (const { id } of strays) this.questions.delete(id);
    if (strays.length > 0) this.saveQuestions();
  }

  /** Closes what the code did not ask or call this time, and reports the answers that it had no use for. */
  private dropUnclaimed(): void {
    const { thread, cursor, stored, site, caller } = this.context;
    const isPaused = this.hasOpened || this.calls?.paused;
    // The routers of a node from format 1 have yet to claim theirs.
    if (!isPaused && stored.format1 && caller.node.routers.length > 0) return;
    if (isPaused && !this.hasLeftByBranch) this.dropStrayWaits();
    const unused: UnusedAnswerRecord[] = [];
    const unclaimed = this.listUnclaimed();
    for (const question of unclaimed) {
      // Mail has left the inbox, so it is reported also if an earlier replay has had it.
      const isDropped = question.wait === "mail" && !!question.answer && question.order !== undefined && !isPaused;
      if (isUntaken(question) || isDropped) unused.push(toUnusedRecord({ question, site }));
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
    const problem = `${caller.node.who} asks or waits for something else on each replay, so its answers and deadlines are never used.`;
    caller.fail(
      new GraphError(
        "UNCLAIMED_ANSWER",
        `${problem} Give interrupt() a key that stays the same, or make the value in a task() so that it stays the same.`,
      ),
    );
  }
}

/** When a wait ends. That is fixed at its first call, unless an edit has given a sleep another time since. */
function findEnd(
  time: ParsedTime,
  now: number,
  known: QuestionRecord | undefined,
  edited: QuestionRequest | undefined,
): number {
  if (known?.until === undefined) return time.at ?? now + time.delayMs;
  if (edited?.wait !== "sleep" || edited.value === known.value) return known.until;
  return time.at ?? (typeof known.value === "number" ? known.until - known.value : now) + time.delayMs;
}

function isBehindOpen({ after = 0 }: QuestionRecord): boolean {
  return after < 0;
}

function refuseTwins({ who }: { readonly who: string }, verb: Verb): never {
  const problem = `${who} calls ${verb}() in branches that run side by side, and a replay cannot tell which call is which.`;
  throw new GraphError("REPLAY_DIVERGED", `${problem} Give each call a key, or make each branch a task.`);
}
