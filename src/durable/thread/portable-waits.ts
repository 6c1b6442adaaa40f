// A task in another process has no mailbox, so each `receive` there pauses it. Its run then looks for the mail, and if
// that is there, or the deadline has passed, sends the task again with the answer. The run itself does not pause.
import type { Json } from "../../core/json.js";
import { EDGE } from "../../engine/frame.js";
import type { NodeTask } from "../../engine/run.js";
import type { FrameRecord } from "../format/records.js";
import { locateRoot } from "../format/visit.js";
import { isOpen, listQuestions } from "../replay/questions.js";
import { StoredTaskLog } from "../replay/task-log.js";
import { answerWaits, isWait, listWaits } from "../waiting/waits.js";
import { wake } from "./answers.js";
import { findThread } from "./portable-task.js";

/** Ends those waits of a paused task that can end now, and commits that. Tells whether there were any. */
export async function answerTaskWaits(task: NodeTask): Promise<boolean> {
  const [{ thread }, { log }, site] = [findThread(task.run), task, locateRoot(undefined)];
  const waits = listWaits(toFrame(task), site);
  if (waits.length === 0 || !thread.mailbox || !(log instanceof StoredTaskLog)) return false;
  await thread.mailbox.refresh();
  // A run that may yet be undone takes no mail.
  if (thread.isTrial || thread.refusal || task.token.reason || !log.cursor.isOpen()) return false;
  const answers = new Map(answerWaits(waits, thread, thread.now()));
  if (answers.size === 0) return false;
  const { asked, calls, rescue } = wake(toFrame(task), site, { answers }).tasks?.[0] ?? {};
  log.cursor.assign({ state: undefined, asked, calls, rescue });
  await log.cursor.flush();
  return true;
}

/** The ids and answers of a task's waits that have ended. They tell one sending of the task from the next. */
export function listEndedWaits(task: NodeTask): Json[] {
  const ended = listQuestions(toFrame(task), locateRoot(undefined), (one) => isWait(one) && !isOpen(one));
  return ended.map(({ question }) => [question.id, question.answer ?? null]);
}

/** A frame that holds only this task. */
function toFrame({ log, node }: NodeTask): FrameRecord {
  return { tasks: log instanceof StoredTaskLog ? [{ ...log.cursor.read(), node: node.name, by: EDGE }] : [] };
}
