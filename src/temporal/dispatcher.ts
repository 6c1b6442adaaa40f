import type { Hooks, TaskInfo } from "../../types/api/hooks.js";
import { raceCancellation } from "../core/cancellation.js";
import { GraphError } from "../core/errors.js";
import { fingerprint } from "../core/fingerprint.js";
import { noop } from "../core/promise.js";
import { Limiter } from "../pregel/limiter.js";
import type { TaskJob } from "../pregel/perform.js";
import type { Effects } from "../pregel/task.js";
import { adopt, pauseAt } from "./adopt.js";
import { type ActivityAttempt, isTransient } from "./attempt.js";
import type { ChunkWriter } from "./chunk-writer.js";
import { loadPayload, storePayload } from "./payload.js";
import type { ActivityResult, RunArgs } from "./protocol.js";
import type { RegisteredGraph } from "./registry.js";
import { hasCode } from "./service.js";
import { readMemories, readWork, type TaskArgs, type TaskReport, type ThreadExcerpt } from "./task-args.js";
import { findUntracked, omitUntracked } from "./untracked.js";

/** How many of one run's tasks are with Temporal at once. Each takes one long poll, of which a server allows few. */
const MAX_IN_FLIGHT = 500;

/** The hook that sends the tasks of marked nodes to their queues, each as a workflow of its own. */
export class Dispatcher implements Hooks {
  private readonly limiter = new Limiter(MAX_IN_FLIGHT);
  /** How often each task has been sent. A subgraph that is retried sends its failed task again. */
  private readonly sent = new Map<string, number>();

  constructor(
    private readonly activity: ActivityAttempt,
    private readonly graph: RegisteredGraph,
    private readonly args: RunArgs,
    private readonly chunks: ChunkWriter | undefined,
    /** How to stop waiting when the worker drains: the tasks may be queued for this very worker, and never start. */
    private readonly onDrain: "pause" | "abandon",
  ) {}

  task(info: TaskInfo, next: () => Promise<unknown>): Promise<unknown> {
    if (info.kind === "task" || info.taskQueue === undefined) return next();
    return this.dispatch(info["~job"] as TaskJob, info.input);
  }

  private async dispatch(job: TaskJob, input: unknown): Promise<Effects> {
    const { activity } = this;
    const args = this.toArgs(job, input);
    const reporting = new Promise<TaskReport>((resolve, reject) => {
      this.limiter.run(() => this.send(job, args).then(resolve, reject));
    });
    const report = await activity
      .withoutSlot(() => raceCancellation(reporting, activity.draining))
      .catch((error) => {
        const drained = error === activity.draining.reason;
        const place = job.place();
        if (drained && this.onDrain === "pause" && place) pauseAt(job, { ...readWork(place), state: "paused" });
        if (drained || isTransient(error)) activity.abandon(error);
        throw error;
      });
    return adopt(job, args, report);
  }

  private toArgs(job: TaskJob, input: unknown): TaskArgs {
    const { run, node } = job;
    if (this.graph.findProgram(run.path)?.nodes !== run.program.nodes) {
      const problem = `${node.who} has a taskQueue, but other workers cannot find it, since a node's code invokes its graph.`;
      throw new GraphError(
        "INVALID_GRAPH",
        `${problem} Add that graph with addNode, or mark the node that invokes it.`,
      );
    }
    const [root, place] = [run.root.slot!, job.place()];
    const surroundings: ThreadExcerpt = {
      nonce: root.get("nonce"),
      mark: root.get("mark"),
      memories: readMemories(root, [...run.path, node.name]),
      work: place && readWork(place),
    };
    const state = node.input ? undefined : run.program;
    return {
      ...this.args,
      input: omitUntracked(state, input),
      untracked: findUntracked(state, input),
      senderId: this.activity.workflowId,
      path: run.path,
      node: node.name,
      taskId: job.id(),
      step: run.step,
      surroundings: JSON.stringify(surroundings),
    };
  }

  /** The same in every attempt, so that a worker which takes a run over finds the tasks that are already under way. */
  private createWorkflowId({ taskId, input }: TaskArgs): string {
    const count = this.sent.get(taskId) ?? 0;
    this.sent.set(taskId, count + 1);
    return `stepgraph-task-${fingerprint([this.activity.workflowId, taskId, count, input])}`;
  }

  private async send(job: TaskJob, args: TaskArgs): Promise<TaskReport> {
    const { scratch, serializer, name } = this.graph;
    const { service } = this.activity.worker;
    const taskQueue = job.node.taskQueue!;
    if (this.activity.draining.reason) throw this.activity.draining.reason;
    // The task adds its own chunks to the stream, and they come after those so far.
    await raceCancellation(Promise.all([service.requireWorker(taskQueue), this.chunks?.stored]), job.cancel);
    const id = this.createWorkflowId(args);
    const ref = await storePayload(scratch, id, serializer.encode(args, `the task of '${job.name}'`));
    const isNew = await service.start(id, taskQueue, { kind: "task", graph: name, order: ref });
    let report: TaskReport | undefined;
    try {
      const result = await this.awaitResult(job, id);
      // The task's scratch belongs to whoever has the run now.
      if (this.activity.draining.reason) throw this.activity.draining.reason;
      const value = serializer.decode<TaskReport>(await loadPayload(scratch, result.parcel));
      if (result.failure) throw value;
      report = value;
    } catch (error) {
      if (isNew || job.cancel.reason || !hasCode(error, "ABORTED", "UNKNOWN_RUN")) throw error;
    } finally {
      if (!this.isHandedOver(job)) await scratch.clear(id).catch(noop);
    }
    // An earlier attempt cancelled this workflow, or took its report and died before it stored that.
    const spent = !report || (report.status === "cancelled" && !isNew && !job.cancel.reason);
    return spent ? this.send(job, args) : report!;
  }

  /** Whether the run goes on elsewhere, and still needs its tasks. */
  private isHandedOver({ cancel }: TaskJob): boolean {
    return cancel.reason
      ? this.activity.isAbandoned || isTransient(cancel.reason)
      : this.activity.draining.reason !== undefined;
  }

  private awaitResult(job: TaskJob, id: string): Promise<ActivityResult> {
    const { service } = this.activity.worker;
    return new Promise((resolve, reject) => {
      const unlisten = job.cancel.onCancel((reason) =>
        this.isHandedOver(job) ? reject(reason) : service.cancel(id).catch(reject),
      );
      service.awaitResultOn(job.node.taskQueue!, id).then(resolve, reject).finally(unlisten);
    });
  }
}
