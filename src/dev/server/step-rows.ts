import { groupBy } from "../../core/collections.js";
import { getChild, isJsonArray, type Json } from "../../core/json.js";
import { type CheckpointSummary, type HostedGraph, isSettled, type ThreadRecord } from "../../integration/index.js";
import { getTypeTag, toGlimpse } from "../glimpse.js";
import type { AnswerView, KeyHistory, NodePath, StepRow, TaskRow, ThreadView } from "../protocol.js";
import { collectAnswers, hasDueWait, listFrames, listLastNodes, listTaskNodes, toDistinctPaths } from "./records.js";
import type { TraceStore } from "./trace-store.js";
import { readStoredValues, toShownKey } from "./values.js";

/** A thread's checkpoints after one that the page has, or all if the thread has no such checkpoint. */
export async function listSteps(
  graph: HostedGraph,
  thread: string,
  traces: TraceStore,
  after?: string,
): Promise<Pick<ThreadView, "steps" | "after" | "context">> {
  const rows: Omit<StepRow, "status">[] = [];
  // Subgraphs and answers leave no trace in the checkpoint after them, only in the records on the way to it.
  const [inner, answers] = [new Map<string, NodePath>(), new Map<string, AnswerView>()];
  const seen = new Set<string>();
  let context: Json | undefined;
  const visit = (record: ThreadRecord, summary: CheckpointSummary | undefined): void => {
    if (record.tasks?.some(({ calls, asked, routing }) => calls || asked || routing)) {
      for (const path of listInnerNodes(record, seen)) inner.set(JSON.stringify(path), path);
      collectAnswers(record, answers, true);
    }
    const seed = record.origin?.seed;
    context = typeof seed === "object" && getTypeTag(seed[0]) !== "undefined" ? seed[0] : undefined;
    if (!summary) return;
    const { id, parentId: parent, step } = summary;
    const kind = traces.isFormat1Edit(thread, id) ? "edit" : summary.source;
    const hasTasks = parent !== undefined && (kind === "step" || kind === "stop");
    const { nodes, ran, written } = kind === "stop" ? describeStop(record) : describeStep(hasTasks, summary);
    rows.push({
      ...{ id, parent, step, kind },
      nodes: Array.from(groupBy(nodes, String), ([node, tasks]) => [node, tasks.length]),
      ran: hasTasks ? [...new Set(ran)].map((node): NodePath => [node]).concat([...inner.values()]) : [],
      stoppedIn: kind === "stop" ? listInnerStops(record) : [],
      changed: [...new Set([...summary.changed, ...written])].map((key) => toShownKey(graph, key)),
      answers: Array.from(answers.values(), describeAnswer),
      endsWait: kind === "edit" && summary.changed.length === 0 && hasDueWait(record),
      ms: hasTasks ? measureBusyTime(traces.listTasks(thread, parent)) : undefined,
    });
    inner.clear();
    answers.clear();
  };
  const { checkpoints, isComplete } = await graph.createCheckpointReader(thread).list(after, visit);
  // In format 1, a later record may still change a checkpoint's status.
  const steps = rows.map((row, index) => ({ ...row, status: checkpoints[index]?.status ?? "pending" }));
  return { context, steps: steps.reverse(), after: isComplete ? undefined : after };
}

/** What a key held after each step that changed it. */
export async function listKeyHistory(
  graph: HostedGraph,
  thread: string,
  key: string,
  after?: string,
): Promise<KeyHistory> {
  const history: [string, string][] = [];
  await graph.createCheckpointReader(thread).list(after, (record, summary) => {
    if (summary?.changed.some((changed) => toShownKey(graph, changed) === key))
      history.push([summary.id, describeValue(getChild(readStoredValues(graph, record), key))]);
  });
  return history;
}

/** What is new in a list is at its end. */
function describeValue(value: Json | undefined): string {
  if (value === undefined) return "empty";
  return isJsonArray(value) && value.length > 1
    ? `${value.length} items, last: ${toGlimpse(value.at(-1), 1)}`
    : toGlimpse(value, 1);
}

function describeAnswer({ answer, wait, expired }: AnswerView): string {
  if (expired) return wait === "sleep" ? "slept" : "timed out";
  return wait === "mail" ? `got ${toGlimpse(getChild(answer, "name"))}` : `answered ${toGlimpse(answer)}`;
}

interface RowNodes {
  readonly nodes: readonly string[];
  readonly ran: readonly string[];
  /** The keys that finished tasks have written, and that the stored state does not have yet. */
  readonly written: readonly string[];
}

function describeStep(hasTasks: boolean, { parentTasks }: CheckpointSummary): RowNodes {
  const nodes = hasTasks ? parentTasks : [];
  return { nodes, ran: nodes, written: [] };
}

function describeStop({ tasks = [], status }: ThreadRecord): RowNodes {
  const open = tasks.filter((task) => !isSettled(task));
  const culprits = open.filter(({ error, state }) => (status === "failed" ? error : status === "paused" && state));
  return {
    nodes: ([culprits, open].find((some) => some.length > 0) ?? tasks).map(({ node }) => node),
    ran: tasks.filter(isSettled).map(({ node }) => node),
    written: tasks.flatMap(({ effects }) => effects?.writes.map(([key]) => key) ?? []),
  };
}

/** The nodes that have finished in subgraphs since the records that were `seen`, to which it adds this one. */
function listInnerNodes(record: ThreadRecord, seen: Set<string>): NodePath[] {
  const finished = listFrames(record)
    .slice(1)
    .flatMap((found) => {
      const { id, path, frame } = found;
      const { step = 0 } = frame;
      return [
        ...listLastNodes(frame).map((node) => ({ key: `${id} ${step} ${node}`, path: [...path, node] })),
        ...listTaskNodes(found, true).map((path) => ({ key: `${id} ${step + 1} ${path.at(-1)}`, path })),
      ];
    })
    .filter(({ key }) => !seen.has(key));
  for (const { key } of finished) seen.add(key);
  return finished.map(({ path }) => path);
}

function listInnerStops(record: ThreadRecord): NodePath[] {
  const subgraphs = listFrames(record, true).slice(1);
  return toDistinctPaths(
    subgraphs.flatMap(({ path, frame }) => describeStop(frame).nodes.map((node) => [...path, node])),
  );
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
