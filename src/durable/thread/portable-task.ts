// Lets one task of a step run in another process. It takes along what it has stored so far, works on that in a scratch
// thread, and reports back its outcome with all that it has changed.
import type { UnmetJoin } from "../../../types/api/results.js";
import { omitUntracked } from "../../channels/keys.js";
import type { CancellationToken } from "../../core/cancellation.js";
import { GraphError } from "../../core/errors.js";
import { type Fields, isPlainObject } from "../../core/freeze.js";
import { PAUSE } from "../../core/interrupt.js";
import type { Json } from "../../core/json.js";
import type { AnyRunOptions } from "../../core/run-options.js";
import { suggestName } from "../../core/suggest.js";
import { createFrame, createTask, EDGE, type Frame, type TaskOutcome, type TaskResult } from "../../engine/frame.js";
import { NO_PERSISTENCE, type Persistence } from "../../engine/ports.js";
import type { Node, Program } from "../../engine/program.js";
import type { RunExtensions } from "../../engine/request.js";
import { type NodeTask, Run } from "../../engine/run.js";
import { DEFAULT_SETTINGS, resolveSettings, subscribe } from "../../engine/settings.js";
import { NodeJob } from "../../engine/task/node-job.js";
import { runTask } from "../../engine/task/run-task.js";
import { FrameDecoder } from "../format/decode-frame.js";
import { FrameEncoder } from "../format/encode-frame.js";
import { DOCUMENT_FORMAT, upgradeWork } from "../format/format-1.js";
import type { ResultRecord, ThreadRecord, WorkRecord } from "../format/records.js";
import { locateRoot } from "../format/visit.js";
import { DocumentCursor } from "../log/cursor.js";
import { StoredTaskLog } from "../replay/task-log.js";
import { findSubgraph } from "./find-subgraph.js";
import { createIdleOwner } from "./idle-run.js";
import { OpenThread } from "./open-thread.js";
import { isTurnInUse, openSubgraph } from "./subgraph-store.js";
import type { Threads } from "./threads.js";

/** One task of a step, with all that another process needs in order to run its node. */
export interface PortableTask {
  /** The subgraph nodes above its node. */
  readonly path: readonly string[];
  readonly node: string;
  readonly taskId: string;
  readonly step: number;
  readonly stepsTaken?: number;
  /** It is replayed only to check an answer, and runs again afterwards. No stream hears of it. */
  readonly isTrial?: boolean;
  readonly input: unknown;
  /** The keys that were taken out of its input. */
  readonly untracked: readonly string[];
  /** The reducer keys whose values in its input are the state's own, and so are no write if it hands them back. */
  readonly reduced?: readonly string[];
  /** What it finds in its thread, as JSON. */
  readonly surroundings: string;
}

/** How a portable task ended. */
export interface TaskReport {
  readonly status: "done" | "paused" | "failed" | "cancelled";
  readonly error?: unknown;
  /** Why an answer was refused. */
  readonly refusal: GraphError | undefined;
  /** Where format 1 had the joins that its subgraph left half filled. */
  readonly unmet?: readonly UnmetJoin[];
  /** What it leaves for its thread, as JSON. */
  readonly changes: string;
}

/** Where and how a portable task runs. */
export interface TaskHost<Stored extends Json> extends Pick<RunExtensions, "sink" | "executor" | "beforeCommit"> {
  /** The thread that it works in. Its lease keeps a second process out, and one that takes over carries on there. */
  readonly scratchId: string;
  /** The options of its run, with the context. */
  readonly options: AnyRunOptions;
  readonly token: CancellationToken;
  /** Gives the report in the form in which it is kept. If it throws, the task can be run again. */
  keep(report: TaskReport): Promise<Stored>;
}

type PortableRecord = Pick<ThreadRecord, "nonce" | "mark" | "memories" | "format" | "unused"> & {
  /** Absent within a subgraph that stores nothing. */
  readonly work?: WorkRecord | undefined;
  readonly effects?: ResultRecord | undefined;
  /** The turns of remembering subgraphs that other tasks have not finished with. */
  readonly busyTurns?: readonly string[] | undefined;
};

/** Describes a task for another process. */
export function exportTask({ run, frame, node, input, log, id }: NodeTask): PortableTask {
  const { root, thread } = findThread(run);
  if (findSubgraph(root.program, run.path)?.nodes !== run.program.nodes) {
    const problem = `${node.who} has a taskQueue, but other workers cannot find it, since a node's code invokes its graph.`;
    throw new GraphError("INVALID_GRAPH", `${problem} Add that graph with addNode, or mark the node that invokes it.`);
  }
  const memories = listMemories(thread, [...run.path, node.name]);
  const busyTurns = Object.values(memories).flatMap(({ turn, status }) =>
    turn && status !== "done" && isTurnInUse(thread.root.read(), turn, []) ? [turn] : [],
  );
  const work = log instanceof StoredTaskLog ? pickWork(log.cursor.read()) : undefined;
  const surroundings: PortableRecord = {
    nonce: thread.id,
    mark: thread.root.get("mark"),
    format: DOCUMENT_FORMAT,
    memories,
    work,
    busyTurns,
  };
  const tracked = node.input || !run.program.io.showsKeys ? input : omitUntracked(run.program, input);
  const untracked = tracked === input ? [] : Object.keys(Object(input)).filter((name) => !(name in Object(tracked)));
  const { step, stepsTaken, state } = frame;
  const reduced = run.program.keyList
    .filter(({ name, kind }) => kind === "reducer" && Object(input)[name] === state.values[name])
    .map(({ name }) => name);
  return {
    path: run.path,
    node: node.name,
    taskId: id,
    step,
    stepsTaken,
    isTrial: thread.isTrial,
    input: tracked,
    untracked,
    reduced,
    surroundings: JSON.stringify(surroundings),
  };
}

/** Ends a task as it ended elsewhere: it gives the node's result, or throws. What it stored there moves into its thread. */
export function adoptReport({ run, node, log }: NodeTask, sent: PortableTask, report: TaskReport): TaskResult {
  const { thread } = findThread(run);
  const { effects, work, memories = {}, unused = [] } = parseExchange(report.changes);
  const before = parseExchange(sent.surroundings).memories ?? {};
  const isSame = (a: unknown, b: unknown): boolean => JSON.stringify(a) === JSON.stringify(b);
  for (const [name, memory] of Object.entries(memories).filter(([key, value]) => !isSame(value, before[key]))) {
    if (!isSame(thread.root.get("memories")?.[name], before[name])) {
      const problem = `${node.who} holds a subgraph that remembers its state (checkpointer: "thread"), so on a task queue it cannot run twice at once.`;
      throw new GraphError("INVALID_CONCURRENT_GRAPH_UPDATE", `${problem} Use "inherit".`);
    }
    thread.root.open("memories").put(name, memory);
  }
  thread.refusal ??= report.refusal;
  thread.reportUnused(unused);
  if (log instanceof StoredTaskLog) log.cursor.assign(pickWork(work ?? {}));
  if (!effects) throw report.status === "paused" ? PAUSE : report.error;
  return new FrameDecoder(run, thread.codec).decodeResult({ ...effects, unmet: effects.unmet ?? report.unmet });
}

/** Runs a portable task's node under its policy, unless that has been done, and gives the report as it was kept. */
export async function runPortableTask<Stored extends Json>(
  program: Program,
  threads: Threads,
  task: PortableTask,
  host: TaskHost<Stored>,
): Promise<Stored> {
  const { options, token } = host;
  const writer = await threads.manager.open(
    host.scratchId,
    { leaseMs: program.leaseMs, wait: true, cancel: token },
    options.durability ?? "sync",
  );
  const scratch = new DocumentCursor<{ thread?: PortableRecord & ThreadRecord; report?: Stored }>(writer);
  const thread = new OpenThread(
    scratch.at("thread"),
    threads.createCodec(options.threadId ?? ""),
    program,
    program.name,
  );
  writer.beforeCommit = host.beforeCommit;
  try {
    const kept = scratch.get("report");
    if (kept !== undefined) return kept;
    const { work, ...rest } = parseExchange(
      scratch.has("thread") ? JSON.stringify(scratch.get("thread")) : task.surroundings,
    );
    scratch.put("thread", {
      ...rest,
      format: DOCUMENT_FORMAT,
      ...(work && { tasks: [{ ...work, node: task.node, by: EDGE }] }),
    });
    thread.isTrial = task.isTrial ?? false;
    thread.busyTurns = rest.busyTurns ?? [];
    const job = await createJob(program, thread, task, host);
    const report = await host.keep(toReport(job, thread, await runTask(job, (outcome) => outcome)));
    scratch.put("report", report);
    return report;
  } finally {
    thread.ended = true;
    await writer.close();
  }
}

/** Each graph on the task's path has its say on the settings, as it had in the task's own run. */
async function createJob(
  program: Program,
  thread: OpenThread,
  task: PortableTask,
  { options, token, sink, executor }: TaskHost<Json>,
): Promise<NodeJob> {
  const split = task.taskId.lastIndexOf(".");
  const site = {
    frame: { ...locateRoot(findSubgraph(program, task.path), task.taskId.slice(0, split)), path: task.path },
    node: task.node,
    getId: () => task.taskId,
  };
  const log =
    thread.root.has("tasks") && new StoredTaskLog(thread, thread.root.at("tasks", 0), site, "task", openSubgraph);
  const unstored: Persistence = { ...NO_PERSISTENCE, thread };
  sink?.attach(token);
  let run = new Run(
    program,
    subscribe(await resolveSettings(program, options, { ...DEFAULT_SETTINGS, executor }), sink, 0),
    token,
    unstored,
  );
  for (const name of task.path) {
    const node = requireNode(run.program, name);
    const inner = node.subgraph ?? run.program;
    run = new Run(
      inner,
      await resolveSettings(inner, {}, run.settings),
      token,
      unstored,
      createIdleOwner(run, node, createFrame(run.program).state),
    );
  }
  const own = new Run(
    run.program,
    run.settings,
    token,
    log ? { ...unstored, openTask: () => log } : unstored,
    run.owner,
    site.frame.getId,
  );
  const node = requireNode(own.program, task.node);
  const values = node.input || !isPlainObject(task.input) ? undefined : task.input;
  const blank = createFrame(own.program);
  // A value that the node writes back is found in the state, and so is not parsed or reduced twice.
  const held = own.program.keyList.filter(
    ({ name, single, schema }) => ((single && schema) || task.reduced?.includes(name)) && values?.[name] !== undefined,
  );
  const frame: Frame = {
    ...blank,
    step: task.step,
    stepsTaken: task.stepsTaken ?? 0,
    state: blank.state.assign(held.map((key) => [key, values?.[key.name]])),
  };
  const send = { payload: values ? guardUntracked(values, task) : task.input, key: undefined };
  const id = Number(task.taskId.slice(split + 1));
  return new NodeJob(own, frame, { ...createTask(node, EDGE, send), id, work: {} }, 0, token, true);
}

function toReport(job: NodeJob, thread: OpenThread, ended: TaskOutcome): TaskReport {
  const { run, node, token, log } = job;
  let [outcome, effects]: [TaskOutcome, ResultRecord?] = [ended];
  try {
    if (outcome.status === "done") effects = encodeResult(job, thread, outcome.result);
  } catch (error) {
    outcome = { status: "failed", error, fatal: false };
  }
  const stored = log instanceof StoredTaskLog ? pickWork(log.cursor.read()) : undefined;
  // The calls of a node that has finished are never replayed.
  const work = effects && stored && !stored.format1 ? { asked: stored.asked } : stored;
  const changes: PortableRecord = {
    format: DOCUMENT_FORMAT,
    effects,
    work,
    memories: listMemories(thread, [...run.path, node.name]),
    unused: thread.root.get("unused"),
  };
  const isCancelled = outcome.status === "failed" && token.reason?.code === "ABORTED";
  const error = outcome.status === "failed" ? (token.reason ?? outcome.error) : undefined;
  return {
    status: isCancelled ? "cancelled" : outcome.status,
    error,
    refusal: thread.refusal,
    changes: JSON.stringify(changes),
  };
}

function encodeResult({ run, node }: NodeJob, { codec }: OpenThread, result: TaskResult): ResultRecord {
  const lost = [...result.writes, ...(result.parentCommands?.writes ?? [])].find(({ key }) => key.kind === "untracked");
  if (lost) throw refuseUntracked(node.name, "writes", lost.key.name);
  return new FrameEncoder(run, codec).encodeResult(result);
}

function guardUntracked(values: Fields, { node, untracked }: PortableTask): Fields {
  const guarded = { ...values };
  for (const key of untracked) {
    const get = (): never => {
      throw refuseUntracked(node, "reads", key);
    };
    Object.defineProperty(guarded, key, { get });
  }
  return Object.freeze(guarded);
}

function refuseUntracked(node: string, verb: "reads" | "writes", key: string): GraphError {
  const problem = `Node '${node}' runs on a task queue and ${verb} '${key}', which is untracked and cannot leave its process.`;
  return new GraphError("UNSTORABLE_VALUE", `${problem} Keep it in the context, or take taskQueue off the node.`);
}

function requireNode({ nodes }: Program, name: string): Node {
  const node = nodes.get(name);
  if (node) return node;
  const problem = `This worker's graph has no node '${name}'.${suggestName(name, nodes.keys())}`;
  throw new GraphError("UNKNOWN_GRAPH", `${problem} Give all workers the same release of it.`);
}

export function findThread(run: Run): { root: Run; thread: OpenThread } {
  if (run.parent) return findThread(run.parent);
  const { thread } = run.persistence;
  if (thread instanceof OpenThread) return { root: run, thread };
  throw new GraphError(
    "MISSING_CHECKPOINTER",
    "A task can run in another process only if its run is stored. Give its graph a checkpointer.",
  );
}

/** The memories of the subgraphs at this path or below it. */
function listMemories({ root }: OpenThread, path: readonly string[]): NonNullable<ThreadRecord["memories"]> {
  const prefix = `${JSON.stringify(path).slice(0, -1)},`;
  return Object.fromEntries(Object.entries(root.get("memories") ?? {}).filter(([name]) => name.startsWith(prefix)));
}

/** What a node's own code has stored, without what its step keeps beside that. */
function pickWork({ state, asked, calls, misses, rescue, format1 }: WorkRecord): WorkRecord {
  return { state, asked, calls, misses, rescue, format1 };
}

function parseExchange(json: string): PortableRecord {
  const exchange: PortableRecord = JSON.parse(json);
  return exchange.format || !exchange.work ? exchange : { ...exchange, work: upgradeWork(exchange.work) };
}
