// The one form that the pages of all the React clients draw, so that the same tests drive each.
import { useState } from "react";
import { createRoot } from "react-dom/client";

export const apiUrl = `${location.origin}/api`;
export const options = JSON.parse(new URLSearchParams(location.search).get("options") ?? "{}");

export const mount = (page) => createRoot(document.getElementById("root")).render(page);

/** The thread's id, which the address keeps over a reload. */
export function useThreadId() {
  const [threadId, setThreadId] = useState(location.hash.slice(1) || null);
  const onThreadId = (id) => {
    location.hash = id;
    setThreadId(id);
  };
  return { threadId, onThreadId };
}

export const readBase64 = async (file) => btoa(String.fromCharCode(...new Uint8Array(await file.arrayBuffer())));

/** A line for a message's text and pictures, and one for each of its calls. */
export function toLines({ content, tool_calls = [] }) {
  const toText = (part) => part.text ?? (part.type.startsWith("image") ? "[picture]" : "");
  const text = typeof content === "string" ? content : content.map(toText).join("");
  return [text, ...tool_calls.map(({ name, args }) => `${name} ${JSON.stringify(args)}`)].filter(Boolean);
}

export function Chat({ lines, question, isLoading, isRunning, error, send, answer, stop, regenerate }) {
  const submit = (form) => void send(form.get("message"), form.get("file").size > 0 ? form.get("file") : undefined);
  return (
    <main aria-busy={Boolean(isLoading || isRunning)}>
      <ol>
        {[...lines.entries()].map(([place, line]) => (
          <li key={place}>{line}</li>
        ))}
      </ol>
      {question?.toolName && (
        <section aria-label="Question">
          Run {question.toolName} with {JSON.stringify(question.input)}?
          <Button onClick={() => answer(true)}>Approve</Button>
          <Button onClick={() => answer(false)}>Refuse</Button>
        </section>
      )}
      {error && <p role="alert">{error.message}</p>}
      <form action={submit}>
        <input name="message" aria-label="Message" />
        <input name="file" type="file" aria-label="File" />
        {isRunning ? <Button onClick={() => stop()}>Stop</Button> : <button type="submit">Send</button>}
        {regenerate && <Button onClick={regenerate}>Regenerate</Button>}
      </form>
    </main>
  );
}

const Button = (props) => <button type="button" {...props} />;
