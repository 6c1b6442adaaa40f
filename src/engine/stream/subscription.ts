import type { StreamMode } from "../../../types/api/stream-mode.js";
import type { ChunkSink } from "../../core/chunks.js";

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
