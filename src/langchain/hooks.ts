import { isPlainObject } from "../core/freeze.js";
import { Command, type Hooks } from "../index.js";
import { Caller, isConversation } from "./caller.js";
import { runWithAmbientConfig } from "./config.js";
import { toEvents } from "./events.js";
import { type Message, makeAhead } from "./message.js";

/** What a graph with LangChain's messages does around each node and task. */
export const modelHooks: Hooks = {
  attempt: ({ kind, runtime }, next) =>
    kind === "subgraph"
      ? next()
      : Caller.track(runtime, async (caller) => {
          const result = await runWithAmbientConfig(next);
          if (caller.leftover) throw caller.leftover;
          return kind === "node" && runtime.isStreamed("messages") ? announceMessages(caller, result) : result;
        }),
};

/** Sends the stream the new messages that a node writes and no model has streamed. Gives the result to go on with. */
async function announceMessages(caller: Caller, result: unknown): Promise<unknown> {
  const written: Message[] = [];
  const completeWrite = ([name, write]: [string, unknown]): [string, unknown] => {
    const [state] = caller.view.states;
    if (!isConversation(state?.shape.keys.get(name)?.channel) || write === state?.values[name]) return [name, write];
    try {
      const made = makeAhead(write);
      for (const message of made.messages) written.push(message);
      return [name, made.write];
    } catch {
      // It is no list of messages. The channel takes it, or says what is wrong with it.
      return [name, write];
    }
  };
  const completeUpdate = (update: unknown): unknown =>
    isPlainObject(update) ? Object.fromEntries(Object.entries(update).map(completeWrite)) : update;
  const complete = (item: unknown): unknown =>
    item instanceof Command
      ? new Command({ ...item, update: completeUpdate(item.update) } as never)
      : completeUpdate(item);

  const completed = Array.isArray(result) ? result.map(complete) : complete(result);
  const { sentIds, runtime } = caller;
  const conversations = caller.listConversations();
  const unsent = written.filter(({ id }) => !sentIds.has(id));
  const old = new Set(unsent.length > 0 ? conversations.flat().map(({ id }) => id) : []);
  for (const message of unsent.filter(({ id }) => !old.has(id))) {
    sentIds.add(message.id);
    for (const event of toEvents(message)) await runtime.emitMessage(event);
  }
  return completed;
}
