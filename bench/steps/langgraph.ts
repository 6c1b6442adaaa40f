import {
  Annotation,
  type BaseCheckpointSaver,
  Command,
  END,
  interrupt,
  MemorySaver,
  Send,
  START,
  StateGraph,
} from "@langchain/langgraph";
import { check, message, newThreadId, range, type Side } from "./workload.js";

const Counter = Annotation.Root({ n: Annotation<number> });
const add = async (s: { n: number }) => ({ n: s.n + 1 });
const appended = <T>() => Annotation<T[]>({ reducer: (all, more) => all.concat(more), default: () => [] });
const thread = (id = newThreadId()) => ({ configurable: { thread_id: id } });

function chainOf(nodes: number, node: object) {
  const builder = new StateGraph<typeof Counter.spec, typeof Counter.State, typeof Counter.Update, string>(Counter);
  for (const index of range(nodes))
    builder.addNode(`n${index}`, node as typeof add).addEdge(index ? `n${index - 1}` : START, `n${index}`);
  return builder.compile();
}

const loopOver = (state: typeof Counter, steps: number, checkpointer?: BaseCheckpointSaver) =>
  new StateGraph(state)
    .addNode("add", add)
    .addEdge(START, "add")
    .addConditionalEdges("add", (s) => (s.n < steps ? "add" : END))
    .compile({ checkpointer });

export const side: Side<BaseCheckpointSaver> = {
  async open(storage, target) {
    if (storage === "sqlite")
      return (await import("@langchain/langgraph-checkpoint-sqlite")).SqliteSaver.fromConnString(target);
    if (storage !== "postgres") return new MemorySaver();
    const saver = (await import("@langchain/langgraph-checkpoint-postgres")).PostgresSaver.fromConnString(target);
    await saver.setup();
    return saver;
  },

  loop(steps, checkpointer) {
    const graph = loopOver(Counter, steps, checkpointer);
    return async () => check((await graph.invoke({ n: 0 }, { ...thread(), recursionLimit: steps + 1 })).n, steps);
  },

  chain(nodes) {
    const graph = chainOf(nodes, add);
    return async () => check((await graph.invoke({ n: 0 }, { recursionLimit: nodes + 1 })).n, nodes);
  },

  shortRuns(runs, atOnce) {
    const graph = chainOf(3, add);
    const run = async (n: number) => check((await graph.invoke({ n })).n, n + 3);
    return async () => {
      if (atOnce) await Promise.all(range(runs).map(run));
      else for (const n of range(runs)) await run(n);
    };
  },

  wideLoop(steps, keys) {
    const input = Object.fromEntries(range(keys - 1).map((index) => [`k${index}`, index]));
    const others: object = Object.fromEntries(Object.keys(input).map((key) => [key, Annotation<number>]));
    const graph = loopOver(Annotation.Root({ ...others, ...Counter.spec }), steps);
    return async () => check((await graph.invoke({ ...input, n: 0 }, { recursionLimit: steps + 1 })).n, steps);
  },

  sends(count, checkpointer) {
    const sum = Annotation<number>({ reducer: (a, b) => a + b, default: () => 0 });
    const graph = new StateGraph(Annotation.Root({ items: appended<number>(), sum }))
      .addNode("work", async ({ n }: { n: number }) => ({ items: [n], sum: 1 }))
      .addConditionalEdges(START, () => range(count).map((n) => new Send("work", { n })))
      .compile({ checkpointer });
    return async () => {
      const values = await graph.invoke({ sum: 0 }, thread());
      check(values.sum + values.items.length, 2 * count);
    };
  },

  subgraphs(count, nodes) {
    const graph = chainOf(count, chainOf(nodes, add));
    return async () => check((await graph.invoke({ n: 0 })).n, count * nodes);
  },

  chunks(count) {
    const graph = new StateGraph(Counter)
      .addNode("talk", async (_, { writer }) => {
        for (let n = 0; n < count; n++) writer?.({ n });
        return {};
      })
      .addEdge(START, "talk")
      .compile();
    return async () => {
      let seen = 0;
      for await (const chunk of await graph.stream({ n: 0 }, { streamMode: "custom" })) check(chunk.n, seen++);
      check(seen, count);
    };
  },

  chat(turns, checkpointer) {
    const graph = new StateGraph(Annotation.Root({ messages: appended<ReturnType<typeof message>>() }))
      .addNode("reply", async (s) => ({ messages: [message("assistant", s.messages.length)] }))
      .addEdge(START, "reply")
      .compile({ checkpointer });
    return async () => {
      const config = thread();
      for (const turn of range(turns)) {
        check((await graph.invoke({ messages: [message("user", 2 * turn)] }, config)).messages.length, 2 * turn + 2);
      }
    };
  },

  approvals(threads, checkpointer) {
    const graph = new StateGraph(Counter)
      .addSequence({
        draft: add,
        review: async (s: { n: number }) => ({ n: s.n + Number(interrupt("ok?")) }),
        send: add,
      })
      .addEdge(START, "draft")
      .compile({ checkpointer });
    const approve = async () => {
      const config = thread();
      check("__interrupt__" in (await graph.invoke({ n: 0 }, config)), true);
      check((await graph.invoke(new Command({ resume: 10 }), config)).n, 12);
    };
    return async () => void (await Promise.all(range(threads).map(approve)));
  },
};
