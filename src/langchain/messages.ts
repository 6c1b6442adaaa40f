import type { BaseMessage, BaseMessageLike } from "@langchain/core/messages";
import { BinaryOperatorAggregate, type Hooks, Overwrite } from "../index.js";
import { shareCodec } from "../integration/index.js";
import { documentCodec, messageCodec } from "./codec.js";
import { enableAsyncContext } from "./config.js";
import { modelHooks } from "./hooks.js";
import { mergeMessages, toConversation } from "./merge.js";
import { toMessages } from "./message.js";
import { CANCEL_TOOL_CALLS } from "./open-calls.js";

/** What a node writes to {@link messages}. The items of a list take effect in order. */
export type MessagesUpdate = BaseMessageLike | readonly BaseMessageLike[];

/** Holds a conversation of LangChain's messages. Made by {@link messages}. */
export class MessagesValue extends BinaryOperatorAggregate<BaseMessage[], MessagesUpdate> {
  /** Marks a conversation and its format, for code that cannot import this class. */
  readonly "~messages" = "langchain";
  /** What a server writes before a user's message. */
  readonly "~beforeTurn": BaseMessageLike = CANCEL_TOOL_CALLS;
  override readonly "~hooks": Hooks = modelHooks;

  constructor() {
    super(reduceMessages, () => []);
    shareCodec(messageCodec);
    shareCodec(documentCodec);
    enableAsyncContext();
  }

  /** Ids are given as a write is made, so that routers, streams, parent graphs and replays all see the same ones. */
  override prepare(update: MessagesUpdate): BaseMessage[] {
    return toMessages(update);
  }

  override update(writes: readonly (MessagesUpdate | Overwrite<BaseMessage[]>)[]): boolean {
    return super.update(
      writes.map((write) => (write instanceof Overwrite ? new Overwrite(toValue(toConversation(write.value))) : write)),
    );
  }

  override fromCheckpoint(checkpoint?: BaseMessage[]): this {
    return super.fromCheckpoint(checkpoint && toValue(toConversation(checkpoint)));
  }

  protected override fold(conversation: BaseMessage[], updates: readonly MessagesUpdate[]): BaseMessage[] {
    return toValue(mergeMessages(toConversation(conversation), updates));
  }
}

/**
 * A conversation that starts empty. A message that is written is appended, or replaces the one with its id, and a
 * `RemoveMessage` takes one out. In a graph with this channel, LangChain's models stream and are aborted with the run.
 *
 * @example
 * const state = { messages: messages() };
 */
export function messages(): MessagesValue {
  return new MessagesValue();
}

function reduceMessages(conversation: BaseMessage[], update: MessagesUpdate): BaseMessage[] {
  return toValue(mergeMessages(toConversation(conversation), [update]));
}

/** The list is frozen all the same, but LangChain's functions refuse the type of a read-only one. */
function toValue(conversation: readonly BaseMessage[]): BaseMessage[] {
  return conversation as BaseMessage[];
}
