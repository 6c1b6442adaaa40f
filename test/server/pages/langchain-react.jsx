import { HumanMessage } from "@langchain/core/messages";
import { useStream } from "@langchain/react";
import { apiUrl, Chat, mount, readBase64, toLines, useThreadId } from "./chat.jsx";

function Page() {
  const stream = useStream({ apiUrl, assistantId: "agent", ...useThreadId() });
  const send = async (text, file) => {
    const picture = file && { type: "image", mimeType: file.type, data: await readBase64(file) };
    await stream.submit({
      messages: [new HumanMessage(picture ? { content: [{ type: "text", text }, picture] } : text)],
    });
  };
  return (
    <Chat
      lines={stream.messages.flatMap(toLines)}
      question={stream.interrupt?.value}
      isLoading={stream.isThreadLoading}
      isRunning={stream.isLoading}
      error={stream.error}
      {...{ send, answer: stream.respond, stop: stream.stop }}
    />
  );
}

mount(<Page />);
