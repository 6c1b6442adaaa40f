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
import { type ActivityAttempt, isTransient } from "./attempt.js";
import { ChunkWriter } from "./chunk-writer.js";
import { Dispatcher } from "./dispatcher.js";
import { storePayload } from "./payload.js";
import type { PayloadRef } from "./protocol.js";
import type { RegisteredGraph } from "./registry.js";
import {
  readMemories,
  readWork,
  type TaskArgs,
  type TaskChanges,
  type TaskReport,
  type ThreadExcerpt,
} from "./task-args.js";
import { createUntrackedError } from "./untracked.js";

/** A task's scratch thread. It stands in for the run's thread until there is a report. */
type TaskDocument = { readonly thread?: ThreadExcerpt; readonly report?: PayloadRef };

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
export async function serveTask(attempt: ActivityAttempt, graph: RegisteredGraph, args: TaskArgs): Promise<PayloadRef> {
  const cancel = new CancellationToken();
  linkSignal(attempt.signal, cancel);
  attempt.cancelWithParent(args.senderId);
  const chunks = args.stream && new ChunkWriter(graph, args.stream);
  chunks?.attach(cancel);
  const threads = chunks?.checkpointer()["~threads"] ?? graph.threads;
  const claim = { leaseMs: graph.program.leaseMs, wait: true, cancel };
  const session = await threads.open(
    `${INTERNAL_PREFIX}${attempt.workflowId}/work`,
    claim,
    args.options.durability ?? "sync",
  );
  const place = new DocumentCursor<TaskDocument>(session);
  try {
    if (place.has("report")) return place.get("report")!;
    if (!place.has("thread")) place.set("thread", JSON.parse(args.surroundings));
    const run = await createStandIn(attempt, graph, args, cancel, place.at<RootFrame>("thread"), chunks);
    const report = await runQueuedTask(new QueuedJob(run, findNode(graph, run.program, args.node), args.taskId), args);
    if (attempt.isAbandoned || isTransient(cancel.reason)) throw cancel.reason;
    const ref = await storePayload(
      graph.scratch,
      attempt.workflowId,
      graph.serializer.encode(report, "the task's report"),
    );
    place.set("report", ref);
    return ref;
  } finally {
    place.close();
    await session.close();
  }
}

/** A run that stands where the task's own does, below one for each graph above it. None of them takes a step. */
async function createStandIn(
  attempt: ActivityAttempt,
  graph: RegisteredGraph,
  args: TaskArgs,
  cancel: CancellationToken,
  slot: DocumentCursor<RootFrame>,
  chunks: ChunkWriter | undefined,
): Promise<Run> {
  const context = await graph.createContext(args.seed, args.options.threadId);
  const hooks = [new Dispatcher(attempt, graph, args, chunks, "abandon")];
  const settings = await settingsOf(graph.program, { ...args.options, context, hooks }, chunks);
  let run = new Run(graph.program, settings, cancel, slot);
  for (const name of args.path) {
    const program = findNode(graph, run.program, name).subgraph ?? run.program;
    const nesting = { parent: run, node: name, call: undefined, id: () => args.taskId };
    const stored = program.nesting === "none" ? undefined : run.slot;
    run = new Run(program, await settingsOf(program, {}, undefined, run.settings), cancel, stored, nesting);
  }
  run.step = args.step;
  return run;
}

function findNode({ name: graph }: RegisteredGraph, { nodes }: Program, name: string): Node {
  const node = nodes.get(name);
  if (node) return node;
  const problem = `This worker's graph '${graph}' has no node '${name}'.${suggestName(name, nodes.keys())}`;
  throw new GraphError("UNKNOWN_GRAPH", `${problem} Give all workers the same release of it.`);
}

async function runQueuedTask(job: QueuedJob, args: TaskArgs): Promise<TaskReport> {
  const { run, node } = job;
  const root = run.root.slot!;
  let effects: TaskChanges["effects"];
  let ending: Pick<TaskReport, "status" | "error">;
  try {
    const made = await runUnlessPaused(job, args);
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
  const changes: TaskChanges = {
    effects,
    work: place && readWork(place),
    memories: readMemories(root, [...args.path, node.name]),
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

async function runUnlessPaused(job: QueuedJob, args: TaskArgs): Promise<Effects | undefined> {
  try {
    const effects = await underPolicy(job, job.node.policy ?? {}, restoreInput(job, args));
    // Code that listened to its signal may have returned early, so what it returned is not its result.
    if (job.cancel.reason && (job.attempt?.watched || job.cancel.reason.code !== "ABORTED")) throw job.cancel.reason;
    const lost = [...effects.writes, ...(effects.upward?.writes ?? [])].find(({ key }) => key.kind === "untracked");
    if (lost) throw createUntrackedError(job.name, "writes", lost.key.name);
    return effects;
  } catch (error) {
    if (error !== PAUSE) throw error;
    await storePause(job);
  }
}

function restoreInput({ run, node }: QueuedJob, { input, untracked }: TaskArgs): unknown {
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
      throw createUntrackedError(node.name, "reads", key);
    };
    Object.defineProperty(values, key, { get });
  }
  return Object.freeze(values);
}
