import { GraphError } from "../core/errors.js";
import { fingerprint } from "../core/fingerprint.js";
import type { MaybePromise } from "../core/promise.js";
import type { DocumentCursor } from "../durable/log/cursor.js";
import { Attempt } from "../pregel/attempt.js";
import type { WorkRecord } from "../pregel/frame.js";
import { routed, type TaskJob } from "../pregel/perform.js";
import { PAUSE, Replay } from "../pregel/replay.js";
import { RecordReader } from "../pregel/restore.js";
import type { Effects } from "../pregel/task.js";
import { type TaskArgs, type TaskChanges, type TaskReport, type ThreadExcerpt, writeWork } from "./task-args.js";

/** Ends a task as it ended on the worker that ran it. All that it stored there moves into the run's own thread. */
export function adopt(job: TaskJob, args: TaskArgs, report: TaskReport): MaybePromise<Effects> {
  const { run } = job;
  const [root, place] = [run.root.slot!, job.place()];
  const { effects, work, memories }: TaskChanges = JSON.parse(report.changes);
  run.root.refusal ??= report.refusal;
  run.root.atBreakpoint ||= report.atBreakpoint;
  run.unmet = [...new Map([...run.unmet, ...report.unmet].map((join) => [fingerprint(join), join])).values()];
  adoptMemories(job, JSON.parse(args.surroundings), memories);
  if (report.status === "paused") pauseAt(job, work!);
  if (place && work) writeWork(place, work);
  if (!effects) throw report.error;
  return routed(job, new RecordReader(run, (tree) => root.decode(tree)).effects(effects));
}

/** A pause whose questions have been matched and checked already. */
class ReportedPause extends Replay {
  constructor(private readonly work: WorkRecord) {
    super(undefined);
  }

  override storePause(place: DocumentCursor<WorkRecord>): void {
    writeWork(place, this.work);
  }
}

/** Pauses a task with this record. */
export function pauseAt(job: TaskJob, work: WorkRecord): never {
  new Attempt(job, 1).replayed = new ReportedPause(work);
  throw PAUSE;
}

function adoptMemories(
  { run, node }: TaskJob,
  { memories: sent = {} }: ThreadExcerpt,
  memories: TaskChanges["memories"] = {},
): void {
  const root = run.root.slot!;
  const same = (a: unknown, b: unknown): boolean => JSON.stringify(a) === JSON.stringify(b);
  for (const [name, memory] of Object.entries(memories)) {
    if (same(memory, sent[name])) continue;
    if (!same(root.get("memories")?.[name], sent[name])) {
      const problem = `${node.who} holds a subgraph that remembers its state (checkpointer: "thread"), so it cannot run twice at once.`;
      throw new GraphError("INVALID_CONCURRENT_GRAPH_UPDATE", `${problem} Use "inherit".`);
    }
    if (!root.has("memories")) root.set("memories", {});
    root.at("memories").put(name, memory);
  }
}
