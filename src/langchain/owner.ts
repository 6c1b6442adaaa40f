// Finds the node that a model call belongs to, where the call was not given that node's config.
//
// The async context alone cannot tell. A rate limiter or a job queue starts the next job where the last one ended:
//
//     Ada's node:  await queue.add(() => model.invoke(adasPrompt))    runs in Ada's context
//     Bob's node:  await queue.add(() => model.invoke(bobsPrompt))    runs in Ada's too, once her call has ended
//
// Nor can the node that awaits the call, since some queues have their first caller work off all jobs. Nor can the text,
// since Ada may type a word that is in Bob's prompt. So it takes a message from the run's state, or both of those.
import type { BaseMessage } from "@langchain/core/messages";
import { findAwaiter } from "./awaiting.js";
import { Caller } from "./caller.js";
import { isFrozenMessage, type Message } from "./message.js";

/**
 * Whose call has this prompt, if that is known. It is made in the async context of `nearby`. `findStarter` gives the
 * attempt that began it, and is asked where no trace leads from the call to one.
 */
export async function findOwner(
  prompt: readonly BaseMessage[],
  nearby: Caller | undefined,
  findStarter: () => Caller | undefined,
): Promise<Caller | undefined> {
  if (nearby && holdsTurn(prompt, nearby)) return nearby;
  const isFirstAct = nearby?.isFresh && nearby.listOthers().length === 0;
  const awaiter = Caller.findByNumber(await findAwaiter());
  const caller = awaiter ?? findStarter();
  if (!caller || holdsTurn(prompt, caller)) return caller;
  if (hasForeignMessage(prompt, caller)) return undefined;
  return (isFirstAct && awaiter === nearby) || quotesOnly(prompt, caller) ? caller : undefined;
}

/** Whether a prompt has a message of the caller's last turn, or a copy that no other run could have made. */
function holdsTurn(prompt: readonly BaseMessage[], caller: Caller): boolean {
  const has = ({ lastTurn }: Caller, matches: typeof isCopy): boolean =>
    lastTurn.findLast((original) => prompt.findLast((message) => matches(message, original))) !== undefined;
  return has(caller, Object.is) || (has(caller, isCopy) && !caller.listOthers().some((other) => has(other, isCopy)));
}

/** Such as `trimMessages` makes. Clients choose ids, so an id alone may be another user's too. */
function isCopy(message: BaseMessage, original: Message): boolean {
  return (
    message.id === original.id && !isFrozenMessage(message) && message.text !== "" && message.text === original.text
  );
}

function hasForeignMessage(prompt: readonly BaseMessage[], caller: Caller): boolean {
  const own = new Set(caller.listConversations().flat());
  return prompt.some((message) => isFrozenMessage(message) && !own.has(message));
}

/** Whether a prompt quotes the caller's texts, and those of any other run only in so far as they are part of them. */
function quotesOnly(prompt: readonly BaseMessage[], caller: Caller): boolean {
  const whole = prompt.map(({ text }) => text).join("\n");
  const marked = markWords(whole);
  const listQuotes = ({ texts }: Caller): string[] =>
    [...texts].filter((text) => whole.includes(text) && marked.includes(markWords(text)));
  const ours = listQuotes(caller);
  const isOutdone = (theirs: string[]): boolean =>
    ours.some((text) => !theirs.includes(text)) && theirs.every((text) => ours.some((own) => own.includes(text)));
  return ours.length > 0 && caller.listOthers().every((other) => isOutdone(listQuotes(other)));
}

/** So that "this" does not quote "hi". */
function markWords(text: string): string {
  return text.replace(/\b/g, "\0");
}
