import type { MessageEvent, TaskEvent } from "../../types/api/chunks.js";
import type { Snapshot } from "../../types/api/results.js";
import type { StreamMode } from "../../types/api/stream-mode.js";
import type { Fields } from "../core/freeze.js";
import type { AnyChunk } from "../integration/index.js";
import type { Broadcaster } from "./broadcaster.js";
import { toErrorBody } from "./errors.js";
import { MessageChunker, toToolEvent } from "./messages.js";
import { type ClientView, toNamespace } from "./view.js";

/** The protocol's stream modes. */
export const PROTOCOL_MODES = [
  "values",
  "updates",
  "tasks",
  "checkpoints",
  "custom",
  "messages-tuple",
  "tools",
] as const;

export type ProtocolMode = (typeof PROTOCOL_MODES)[number];

/** For each of the protocol's stream modes, the graph's mode that its events are made from. */
export const GRAPH_MODES: Record<ProtocolMode, StreamMode> = {
  values: "values",
  updates: "tasks",
  tasks: "tasks",
  checkpoints: "checkpoints",
  custom: "custom",
  "messages-tuple": "messages",
  tools: "messages",
};

/** Turns one run's chunks into the protocol's events. */
export class EventMapper {
  private readonly tokens = new MessageChunker();

  constructor(
    private readonly view: ClientView,
    private readonly events: Broadcaster,
    private readonly run: { readonly id: string; readonly threadId: string },
    private readonly subgraphs: boolean,
  ) {}

  /** Sends the events for a chunk. */
  sendChunk({ type, data, path, node }: AnyChunk): void {
    if (type === "values") this.send("values", path, () => this.view.filterValues(data, path));
    else if (type === "custom") this.send("custom", path, () => data);
    else if (type === "tasks") this.sendTask(data as TaskEvent, path);
    else if (type === "checkpoints")
      this.send("checkpoints", path, () => this.describeCheckpoint(data as Snapshot, path));
    else if (type === "messages" && this.view.showsTokens(path)) this.sendMessagePart(data as MessageEvent, path, node);
  }

  /** Sends an event, if its mode is recorded. */
  send(mode: ProtocolMode, path: readonly string[], data: () => unknown): void {
    if (!this.events.modes.has(mode)) return;
    const name = mode === "messages-tuple" ? "messages" : mode;
    this.events.publish(path.length > 0 ? `${name}|${toNamespace(path)}` : name, data(), mode);
  }

  private sendTask({ id, node, kind, step, status, updates = [], error }: TaskEvent, path: readonly string[]): void {
    // The result of a task() call is no write to the state, so it is never output.
    const isCall = kind === "task";
    const { view } = this;
    const shown = isCall ? (view.allow.state ? updates : []) : updates.map((update) => view.filterValues(update, path));
    this.send("tasks", path, () => {
      const task = { id, name: node, step, status, interrupts: [] };
      if (status === "started") return { ...task, input: null, triggers: [] };
      if (status === "failed") return { ...task, error: toErrorBody(error, view.allow).message };
      return { ...task, result: shown.flatMap((one) => (isCall ? [["__return__", one]] : Object.entries(one ?? {}))) };
    });
    for (const update of shown) this.send("updates", path, () => ({ [node]: update }));
  }

  private describeCheckpoint(snapshot: Snapshot, path: readonly string[]): Fields {
    const state = this.view.describeSnapshot(this.run.threadId, snapshot, path);
    const parent_config = state.parent_checkpoint && { configurable: state.parent_checkpoint };
    return { ...state, config: { configurable: state.checkpoint }, parent_config };
  }

  private sendMessagePart(part: MessageEvent, path: readonly string[], node: string | undefined): void {
    const [chunk, toolEvent] = [this.tokens.toChunk(part), toToolEvent(part)];
    const namespace = this.subgraphs ? path : [];
    const metadata = { run_id: this.run.id, thread_id: this.run.threadId, langgraph_node: node, path, tags: [] };
    if (chunk) this.send("messages-tuple", namespace, () => [chunk, metadata]);
    if (toolEvent) this.send("tools", namespace, () => toolEvent);
  }
}
