// The events of a thread's stream, which `@langchain/react` and `client.threads.stream` read. Each belongs to a channel,
// and has an id by which the client drops what it is sent twice. A message is a list of blocks:
//
//   message-start, content-block-start 0, content-block-delta 0 …, content-block-finish 0, message-finish
import type { Snapshot } from "../../../types/api/results.js";
import type { Fields } from "../../core/freeze.js";
import { toJson } from "../json.js";
import type { EventLog } from "./event-log.js";
import type { CallDraft, MessageChange, MessageDraft } from "./message-tracker.js";

/** The channels that a client can subscribe to. */
export const CHANNELS = [
  "values",
  "updates",
  "messages",
  "tools",
  "lifecycle",
  "input",
  "checkpoints",
  "tasks",
  "custom",
] as const;

export type Channel = (typeof CHANNELS)[number];

type Namespace = readonly string[];
/** What a block of a message holds: its text, its reasoning, or one call. */
type Block = "text" | "reasoning" | CallDraft;

const SOURCES = { input: "input", step: "loop", stop: "loop", edit: "update", fork: "fork" };

/** Writes one run's events for its thread's stream. */
export class ThreadEvents {
  private readonly blocks = new WeakMap<MessageDraft, Block[]>();

  constructor(
    private readonly log: EventLog,
    private readonly runId: string,
  ) {}

  send(channel: Channel, data: unknown, namespace: Namespace = [], node?: string, isCopy = false): void {
    const { log, runId } = this;
    const timestamp = Date.now();
    const event = {
      type: "event",
      event_id: `${runId}:${log.nextId}`,
      seq: takeSequenceNumber(timestamp),
      method: channel === "input" ? "input.requested" : channel,
      params: { namespace, timestamp, node, data },
    };
    const text = `event: ${event.method}\ndata: ${toJson(event)}\nid: ${event.event_id}\n\n`;
    log.append({ text, mode: "thread", channel, namespace, ...(isCopy && { isCopy }) });
  }

  /** A client drops no message for values whose step is below one that it has seen. So a fork's steps are left out. */
  sendCheckpoint({ checkpointId, parentId, step, source }: Snapshot, values: object, isFork: boolean): void {
    this.send("checkpoints", {
      id: checkpointId,
      parent_id: parentId,
      source: SOURCES[source],
      ...(!isFork && { step }),
    });
    this.send("values", values);
  }

  /** Sends a change within its graph's namespace. With `isShared`, it is also sent as the top graph's own. */
  sendMessageChange(change: MessageChange, graph: Namespace, node: string | undefined, isShared: boolean): void {
    const sendToAll = (channel: Channel, data: Fields, below: Namespace): void => {
      this.send(channel, data, [...graph, ...below], node);
      if (isShared) this.send(channel, data, below, node, true);
    };
    if (!("draft" in change)) return sendToAll("tools", toToolData(change), []);
    const { draft } = change;
    // A client assembles one message at a time in each namespace, and models may run side by side.
    const send = (event: string, data: Fields): void =>
      sendToAll("messages", { event, ...data }, [`model:${draft.id}`]);
    const known = this.blocks.get(draft);
    const blocks = known ?? [];
    if (!known) {
      this.blocks.set(draft, blocks);
      send("message-start", { role: "ai", id: draft.id });
    }
    if (change.type === "start") return;
    if (change.type === "finish") {
      for (const [index, block] of blocks.entries())
        send("content-block-finish", { index, content: toFinalContent(draft, block) });
      return send("message-finish", { usage: change.usage });
    }
    const block = change.type === "call" ? change.call : change.type;
    if (!blocks.includes(block))
      send("content-block-start", { index: blocks.push(block) - 1, content: toEmptyContent(block) });
    if (change.type !== "call" || change.isMilestone)
      send("content-block-delta", { index: blocks.indexOf(block), delta: toDelta(block, change.delta) });
  }
}

let lastSequenceNumber = 0;

/** Clients compare these across runs, which different servers may have had. Only the time orders those. */
function takeSequenceNumber(time: number): number {
  lastSequenceNumber = Math.max(lastSequenceNumber + 1, time * 1_000);
  return lastSequenceNumber;
}

function toEmptyContent(block: Block): Fields {
  return typeof block === "string"
    ? { type: block, [block]: "" }
    : { type: "tool_call_chunk", id: block.id, name: block.name, args: "" };
}

function toDelta(block: Block, delta: string): Fields {
  return typeof block === "string"
    ? { type: `${block}-delta`, [block]: delta }
    : { type: "block-delta", fields: { type: "tool_call_chunk", args: block.args } };
}

function toFinalContent(draft: MessageDraft, block: Block): Fields {
  return typeof block === "string"
    ? { type: block, [block]: draft[block] }
    : { type: "tool_call", id: block.id, name: block.name, args: block.input ?? {} };
}

function toToolData(change: Exclude<MessageChange, { draft: unknown }>): Fields {
  const call = { tool_call_id: change.call.toolCallId };
  if (change.type === "tool-start")
    return { event: "tool-started", ...call, tool_name: change.call.name, input: change.input };
  if (change.type === "tool-progress") return { event: "tool-output-delta", ...call, delta: toJson(change.output) };
  return change.message.status === "error"
    ? { event: "tool-error", ...call, message: change.message.content }
    : { event: "tool-finished", ...call, output: change.output };
}
