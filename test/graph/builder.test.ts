import {
  Command,
  END,
  ephemeral,
  lastValue,
  list,
  MemoryCheckpointer,
  remainingSteps,
  Send,
  START,
  StateGraph,
  typed,
} from "stepgraph";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { basic, chain, failure, logs, loose, noop, parallel, saved, single, thread } from "../helpers.js";

test("a whole program runs, pauses and resumes", async () => {
  const published: string[] = [];
  const state = { urls: z.array(z.string()), notes: list<string>(), report: lastValue<string>().optional() };
  const graph = new StateGraph(state)
    .addNode("read", async ({ url }) => ({ notes: [url.toUpperCase()] }), { input: typed<{ url: string }>() })
    .addNode("write", (s) => ({ report: s.notes.join("\n") }))
    .addNode("review", (s, { interrupt }) => new Command({ goto: interrupt({ report: s.report }) ? "publish" : END }), {
      needs: ["report"],
      ask: typed<{ report: string }>(),
      answer: z.boolean(),
    })
    .addNode("publish", (s) => void published.push(s.report), { needs: ["report"] })
    .addConditionalEdges(START, (s) => s.urls.map((url) => new Send("read", { url })))
    .addEdge("read", "write")
    .addEdge("write", "review")
    .compile({ checkpointer: new MemoryCheckpointer() });

  expect(await graph.invoke({ urls: ["a", "b"] }, thread)).toEqual({
    status: "paused",
    values: { urls: ["a", "b"], notes: ["A", "B"], report: "A\nB" },
    next: ["review"],
    interrupts: [{ id: expect.any(String), node: "review", path: [], value: { report: "A\nB" } }],
  });
  expect(await graph.invoke(new Command({ resume: true }), thread)).toMatchObject({ status: "done", unmetJoins: [] });
  expect(published).toEqual(["A\nB"]);
});

describe("compile", () => {
  test("reports every mistake at once, with the nearest name", async () => {
    const builder = loose()
      .addNode("publish", noop, { ends: ["gone"], needs: ["valeu"] })
      .addNode("publish", noop)
      .addNode(END, noop)
      .addNode("worker", noop, { input: typed() })
      .addEdge("pubish", "worker")
      .addEdge(END, START)
      .addEdge(["publish", "other"], END)
      .addConditionalEdges("publish", noop, { yes: "nowhere" });
    await failure(
      () => builder.compile({ interruptBefore: ["Publish"] }),
      "INVALID_GRAPH",
      "'publish' is added twice",
      "'__end__' is reserved",
      "leaves 'pubish', which is not a node. Did you mean 'publish'?",
      "takes a Send payload",
      "cannot leave END",
      "cannot enter START",
      "leaves 'other'",
      "path map names 'nowhere'",
      "no edge from START",
      "goes to 'gone'",
      "needs 'valeu', which is not a state key. Did you mean 'value'?",
      "interrupt at 'Publish', which is not a node. Did you mean 'publish'?",
    );
  });

  test("finds unreachable nodes where the targets are known", async () => {
    const island = () => single(noop).addSequence({ x: noop, y: noop }).addEdge("y", "x");
    await failure(() => island().compile(), "INVALID_GRAPH", "'x' cannot be reached", "'y' cannot be reached");
    expect(() =>
      island()
        .addConditionalEdges("a", () => "x")
        .compile(),
    ).not.toThrow();
    const typedBuilder: any = new StateGraph(basic).addNode("a", noop).addNode("b", noop).addEdge(START, "a");
    expect(() => typedBuilder.compile()).not.toThrow();
    await failure(() => typedBuilder.compile({ routes: {} }), "INVALID_GRAPH", "'b' cannot be reached");
  });

  test.each([
    [{ log: list() }, { input: { log: ephemeral() } }, "'log' has another channel in input"],
    [
      { left: remainingSteps() },
      { output: { left: remainingSteps() } },
      "'left' is managed by the run, and cannot be output",
    ],
    [{ n: 0 }, {}, "'n' must be a channel or a schema"],
    [z.object({ n: z.number() }), {}, "pass its .shape"],
  ])("checks the keys %#", async (state, schemas, text) => {
    await failure(() => loose(state, schemas).addNode("a", noop).addEdge(START, "a").compile(), "INVALID_GRAPH", text);
  });

  test("allows the same channel, or a last value, in a later place", async () => {
    const builder = loose({ log: list() }, { input: { log: z.array(z.string()) }, output: { log: list() } });
    expect(
      (
        await builder
          .addNode("a", logs)
          .addEdge(START, "a")
          .compile()
          .invoke({ log: ["in"] })
      ).values.log,
    ).toEqual(["in", "a"]);
  });

  test("refuses options with a typo", async () => {
    await failure(() => single(noop, { defered: true }), "INVALID_OPTION", "Did you mean 'defer'?");
    await failure(() => single(noop).compile({ checkpointr: 1 }), "INVALID_OPTION", "Did you mean 'checkpointer'?");
    await failure(() => single(noop).compile({ checkpointer: true }), "INVALID_OPTION", "checkpointer");
    await failure(() => new Command({ goTo: "a" } as any), "INVALID_OPTION", "Did you mean 'goto'?");
    await failure(() => single(noop, { timeout: { runTimeout: 1 } }), "INVALID_OPTION", "'runMs'");
    await failure(() => loose().addSequence({ b: noop, 1: noop }), "INVALID_GRAPH", "'1'");
  });

  test("leaves the graph as it was when the builder changes, and warns once", async () => {
    const warn = vi.spyOn(console, "warn").mockImplementation(noop);
    const builder = single(logs);
    const graph = builder.compile();
    expect(builder.addNode("b", logs).addEdge("a", "b")).toBe(builder);
    expect(warn).toHaveBeenCalledOnce();
    warn.mockRestore();
    expect((await graph.invoke({})).values.log).toEqual(["a"]);
    expect(graph.describe().nodes).toEqual([{ name: "a" }]);
    expect((await builder.compile().invoke({})).values.log).toEqual(["a", "b"]);
  });
});

test("any other name is fine, also in a stored join", async () => {
  const names = ["constructor", "__proto__", "log", "a b:c|d", "🙂", ""];
  const builder = loose().addNode("last", logs);
  for (const name of names) builder.addNode(name, logs);
  for (const [index, name] of names.entries()) builder.addEdge(names[index - 1] ?? START, name);
  const graph = builder.addEdge(names, "last").compile({ ...saved(), interruptBefore: ["🙂"] });
  await graph.invoke({}, thread);
  expect((await graph.invoke(null, thread)).values.log).toEqual([...names, "last"]);
});

describe("looking at a graph", () => {
  const sample = () =>
    parallel({ a: noop, b: noop })
      .addNode("c", () => new Command({ goto: "sub" }), { ends: ["sub"] })
      .addNode("sub", single(noop).compile())
      .addNode("w", noop, { input: typed() })
      .addEdge(["a", "b"], "c")
      .addConditionalEdges("a", () => false, { true: "b", false: END })
      .addConditionalEdges("b", () => [], ["w"])
      .addConditionalEdges("w", () => END);

  test("describe gives each kind of edge, and marks unknown targets", () => {
    const { nodes, edges } = sample().compile().describe();
    expect(nodes.map(({ name }: any) => name)).toEqual(["a", "b", "c", "sub", "w"]);
    expect(nodes[3].subgraph.nodes).toEqual([{ name: "a" }]);
    expect(edges.map(({ from, kind, to }: any) => `${from} ${kind} ${to}`)).toEqual([
      "__start__ edge a",
      "__start__ edge b",
      "a join c",
      "b join c",
      "a branch b",
      "a branch __end__",
      "b send w",
      "w branch null",
      "c goto sub",
    ]);
    expect(edges[7].unknown).toBe(true);
  });

  test("routes give the exact edges, and the run refuses any other", async () => {
    const builder = chain({ a: (s: any) => new Command({ goto: s.value }), b: noop }).addNode("c", noop);
    const graph = builder.compile({ routes: { a: { goto: ["c"] } } });
    expect(graph.describe().edges).toContainEqual({ from: "a", to: "c", kind: "goto" });
    await graph.invoke({ value: "c" });
    await failure(graph.invoke({ value: "b" }), "INVALID_ROUTE", "not among its declared targets");
    await failure(
      () => builder.compile({ routes: { old: { goto: ["c"] } } }),
      "INVALID_GRAPH",
      "run stepgraph codegen",
    );
  });

  test("toMermaid nests subgraphs, and keeps names as text", () => {
    expect(sample().compile().toMermaid()).toMatch(/^flowchart TD\n[\s\S]*subgraph n3\["sub"\]/);
    const drawing = parallel({ 'x"] --> <b>\n': noop }).compile().toMermaid();
    expect(drawing).not.toMatch(/x"|<b>/);
    expect(drawing.match(/-->/g)).toHaveLength(1);
  });

  test("JSON Schemas come from the keys' own", () => {
    const tree: z.ZodType = z.object({
      get kids() {
        return z.array(tree);
      },
    });
    const state = {
      n: z.string().transform(Number).pipe(z.number()),
      d: z.number().default(1),
      tree: tree.optional(),
      log: list(),
      when: z.date(),
    };
    const graph = single(noop, {}, state).compile();
    expect(graph.inputJsonSchema()).toMatchObject({
      type: "object",
      properties: { n: { type: "string" }, d: { default: 1 }, log: { type: "array" }, when: {} },
      required: ["n", "when"],
    });
    expect(JSON.stringify(graph.inputJsonSchema())).toContain('"$ref":"#/properties/tree');
    expect(graph.outputJsonSchema()).toMatchObject({
      properties: { n: { type: "number" } },
      required: ["n", "d", "log", "when"],
    });
  });
});
