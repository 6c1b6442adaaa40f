import { type } from "arktype";
import {
  BaseChannel,
  Command,
  END,
  ephemeral,
  isLastStep,
  lastValue,
  lastValueAfterFinish,
  list,
  Overwrite,
  reducer,
  remainingSteps,
  START,
  StateGraph,
  topic,
  typed,
  untracked,
} from "stepgraph";
import * as v from "valibot";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { chain, collect, failure, logs, loose, noop, parallel, saved, single, thread } from "../helpers.js";

describe("writes", () => {
  test("two to a last value name the key and both nodes, and suggest a reducer", async () => {
    const graph = parallel({ a: () => ({ value: 1 }), b: () => ({ value: 2 }), c: logs }).compile();
    await failure(graph.invoke({}), "INVALID_CONCURRENT_GRAPH_UPDATE", "'value'", "from 'a', 'b'.", "reducer");
  });

  test("undefined empties an optional key, and is no write to any other", async () => {
    const state = {
      a: lastValue().optional(),
      b: z.string().optional(),
      c: lastValue(),
      d: z.string().default("d"),
      e: list(),
      f: typed<string>(),
    };
    const graph = single(
      () => Object.fromEntries(Object.keys(state).map((key) => [key, undefined])),
      {},
      state,
    ).compile();
    const { values } = await graph.invoke({ a: 1, b: "b", c: null, d: "x", e: [1], f: "f" });
    expect(values).toStrictEqual({ c: null, d: "x", e: [1], f: "f" });
  });

  test("input and a Command's update go through reducers, and an Overwrite around them", async () => {
    const state = {
      sum: reducer(
        (a: number, b: number) => a + b,
        () => 100,
      ),
    };
    const graph = single(
      () =>
        new Command({
          update: [
            ["sum", 1],
            ["sum", 2],
          ],
        }),
      {},
      state,
    ).compile();
    expect((await graph.invoke({ sum: 10 })).values.sum).toBe(113);
    expect((await graph.invoke({ sum: new Overwrite(0) })).values.sum).toBe(3);
  });

  test("an Overwrite of a list must be a list", async () => {
    const graph = single(() => ({ log: new Overwrite("abc") })).compile();
    await failure(graph.invoke({}), "INVALID_UPDATE", "Key 'log'", "It takes a list of items, not a string");
  });

  test("an Overwrite beats its siblings; two, or one on a last value, are errors", async () => {
    const reset = () => ({ log: new Overwrite(["new"]) });
    expect(
      (
        await parallel({ a: logs, b: reset, c: logs })
          .compile()
          .invoke({ log: ["old"] })
      ).values.log,
    ).toEqual(["new"]);
    await failure(parallel({ a: reset, b: reset }).compile().invoke({}), "INVALID_CONCURRENT_GRAPH_UPDATE", "'a', 'b'");
    await failure(
      single(() => ({ value: new Overwrite(1) }))
        .compile()
        .invoke({}),
      "INVALID_UPDATE",
      "no reducer",
    );
  });

  test.each([
    [{ lgo: [] }, "'lgo', which is not a state key. Did you mean 'log'?"],
    [{ log: "text" }, "list of items, not a string"],
    ["text", "a string, which is not an object of keys"],
    [new Map([["log", []]]), "Map, which is not an object of keys"],
    [new Command({ update: { nope: 1 } }), "'nope'"],
  ])("%o is refused", async (result, text) => {
    await failure(
      single(() => result)
        .compile()
        .invoke({}),
      "INVALID_UPDATE",
      "'a'",
      text,
    );
  });

  test("a reducer that throws is named", async () => {
    const state = {
      n: reducer(
        () => JSON.parse("{"),
        () => 0,
      ),
    };
    const error = await failure(
      single(() => ({ n: 1 }), {}, state)
        .compile()
        .invoke({}),
      "INVALID_UPDATE",
      "'n'",
      "'a'",
    );
    expect(error.cause).toBeInstanceOf(SyntaxError);
  });

  test("a reducer runs once per write, although a router reads its result", async () => {
    let calls = 0;
    const state = {
      n: reducer(
        (a: number, b: number) => a + b + 0 * ++calls,
        () => 0,
      ),
    };
    await single(() => ({ n: 1 }), {}, state)
      .addConditionalEdges("a", () => END)
      .compile()
      .invoke({});
    expect(calls).toBe(1);
  });
});

describe("schemas", () => {
  test.each([
    ["zod", z.number()],
    ["valibot", v.number()],
    ["arktype", type("number")],
  ])("%s parses input and updates", async (_, n) => {
    const graph = single((s: any) => ({ n: s.n === 2 ? "two" : s.n }), {}, { n }).compile();
    expect((await graph.invoke({ n: 1 })).values).toEqual({ n: 1 });
    await failure(graph.invoke({ n: "1" }), "INVALID_INPUT", "'n'");
    await failure(graph.invoke({ n: 2 }), "INVALID_UPDATE", "Node 'a'", "'n'");
    await failure(graph.invoke({}), "INVALID_INPUT", "lacks 'n'");
  });

  test("no value is parsed twice: not by input and state, a resume, a subgraph, or being written back", async () => {
    const state = {
      word: z.string().transform((text) => `${text}!`),
      box: z.object({ n: z.number().transform((n) => n + 1) }),
    };
    const child = single(
      (s: any, { interrupt }: any) => interrupt("?") && { word: "child", box: s.box },
      {},
      state,
    ).compile();
    const graph = loose(state, { input: { ...state } })
      .addNode("sub", child)
      .addEdge(START, "sub")
      .compile(saved());
    expect((await graph.invoke({ word: "in", box: { n: 0 } }, thread)).values).toEqual({ word: "in!", box: { n: 1 } });
    expect((await graph.invoke(new Command({ resume: true }), thread)).values).toEqual({
      word: "child!",
      box: { n: 1 },
    });
  });

  test("may be asynchronous", async () => {
    const n = z
      .number()
      .refine(async (value) => value < 5)
      .default(1);
    const graph = single((s: any) => ({ n: s.n + 1, other: undefined }), {}, { n, other: n }).compile();
    expect((await graph.invoke({})).values).toEqual({ n: 2, other: 1 });
    await failure(graph.invoke({ n: 4 }), "INVALID_UPDATE", "'n'");
  });

  test("a required key may come from an earlier turn, and a default fills only an empty channel", async () => {
    let made = 0;
    const state = { user: z.string(), id: lastValue<number>().default(() => ++made), turns: z.number().default(0) };
    const graph = single((s: any) => ({ turns: s.turns + 1 }), {}, state).compile(saved());
    await failure(graph.invoke({}, thread), "INVALID_INPUT", "'user'");
    expect(await graph.getState(thread)).toBeUndefined();
    await graph.invoke({ user: "u" }, thread);
    expect((await graph.invoke({}, thread)).values).toEqual({ user: "u", id: 1, turns: 2 });
  });

  test("input and output narrow what a caller passes and gets, and add their keys to the state", async () => {
    const graph = new StateGraph(
      { draft: lastValue<string>() },
      { input: { q: z.string() }, output: { a: z.string() } },
    )
      .addSequence({ one: (s) => ({ draft: s.q }), two: (s) => ({ a: `${s.draft}.` }) })
      .addEdge(START, "one")
      .compile();
    expect((await graph.invoke({ q: "x" })).values).toStrictEqual({ a: "x." });
    await failure(graph.invoke({ q: "x", draft: "y" } as any), "INVALID_INPUT", "'draft', which is not an input key");
  });

  test("the context is parsed, and never stored", async () => {
    const graph = loose(undefined, { context: z.object({ user: z.string().default("nobody"), key: z.string() }) })
      .addNode("a", (_: any, { context }: any) => ({ value: context.user }))
      .addEdge(START, "a")
      .compile(saved());
    expect((await graph.invoke({}, { ...thread, context: { key: "secret" } })).values.value).toBe("nobody");
    expect(JSON.stringify(await collect(graph.getStateHistory(thread)))).not.toContain("secret");
    await failure(graph.invoke({}, thread), "INVALID_CONTEXT", "lack the graph's context");
  });

  test("needs is checked by the run", async () => {
    await failure(
      single(noop, { needs: ["value"] })
        .compile()
        .invoke({}),
      "EMPTY_CHANNEL",
      "Node 'a' needs 'value'",
    );
  });
});

describe("frozen state", () => {
  test("the caller's objects are copied, and parts that are in the state already are shared", async () => {
    const input = { value: { items: [{ n: 1 }] } };
    let read: any;
    const graph = single((s: any) => {
      read = s.value;
      return { value: { ...s.value, more: true } };
    }).compile();
    const { values } = await graph.invoke(input);
    expect([
      Object.isFrozen(input.value),
      Object.isFrozen(input.value.items[0]),
      Object.isFrozen(read.items[0]),
    ]).toEqual([false, false, true]);
    expect(values.value.items).toBe(read.items);
  });

  test("an object that its owner froze at the top only is still copied", async () => {
    const inner = { n: 1 };
    const { values } = await single(noop)
      .compile()
      .invoke({ value: Object.freeze({ inner }) });
    inner.n = 2;
    expect(values.value.inner.n).toBe(1);
  });

  test("a node or a reducer that mutates what it read throws", async () => {
    for (const mutate of [
      (s: any) => s.log.push("x"),
      (s: any) => Object.assign(s, { value: 1 }),
      (s: any) => s.value.deep.n++,
    ]) {
      const error = await failure(
        single(mutate)
          .compile()
          .invoke({ value: { deep: { n: 1 } } }),
        "NODE_FAILED",
      );
      expect(error.cause).toBeInstanceOf(TypeError);
    }
    const state = {
      all: reducer(
        (all: number[], n: number) => (all.push(n) ? all : all),
        () => [],
      ),
    };
    await failure(single(noop, {}, state).compile().invoke({ all: 1 }), "INVALID_UPDATE", "'all'");
  });

  test("cycles and shared parts survive the copy, and endless nesting is refused", async () => {
    const ring: any = { shared: [] };
    Object.assign(ring, { self: ring, again: ring.shared });
    const graph = single(noop).compile();
    const { value } = (await graph.invoke({ value: ring })).values;
    expect([value.self === value, value.again === value.shared]).toEqual([true, true]);
    const deep = Array.from({ length: 50_000 }).reduce((inner) => [inner], []);
    await failure(graph.invoke({ value: deep }), "INVALID_INPUT", "'value'", "1000 levels");
  });

  test("other objects are shared, but no later change reaches a checkpoint", async () => {
    const seen = new Map([["a", 1]]);
    const graph = single(noop).compile(saved());
    expect((await graph.invoke({ value: { seen } }, thread)).values.value.seen).toBe(seen);
    seen.set("b", 2);
    (await graph.getState(thread)).values.value.seen.set("c", 3);
    expect((await graph.getState(thread)).values.value.seen).toEqual(new Map([["a", 1]]));
  });

  test("a Map that is changed in place and written back is stored again", async () => {
    const graph = single((s: any) => ({ value: { seen: s.value.seen.set("b", 2) } })).compile(saved());
    await graph.invoke({ value: { seen: new Map() } }, thread);
    const history = await collect<any>(graph.getStateHistory(thread));
    expect(history.map(({ values }) => values.value.seen.size)).toEqual([1, 0]);
  });
});

describe("kinds of channel", () => {
  test("ephemeral values and topics last one step, also across a pause", async () => {
    const state = { log: list(), flash: ephemeral(), news: topic() };
    const look = (s: any) => ({ log: [[s.flash, s.news]] });
    const graph = chain({ a: () => ({ flash: 1, news: ["x"] }), b: look, c: look }, state).compile({
      ...saved(),
      interruptBefore: ["b"],
    });
    await graph.invoke({}, thread);
    expect((await graph.invoke(null, thread)).values.log).toEqual([
      [1, ["x"]],
      [undefined, []],
    ]);
  });

  test("a value after finish shows to a deferred node, for one step", async () => {
    const state = { log: list(), late: lastValueAfterFinish() };
    const look = (s: any, { node }: any) => ({ log: [`${node}:${s.late}`] });
    const graph = chain({ a: () => ({ late: 1 }), b: look }, state)
      .addNode("last", look, { defer: true })
      .addNode("after", look)
      .addEdge("a", "last")
      .addEdge("last", "after")
      .compile(saved());
    expect((await graph.invoke({}, thread)).values.log).toEqual(["b:undefined", "last:1", "after:undefined"]);
  });

  test("an untracked value is neither frozen nor stored", async () => {
    const client = { call: noop };
    const graph = single(() => ({ client }), {}, { client: untracked() }).compile(saved());
    expect((await graph.invoke({}, thread)).values.client).toBe(client);
    expect([Object.isFrozen(client), (await graph.getState(thread)).values]).toEqual([false, {}]);
  });

  test("managed values count down, and cannot be written", async () => {
    const state = { log: list(), left: remainingSteps(), last: isLastStep() };
    const graph = single(
      (s: any) => new Command({ update: { log: [s.left] }, goto: s.last ? END : "a" }),
      {},
      state,
    ).compile();
    expect((await graph.invoke({}, { recursionLimit: 3 })).values).toStrictEqual({ log: [3, 2, 1] });
    await failure(
      single(() => ({ left: 1 }), {}, state)
        .compile()
        .invoke({}),
      "INVALID_UPDATE",
      "managed by the run",
    );
  });

  test("a channel prepares each write once, and again when a cache repeats it", async () => {
    let ids = 0;
    const items = Object.assign(list<string>(), {
      prepare: (write: readonly string[]) => write.map((item) => item + ++ids),
    });
    const graph = parallel({ b: noop }, { items })
      .addNode("a", single(() => ({ items: ["sub"] }), {}, { items }).compile())
      .addNode("c", () => ({ items: ["c"] }), { cache: { key: () => "" } })
      .addEdge(START, "a")
      .addEdge("a", "c")
      .addConditionalEdges("a", () => END)
      .compile();
    expect((await graph.invoke({ items: ["in"] })).values.items).toEqual(["in1", "sub2", "c3"]);
    expect((await graph.invoke({})).values.items).toEqual(["sub4", "c5"]);
  });

  test("a channel of the user's own works across routers, steps and turns, even one that changes in place", async () => {
    class Recent extends BaseChannel<string, string, string[]> {
      items: string[] = [];
      update(writes: readonly string[]) {
        this.items.push(...writes);
        return writes.length > 0;
      }
      get = () => this.items.join("");
      checkpoint = () => this.items;
      fromCheckpoint = (items: string[] = []) => Object.assign(new Recent(), { items });
    }
    const graph = parallel({ a: () => ({ text: "a" }), b: () => ({ text: "b" }) }, { text: new Recent() })
      .addConditionalEdges("a", () => END)
      .compile(saved());
    await graph.invoke({ text: "1" }, thread);
    expect((await graph.invoke({ text: "2" }, thread)).values.text).toBe("1ab2ab");
    const child = single((s: any) => ({ text: `(${s.text})` }), {}, { text: new Recent() }).compile();
    expect((await single(child, {}, { text: new Recent() }).compile().invoke({ text: "xy" })).values.text).toBe(
      "xy(xy)",
    );
  });
});
