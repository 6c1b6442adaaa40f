// Makes a frame of a thread that another engine has run. No node or router is called for it.
import { fillDefaults } from "../../channels/defaults.js";
import type { Key, Write } from "../../channels/keys.js";
import type { State } from "../../channels/state.js";
import { WriteBuffer } from "../../channels/writes.js";
import { GrowingSet } from "../../core/collections.js";
import { Command } from "../../core/command.js";
import { GraphError } from "../../core/errors.js";
import { deepFreeze, type Fields, isPlainObject } from "../../core/freeze.js";
import { createId } from "../../core/ids.js";
import { INTERRUPT_ID_PREFIX } from "../../core/interrupt.js";
import { Overwrite } from "../../core/overwrite.js";
import type { Send } from "../../core/send.js";
import { createFrame, EDGE, type Frame, ROUTER, type Scope, type Task } from "../../engine/frame.js";
import { formatJoinId, type Node, type Program } from "../../engine/program.js";
import { addOutput } from "../../engine/subgraph/output.js";
import { ResultBuilder } from "../../engine/task/result-builder.js";
import type { ValueCodec } from "../codec/value-codec.js";
import { FrameEncoder } from "../format/encode-frame.js";
import { OWN_GRAPH, type WorkRecord } from "../format/records.js";
import { migrateFrame } from "./migrate.js";
import { findOutputIssue } from "./schema-output.js";

/** Where one graph stands, by the names of its keys and nodes. */
export interface ForeignFrame {
  /** The state at the start of the step. */
  readonly values: Fields;
  readonly tasks: readonly ForeignTask[];
  readonly deferred: readonly string[];
  readonly joins: readonly {
    readonly from: readonly string[];
    readonly to: string;
    readonly seen: readonly string[];
  }[];
  /** The node of the last step, if it had just one. */
  readonly ran: string | undefined;
  readonly atBreakpoint: boolean;
  /** What a task has failed with. */
  readonly error: unknown;
}

/** One task of a step. */
export interface ForeignTask {
  readonly target: string | Send;
  /** Whether a router may have asked for it. */
  readonly isRouted: boolean;
  /** The values of its open questions. */
  readonly questions?: readonly unknown[];
  /** What it came to, if it has finished. */
  readonly result?: { readonly writes: readonly [string, unknown][]; readonly next: readonly (string | Send)[] };
  /** Where its subgraph stands, if that has begun. */
  readonly subgraph?: ForeignFrame;
}

const WHO = "The thread";

/** The frame that stands where a foreign one does. It throws if the graph cannot go on from there. */
export async function importFrame(scope: Scope, codec: ValueCodec, foreign: ForeignFrame): Promise<Frame> {
  const { program } = scope;
  const empty = createFrame(program);
  const assigned = await assignValues(empty.state, foreign.values);
  const state = await fillDefaults(assigned, foreign.tasks.length > 0 && !scope.parent ? WHO : undefined);
  const ran = program.nodes.get(foreign.ran ?? "");
  const tasks: Task[] = [];
  for (const one of foreign.tasks) {
    const [task] = (await parseResult(program, state, [], [one.target])).next;
    if (!task) continue;
    const result = one.result && (await parseResult(program, state, one.result.writes, one.result.next));
    const work = await importWork({ scope, codec, state, isAlone: foreign.tasks.length === 1 }, task, one);
    const trigger = one.isRouted && ran?.routers.length ? ROUTER : EDGE;
    tasks.push({ ...task, id: tasks.length + 1, trigger, result, work, paused: work?.state === "paused" });
  }
  // Writes that conflict must be refused now, and not on every later run.
  state.apply(tasks.flatMap(({ result }) => result?.writes ?? []));
  const isUnseen = ({ node, result, work }: Task): boolean => node.pauseBefore && !result && !work;
  const atBreakpoint = foreign.atBreakpoint || (!foreign.error && tasks.some(isUnseen));
  const stopped = foreign.error ? "failed" : tasks.length > 0 ? "cancelled" : "done";
  return {
    ...empty,
    status: atBreakpoint || tasks.some(({ paused }) => paused) ? "paused" : stopped,
    step: 0,
    state,
    tasks,
    deferred: (await parseResult(program, state, [], foreign.deferred)).next,
    joins: new Map(foreign.joins.map(({ from, to, seen }) => [findJoin(program, from, to), GrowingSet.from(seen)])),
    ran: ran ? [ran] : [],
    lastTaskId: tasks.length,
    atBreakpoint,
    failure: foreign.error ? { error: foreign.error, fatal: false } : undefined,
  };
}

/** A value that is no output of its key's schema is parsed, so a date that was stored as text can be coerced. */
async function assignValues(empty: State, values: Fields): Promise<State> {
  const [entries, buffer]: [[Key, unknown][], WriteBuffer] = [[], new WriteBuffer()];
  for (const key of empty.shape.keyList) {
    const value = Object.hasOwn(values, key.name) ? values[key.name] : undefined;
    if (value === undefined || key.kind === "untracked") continue;
    if (key.schema && (await findOutputIssue(key.schema, value))) buffer.addWrite(empty, WHO, key.name, value);
    else entries.push([key, deepFreeze(value)]);
  }
  return empty.assign(entries).apply((await buffer.settle()).writes);
}

async function parseResult(
  program: Program,
  state: State,
  update: readonly [string, unknown][],
  goto: readonly (string | Send)[],
): Promise<ResultBuilder> {
  const result = new ResultBuilder();
  result.addCommand(program, state, WHO, new Command({ update, goto } as never));
  return result.settle();
}

function findJoin({ joins }: Program, from: readonly string[], to: string) {
  const join = joins.get(formatJoinId(from, to));
  if (join) return join;
  throw new GraphError(
    "INVALID_ROUTE",
    `${WHO} waits at a join of ${from.join(" and ")} into '${to}', which the graph lacks. Add that join.`,
  );
}

/** The step in which a task is imported. */
interface Step {
  readonly scope: Scope;
  readonly codec: ValueCodec;
  readonly state: State;
  /** Whether the task is its only one. */
  readonly isAlone: boolean;
}

async function importWork(
  step: Step,
  task: Task,
  { questions = [], subgraph }: ForeignTask,
): Promise<WorkRecord | undefined> {
  const { scope, codec } = step;
  const program = task.node.subgraph;
  if (program && subgraph) {
    const inner = { program, path: [...scope.path, task.node.name], parent: scope };
    const frame = await importFrame(inner, codec, subgraph);
    const output = addOutput(undefined, scope.program, findOutput(step, task, frame.state));
    const graph = new FrameEncoder(inner, codec).encodeFrame(
      { ...frame, output },
      migrateFrame({}, program, codec, "run"),
    );
    return { state: frame.status === "paused" ? "paused" : undefined, calls: { [OWN_GRAPH]: { graph } } };
  }
  if (subgraph || (program && questions.length > 0))
    refuseSubgraph(task.node, "is a subgraph in only one of the graphs");
  // Only the node's code knows whether a question has a schema of its own.
  const toRecord = (value: unknown) =>
    ({ id: INTERRUPT_ID_PREFIX + createId(), value: codec.encode(value, "the question"), late: true }) as const;
  return questions.length > 0 ? { state: "paused", asked: questions.map(toRecord) } : undefined;
}

/** The writes that take a subgraph from the values that it began with to those that it has. Its parent gets them. */
function findOutput({ scope, codec, state, isAlone }: Step, { node, send }: Task, reached: State): Write[] {
  const given = isPlainObject(send?.payload) ? send.payload : state.values;
  const shared = reached.shape.keyList.filter(({ name, output }) => output && scope.program.keys.has(name));
  return shared.flatMap((key) => {
    const empty = createFrame(node.subgraph ?? scope.program).state;
    const isGiven = reached.shape.inputs.has(key.name) && given[key.name] !== undefined;
    const start = isGiven ? empty.assign([[key, given[key.name]]]) : empty;
    const [before, after] = [start.values[key.name], reached.values[key.name]];
    if (codec.isSame(before, after)) return [];
    const added = Array.isArray(before) && Array.isArray(after) ? [deepFreeze(after.slice(before.length))] : [];
    const writes = [...(key.single ? [] : added), after].map((value) => ({ key, value }));
    const fitting = writes.find((write) => codec.isSame(start.applyValid([write]).state.values[key.name], after));
    if (fitting) return fitting;
    if (isAlone && !send) return { key, value: new Overwrite(after as never) };
    return refuseSubgraph(node, `has changed '${key.name}' by writes that cannot be told from its value`);
  });
}

function refuseSubgraph({ who }: Node, why: string): never {
  throw new GraphError(
    "INVALID_ROUTE",
    `${who} is under way, and ${why}. Let it end in the old graph, and import again.`,
  );
}
