// Works out what a request of `useChat` means for its thread. The request alone does not say: an edit, and a message that
// is sent again after a lost response, both come as "submit-message" with the id of the user's last message.
//
//     the thread has...                  the request is    the input is
//     never had that message             new               the message
//     been sent it with this content     sent again        a Command that carries on
//     been sent it with other content    an edit           the messages before it, and the message
//
// `regenerate()` sends the same messages as the second row. Without its trigger, a message counts as sent again only if
// its run has not come to an end or a pause.
import { canonicalize } from "../core/canonical.js";
import { RESENT } from "../core/interrupt.js";
import { Command, GraphError, Overwrite, type Snapshot } from "../index.js";
import { deriveId } from "../integration/index.js";
import type { ChatInput, ChatRequest } from "./chat-input.js";
import type { Message, NewMessage } from "./messages.js";
import type { MessagesState } from "./model-node.js";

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
export async function planTurn(
  input: ChatInput,
  { messages, trigger, messageId }: ChatRequest,
  thread: ChatThread,
): Promise<ChatTurn> {
  const message = input instanceof Command ? undefined : input.messages[0];
  if (!message?.id) return { input };
  const latest = await thread.getState();
  const current = latest?.values.messages ?? [];
  const lastId = current.findLast(({ role }) => role === "user")?.id;
  const key = [message.id, canonicalize(message.content), latest?.checkpointId ?? ""];
  const requestId = trigger === "regenerate-message" ? undefined : await deriveId(key);
  const isRepeated = trigger === "regenerate-message" || messageId !== undefined;
  const follows = lastId !== undefined && messages.slice(0, -1).some((sent) => sent?.id === lastId);
  // Most messages are new, and the search for one of those would read the whole history.
  const isNew = !isRepeated && (trigger || follows) && !current.some(({ id }) => id === message.id);
  const past = latest && !isNew && (await findSent(message, thread));
  if (!latest || !past) {
    if (isRepeated && lastId !== undefined && !follows) refuseUnknownTurn(message.id);
    return { input, requestId };
  }
  const earlier = current.filter(({ id }) => past.earlierIds.has(id));
  const isUnfinished = latest.status !== "done" && latest.status !== "paused" && (lastId ?? message.id) === message.id;
  if (past.isSame && (trigger ? trigger !== "regenerate-message" : isUnfinished))
    return { input: new Command({ resume: { [RESENT]: true } }) as Command<never>, earlier };
  if (current.some(({ id }) => id === message.id)) return { input, requestId };
  const { rewind, ...replacement } = message;
  return { input: { ...input, messages: new Overwrite([...earlier, replacement]) }, requestId };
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
function refuseUnknownTurn(id: string): never {
  const problem = `The thread has no record of the message '${id}', and has a turn that the chat lacks.`;
  throw new GraphError("INVALID_INPUT", `${problem} Send the text as a new message.`);
}
