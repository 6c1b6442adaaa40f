// What follows from the messages that a step writes.
import type { Output } from "ai";
import { type Fields, isPlainObject } from "../core/freeze.js";
import { InvalidUpdateError, Overwrite, type Runtime } from "../index.js";
import { findResult, getLastExchange, getToolCalls } from "./calls.js";
import { type Message, type MessagesUpdate, MessagesValue, textOf } from "./messages.js";

/** A conversation before and after a step's update. */
export interface Change {
  readonly before: readonly Message[];
  readonly after: readonly Message[];
}

/** What an update does to the messages, if it writes any. */
export function previewChange(before: readonly Message[], update: unknown): Change | undefined {
  const written = isPlainObject(update) ? update.messages : undefined;
  if (written === undefined) return undefined;
  if (written instanceof Overwrite) return { before, after: written.value as Message[] };
  const channel = new MessagesValue();
  return { before, after: channel.reduce(before, channel.prepare(written as MessagesUpdate)) };
}

/** Only the last answer's calls run, so a message behind an answer whose calls are open would drop them. */
export function refuseBuriedCalls({ before, after }: Change, { node }: Runtime): void {
  const [answer] = getLastExchange(before);
  const [kept, ...later] = after.slice(after.findLastIndex(({ id }) => id === answer?.id));
  if (kept?.id !== answer?.id || later.every(({ role }) => role === "tool")) return;
  if (getToolCalls(kept).every((call) => findResult(later, call))) return;
  const problem = `The step '${node}' puts a message between an answer's tool calls and their results.`;
  throw new InvalidUpdateError(
    `${problem} Replace the answer, add the message before the next model call, or go to "model" or END.`,
  );
}

/** Whether the answer is gone, and the calls of an earlier one are now the last. The router would take those for new. */
export function uncoversEarlierRound({ before, after }: Change): boolean {
  const [[answer], [last]] = [getLastExchange(before), getLastExchange(after)];
  return last?.id !== answer?.id && getToolCalls(last).length > 0 && before.some(({ id }) => id === last?.id);
}

/** The key `output` for an answer that a step has changed or removed. One that no longer fits leaves it empty. */
export async function reparseOutput({ before, after }: Change, output: Output.Output<unknown>): Promise<Fields> {
  const answers = before.slice(before.findLastIndex(({ role }) => role !== "assistant") + 1);
  for (const answer of answers.toReversed()) {
    const changed = after.findLast(({ id }) => id === answer.id);
    if (changed && textOf(changed) === textOf(answer)) continue;
    const isFinal = changed && getToolCalls(changed).length === 0;
    const parsing = isFinal ? output.parseCompleteOutput({ text: textOf(changed) }, {} as never) : undefined;
    return { output: await parsing?.catch(() => undefined) };
  }
  return {};
}
