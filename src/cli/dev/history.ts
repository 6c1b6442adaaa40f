import { checkpointIdOf, type Loaded } from "../../checkpoint/document.js";
import { encode } from "../../checkpoint/encode.js";
import type { Threads } from "../../checkpoint/threads.js";
import { START } from "../../core/constants.js";
import { GraphError } from "../../core/errors.js";
import type { Compiled } from "../../graph/compiled.js";
import type { StepPage, StepRow, StepView, TaskRow } from "../../inspector/protocol.js";
import type { RootFrame } from "../../pregel/frame.js";
import { changedKeys, changesOf } from "./changes.js";
import type { Journal } from "./journal.js";
import { answerSchemaOf } from "./schemas.js";

const PAGE = 500;

const idOf = (frame: RootFrame): string => checkpointIdOf(frame, frame.mark![0]);

/** A thread's checkpoints, as the inspector shows them. It compares stored frames, which share what did not change. */
export class History {
  private readonly threads: Threads;

  constructor(
    private readonly graph: Compiled,
    private readonly threadId: string,
    private readonly journal: Journal,
  ) {
    this.threads = graph["~program"].checkpointer!["~threads"];
  }

  /** The checkpoints older than `before`, down to and with `since`. */
  async page(before?: string, since?: string): Promise<StepPage> {
    const head = await this.threads.latest(this.threadId);
    const steps: StepRow[] = [];
    for await (const [frame, older] of head?.document.mark ? this.pairs(head, before) : []) {
      if (steps.length === PAGE) return { steps, more: true };
      steps.push((await this.read(head!, frame, older)).row);
      if (idOf(frame) === since) break;
    }
    return { steps, more: false };
  }

  async view(checkpointId: string): Promise<StepView> {
    const { threadId, graph, threads } = this;
    const snapshot = await graph.getState({ threadId, checkpointId });
    if (!snapshot) throw new GraphError("UNKNOWN_THREAD", `There is no thread '${threadId}'.`);
    const [head, reader] = [(await threads.latest(threadId))!, threads.reader(threadId)];
    const frame: RootFrame = await reader.checkpoint(head, checkpointId);
    const { value: older } = await reader.history(head, checkpointId).next();
    const { parent, tasks } = await this.read(head, frame, older);
    const { error, interrupts, next } = snapshot;
    const path = error?.node === undefined ? [] : [...(error.path ?? []), error.node];
    // A second stop within one step is a checkpoint of its own, whose tasks started from the one before.
    const failedFrom = frame.step === parent?.step && tasks.length > 0 ? idOf(parent!) : checkpointId;
    return {
      id: checkpointId,
      createdAt: snapshot.createdAt.getTime(),
      values: encode(snapshot.values, "the state", threads.codecs),
      changes: changesOf(parent?.values ?? {}, frame.values ?? {}),
      tasks,
      next,
      pausedAt:
        interrupts.length === 0 && snapshot.status === "paused"
          ? next.map((name) => [name])
          : interrupts.map((one) => [...one.path, one.node]),
      questions: interrupts.map((one) => ({
        id: one.id,
        path: [...one.path, one.node],
        value: encode(one.value, "the question", threads.codecs),
        answer: answerSchemaOf(graph["~program"], one),
      })),
      error: error && { message: error.message, path, stack: this.journal.stackOf(threadId, failedFrom, path) },
    };
  }

  /** Each frame, with the one that was stored before it. */
  private async *pairs(head: Loaded, before?: string): AsyncGenerator<[RootFrame, RootFrame?]> {
    let newer: RootFrame | undefined;
    for await (const frame of this.threads.reader(this.threadId).history(head, before)) {
      if (newer) yield [newer, frame];
      newer = frame;
    }
    if (newer) yield [newer];
  }

  private async read(head: Loaded, frame: RootFrame, older: RootFrame | undefined) {
    const { threadId, journal } = this;
    const parentId = frame.mark![1] ? checkpointIdOf(frame, frame.mark![1]) : undefined;
    const forked = older !== undefined && parentId !== idOf(older);
    const parent: RootFrame | undefined =
      forked && parentId ? await this.threads.reader(threadId).checkpoint(head, parentId) : older;
    const kind = journal.isEdit(threadId, frame.mark![0]) ? "edit" : kindOf(frame, parent, forked);
    const tasks =
      parentId && !forked && (kind === "step" || kind === "resume") ? journal.tasksFrom(threadId, parentId) : [];
    const row: StepRow = {
      id: idOf(frame),
      parent: parentId,
      step: frame.step ?? 0,
      status: frame.status ?? "pending",
      kind,
      nodes: kind === "step" ? countsOf(parent!) : [],
      changed: changedKeys(parent?.values, frame.values),
      ms: tasks.length > 0 ? busyTime(tasks) : undefined,
    };
    return { row, parent, tasks };
  }
}

function kindOf(frame: RootFrame, parent: RootFrame | undefined, forked: boolean): StepRow["kind"] {
  if (frame.step === parent?.step) return forked ? "fork" : "resume";
  return !parent || frame.ran?.[0] === START ? "input" : "step";
}

function countsOf({ tasks = [] }: RootFrame): [string, number][] {
  const counts = new Map<string, number>();
  for (const { node } of tasks) counts.set(node, (counts.get(node) ?? 0) + 1);
  return [...counts];
}

/** The time in which any task was at work. The wait for an answer is not part of it. */
function busyTime(tasks: readonly TaskRow[]): number {
  let [total, until] = [0, 0];
  for (const { start, ms } of tasks) {
    total += Math.max(0, start + ms - Math.max(start, until));
    until = Math.max(until, start + ms);
  }
  return total;
}
