// Works out what a request of `useChat` means for its thread. The request alone does not say: an edit, and a message that
// is sent again after a lost response, both come as "submit-message" with the id of the user's last message.
//
//     the thread has...                  the request is    the input is
//     never had that message             new               the message
//     been sent it with this content     sent again        a Command that carries on
//     been sent it with other content    an edit           the messages before it, and the message
import type { UIMessage } from "ai";
import { canonicalize } from "../core/canonical.js";
import { RESENT } from "../core/interrupt.js";
import { Command, GraphError, Overwrite, type Snapshot } from "../index.js";
import { deriveId } from "../integration/index.js";
import { fromChat } from "./chat-input.js";
import type { Message, NewMessage } from "./messages.js";
import type { MessagesState } from "./model-node.js";

/** The body of a request of `useChat`. */
export interface ChatRequest {
  readonly messages: readonly UIMessage[];
  readonly trigger: "submit-message" | "regenerate-message";
  readonly messageId?: string | undefined;
}

/** How a chat reads its thread. */
export interface ChatThread {
  getState(): Promise<Snapshot<MessagesState> | undefined>;
  getStateHistory(): AsyncIterable<Snapshot<MessagesState>>;
}

/** The run that a request asks for. */
export interface ChatTurn {
  readonly input: { readonly messages: unknown } | Command<never>;
  /** Makes one run of two equal requests that come before either has reached the thread. */
  readonly requestId?: string | undefined;
  /** The messages that come before the user's, if the thread has lost that one. */
  readonly earlier?: readonly Message[] | undefined;
}

/** The run that a request asks for on this thread. */
export async function planTurn(request: ChatRequest, thread: ChatThread): Promise<ChatTurn> {
  const { messages, trigger, messageId }: ChatRequest = Object(request);
  if (trigger !== "submit-message" && trigger !== "regenerate-message")
    throw new GraphError("INVALID_INPUT", "Pass the body of useChat's request, with its messages and its trigger.");
  const input = await fromChat(messages);
  const message = input instanceof Command ? undefined : input.messages[0];
  if (!message?.id) return { input };
  const key = [message.id, canonicalize(message.content)];
  const isRegenerated = trigger === "regenerate-message";
  if (!isRegenerated && messageId === undefined) return { input, requestId: await deriveId(key) };

  const latest = await thread.getState();
  const current = latest?.values.messages ?? [];
  const past = latest && (await findSent(message, thread));
  if (!latest || !past) {
    refuseUnknownTurn(current, messages, message.id);
    return { input, requestId: isRegenerated ? undefined : await deriveId(key) };
  }
  const earlier = current.filter(({ id }) => past.earlierIds.has(id));
  if (!isRegenerated && past.isSame)
    return { input: new Command({ resume: { [RESENT]: true } }) as Command<never>, earlier };
  const { rewind, ...replacement } = message;
  return {
    input: current.some(({ id }) => id === message.id) ? input : { messages: new Overwrite([...earlier, replacement]) },
    requestId: isRegenerated ? undefined : await deriveId([...key, latest.checkpointId]),
  };
}

/** Looks for a message in the history, since a step may have reworded or removed it. */
async function findSent(
  { id, content }: NewMessage,
  thread: ChatThread,
): Promise<{ earlierIds: Set<string>; isSame: boolean } | undefined> {
  let earlierIds: Set<string> | undefined;
  for await (const { values, source } of thread.getStateHistory()) {
    const { messages = [] } = values;
    const index = messages.findIndex((message) => message.id === id);
    if (index < 0 && earlierIds) break;
    if (index < 0) continue;
    earlierIds ??= new Set(messages.slice(0, index).map((message) => message.id));
    const isSame = canonicalize(messages[index]?.content) === canonicalize(content);
    if (isSame || (source === "input" && index === messages.length - 1)) return { earlierIds, isSame };
  }
  return earlierIds && { earlierIds, isSame: false };
}

/** A message that never arrived is appended. One that has been pruned from the history would follow turns that it replaces. */
function refuseUnknownTurn(stored: readonly Message[], sent: readonly UIMessage[], id: string): void {
  const last = stored.findLast(({ role }) => role === "user");
  if (!last || sent.some((message) => message?.id === last.id)) return;
  const problem = `The thread has no record of the message '${id}', and has a turn that the chat lacks.`;
  throw new GraphError("INVALID_INPUT", `${problem} Send the text as a new message.`);
}
