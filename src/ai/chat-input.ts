import { convertToModelMessages, isToolUIPart, safeValidateUIMessages, type UIMessage } from "ai";
import { RESENT } from "../core/interrupt.js";
import { Command, GraphError, type Interrupt } from "../index.js";
import type { ToolQuestion } from "../tools/questions.js";
import type { NewMessage } from "./messages.js";

/**
 * A thread's next input, from the messages that `useChat` has sent. That is the user's last message, which rewinds the
 * thread if it has been sent before, as in an edit. Or it is a Command with the approvals and tool results that they have
 * given, which also carries on a run that failed or was stopped. Earlier messages are ignored: the thread has its own.
 *
 * @example
 * const input = await fromChat((await request.json()).messages);
 */
export async function fromChat(messages: readonly UIMessage[]): Promise<{ messages: NewMessage[] } | Command<never>> {
  const checked = await safeValidateUIMessages({
    messages: Array.isArray(messages) ? messages.slice(-1).map(fillOutputs) : messages,
  });
  if (!checked.success)
    throw new GraphError("INVALID_INPUT", "These are not useChat's messages.", { cause: checked.error });
  const [last] = checked.data;
  if (last?.role === "user") {
    const converted = await convertToModelMessages([last]);
    return { messages: converted.map((message) => (last.id ? { ...message, id: last.id, rewind: true } : message)) };
  }
  const answers = last ? findAnswers(last) : [];
  // Not `null` for a chat without answers, since that would also pass a breakpoint.
  if (answers.length > 0 || (last?.role === "assistant" && last.parts.some(({ type }) => type === "step-start")))
    return new Command({ resume: { ...Object.fromEntries(answers), [RESENT]: true } }) as Command<never>;
  throw new GraphError(
    "INVALID_INPUT",
    "The chat must end with a message of the user, or one that this agent has begun.",
  );
}

function findAnswers({ parts }: UIMessage): [id: string, answer: unknown][] {
  const lastStep = parts.slice(parts.findLastIndex(({ type }) => type === "step-start") + 1);
  const questions = lastStep.flatMap((part) =>
    part.type === "data-interrupt" ? [part.data as Interrupt<string, ToolQuestion | undefined>] : [],
  );
  const calls = parts.filter(isToolUIPart);
  const approvals = calls.flatMap(({ state, approval }): [string, unknown][] => {
    if (state !== "approval-responded") return [];
    const { id, approved, reason } = approval;
    return [[id, reason ? { approved, reason } : approved]];
  });
  const results = questions.flatMap((question): [string, unknown][] => {
    // Some models use an id again in a later step.
    const call =
      question?.value?.type === "result"
        ? calls.findLast(({ toolCallId }) => toolCallId === question.value?.toolCallId)
        : undefined;
    if (call?.state === "output-available") return [[question.id, call.output ?? null]];
    return call?.state === "output-error" ? [[question.id, { toolError: call.errorText }]] : [];
  });
  return [...approvals, ...results];
}

/** JSON drops an output that is `undefined`, and the AI SDK then refuses the part. */
function fillOutputs(message: UIMessage): unknown {
  if (!Array.isArray(message?.parts)) return message;
  const fill = (part: unknown): unknown =>
    Object(part).state === "output-available" ? { output: null, ...Object(part) } : part;
  return { ...message, parts: message.parts.map(fill) };
}
