// Finds what a stored thread waits for, and ends those waits.
import type { Paused } from "../../../types/api/results.js";
import type { Wait } from "../../../types/api/waits.js";
import { GraphError, quoteNames } from "../../core/errors.js";
import type { ValueCodec } from "../codec/value-codec.js";
import type { Answer, FrameRecord, QuestionRecord } from "../format/records.js";
import { type FrameSite, visitFrame } from "../format/visit.js";
import { type FoundQuestion, isOpen, listQuestions, toInterrupt } from "../replay/questions.js";
import type { OpenThread } from "../thread/open-thread.js";

/** The answer of a question whose time has run out. */
export const EXPIRED: Answer = { answer: null, expired: true };

/** Whether the clock or mail can end a question. */
export function isWait({ wait, until }: QuestionRecord): boolean {
  return wait !== undefined || until !== undefined;
}

/** The open sleeps, receives and deadlines of a frame, at any depth. */
export function listWaits(frame: FrameRecord, site: FrameSite): FoundQuestion[] {
  return listQuestions(frame, site, (question) => isWait(question) && isOpen(question));
}

/** The names of the mail that ends a wait. */
export function listMailNames({ wait, value }: Pick<QuestionRecord, "wait" | "value">): string[] {
  return wait === "mail" && Array.isArray(value) ? value.map(String) : [];
}

/** The time at which the first of some waits ends. */
export function findWakeTime(waits: readonly FoundQuestion[]): number | undefined {
  const first = waits.reduce((time, { question }) => Math.min(time, question.until ?? Infinity), Infinity);
  return first === Infinity ? undefined : first;
}

/** The answers of the waits that have mail, or whose time has come. Mail that came in time wins, however late the run is. */
export function answerWaits(
  waits: readonly FoundQuestion[],
  thread: OpenThread,
  answerTime: number,
): [string, Answer][] {
  const [{ mailbox }, now] = [thread, thread.now()];
  return waits.flatMap(({ question }): [string, Answer][] => {
    const { id, until = Infinity } = question;
    const answer = mailbox?.take(listMailNames(question), until);
    if (answer !== undefined) return [[id, { answer, stage: "new" }]];
    return until <= (question.wait ? now : answerTime) ? [[id, { ...EXPIRED, stage: "new" }]] : [];
  });
}

/** Moves the end of one wait to now, or that of all which have one. */
export function shortenWaits<Frame extends FrameRecord>(
  frame: Frame,
  site: FrameSite,
  now: number,
  id?: string,
): Frame {
  const waits = listWaits(frame, site).map(({ question }) => question);
  const timed = waits.filter(({ until }) => until !== undefined);
  const ended = new Set(timed.filter((question) => id === undefined || question.id === id));
  if (ended.size === 0) {
    const isMail = waits.some((question) => question.id === (id ?? question.id));
    const why = isMail
      ? "it waits for mail, with no deadline. Deliver that mail"
      : id === undefined || timed.length === 0
        ? "it has no sleep or deadline. getState() shows what it waits for"
        : `'${id}' is none of its waits. Open: ${quoteNames(timed.map((question) => question.id))}`;
    throw new GraphError("INVALID_RESUME", `Cannot end a wait of this thread: ${why}.`);
  }
  const shorten = (question: QuestionRecord): QuestionRecord =>
    ended.has(question) ? { ...question, until: Math.min(question.until ?? now, now) } : question;
  return visitFrame(frame, site, {
    onlyLive: true,
    work: (work, _, descend) => descend(work.asked ? { ...work, asked: work.asked.map(shorten) } : work),
  });
}

/** What a paused frame waits for, as a result says it. */
export function describePause(
  frame: FrameRecord,
  site: FrameSite,
  codec: ValueCodec,
): Pick<Paused, "interrupts" | "waits" | "wakeAt"> {
  const open = listQuestions(frame, site, isOpen);
  const waits = open.filter(({ question }) => isWait(question));
  const interrupts = open.filter(({ question }) => !question.wait).map((found) => toInterrupt(found, codec));
  const time = findWakeTime(waits);
  if (waits.length === 0) return { interrupts };
  return { interrupts, waits: waits.map(toWait), ...(time !== undefined && { wakeAt: new Date(time) }) };
}

export function toWait({ question, site }: FoundQuestion): Wait {
  const { id, wait, until } = question;
  return {
    id,
    kind: wait ?? "deadline",
    node: site.node,
    path: site.frame.path,
    ...(until !== undefined && { until: new Date(until) }),
    ...(wait === "mail" && { names: listMailNames(question) }),
  };
}
