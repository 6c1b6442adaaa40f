import { GraphError } from "../../core/errors.js";
import { noop } from "../../core/promise.js";
import { isAnswerMap, parseTime, type StartRequest } from "../../integration/index.js";
import type { Assistant } from "../assistant.js";
import { HttpError, InvalidRequestError, ThreadBusyError } from "../errors.js";
import { parseField, text } from "../schemas.js";
import type { GraphService } from "../service.js";
import { sleep } from "../sleep.js";
import type { Feed } from "../streams/feed.js";
import { checkIdentity, type OwnedThread } from "../thread-store.js";
import { interceptCall } from "./attempt.js";
import { endTurn, findRefusals } from "./end-turn.js";
import { checkDiscard, checkFork, checkPauses } from "./pauses.js";
import { type ClientRunRequest, type PreparedRun, prepareRun, resolveContext } from "./prepare.js";
import { getCheckpointId, isEndOfTurn, type RunBody } from "./request.js";
import { restoreContexts } from "./restore-contexts.js";
import { MAX_QUEUED_RUNS } from "./run-store.js";
import { createRun, isActive, type ServedRun } from "./served-run.js";
import { splitRequest } from "./split.js";
import { startUnstored } from "./unstored.js";

/** The key of a thread's metadata that names a streamed run whose client has left without cancelling it. */
export const UNATTENDED_KEY = "server:unattended";

/** How long a request waits for its thread: if a cancelled run has it, and if a runner may just be looking at it. */
const [STOPPING_MS, UNEXPLAINED_MS] = [2_000, 250];

/**
 * Starts a run, or queues it, and gives its feed. A run that is not queued has been read up to its first chunk, which shows
 * that the graph took the input. So what is wrong with the request is thrown, and can be the response's status.
 */
export async function startRun(
  service: GraphService,
  threadId: string | undefined,
  request: ClientRunRequest,
): Promise<Feed> {
  const { caller, body } = request;
  if (service.isDraining) throw new HttpError(503, "DRAINING", "The server is shutting down. Try another.");
  const assistant = service.getAssistant(parseField(text, body.assistant_id, "assistant_id"));
  if (threadId === undefined) return startWithoutThread(service, assistant, request);
  const { threads } = service;
  const thread = await threads.claim(caller.owner, threadId, assistant, body.if_not_exists === "create");
  const prepare = (body: RunBody): Promise<PreparedRun> => prepareRun(service, assistant, thread, { ...request, body });
  const toStarter = (body: RunBody, run: PreparedRun): RunStarter =>
    new RunStarter(service, assistant, thread, run, { ...request, body });

  if (isEndOfTurn(body)) {
    const { command, input, ...rest } = body;
    const resume = await findRefusals(threads, thread);
    if (resume) return startRun(service, threadId, { ...request, body: { ...rest, command: { resume } } });
    const run = await prepare(rest);
    await endTurn(thread, run.options.checkpointId);
    // Once the turn has ended, a run with `null` shows the thread and does nothing.
    return toStarter(body, omitCheckpoint(run)).start();
  }

  const [first, next] = await splitRequest(assistant, body, () =>
    threads.read(thread, () => assistant.graph.getState({ threadId, checkpointId: getCheckpointId(body) })),
  );
  // Both are checked before either begins.
  const nextStarter = next && toStarter(next, omitCheckpoint(await prepare(next)));
  const feed = await toStarter(first, await prepare(first)).start();
  feed.next = await nextStarter?.start(true);
  return feed;
}

async function startWithoutThread(
  service: GraphService,
  assistant: Assistant,
  request: ClientRunRequest,
): Promise<Feed> {
  if (request.body.after_seconds)
    throw new InvalidRequestError("after_seconds needs a thread, with which the run is stored.");
  const runId = crypto.randomUUID();
  const [body] = await splitRequest(assistant, request.body, async () => undefined);
  const { input, options, seed, details } = await prepareRun(service, assistant, undefined, { ...request, body });
  const run = createRun({ runId, threadId: runId, assistant, details, status: "running" });
  const context = await resolveContext(assistant, request.caller, seed && service.toStoredSeed(seed), runId);
  return startUnstored(service, { ...run, details }, input, { recursionLimit: options.recursionLimit, context });
}

function omitCheckpoint(run: PreparedRun): PreparedRun {
  return { ...run, options: { ...run.options, checkpointId: undefined } };
}

/** Gets one run past those that are ahead of it, as its multitask strategy says. */
class RunStarter {
  private readonly runId = crypto.randomUUID();

  constructor(
    private readonly service: GraphService,
    private readonly assistant: Assistant,
    private readonly thread: OwnedThread,
    private readonly run: PreparedRun,
    private readonly request: ClientRunRequest,
  ) {}

  /** With `isQueued`, the run is stored to wait, whatever the thread is doing. */
  async start(isQueued = false): Promise<Feed> {
    const { contexts } = this.service;
    if (this.run.details.contextOrigin) contexts.set(this.runId, this.request.caller.context);
    try {
      return await (isQueued ? this.enqueue(0) : this.takeTurn());
    } catch (error) {
      contexts.delete(this.runId);
      throw error;
    }
  }

  private async takeTurn(): Promise<Feed> {
    const { service, thread, run } = this;
    const { body } = this.request;
    if (body.after_seconds) {
      const earlier = run.details.strategy === "interrupt" ? await service.runs.list(thread) : [];
      const feed = await this.enqueue(body.after_seconds * 1_000);
      await this.cancel(earlier.filter(({ status }) => status === "queued"));
      return feed;
    }
    // A bare answer or a `null` that waited its turn would pass a pause that nobody has seen yet.
    const canWait = run.details.kind === "input" || isAnswerMap(body.command?.resume);
    for (let [waitedMs, pauseMs] = [0, 2]; ; [waitedMs, pauseMs] = [waitedMs + pauseMs, Math.min(2 * pauseMs, 100)]) {
      const feed = await this.startHere();
      if (feed) return feed;
      if (waitedMs === 0) await restoreContexts(service, this.request.caller, thread.id);
      const runs = await service.threads.read(thread, () => service.runs.list(thread));
      const ahead = runs.filter(isActive);
      const isStopping = runs.some((one) => one.isStopping);
      if (ahead.length > 0 && this.interrupts(ahead) && waitedMs < STOPPING_MS) {
        await this.checkInput();
        await this.cancel(ahead);
      } else if (ahead.length > 0 || waitedMs >= (isStopping ? STOPPING_MS : UNEXPLAINED_MS)) {
        const waits = run.details.strategy !== "reject" || (isStopping && ahead.length === 0);
        if (waits && canWait) return this.enqueue(0);
        const fix = waits
          ? "Only new input, or an answer that names its interrupt, can wait for it."
          : `Wait for it, cancel it, or pass multitaskStrategy: "enqueue".`;
        throw new ThreadBusyError(thread.id, fix);
      }
      await sleep(pauseMs);
      const now = canWait ? undefined : await thread.checkpointer.getThread(thread.id);
      if (now?.status === "paused" && +now.updatedAt !== +thread.info.updatedAt)
        throw new ThreadBusyError(thread.id, "It has paused since this request was made, so read it again.");
    }
  }

  /**
   * Only new input does: a second click on an answer would cancel the work that the first approved. agent-chat-ui's Stop
   * only closes its stream, so by default the next such stream takes the place of that run.
   */
  private interrupts(ahead: readonly ServedRun[]): boolean {
    const { multitask_strategy: strategy, stream_resumable: isResumable } = this.request.body;
    if (this.run.details.kind !== "input") return false;
    if (strategy !== undefined || !isResumable) return strategy === "interrupt";
    return ahead.every(({ runId }) => runId === this.thread.info.metadata[UNATTENDED_KEY]);
  }

  /** Refuses what can be told without the thread's lease, so that no run is cancelled for a request that then fails. */
  private checkInput(): Promise<void> {
    const { service, assistant, thread, run } = this;
    const address = { threadId: thread.id, checkpointId: run.options.checkpointId };
    return service.threads.read(thread, async () => {
      await assistant.graph.checkInput(run.input, false);
      await checkPauses(assistant, address, "input");
      await checkDiscard(assistant, address);
    });
  }

  /** The newest goes first, so that none starts when the one before it stops. */
  private async cancel(runs: readonly ServedRun[]): Promise<void> {
    for (const { runId } of runs) await this.service.runs.cancel(runId, "A newer run took its place.");
  }

  /** Gives nothing if the thread is busy. */
  private startHere(): Promise<Feed | undefined> {
    const { service, assistant, thread, run } = this;
    // A pause that may be there is for `admit` to judge. One that arises meanwhile is refused by the graph.
    const mayBePaused = !["done", "empty"].includes(thread.info.status) || run.options.checkpointId !== undefined;
    const stored = this.toStartRequest(
      run.details.kind === "input" && (mayBePaused || assistant.discardPause === true),
    );
    return new Promise((accept, refuse) => {
      const request = { input: run.input, accept, refuse };
      service
        .requireRunner()
        .startHere(assistant.id, stored, {
          admit: (metadata) => checkIdentity(thread, metadata),
          intercept: (call, next) => interceptCall(service, call, next, request),
        })
        .then(noop, (error) =>
          error instanceof GraphError && error.code === "THREAD_BUSY" ? accept(undefined) : refuse(error),
        );
    });
  }

  /** Queued input waits for the end of a pause, unless its graph lets input replace every pause. */
  private async enqueue(delayMs: number): Promise<Feed> {
    const { service, assistant, thread, runId, run } = this;
    const { graph } = assistant;
    const { threads, runs, feeds } = service;
    const { checkpointId } = run.options;
    if (run.details.kind === "input" && graph.omitUntracked(run.input) !== run.input)
      throw new InvalidRequestError("The input has an untracked key, so its run cannot be stored to wait.");
    // By its turn the thread may have moved on, and a runner without a handler makes no check of its own.
    if (checkpointId !== undefined)
      await threads.read(thread, () => checkFork(assistant, { threadId: thread.id, checkpointId }, run.details.kind));
    const request = {
      ...this.toStartRequest(assistant.discardPause === true),
      time: parseTime("after_seconds", delayMs),
    };
    const feed = feeds.open(
      createRun({ runId, threadId: thread.id, assistant, details: run.details, status: "queued" }, delayMs),
    );
    await threads.lock(thread, async () => {
      const queued = (await runs.list(thread)).filter(({ status }) => status === "queued");
      if (queued.length >= MAX_QUEUED_RUNS)
        throw new HttpError(429, "QUEUE_FULL", `${MAX_QUEUED_RUNS} runs already wait for thread '${thread.id}'.`);
      await graph.enqueue(request);
    });
    return feed;
  }

  private toStartRequest(discardPause: boolean): Omit<StartRequest, "time"> {
    const { runId, thread, service } = this;
    const { input, options, seed, details } = this.run;
    const stored = details.contextOrigin ? "missing" : ([seed && service.toStoredSeed(seed)] as const);
    return { runId, threadId: thread.id, input, options: { ...options, discardPause }, seed: stored, details };
  }
}
