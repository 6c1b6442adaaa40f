import { groupBy } from "../../core/collections.js";
import type { Json } from "../../core/json.js";
import type { AnsweredInterrupt, Snapshot } from "../../index.js";
import type { HostedGraph, ThreadRecord } from "../../integration/index.js";
import type { AnswerView, FailureView, NodePath, StepView, SubgraphRow, SubgraphView, TaskRow } from "../protocol.js";
import { findChanges } from "./changes.js";
import {
  collectAnswers,
  type FoundFrame,
  listFrames,
  listLastNodes,
  listTaskNodes,
  toDistinctPaths,
} from "./records.js";
import { Refusal } from "./refusal.js";
import { getAnswerFormSchema } from "./schemas.js";
import type { TraceStore } from "./trace-store.js";
import { isForeign, readValues } from "./values.js";

/** A checkpoint, and the one that its changes are counted from: the start of its step, or else its parent. */
export interface StepSpan {
  readonly checkpointId: string;
  readonly baseId: string | undefined;
  /** Tasks made it, and not an input, an edit or a fork. */
  readonly ran: boolean;
}

/** The codes of errors that a step's writes cause after their nodes have finished. */
const WRITE_ERRORS = ["INVALID_UPDATE", "INVALID_CONCURRENT_GRAPH_UPDATE", "UNSTORABLE_VALUE"];

/** Reads all that is shown of one checkpoint. */
export class StepReader {
  constructor(
    private readonly graph: HostedGraph,
    private readonly thread: string,
    private readonly traces: TraceStore,
    private readonly span: StepSpan,
  ) {}

  async describe(): Promise<StepView> {
    const { graph, thread, traces, span } = this;
    const snapshot = await this.readSnapshot(span.checkpointId);
    const [answers, subgraphs] = [new Map<string, AnswerView>(), new Map<string, SubgraphRow>()];
    let record: ThreadRecord = {};
    for await (record of this.listRecords()) {
      collectAnswers(record, answers);
      for (const { id, path, frame } of listFrames(record).slice(1))
        subgraphs.set(id, { id, path, status: frame.status ?? "pending" });
    }
    for (const unused of snapshot.unusedAnswers) answers.set(unused.id, this.toUnusedAnswer(unused));

    const [values, before] = [readValues(graph, thread, snapshot, record), await this.readBase(snapshot, record)];
    const frames = listFrames(record, true);
    const questions = snapshot.interrupts.map((one) => ({
      id: one.id,
      path: [...one.path, one.node],
      value: this.encode(one.value),
      answer: getAnswerFormSchema(graph, one, traces.findAnswerSchema(thread, one.id)),
    }));
    const waits = snapshot.waits.map(({ id, kind, path, node, until, names }) => ({
      ...{ id, kind, names },
      path: [...path, node],
      until: until?.getTime(),
    }));
    const next = toDistinctPaths(frames.flatMap((found) => listTaskNodes(found, false)));
    const held = frames.filter(({ frame }) => frame.breakpoint).flatMap((found) => listTaskNodes(found, false));
    const waiting =
      questions.length + waits.length + held.length === 0 ? next : [...held, ...waits.map(({ path }) => path)];
    const failures = this.listFailures(snapshot, frames);
    return {
      ...{ values, next, questions, waits, failures },
      atBreakpoint: snapshot.atBreakpoint,
      createdAt: snapshot.createdAt.getTime(),
      changes: before === undefined ? undefined : findChanges(before, values),
      tasks: this.listTasks(snapshot, failures),
      pausedAt: [...(snapshot.status === "paused" ? waiting : []), ...questions.map(({ path }) => path)],
      answers: [...answers.values()],
      subgraphs: [...subgraphs.values()],
    };
  }

  /** The steps that one call of a subgraph took within this step. */
  async describeSubgraph(id: string): Promise<SubgraphView> {
    const steps: SubgraphView["steps"][number][] = [];
    let last: FoundFrame["frame"] | undefined;
    let isFirst = true;
    for await (const record of this.listRecords()) {
      const { frame } = listFrames(record).find((found) => found.id === id) ?? {};
      // What it did before the first record belongs to an earlier step.
      if (frame && !isFirst && frame.step !== last?.step) {
        const changes = findChanges(last?.values ?? {}, frame.values ?? {});
        steps.push({ step: frame.step ?? 0, nodes: listLastNodes(frame), changes });
      }
      [last, isFirst] = [frame ?? last, false];
    }
    return { steps, values: last?.values ?? {} };
  }

  private listRecords(): AsyncIterable<ThreadRecord> {
    const { checkpointId, baseId = checkpointId, ran } = this.span;
    return this.graph.createCheckpointReader(this.thread).listRecords(ran ? baseId : checkpointId, checkpointId);
  }

  private async readSnapshot(checkpointId: string): Promise<Snapshot> {
    const snapshot = await this.graph.getState({ threadId: this.thread, checkpointId });
    if (!snapshot) throw new Refusal({ message: `There is no thread '${this.thread}'.`, isMissing: true });
    return snapshot;
  }

  /** The state that the changes are counted from, unless it has been pruned. */
  private async readBase({ parentId }: Snapshot, current: ThreadRecord): Promise<Json | undefined> {
    const { graph, thread, span } = this;
    if (span.baseId === undefined) return parentId === undefined ? {} : undefined;
    // A graph's snapshot has all that is shown, and saves reading the record.
    let record: ThreadRecord = {};
    if (
      graph.isEntrypoint ||
      isForeign(graph, current) ||
      [...graph.keys.values()].some(({ kind }) => kind === "custom")
    )
      for await (record of graph.createCheckpointReader(thread).listRecords(span.baseId, span.baseId));
    return readValues(graph, thread, await this.readSnapshot(span.baseId), record);
  }

  /** Each error of the step, with the innermost nodes that it came from. */
  private listFailures({ error, status, source, createdAt }: Snapshot, frames: readonly FoundFrame[]): FailureView[] {
    if (source !== "stop" && status !== "failed") return [];
    const thrown = frames.flatMap(({ path, frame }) =>
      (frame.tasks ?? []).flatMap(({ node, error }) =>
        error ? [{ message: error.message, path: [...path, node] }] : [],
      ),
    );
    const nodesByMessage = new Map<string, NodePath[]>();
    if (error && status === "failed") {
      const [root] = frames;
      const writers = root && WRITE_ERRORS.includes(error.code) ? listTaskNodes(root, false) : [];
      nodesByMessage.set(error.message, error.node === undefined ? writers : [[...(error.path ?? []), error.node]]);
    }
    for (const [message, tasks] of groupBy(thrown, (task) => task.message))
      nodesByMessage.set(
        message,
        tasks.map(({ path }) => path),
      );
    return Array.from(nodesByMessage, ([message, nodes]) => ({
      message,
      nodes: toDistinctPaths(nodes),
      stack: this.traces.findStack(this.thread, message, createdAt.getTime()),
    }));
  }

  /** A task that threw while its run was being stopped, and whose error the thread did not store, has not failed. */
  private listTasks({ parentId, status }: Snapshot, failures: readonly FailureView[]): TaskRow[] {
    const tasks = this.span.ran && parentId ? this.traces.listTasks(this.thread, parentId) : [];
    const failed = failures.flatMap(({ nodes }) => nodes.map((path) => JSON.stringify(path)));
    const isStopped = (task: TaskRow): boolean =>
      status === "cancelled" && task.status === "failed" && !failed.includes(JSON.stringify(task.path));
    return tasks.map((task) => (isStopped(task) ? { ...task, status: "stopped" } : task));
  }

  private toUnusedAnswer({ id, path, node, value, answer }: AnsweredInterrupt): AnswerView {
    return { id, path: [...path, node], value: this.encode(value), answer: this.encode(answer), isUnused: true };
  }

  private encode(value: unknown): Json {
    return this.graph.createCodec(this.thread).encode(value, "the question");
  }
}
