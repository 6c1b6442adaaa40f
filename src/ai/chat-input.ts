import { convertToModelMessages, isToolUIPart, safeValidateUIMessages, type UIMessage } from "ai";
import { Command, GraphError, type Interrupt } from "../index.js";
import type { ToolQuestion } from "../tools/questions.js";
import type { NewMessage } from "./messages.js";

/**
 * A thread's next input, from the messages that `useChat` has sent: the user's new message, or a Command with the
 * approvals and tool results that they have given. The earlier messages are ignored, since the thread has its own.
 *
 * @example
 * const input = await fromChat((await request.json()).messages);
 */
export async function fromChat(messages: readonly UIMessage[]): Promise<{ messages: NewMessage[] } | Command<never>> {
  const checked = await safeValidateUIMessages({ messages: Array.isArray(messages) ? messages.slice(-1) : messages });
  if (!checked.success)
    throw new GraphError("INVALID_INPUT", "These are not useChat's messages.", { cause: checked.error });
  const [last] = checked.data;
  if (last?.role === "user") return { messages: await convertToModelMessages([last]) };
  const answers = last ? findAnswers(last) : [];
  if (answers.length > 0) return new Command({ resume: Object.fromEntries(answers) }) as Command<never>;
  throw new GraphError("INVALID_INPUT", "The chat must end with a message of the user, or an answer to a tool call.");
}

function findAnswers({ parts }: UIMessage): [id: string, answer: unknown][] {
  const lastStep = parts.slice(parts.findLastIndex(({ type }) => type === "step-start") + 1);
  const questions = lastStep.flatMap((part) =>
    part.type === "data-interrupt" ? [part.data as Interrupt<string, ToolQuestion | undefined>] : [],
  );
  return parts.filter(isToolUIPart).flatMap((part): [string, unknown][] => {
    if (part.state === "approval-responded") return [[part.approval.id, part.approval.approved]];
    const question = questions.find((one) => one?.value?.type === "result" && one.value.toolCallId === part.toolCallId);
    if (question && part.state === "output-available") return [[question.id, part.output]];
    return question && part.state === "output-error" ? [[question.id, { error: part.errorText }]] : [];
  });
}
