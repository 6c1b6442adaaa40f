import { AIMessage } from "@langchain/core/messages";
import { setDraft } from "../integration/index.js";
import { type Caller, isConversation } from "./caller.js";
import type { AnswerEvents } from "./events.js";
import { cancelOpenCalls } from "./open-calls.js";

/**
 * Leaves the text that a user has seen of an answer in the thread, should the run be stopped. Only text is kept: half a
 * call must not run, and providers refuse reasoning that lacks its signature.
 */
export function keepOnStop({ runtime, view }: Caller, answer: AnswerEvents): void {
  setDraft(runtime, () => {
    const [state] = view.states;
    const [key, other] = state?.shape.keyList.filter(({ channel }) => isConversation(channel)) ?? [];
    const name = other ? "messages" : key?.name;
    if (!name || !isConversation(state?.shape.keys.get(name)?.channel) || !answer.text.trim()) return undefined;
    // While calls are open, the model is a tool's, and its words are no part of the conversation.
    if (cancelOpenCalls(Object(state?.values[name])).length > 0) return undefined;
    const fields = { id: answer.messageId, content: answer.text, response_metadata: { incomplete: true } };
    return { [name]: new AIMessage(fields) };
  });
}
