import { Fragment } from "preact";
import { useState } from "preact/hooks";
import type { Json } from "../../core/json.js";
import type { ChatMessage, ChatPart } from "../chat.js";
import { formatUsage } from "./format.js";
import { JsonContents, JsonTree, Text } from "./value.js";

const FIRST_MESSAGES = 40;
const LONG_MESSAGE = 5_000;

type ToolResult = Extract<ChatPart, { type: "result" }>;

/** The end of a conversation, with each tool's result under its call. All of it is text. */
export function Messages({ messages }: { messages: readonly ChatMessage[] }) {
  const [limit, setLimit] = useState(FIRST_MESSAGES);
  const hidden = Math.max(0, messages.length - limit);
  const shown = messages.slice(hidden);
  const results = matchResults(shown);
  const attached = new Set<ChatPart>(results.values());
  return (
    <div class="messages">
      {hidden > 0 && (
        <button type="button" class="link" onClick={() => setLimit(limit * 2)}>
          Show earlier messages ({hidden.toLocaleString()})
        </button>
      )}
      {shown.map((message, index) => (
        <Fragment key={message.id ?? hidden + index}>
          <Message message={message} parts={message.parts.filter((part) => !attached.has(part))} results={results} />
          {message.summary && (
            <details class="summary">
              <summary class="note">The model gets a summary in place of the messages up to here</summary>
              <Text kind="" text={message.summary} first={LONG_MESSAGE} />
            </details>
          )}
        </Fragment>
      ))}
    </div>
  );
}

/** A message with those of its parts that are not shown under a call. */
function Message(props: {
  message: ChatMessage;
  parts: readonly ChatPart[];
  results: ReadonlyMap<ChatPart, ToolResult>;
}) {
  const { role, usage, cutShort } = props.message;
  if (props.parts.length === 0 && props.message.parts.length > 0) return null;
  return (
    <article class="message" data-role={role} aria-label={role}>
      <header>
        <b>{role}</b>
        {cutShort && <span class="badge cancelled">{cutShort}</span>}
        {usage && <span class="note">{formatUsage(usage)}</span>}
      </header>
      {props.parts.map((part, index) => (
        <Part key={index} part={part} result={props.results.get(part)} />
      ))}
    </article>
  );
}

/** Some providers use one id for the calls of every turn, so a result belongs to the last call before it. */
function matchResults(messages: readonly ChatMessage[]): Map<ChatPart, ToolResult> {
  const [calls, results] = [new Map<string, ChatPart>(), new Map<ChatPart, ToolResult>()];
  for (const part of messages.flatMap(({ parts }) => parts)) {
    if (part.type === "call") calls.set(part.callId, part);
    const call = part.type === "result" && calls.get(part.callId);
    if (call && !results.has(call)) results.set(call, part);
  }
  return results;
}

function Part({ part, result }: { part: ChatPart; result: ToolResult | undefined }) {
  switch (part.type) {
    case "text":
    case "reasoning":
      return (
        <p class={part.type}>
          <Text kind="" text={part.text} first={LONG_MESSAGE} />
        </p>
      );
    case "call":
      return <ToolCall name={part.name} input={part.value} result={result} />;
    case "result":
      return <ToolCall name={part.name} result={part} />;
    case "other":
      return <JsonTree name={part.name} tree={part.value} open={0} />;
  }
}

function ToolCall({ name, input, result }: { name: string; input?: Json; result: ToolResult | undefined }) {
  return (
    <div class="tool">
      <div class="caption">
        <code>{name}</code>
        {result && <span class={`badge ${result.outcome === "done" ? "done" : "failed"}`}>{result.outcome}</span>}
      </div>
      {input !== undefined && <JsonContents tree={input} open={1} />}
      {result && result.value !== null && (
        <div class="result">
          <JsonContents tree={result.value} open={1} />
        </div>
      )}
    </div>
  );
}
