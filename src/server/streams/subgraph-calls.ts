// A thread's stream gives each call of a subgraph node a namespace, such as ["research:<id>"], and tells of its start
// and its end there. A chunk names only the nodes above it. So calls of one node that overlap, as those of several Sends
// do, share a namespace, which ends with the last of them.
import type { TaskEvent } from "../../../types/api/chunks.js";
import { AbortError } from "../../core/errors.js";
import type { ThreadEvents } from "./thread-events.js";

type Names = readonly string[];

interface OpenCall {
  readonly namespace: Names;
  readonly taskIds: Set<string>;
  /** How it ends, unless one of its remaining tasks does worse. */
  outcome: keyof typeof LIFECYCLE;
}

const LIFECYCLE = { done: "completed", paused: "interrupted", failed: "failed" };

/** The subgraph nodes that are under way in one run. */
export class SubgraphCalls {
  private readonly open = new Map<string, OpenCall>();

  /** The run's id is part of each namespace, since a client reads none again once it has ended, even by a pause. */
  constructor(
    private readonly events: ThreadEvents,
    private readonly runId: string,
  ) {}

  /** The namespace of the subgraph node at a path. A graph that a node's code has invoked has none. */
  find(path: Names): Names | undefined {
    return path.length === 0 ? path : this.open.get(JSON.stringify(path))?.namespace;
  }

  /** Takes note of a task of the graph at a path. */
  read({ id, node, kind, status, error }: TaskEvent, path: Names): void {
    const parent = kind === "subgraph" && this.find(path);
    if (!parent) return;
    const key = JSON.stringify([...path, node]);
    const known = this.open.get(key);
    const call: OpenCall = known ?? {
      namespace: [...parent, `${node}:${this.runId}.${id}`],
      taskIds: new Set(),
      outcome: "done",
    };
    if (!known) this.events.send("lifecycle", { event: "started", graph_name: node }, call.namespace);
    this.open.set(key, call);
    if (status === "started") return void call.taskIds.add(id);
    call.taskIds.delete(id);
    const outcome = error instanceof AbortError ? "paused" : status;
    if (outcome === "failed" || call.outcome === "done") call.outcome = outcome;
    if (call.taskIds.size > 0) return;
    this.open.delete(key);
    this.events.send("lifecycle", { event: LIFECYCLE[call.outcome] }, call.namespace);
  }

  /** Ends those that a stop has cut short, the innermost first. */
  close(): void {
    for (const { namespace } of [...this.open.values()].reverse())
      this.events.send("lifecycle", { event: LIFECYCLE.paused }, namespace);
    this.open.clear();
  }
}
