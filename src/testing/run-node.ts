import type { Store } from "../../types/api/store.js";
import type {
  NodeNameOf,
  NodeRun,
  NodeRunOf,
  OptionsArgument,
  RunNodeOptions,
  TypedGraph,
} from "../../types/api/testing.js";
import type { Mail } from "../../types/api/waits.js";
import { fillDefaults } from "../channels/defaults.js";
import type { Key, Write } from "../channels/keys.js";
import { State } from "../channels/state.js";
import { toUpdates } from "../channels/updates.js";
import { CancellationToken } from "../core/cancellation.js";
import type { ChunkSink } from "../core/chunks.js";
import { Command } from "../core/command.js";
import { END } from "../core/constants.js";
import { checkCount, checkOption, GraphError } from "../core/errors.js";
import { deepFreeze, type Fields, isPlainObject } from "../core/freeze.js";
import { andThen, noop } from "../core/promise.js";
import { Send } from "../core/send.js";
import { checkKeys, suggestName } from "../core/suggest.js";
import { unshare } from "../core/unshare.js";
import { parseMail } from "../durable/waiting/post.js";
import { createFrame, createTask, EDGE, type Task } from "../engine/frame.js";
import type { Action, Node, Program } from "../engine/program.js";
import { Run } from "../engine/run.js";
import { DEFAULT_SETTINGS, resolveSettings, subscribe } from "../engine/settings.js";
import { parseCommand } from "../engine/start.js";
import { runTasks } from "../engine/step.js";
import { findCheckpointer } from "../graph/compiled.js";
import { checkAllUsed } from "./answers.js";
import { isForParent, observeNode, type Target, toTarget } from "./observe.js";
import { getNode, getProgram, mapNodes, withEmptyCache } from "./program.js";
import { Script } from "./scripted-log.js";

interface AnyNodeOptions {
  readonly state?: Fields;
  readonly payload?: unknown;
  readonly context?: unknown;
  readonly answers?: readonly unknown[];
  readonly mail?: readonly Mail[];
  readonly store?: Store;
  readonly threadId?: string;
  readonly recursionLimit?: number;
}

/**
 * Runs one node of a graph, with its policies and its routers, and tells what it did. Nothing is stored. Each question
 * gets the next of the `answers` at once, so the node runs only once. It rejects as a run would.
 *
 * @example
 * const { update, goto } = await runNode(graph, "review", { state: { draft: "All about tides" }, answers: [true] });
 */
export function runNode<G extends TypedGraph, Name extends NodeNameOf<G>>(
  graph: G,
  name: Name,
  ...options: NoInfer<OptionsArgument<RunNodeOptions<G, Name>>>
): Promise<NodeRunOf<G, Name>>;
export async function runNode(graph: TypedGraph, name: string, options: unknown = {}): Promise<NodeRun> {
  checkKeys("runNode", options, [
    "state",
    "payload",
    "context",
    "answers",
    "mail",
    "store",
    "threadId",
    "recursionLimit",
  ]);
  const given: AnyNodeOptions = Object(options);
  const { context, threadId, recursionLimit, answers = [], mail = [] } = given;
  checkCount("recursionLimit", recursionLimit);
  checkOption("answers", answers, Array.isArray(answers), "a list");
  checkOption("mail", mail, Array.isArray(mail), "a list");
  const [events, notes]: [unknown[], Notes] = [[], { goesToEnd: false, forParent: [] }];
  const original = getProgram("runNode", graph);
  const program = watchNode({ ...withEmptyCache(original), store: given.store ?? original.store }, name, notes);
  const node = getNode("runNode", program, name);

  const state = await createState(program, given.state ?? {}, node);
  const task = { ...(await createFirstTask(program, state, node, given)), id: 1 };
  const codec = findCheckpointer(program)?.["~graphs"].createCodec(threadId ?? "");
  const unread = await Promise.all(mail.map((piece) => parseMail(program, piece)));
  const script = new Script(program, codec, answers, unread);
  await script.prepare(node);
  const settings = subscribe(
    await resolveSettings(program, { context, threadId, recursionLimit }, DEFAULT_SETTINGS),
    createSink(events),
    0,
  );
  const run = new Run(
    program,
    settings,
    new CancellationToken(),
    script.createPersistence({ program, path: [], parent: undefined }),
  );
  const [outcome] = await runTasks(run, { ...createFrame(program), state, step: 0, tasks: [task], lastTaskId: 1 });
  await Promise.all(script.checks);
  if (outcome?.status === "failed") throw outcome.error;

  const result = outcome?.status === "done" ? outcome.result : undefined;
  if (result) checkAllUsed(node.who, script.unusedAnswers);
  const { writes = [], next = [] } = result ?? {};
  const { interrupts, answered, sleeps } = script;
  const { forParent } = notes;
  const parent = {
    update: Object.assign({}, ...forParent.map(({ update }) => update)),
    goto: forParent.flatMap(({ goto }) => goto),
  };
  const goto: Target[] = [...next.map(toTarget), ...(result && notes.goesToEnd ? [END] : [])];
  const after = state.apply(writes, () => [name]);
  script.checkStorable(run, after, state, next);
  const { values } = after;
  const ending = { update: toUpdate(program, writes), values, goto, ...(result && forParent.length > 0 && { parent }) };
  return { status: result ? "done" : "paused", ...ending, events, interrupts, answered, sleeps };
}

/** What a node's result does not say. */
interface Notes {
  goesToEnd: boolean;
  forParent: Command[];
}

/** There is no graph around this one, so the node's Commands for that are set aside. */
function watchNode(program: Program, name: string, notes: Notes): Program {
  const setAside = (returned: unknown): unknown => {
    notes.forParent = [returned].flat().filter(isForParent);
    return notes.forParent.length > 0 ? [returned].flat().filter((item) => !isForParent(item)) : returned;
  };
  const noteEnd = (targets: readonly Target[]): void => {
    notes.goesToEnd ||= targets.includes(END);
  };
  return mapNodes(program, (node) => {
    if (node.name !== name) return undefined;
    const action: Action = (input, runtime) => andThen(node.action(input, runtime), setAside);
    const changes = observeNode({ ...node, action }, { onReturn: noteEnd, onRoute: (target) => noteEnd([target]) });
    // A Command for the parent ends the graph, so the routers are not asked.
    const routers = changes.routers?.map((router) => ({
      ...router,
      action: ((state, runtime) => (notes.forParent.length > 0 ? [] : router.action(state, runtime))) satisfies Action,
    }));
    return { ...changes, routers };
  });
}

/** The values are those that a node reads, so they go through no reducer and no schema. */
async function createState(program: Program, values: Fields, node: Node): Promise<State> {
  checkOption("state", values, isPlainObject(values), "an object of keys");
  const entries = Object.entries(values).flatMap(([name, value]): [Key, unknown][] => {
    const key = program.keys.get(name);
    if (key) return value === undefined ? [] : [[key, key.kind === "untracked" ? value : deepFreeze(unshare(value))]];
    throw new GraphError(
      "INVALID_INPUT",
      `The state has '${name}', which is not a key that can be set.${suggestName(name, program.keys.keys())}`,
    );
  });
  const state = State.create(program).assign(entries).finish();
  return fillDefaults(state, node.input ? undefined : "The state");
}

async function createFirstTask(program: Program, state: State, node: Node, given: AnyNodeOptions): Promise<Task> {
  const hasPayload = "payload" in given;
  if (hasPayload !== (node.input !== undefined)) {
    const problem = hasPayload
      ? "has no input option, so it takes state, and no payload"
      : "has an input option, so it needs a payload";
    throw new GraphError("INVALID_OPTION", `${node.who} ${problem}.`);
  }
  const goto = hasPayload ? new Send(node.name, unshare(given.payload)) : node.name;
  const { next } = await parseCommand(program, state, new Command({ goto }));
  return next[0] ?? createTask(node, EDGE);
}

/** Several writes to one key are shown as one: joined if they are lists for a reducer, and otherwise the last. */
function toUpdate(program: Program, writes: readonly Write[]): Fields {
  const update: Fields = {};
  for (const [name, value] of toUpdates(writes, undefined).flatMap((part) => Object.entries(Object(part)))) {
    const before = Object.hasOwn(update, name) && !program.keys.get(name)?.single && update[name];
    update[name] = Array.isArray(before) && Array.isArray(value) ? [...before, ...value] : value;
  }
  return update;
}

function createSink(events: unknown[]): ChunkSink {
  return {
    modes: new Set(["custom"]),
    subgraphs: true,
    attach: noop,
    push: ({ data }) => void events.push(data),
    waitForReader: () => undefined,
  };
}
