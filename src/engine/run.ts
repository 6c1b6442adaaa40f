import type { Hooks } from "../../types/api/hooks.js";
import type { Cache } from "../../types/api/policies.js";
import type { Store } from "../../types/api/store.js";
import type { StreamMode } from "../../types/api/stream-mode.js";
import type { State } from "../channels/state.js";
import type { CancellationToken } from "../core/cancellation.js";
import type { GraphError } from "../core/errors.js";
import { createId } from "../core/ids.js";
import type { Limiter } from "../core/limiter.js";
import type { Schema } from "../core/schema.js";
import type { Frame, Scope, TaskResult } from "./frame.js";
import type { Limits } from "./plan.js";
import type { Persistence, TaskLog } from "./ports.js";
import type { Node, Program } from "./program.js";
import { type Subscription, wantsChunk } from "./stream/subscription.js";

/** What a run's options come to. A subgraph inherits them. */
export interface Settings {
  readonly threadId: string | undefined;
  /** The `threadId` that nodes see. */
  readonly visibleThreadId: string | undefined;
  readonly context: unknown;
  /** The schema that has parsed the context, if one has. */
  readonly contextSchema: Schema | undefined;
  readonly recursionLimit: number;
  readonly limiter: Limiter | undefined;
  readonly failFast: boolean;
  readonly drain: Pick<AbortSignal, "aborted"> | undefined;
  readonly store: Store | undefined;
  readonly cache: Cache | undefined;
  readonly hooks: readonly Hooks[];
  readonly subscriptions: readonly Subscription[];
  readonly executor: TaskExecutor | undefined;
}

/** Runs the nodes that have a `taskQueue` somewhere else. All others run in the process, and so do all routers. */
export interface TaskExecutor {
  /** Gives the node's result, as it would be after its policies. It throws the node's error, or `PAUSE`. */
  execute(task: NodeTask, taskQueue: string): Promise<TaskResult>;
}

/** A task of a step, as an executor gets it. */
export interface NodeTask {
  readonly run: Run;
  readonly frame: Frame;
  readonly node: Node;
  readonly input: unknown;
  readonly token: CancellationToken;
  readonly log: TaskLog;
  readonly id: string;
}

/** The attempt within which a subgraph runs. */
export interface RunOwner {
  readonly run: Run;
  readonly node: Node;
  readonly state: State;
  readonly ended: boolean;
  /** Whether a cache waits for its result, or for that of an attempt around it. */
  readonly isCached: boolean;
  isWithin(other: RunOwner): boolean;
  /** Tells its idle timeout that work goes on. */
  reportProgress(): void;
  restrictCaching(reach: "thread" | "none"): void;
}

/** What stays the same while one graph runs. All that changes is in its `Frame`. */
export class Run implements Scope, Limits {
  readonly path: readonly string[];
  readonly parent: Run | undefined;
  readonly parentState: State | undefined;
  #id: string | undefined;

  constructor(
    readonly program: Program,
    readonly settings: Settings,
    readonly token: CancellationToken,
    readonly persistence: Persistence,
    readonly owner?: RunOwner,
    private readonly getId: () => string = () => persistence.thread?.id ?? createId(),
  ) {
    this.parent = owner?.run;
    this.parentState = owner?.state;
    this.path = owner ? [...owner.run.path, owner.node.name] : [];
  }

  /** Starts the ids of its tasks. It is the same in every process that runs it. */
  get id(): string {
    this.#id ??= this.getId();
    return this.#id;
  }

  get cancelled(): GraphError | undefined {
    return this.token.reason;
  }

  get draining(): boolean {
    return this.settings.drain?.aborted === true && this.persistence.thread !== undefined;
  }

  get recursionLimit(): number {
    return this.settings.recursionLimit;
  }

  /** Whether any stream wants this run's chunks of a mode. Chunks are made only then. */
  hasSubscriber(mode: StreamMode): boolean {
    const { subscriptions } = this.settings;
    return subscriptions.length > 0 && subscriptions.some((one) => wantsChunk(one, mode, this.path.length));
  }

  /** Sends a chunk to the streams that want it. */
  emit(type: StreamMode, data: unknown, node?: string): void {
    for (const subscription of this.settings.subscriptions) {
      if (!wantsChunk(subscription, type, this.path.length)) continue;
      const path = subscription.depth === 0 ? this.path : this.path.slice(subscription.depth);
      subscription.sink.push(node === undefined ? { type, data, path } : { type, node, data, path });
    }
  }

  /** Something to wait for, while a reader is behind by at least so many chunks. */
  waitForReaders(backlog: number): Promise<void> | undefined {
    for (const { sink } of this.settings.subscriptions) {
      const waiting = sink.waitForReader(backlog);
      if (waiting) return waiting;
    }
    return undefined;
  }
}
