import type { Hooks } from "../../types/api/hooks.js";
import type { Cache } from "../../types/api/policies.js";
import type { ThreadStatus, UnmetJoin } from "../../types/api/results.js";
import type { Store } from "../../types/api/store.js";
import type { StreamMode } from "../../types/api/stream-mode.js";
import type { CancellationToken } from "../core/cancellation.js";
import type { GraphError } from "../core/errors.js";
import type { DocumentCursor } from "../durable/log/cursor.js";
import type { CallRecord, RootFrame } from "./frame.js";
import type { Limiter } from "./limiter.js";
import type { Outlet } from "./outlet.js";
import { Plan } from "./plan.js";
import type { Key, Program } from "./program.js";
import { State } from "./state.js";
import type { Effects, Task } from "./task.js";

/** What a run's options come to. A subgraph inherits them. */
export interface Settings {
  readonly threadId: string | undefined;
  readonly context: unknown;
  /** Whether a schema has parsed the context. */
  readonly contextParsed: boolean;
  readonly recursionLimit: number;
  readonly limiter: Limiter | undefined;
  readonly failFast: boolean;
  readonly drain: AbortSignal | undefined;
  readonly store: Store | undefined;
  readonly cache: Cache | undefined;
  readonly hooks: readonly Hooks[];
  /** The streams that read this run, or one above it. */
  readonly outlets: readonly Outlet[];
}

/** Where a subgraph's run belongs. */
export interface Nesting {
  readonly parent: Run;
  /** The node that is the subgraph, or that invoked it. */
  readonly node: string;
  /** Where the call is stored, if it is. */
  readonly call: DocumentCursor<CallRecord> | undefined;
  /** Starts the ids of its tasks. */
  id(): string;
}

let runs = 0;

/** One graph on its way: the data that the loop works on. */
export class Run {
  readonly path: readonly string[];
  readonly root: Run;
  readonly plan: Plan;
  state: State;
  status: ThreadStatus = "pending";
  step = -1;
  /** How many more steps this run may take. */
  remaining: number;
  unmet: readonly UnmetJoin[] = [];
  /** The state as the slot has it. */
  saved: State | undefined = undefined;
  /** Tasks that have finished, with their places in the step, and are not yet stored. */
  unsaved: [Task, number][] = [];
  /** A subgraph's writes, for its parent. */
  written: Map<Key, unknown[]> | undefined = undefined;
  /** The Commands for its parent, with which a subgraph ended. */
  upward: Effects | undefined = undefined;
  /** An answer that a graph within a node refused. Only that graph knows the schema. */
  refusal: GraphError | undefined = undefined;
  /** The frame as it was, before an update that came with an answer. */
  beforeAnswer: RootFrame | undefined = undefined;
  /** Counts the runs in the order in which they start. */
  readonly order = ++runs;
  /** A graph, here or below, has stopped at a breakpoint. */
  atBreakpoint = false;
  /** Stands in for the thread's nonce, where there is no thread. */
  nonce: string | undefined = undefined;
  /** The remembering subgraphs that are running. */
  recalled: Set<string> | undefined = undefined;

  constructor(
    readonly program: Program,
    readonly settings: Settings,
    readonly cancel: CancellationToken,
    /** Where it is stored, if it is. */
    readonly slot: DocumentCursor<RootFrame> | undefined,
    readonly nesting?: Nesting,
  ) {
    this.path = nesting ? [...nesting.parent.path, nesting.node] : [];
    this.root = nesting?.parent.root ?? this;
    this.plan = new Plan(program);
    this.state = State.initial(program);
    this.remaining = settings.recursionLimit;
  }

  /** Whether any stream wants this run's chunks of a mode. Chunks are made only then. */
  heard(mode: StreamMode): boolean {
    const { outlets } = this.settings;
    return outlets.length > 0 && outlets.some((outlet) => this.reaches(outlet, mode));
  }

  /** Sends a chunk to the streams that want it. */
  tell(type: StreamMode, data: unknown, node?: string): void {
    for (const outlet of this.settings.outlets) {
      if (!this.reaches(outlet, type)) continue;
      const path = outlet.depth === 0 ? this.path : this.path.slice(outlet.depth);
      outlet.push(node === undefined ? { type, data, path } : { type, node, data, path });
    }
  }

  /** Something to wait for, while a reader is behind by at least so many chunks. */
  readerBehind(chunks: number): Promise<void> | undefined {
    for (const outlet of this.settings.outlets) {
      const wanted = outlet.backlog >= chunks ? outlet.wanted() : undefined;
      if (wanted) return wanted;
    }
    return undefined;
  }

  private reaches(outlet: Outlet, mode: StreamMode): boolean {
    return outlet.modes.has(mode) && (outlet.subgraphs || mode === "messages" || outlet.depth === this.path.length);
  }
}
