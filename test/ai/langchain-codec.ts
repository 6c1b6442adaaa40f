import { BaseMessage, mapStoredMessageToChatMessage, type StoredMessage } from "@langchain/core/messages";
import { type ClassCodec, MemoryCheckpointer } from "stepgraph";

const langChainMessage: ClassCodec<BaseMessage, StoredMessage> = {
  name: "LangChainMessage",
  test: (value) => BaseMessage.isInstance(value),
  // Not toDict(), which turns a Date in an artifact into {}.
  encode: (message) => {
    const fields = Object.entries(message).filter(([key]) => !key.startsWith("lc_"));
    return { type: message.type, data: Object.fromEntries(fields) as StoredMessage["data"] };
  },
  decode: mapStoredMessageToChatMessage,
};

export const checkpointer = new MemoryCheckpointer({ codecs: [langChainMessage] });
