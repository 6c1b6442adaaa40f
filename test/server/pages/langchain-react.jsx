import { HumanMessage } from "@langchain/core/messages";
import { useMessages, useStream, useToolCalls } from "@langchain/react";
import { apiUrl, Chat, mount, readBase64, toLines, useThreadId } from "./chat.jsx";

function Subgraph({ stream, subgraph }) {
  const lines = useMessages(stream, subgraph).flatMap(toLines);
  const calls = useToolCalls(stream, subgraph).map(({ name }) => name);
  return <output>{JSON.stringify([subgraph.nodeName, subgraph.status, lines.at(-1), calls])}</output>;
}

function Page() {
  const stream = useStream({ apiUrl, assistantId: "agent", ...useThreadId() });
  const send = async (text, file) => {
    const picture = file && { type: "image", mimeType: file.type, data: await readBase64(file) };
    await stream.submit({
      messages: [new HumanMessage(picture ? { content: [{ type: "text", text }, picture] } : text)],
    });
  };
  return (
    <>
      {[...stream.subgraphs.values()].map((subgraph) => (
        <Subgraph key={subgraph.id} {...{ stream, subgraph }} />
      ))}
      <Chat
        lines={stream.messages.flatMap(toLines)}
        question={stream.interrupt?.value}
        isLoading={stream.isThreadLoading}
        isRunning={stream.isLoading}
        error={stream.error}
        {...{ send, answer: stream.respond, stop: stream.stop }}
      />
    </>
  );
}

mount(<Page />);
