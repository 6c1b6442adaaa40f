import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { getChild, isJsonObject } from "../../core/json.js";
import { type ChatMessage, toChat, toChatMessage } from "../chat.js";
import type { GraphView } from "../protocol.js";
import { liveMessages } from "./connection.js";
import { Form } from "./form.js";
import { formatCount, formatUsage } from "./format.js";
import { ActionButton } from "./gate.js";
import type { ShownStep } from "./loading.js";
import { Messages } from "./messages.js";
import { toOrigin, useDraft, useOpenThread } from "./open-thread.js";
import { useStore } from "./store.js";

/** How near the end counts as being at it, in pixels. */
const END_SLACK = 40;

/** The keys that are conversations, and any others that hold a list of messages. */
export function listChatKeys(graph: GraphView, shown: ShownStep | undefined): string[] {
  const values = shown?.view.values;
  const found = Object.keys(isJsonObject(values) ? values : {}).filter((key) =>
    toChatMessage(getChild(getChild(values, key), 0)),
  );
  return [...new Set([...graph.chats, ...found])];
}

/** The messages that the thread's run has streamed. They stay until the step that holds them is shown. */
export function useLiveMessages(shown: ShownStep | undefined): readonly ChatMessage[] {
  const { thread = "" } = useOpenThread();
  const last = useRef<{ thread: string; messages: readonly ChatMessage[] }>(undefined);
  const messages = useStore(liveMessages).get(thread);
  if (messages) last.current = { thread, messages };
  else if (!shown?.running || last.current?.thread !== thread) last.current = undefined;
  return shown?.latest === false ? [] : (last.current?.messages ?? []);
}

/** A conversation as of the chosen step, with the tokens that are arriving, and a field for the next message. */
export function ChatPane({ keys, shown }: { keys: readonly string[]; shown: ShownStep | undefined }) {
  const { graph, thread, readOnly } = useOpenThread();
  const [chosen = "", choose] = useState<string>();
  const key = keys.includes(chosen) ? chosen : (keys[0] ?? "");
  const stored = useMemo(() => toChat(getChild(shown?.view.values, key)) ?? [], [shown, key]);
  const messages = addLiveMessages(stored, useLiveMessages(shown));
  const usages = messages.flatMap(({ usage }) => usage ?? []);
  const sum = (side: "input" | "output"): number => usages.reduce((total, usage) => total + usage[side], 0);

  // It follows the end of the conversation, unless the reader has scrolled away from it.
  const [log, follows] = [useRef<HTMLDivElement>(null), useRef(true)];
  useLayoutEffect(() => {
    follows.current = true;
  }, [thread]);
  useLayoutEffect(() => {
    if (follows.current) log.current?.scrollTo(0, log.current.scrollHeight);
  });
  return (
    <section class="pane chat" aria-label="Conversation" tabIndex={-1}>
      <header>
        <h2>
          Conversation <span class="note">{formatCount(messages.length, "message")}</span>
        </h2>
        {usages.length > 0 && <span class="note">{formatUsage({ input: sum("input"), output: sum("output") })}</span>}
        {keys.length > 1 && (
          <select
            aria-label="Conversation key"
            value={key}
            onChange={({ currentTarget }) => choose(currentTarget.value)}
          >
            {keys.map((one) => (
              <option key={one}>{one}</option>
            ))}
          </select>
        )}
      </header>
      <div
        ref={log}
        class="log"
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls by keyboard
        tabIndex={0}
        onScroll={({ currentTarget: { scrollTop, clientHeight, scrollHeight } }) => {
          follows.current = scrollTop + clientHeight > scrollHeight - END_SLACK;
        }}
      >
        <Messages key={thread} messages={messages} />
      </div>
      {!readOnly && graph.input.properties?.[key]?.["x-type"] === "chat" && <Composer chatKey={key} shown={shown} />}
    </section>
  );
}

/** A stored message stands for the one that was streamed, unless it is only the start that a stopped run kept. */
function addLiveMessages(stored: readonly ChatMessage[], live: readonly ChatMessage[]): readonly ChatMessage[] {
  if (live.length === 0) return stored;
  const streamed = new Set(live.map(({ id }) => id));
  const kept = stored.filter(({ id, cutShort }) => cutShort !== "incomplete" || !streamed.has(id));
  const known = new Set(kept.map(({ id }) => id));
  return [...kept, ...live.filter(({ id }) => !known.has(id))];
}

function Composer({ chatKey, shown }: { chatKey: string; shown: ShownStep | undefined }) {
  const { thread, send } = useOpenThread();
  const [text = "", setText] = useDraft<string>("message");
  const sendMessage = async (): Promise<void> => {
    if (!text.trim()) throw new Error("Enter a message.");
    if (thread !== undefined && !shown) throw new Error("The thread is not shown yet.");
    if (shown?.latest && shown.step.status === "paused")
      throw new Error("The thread is paused. Carry it on first, or drop the pause with New input.");
    const value = { [chatKey]: [{ role: "user", content: text }] };
    await send({ route: "run", body: { ...(shown && toOrigin(shown)), input: { value } } });
    setText(undefined);
  };
  return (
    <Form
      label="Next message"
      fields={[]}
      send={sendMessage}
      buttons={
        <ActionButton primary usual>
          {shown?.latest === false ? "Fork and send" : "Send"}
        </ActionButton>
      }
    >
      <textarea
        aria-label="Message"
        placeholder="Message"
        rows={1}
        enterkeyhint="send"
        value={text}
        onInput={({ currentTarget }) => setText(currentTarget.value)}
      />
    </Form>
  );
}
