import type { MessageEvent } from "../../../types/api/chunks.js";
import type { RunResult } from "../../../types/api/results.js";
import type { StreamMode } from "../../../types/api/stream-mode.js";
import type { CancellationToken } from "../../core/cancellation.js";
import { AbortError } from "../../core/errors.js";
import { noop } from "../../core/promise.js";
import type { HostedGraph, RunStream } from "../../integration/index.js";
import { EventMapper } from "../streams/event-mapper.js";
import type { Feed } from "../streams/feed.js";
import { GRAPH_MODES } from "../streams/modes.js";
import { publishRunning } from "../streams/outcome.js";
import type { RunDetails } from "./served-run.js";

/** How a run is relayed. */
export interface RelayOptions {
  /** Is cancelled when the run is, after which it waits for no client. */
  readonly token: CancellationToken;
  readonly isFork: boolean;
  /** Whether an earlier attempt may have sent events. */
  readonly isRepeat: boolean;
  /** Is called once the graph has taken its input. */
  onBegin(): void;
  /** Gets the errors of tools. They do not fail the run, since the model is told of them. */
  onToolError(error: unknown): void;
}

/** The options with which a graph streams what a run records. */
export function toStreamOptions(
  graph: HostedGraph,
  { modes, subgraphs }: RunDetails,
): { streamMode: StreamMode[]; subgraphs: boolean } {
  // The first mode gives the first chunk. An entrypoint has no values before its end.
  return {
    streamMode: [graph.isEntrypoint ? "tasks" : "values", ...modes.flatMap((one) => GRAPH_MODES[one])],
    subgraphs: subgraphs || modes.includes("thread"),
  };
}

/** Reads a graph's stream into a feed, no faster than the feed's clients do, and gives the run's result. */
export async function relay(stream: RunStream, feed: Feed, options: RelayOptions): Promise<RunResult> {
  const [{ log, view, run }, { token, isFork, isRepeat }] = [feed, options];
  const { runId, threadId } = run;
  const mapper = new EventMapper(view, log, { runId, threadId, subgraphs: stream.subgraphs, isFork, isRepeat });
  stream.onMessageEvent = (event) => {
    const { type, error, cause }: MessageEvent = Object(event);
    if (type === "tool-error") options.onToolError(cause ?? new Error(String(error)));
  };
  let step = await stream.next();
  publishRunning(log, runId);
  options.onBegin();
  const unlisten = token.onCancel(() => log.wake());
  try {
    for (; !step.done; step = await stream.next()) {
      mapper.sendChunk(step.value);
      while (log.needsDrain && !token.reason) await log.waitForDrain();
    }
  } catch (error) {
    // If a chunk could not be sent, the graph is still running.
    await stream.return().catch(noop);
    throw error;
  } finally {
    unlisten();
    mapper.close();
  }
  if (step.value) return step.value;
  throw new AbortError("its stream was closed");
}
