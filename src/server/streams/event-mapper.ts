import type { MessageEvent, TaskEvent } from "../../../types/api/chunks.js";
import type { Snapshot } from "../../../types/api/results.js";
import type { Fields } from "../../core/freeze.js";
import type { AnyChunk } from "../../integration/index.js";
import { toErrorBody } from "../errors.js";
import { type ClientView, toNamespace } from "../view.js";
import type { EventLog } from "./event-log.js";
import { type MessageChange, MessageTracker, toMessageChunk } from "./message-tracker.js";
import type { ProtocolMode } from "./modes.js";
import { SubgraphCalls } from "./subgraph-calls.js";
import { ThreadEvents } from "./thread-events.js";
import { toMessageTrace, toTaskTrace } from "./traces.js";

type GraphPath = readonly string[];

/** The attempt at a run whose chunks are mapped. */
export interface MappedRun {
  readonly runId: string;
  readonly threadId: string;
  readonly subgraphs: boolean;
  readonly isFork: boolean;
  /** Whether an earlier attempt may have sent events. */
  readonly isRepeat: boolean;
}

/** Turns one run's chunks into the events of the modes that it records. */
export class EventMapper {
  private readonly tracker: MessageTracker;
  private readonly thread: ThreadEvents | undefined;
  private readonly subgraphs: SubgraphCalls | undefined;

  constructor(
    private readonly view: ClientView,
    private readonly log: EventLog,
    private readonly run: MappedRun,
  ) {
    this.tracker = new MessageTracker(view.allow, run.isRepeat);
    this.thread = log.modes.has("thread") ? new ThreadEvents(log, run.runId) : undefined;
    this.subgraphs = this.thread && new SubgraphCalls(this.thread, run.runId);
  }

  /** Sends the events for a chunk. */
  sendChunk({ type, data, path, node }: AnyChunk): void {
    if (type === "values") this.sendValues(data, path);
    else if (type === "custom") this.sendCustom(data, path, node);
    else if (type === "tasks") this.sendTask(data as TaskEvent, path);
    else if (type === "checkpoints") this.sendCheckpoint(data as Snapshot, path);
    else if (type === "messages" && this.view.showsTokens(path))
      for (const change of this.tracker.read(data as MessageEvent)) this.sendMessageChange(change, path, node);
  }

  /** Sends what is left to say once the graph has stopped. */
  close(): void {
    this.subgraphs?.close();
  }

  /** Sends an event, if its mode is recorded and it has data. */
  private send(mode: ProtocolMode, path: GraphPath, createData: () => unknown, name: string = mode): void {
    if (!this.log.modes.has(mode)) return;
    const data = createData();
    if (data === undefined && mode !== "custom") return;
    this.log.publish(path.length > 0 && this.run.subgraphs ? `${name}|${toNamespace(path)}` : name, data, mode);
  }

  private describeOrigin(path: GraphPath, node: string | undefined): Fields {
    return { run_id: this.run.runId, thread_id: this.run.threadId, langgraph_node: node, path };
  }

  private toThreadNamespace(path: GraphPath): GraphPath {
    return this.subgraphs?.find(path) ?? path;
  }

  private sendValues(values: unknown, path: GraphPath): void {
    this.send("values", path, () => this.view.filterValues(values, path));
    // Those of the graph itself go with its checkpoints.
    const namespace = this.subgraphs?.find(path);
    if (namespace?.length) this.thread?.send("values", this.view.filterValues(values, path), namespace);
  }

  private sendCustom(data: unknown, path: GraphPath, node: string | undefined): void {
    const metadata = this.describeOrigin(path, node);
    this.send("events", path, () => ({ event: "on_custom_event", name: "custom", data, metadata, tags: [] }));
    this.send("custom", path, () => data);
    this.thread?.send("custom", { payload: data }, this.toThreadNamespace(path));
  }

  private sendTask(event: TaskEvent, path: GraphPath): void {
    const { id, node, kind, step, status, updates = [], error } = event;
    // The result of a task() call is no write to the state, so it is never output.
    const isCall = kind === "task";
    const { view } = this;
    const shown = isCall ? (view.allow.state ? updates : []) : updates.map((update) => view.filterValues(update, path));
    const describeTask = (): Fields => {
      const task = { id, name: node, step, status, interrupts: [] };
      if (status === "started") return { ...task, input: null, triggers: [] };
      if (status === "failed") return { ...task, error: toErrorBody(error, view.allow).message };
      return { ...task, result: shown.flatMap((one) => (isCall ? [["__return__", one]] : Object.entries(one ?? {}))) };
    };
    if (!isCall) this.send("events", path, () => toTaskTrace(event, shown, this.describeOrigin(path, node)));
    this.send("tasks", path, describeTask);
    this.subgraphs?.read(event, path);
    this.thread?.send("tasks", describeTask(), this.toThreadNamespace(path));
    for (const update of shown) {
      this.send("updates", path, () => ({ [node]: update }));
      this.thread?.send("updates", { node, values: update }, this.toThreadNamespace(path));
    }
  }

  private sendCheckpoint(snapshot: Snapshot, path: GraphPath): void {
    this.send("checkpoints", path, () => {
      const state = this.view.describeSnapshot(this.run.threadId, snapshot, path);
      const parent_config = state.parent_checkpoint && { configurable: state.parent_checkpoint };
      return { ...state, config: { configurable: state.checkpoint }, parent_config };
    });
    if (path.length === 0)
      this.thread?.sendCheckpoint(snapshot, this.view.filterValues(snapshot.values), this.run.isFork);
  }

  private sendMessageChange(change: MessageChange, path: GraphPath, node: string | undefined): void {
    const metadata = { ...this.describeOrigin(path, node), tags: "draft" in change ? change.draft.tags : [] };
    // CopilotKit ignores tuples once it has had a token as an event, so the event goes first.
    this.send("events", path, () => toMessageTrace(change, metadata));
    const toTuple = (message: Fields | undefined): unknown => message && [message, metadata];
    this.send("messages-tuple", path, () => toTuple(toTupleMessage(change)), "messages");
    this.send("tools", path, () => toToolEvent(change));
    if (this.log.modes.has("messages")) this.sendWholeMessage(change, path, metadata);
    if (!this.thread) return;
    // A subgraph's part in the thread's conversation shows there too, before the subgraph has ended.
    const isShared = path.length > 0 && this.view.showsConversation(path);
    this.thread.sendMessageChange(change, this.toThreadNamespace(path), node, isShared);
  }

  private sendWholeMessage(change: MessageChange, path: GraphPath, metadata: Fields): void {
    const send = (kind: string, data: unknown): void => this.send("messages", path, () => data, `messages/${kind}`);
    if (change.type === "tool-end" && change.isOwnMessage) return send("complete", [change.message]);
    if (!("draft" in change)) return;
    const { draft } = change;
    if (change.type === "start") return send("metadata", { [String(draft.id)]: { metadata } });
    if (change.type === "finish") return send("complete", [draft.toMessage()]);
    if (change.isMilestone) send("partial", [draft.toMessage()]);
  }
}

function toTupleMessage(change: MessageChange): Fields | undefined {
  if (change.type === "start" && change.restarts) return { type: "remove", id: change.draft.id, content: "" };
  return change.type === "tool-end" && change.isOwnMessage ? change.message : toMessageChunk(change);
}

function toToolEvent(change: MessageChange): Fields | undefined {
  if (change.type === "tool-start") return { event: "on_tool_start", ...change.call, input: change.input };
  if (change.type === "tool-progress") return { event: "on_tool_event", ...change.call, data: change.output };
  if (change.type !== "tool-end") return undefined;
  const { call, message, output } = change;
  return message.status === "error"
    ? { event: "on_tool_error", ...call, error: message.content }
    : { event: "on_tool_end", ...call, output };
}
