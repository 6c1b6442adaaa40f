import { Command, interrupt, lastValue, list, Overwrite, reducer, Send, START } from "stepgraph";
import { describe, expect, test, vi } from "vitest";
import { basic, chain, failure, logs, loose, noop, parallel, saved, single, sleep, thread } from "../helpers.js";

const resume = (answer: unknown) => new Command({ resume: answer });
const toParent = (fields: object) => () => new Command({ graph: Command.PARENT, ...fields });
/** The two ways in which a graph runs within another. */
const kinds: [string, (graph: any) => any][] = [
  ["as a node", (graph) => graph],
  ["invoked by a node", (graph) => async () => (await graph.invoke({})).values],
  ["invoked through the runtime", (graph) => async (_: any, runtime: any) => (await runtime.invoke(graph, {})).values],
];

describe("a graph as a node", () => {
  test("starts from its parent's values, and hands back only what it wrote", async () => {
    const state = {
      ...basic,
      sum: reducer(
        (a: number, b: number) => a + b,
        () => 100,
      ),
    };
    const child = chain(
      { x: (s: any) => ({ log: [`saw ${s.log} ${s.sum}`], sum: 1, value: 1 }), y: () => ({ sum: 2, value: 2 }) },
      state,
    );
    const reader = single(noop, {}, state).compile();
    const graph = parallel({ child: child.compile(), r1: reader, r2: reader }, state).compile();
    expect((await graph.invoke({ log: ["in"], sum: 10, value: 0 })).values).toEqual({
      log: ["in", "saw in 110"],
      sum: 113,
      value: 2,
    });
  });

  test("hands back a reducer's writes from the last Overwrite, also across a pause", async () => {
    const child = chain({
      x: logs,
      reset: () => ({ log: new Overwrite(["new"]), value: 1 }),
      y: logs,
      z: logs,
    }).compile({ interruptBefore: ["z"] });
    const graph = single(child).compile(saved());
    await graph.invoke({ log: ["old"] }, thread);
    expect((await graph.invoke(null, thread)).values).toEqual({ log: ["new", "y", "z"], value: 1 });
  });

  test("keeps to its input and output, and needs its required keys", async () => {
    const child = loose(
      { ...basic, own: lastValue().default(1) },
      { input: { value: lastValue() }, output: { log: list() } },
    )
      .addNode("x", (s: any) => ({ log: [`${s.value}${s.own}${s.log.length}`], value: "private" }))
      .addEdge(START, "x");
    const graph = single(child.compile()).compile();
    expect((await graph.invoke({ value: "v", log: ["in"] })).values).toEqual({ value: "v", log: ["in", "v10"] });
    await failure(graph.invoke({}), "INVALID_INPUT", "subgraph 'a' lacks 'value'");
  });

  test("takes a Send's payload", async () => {
    const child = single((s: any) => ({ log: [`${s.value}${interrupt(s.value)}`] })).compile();
    const graph = loose()
      .addNode("sub", child)
      .addConditionalEdges(START, () => ["x", "y"].map((value) => new Send("sub", { value })))
      .compile(saved());
    const { interrupts } = await graph.invoke({}, thread);
    await graph.invoke(resume({ [interrupts[1].id]: 2 }), thread);
    expect((await graph.invoke(resume(1), thread)).values.log).toEqual(["x1", "y2"]);
  });

  test.each([
    ["inherit", [1, 1]],
    ["thread", [1, 2]],
    ["none", [1, 1]],
  ])("with checkpointer %s counts %j", async (checkpointer, counts) => {
    const child = single(
      (s: any) => ({ own: s.own + 1, log: [s.own + 1] }),
      {},
      { ...basic, own: lastValue().default(0) },
    );
    const graph = single(child.compile({ checkpointer })).compile(saved());
    await graph.invoke({}, thread);
    expect((await graph.invoke({}, thread)).values.log).toEqual(counts);
    expect((await graph.invoke({}, { threadId: "other" })).values.log).toEqual([1]);
  });

  test("that stores nothing takes any value, and cannot pause", async () => {
    const state = { ...basic, own: lastValue().optional() };
    await single(single(() => ({ own: noop }), {}, state).compile({ checkpointer: "none" }))
      .compile(saved())
      .invoke({}, thread);
    const graph = single(single(() => interrupt("?")).compile({ checkpointer: "none" })).compile(saved());
    await failure(graph.invoke({}, thread), "MISSING_CHECKPOINTER");
  });

  test("that remembers takes turns", async () => {
    const state = { ...basic, own: list() };
    const count = (s: any) => sleep().then(() => ({ own: [1], log: [s.own.length] }));
    const graph = loose()
      .addNode("sub", single(count, {}, state).compile({ checkpointer: "thread" }))
      .addConditionalEdges(START, () => [new Send("sub", {}), new Send("sub", {})])
      .compile(saved());
    expect((await graph.invoke({}, thread)).values.log).toEqual([0, 1]);
  });
});

describe.each(kinds)("a graph %s", (kind, nest) => {
  test("resumes where it paused, at any depth", async () => {
    const before = vi.fn(logs);
    const inner = chain({ before, ask: () => ({ log: [interrupt("?"), interrupt("again?")] }) }).compile();
    const graph = chain({ outer: nest(chain({ middle: nest(inner) }).compile()) }).compile(saved());
    expect(await graph.invoke({}, thread)).toMatchObject({
      next: ["outer"],
      interrupts: [{ node: "ask", path: ["outer", "middle"] }],
    });
    await graph.invoke(resume("1"), thread);
    expect((await graph.invoke(resume("2"), thread)).values.log).toEqual(["before", "1", "2"]);
    expect(before).toHaveBeenCalledOnce();
  });

  test("wraps an error once, and carries on where it failed", async () => {
    const [cause, before] = [new Error("boom"), vi.fn(logs)];
    const inner = chain({ before, bad: vi.fn(logs).mockRejectedValueOnce(cause) }).compile();
    const graph = chain({ outer: nest(chain({ middle: nest(inner) }).compile()) }).compile(saved());
    expect(await failure(graph.invoke({}, thread), "NODE_FAILED")).toMatchObject({
      node: "bad",
      path: ["outer", "middle"],
      cause,
    });
    expect((await graph.invoke(null, thread)).values.log).toEqual(["before", "bad"]);
    expect(before).toHaveBeenCalledOnce();
  });

  test("gets the context, unless only the async context could have lent it", async () => {
    const graph = single(nest(single((_: any, { context }: any) => ({ value: context })).compile())).compile();
    expect((await graph.invoke({}, { context: "c" })).values.value).toBe(
      kind === "invoked by a node" ? undefined : "c",
    );
  });

  test("applies every Command.PARENT of a step, after its own writes", async () => {
    const child = chain({
      first: () => ({ log: ["first"], value: "own" }),
      p: toParent({ goto: "x", update: { log: ["p"], value: "commanded" } }),
      never: logs,
    })
      .addNode("q", toParent({ goto: "y", update: { log: ["q"] } }))
      .addEdge("first", "q");
    const builder = single(nest(child.compile()), { ends: ["x", "y"] }).addNodes({ x: logs, y: logs });
    const expected = { log: ["in", "first", "p", "q", "x", "y"], value: "commanded" };
    expect((await builder.compile().invoke({ log: ["in"] })).values).toEqual(expected);
    expect((await builder.compile(saved()).invoke({ log: ["in"] }, thread)).values).toEqual(expected);
  });

  test("keeps a Command.PARENT while a sibling is paused", async () => {
    const child = parallel({ p: toParent({ goto: "x" }), ask: () => ({ log: [interrupt("?")] }) }).compile();
    const graph = single(nest(child), { ends: ["x"] })
      .addNode("x", logs)
      .compile(saved());
    await graph.invoke({}, thread);
    expect((await graph.invoke(resume("yes"), thread)).values.log).toEqual(["yes", "x"]);
  });

  test("has its Command.PARENT checked against the parent", async () => {
    const run = (fields: object) =>
      single(nest(single(toParent(fields)).compile()))
        .compile()
        .invoke({});
    await failure(run({ goto: "nope" }), "INVALID_ROUTE", "Command.PARENT", "'nope'");
    await failure(run({ update: { nope: 1 } }), "INVALID_UPDATE", "Command.PARENT", "'nope'");
  });
});

describe("graphs that one node invokes at once", () => {
  const asker = (label: string) => single((s: any) => ({ log: [label, s.value, interrupt("same")] })).compile();

  test.each([
    [
      "one graph on two inputs",
      [
        [asker("g"), "1"],
        [undefined, "2"],
      ],
    ],
    [
      "two graphs from one factory on one input",
      [
        [asker("g"), "1"],
        [asker("h"), "1"],
      ],
    ],
  ] as [string, any[][]][])("never get each other's results: %s", async (_, calls) => {
    let flip = false;
    const a = async () => {
      flip = !flip;
      const start = ([graph = calls[0]![0], value]: any[], index: number) =>
        sleep(+flip === index ? 0 : 5).then(() => graph.invoke({ value }));
      return { value: (await Promise.all(calls.map(start))).map(({ values }: any) => values.log.slice(0, 2).join("")) };
    };
    const graph = single(a).compile(saved());
    let run = await graph.invoke({}, thread);
    while (run.status === "paused") run = await graph.invoke(resume({ [run.interrupts[0].id]: true }), thread);
    expect(run.values.value).toEqual(calls[1]![0] ? ["g1", "h1"] : ["g1", "g2"]);
  });

  test("all show their questions, and one that has finished does not run again", async () => {
    const [work, asking] = [vi.fn(async () => sleep(5).then(() => ({ log: ["done"] }))), asker("g")];
    const working = single(work).compile();
    const a = async () => {
      const runs = await Promise.all([
        asking.invoke({ value: "x" }),
        asking.invoke({ value: "y" }),
        working.invoke({}),
      ]);
      return { log: runs.map(({ values }) => values.log.join("")) };
    };
    const graph = single(a).compile(saved());
    const { interrupts } = await graph.invoke({}, thread);
    expect((await graph.invoke(resume({ [interrupts[0].id]: 1, [interrupts[1].id]: 2 }), thread)).values.log).toEqual([
      "gx1",
      "gy2",
      "done",
    ]);
    expect(work).toHaveBeenCalledOnce();
  });

  test("hand over in the order of their calls, and the node's router still has its say", async () => {
    const child = single((s: any) => sleep(s.value).then(toParent({ update: { log: [s.value] } }))).compile();
    const graph = single(() => Promise.all([5, 0].map((value) => child.invoke({ value }))))
      .addNode("b", logs)
      .addConditionalEdges("a", () => "b");
    expect((await graph.compile().invoke({})).values.log).toEqual([5, 0, "b"]);
  });

  test("resume after a deploy, and when they are compiled within the node", async () => {
    const [options, before] = [saved(), vi.fn(logs)];
    const build = (ask: any) =>
      single(async () => (await chain({ before, ask }).compile().invoke({})).values).compile(options);
    const ask = () => ({ log: [interrupt("?")] });
    await build(ask).invoke({}, thread);
    expect((await build(ask).invoke(resume("yes"), thread)).values.log).toEqual(["before", "yes"]);
    expect(before).toHaveBeenCalledOnce();
  });

  test("one with a thread of its own is a run of its own", async () => {
    const inner = single(() => interrupt("?")).compile(saved());
    const graph = single(async () => ({ value: (await inner.invoke({}, { threadId: "own" })).status })).compile(
      saved(),
    );
    expect(await graph.invoke({}, thread)).toMatchObject({ status: "done", values: { value: "paused" } });
  });
});
