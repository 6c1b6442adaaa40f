// Changes a graph's state from outside: by `updateState`, or by a Command's update.
//
// An edit comes after what an unfinished step has written to the same keys. It then reaches all that rests on those
// keys: routers are asked again, subgraphs get the new values, and a replay may make other calls than before.
import { fillDefaults } from "../../channels/defaults.js";
import type { Key, Write } from "../../channels/keys.js";
import type { State } from "../../channels/state.js";
import { GraphError } from "../../core/errors.js";
import { type Fields, isPlainObject } from "../../core/freeze.js";
import { Overwrite } from "../../core/overwrite.js";
import { suggestName } from "../../core/suggest.js";
import { notANode } from "../../core/wording.js";
import { applyWrites } from "../../engine/apply.js";
import {
  COMMAND,
  createTask,
  EDGE,
  type Frame,
  isFinished,
  listFinishedWrites,
  listOutcomes,
  type Task,
} from "../../engine/frame.js";
import { planStep, replan } from "../../engine/plan.js";
import type { Node } from "../../engine/program.js";
import { scheduleTasks } from "../../engine/schedule.js";
import { askRouters } from "../../engine/start.js";
import { addOutput } from "../../engine/subgraph/output.js";
import { assignInputs } from "../../engine/subgraph/run.js";
import { ResultBuilder } from "../../engine/task/result-builder.js";
import { findNode, getWork } from "../format/decode-frame.js";
import { locateRoot, type WorkSite } from "../format/visit.js";
import { findQuestions, isUntaken, markStale, toUnusedRecord } from "../replay/questions.js";
import { isReplacing, takeFinishedWrites } from "./finished-writes.js";
import type { OpenThread } from "./open-thread.js";
import { type Change, type RerouteContext, reroute } from "./reroute.js";
import { readSubgraph } from "./subgraph-edit.js";

/** What `updateState` was given. */
export interface Update {
  readonly values: unknown;
  readonly asNode: string | undefined;
}

/** The frame after `updateState`. It stays paused if it was. */
export async function applyUpdate(context: RerouteContext, frame: Frame, { values, asNode }: Update): Promise<Frame> {
  const { program } = context.run;
  const author = frame.step < 0 && asNode === undefined ? program.start : findAuthor(context, asNode);
  const result = new ResultBuilder();
  const update = program.io.toUpdate(values);
  if (update !== null && update !== undefined) result.addUpdate(frame.state, "updateState", update);
  const { writes } = await result.settle();

  const cleared = await clearWay(context, frame, writes, false);
  const pending = frame.tasks.flatMap((task, index) => (task.node === author && !isFinished(task) ? [index] : []));
  const finishing = pending.find((index) => frame.tasks[index]?.paused) ?? pending[0];
  const edited =
    author && finishing !== undefined
      ? await finishTask(context, cleared, finishing, author, writes)
      : author && !frame.ran.includes(author)
        ? await skipTo(context, cleared, author, writes)
        : await write(context, cleared, writes, author, []);
  const ended =
    edited.step === frame.step ? (tryEndStep(context, edited) ?? { ...edited, step: frame.step + 1 }) : edited;
  const wasPaused = frame.status === "paused" || frame.tasks.some(({ paused }) => paused);
  return ended.tasks.length > 0 && (wasPaused || frame.atBreakpoint)
    ? { ...ended, status: "paused", atBreakpoint: ended.atBreakpoint || frame.atBreakpoint }
    : ended;
}

/** The frame after a Command's update and targets. The update changes what pending `Send`s carry, but no route. */
export async function applyCommand(
  context: RerouteContext & { thread: OpenThread },
  frame: Frame,
  writes: readonly Write[],
  next: readonly Task[],
): Promise<Frame> {
  const cleared = await clearWay(context, frame, writes, true);
  const edited = await write({ ...context, keepsRoutes: true }, cleared, writes, undefined, next);
  if (frame.status !== "done" || next.length > 0) await fillDefaults(edited.state, "The thread");
  const listAnswers = ({ tasks }: Frame) =>
    tasks.flatMap((task) => findQuestions(getWork(task), locateTask(task), isUntaken, true));
  const kept = new Set(listAnswers(edited).map(({ question }) => question.id));
  context.thread.reportUnused(
    listAnswers(frame)
      .filter(({ question }) => !kept.has(question.id))
      .map(toUnusedRecord),
  );
  return edited;
}

/** Applies `edit` to the subgraph of one of a frame's tasks, and so on down a path of task indexes. */
export async function editSubgraph(
  context: RerouteContext,
  frame: Frame,
  [index, ...rest]: readonly number[],
  update: Update,
): Promise<Frame> {
  if (index === undefined) return applyUpdate(context, frame, update);
  const task = frame.tasks[index];
  const subgraph = task && (await readSubgraph(context, frame, task));
  if (!subgraph) throw new GraphError("INVALID_OPTION", "The path leads to no subgraph that is under way.");
  const tasks = frame.tasks.with(
    index,
    subgraph.save(await editSubgraph(subgraph.context, subgraph.frame, rest, update)),
  );
  return { ...frame, tasks, status: frame.status === "paused" ? "paused" : "pending" };
}

function findAuthor({ run: { program } }: RerouteContext, name: string | undefined): Node | undefined {
  const node = name === undefined ? undefined : findNode(program, name);
  if (name === undefined || node) return node;
  throw new GraphError(
    "INVALID_ROUTE",
    `${notANode("asNode is", name)}.${suggestName(String(name), program.nodes.keys())}`,
  );
}

/**
 * Applies what the unfinished step has written to the edited keys, or drops it where the edit replaces it. A Command's
 * update is part of that step, so it comes before its finished tasks' writes, unless one of those would beat it.
 */
async function clearWay(
  context: RerouteContext,
  frame: Frame,
  writes: readonly Write[],
  isCommand: boolean,
): Promise<Frame> {
  const replaced = new Set(writes.filter(isReplacing).map(({ key }) => key));
  const overwritten = new Set(
    listFinishedWrites(frame.tasks).flatMap(({ key, value }) => (value instanceof Overwrite ? [key] : [])),
  );
  const { refused } = frame.state.applyValid(listFinishedWrites(frame.tasks));
  const folded = new Set(writes.flatMap(({ key }) => (key.kind === "reducer" && !refused.has(key) ? [key] : [])));
  const isWanted = (key: Key, inSubgraph: boolean): boolean =>
    replaced.has(key) || (folded.has(key) && (inSubgraph || !isCommand || overwritten.has(key)));
  const finished = await takeFinishedWrites(context, frame, isWanted, writes);
  return { ...addWrites(context, frame, finished.writes), tasks: finished.tasks };
}

function addWrites({ run: { parent } }: RerouteContext, frame: Frame, writes: readonly Write[]): Frame {
  return {
    ...frame,
    state: frame.state.apply(writes),
    output: parent && addOutput(frame.output, parent.program, writes),
  };
}

async function write(
  context: RerouteContext,
  frame: Frame,
  writes: readonly Write[],
  author: Node | undefined,
  next: readonly Task[],
): Promise<Frame> {
  const written = addWrites(context, frame, writes);
  const change = { before: frame.state, keys: new Set(writes.map(({ key }) => key)), writes };
  return propagate(context, { ...written, state: await fillDefaults(written.state) }, change, author, next);
}

/** Brings a frame's tasks in line with its state, which has changed. */
async function propagate(
  context: RerouteContext,
  frame: Frame,
  change: Change,
  author: Node | undefined,
  next: readonly Task[],
): Promise<Frame> {
  const before = new Map(frame.tasks.map((task) => [task.id, task]));
  const tasks: Task[] = [];
  for (const task of await reroute(context, frame, change, author)) {
    const passed = task.node.subgraph ? await passDown(context, frame, task, before.get(task.id), change) : task;
    tasks.push(
      change.keys.size > 0 && passed.work && !isFinished(passed)
        ? { ...passed, work: markStale(getWork(passed), locateTask(passed)) }
        : passed,
    );
  }
  return replan(context.run, frame, scheduleTasks({ ...frame, tasks: [...tasks, ...next], deferred: [] }));
}

/** Gives a subgraph that is under way the new values of the keys that it took from its parent, or from its payload. */
async function passDown(
  parentContext: RerouteContext,
  parent: Frame,
  task: Task,
  old: Task | undefined,
  change: Change,
): Promise<Task> {
  const subgraph = change.keys.size > 0 ? await readSubgraph(parentContext, parent, task) : undefined;
  if (!subgraph || subgraph.frame.status === "done") return task;
  const { context, frame } = subgraph;
  const toFields = (payload: unknown): Fields => (isPlainObject(payload) ? payload : {});
  const [values, oldValues] = task.send
    ? [toFields(task.send.payload), toFields(old?.send?.payload)]
    : [parent.state.values, undefined];
  const isChanged = ({ name, kind }: Key): boolean =>
    oldValues
      ? kind !== "untracked" && !context.codec.isSame(values[name], oldValues[name])
      : [...change.keys].some((key) => key.name === name);
  const keys = new Set(Array.from(frame.state.shape.inputs.values(), ({ key }) => key).filter(isChanged));
  if (keys.size === 0) return task;

  const finished = await takeFinishedWrites(context, frame, (key) => keys.has(key), []);
  const before = frame.state.applyValid(finished.writes).state;
  const writes = [...keys].flatMap((key) => toOwnWrites(key, values[key.name], task.send ? [] : change.writes));
  const assigned = [...keys]
    .filter((key) => !writes.some((write) => write.key === key))
    .map(({ name }) => [name, values[name]]);
  const state: State = await fillDefaults(
    assignInputs(before, Object.fromEntries(assigned), parent.state).apply(writes),
  );
  const changed = await propagate(
    context,
    { ...frame, state, tasks: finished.tasks },
    { before, keys, writes },
    undefined,
    [],
  );
  return subgraph.save(changed.status === "pending" ? { ...changed, status: frame.status } : changed);
}

/**
 * How a subgraph's key takes its parent's edit, if not simply by its new value: an emptied key is emptied, and a reducer
 * that the subgraph keeps to itself holds items that its parent's value lacks.
 */
function toOwnWrites(key: Key, value: unknown, writes: readonly Write[]): Write[] {
  if (key.single) return value === undefined ? [{ key, value }] : [];
  const own = key.output ? [] : writes.filter((write) => write.key.name === key.name && write.key.kind === key.kind);
  return own.map((write) => ({ key, value: write.value }));
}

/** The update stands for a pending task's result. */
async function finishTask(
  { run }: RerouteContext,
  frame: Frame,
  index: number,
  node: Node,
  writes: readonly Write[],
): Promise<Frame> {
  const result = await askRouters(run, frame, node, frame.state.apply(writes).values);
  result.writes = [...writes];
  const tasks = frame.tasks.map((task, at) =>
    at === index ? { ...task, result, paused: false, work: undefined } : task,
  );
  return { ...frame, tasks, status: "pending" };
}

/** The run goes on after another node. Of the tasks that have not run, only those that a Command asked for stay. */
async function skipTo({ run }: RerouteContext, frame: Frame, node: Node, writes: readonly Write[]): Promise<Frame> {
  const finished = frame.tasks.filter(({ result }) => result);
  const state = await fillDefaults(frame.state.apply([...listFinishedWrites(finished), ...writes]));
  const result = await askRouters(run, frame, node, state.values);
  result.writes = [...writes];
  const ran = [...finished, { ...createTask(node, EDGE), result }];
  const outcomes = ran.map((task) => task.result && ({ status: "done", result: task.result } as const));
  const kept = frame.tasks.filter((task) => !task.result && task.trigger === COMMAND);
  return passAfter(run, planStep(run, { ...frame, tasks: ran }, outcomes, state, kept));
}

/** Ends a step whose tasks have all finished, unless their writes still conflict. */
function tryEndStep({ run }: RerouteContext, frame: Frame): Frame | undefined {
  if (frame.state.applyValid(listFinishedWrites(frame.tasks)).refused.size > 0) return undefined;
  const outcomes = listOutcomes(frame);
  const state = applyWrites(frame, outcomes);
  return state && passAfter(run, planStep(run, frame, outcomes, state));
}

/** Whoever edits has seen the node's result, so a breakpoint after it does not hold up the end of the run. */
function passAfter(run: RerouteContext["run"], frame: Frame): Frame {
  if (frame.tasks.length > 0 || !frame.atBreakpoint) return frame;
  return replan(run, { ...frame, atBreakpoint: false }, { ...scheduleTasks(frame), idle: false });
}

function locateTask({ node }: Task): WorkSite {
  return { frame: locateRoot(undefined), node: node.name, getId: () => "" };
}
