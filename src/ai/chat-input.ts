import { convertToModelMessages, isToolUIPart, safeValidateUIMessages, type UIMessage } from "ai";
import { RESENT } from "../core/interrupt.js";
import { share } from "../core/shared.js";
import { Command, GraphError, type Interrupt } from "../index.js";
import type { ToolQuestion } from "../tools/questions.js";
import { toChatCallId } from "./call-scope.js";
import type { NewMessage } from "./messages.js";

/** The body of a request of `useChat`. */
export interface ChatRequest {
  readonly messages: readonly UIMessage[];
  /** Tells `regenerate()` from a message that is sent again after a lost response. */
  readonly trigger?: "submit-message" | "regenerate-message" | undefined;
  readonly messageId?: string | undefined;
}

/** What {@link fromChat} gives. */
export type ChatInput = { messages: NewMessage[] } | Command<never>;

/** The request behind each Command and each list of messages. A route may put that list into an input of its own. */
const requests = /* @__PURE__ */ share("chatRequests", () => new WeakMap<object, ChatRequest>());

/**
 * A thread's next input, from the body of `useChat`'s request or from its messages. That is the user's last message,
 * which rewinds the thread if it has been sent before, as in an edit. Or it is a Command with the approvals and tool
 * results that they have given, which also carries on a run that failed or was stopped. Earlier messages are ignored:
 * the thread has its own.
 *
 * @example
 * const input = await fromChat(await request.json());
 */
export async function fromChat(sent: ChatRequest | readonly UIMessage[]): Promise<ChatInput> {
  const request: ChatRequest = Array.isArray(sent) ? { messages: sent } : Object(sent);
  const input = await toInput(request.messages);
  requests.set(input instanceof Command ? input : input.messages, request);
  return input;
}

/** The request that an input was made from, if {@link fromChat} has made it. */
export function findChatRequest(input: unknown): ChatRequest | undefined {
  const { messages } = Object(input);
  return requests.get(messages?.length === 1 ? messages : Object(input));
}

async function toInput(messages: readonly UIMessage[]): Promise<ChatInput> {
  const last = await parseLast(messages);
  if (last.role === "user") {
    const details = { ...(await findUnsentOutputs(messages)), ...(last.id && { id: last.id, rewind: true }) };
    return { messages: (await convertToModelMessages([last])).map((message) => ({ ...message, ...details })) };
  }
  const answers = findAnswers(last);
  // Not `null` for a chat without answers, since that would also pass a breakpoint.
  if (answers.length > 0 || (last.role === "assistant" && last.parts.some(({ type }) => type === "step-start")))
    return new Command({ resume: { ...Object.fromEntries(answers), [RESENT]: true } }) as Command<never>;
  throw new GraphError(
    "INVALID_INPUT",
    "The chat must end with a message of the user, or one that this agent has begun.",
  );
}

function findAnswers(message: UIMessage): [id: string, answer: unknown][] {
  const approvals = message.parts.filter(isToolUIPart).flatMap(({ state, approval }): [string, unknown][] => {
    if (state !== "approval-responded") return [];
    const { id, approved, reason } = approval;
    return [[id, reason ? { approved, reason } : approved]];
  });
  return [...approvals, ...findOutputs(message).map(({ id, output }): [string, unknown] => [id, output])];
}

/** What the client's tools have given for the `result` questions of a message's last step. */
function findOutputs({ parts }: UIMessage): { id: string; question: ToolQuestion; output: unknown }[] {
  const calls = parts.filter(isToolUIPart);
  return parts.slice(parts.findLastIndex(({ type }) => type === "step-start") + 1).flatMap((part) => {
    if (part.type !== "data-interrupt") return [];
    const { id, value: question }: Interrupt<string, ToolQuestion | undefined> = Object(part.data);
    if (question?.type !== "result") return [];
    // Some models use an id again in a later step.
    const call = calls.findLast(({ toolCallId }) => toolCallId === toChatCallId(question));
    if (call?.state === "output-available") return [{ id, question, output: call.output ?? null }];
    return call?.state === "output-error" ? [{ id, question, output: { toolError: call.errorText } }] : [];
  });
}

/** The outputs in the answer before the user's last message. They have not been sent, or a step would follow theirs. */
async function findUnsentOutputs(messages: readonly UIMessage[]): Promise<Pick<NewMessage, "toolOutputs">> {
  const answer = messages.findLast((message) => message?.role === "assistant");
  if (!Array.isArray(answer?.parts) || !answer.parts.some((part) => part?.type === "data-interrupt")) return {};
  const own = findOutputs(await parseLast([answer])).filter(({ question }) => question.scope === undefined);
  const toolOutputs = own.map(({ question: { type, ...call }, output }) => ({ ...call, output }));
  return toolOutputs.length > 0 ? { toolOutputs } : {};
}

async function parseLast(messages: readonly UIMessage[]): Promise<UIMessage> {
  const checked = await safeValidateUIMessages({
    messages: Array.isArray(messages) ? messages.slice(-1).map(fillOutputs) : messages,
  });
  if (checked.success && checked.data[0]) return checked.data[0];
  throw new GraphError("INVALID_INPUT", "These are not useChat's messages. Pass the JSON body of its request.", {
    cause: Object(checked).error,
  });
}

/** JSON drops an output that is `undefined`, and the AI SDK then refuses the part. */
function fillOutputs(message: UIMessage): unknown {
  if (!Array.isArray(message?.parts)) return message;
  const fill = (part: unknown): unknown =>
    Object(part).state === "output-available" ? { output: null, ...Object(part) } : part;
  return { ...message, parts: message.parts.map(fill) };
}
