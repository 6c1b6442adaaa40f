import { CancellationToken } from "../../core/cancellation.js";
import { AbortError, GraphError } from "../../core/errors.js";
import { MemoryCheckpointer } from "../../index.js";
import type { AnyRunOptions } from "../../integration/index.js";
import { toErrorBody, toHttpError } from "../errors.js";
import type { GraphService } from "../service.js";
import type { Feed } from "../streams/feed.js";
import type { RunOutcome } from "../streams/outcome.js";
import { relay, toStreamOptions } from "./relay.js";
import type { RunDetails, ServedRun } from "./served-run.js";

/** Runs a graph without a thread. The runner has nothing to keep of such a run, so it lives in its feed. */
export function startUnstored(
  service: GraphService,
  run: ServedRun & { readonly details: RunDetails },
  input: unknown,
  given: AnyRunOptions,
): Promise<Feed> {
  const { feeds, settings } = service;
  const { graph: stored, view } = run.assistant;
  // A checkpointer that lasts for one run lets it pause, and leaves nothing behind.
  const graph = stored.checkpointer
    ? stored.with({ checkpointer: new MemoryCheckpointer(stored.checkpointerOptions) })
    : stored;
  const [feed, token] = [feeds.openUnstored(run), new CancellationToken()];
  const options = { ...given, ...toStreamOptions(graph, run.details), threadId: run.threadId, signal: token.signal };
  feed.cancel = (reason) => {
    if (feed.stop || token.reason) return;
    feed.run = { ...feed.run, cancelReason: reason };
    token.cancel(new AbortError(new Error(reason)));
  };
  const end = (outcome: RunOutcome): void => {
    feed.run = { ...feed.run, status: outcome.status, stoppedAt: new Date() };
    feed.end(outcome);
  };
  return new Promise((accept, refuse) => {
    let hasBegun = false;
    const onBegin = (): void => {
      hasBegun = true;
      accept(feed);
    };
    const fail = (error: unknown): void => {
      const refusal = !hasBegun && toHttpError(error, view.allow);
      if (refusal) {
        feeds.delete(feed);
        return refuse(refusal);
      }
      if (token.reason && error instanceof AbortError) return end({ status: "cancelled" });
      settings.onError(error);
      end({ status: "failed", error: toErrorBody(error, view.allow) });
    };
    feeds.setLocal(feed, true);
    const relayOptions = { token, isFork: false, isRepeat: false, onBegin, onToolError: settings.onError };
    void relay(graph.stream(input, options), feed, relayOptions)
      .then((result) => {
        if (result.status === "paused" && result.waits?.some(({ kind }) => kind !== "deadline"))
          throw new GraphError(
            "MISSING_CHECKPOINTER",
            "The run sleeps or waits for mail, and has no thread to wake on.",
          );
        end(result);
      })
      .catch(fail)
      .finally(() => {
        feeds.setLocal(feed, false);
        accept(feed);
      });
  });
}
