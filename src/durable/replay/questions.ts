// Finds and changes the questions in stored work, at any depth.
import type { AnsweredInterrupt, Interrupt } from "../../../types/api/results.js";
import type { ValueCodec } from "../codec/value-codec.js";
import {
  type FrameRecord,
  isSettled,
  type QuestionRecord,
  type ThreadRecord,
  type UnusedAnswerRecord,
  type WorkRecord,
} from "../format/records.js";
import { type FrameSite, type Visitor, visitFrame, visitWork, type WorkSite } from "../format/visit.js";

/** A question, and where it was asked. */
export interface FoundQuestion {
  readonly question: QuestionRecord;
  readonly site: WorkSite;
}

/** Whether a question waits for an answer. */
export function isOpen({ answer, trial }: QuestionRecord): boolean {
  return answer === undefined || trial === true;
}

/** Whether a question waits for a person's answer. */
export function isOpenInterrupt(question: QuestionRecord): boolean {
  return !question.wait && isOpen(question);
}

/** Whether a question has an answer that no replay has taken yet. */
export function isUntaken({ stage, reported }: QuestionRecord): boolean {
  return (stage === "raw" || stage === "new") && !reported;
}

/** The questions of a frame that can be answered: the open ones, and after a failure those whose answers led to it. */
export function listAnswerable(
  frame: ThreadRecord,
  site: FrameSite,
  failed = frame.status === "failed",
): FoundQuestion[] {
  // An answer that was on its way must not revive a run that was cancelled while it waited.
  if (frame.status === "cancelled" && frame.origin?.resumes === false) return [];
  const isRetryable = ({ stage, expired }: QuestionRecord): boolean => failed && stage !== undefined && !expired;
  return listQuestions(frame, site, (question) => !question.wait && (isOpen(question) || isRetryable(question)));
}

/** The questions of a frame's unfinished work that pass a test. */
export function listQuestions(
  frame: FrameRecord,
  site: FrameSite,
  test: (question: QuestionRecord) => boolean,
): FoundQuestion[] {
  const found: FoundQuestion[] = [];
  visitFrame(frame, site, createQuestionCollector(found, test, true));
  return found;
}

/** The questions of one task or call that pass a test. */
export function findQuestions(
  work: WorkRecord,
  site: WorkSite,
  test: (question: QuestionRecord) => boolean,
  onlyLive: boolean,
): FoundQuestion[] {
  const found: FoundQuestion[] = [];
  visitWork(work, site, createQuestionCollector(found, test, onlyLive));
  return found;
}

/** Whether some work holds an answer that is being checked. */
export function hasTrial(work: WorkRecord, site: WorkSite): boolean {
  return findQuestions(work, site, ({ trial }) => trial === true, true).length > 0;
}

/** Takes the answers that no replay has used out of work that will not use them now. They still fit their own questions. */
export function takeUnusedAnswers<Work extends WorkRecord>(
  work: Work,
  site: WorkSite,
  unused: UnusedAnswerRecord[],
): Work {
  return visitWork(work, site, {
    work: (record, at, descend) => {
      if (!record.asked?.some(isUntaken)) return descend(record);
      unused.push(...record.asked.filter(isUntaken).map((question) => toUnusedRecord({ question, site: at })));
      return descend({
        ...record,
        asked: record.asked.map((question) => (isUntaken(question) ? markAnswerUsed(question) : question)),
      });
    },
  });
}

/** A question whose answer is no longer new. One that has yet to be parsed stays raw. */
export function markAnswerUsed({ stage, trial, ...question }: QuestionRecord): QuestionRecord {
  return stage === "raw" ? { ...question, stage, reported: true } : question;
}

/** Marks all calls within some work as ones that a replay may or may not make, since what it reads has changed. */
export function markStale<Work extends WorkRecord>(work: Work, site: WorkSite): Work {
  return visitWork(work, site, {
    work: (record, _, descend) => {
      if (record.result !== undefined || (record.effects && isSettled(record))) return record;
      const inner = descend(record);
      const calls = inner.calls && Object.entries(inner.calls).map(([key, call]) => [key, { ...call, stale: true }]);
      // A question that changes after an edit has a reason to, so its next miss does not count.
      return { ...inner, calls: calls && Object.fromEntries(calls), misses: inner.asked && -1 };
    },
  });
}

/** Whether some work holds anything that must not be done twice, or an answer. */
export function hasProgress(work: WorkRecord, site: WorkSite): boolean {
  return countProgress((visitor) => visitWork(work, site, visitor)) > 0;
}

/** Counts the outcomes, the finished steps and the mail that a walk comes across. */
export function countProgress(walk: (visitor: Visitor) => unknown): number {
  let count = 0;
  walk({
    frame(frame, site, descend) {
      if (site.owner) count += Math.max(frame.step ?? 0, 0);
      return descend(frame);
    },
    work(work, _, descend) {
      if (isSettled(work) || work.effects) count++;
      for (const { wait, answer } of work.asked ?? []) if (wait === "mail" && answer) count++;
      return descend(work);
    },
  });
  return count;
}

export function toInterrupt({ question, site }: FoundQuestion, codec: ValueCodec): Interrupt {
  const { id, value, until } = question;
  const interrupt = { id, node: site.node, path: site.frame.path, value: codec.decode(value) };
  return until !== undefined && isOpen(question) ? Object.assign(interrupt, { deadline: new Date(until) }) : interrupt;
}

export function toUnusedRecord({ question, site }: FoundQuestion): UnusedAnswerRecord {
  const { id, value, answer = null, expired } = question;
  return { id, node: site.node, path: site.frame.path, value, answer, expired };
}

export function toAnsweredInterrupt(
  { id, node, path, value, answer }: UnusedAnswerRecord,
  codec: ValueCodec,
): AnsweredInterrupt {
  return { id, node, path, value: codec.decode(value), answer: codec.decode(answer) };
}

function createQuestionCollector(
  found: FoundQuestion[],
  test: (question: QuestionRecord) => boolean,
  onlyLive: boolean,
): Visitor {
  return {
    onlyLive,
    work(work, site, descend) {
      if (!onlyLive || !work.effects)
        for (const question of work.asked ?? []) if (test(question)) found.push({ question, site });
      return descend(work);
    },
  };
}
