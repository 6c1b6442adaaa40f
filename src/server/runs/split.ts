import { asksApproval, toGraphAnswers } from "../approvals.js";
import type { Assistant } from "../assistant.js";
import { InvalidRequestError } from "../errors.js";
import { pickNewMessages, type StateReader } from "../writes.js";
import { mayDiscard } from "./pauses.js";
import type { RunBody } from "./request.js";

/**
 * The runs that a request stands for. An answer that comes with new messages is two: the answer, and then the messages.
 * If it only refuses tools' calls, the user has typed in place of approving, and the messages alone replace the pause.
 */
export async function splitRequest(
  assistant: Assistant,
  body: RunBody,
  readState: StateReader,
): Promise<readonly [first: RunBody, next?: RunBody]> {
  const { input, command, ...rest } = body;
  if (!input || !command) return [body];
  const typed = await pickNewMessages(assistant, input, readState);
  if (typed && Object.keys(typed).length === 0) return [{ ...rest, command }];
  if (!typed || Object.keys(command).join() !== "resume" || body.after_seconds)
    throw new InvalidRequestError("A run takes input or command, not both.");
  const snapshot = await readState();
  const open = snapshot?.interrupts ?? [];
  const answers = Object(toGraphAnswers(command.resume, open));
  const refusesAll = open.length > 0 && open.every((one) => asksApproval(one) && answers[one.id] === false);
  if (refusesAll && mayDiscard(assistant, snapshot)) return [{ ...rest, input: typed }];
  return [
    { ...rest, command },
    { ...rest, input: typed, multitask_strategy: "enqueue" },
  ];
}
