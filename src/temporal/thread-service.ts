// How clients and workers reach the workflows of threads and of started runs. See thread-workflow.ts.
import { setTimeout as sleep } from "node:timers/promises";
import {
  WithStartWorkflowOperation,
  type WorkflowExecutionDescription,
  type WorkflowStartOptions,
  WorkflowUpdateRPCTimeoutOrCancelledError,
} from "@temporalio/client";
import type { CancellationToken } from "../core/cancellation.js";
import { getMessage } from "../core/errors.js";
import { createId } from "../core/ids.js";
import { noop } from "../core/promise.js";
import { deriveId } from "../integration/index.js";
import type { ActivityResult, RequestCounts, RequestResult, ThreadRef, ThreadRequest } from "./protocol.js";
import { ignoreDuplicate, ignoreUnknown, ONCE, type TemporalService, WORKFLOW_TASK_TIMEOUT } from "./service.js";

const RUN_PREFIX = "stepgraph-run-";
/** How long a request waits for a worker that Temporal has seen lately. It may have died since. */
export const ANSWER_MS = 10_000;
const [QUERY_MS, QUERY_PAUSE_MS] = [2_000, 50];

/** Whether an id is that of a run that `start` has queued on its thread. */
export function isQueuedRun(runId: string | undefined): runId is string {
  return typeof runId === "string" && runId.startsWith(RUN_PREFIX);
}

/** Whether someone has ended a run's workflow with Temporal's own tools. */
export function isStoppedByOperator(run: WorkflowExecutionDescription): boolean {
  return run.closeTime ? run.status.name === "TERMINATED" || run.status.name === "CANCELLED" : isEnding(run);
}

/** Whether a workflow has ended, or has been asked to. Only a worker can act on that, and none may have yet. */
export function isEnding({ closeTime, raw }: WorkflowExecutionDescription): boolean {
  return closeTime !== undefined || raw.workflowExtendedInfo?.cancelRequested === true;
}

/** The threads of one task queue. */
export class ThreadService {
  /** When the last try began, if no worker answered it. Temporal goes on listing workers that have stopped. */
  private silentSince = 0;

  constructor(
    private readonly service: TemporalService,
    readonly taskQueue: string,
  ) {}

  /** The id of a run, which is the same for each call with one `requestId`. */
  async createRunId({ graph, threadId }: ThreadRef, requestId: string | undefined): Promise<string> {
    return (
      RUN_PREFIX + (requestId === undefined ? createId() : await deriveId([this.taskQueue, graph, threadId, requestId]))
    );
  }

  /** Has a thread's workflow look at it. Unless `isDue`, that is only to end one that waits in vain. */
  async notify(thread: ThreadRef, isDue: boolean): Promise<void> {
    if (isDue) return this.signal(thread, "changed", []);
    const handle = this.service.client.workflow.getHandle(await this.getWorkflowId(thread));
    await this.service.request(() => handle.signal("changed").catch(ignoreUnknown));
  }

  /** Has a thread's workflow look at it, unless that is at work, or it would take a worker to be started. */
  async recheck(thread: ThreadRef): Promise<void> {
    const { raw } = (await this.service.describe(await this.getWorkflowId(thread))) ?? {};
    if (!raw || raw.pendingWorkflowTask || raw.pendingActivities?.length) return;
    if (await this.service.hasWorker(this.taskQueue)) await this.notify(thread, false);
  }

  /**
   * Has a request stored. If no worker answers, it is left with Temporal and this gives nothing: an update needs a
   * worker in order to last, and a signal does not. Should both arrive, the second is a repeat.
   */
  async send(thread: ThreadRef, request: ThreadRequest): Promise<RequestResult | undefined> {
    const result = await this.tryWhileServed(() => this.ask(thread, request));
    if (!result) await this.signal(thread, "request", [request]);
    return result;
  }

  /**
   * Waits until the requests that a thread's workflow has by now are in the database, or `token` is cancelled. Temporal
   * hands a new worker the requests that were left with it and the work that they bear on at once, in no order.
   */
  async awaitRequests(workflowId: string, token: CancellationToken): Promise<void> {
    const { service } = this;
    let first: WorkflowExecutionDescription | undefined;
    for (let goal: number | undefined; !token.reason; await sleep(QUERY_PAUSE_MS)) {
      const workflow = await service.describe(workflowId);
      first ??= workflow;
      // A request is stored within the workflow task that brings it, and before the workflow continues as new.
      if (!workflow?.raw.pendingWorkflowTask || workflow.closeTime || workflow.runId !== first?.runId) return;
      // Under a steady flow of mail there is always such a task.
      const query = () =>
        service.client.workflow.getHandle(workflowId, workflow.runId).query<RequestCounts>("requests");
      const counts = await service.withDeadline(QUERY_MS, query).catch(noop);
      if (!counts) continue;
      goal ??= counts.received;
      if (counts.stored >= goal) return;
    }
  }

  /** The id of a thread's workflow. */
  async getWorkflowId({ graph, threadId }: ThreadRef): Promise<string> {
    return `stepgraph-thread-${await deriveId([this.taskQueue, graph, threadId])}`;
  }

  /** Repeats a try that gives nothing, for as long as a worker polls during each: that one is slow, and not gone. */
  async tryWhileServed<T>(attempt: () => Promise<T | undefined>): Promise<T | undefined> {
    while (await this.service.hasWorker(this.taskQueue, this.silentSince)) {
      const started = Date.now();
      const value = await attempt();
      this.silentSince = value === undefined ? started : 0;
      if (value !== undefined) return value;
    }
    return undefined;
  }

  /** Gives the result of a request, or nothing if no worker takes it soon. Tries with one request count as one. */
  async ask(thread: ThreadRef, request: ThreadRequest): Promise<RequestResult | undefined> {
    const { service } = this;
    const options = { ...(await this.locate(thread)), workflowIdConflictPolicy: "USE_EXISTING" } as const;
    const start = () =>
      service.client.workflow.startUpdateWithStart("request", {
        updateId: request.id,
        args: [request],
        waitForStage: "ACCEPTED",
        startWorkflowOperation: new WithStartWorkflowOperation("stepgraphThread", options),
      });
    const ignoreSilence = async (error: unknown): Promise<undefined> => {
      if (error instanceof WorkflowUpdateRPCTimeoutOrCancelledError) return;
      // Temporal refuses updates at once while a workflow's task keeps timing out, as it does on a frozen worker.
      if (!/Workflow Task in failed state/.test(getMessage(Object(error).cause ?? error))) throw error;
      await sleep(ANSWER_MS);
    };
    const update = await service.retry(() => service.withDeadline(ANSWER_MS, start).catch(ignoreSilence));
    return update && service.retry(() => update.result() as Promise<RequestResult>);
  }

  /** Starts the workflow that stands for a run, unless there is one or the run has stopped. Tells whether it is new. */
  openRun(runId: string, thread: ThreadRef): Promise<boolean> {
    return this.service.startOnce("stepgraphRun", this.locateRun(runId, thread));
  }

  /** Replaces the ended workflow of an earlier run with this id, which was refused or has gone with its thread. */
  async reopenRun(runId: string, thread: ThreadRef, sentAt: number): Promise<void> {
    const earlier = await this.service.describe(runId);
    // An operator may have ended this very run, while it waited for a worker.
    if (!earlier?.closeTime || (isStoppedByOperator(earlier) && earlier.closeTime.getTime() >= sentAt)) return;
    const options = { ...this.locateRun(runId, thread), workflowIdReusePolicy: "ALLOW_DUPLICATE" } as const;
    await this.service.request(() =>
      this.service.client.workflow.start("stepgraphRun", options).catch(ignoreDuplicate),
    );
  }

  /** Ends the workflow that stands for a run. Only the first result counts. */
  async closeRun(runId: string, thread: ThreadRef, result: ActivityResult): Promise<void> {
    const options = this.locateRun(runId, thread);
    await this.service.request(() =>
      this.service.client.workflow
        .signalWithStart("stepgraphRun", { ...options, signal: "stopped", signalArgs: [result] })
        .catch(ignoreDuplicate),
    );
  }

  private async signal(thread: ThreadRef, signal: string, signalArgs: unknown[]): Promise<void> {
    const options = { ...(await this.locate(thread)), signal, signalArgs };
    await this.service.request(() => this.service.client.workflow.signalWithStart("stepgraphThread", options));
  }

  private locateRun(runId: string, { threadId }: ThreadRef): WorkflowStartOptions {
    return { ...ONCE, workflowId: runId, taskQueue: this.taskQueue, memo: { threadId } };
  }

  private async locate(thread: ThreadRef): Promise<WorkflowStartOptions> {
    const workflowId = await this.getWorkflowId(thread);
    return { workflowId, taskQueue: this.taskQueue, args: [thread], workflowTaskTimeout: WORKFLOW_TASK_TIMEOUT };
  }
}
