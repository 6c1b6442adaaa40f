import { CancellationToken, linkSignal } from "../core/cancellation.js";
import { GraphError } from "../core/errors.js";
import type { Fields } from "../core/freeze.js";
import { suggestName } from "../core/suggest.js";
import { INTERNAL_PREFIX } from "../durable/checkpointer.js";
import { DocumentCursor } from "../durable/log/cursor.js";
import { storePause } from "../pregel/call.js";
import type { RootFrame, WorkRecord } from "../pregel/frame.js";
import { TaskJob, underPolicy } from "../pregel/perform.js";
import type { Node, Program } from "../pregel/program.js";
import { PAUSE } from "../pregel/replay.js";
import { Run } from "../pregel/run.js";
import { effectsRecord } from "../pregel/save.js";
import { settingsOf } from "../pregel/settings.js";
import { EDGE, type Effects, Task } from "../pregel/task.js";
import { Dispatcher } from "./dispatcher.js";
import { Feed } from "./feed.js";
import type { Hosted } from "./hosted.js";
import { pack } from "./parcel.js";
import type { Parcel } from "./protocol.js";
import { isOutage, type Shift } from "./shift.js";
import {
  type Changes,
  memoriesUnder,
  readWork,
  type Surroundings,
  type TaskOrder,
  type TaskReport,
} from "./task-order.js";
import { untrackedUse } from "./untracked.js";

/** A task's scratch thread. It stands in for the run's thread until there is a report. */
type Workplace = { readonly thread?: Surroundings; readonly report?: Parcel };

/** A task of a run on another worker. */
class QueuedJob extends TaskJob {
  constructor(
    run: Run,
    node: Node,
    private readonly taskId: string,
  ) {
    super(run, new Task(node, EDGE), undefined, run.cancel);
  }

  override id(): string {
    return this.taskId;
  }

  override place(): DocumentCursor<WorkRecord> | undefined {
    return this.run.slot?.at<WorkRecord>("work");
  }
}

/**
 * Runs one node under its policy. The scratch thread's lease keeps two workers from doing so at once, and a worker
 * that takes over finds there the results of its `task()` calls and of its subgraph's steps, or the whole report.
 */
export async function serveTask(shift: Shift, hosted: Hosted, order: TaskOrder): Promise<Parcel> {
  const cancel = new CancellationToken();
  linkSignal(shift.signal, cancel);
  shift.endWith(order.senderId);
  const feed = order.stream && new Feed(hosted, order.stream);
  feed?.attach(cancel);
  const threads = feed?.checkpointer()["~threads"] ?? hosted.threads;
  const claim = { leaseMs: hosted.program.leaseMs, wait: true, cancel };
  const session = await threads.open(
    `${INTERNAL_PREFIX}${shift.callId}/work`,
    claim,
    order.options.durability ?? "sync",
  );
  const place = new DocumentCursor<Workplace>(session);
  try {
    if (place.has("report")) return place.get("report")!;
    if (!place.has("thread")) place.set("thread", JSON.parse(order.surroundings));
    const run = await standIn(shift, hosted, order, cancel, place.at<RootFrame>("thread"), feed);
    const report = await perform(new QueuedJob(run, nodeOf(hosted, run.program, order.node), order.taskId), order);
    if (shift.givenUp || isOutage(cancel.reason)) throw cancel.reason;
    const parcel = await pack(hosted.scratch, shift.callId, hosted.wire.encode(report, "the task's report"));
    place.set("report", parcel);
    return parcel;
  } finally {
    place.close();
    await session.close();
  }
}

/** A run that stands where the task's own does, below one for each graph above it. None of them takes a step. */
async function standIn(
  shift: Shift,
  hosted: Hosted,
  order: TaskOrder,
  cancel: CancellationToken,
  slot: DocumentCursor<RootFrame>,
  feed: Feed | undefined,
): Promise<Run> {
  const context = await hosted.context(order.seed, order.options.threadId);
  const hooks = [new Dispatcher(shift, hosted, order, feed, "giveUp")];
  const settings = await settingsOf(hosted.program, { ...order.options, context, hooks }, feed);
  let run = new Run(hosted.program, settings, cancel, slot);
  for (const name of order.path) {
    const program = nodeOf(hosted, run.program, name).subgraph ?? run.program;
    const nesting = { parent: run, node: name, call: undefined, id: () => order.taskId };
    const stored = program.nesting === "none" ? undefined : run.slot;
    run = new Run(program, await settingsOf(program, {}, undefined, run.settings), cancel, stored, nesting);
  }
  run.step = order.step;
  return run;
}

function nodeOf({ name: graph }: Hosted, { nodes }: Program, name: string): Node {
  const node = nodes.get(name);
  if (node) return node;
  const problem = `This worker's graph '${graph}' has no node '${name}'.${suggestName(name, nodes.keys())}`;
  throw new GraphError("UNKNOWN_GRAPH", `${problem} Give all workers the same release of it.`);
}

async function perform(job: QueuedJob, order: TaskOrder): Promise<TaskReport> {
  const { run, node } = job;
  const root = run.root.slot!;
  let effects: Changes["effects"];
  let ending: Pick<TaskReport, "status" | "error">;
  try {
    const made = await effectsOrPause(job, order);
    effects = made && effectsRecord(root, run, made);
    ending = { status: made ? "done" : "paused" };
  } catch (error) {
    ending = {
      status: job.cancel.reason?.code === "ABORTED" ? "cancelled" : "failed",
      error: job.cancel.reason ?? error,
    };
  }
  // Only a router that asks a question makes a finished node run again.
  const place = effects && node.routers.length === 0 ? undefined : job.place();
  const changes: Changes = {
    effects,
    work: place && readWork(place),
    memories: memoriesUnder(root, [...order.path, node.name]),
  };
  job.attempt?.end();
  return {
    ...ending,
    refusal: run.root.refusal,
    atBreakpoint: run.root.atBreakpoint,
    unmet: run.unmet,
    changes: JSON.stringify(changes),
  };
}

async function effectsOrPause(job: QueuedJob, order: TaskOrder): Promise<Effects | undefined> {
  try {
    const effects = await underPolicy(job, job.node.policy ?? {}, inputOf(job, order));
    // Code that listened to its signal may have returned early, so what it returned is not its result.
    if (job.cancel.reason && (job.attempt?.watched || job.cancel.reason.code !== "ABORTED")) throw job.cancel.reason;
    const lost = [...effects.writes, ...(effects.upward?.writes ?? [])].find(({ key }) => key.kind === "untracked");
    if (lost) throw untrackedUse(job.name, "writes", lost.key.name);
    return effects;
  } catch (error) {
    if (error !== PAUSE) throw error;
    await storePause(job);
  }
}

function inputOf({ run, node }: QueuedJob, { input, untracked }: TaskOrder): unknown {
  if (node.input) return input;
  const values = { ...(input as Fields) };
  // A value that the node writes back is found in the state, and so is not parsed twice.
  const held = run.program.keyList.filter(
    ({ name, single, schema }) => single && schema && Object.hasOwn(values, name),
  );
  run.state = run.state.holding(
    held.map((key) => [key, values[key.name]]),
    "values",
  );
  for (const key of untracked) {
    const get = (): never => {
      throw untrackedUse(node.name, "reads", key);
    };
    Object.defineProperty(values, key, { get });
  }
  return Object.freeze(values);
}
