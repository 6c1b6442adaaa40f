// Changes a graph's state from outside: by `updateState`, or by a Command's update.
//
// An edit comes after what an unfinished step has written to the same keys. It then reaches all that rests on those
// keys: routers are asked again, subgraphs get the new values, and a replay may make other calls than before.

import { fillDefaults } from "../../channels/defaults.js";
import type { Key, Write } from "../../channels/keys.js";
import type { State } from "../../channels/state.js";
import { WriteBuffer } from "../../channels/writes.js";
import { brand } from "../../core/brand.js";
import { END } from "../../core/constants.js";
import { GraphError } from "../../core/errors.js";
import type { Fields } from "../../core/freeze.js";
import { Overwrite } from "../../core/overwrite.js";
import { suggestName } from "../../core/suggest.js";
import { formatNotANode } from "../../core/wording.js";
import { applyWrites } from "../../engine/apply.js";
import {
  COMMAND,
  createTask,
  EDGE,
  type Frame,
  getOutcome,
  isFinished,
  listFinishedWrites,
  NO_JOINS,
  type Task,
} from "../../engine/frame.js";
import { planStep, replan } from "../../engine/plan.js";
import type { Node, Program } from "../../engine/program.js";
import type { Run } from "../../engine/run.js";
import { scheduleTasks } from "../../engine/schedule.js";
import { askRouters } from "../../engine/start.js";
import { addOutput } from "../../engine/subgraph/output.js";
import { assignInputs } from "../../engine/subgraph/run.js";
import { findNode, getWork } from "../format/decode-frame.js";
import { type FoundQuestion, findQuestions, isUntaken, markStale, toUnusedRecord } from "../replay/questions.js";
import { isReplacing, refuseLostUpdates, takeFinishedWrites } from "./finished-writes.js";
import { readPayload, updateFixedSends } from "./fixed-sends.js";
import type { OpenThread } from "./open-thread.js";
import { listReroutedNodes, reroute, type StateEdit } from "./reroute.js";
import type { SendContext } from "./sends.js";
import { locateTask, readSubgraph } from "./subgraph-edit.js";

/** An update whose values are their schemas' output already, so that no transform changes them again. */
export class ParsedUpdate {
  constructor(readonly values: ReadonlyMap<string, unknown>) {}
}
brand(ParsedUpdate, "ParsedUpdate");

/** The writes of what `updateState` was given. */
export async function parseUpdate(state: State, { io }: Program, values: unknown): Promise<readonly Write[]> {
  const [buffer, update] = [new WriteBuffer(), io.toUpdate(values)];
  if (update instanceof ParsedUpdate)
    for (const [name, value] of update.values) buffer.addWrite(state, "updateState", name, value, true);
  else if (update !== null && update !== undefined) buffer.addUpdate(state, "updateState", update);
  return (await buffer.settle()).writes;
}

/** The frame after `updateState`. It stays paused if it was. */
export async function applyUpdate(
  context: SendContext,
  frame: Frame,
  writes: readonly Write[],
  asNode: string | undefined,
): Promise<Frame> {
  const { program } = context.run;
  if (asNode === END) return endTurn(context, frame, writes);
  const author = asNode === undefined ? (frame.step < 0 ? program.start : undefined) : findAuthor(program, asNode);
  const edited = await writeAs(context, await clearWay(context, frame, writes), createEdit(frame, writes, author));
  const ended =
    edited.step === frame.step ? (tryEndStep(context, edited) ?? { ...edited, step: frame.step + 1 }) : edited;
  const wasPaused = frame.status === "paused" || frame.atBreakpoint || frame.tasks.some(({ paused }) => paused);
  return ended.tasks.length > 0 && wasPaused
    ? { ...ended, status: "paused", atBreakpoint: ended.atBreakpoint || frame.atBreakpoint }
    : ended;
}

/** The frame after a Command's update and targets. The update changes what pending `Send`s carry, but no route. */
export async function applyCommand(
  given: SendContext & { thread: OpenThread },
  frame: Frame,
  writes: readonly Write[],
  next: readonly Task[],
): Promise<Frame> {
  const context = { ...given, isCommand: true };
  const edited = await write(context, await clearWay(context, frame, writes), createEdit(frame, writes), next);
  if (frame.status !== "done" || next.length > 0) await fillDefaults(edited.state, "The thread");
  const kept = new Set(listUntakenAnswers(edited).map(({ question }) => question.id));
  const dropped = listUntakenAnswers(frame).filter(({ question }) => !kept.has(question.id));
  context.thread.reportUnused(dropped.map(toUnusedRecord));
  return edited;
}

function listUntakenAnswers({ tasks }: Frame): FoundQuestion[] {
  return tasks.flatMap((task) => findQuestions(getWork(task), locateTask(task), isUntaken, true));
}

function findAuthor(program: Program, name: string): Node {
  const node = findNode(program, name);
  if (node) return node;
  throw new GraphError(
    "INVALID_ROUTE",
    `${formatNotANode("asNode is", name)}.${suggestName(String(name), program.nodes.keys())}`,
  );
}

/** What an update means depends on whether its author is pending, has just run, or neither. */
function writeAs(context: SendContext, frame: Frame, change: StateEdit): Promise<Frame> {
  const { writes, author } = change;
  const pending = frame.tasks.filter((task) => task.node === author && !isFinished(task));
  const finishing = pending.find(({ paused }) => paused) ?? pending[0];
  if (finishing) return finishTask(context, frame, finishing, writes);
  return author && !frame.ran.includes(author)
    ? skipTo(context, frame, author, writes)
    : write(context, frame, change, []);
}

/**
 * Applies what the unfinished step has written to the edited keys, or drops it where the edit replaces it. A Command's
 * update is part of that step, so it comes before its finished tasks' writes, unless one of those would beat it.
 */
async function clearWay(context: SendContext, frame: Frame, writes: readonly Write[]): Promise<Frame> {
  await refuseLostUpdates(context, frame, writes);
  const replaced = new Set(writes.filter(isReplacing).map(({ key }) => key));
  const overwritten = new Set(
    listFinishedWrites(frame.tasks).flatMap(({ key, value }) => (value instanceof Overwrite ? [key] : [])),
  );
  const { refused } = frame.state.applyValid(listFinishedWrites(frame.tasks));
  const folded = new Set(writes.flatMap(({ key }) => (key.kind === "reducer" && !refused.has(key) ? [key] : [])));
  const isWanted = (key: Key, inSubgraph: boolean): boolean =>
    replaced.has(key) || (folded.has(key) && (inSubgraph || !context.isCommand || overwritten.has(key)));
  const finished = await takeFinishedWrites(context, frame, isWanted, writes);
  return { ...addWrites(context, frame, finished.writes), tasks: finished.tasks };
}

function addWrites({ run: { parent } }: SendContext, frame: Frame, writes: readonly Write[]): Frame {
  return {
    ...frame,
    state: frame.state.apply(writes),
    output: parent && addOutput(frame.output, parent.program, writes),
  };
}

/** What the subgraphs of dropped tasks have written in their finished steps goes into the state, as under new input. */
async function keepWrites(context: SendContext, frame: Frame, dropped: readonly Task[]): Promise<Frame> {
  const tasks = dropped.filter(({ send }) => !send || context.finishedSends !== "redo");
  const { writes } = await takeFinishedWrites(context, { ...frame, tasks }, (key) => key.steady, []);
  return writes.length > 0 ? addWrites(context, frame, writes) : frame;
}

function createEdit(frame: Frame, writes: readonly Write[], author?: Node): StateEdit {
  return { keys: new Set(writes.map(({ key }) => key)), writes, previous: listValues(frame), author };
}

function listValues({ state, tasks }: Frame): Fields[] {
  return [state.values, state.applyValid(listFinishedWrites(tasks)).state.values];
}

async function write(context: SendContext, frame: Frame, change: StateEdit, next: readonly Task[]): Promise<Frame> {
  const written = addWrites(context, frame, change.writes);
  return propagate(context, { ...written, state: await fillDefaults(written.state) }, change, next);
}

/** Brings a frame's tasks in line with its state, which has changed. */
async function propagate(context: SendContext, frame: Frame, change: StateEdit, next: readonly Task[]): Promise<Frame> {
  const before = new Map(frame.tasks.map((task) => [task.id, task]));
  const tasks: Task[] = [];
  const routed = await reroute(context, frame, change);
  const asked = new Set(listReroutedNodes(frame, change).map(({ name }) => name));
  const isRouteFixed = ({ routers = [] }: Task): boolean => routers.some((name) => !asked.has(name));
  for (const task of updateFixedSends(routed, frame.state.values, change, context.codec, isRouteFixed)) {
    const isAffected = change.keys.size > 0 && task.work && !isFinished(task);
    tasks.push(isAffected ? markTaskStale(await passDown(context, frame, task, before.get(task.id), change)) : task);
  }
  const staying = new Set(tasks.map(({ id }) => id));
  const dropped = frame.tasks.filter(({ id, result }) => !result && !staying.has(id));
  const kept = await keepWrites(context, frame, dropped);
  return replan(context.run, kept, scheduleTasks({ ...kept, tasks: [...tasks, ...next], deferred: [] }));
}

function markTaskStale(task: Task): Task {
  return { ...task, work: markStale(getWork(task), locateTask(task)) };
}

/** Gives a subgraph that is under way the new values of the keys that it took from its parent, or from its payload. */
async function passDown(
  parentContext: SendContext,
  parent: Frame,
  task: Task,
  old: Task | undefined,
  change: StateEdit,
): Promise<Task> {
  const subgraph = await readSubgraph(parentContext, parent, task);
  if (!subgraph || subgraph.frame.status === "done") return task;
  const { context, frame } = subgraph;
  const values = task.send ? readPayload(task) : parent.state.values;
  const isChanged = ({ name, kind }: Key): boolean =>
    task.send
      ? kind !== "untracked" && !context.codec.isSame(values[name], readPayload(old)[name])
      : [...change.keys].some((key) => key.name === name);
  const { inputs: bindings, keyList } = frame.state.shape;
  // The edit has also replaced what the subgraph wrote to a last value that is only its output.
  const isWritten = (key: Key): boolean => !task.send && key.single && key.output && key.name in frame.state.values;
  const keys = new Set(keyList.filter((key) => (bindings.has(key.name) || isWritten(key)) && isChanged(key)));
  if (keys.size === 0) return task;

  const finished = await takeFinishedWrites(context, frame, (key) => keys.has(key), []);
  const writes = [...keys].flatMap((key) =>
    toOwnWrites(key, bindings.has(key.name), values[key.name], task.send ? [] : change.writes),
  );
  const assigned = [...keys].filter((key) => !writes.some((write) => write.key === key));
  const inputs = Object.fromEntries(assigned.map(({ name }) => [name, values[name]]));
  const before = frame.state.applyValid(finished.writes).state;
  const state = await fillDefaults(assignInputs(before, inputs, parent.state).apply(writes));
  const own = { keys, writes, previous: listValues(frame) };
  const changed = await propagate(context, { ...frame, state, tasks: finished.tasks }, own, []);
  return subgraph.save(changed.status === "pending" ? { ...changed, status: frame.status } : changed);
}

/**
 * How a subgraph's key takes its parent's edit, if not as a new input: a last value is emptied or written, and a reducer
 * that the subgraph keeps to itself holds items that its parent's value lacks.
 */
function toOwnWrites(key: Key, isInput: boolean, value: unknown, writes: readonly Write[]): Write[] {
  if (key.single) return value === undefined || !isInput ? [{ key, value }] : [];
  const own = key.output ? [] : writes.filter((write) => write.key.name === key.name && write.key.kind === key.kind);
  return own.map((write) => ({ key, value: write.value }));
}

/** The update stands for a pending task's result. It comes after what its node, or its subgraph, has written so far. */
async function finishTask(context: SendContext, frame: Frame, task: Task, update: readonly Write[]): Promise<Frame> {
  const written = await takeFinishedWrites(context, { ...frame, tasks: [task] }, () => true, update);
  const writes = [...written.writes, ...update];
  const result = await askRouters(context.run, frame, task.node, frame.state.apply(writes).values);
  [result.writes, result.next] = [writes, [...(task.result?.next ?? []), ...result.next]];
  const tasks = frame.tasks.map((one) => (one === task ? { ...task, result, paused: false, work: undefined } : one));
  return { ...frame, tasks, status: "pending" };
}

/** The run goes on after another node. Of the tasks that have not run, only those that a Command asked for stay. */
async function skipTo(context: SendContext, before: Frame, node: Node, writes: readonly Write[]): Promise<Frame> {
  const dropped = before.tasks.filter((task) => !task.result && task.trigger !== COMMAND);
  const [{ run }, frame] = [context, await keepWrites(context, before, dropped)];
  const finished = frame.tasks.filter(({ result }) => result);
  const state = await fillDefaults(frame.state.apply([...listFinishedWrites(finished), ...writes]));
  const result = await askRouters(run, frame, node, state.values);
  result.writes = [...writes];
  const ran = [...finished, { ...createTask(node, EDGE), result }];
  const outcomes = ran.map((task) => task.result && ({ status: "done", result: task.result } as const));
  const kept = frame.tasks.filter((task) => !task.result && task.trigger === COMMAND);
  return passAfter(run, planStep(run, { ...frame, tasks: ran }, outcomes, state, kept));
}

/** Drops all that is pending. What has finished is kept, as under new input. */
async function endTurn(context: SendContext, before: Frame, writes: readonly Write[]): Promise<Frame> {
  const kept = addWrites(context, before, (await takeFinishedWrites(context, before, () => true, writes)).writes);
  const state = await fillDefaults(kept.state.apply(writes));
  const ended = { ...kept, state, step: kept.step + 1, tasks: [], deferred: [], joins: NO_JOINS, atBreakpoint: false };
  return replan(context.run, { ...ended, failure: undefined }, scheduleTasks(ended));
}

/** Ends a step whose tasks have all finished, unless their writes still conflict. */
function tryEndStep({ run }: SendContext, frame: Frame): Frame | undefined {
  if (frame.state.applyValid(listFinishedWrites(frame.tasks)).refused.size > 0) return undefined;
  const outcomes = frame.tasks.map(getOutcome);
  const state = applyWrites(frame, outcomes);
  return state && passAfter(run, planStep(run, frame, outcomes, state));
}

/** Whoever edits has seen the node's result, so a breakpoint after it does not hold up the end of the run. */
function passAfter(run: Run, frame: Frame): Frame {
  if (frame.tasks.length > 0 || !frame.atBreakpoint) return frame;
  return replan(run, { ...frame, atBreakpoint: false }, { ...scheduleTasks(frame), idle: false });
}
