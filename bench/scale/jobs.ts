import {
  type Checkpointer,
  Command,
  END,
  entrypoint,
  lastValue,
  list,
  MemoryCheckpointer,
  MemoryStore,
  reducer,
  Send,
  START,
  StateGraph,
  type StreamMode,
  task,
  typed,
} from "stepgraph";
import { SqliteCheckpointer } from "stepgraph/sqlite";
import { z } from "zod";
import { check, message, range } from "../steps/workload.js";

/** Something that users do, at some size. It sets itself up, and gives the work to time. */
export type Job = (size: number) => Promise<() => unknown> | (() => unknown);

const counter = { n: lastValue<number>().default(0) };
const add = async (s: { n: number }) => ({ n: s.n + 1 });
const thread = { threadId: "t", recursionLimit: Infinity };
const stored = () => new MemoryCheckpointer();

function loop(steps: number, checkpointer?: MemoryCheckpointer, options = {}, state: typeof counter = counter) {
  return new StateGraph(state)
    .addNode("add", add, options)
    .addEdge(START, "add")
    .addConditionalEdges("add", (s) => (s.n < steps ? "add" : END))
    .compile({ checkpointer });
}

const runLoop =
  (steps: number, graph = loop(steps), options = {}) =>
  async () =>
    check((await graph.invoke({}, { ...thread, ...options })).values.n, steps);

function chain(nodes: number) {
  const builder = StateGraph.dynamic(counter);
  for (const index of range(nodes))
    builder.addNode(`n${index}`, add).addEdge(index ? `n${index - 1}` : START, `n${index}`);
  return builder;
}

function fanOut(count: number, checkpointer?: Checkpointer, asks = false) {
  return new StateGraph({
    items: list<number>(),
    sum: reducer(
      (a: number, b: number) => a + b,
      () => 0,
    ),
  })
    .addNode("work", async (n, { interrupt }) => ({ items: [n], sum: asks ? Number(interrupt(n)) : 1 }), {
      input: typed<number>(),
    })
    .addConditionalEdges(START, () => range(count).map((n) => new Send("work", n)))
    .compile({ checkpointer });
}

const runFanOut =
  (count: number, checkpointer?: MemoryCheckpointer, options = {}) =>
  async () =>
    check((await fanOut(count, checkpointer).invoke({}, { ...thread, ...options })).values.sum, count);

const runChat = (messages: number, checkpointer?: MemoryCheckpointer) => {
  const graph = new StateGraph({ messages: list<ReturnType<typeof message>>() })
    .addNode("say", async (s) => ({ messages: [message("user", s.messages.length)] }))
    .addEdge(START, "say")
    .addConditionalEdges("say", (s) => (s.messages.length < messages ? "say" : END))
    .compile({ checkpointer });
  return async () => check((await graph.invoke({}, thread)).values.messages.length, messages);
};

const runNested = (depth: number, checkpointer?: MemoryCheckpointer) => {
  const wrap = (inner: object) =>
    StateGraph.dynamic(counter)
      .addSequence({ add, inner: inner as typeof add })
      .addEdge(START, "add");
  const graph = wrap(range(depth - 1).reduce<object>((inner) => wrap(inner).compile(), add)).compile({ checkpointer });
  return async () => check((await graph.invoke({}, thread)).values.n, depth + 1);
};

const runTasks = (count: number, checkpointer?: MemoryCheckpointer) => {
  const one = task("one", async (n: number) => n + 1);
  const flow = entrypoint({ name: "flow", checkpointer }, async (start: number) => {
    let n = start;
    while (n < count) n = await one(n);
    return n;
  });
  return async () => check((await flow.invoke(0, thread)).values, count);
};

async function count(items: AsyncIterable<unknown>): Promise<number> {
  let seen = 0;
  for await (const _ of items) seen++;
  return seen;
}

const streaming =
  (streamMode: StreamMode): Job =>
  (steps) =>
  async () =>
    check(
      (await count(
        loop(steps, streamMode === "checkpoints" ? stored() : undefined).stream({}, { ...thread, streamMode }),
      )) >= steps,
      true,
    );

/** Each job with its large size. It is also timed at a tenth of that. */
export const JOBS: Record<string, [size: number, job: Job]> = {
  steps: [1_000_000, (steps) => runLoop(steps)],
  "steps, stored": [100_000, (steps) => runLoop(steps, loop(steps, stored()))],
  Sends: [100_000, (sends) => runFanOut(sends)],
  "Sends, stored": [100_000, (sends) => runFanOut(sends, stored())],
  "Sends, 8 at a time, stored": [20_000, (sends) => runFanOut(sends, stored(), { maxConcurrency: 8 })],
  "nodes, compiled": [10_000, (nodes) => () => chain(nodes).compile()],
  "nodes, run": [10_000, (nodes) => runLoop(nodes, chain(nodes).compile() as never)],
  "nodes, described and drawn": [
    10_000,
    (nodes) =>
      (
        (graph) => () =>
          graph.describe().nodes.length + graph.toMermaid().length
      )(chain(nodes).compile()),
  ],
  "nodes in one join": [
    10_000,
    (nodes) =>
      runLoop(
        nodes,
        chain(nodes)
          .addEdge(
            range(nodes).map((index) => `n${index}`),
            END,
          )
          .compile() as never,
      ),
  ],
  messages: [10_000, (messages) => runChat(messages)],
  "messages, stored": [10_000, (messages) => runChat(messages, stored())],
  "runs at once": [
    10_000,
    (runs) =>
      (
        (run) => () =>
          Promise.all(range(runs).map(run))
      )(runLoop(3)),
  ],
  "threads at once": [
    10_000,
    (runs) =>
      (
        (graph) => () =>
          Promise.all(range(runs).map((id) => graph.invoke({}, { threadId: `${id}` })))
      )(loop(3, stored())),
  ],
  "subgraphs deep": [50, (depth) => runNested(depth)],
  "subgraphs deep, stored": [50, (depth) => runNested(depth, stored())],
  "steps, streaming values": [100_000, streaming("values")],
  "steps, streaming updates": [100_000, streaming("updates")],
  "steps, streaming tasks": [100_000, streaming("tasks")],
  "steps, streaming checkpoints": [20_000, streaming("checkpoints")],
  "steps through a Zod schema": [
    100_000,
    (steps) => runLoop(steps, loop(steps, undefined, {}, { n: lastValue(z.number().int()).default(0) })),
  ],
  "steps with retry and timeout": [
    100_000,
    (steps) => runLoop(steps, loop(steps, undefined, { retry: {}, timeout: 60_000 })),
  ],
  "steps with a cache": [100_000, (steps) => runLoop(steps, loop(steps, undefined, { cache: {} }))],
  tasks: [20_000, (tasks) => runTasks(tasks)],
  "tasks, stored": [20_000, (tasks) => runTasks(tasks, stored())],
  "questions, answered at once": [
    10_000,
    (questions) => async () => {
      const graph = fanOut(questions, stored(), true);
      const run = await graph.invoke({}, thread);
      const resume = Object.fromEntries(run.status === "paused" ? run.interrupts.map(({ id }) => [id, 1]) : []);
      check((await graph.invoke(new Command({ resume }), thread)).values.sum, questions);
    },
  ],
  "checkpoints of history": [
    20_000,
    async (steps) => {
      const graph = loop(steps, stored());
      await graph.invoke({}, thread);
      return async () => check(await count(graph.getStateHistory(thread)), steps + 1);
    },
  ],
  "calls of updateState and getState": [
    10_000,
    (edits) => async () => {
      const graph = loop(1, stored());
      for (const n of range(edits))
        await graph.updateState(thread, { n }).then(async () => check((await graph.getState(thread))?.values.n, n));
    },
  ],
  "items put into a store and read": [
    100_000,
    (items) => async () => {
      const store = new MemoryStore();
      for (const n of range(items)) await store.put(["user", `${n % 100}`], `${n}`, { n });
      for (const n of range(items)) check((await store.get<{ n: number }>(["user", `${n % 100}`], `${n}`))?.value.n, n);
    },
  ],
};

/** Work whose heap must not grow. It calls `sample` at its start and its end, while all is still alive. */
export const ENDURANCE: Record<string, (sample: () => void) => Promise<unknown>> = {
  "1,000,000 steps": (sample) =>
    new StateGraph(counter)
      .addNode("add", (s) => (s.n % 990_000 === 9_999 && sample()) || add(s))
      .addEdge(START, "add")
      .addConditionalEdges("add", (s) => (s.n < 1_000_000 ? "add" : END))
      .compile()
      .invoke({}, thread),
  "20,000 threads that pause, in SQLite": async (sample) => {
    const checkpointer = new SqliteCheckpointer(":memory:");
    const graph = fanOut(1, checkpointer, true);
    for (let thread = 0; thread < 20_000; thread++) {
      check((await graph.invoke({}, { threadId: `${thread}` })).status, "paused");
      if (thread % 18_000 === 1_999) sample();
    }
    await checkpointer.close();
  },
  "100,000 runs that share a signal": async (sample) => {
    const [graph, { signal }] = [loop(3), new AbortController()];
    for (let run = 0; run < 100_000; run++) {
      await graph.invoke({}, { signal });
      if (run % 99_000 === 999) sample();
    }
  },
};
