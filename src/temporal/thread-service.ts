// How clients and workers reach the workflows of threads and of started runs. See thread-workflow.ts.
import {
  WithStartWorkflowOperation,
  type WorkflowExecutionDescription,
  type WorkflowStartOptions,
  WorkflowUpdateRPCTimeoutOrCancelledError,
} from "@temporalio/client";
import { createId } from "../core/ids.js";
import { deriveId } from "../integration/index.js";
import type { ActivityResult, RequestResult, ThreadRef, ThreadRequest } from "./protocol.js";
import { ignoreDuplicate, ignoreUnknown, ONCE, type TemporalService, WORKFLOW_TASK_TIMEOUT } from "./service.js";

const RUN_PREFIX = "stepgraph-run-";
/** How long a request waits for a worker that Temporal has seen lately. It may have died since. */
export const ANSWER_MS = 10_000;

/** Whether an id is that of a run that `start` has queued on its thread. */
export function isQueuedRun(runId: string | undefined): runId is string {
  return typeof runId === "string" && runId.startsWith(RUN_PREFIX);
}

/** Whether someone has ended a run's workflow with Temporal's own tools. */
export function isStoppedByOperator({ status }: WorkflowExecutionDescription): boolean {
  return status.name === "TERMINATED" || status.name === "CANCELLED";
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
    const handle = this.service.client.workflow.getHandle((await this.locate(thread)).workflowId);
    await this.service.request(() => handle.signal("changed").catch(ignoreUnknown));
  }

  /**
   * Has a request stored. If no worker answers, it is left with Temporal and this gives nothing: an update needs a
   * worker in order to last, and a signal does not. Should both arrive, the second is a repeat.
   */
  async send(thread: ThreadRef, request: ThreadRequest): Promise<RequestResult | undefined> {
    const [sentAt, updateId] = [Date.now(), createId()];
    const result = await this.tryWhileServed(() => this.ask(thread, request, updateId));
    if (!result) await this.signal(thread, "request", [{ ...request, sentAt }]);
    return result;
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

  /** Gives the result of a request, or nothing if no worker takes it soon. Tries with one `updateId` count as one. */
  async ask(thread: ThreadRef, request: ThreadRequest, updateId: string): Promise<RequestResult | undefined> {
    const { service } = this;
    const options = { ...(await this.locate(thread)), workflowIdConflictPolicy: "USE_EXISTING" } as const;
    const start = () =>
      service.client.workflow.startUpdateWithStart("request", {
        updateId,
        args: [request],
        waitForStage: "ACCEPTED",
        startWorkflowOperation: new WithStartWorkflowOperation("stepgraphThread", options),
      });
    const ignoreTimeout = (error: unknown): undefined => {
      if (!(error instanceof WorkflowUpdateRPCTimeoutOrCancelledError)) throw error;
    };
    const update = await service.retry(() => service.withDeadline(ANSWER_MS, start).catch(ignoreTimeout));
    return update && service.retry(() => update.result() as Promise<RequestResult>);
  }

  /** Starts the workflow that stands for a run, unless the run has stopped already. */
  async openRun(runId: string, { threadId }: ThreadRef): Promise<void> {
    await this.service.startOnce("stepgraphRun", { workflowId: runId, taskQueue: this.taskQueue, memo: { threadId } });
  }

  /** Ends the workflow that stands for a run. Only the first result counts. */
  async closeRun(runId: string, { threadId }: ThreadRef, result: ActivityResult): Promise<void> {
    const options = { ...ONCE, workflowId: runId, taskQueue: this.taskQueue, memo: { threadId } };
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

  private async locate(thread: ThreadRef): Promise<WorkflowStartOptions> {
    const { taskQueue } = this;
    const workflowId = `stepgraph-thread-${await deriveId([taskQueue, thread.graph, thread.threadId])}`;
    return { workflowId, taskQueue, args: [thread], workflowTaskTimeout: WORKFLOW_TASK_TIMEOUT };
  }
}
