import { setTimeout } from "node:timers/promises";
import { Command, END, lastValue, MemoryCheckpointer, Send, START, StateGraph, typed } from "stepgraph";
import { Coverage, checkReplay, runNode, withNodes } from "stepgraph/testing";
import { expect, test } from "vitest";

const state = { n: lastValue<number>() };
const listMissed = (coverage: Coverage) =>
  coverage
    .report()
    .missed.map(({ path, from, to, kind, label }) => [[...path, from].join("/"), to, kind, label].join(" ").trim());

const create = () =>
  new StateGraph(state)
    .addNode("sort", () => {})
    .addNode("small", async (s) => new Command({ goto: s.n === 0 ? END : "big" }), { ends: ["big", END] })
    .addNode("big", () => {})
    .addEdge(START, "sort")
    .addConditionalEdges("sort", (s) => (s.n < 10 ? "few" : s.n < 100 ? "many" : "lots"), {
      few: "small",
      many: "big",
      lots: "big",
    })
    .addEdge("big", END)
    .compile({ name: "sizes" });

test("it lists what no run has taken, over every compiled copy of a graph", async () => {
  const coverage = new Coverage();
  await coverage.track(create()).invoke({ n: 0 });
  expect(String(coverage)).toBe(`3 of 7 edges and routes were taken.
  never: sizes: big -> END (edge)
  never: sizes: sort -> big (branch "many")
  never: sizes: sort -> big (branch "lots")
  never: sizes: small -> big (goto)`);
  await coverage.track(create()).invoke({ n: 50 });
  await create().invoke({ n: 500 });
  expect(listMissed(coverage)).toEqual(["sort big branch lots", "small big goto"]);
});

test("runNode, checkReplay and withNodes count, and runNode takes no edge of START", async () => {
  const coverage = new Coverage();
  const graph = coverage.track(create());
  await runNode(graph, "small", { state: { n: 1 } });
  expect(coverage.report().taken).toEqual([{ graph: "sizes", path: [], from: "small", to: "big", kind: "goto" }]);
  await checkReplay(withNodes(graph, { big: () => {} }), { n: 50 });
  expect(listMissed(coverage)).toEqual(["sort small branch few", "sort big branch lots", "small __end__ goto"]);
});

test("a node that pauses, fails or is rescued has not taken its edges", async () => {
  const coverage = new Coverage();
  const graph = coverage.track(
    new StateGraph(state)
      .addNode(
        "a",
        async (s, { interrupt }) => {
          if (s.n === 1) throw new Error("no");
          try {
            interrupt("ok?");
          } catch {}
        },
        { ends: ["c"], onError: () => new Command({ goto: "c" }) },
      )
      .addNodes({ b: () => {}, c: () => {} })
      .addEdge(START, "a")
      .addEdge("a", "b")
      .compile({ checkpointer: new MemoryCheckpointer() }),
  );
  await graph.invoke({ n: 0 }, { threadId: "paused" });
  await graph.invoke({ n: 1 }, { threadId: "rescued" });
  expect(listMissed(coverage)).toEqual(["a b edge"]);
  await graph.invoke(new Command({ resume: true }), { threadId: "paused" });
  expect(listMissed(coverage)).toEqual([]);
});

test.each<[string, any, object, any?]>([
  ["writes what is refused", () => ({ m: 1 }), {}],
  ["goes where it may not", () => new Command({ goto: ["b", "nowhere"] }), {}],
  ["returns after its timeout", () => setTimeout(20), { timeout: 1, onError: () => {} }],
  ["has a router that throws", () => new Command({ goto: "b" }), {}, () => Promise.reject(new Error("no"))],
])("a node that %s has taken nothing", async (_, node, options, last = () => []) => {
  const coverage = new Coverage();
  const graph = StateGraph.dynamic(state)
    .addNode("a", node, { ends: ["b"], ...options })
    .addNode("b", () => {})
    .addEdge(START, "a")
    .addEdge("a", "b")
    .addConditionalEdges("a", () => "b", ["b"])
    .addConditionalEdges("a", last, ["b"])
    .compile();
  await Promise.allSettled([coverage.track(graph).invoke({ n: 1 }), setTimeout(50)]);
  expect(listMissed(coverage)).toEqual(["a b edge", "a b branch", "a b goto"]);
});

test("a node whose router pauses takes its edges once that has its answer", async () => {
  const coverage = new Coverage();
  const graph = StateGraph.dynamic(state)
    .addNodes({ a: () => {}, b: () => {} })
    .addEdge(START, "a")
    .addEdge("a", "b")
    .addConditionalEdges("a", (_, { interrupt }) => (interrupt("ok?") ? END : []), [END])
    .compile({ checkpointer: new MemoryCheckpointer() });
  await coverage.track(graph).invoke({ n: 1 }, { threadId: "t" });
  expect(listMissed(coverage)).toEqual(["a b edge", "a __end__ branch"]);
  await coverage.track(graph).invoke(new Command({ resume: true }), { threadId: "t" });
  expect(listMissed(coverage)).toEqual([]);
});

test("it follows Sends, joins, subgraphs and their handoffs", async () => {
  const child = new StateGraph(state)
    .addNode("pick", (s) => (s.n > 0 ? new Command({ graph: Command.PARENT, goto: "up" }) : undefined))
    .addNode("stay", () => {})
    .addEdge(START, "pick")
    .addEdge("pick", "stay")
    .compile();
  const coverage = new Coverage();
  const graph = coverage.track(
    new StateGraph(state)
      .addNode("each", () => {}, { input: typed<number>() })
      .addNodes({ up: () => {}, last: () => {} })
      .addNode("child", child, { ends: ["up"] })
      .addConditionalEdges(START, (s) => ["child" as const, ...(s.n > 1 ? [new Send("each", 1)] : [])], [
        "child",
        "each",
      ])
      .addEdge(["each", "up"], "last")
      .compile(),
  );
  await graph.invoke({ n: 1 });
  expect(listMissed(coverage)).toEqual(["each last join", "__start__ each send", "child/pick stay edge"]);
  await graph.invoke({ n: 2 });
  await graph.invoke({ n: 0 });
  expect(listMissed(coverage)).toEqual([]);
});

test("it says which routers it cannot judge", async () => {
  const coverage = new Coverage();
  coverage.track(
    new StateGraph(state)
      .addNode("a", () => {})
      .addConditionalEdges(START, () => "a")
      .compile(),
  );
  expect(coverage.report().unknown).toEqual([{ graph: undefined, path: [], from: START }]);
  expect(String(coverage)).toContain("unknown: START has a router with no path map");
});

test("what other processes have counted can be merged", async () => {
  const texts = await Promise.all(
    [0, 1, 50].map(async (n) => {
      const coverage = new Coverage();
      await coverage.track(create()).invoke({ n });
      return JSON.stringify(coverage);
    }),
  );
  expect(listMissed(texts.reduce((all, text) => all.merge(JSON.parse(text)), new Coverage()))).toEqual([
    "sort big branch lots",
  ]);
  expect(() => new Coverage().merge({ a: 1 } as any)).toThrow("what toJSON() gave");
});
