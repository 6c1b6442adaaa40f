// Hands a Command's answers to their questions, and wakes the work that can then go on.
import { GraphError, quoteNames } from "../../core/errors.js";
import { isPlainObject } from "../../core/freeze.js";
import { isInterruptId, RESENT } from "../../core/interrupt.js";
import type { Json } from "../../core/json.js";
import { andThen, awaitAll, type MaybePromise } from "../../core/promise.js";
import { omitUnchecked, parse } from "../../core/schema.js";
import type { ValueCodec } from "../codec/value-codec.js";
import { type Answer, type FrameRecord, isSettled, type QuestionRecord } from "../format/records.js";
import { type FrameSite, visitFrame } from "../format/visit.js";
import { type FoundQuestion, isOpen, listAnswerable } from "../replay/questions.js";
import { isWait, listWaits } from "../waiting/waits.js";

/** What a call may lift. */
export interface Wakeup {
  /** The answers, by question id. */
  readonly answers?: ReadonlyMap<string, Answer> | undefined;
  /** The caller has seen the pause and gives no answer, so its breakpoints are lifted and its questions asked anew. */
  readonly passesPause?: boolean;
}

/** Whether a `resume` gives answers by id, and is not itself one. */
export function isAnswerMap(resume: unknown): resume is Record<string, unknown> {
  return isPlainObject(resume) && Object.keys(resume).some(isInterruptId);
}

/** A `resume` without the answers that were used before, if it allows that. A run that broke off, or waits, needs none. */
export function omitResentAnswers(resume: unknown, thread: FrameRecord, site: FrameSite): unknown {
  if (!isPlainObject(resume) || !Object.hasOwn(resume, RESENT)) return resume;
  const ids = new Set(listAnswerable(thread, site).map(({ question }) => question.id));
  const fresh = Object.entries(resume).filter(([id]) => ids.has(id));
  if (fresh.length > 0) return Object.fromEntries(fresh);
  if (thread.status === "paused" ? listWaits(thread, site).length > 0 : thread.status !== "done") return undefined;
  throw new GraphError(
    "INVALID_RESUME",
    `The thread is ${thread.status}, and no open question of it is answered. getState() shows what it waits for.`,
  );
}

/** Works out which question each answer in a `resume` is for. A bare one is for the question that its caller could see. */
export function matchAnswers(
  resume: unknown,
  open: readonly FoundQuestion[],
  seen: readonly FoundQuestion[],
  thread: { threadId: string; isDone: boolean; now: number },
): Map<string, unknown> {
  const ids = new Set(open.map(({ question }) => question.id));
  const refuse = (why: string): never => {
    throw new GraphError("INVALID_RESUME", `Cannot resume thread '${thread.threadId}': ${why}.`);
  };
  if (ids.size === 0)
    refuse(
      `it has no open question. It may have been answered, or have passed its deadline. Pass ${thread.isDone ? "new input to start a turn" : "null to carry on"}`,
    );
  const given = isAnswerMap(resume) ? matchById(resume, ids, refuse) : matchBare(resume, ids, seen, refuse);
  for (const { question } of open) {
    const { id, until = Infinity } = question;
    if (given.has(id) && isOpen(question) && until <= thread.now)
      refuse(
        `the deadline of its question passed at ${new Date(until).toISOString()}, so the answer is too late. Pass null to carry on without it`,
      );
  }
  return given;
}

function matchById(
  resume: Record<string, unknown>,
  ids: Set<string>,
  refuse: (why: string) => never,
): Map<string, unknown> {
  if (Object.values(resume).includes(undefined)) refuse("an answer is undefined. Leave its id out, or pass null");
  const unknown = Object.keys(resume).filter((id) => !ids.has(id));
  return unknown.length > 0
    ? refuse(`${quoteNames(unknown)} is no open interrupt. Open: ${quoteNames(ids)}`)
    : new Map(Object.entries(resume));
}

function matchBare(
  resume: unknown,
  ids: Set<string>,
  seen: readonly FoundQuestion[],
  refuse: (why: string) => never,
): Map<string, unknown> {
  if (seen.length > 1)
    refuse(`${seen.length} questions are open, so pass resume: { [id]: answer }. Their ids: ${quoteNames(ids)}`);
  const id = seen[0]?.question.id;
  return id !== undefined && ids.has(id)
    ? new Map([[id, resume]])
    : refuse(`the open question was asked after this answer was sent. Answer it by its id: ${quoteNames(ids)}`);
}

/** An answer as it is stored: parsed by its node's schema, unless only a graph that some code invokes knows that. */
export function prepareAnswer({ site }: FoundQuestion, value: unknown, codec: ValueCodec): MaybePromise<Answer> {
  const node = site.frame.program?.nodes.get(site.node);
  const schema = omitUnchecked(node?.answer);
  const parsed = schema ? parse(schema, value, "INVALID_ANSWER", () => `${node?.who} cannot take this answer`) : value;
  const toRecord = (answer: unknown): Answer => ({
    answer: codec.encode(answer, "the answer"),
    stage: node ? "new" : "raw",
  });
  return schema ? andThen(parsed, toRecord) : toRecord(parsed);
}

/** Parses the answers in a frame that were stored raw. One that is refused is taken back, and its question asked again. */
export async function parseAnswers(
  frame: FrameRecord,
  site: FrameSite,
  codec: ValueCodec,
  onRefusal: (found: FoundQuestion, error: GraphError) => void,
): Promise<FrameRecord> {
  const parsed = new Map<string, Promise<QuestionRecord>>();
  const parseOne = async (found: FoundQuestion, raw: Json): Promise<QuestionRecord> => {
    try {
      return { ...found.question, ...(await prepareAnswer(found, codec.decode(raw), codec)) };
    } catch (error) {
      if (!(error instanceof GraphError)) throw error;
      onRefusal(found, error);
      return { ...found.question, answer: undefined, stage: undefined, trial: undefined };
    }
  };
  visitFrame(frame, site, {
    onlyLive: true,
    work(work, at, descend) {
      for (const question of at.frame.program ? (work.asked ?? []) : [])
        if (question.stage === "raw")
          parsed.set(question.id, parseOne({ question, site: at }, question.answer ?? null));
      return descend(work);
    },
  });
  if (parsed.size === 0) return frame;
  const questions = new Map((await awaitAll([...parsed.values()])).map((question) => [question.id, question]));
  return visitFrame(frame, site, {
    onlyLive: true,
    work: (work, _, descend) =>
      descend(work.asked ? { ...work, asked: work.asked.map((one) => questions.get(one.id) ?? one) } : work),
  });
}

/**
 * Hands out answers, and marks the work that is to run again. Paused work stays so if it holds an open question or a
 * breakpoint, and nothing in it was answered, lifted or drained. No call passes a wait.
 */
export function wake<Frame extends FrameRecord>(
  frame: Frame,
  site: FrameSite,
  { answers, passesPause }: Wakeup,
): Frame {
  let [waiting, woken] = [0, 0];
  const count = (isPassed: boolean | undefined): number => (isPassed ? woken++ : waiting++);
  return visitFrame(frame, site, {
    onlyLive: true,
    frame(record, _, descend) {
      if (record.breakpoint) count(passesPause);
      else if (record.status === "paused" && record.tasks?.some((task) => !isSettled(task) && !task.state)) woken++;
      return descend(record.breakpoint && passesPause ? { ...record, breakpoint: undefined } : record);
    },
    work(stored, _, descend) {
      // A node that was stopped runs again, in place of its draft.
      const work = stored.effects?.draft ? { ...stored, effects: undefined } : stored;
      const before = { waiting, woken };
      const next = descend(work);
      let isAnswered = false;
      const asked = work.asked?.map((question) => {
        const given = answers?.get(question.id);
        if (!given && isOpen(question) && !work.effects) count(passesPause && !isWait(question));
        if (!given) return question;
        [isAnswered, woken] = [true, woken + 1];
        const { answer: _answer, stage: _stage, trial: _trial, reported: _reported, ...rest } = question;
        return Object.assign(rest, given);
      });
      const staysPaused = work.state === "paused" && woken === before.woken && waiting > before.waiting;
      if (staysPaused || (!isAnswered && !work.state && !work.error)) return next;
      return Object.assign({}, next, { asked, state: undefined, error: undefined });
    },
  });
}
