// Runs the nodes that have a `taskQueue`. Each task is exported, runs as a workflow of its own, and reports back.
// The workflow's id is made from the run's and the task's. So if the run's worker dies while task 3 is under way, the
// next worker comes to task 3 again, finds that its workflow exists, and only waits for it.
import { setTimeout as sleep } from "node:timers/promises";
import type { WorkflowExecutionDescription } from "@temporalio/client";
import { raceCancellation } from "../core/cancellation.js";
import { Limiter } from "../core/limiter.js";
import { noop } from "../core/promise.js";
import type { NodeTask, TaskExecutor, TaskReport } from "../integration/index.js";
import {
  adoptReport,
  answerTaskWaits,
  exportTask,
  fingerprintFormat1,
  listEndedWaits,
  PAUSE,
} from "../integration/index.js";
import { type ActivityAttempt, isRetryableFault } from "./attempt.js";
import type { ChunkWriter } from "./chunk-writer.js";
import { loadPayload, storePayload } from "./payload.js";
import type { ActivityResult, RunArgs, TaskArgs } from "./protocol.js";
import type { RegisteredGraph } from "./registry.js";
import { hasCode } from "./service.js";

/** How many of one run's tasks are with Temporal at once. Each takes one long poll, of which a server allows few. */
const MAX_IN_FLIGHT = 500;
const CANCEL_POLL_MS = 1_000;
/** Temporal's PENDING_ACTIVITY_STATE_SCHEDULED. */
const ACTIVITY_SCHEDULED = 1;

/** Sends one attempt's tasks to their queues. */
export class QueueExecutor implements TaskExecutor {
  private readonly limiter = new Limiter(MAX_IN_FLIGHT);
  /** How often each task has been sent. A subgraph that is retried sends its failed task again. */
  private readonly sent = new Map<string, number>();

  constructor(
    private readonly attempt: ActivityAttempt,
    private readonly graph: RegisteredGraph,
    private readonly args: RunArgs,
    private readonly chunks: ChunkWriter | undefined,
    /** For a workflow that serves many runs: which one this is, and what tells this call from the workflow's others. */
    private readonly call?: { readonly runId: string | undefined; readonly key: string },
  ) {}

  async execute(task: NodeTask, taskQueue: string): ReturnType<TaskExecutor["execute"]> {
    for (;;) {
      const args: TaskArgs = {
        ...this.args,
        ...exportTask(task),
        senderId: this.attempt.workflowId,
        runId: this.call?.runId,
      };
      const report = await this.awaitReport(task, taskQueue, args);
      try {
        return adoptReport(task, args, report);
      } catch (error) {
        if (error !== PAUSE || !(await answerTaskWaits(task))) throw error;
      }
    }
  }

  private awaitReport(task: NodeTask, taskQueue: string, args: TaskArgs): Promise<TaskReport> {
    const { attempt } = this;
    const sending = new Promise<TaskReport>((resolve, reject) => {
      this.limiter.run(() => this.send(task, taskQueue, args).then(resolve, reject));
    });
    // A worker that drains must stop waiting, since the task may be queued for this very worker.
    return attempt
      .withoutSlot(() => raceCancellation(sending, attempt.draining))
      .catch((error) => {
        const isDrained = error === attempt.draining.reason;
        if (isDrained && task.run.draining && !args.isTrial) throw PAUSE;
        if (isDrained || isRetryableFault(error)) attempt.abandon(error);
        throw error;
      });
  }

  private async send(task: NodeTask, taskQueue: string, args: TaskArgs): Promise<TaskReport> {
    const [{ scratch, serializer }, { worker, draining, workflowId }] = [this.graph.storage, this.attempt];
    if (draining.reason) throw draining.reason;
    // The task adds its own chunks to the stream, and they come after those so far.
    await raceCancellation(Promise.all([worker.service.requireWorker(taskQueue), this.chunks?.stored]), task.token);
    // A later attempt may skip the trial, and must not take its report for that of the task itself.
    const name = args.isTrial ? `${args.taskId} trial` : args.taskId;
    const waits = listEndedWaits(task);
    const key = this.call || waits.length > 0 ? JSON.stringify([name, this.call?.key, waits]) : name;
    const count = this.sent.get(key) ?? 0;
    this.sent.set(key, count + 1);
    const id = `stepgraph-task-${fingerprintFormat1([workflowId, key, count, args.input])}`;
    const order = await storePayload(scratch, id, serializer.encode(args, `the task of '${args.node}'`));
    const isNew = await worker.service.start(id, taskQueue, { kind: "task", graph: this.graph.name, order });
    try {
      const { parcel, failure } = await this.awaitResult(task, taskQueue, id);
      // The task's scratch belongs to whoever has the run now.
      if (draining.reason) throw draining.reason;
      const report = serializer.decode<TaskReport>(await loadPayload(scratch, parcel));
      if (failure) throw report;
      if (isNew || task.token.reason || report.status !== "cancelled") return report;
    } catch (error) {
      if (isNew || task.token.reason || draining.reason || !hasCode(error, "ABORTED", "UNKNOWN_RUN")) throw error;
    } finally {
      if (!this.isHandedOver(task)) await scratch.clear(id).catch(noop);
    }
    // An earlier attempt cancelled this workflow, or took its report and died before it stored that.
    return this.send(task, taskQueue, args);
  }

  /** Whether the run goes on elsewhere, and still needs its tasks. */
  private isHandedOver({ token }: NodeTask): boolean {
    const { isAbandoned, draining } = this.attempt;
    return token.reason ? isAbandoned || isRetryableFault(token.reason) : draining.reason !== undefined;
  }

  private awaitResult(task: NodeTask, taskQueue: string, id: string): Promise<ActivityResult> {
    const { service } = this.attempt.worker;
    const ended = new AbortController();
    // The next worker finds the request to cancel, so a task that none has need not hold up its run.
    const cancel = async (): Promise<void> => {
      await service.cancel(id);
      do await sleep(CANCEL_POLL_MS, undefined, { signal: ended.signal });
      while (!isUnattended(await service.describe(id)));
    };
    return new Promise<ActivityResult>((resolve, reject) => {
      const unlisten = task.token.onCancel((reason) =>
        this.isHandedOver(task) ? reject(reason) : cancel().then(() => reject(reason), reject),
      );
      service.awaitResultOn(taskQueue, id).then(resolve, reject).finally(unlisten);
    }).finally(() => ended.abort());
  }
}

/** Whether a workflow waits for a worker, and none is at work on its activity. */
function isUnattended(workflow: WorkflowExecutionDescription | undefined): boolean {
  const { pendingWorkflowTask, pendingActivities } = workflow?.raw ?? {};
  return !!pendingWorkflowTask && (pendingActivities ?? []).every(({ state }) => state === ACTIVITY_SCHEDULED);
}
