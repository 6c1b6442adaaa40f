// Reads where a thread of LangGraph.js stands. A snapshot has its state and its tasks. The checkpoint has the rest, in
// channels of LangGraph's own, which also name the writes of the tasks that have finished:
//
//     branch:to:pay    a node that is to run: null from an edge, or the node that routed there; in a list if deferred
//     join:a+b:pay     the sources of a join that have run
//     __pregel_tasks   the Sends
import { BaseMessage } from "@langchain/core/messages";
import { getMessage } from "../../core/errors.js";
import { isPlainObject } from "../../core/freeze.js";
import { hashText } from "../../core/ids.js";
import { END, Overwrite, Send, START } from "../../index.js";
import type { ForeignFrame, ForeignTask, HostedGraph } from "../../integration/index.js";
import { listStrayKeys } from "./other-graphs.js";
import type { CheckpointTuple, Saver, SourceGraph, SourceSnapshot, SourceTask } from "./source.js";
import { toToolTasks } from "./tool-tasks.js";

const [BRANCH, JOIN, SENDS] = ["branch:to:", "join:", "__pregel_tasks"];
/** The channels that a task writes without having finished. */
const UNFINISHED = ["__interrupt__", "__resume__", "__error__", "__error_source_node__", "__scheduled__"];

type Write = readonly [channel: string, value: unknown];

/** One graph of the source, and its counterpart. */
interface Pair {
  readonly source: SourceGraph;
  readonly target: HostedGraph;
}

/** Reads one thread. It throws if going on from there would repeat finished work. */
export class ThreadReader {
  /** What is left behind, in a sentence each. */
  readonly lost = new Set<string>();
  /** Changes whenever the thread moves on, which within a step it does without a new checkpoint, or more of it is kept. */
  version = "";

  constructor(
    private readonly root: Pair,
    private readonly saver: Saver,
  ) {}

  async read(tuple: CheckpointTuple): Promise<ForeignFrame> {
    // With the checkpoint's id, the values are those that the step began with.
    return this.readFrame(this.root, tuple, await this.root.source.getState(tuple.config));
  }

  private async readFrame(pair: Pair, tuple: CheckpointTuple, snapshot: SourceSnapshot): Promise<ForeignFrame> {
    const { source, target } = pair;
    const stray = Object.entries(tuple.checkpoint.channel_values)
      .flatMap(listNextNodes)
      .find((name) => !(name in source.nodes));
    if (stray) throw new Error(`Its next node '${stray}' is not in the source graph, so another graph has run it.`);
    for (const name of listStrayKeys(source, tuple))
      this.lost.add(`The key '${name}', which the source does not have.`);
    const values = Object.fromEntries(this.keepKnown(target, Object.entries(Object(snapshot.values))));
    const writes = tuple.pendingWrites?.map((write) => JSON.stringify(write)).sort();
    this.version = hashText(JSON.stringify([this.version, tuple.checkpoint.id, writes, Object.keys(values).sort()]));
    if (tuple.pendingWrites?.some(([, channel]) => channel === "__return__"))
      throw new Error("A task() has finished within a node that has not, and would run again.");
    for await (const [name, subgraph] of source.getSubgraphsAsync())
      if (Object(subgraph).checkpointer === true) this.lost.add(`The memory of subgraph '${name}'.`);
    if (snapshot.tasks.some(({ name }) => name === START)) this.lost.add("An input that no step has taken in.");
    const pending = snapshot.tasks.filter(({ name }) => name !== START);

    const tasks: ForeignTask[] = [];
    for (const task of pending) tasks.push(await this.readTask(pair, tuple, task));
    const ran = pending.length > 0 ? await this.listLastNodes(tuple) : [];
    const hasBegun = pending.some(({ id }) => listWrites(tuple, id).length > 0);
    const isHeld =
      pending.some(({ name }) => includes(source.interruptBefore, name)) ||
      ran.some((name) => includes(source.interruptAfter, name));
    const channels = Object.entries(pending.length > 0 ? tuple.checkpoint.channel_values : {});
    const error = pending.find(({ error }, index) => error && !tasks[index]?.result)?.error;
    const expanded = tasks.flatMap((task) => toToolTasks(task, values, target, this.lost));
    const hasLostQuestion = countQuestions(expanded) < countQuestions(tasks);
    const joins = channels.flatMap(readJoin);
    const joined = joins.flatMap(({ from, to, seen }) => (seen.length === from.length ? [to] : []));
    return {
      values,
      tasks: expanded,
      deferred: [...new Set([...channels.flatMap(readDeferred), ...joined])],
      joins,
      ran: ran.length === 1 ? ran[0] : undefined,
      atBreakpoint: (isHeld && !hasBegun && !tasks.some(({ subgraph }) => subgraph)) || hasLostQuestion,
      error: error && new Error(String(Object(error).message ?? getMessage(error))),
    };
  }

  private async readTask(pair: Pair, tuple: CheckpointTuple, task: SourceTask): Promise<ForeignTask> {
    const { id, name, path = [], interrupts } = task;
    const { channel_values: channels } = tuple.checkpoint;
    const isSent = path[0] === "__pregel_push";
    const target = isSent ? toSend(Object(channels[SENDS])[Number(path[1])]) : name;
    const base = { target, isRouted: isSent || typeof channels[BRANCH + name] === "string" };
    const writes = listWrites(tuple, id);
    if (writes.some(([channel]) => !UNFINISHED.includes(channel)))
      return { ...base, result: this.readResult(pair.target, writes) };

    const subgraph = await this.readSubgraph(pair, tuple, task);
    if (subgraph) return { ...base, subgraph };
    const isAnswered = writes.some(([channel]) => channel === "__resume__");
    if (isAnswered) this.lost.add(`The earlier answers to '${name}', which asks for them again.`);
    // The question of a task that failed on its answer is still stored.
    return { ...base, questions: isAnswered && task.error ? [] : interrupts.map(({ value }) => value) };
  }

  private readResult(target: HostedGraph, writes: readonly Write[]): ForeignTask["result"] {
    const next = writes.flatMap(([channel, value]): (string | Send)[] => {
      if (channel === SENDS) return [toSend(value)];
      // Edges and joins are followed when the step ends.
      return channel.startsWith(BRANCH) && value !== null ? [channel.slice(BRANCH.length)] : [];
    });
    const updates = writes.filter(([channel]) => !/^(__|branch:|join:)/.test(channel));
    return {
      writes: this.keepKnown(target, updates).map(([name, value]) => [name, readOverwrite(value)]),
      next: next.flatMap((one) => (one === END ? [] : [one])),
    };
  }

  /** Where the graph stands that an unfinished task has begun, as its node or in its code. */
  private async readSubgraph(pair: Pair, parent: CheckpointTuple, task: SourceTask): Promise<ForeignFrame | undefined> {
    const { thread_id, checkpoint_ns: outer } = parent.config.configurable ?? {};
    const checkpoint_ns = [outer, `${task.name}:${task.id}`].filter(Boolean).join("|");
    const tuple = await this.saver.getTuple({ configurable: { thread_id, checkpoint_ns } });
    const source = await findSubgraph(pair.source, task.name);
    const hasStopped = task.interrupts.length > 0 || task.error !== undefined;
    if (!tuple && !(source?.checkpointer === true && hasStopped)) return undefined;
    const target = pair.target.findSubgraph([task.name]);
    if (!tuple || !source || !target)
      throw new Error(
        `Node '${task.name}' is within a graph that is not a plain subgraph of both, and would start it over.`,
      );
    const snapshot = await this.root.source.getState(tuple.config);
    const hasStarted = !snapshot.tasks.some(({ name }) => name === START);
    return hasStarted ? this.readFrame({ source, target }, tuple, snapshot) : undefined;
  }

  private async listLastNodes({ metadata, parentConfig, checkpoint }: CheckpointTuple): Promise<string[]> {
    if (metadata?.source === "loop" && parentConfig)
      return (await this.root.source.getState(parentConfig)).tasks.map(({ name }) => name);
    // After an edit, only a route tells which node it was made as.
    const routes = Object.entries(checkpoint.channel_values).filter(([channel]) => channel.startsWith(BRANCH));
    return [...new Set(routes.flatMap(([, from]) => (typeof from === "string" ? [from] : [])))];
  }

  private keepKnown({ keys }: HostedGraph, entries: readonly Write[]): Write[] {
    for (const [name, value] of entries) {
      if (!keys.has(name) && value !== undefined) this.lost.add(`The key '${name}', which the graph does not have.`);
      if (
        Object(keys.get(name)?.channel)["~messages"] === true &&
        [value].flat().some((one) => BaseMessage.isInstance(one))
      )
        throw new Error(
          `The key '${name}' holds LangChain's messages, and the graph takes the AI SDK's. Use messages() of stepgraph/langchain.`,
        );
    }
    return entries.filter(([name]) => keys.has(name));
  }
}

function listWrites({ pendingWrites = [] }: CheckpointTuple, taskId: string): Write[] {
  return pendingWrites.flatMap(([id, channel, value]) => (id === taskId ? [[channel, value] as const] : []));
}

async function findSubgraph(graph: SourceGraph, node: string): Promise<SourceGraph | undefined> {
  for await (const [name, subgraph] of graph.getSubgraphsAsync()) if (name === node) return subgraph as SourceGraph;
  return undefined;
}

function includes(breakpoints: SourceGraph["interruptBefore"], node: string): boolean {
  return breakpoints === "*" || !!breakpoints?.includes(node);
}

function countQuestions(tasks: readonly ForeignTask[]): number {
  return tasks.flatMap(({ questions = [] }) => questions).length;
}

function toSend(packet: unknown): Send {
  const { node, args } = Object(packet);
  return new Send(node, args);
}

function readOverwrite(value: unknown): unknown {
  return isPlainObject(value) && "__overwrite__" in value ? new Overwrite(value.__overwrite__ as never) : value;
}

/** The nodes that one of LangGraph's own channels is to start. */
function listNextNodes([channel, value]: Write): string[] {
  if (channel === SENDS) return Array.isArray(value) ? value.flatMap((send) => Object(send).node ?? []) : [];
  if (channel.startsWith(BRANCH) && value !== undefined) return [channel.slice(BRANCH.length)];
  return readJoin([channel, value]).map(({ to }) => to);
}

/** A deferred node's channel holds its value and whether it has been let go. */
function readDeferred([channel, value]: Write): string[] {
  return channel.startsWith(BRANCH) && Array.isArray(value) && value[1] === false ? [channel.slice(BRANCH.length)] : [];
}

function readJoin([channel, value]: Write): ForeignFrame["joins"] {
  if (!channel.startsWith(JOIN) || !Array.isArray(value)) return [];
  const [, sources = "", to = ""] = channel.split(":");
  const [from, seen] = [sources.split("+"), Array.isArray(value[0]) ? value[0] : value];
  // A join that is full has started its node, unless that one is deferred.
  return seen.length > 0 && (seen.length < from.length || value[1] === false) ? [{ from, to, seen }] : [];
}
