import { useStream } from "@langchain/langgraph-sdk/react";
import { useState } from "react";
import { createRoot } from "react-dom/client";

const query = new URLSearchParams(location.search);
const options = JSON.parse(query.get("options") ?? "{}");

function Chat() {
  const [threadId, setThreadId] = useState(location.hash.slice(1) || null);
  const onThreadId = (id) => {
    location.hash = id;
    setThreadId(id);
  };
  const stream = useStream({
    apiUrl: `${location.origin}/api`,
    assistantId: "agent",
    threadId,
    onThreadId,
    ...options,
  });

  const send = (form) => {
    const message = { type: "human", id: crypto.randomUUID(), content: form.get("message") };
    const optimisticValues = ({ messages = [] }) => ({ messages: [...messages, message] });
    stream.submit({ messages: [message] }, { optimisticValues });
  };
  const answer = (resume) => stream.submit(undefined, { command: { resume } });
  const last = stream.messages.at(-1);
  const regenerate = () =>
    stream.submit(undefined, { checkpoint: stream.getMessagesMetadata(last).firstSeenState.parent_checkpoint });

  return (
    <main aria-busy={stream.isLoading || stream.isThreadLoading}>
      <ol>
        {stream.messages.map((message) => (
          <li key={message.id} className={message.type}>
            {message.content || stream.getToolCalls(message).map(({ call, state }) => `${call.name}: ${state}`)}
          </li>
        ))}
      </ol>
      {stream.interrupt && (
        <section aria-label="Question">
          Run {stream.interrupt.value?.toolName} with {JSON.stringify(stream.interrupt.value?.input)}?
          <Button onClick={() => answer(true)}>Approve</Button>
          <Button onClick={() => answer(false)}>Refuse</Button>
        </section>
      )}
      {stream.error && <p role="alert">{stream.error.message}</p>}
      <p role="status">{stream.toolProgress.map(({ name, state }) => `${name} ${state}`)}</p>
      <form action={send}>
        <input name="message" aria-label="Message" />
        {stream.isLoading ? <Button onClick={stream.stop}>Stop</Button> : <button type="submit">Send</button>}
        {options.fetchStateHistory && <Button onClick={regenerate}>Regenerate</Button>}
      </form>
    </main>
  );
}

const Button = (props) => <button type="button" {...props} />;

createRoot(document.getElementById("root")).render(<Chat />);
