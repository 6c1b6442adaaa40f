// Carries out one call of the runner for a client's run: its start, a wake, or its recovery. The runner holds the thread
// and keeps the run's record. This adds the checks that need the thread to be held, the context, and the events.
import type { RunResult } from "../../../types/api/results.js";
import { AbortError, GraphError } from "../../core/errors.js";
import type { ThreadMetadata } from "../../index.js";
import { isRetried, type RunCall } from "../../runner/executor.js";
import type { Assistant } from "../assistant.js";
import { type HttpError, toErrorBody, toHttpError } from "../errors.js";
import type { GraphService } from "../service.js";
import { sleep } from "../sleep.js";
import type { Feed } from "../streams/feed.js";
import type { RunOutcome } from "../streams/outcome.js";
import { checkGraph, checkIdentity } from "../thread-store.js";
import { ClientView } from "../view.js";
import { checkNewMessages } from "../writes.js";
import { YIELD_MS } from "./affinity.js";
import { requireContext } from "./contexts.js";
import { checkDiscard, checkPauses } from "./pauses.js";
import { relay, toStreamOptions } from "./relay.js";
import { createRun, REFUSAL, type RunDetails, readDetails } from "./served-run.js";

/** A request that is waiting to learn whether the graph takes its run. */
export interface PendingRequest {
  /** The input, with what storage leaves out of it. */
  readonly input: unknown;
  accept(feed: Feed): void;
  refuse(error: HttpError): void;
}

/** What a call throws once it has dealt with its failure itself. */
const SETTLED = new AbortError("the server has settled it");

/** Carries out a call if its run is a client's, and leaves any other to `next`. */
export async function interceptCall(
  service: GraphService,
  call: RunCall,
  next: (call: RunCall) => Promise<RunResult>,
  request?: PendingRequest,
): Promise<RunResult> {
  const { runId, kind, threadId, claim } = call;
  const served = service.assistants.get(call.graph.key);
  if (!served || runId === undefined) return next(call);
  const details = readDetails(kind === "start" ? call.details : (await call.graph.queue.findRuns([runId]))[0]?.details);
  if (!details) return next(call);
  const kept = details.contextOrigin && service.contexts.find(runId, details.contextOrigin);
  // The process that has the original may be alive, unless the run is being recovered from it.
  const lacksContext = Boolean(details.contextOrigin) && (!kept || (!kept.isOriginal && kind !== "recovery"));
  if (service.affinity.shouldYield(runId, served.id, details.source, lacksContext)) {
    await claim.postpone(call.graph.name, 0);
    // Meanwhile this runner leaves the thread alone.
    await sleep(YIELD_MS);
    throw SETTLED;
  }
  service.affinity.reset(runId);
  // Once a deploy has moved the context to a function, no request will bring it. The runner then refuses the run.
  if (details.contextOrigin && !kept && !served.factory) {
    await service.contexts.postpone(call, runId, service.settings.onError);
    throw SETTLED;
  }
  const { allow, discardPause } = details;
  const assistant = { ...served, view: new ClientView(served.graph, allow), discardPause };
  const feed = service.feeds.open(
    createRun({ runId, threadId, assistant: served, details, status: "running" }),
    assistant.view,
  );
  service.feeds.setLocal(feed, true);
  try {
    return await new Attempt(
      service,
      kept ? { ...call, createContext: () => requireContext(kept) } : call,
      assistant,
      details,
      feed,
      request,
    ).run();
  } finally {
    service.feeds.setLocal(feed, false);
  }
}

class Attempt {
  private hasBegun = false;
  private stopOffering: ((isLast: boolean) => void) | undefined;

  constructor(
    private readonly service: GraphService,
    private readonly call: RunCall,
    /** With the rules of the handler that accepted the run. */
    private readonly assistant: Assistant,
    private readonly details: RunDetails,
    private readonly feed: Feed,
    private readonly request: PendingRequest | undefined,
  ) {}

  async run(): Promise<RunResult> {
    try {
      const result = await this.stream();
      await this.finish(result);
      return result;
    } catch (error) {
      throw await this.fail(error);
    } finally {
      this.stopOffering?.(false);
      this.request?.accept(this.feed);
    }
  }

  private async stream(): Promise<RunResult> {
    const { service, call, assistant, details, feed, request } = this;
    const { graph } = assistant;
    const isStart = call.kind === "start";
    const input = request ? request.input : call.input;
    const context = await call.createContext();
    const options = { ...call.options, ...toStreamOptions(graph, details), context };
    const admit = (metadata: ThreadMetadata): Promise<void> => this.admit(metadata, input);
    const extensions = isStart ? { ...call.extensions, admit } : call.extensions;
    const stream = graph.stream(input, options, extensions);
    if (!isStart) feed.log.skipToNow();
    if (call.kind === "recovery") feed.log.publish("gap", { missed: null });
    this.stopOffering = service.getMirror(assistant).offer(feed);
    return relay(stream, feed, {
      token: call.claim.token,
      isFork: call.options.checkpointId !== undefined,
      isRepeat: call.kind === "recovery",
      onToolError: service.settings.onError,
      onBegin: () => {
        this.hasBegun = true;
        request?.accept(feed);
        service.getWatcher(call.graph.queue).wake(call.threadId);
      },
    });
  }

  private async admit(metadata: ThreadMetadata, input: unknown): Promise<void> {
    const { assistant, details, call } = this;
    const { threadId, options } = call;
    const address = { threadId, checkpointId: options.checkpointId };
    // A schedule without a thread makes one for each run.
    const isNew = threadId === call.runId && Object.keys(metadata).length === 0;
    if (!isNew) checkIdentity({ id: threadId, identity: details.identity }, metadata);
    checkGraph(threadId, assistant, metadata);
    await checkPauses(assistant, address, details.kind);
    if (details.kind !== "input") return;
    if (options.discardPause) await checkDiscard(assistant, address);
    await checkNewMessages(assistant, input, () => assistant.graph.getState(address));
  }

  private async finish(result: RunResult): Promise<void> {
    if (result.status === "done") return this.end(result);
    // A drained run is still running, and one that has gone on since is at another checkpoint. The follower sees to both.
    const [run] = await this.call.graph.queue.findRuns([this.feed.run.runId]).catch(() => []);
    if (run?.status === "paused") this.end(result, run.checkpointId);
  }

  /** Settles a run that has failed, and gives what to throw to the runner. */
  private async fail(error: unknown): Promise<unknown> {
    const { service, call, details, feed, request, hasBegun } = this;
    const { claim, kind } = call;
    const { runId } = feed.run;
    const code = String(Object(error).code);
    if (error instanceof AbortError) {
      this.end({ status: "cancelled" });
      return error;
    }
    // A graph that a node invokes checks its answers only as it runs.
    const isRefusable = (kind === "start" && !hasBegun) || code === "INVALID_ANSWER";
    const refusal = isRefusable ? toHttpError(error, details.allow) : undefined;
    if (refusal && request && !hasBegun) {
      if (claim.isHeld) await claim.release([{ id: runId, state: undefined }]);
      service.feeds.delete(feed);
      service.contexts.delete(runId);
      request.refuse(refusal);
      return SETTLED;
    }
    const isContextLost = details.contextOrigin && code === "INVALID_CONTEXT";
    const goesOn = claim.isHeld
      ? !request && !isContextLost && (await isRetried(call.graph, call, code))
      : code === "LEASE_LOST" || code === "STORAGE_FAILED";
    if (goesOn) return error;
    if (claim.isHeld)
      await (kind === "start" ? claim.reject(runId, refusal ? toStorable(refusal) : error) : claim.fail(error));
    if (!refusal) service.report(error);
    this.end({ status: "failed", error: refusal?.body ?? toErrorBody(error, details.allow) });
    return refusal ? SETTLED : error;
  }

  private end(outcome: RunOutcome, checkpointId?: string): void {
    this.stopOffering?.(true);
    this.stopOffering = undefined;
    this.feed.end(outcome, checkpointId);
    if (outcome.status !== "paused" || !Object(outcome).waits) this.service.contexts.delete(this.feed.run.runId);
  }
}

function toStorable({ code, message }: HttpError): GraphError {
  return Object.assign(new GraphError("INVALID_INPUT", message), { name: REFUSAL, code });
}
