import type { StreamMode } from "../../types/api/stream-mode.js";
import type { CancellationToken } from "./cancellation.js";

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
  /** Hears each `emitMessage` at any depth. Unlike the mode `messages`, it does not make models stream. */
  onMessageEvent?: ((event: unknown) => void) | undefined;
  /** Something for the run to wait for, while at least so many chunks are unread and the reader has not asked for more. */
  waitForReader(backlog: number): Promise<void> | undefined;
}
