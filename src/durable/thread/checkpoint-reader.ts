// Lists a thread's checkpoints for a tool, in one pass over its log. `getStateHistory` builds the whole state of each
// checkpoint. This keeps only the latest, and reads the changed keys off the patches, so a long thread with a large
// state costs what its changes cost. For example, a record with the patches `set values.n` and `append values.log`
// gives a summary with `changed: ["n", "log"]`.
import type { CheckpointSource, ThreadStatus } from "../../../types/api/results.js";
import { findChangedKeys } from "../../core/json.js";
import { defer } from "../../core/timers.js";
import type { Patch } from "../delta/diff.js";
import { Draft } from "../delta/draft.js";
import type { ThreadRecord } from "../format/records.js";
import { formatCheckpointId, type LoadedDocument, toCheckpoint } from "../log/document.js";
import type { LogReader } from "../log/reader.js";
import type { ThreadManager } from "../log/thread-manager.js";
import { getSource } from "./snapshot.js";

/** How many records are read before runs get a turn. */
const BATCH = 1_000;

/** A checkpoint without its state. */
export interface CheckpointSummary {
  readonly id: string;
  readonly parentId: string | undefined;
  readonly step: number;
  status: ThreadStatus;
  readonly source: CheckpointSource;
  /** The node of each task that was due at its parent. */
  readonly parentTasks: readonly string[];
  /** The keys whose stored values differ from its parent's. */
  readonly changed: readonly string[];
}

/** Reads one thread's checkpoints as they are stored, without the graph. */
export class CheckpointReader {
  constructor(
    private readonly manager: ThreadManager,
    private readonly threadId: string,
  ) {}

  /** The checkpoints after one, oldest first. If the thread has no such checkpoint, it gives all, and `isComplete`. */
  async list(after = "", visit?: RecordVisitor): Promise<{ checkpoints: CheckpointSummary[]; isComplete: boolean }> {
    const head = await this.manager.loadLatest(this.threadId);
    if (!head) return { checkpoints: [], isComplete: true };
    const reader = this.manager.createReader(this.threadId);
    const seq = Number.parseInt(after, 10);
    const start = after === formatCheckpointId(head.document, seq) ? await reader.load(seq) : undefined;
    return { checkpoints: await new LogScan(reader, head, start).run(visit), isComplete: !start };
  }

  /** The thread as of a checkpoint and of each record since, up to a later checkpoint. It begins at the oldest that is kept. */
  async *listRecords(firstId: string, lastId: string): AsyncGenerator<ThreadRecord> {
    const [first, last] = [Number.parseInt(firstId, 10), Number.parseInt(lastId, 10)];
    const reader = this.manager.createReader(this.threadId);
    const start = await reader.load(first);
    const draft = new Draft(start?.document ?? {});
    if (start) yield start.document;
    for (const { edits } of await reader.readEntries(first + 1, last)) {
      for (const patch of edits) draft.apply(patch);
      yield draft.share() as ThreadRecord;
    }
  }
}

/** Is shown each record, with its summary if it is a checkpoint. The record changes afterwards, so no part of it may be kept. */
export type RecordVisitor = (record: ThreadRecord, summary: CheckpointSummary | undefined) => void;

/** What a summary needs to know of its parent. */
interface ParentOutline {
  readonly seq: number | undefined;
  readonly step: number | undefined;
  readonly tasks: readonly string[];
}

/** One pass over the records between `start` and `head`. */
class LogScan {
  private readonly draft: Draft;
  private previous: ParentOutline | undefined;
  /** The keys that have been patched since the previous checkpoint. */
  private readonly changed = new Set<string>();

  constructor(
    private readonly reader: LogReader,
    private readonly head: LoadedDocument,
    private readonly start: LoadedDocument | undefined,
  ) {
    this.draft = new Draft(start?.document ?? {});
    this.previous = start && toOutline(start.document);
  }

  async run(visit: RecordVisitor | undefined): Promise<CheckpointSummary[]> {
    const { reader, head, start } = this;
    const summaries: CheckpointSummary[] = [];
    for (let first = (start?.seq ?? 0) + 1; first <= head.seq; first += BATCH) {
      for (const { seq, shows, edits } of await reader.readEntries(first, Math.min(first + BATCH - 1, head.seq))) {
        for (const patch of edits) this.apply(patch);
        const last = summaries.at(-1);
        if (shows === seq) summaries.push(await this.summarize(this.record));
        // In format 1, the first stop within a step completed the checkpoint at the step's start.
        else if (shows !== 0 && last) last.status = this.record.status ?? "pending";
        else if (shows === 0 && seq === head.seq) summaries.push(await this.summarize(toCheckpoint(head)));
        visit?.(this.record, summaries.at(-1) === last ? undefined : summaries.at(-1));
      }
      await new Promise<void>((resolve) => defer(resolve));
    }
    return summaries;
  }

  private get record(): ThreadRecord {
    return this.draft.get([]) as ThreadRecord;
  }

  private apply(patch: Patch): void {
    // The state's keys are never among merged fields.
    if (patch[0] === "merge") return this.draft.apply(patch);
    const [part = "values", key] = patch[1];
    const before = part === "values" && key === undefined ? this.draft.share(["values"]) : null;
    this.draft.apply(patch);
    if (before !== null) for (const name of findChangedKeys(before, this.record.values)) this.changed.add(name);
    else if (part === "values") this.changed.add(String(key));
  }

  /** The parent of the oldest checkpoint, or of a fork, may have been pruned. */
  private loadIfKept(checkpointId: string): Promise<ThreadRecord | undefined> {
    return this.reader.loadCheckpoint(this.head, checkpointId).catch((error) => {
      if (error.code === "UNKNOWN_CHECKPOINT") return undefined;
      throw error;
    });
  }

  private async summarize(record: ThreadRecord): Promise<CheckpointSummary> {
    const { mark: [seq = 0, parentSeq = 0] = [], step = 0, status = "pending" } = record;
    const parentId = parentSeq ? formatCheckpointId(record, parentSeq) : undefined;
    // A fork's patches lead from the checkpoint before it in the log, and its changes from the one that it forks.
    const forked: ThreadRecord | undefined =
      parentId && parentSeq !== this.previous?.seq ? await this.loadIfKept(parentId) : undefined;
    const parent = forked ? toOutline(forked) : this.previous;
    const changed = forked ? findChangedKeys(forked.values, record.values) : [...this.changed];
    // Format 1 stored no source. There, a checkpoint of the same step as its parent is a fork or a stop.
    const isSameStep = typeof record.mark?.[3] !== "string" && step === parent?.step;
    const source = isSameStep ? (forked ? "fork" : "stop") : getSource(record);
    this.changed.clear();
    this.previous = toOutline(record);
    const id = formatCheckpointId(record, seq);
    return { id, parentId, step, status, source, parentTasks: parent?.tasks ?? [], changed };
  }
}

function toOutline({ mark, step, tasks = [] }: ThreadRecord): ParentOutline {
  return { seq: mark?.[0], step, tasks: tasks.map(({ node }) => node) };
}
