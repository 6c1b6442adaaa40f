import { setImmediate } from "node:timers/promises";
import { START } from "../../core/constants.js";
import type { Json } from "../../durable/codec/json.js";
import type { Patch } from "../../durable/delta/diff.js";
import { Draft } from "../../durable/delta/draft.js";
import { formatCheckpointId, type LoadedDocument } from "../../durable/log/document.js";
import type { LogReader } from "../../durable/log/reader.js";
import type { RootFrame } from "../../pregel/frame.js";
import type { StepList, StepRow, TaskRow } from "../protocol.js";
import { findChangedKeys } from "./changes.js";
import type { TraceStore } from "./trace-store.js";

/** How many records are read before runs get a turn. */
const BATCH = 1_000;

/** What the next checkpoint's row needs to know of this one. */
interface StepSummary {
  readonly id: string;
  readonly step: number | undefined;
  readonly next: StepRow["nodes"];
}

/**
 * Lists a thread's checkpoints in one pass over its log. That keeps no state but the latest, so a long thread with a
 * large state costs what its changes cost.
 */
export class StepLister {
  private draft = new Draft({});
  private previous: StepSummary | undefined;
  private readonly changed = new Set<string>();

  constructor(
    private readonly threadId: string,
    private readonly reader: LogReader,
    private readonly head: LoadedDocument,
    private readonly traces: TraceStore,
  ) {}

  /** The checkpoints after one that the page has, or all if the thread has no such checkpoint. */
  async list(known = ""): Promise<StepList> {
    const { head, reader } = this;
    const seq = Number.parseInt(known, 10);
    const start = known === formatCheckpointId(head.document, seq) ? await reader.load(seq) : undefined;
    if (start) [this.draft, this.previous] = [new Draft(start.document as Json), summarizeStep(start.document)];

    const steps: StepRow[] = [];
    const setStatus = ({ status = "pending" }: RootFrame) => Object.assign(steps.at(-1) ?? {}, { status });
    for (let first = (start?.seq ?? 0) + 1; first <= head.seq; first += BATCH) {
      for (const { seq, shows, edits } of await reader.entries(first, Math.min(first + BATCH - 1, head.seq))) {
        for (const edit of edits) this.apply(edit);
        if (shows === seq) steps.push(await this.createRow());
        else if (shows !== 0) setStatus(this.frame);
      }
      await setImmediate();
    }
    setStatus(head.document);
    return { steps: steps.reverse(), after: start && known };
  }

  private get frame(): RootFrame {
    return this.draft.get([]) as RootFrame;
  }

  private apply(edit: Patch): void {
    const [part = "values", key] = edit[1];
    const before = part === "values" && key === undefined ? this.draft.share(["values"]) : null;
    this.draft.apply(edit);
    if (before !== null) for (const name of findChangedKeys(before, this.frame.values)) this.changed.add(name);
    else if (part === "values") this.changed.add(String(key));
  }

  private async createRow(): Promise<StepRow> {
    const { frame, previous, traces, threadId } = this;
    const [own, parentId] = [summarizeStep(frame), getParentId(frame)];
    // A fork's edits lead from the checkpoint before it in the log, and its changes from the one that it forks.
    const source: RootFrame | undefined =
      parentId && parentId !== previous?.id ? await this.reader.checkpoint(this.head, parentId) : undefined;
    const parent = source ? summarizeStep(source) : previous;
    const changed = source ? findChangedKeys(source.values, frame.values) : [...this.changed];
    const kind = traces.isEdit(threadId, frame.mark?.[0] ?? 0)
      ? "edit"
      : getStepKind(frame, parent, source !== undefined);
    const ranTasks = kind === "step" || kind === "resume";
    const ms = ranTasks && parentId ? measureBusyTime(traces.listTasks(threadId, parentId)) : undefined;
    this.changed.clear();
    this.previous = own;
    const { step = 0, status = "pending" } = frame;
    return {
      id: own.id,
      parent: parentId,
      step,
      status,
      kind,
      nodes: kind === "step" && parent ? parent.next : [],
      changed,
      ms,
    };
  }
}

/** The id of the checkpoint that this one came from. */
export function getParentId(frame: RootFrame): string | undefined {
  return frame.mark?.[1] ? formatCheckpointId(frame, frame.mark[1]) : undefined;
}

function summarizeStep(frame: RootFrame): StepSummary {
  const counts = new Map<string, number>();
  for (const { node } of frame.tasks ?? []) counts.set(node, (counts.get(node) ?? 0) + 1);
  return { id: formatCheckpointId(frame, frame.mark?.[0] ?? 0), step: frame.step, next: [...counts] };
}

function getStepKind(frame: RootFrame, parent: StepSummary | undefined, forked: boolean): StepRow["kind"] {
  if (!parent) return "input";
  if (frame.step === parent.step) return forked ? "fork" : "resume";
  return frame.ran?.[0] === START ? "input" : "step";
}

/** The time in which any task was at work. The wait for an answer is not part of it. */
function measureBusyTime(tasks: readonly TaskRow[]): number | undefined {
  let [total, until] = [0, 0];
  for (const { start, ms } of tasks) {
    total += Math.max(0, start + ms - Math.max(start, until));
    until = Math.max(until, start + ms);
  }
  return tasks.length > 0 ? total : undefined;
}
