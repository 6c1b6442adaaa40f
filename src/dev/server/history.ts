import { groupBy } from "../../core/collections.js";
import { GraphError } from "../../index.js";
import type { CheckpointSummary, HostedGraph } from "../../integration/index.js";
import type { StepList, StepRow, StepView, TaskRow } from "../protocol.js";
import { findChanges } from "./changes.js";
import { getAnswerFormSchema } from "./schemas.js";
import type { TraceStore } from "./trace-store.js";

/** A thread's checkpoints, as the inspector shows them. */
export class ThreadHistory {
  constructor(
    private readonly graph: HostedGraph,
    private readonly threadId: string,
    private readonly traces: TraceStore,
  ) {}

  /** The checkpoints after one that the page has, or all if the thread has no such checkpoint. */
  async list(after?: string): Promise<StepList> {
    const { checkpoints, isComplete } = await this.graph.createCheckpointReader(this.threadId).list(after);
    return { steps: checkpoints.map((one) => this.toRow(one)).reverse(), after: isComplete ? undefined : after };
  }

  /** One checkpoint. `ran` says that tasks made it, as its row tells, and not an input, an edit or a fork. */
  async describeStep(checkpointId: string, ran: boolean): Promise<StepView> {
    const { graph, threadId, traces } = this;
    const snapshot = await graph.getState({ threadId, checkpointId });
    if (!snapshot) throw new GraphError("UNKNOWN_THREAD", `There is no thread '${threadId}'.`);
    const { values, error, interrupts, next, status, step, parentId, createdAt } = snapshot;
    const [reader, codec] = [graph.createCheckpointReader(threadId), graph.createCodec(threadId)];
    const stored = await reader.read(checkpointId);
    const parent = parentId ? await reader.read(parentId) : undefined;
    const path = error?.node === undefined ? [] : [...(error.path ?? []), error.node];
    // The tasks of a stop started from its parent. In format 1, the first stop in a step had no checkpoint of its own.
    const failedFrom = parentId && step === parent?.step ? parentId : checkpointId;
    const questions = interrupts.map((one) => ({
      id: one.id,
      path: [...one.path, one.node],
      value: codec.encode(one.value, "the question"),
      answer: getAnswerFormSchema(graph, one),
    }));
    const waiting = questions.length === 0 && status === "paused" ? next.map((name) => [name]) : [];
    return {
      createdAt: createdAt.getTime(),
      values: codec.encode(values, "the state"),
      changes: findChanges(parent?.values ?? {}, stored.values),
      tasks: ran && parentId ? traces.listTasks(threadId, parentId) : [],
      next,
      pausedAt: [...waiting, ...questions.map((one) => one.path)],
      questions,
      error: error && { message: error.message, path, stack: traces.findStack(threadId, failedFrom, path) },
    };
  }

  private toRow({ id, parentId, step, status, source, parentTasks, changed }: CheckpointSummary): StepRow {
    const { threadId, traces } = this;
    const kind = traces.isFormat1Edit(threadId, id) ? "edit" : source;
    const ran = parentId !== undefined && (kind === "step" || kind === "stop");
    const tasksByNode = groupBy(ran ? parentTasks : [], (node) => node);
    const nodes = Array.from(tasksByNode, ([node, tasks]) => [node, tasks.length] as const);
    const ms = ran ? measureBusyTime(traces.listTasks(threadId, parentId)) : undefined;
    return { id, parent: parentId, step, status, kind, nodes, changed, ms };
  }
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
