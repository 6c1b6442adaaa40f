// With the option `likeChatUi`, this page calls useStream as agent-chat-ui does.
import { useStream } from "@langchain/langgraph-sdk/react";
import { apiUrl, Chat, mount, options, readBase64, toLines, useThreadId } from "./chat.jsx";

const { likeChatUi, ...streamOptions } = options;
const runOptions = likeChatUi ? { streamMode: ["values"], streamSubgraphs: true, streamResumable: true } : {};

async function toBlock(file) {
  const data = await readBase64(file);
  return likeChatUi
    ? { type: "image", mimeType: file.type, data, metadata: { name: file.name } }
    : { type: "image_url", image_url: { url: `data:${file.type};base64,${data}` } };
}

function Page() {
  const stream = useStream({ apiUrl, assistantId: "agent", ...useThreadId(), ...streamOptions });
  const last = stream.messages.at(-1);
  const toPlaceholder = ({ id, name }) => {
    const content = "Successfully handled tool call.";
    return { type: "tool", id: `do-not-render-${id}`, tool_call_id: id, name, content };
  };

  const send = async (text, file) => {
    const content = [{ type: "text", text }, ...(file ? [await toBlock(file)] : [])];
    const message = { type: "human", id: crypto.randomUUID(), content };
    const placeholders = (likeChatUi && last?.tool_calls?.map(toPlaceholder)) || [];
    const optimisticValues = ({ messages = [] }) => ({ messages: [...messages, message] });
    stream.submit({ messages: [...placeholders, message] }, { ...runOptions, optimisticValues });
  };
  const answer = (approved) => {
    const resume = likeChatUi ? { decisions: [{ type: approved ? "approve" : "reject" }] } : approved;
    stream.submit(likeChatUi ? {} : undefined, { command: { resume } });
  };
  const regenerate = () =>
    stream.submit(undefined, { checkpoint: stream.getMessagesMetadata(last).firstSeenState.parent_checkpoint });

  return (
    <Chat
      lines={stream.messages.flatMap(toLines)}
      question={stream.interrupt?.value}
      isLoading={stream.isThreadLoading}
      isRunning={stream.isLoading}
      error={stream.error}
      {...{ send, answer, regenerate, stop: stream.stop }}
    />
  );
}

mount(<Page />);
