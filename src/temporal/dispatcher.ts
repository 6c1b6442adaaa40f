import type { Hooks, TaskInfo } from "../../types/api/hooks.js";
import { raceCancellation } from "../core/cancellation.js";
import { GraphError } from "../core/errors.js";
import { fingerprint } from "../core/fingerprint.js";
import { noop } from "../core/promise.js";
import { Limiter } from "../pregel/limiter.js";
import type { TaskJob } from "../pregel/perform.js";
import type { Effects } from "../pregel/task.js";
import { adopt, pauseAt } from "./adopt.js";
import type { Feed } from "./feed.js";
import type { Hosted } from "./hosted.js";
import { pack, unpack } from "./parcel.js";
import type { Outcome, RunOrder } from "./protocol.js";
import { isOutage, type Shift } from "./shift.js";
import { memoriesUnder, readWork, type Surroundings, type TaskOrder, type TaskReport } from "./task-order.js";
import { tracked, untrackedIn } from "./untracked.js";

/** How many of one run's tasks are with Temporal at once. Each takes one long poll, of which a server allows few. */
const OUTSTANDING = 500;

/** The hook that sends the tasks of marked nodes to their queues, each as a call of its own. */
export class Dispatcher implements Hooks {
  private readonly limiter = new Limiter(OUTSTANDING);
  /** How often each task has been sent. A subgraph that is retried sends its failed task again. */
  private readonly sent = new Map<string, number>();

  constructor(
    private readonly shift: Shift,
    private readonly hosted: Hosted,
    private readonly order: RunOrder,
    private readonly feed: Feed | undefined,
    /** How to stop waiting when the worker drains: the tasks may be queued for this very worker, and never start. */
    private readonly onDrain: "pause" | "giveUp",
  ) {}

  task(info: TaskInfo, next: () => Promise<unknown>): Promise<unknown> {
    if (info.kind === "task" || info.taskQueue === undefined) return next();
    return this.dispatch(info["~job"] as TaskJob, info.input);
  }

  private async dispatch(job: TaskJob, input: unknown): Promise<Effects> {
    const { shift } = this;
    const order = this.orderOf(job, input);
    const reporting = new Promise<TaskReport>((resolve, reject) => {
      this.limiter.run(() => this.send(job, order).then(resolve, reject));
    });
    const report = await shift
      .waitFor(() => raceCancellation(reporting, shift.draining))
      .catch((error) => {
        const drained = error === shift.draining.reason;
        const place = job.place();
        if (drained && this.onDrain === "pause" && place) pauseAt(job, { ...readWork(place), state: "paused" });
        if (drained || isOutage(error)) shift.giveUp(error);
        throw error;
      });
    return adopt(job, order, report);
  }

  private orderOf(job: TaskJob, input: unknown): TaskOrder {
    const { run, node } = job;
    if (this.hosted.programAt(run.path)?.nodes !== run.program.nodes) {
      const problem = `${node.who} has a taskQueue, but other workers cannot find it, since a node's code invokes its graph.`;
      throw new GraphError(
        "INVALID_GRAPH",
        `${problem} Add that graph with addNode, or mark the node that invokes it.`,
      );
    }
    const [root, place] = [run.root.slot!, job.place()];
    const surroundings: Surroundings = {
      nonce: root.get("nonce"),
      mark: root.get("mark"),
      memories: memoriesUnder(root, [...run.path, node.name]),
      work: place && readWork(place),
    };
    const state = node.input ? undefined : run.program;
    return {
      ...this.order,
      input: tracked(state, input),
      untracked: untrackedIn(state, input),
      senderId: this.shift.callId,
      path: run.path,
      node: node.name,
      taskId: job.id(),
      step: run.step,
      surroundings: JSON.stringify(surroundings),
    };
  }

  /** The same in every shift, so that a worker which takes a run over finds the tasks that are already under way. */
  private nextId({ taskId, input }: TaskOrder): string {
    const count = this.sent.get(taskId) ?? 0;
    this.sent.set(taskId, count + 1);
    return `stepgraph-task-${fingerprint([this.shift.callId, taskId, count, input])}`;
  }

  private async send(job: TaskJob, order: TaskOrder): Promise<TaskReport> {
    const { scratch, wire, name: graph } = this.hosted;
    const { service } = this.shift.host;
    const taskQueue = job.node.taskQueue!;
    if (this.shift.draining.reason) throw this.shift.draining.reason;
    // The task adds its own chunks to the stream, and they come after those so far.
    await raceCancellation(Promise.all([service.expectWorker(taskQueue), this.feed?.stored]), job.cancel);
    const id = this.nextId(order);
    const parcel = await pack(scratch, id, wire.encode(order, `the task of '${job.name}'`));
    const isNew = await service.start(id, taskQueue, { kind: "task", graph, order: parcel });
    let report: TaskReport | undefined;
    try {
      const outcome = await this.outcome(job, id);
      // The task's scratch belongs to whoever has the run now.
      if (this.shift.draining.reason) throw this.shift.draining.reason;
      const value = wire.decode<TaskReport>(await unpack(scratch, outcome.parcel));
      if (outcome.failure) throw value;
      report = value;
    } catch (error) {
      if (isNew || job.cancel.reason || !["ABORTED", "UNKNOWN_RUN"].includes((error as GraphError).code)) throw error;
    } finally {
      if (!this.left(job)) await scratch.clear(id).catch(noop);
    }
    // An earlier shift cancelled this call, or took its report and died before it stored that.
    const spent = !report || (report.status === "cancelled" && !isNew && !job.cancel.reason);
    return spent ? this.send(job, order) : report!;
  }

  /** Whether the run goes on elsewhere, and still needs its tasks. */
  private left({ cancel }: TaskJob): boolean {
    return cancel.reason ? this.shift.givenUp || isOutage(cancel.reason) : this.shift.draining.reason !== undefined;
  }

  private outcome(job: TaskJob, id: string): Promise<Outcome> {
    const { service } = this.shift.host;
    return new Promise((resolve, reject) => {
      const unlisten = job.cancel.onCancel((reason) =>
        this.left(job) ? reject(reason) : service.cancel(id).catch(reject),
      );
      service.outcomeOn(job.node.taskQueue!, id).then(resolve, reject).finally(unlisten);
    });
  }
}
