import type { TaskEvent } from "../../types/api/chunks.js";
import type { Snapshot } from "../../types/api/results.js";
import type { MessageEvent } from "../../types/api/runtime.js";
import type { StreamMode } from "../../types/api/stream-mode.js";
import type { Fields } from "../core/freeze.js";
import type { AnyChunk } from "../pregel/outlet.js";
import { failureOfThrown } from "./errors.js";
import type { Feed } from "./feed.js";
import { Tokens, toolEventOf } from "./messages.js";
import { namespaceOf, type View } from "./view.js";

/** For each of the protocol's stream modes, the mode of the graph that feeds it. */
export const SOURCES = {
  values: "values",
  updates: "tasks",
  tasks: "tasks",
  checkpoints: "checkpoints",
  custom: "custom",
  "messages-tuple": "messages",
  tools: "messages",
} as const satisfies Record<string, StreamMode>;

/** A stream mode of the protocol. */
export type Mode = keyof typeof SOURCES;

/** Turns one run's chunks into the protocol's events. */
export class Narrator {
  private readonly tokens = new Tokens();

  constructor(
    private readonly view: View,
    private readonly feed: Feed,
    private readonly run: { readonly id: string; readonly threadId: string },
    private readonly subgraphs: boolean,
  ) {}

  /** Sends the events for a chunk. */
  tell({ type, data, path, node }: AnyChunk): void {
    if (type === "values") this.send("values", path, () => this.view.values(data, path));
    else if (type === "custom") this.send("custom", path, () => data);
    else if (type === "tasks") this.task(data as TaskEvent, path);
    else if (type === "checkpoints") this.send("checkpoints", path, () => this.checkpoint(data as Snapshot, path));
    else if (type === "messages" && this.view.showsTokens(path)) this.token(data as MessageEvent, path, node);
  }

  /** Sends an event, if its mode is recorded. */
  send(mode: Mode, path: readonly string[], data: () => unknown): void {
    if (!this.feed.modes.has(mode)) return;
    const name = mode === "messages-tuple" ? "messages" : mode;
    this.feed.push(path.length > 0 ? `${name}|${namespaceOf(path)}` : name, data(), mode);
  }

  private task({ id, node, kind, step, status, updates = [], error }: TaskEvent, path: readonly string[]): void {
    // The result of a task() call is no write to the state, so it is never output.
    const isCall = kind === "task";
    const { view } = this;
    const shown = isCall ? (view.allow.state ? updates : []) : updates.map((update) => view.values(update, path));
    this.send("tasks", path, () => {
      const task = { id, name: node, step, status, interrupts: [] };
      if (status === "started") return { ...task, input: null, triggers: [] };
      if (status === "failed") return { ...task, error: failureOfThrown(error, view.allow).message };
      return { ...task, result: shown.flatMap((one) => (isCall ? [["__return__", one]] : Object.entries(one!))) };
    });
    for (const update of shown) this.send("updates", path, () => ({ [node]: update }));
  }

  private checkpoint(snapshot: Snapshot, path: readonly string[]): Fields {
    const state = this.view.state(this.run.threadId, snapshot, path);
    const parent_config = state.parent_checkpoint && { configurable: state.parent_checkpoint };
    return { ...state, config: { configurable: state.checkpoint }, parent_config };
  }

  private token(part: MessageEvent, path: readonly string[], node: string | undefined): void {
    const [chunk, toolEvent] = [this.tokens.chunkOf(part), toolEventOf(part)];
    const namespace = this.subgraphs ? path : [];
    const metadata = { run_id: this.run.id, thread_id: this.run.threadId, langgraph_node: node, path, tags: [] };
    if (chunk) this.send("messages-tuple", namespace, () => [chunk, metadata]);
    if (toolEvent) this.send("tools", namespace, () => toolEvent);
  }
}
