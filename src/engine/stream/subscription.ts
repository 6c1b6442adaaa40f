import type { StreamMode } from "../../../types/api/stream-mode.js";
import type { CancellationToken } from "../../core/cancellation.js";

/** Every stream mode. */
export const STREAM_MODES = ["values", "updates", "custom", "messages", "tasks", "checkpoints", "interrupts"];

/** A chunk, as the loop makes it. */
export interface AnyChunk {
  readonly type: StreamMode | "paused";
  readonly data: unknown;
  readonly path: readonly string[];
  readonly node?: string;
}

/** Where a run's chunks go. */
export interface ChunkSink {
  readonly modes: ReadonlySet<string>;
  readonly subgraphs: boolean;
  /** Is given the run's token before any chunk, so that it can stop the run. */
  attach(token: CancellationToken): void;
  push(chunk: AnyChunk): void;
  /** Something for the run to wait for, while at least so many chunks are unread and the reader has not asked for more. */
  waitForReader(backlog: number): Promise<void> | undefined;
}

/** A sink, as one run sees it. */
export interface Subscription {
  readonly sink: ChunkSink;
  /** How many subgraph nodes lie above the run that it was attached to. */
  readonly depth: number;
  /** Whether it gets this run's tokens even without `subgraphs`. */
  readonly getsTokens: boolean;
}

/** Whether a subscription wants the chunks of a mode from a run at this depth. Questions come from every depth. */
export function wantsChunk({ sink, depth, getsTokens }: Subscription, mode: StreamMode, runDepth: number): boolean {
  if (!sink.modes.has(mode)) return false;
  return depth === runDepth || sink.subgraphs || mode === "interrupts" || (mode === "messages" && getsTokens);
}
