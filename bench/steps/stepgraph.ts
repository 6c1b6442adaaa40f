import {
  type Checkpointer,
  Command,
  END,
  lastValue,
  list,
  MemoryCheckpointer,
  reducer,
  Send,
  START,
  StateGraph,
  typed,
} from "stepgraph";
import { check, message, newThreadId, range, type Side } from "./workload.js";

const counter = { n: lastValue<number>().default(0) };
const add = async (s: { n: number }) => ({ n: s.n + 1 });

function chainOf(nodes: number, node: object, checkpointer?: Checkpointer) {
  const builder = StateGraph.dynamic(counter);
  for (const index of range(nodes))
    builder.addNode(`n${index}`, node as typeof add).addEdge(index ? `n${index - 1}` : START, `n${index}`);
  return builder.compile({ checkpointer });
}

export const side: Side<Checkpointer> = {
  async open(storage, target) {
    if (storage === "sqlite") return new (await import("stepgraph/sqlite")).SqliteCheckpointer(target);
    if (storage === "postgres") return new (await import("stepgraph/postgres")).PostgresCheckpointer(target);
    return new MemoryCheckpointer();
  },

  loop(steps, checkpointer) {
    const graph = new StateGraph(counter)
      .addNode("add", add)
      .addEdge(START, "add")
      .addConditionalEdges("add", (s) => (s.n < steps ? "add" : END))
      .compile({ checkpointer });
    return async () =>
      check((await graph.invoke({ n: 0 }, { threadId: newThreadId(), recursionLimit: steps })).values.n, steps);
  },

  chain(nodes) {
    const graph = chainOf(nodes, add);
    return async () => check((await graph.invoke({ n: 0 }, { recursionLimit: nodes })).values.n, nodes);
  },

  shortRuns(runs, atOnce) {
    const graph = chainOf(3, add);
    const run = async (n: number) => check((await graph.invoke({ n })).values.n, n + 3);
    return async () => {
      if (atOnce) await Promise.all(range(runs).map(run));
      else for (const n of range(runs)) await run(n);
    };
  },

  manyRuns(runs, checkpointer) {
    const graph = chainOf(3, add, checkpointer);
    const run = async () => check((await graph.invoke({ n: 0 }, { threadId: newThreadId() })).values.n, 3);
    return async () => void (await Promise.all(range(runs).map(run)));
  },

  wideLoop(steps, keys) {
    const input = Object.fromEntries(range(keys - 1).map((index) => [`k${index}`, index]));
    const others: object = Object.fromEntries(Object.keys(input).map((key) => [key, lastValue<number>()]));
    const graph = new StateGraph({ ...others, ...counter })
      .addNode("add", add)
      .addEdge(START, "add")
      .addConditionalEdges("add", (s) => (s.n < steps ? "add" : END))
      .compile();
    return async () => check((await graph.invoke(input)).values.n, steps);
  },

  sends(count, checkpointer) {
    const graph = new StateGraph({
      items: list<number>(),
      sum: reducer(
        (a: number, b: number) => a + b,
        () => 0,
      ),
    })
      .addNode("work", async ({ n }) => ({ items: [n], sum: 1 }), { input: typed<{ n: number }>() })
      .addConditionalEdges(START, () => range(count).map((n) => new Send("work", { n })))
      .compile({ checkpointer });
    return async () => {
      const { values } = await graph.invoke({}, { threadId: newThreadId() });
      check(values.sum + values.items.length, 2 * count);
    };
  },

  subgraphs(count, nodes) {
    const graph = chainOf(count, chainOf(nodes, add));
    return async () => check((await graph.invoke({ n: 0 })).values.n, count * nodes);
  },

  chunks(count) {
    const graph = new StateGraph(counter, { events: typed<{ n: number }>() })
      .addNode("talk", async (_, { emit }) => {
        for (let n = 0; n < count; n++) emit({ n });
      })
      .addEdge(START, "talk")
      .compile();
    return async () => {
      let seen = 0;
      for await (const chunk of graph.stream({}, { streamMode: "custom" })) check(chunk.data.n, seen++);
      check(seen, count);
    };
  },

  chat(turns, checkpointer) {
    const graph = new StateGraph({ messages: list<ReturnType<typeof message>>() })
      .addNode("reply", async (s) => ({ messages: [message("assistant", s.messages.length)] }))
      .addEdge(START, "reply")
      .compile({ checkpointer });
    return async () => {
      const threadId = newThreadId();
      for (const turn of range(turns)) {
        const { values } = await graph.invoke({ messages: [message("user", 2 * turn)] }, { threadId });
        check(values.messages.length, 2 * turn + 2);
      }
    };
  },

  approvals(threads, checkpointer) {
    const graph = new StateGraph(counter)
      .addSequence({
        draft: add,
        review: async (s, { interrupt }) => ({ n: s.n + Number(interrupt("ok?")) }),
        send: add,
      })
      .addEdge(START, "draft")
      .compile({ checkpointer });
    const approve = async () => {
      const threadId = newThreadId();
      check((await graph.invoke({ n: 0 }, { threadId })).status, "paused");
      check((await graph.invoke(new Command({ resume: 10 }), { threadId })).values.n, 12);
    };
    return async () => void (await Promise.all(range(threads).map(approve)));
  },
};
