import { type } from "arktype";
import {
  Command,
  interrupt,
  lastValue,
  list,
  Overwrite,
  reducer,
  Send,
  START,
  StateGraph,
  topic,
  typed,
} from "stepgraph";
import * as v from "valibot";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { chain, collect, failure, loose, noop, parallel, thread } from "../helpers.js";
import { onEachBackend } from "./backends.js";

const yes = new Command({ resume: "yes" });
const wait = () => void interrupt("Go on?");
const state = { price: lastValue<number>().default(0), log: list<unknown>() };
const quote = () => ({ price: 120 });
const report = ({ price }: any) => ({ log: [price] });
const confirm = (s: any) => wait() ?? report(s);
const toCents = { version: 1, state: (s: any) => ({ ...s, price: s.price * 100 }) };

onEachBackend((open) => {
  /** Runs the graph as it was, and gives it as it is now. */
  async function upgrade(build: (isNew: boolean) => any, migrate: object[], input: object = {}) {
    await build(false).compile({ checkpointer: open() }).invoke(input, thread);
    return build(true).compile({ checkpointer: open(), migrate });
  }
  const finish = async (graph: any) => (await graph.invoke(yes, thread)).values;

  describe("a finished write of an unfinished step", () => {
    const sum = reducer(
      (a: number, b: number) => a + b,
      () => 0,
    );
    const scale = (items: number[]) => items.map((n) => n * 100);

    test.each([
      ["a last value", lastValue(), 5, 120, (n: number) => n * 100, 12_000],
      ["a sum", sum, 5, 120, (n: number) => n * 100, 12_500],
      ["a list", list(), [5], [120], scale, [500, 12_000]],
      ["an empty list", list(), [], [120], scale, [12_000]],
      ["an Overwrite", list(), [5], new Overwrite([120]), scale, [12_000]],
      ["a list that gets a head", list(), [5], [120], (items: number[]) => [0, ...items], [0, 5, 120]],
      [
        "a Map that is changed in place",
        lastValue(),
        new Map([[1, 5]]),
        new Map([[1, 120]]),
        (map: any) => map.set(1, map.get(1) * 100),
        new Map([[1, 12_000]]),
      ],
    ])("to %s is converted, once", async (_, channel, input, write, convert, expected) => {
      const build = () =>
        parallel(
          { quote: () => ({ value: write }), twice: () => wait() ?? void interrupt("Sure?") },
          { value: channel },
        );
      const step = { version: 1, state: (s: any) => ({ value: convert(s.value) }) };
      const graph = await upgrade(build, [step], { value: input });
      expect((await graph.getState(thread)).values.value).toEqual(expected);
      await finish(graph);
      expect((await finish(graph)).value).toEqual(expected);
    });

    test("to a topic is converted", async () => {
      const keys = { ...state, prices: topic() };
      const build = () =>
        parallel({ quote: () => ({ prices: [120] }), wait }, keys)
          .addNode("report", ({ prices }: any) => ({ log: prices }))
          .addEdge("wait", "report");
      const graph = await upgrade(build, [
        { version: 1, state: (s: any) => ({ ...s, prices: scale(s.prices ?? []) }) },
      ]);
      expect((await finish(graph)).log).toEqual([12_000]);
    });

    test("follows its key through several steps", async () => {
      const build = (isNew: boolean) => parallel({ quote, wait }, isNew ? { cost: lastValue() } : state);
      const steps = [
        { version: 1, renameKeys: { price: "dollars" } },
        { version: 2, state: ({ dollars }: any) => ({ cost: { cents: dollars * 100 } }) },
      ];
      expect(await finish(await upgrade(build, steps))).toEqual({ cost: { cents: 12_000 } });
    });

    test("is not mistaken for one to a key that gets a fresh value", async () => {
      const keys = { ...state, id: lastValue().optional() };
      const build = () => parallel({ quote, note: () => ({ log: ["note"] }), wait }, keys);
      const graph = await upgrade(build, [{ version: 1, state: (s: any) => ({ ...s, id: crypto.randomUUID() }) }]);
      expect(await finish(graph)).toEqual({ price: 120, log: ["note"], id: expect.any(String) });
    });

    test("is refused where the state function cannot tell, until the step has an update function", async () => {
      const keys = { ...state, count: lastValue().default(1), total: lastValue().optional() };
      const build = () => parallel({ quote, count: () => ({ count: 3 }), wait }, keys);
      const step = { version: 1, state: (s: any) => ({ ...s, total: s.price * s.count }) };
      await failure(finish(await upgrade(build, [step])), "MIGRATION_NEEDED", "update");
      const update = (update: any, node: string) => (node === "quote" ? { ...update, total: 360 } : update);
      expect((await finish(build().compile({ checkpointer: open(), migrate: [{ ...step, update }] }))).total).toBe(360);
    });

    test("goes to the update function whole, in its own step only", async () => {
      const keys = { ...state, count: lastValue().default(1), total: lastValue().optional() };
      const build = () => parallel({ quote: () => ({ price: 120, count: 3 }), wait }, keys);
      const update = (update: any) => ({ ...update, total: update.price * update.count });
      const graph = await upgrade(build, [toCents, { version: 2, state: (s: any) => s, update }]);
      expect(await finish(graph)).toMatchObject({ price: 12_000, total: 36_000 });
    });

    test("is converted when new input follows a failure", async () => {
      const build = (isNew: boolean) =>
        parallel(isNew ? { quote: noop } : { quote, fail: () => Promise.reject("down") }, state);
      await failure(build(false).compile({ checkpointer: open() }).invoke({}, thread), "NODE_FAILED");
      const graph = build(true).compile({ checkpointer: open(), migrate: [toCents] });
      expect((await graph.invoke({}, thread)).values.price).toBe(12_000);
    });
  });

  describe("a Send", () => {
    const sending =
      (toPayload: (s: any) => object, options?: object, node: any = confirm) =>
      () =>
        loose(state)
          .addNode("pay", node, options)
          .addConditionalEdges(START, (s: any) => new Send("pay", toPayload(s) as any));

    test.each([
      ["the state", (s: any) => ({ ...s, to: "ann" }), 500],
      ["a value of its own for a key", () => ({ price: 120 }), 12_000],
    ])("that carries %s is converted", async (_, toPayload, price) => {
      expect((await finish(await upgrade(sending(toPayload), [toCents], { price: 5 }))).log).toEqual([price]);
    });

    test("that a finished sibling has asked for is converted, as is one to a deferred node", async () => {
      const go = (node: string) => () => new Command({ goto: new Send(node, { price: 120 }) });
      const build = () =>
        loose(state)
          .addNode("first", go("last"), { ends: ["last"] })
          .addNode("second", go("pay"), { ends: ["pay"] })
          .addNodes({ wait, pay: report })
          .addNode("last", report, { defer: true })
          .addEdge(START, "first")
          .addEdge("first", "second")
          .addEdge("first", "wait");
      expect((await finish(await upgrade(build, [toCents]))).log).toEqual([12_000, 12_000]);
    });

    test.each([5, 0])("with a payload of its own needs a payload function (state: %i)", async (price) => {
      const build = sending(() => ({ price: 120 }), { input: typed() });
      const graph = await upgrade(build, [toCents], { price });
      await failure(finish(graph), "MIGRATION_NEEDED", "'pay'", "payload");
      const migrate = [{ ...toCents, payload: (payload: any) => ({ price: payload.price * 100 }) }];
      expect((await finish(build().compile({ checkpointer: open(), migrate }))).log).toEqual([12_000]);
    });

    test("that carries an item of a changed list beside the state needs one too, for that item only", async () => {
      const keys = { ...state, prices: lastValue() };
      const build = () =>
        loose(keys)
          .addNode("pay", ({ price, item, to }: any) => wait() ?? { log: [price, item, to] })
          .addConditionalEdges(START, (s: any) => new Send("pay", { ...s, item: s.prices[0], to: "ann" }));
      const step = {
        version: 1,
        state: (s: any) => ({ ...toCents.state(s), prices: s.prices.map((n: number) => n * 100) }),
      };
      await failure(finish(await upgrade(build, [step], { price: 5, prices: [7] })), "MIGRATION_NEEDED", "payload");
      const migrate = [{ ...step, payload: (rest: any) => ({ ...rest, item: rest.item * 100 }) }];
      expect((await finish(build().compile({ checkpointer: open(), migrate }))).log).toEqual([500, 700, "ann"]);
    });

    test.each([
      ["a key that the step leaves alone", (s: any) => ({ ...s, price: s.prices[0] })],
      ["a part of a field", (s: any) => ({ ...s, order: { price: s.prices[0] } })],
    ])("that carries such an item in %s needs one", async (_, toPayload) => {
      const build = () =>
        loose({ ...state, prices: lastValue(), count: lastValue().default(7) })
          .addNode("pay", ({ price, order }: any) => wait() ?? { log: [order?.price ?? price] })
          .addConditionalEdges(START, (s: any) => new Send("pay", toPayload(s)));
      const step = { version: 1, state: (s: any) => ({ ...s, prices: s.prices.map((n: number) => n * 100) }) };
      await failure(finish(await upgrade(build, [step], { prices: [7] })), "MIGRATION_NEEDED", "payload");
      const payload = ({ price, order }: any) =>
        order ? { order: { price: order.price * 100 } } : { price: price * 100 };
      const migrate = [{ ...step, payload }];
      expect((await finish(build().compile({ checkpointer: open(), migrate }))).log).toEqual([700]);
    });

    test("that has not started follows its subgraph's own renames", async () => {
      const build = (isNew: boolean) => {
        const key = isNew ? "fee" : "extra";
        const migrate = isNew ? [{ version: 1, renameKeys: { extra: "fee" } }] : [];
        const child = chain({ read: (s: any) => ({ log: [s[key]] }) }, { ...state, [key]: lastValue().optional() });
        return parallel({ send: noop, wait }, state)
          .addNode("child", child.compile({ migrate }))
          .addConditionalEdges("send", () => new Send("child", { [key]: 3 }));
      };
      expect((await finish(await upgrade(build, []))).log).toEqual([3]);
    });

    test("needs none for a step that only adds a key, or to show the history", async () => {
      const build = sending(() => ({ price: 120 }), { input: typed() });
      const adding = { version: 1, state: (s: any) => ({ ...s, currency: "USD" }) };
      expect((await finish(await upgrade(build, [adding], { price: 5 }))).log).toEqual([120]);
      const graph = build().compile({ checkpointer: open(), migrate: [adding, { ...toCents, version: 2 }] });
      const history = await collect<any>(graph.getStateHistory(thread));
      expect(history.map(({ values }) => values.price)).toEqual([500, 500, 500]);
    });

    test("that has finished is still known to an edit", async () => {
      const paid: number[] = [];
      const keys = { ...state, prices: lastValue() };
      const build = () =>
        parallel({ wait }, keys)
          .addNode("pay", ({ price }: any) => void paid.push(price), { input: typed() })
          .addConditionalEdges(START, (s: any) => s.prices.map((price: number) => new Send("pay", { price })));
      const step = {
        version: 1,
        state: (s: any) => ({ prices: s.prices.map((n: number) => n * 100) }),
        payload: ({ price }: any) => ({ price: price * 100 }),
      };
      const graph = await upgrade(build, [step], { prices: [1] });
      await graph.updateState(thread, { prices: [100, 200] });
      await finish(graph);
      expect(paid).toEqual([1, 200]);
    });
  });

  describe("a subgraph", () => {
    const inner = {
      "took the value": () => chain({ confirm }, state),
      "wrote it in a finished step": () => chain({ quote, confirm }, state),
      "wrote it beside a question": () =>
        parallel({ quote, wait }, state).addNode("report", report).addEdge("wait", "report"),
    };

    describe.each(Object.entries(inner))("that %s", (name, build) => {
      test.each([
        ["its parent's", [], []],
        ["its own and its parent's", [], [toCents]],
        ["everybody's", [toCents], [toCents]],
        ["its own and the outermost", [{ version: 1, state: (s: any) => s }], [toCents]],
      ])("is converted once, by %s migration", async (_, ofMiddle, ofInner) => {
        const outer = (isNew: boolean) => {
          const sub = build().compile({ migrate: isNew ? ofInner : [] });
          return chain({ middle: chain({ sub }, state).compile({ migrate: isNew ? ofMiddle : [] }) }, state);
        };
        const graph = await upgrade(outer, [toCents], { price: name === "took the value" ? 120 : 0 });
        expect(await finish(graph)).toEqual({ price: 12_000, log: [12_000] });
      });
    });

    test("has its shared keys renamed by its parent, and its own keys and nodes by itself", async () => {
      const build = (isNew: boolean) => {
        const [shared, own, node] = isNew ? ["cost", "fee", "check"] : ["price", "extra", "confirm"];
        const keys = { [shared]: lastValue().optional(), log: list() };
        const nodes = {
          quote: () => ({ [shared]: 120, [own]: 3, log: [1] }),
          [node]: (s: any) => wait() ?? { log: [s[shared], s[own]] },
        };
        const migrate = isNew ? [{ version: 1, renameKeys: { extra: "fee" }, renameNodes: { confirm: "check" } }] : [];
        const child = chain(nodes, { ...keys, [own]: lastValue().optional() }).compile({ migrate });
        return chain({ [isNew ? "billing" : "child"]: child }, keys);
      };
      const graph = await upgrade(build, [
        { version: 1, renameKeys: { price: "cost" }, renameNodes: { child: "billing" } },
      ]);
      expect((await graph.getState({ ...thread, path: ["billing"] })).values).toEqual({ cost: 120, fee: 3, log: [1] });
      expect(await finish(graph)).toEqual({ cost: 120, log: [1, 120, 3] });
    });

    test("keeps a key that it neither takes nor gives, though its parent has one of that name", async () => {
      const passed = { log: state.log };
      const keys = { ...state, price: lastValue().default(3) };
      const child = new StateGraph(keys, { input: passed, output: passed }).addNode("confirm", confirm);
      const build = () => chain({ child: child.addEdge(START, "confirm").compile() }, state);
      expect(await finish(await upgrade(build, [toCents], { price: 1 }))).toEqual({ price: 100, log: [3] });
    });

    test("hands back the items that it added, converted", async () => {
      const build = () =>
        chain(
          { child: chain({ add: () => ({ log: [2] }), more: () => ({ log: [3] }), wait }, state).compile() },
          state,
        );
      const step = { version: 1, state: (s: any) => ({ ...s, log: s.log.map((n: number) => ({ n })) }) };
      expect((await finish(await upgrade(build, [step], { log: [1] }))).log).toEqual([{ n: 1 }, { n: 2 }, { n: 3 }]);
    });

    test.each(["node", "invoked"])("hands over a converted Command (%s)", async (kind) => {
      const handOver = () => new Command({ graph: Command.PARENT, update: { price: 120 } });
      const child = parallel({ handOver, wait }, { log: list() }).compile({ checkpointer: "inherit" });
      const build = () => chain({ child: kind === "node" ? child : () => child.invoke({}) }, state);
      expect((await finish(await upgrade(build, [toCents]))).price).toBe(12_000);
    });

    test("that a node invokes is converted by its own migration", async () => {
      const build = (isNew: boolean) => {
        const child = chain({ quote, confirm }, state).compile({
          checkpointer: "inherit",
          migrate: isNew ? [toCents] : [],
        });
        return chain({ call: async () => (await child.invoke({})).values }, state);
      };
      expect(await finish(await upgrade(build, [toCents]))).toEqual({ price: 12_000, log: [12_000] });
    });

    test.each([
      ["own", [toCents], { log: state.log }],
      ["parent's", [], state],
    ])("keeps its memory under a new name, converted by its %s migration", async (_, own, outerKeys) => {
      const add = ({ price }: any) => ({ price: price + 1, log: [price + 1] });
      const build = (isNew: boolean) => {
        const child = loose(state, { input: { log: state.log } })
          .addNode("add", add)
          .addEdge(START, "add");
        return chain(
          { [isNew ? "new" : "old"]: child.compile({ checkpointer: "thread", migrate: isNew ? own : [] }) },
          outerKeys,
        );
      };
      const graph = await upgrade(build, [
        { ...(own.length === 0 && toCents), version: 1, renameNodes: { old: "new" } },
      ]);
      await graph.invoke({}, thread);
      expect((await graph.invoke({}, thread)).values.log).toEqual([1, 101, 102]);
    });
  });

  test("a migration that throws, and older code, leave the thread as it is", async () => {
    const build = () => chain({ quote, confirm, wait }, state);
    const broken = await upgrade(build, [{ version: 1, state: () => JSON.parse("{") }]);
    await failure(finish(broken), "MIGRATION_NEEDED", "version 1");
    expect((await finish(build().compile({ checkpointer: open(), migrate: [toCents] }))).log).toEqual([12_000]);
    await failure(finish(build().compile({ checkpointer: open() })), "MIGRATION_NEEDED", "newer code");
  });

  test.each([
    ["renameKeys", { renameKeys: { name: "custmer" } }],
    ["state", { state: ({ name }: any) => ({ custmer: name }) }],
  ])("a misspelt key in %s is refused, but one that has been removed is not", async (_, step) => {
    const build = (key: string) => chain({ confirm }, { ...state, [key]: lastValue().optional() });
    const migrate = [{ version: 1, ...step }];
    const graph = await upgrade((isNew) => build(isNew ? "customer" : "name"), migrate, { name: "ann" });
    await failure(finish(graph), "MIGRATION_NEEDED", "'custmer'", "'customer'");
    expect((await finish(build("note").compile({ checkpointer: open(), migrate }))).log).toEqual([0]);
  });

  test("a step carries a half-filled join over to one that has gained a source", async () => {
    const build = (isNew: boolean) =>
      parallel({ a: noop, first: noop }, state)
        .addNodes({ wait, c: quote, report })
        .addEdge("first", "wait")
        .addEdge("wait", "c")
        .addEdge(isNew ? ["a", "wait", "c"] : ["a", "wait"], "report");
    await failure(finish(await upgrade(build, [])), "MIGRATION_NEEDED", "join");
    const graph = build(true).compile({ checkpointer: open(), migrate: [{ version: 1 }] });
    expect((await finish(graph)).log).toEqual([120]);
  });

  test("a fork from before a migration is converted as well", async () => {
    const graph = await upgrade(() => chain({ quote, confirm }, state), [toCents]);
    const { checkpointId } = await graph.getState(thread);
    await finish(graph);
    expect((await graph.invoke(yes, { ...thread, checkpointId })).values.log).toEqual([12_000]);
  });

  describe("a stored value that no longer fits", () => {
    const keysWith = (price: unknown) => ({ price, log: list() });
    const changed = (isNew: boolean) => keysWith((isNew ? z.string() : z.number()).optional());
    const refuses = (work: Promise<unknown>) => failure(work, "MIGRATION_NEEDED", "'price'", "migrate");

    test.each([
      ["zod", z.number(), z.string(), 5],
      ["valibot", v.number(), v.string(), 5],
      ["arktype", type("number"), type("string"), 5],
      ["a new schema", lastValue(), z.date(), "2020"],
      ["a list", lastValue(), list(), "abc"],
      ["a coerced number", z.string(), z.coerce.number(), "5"],
      ["a coerced date", z.string(), z.coerce.date(), "2020-01-01"],
      ["a caught number", z.string(), z.number().catch(0), "5"],
      ["a caught enum", z.enum(["a", "b"]), z.enum(["a"]).catch("a"), "b"],
      ["a Map", z.map(z.string(), z.number()), z.map(z.string(), z.string()), new Map([["a", 1]])],
      ["a bigint", z.date(), z.bigint(), new Date(0)],
      ["the end of a pipe", z.string(), z.preprocess(Number, z.number()), "5"],
      [
        "a field beside a transform",
        lastValue(),
        z.array(z.object({ n: z.string(), size: z.string().transform(Number) })).nullable(),
        [{ n: 1, size: 2 }],
      ],
      [
        "a field beside a transform in Valibot",
        lastValue(),
        v.object({ n: v.string(), size: v.pipe(v.string(), v.transform(Number)) }),
        { n: 1, size: 2 },
      ],
      ["a new field", z.object({ n: z.number() }), z.object({ n: z.number(), unit: z.string() }), { n: 5 }],
      [
        "a new field with a default",
        z.array(z.object({})),
        z.array(z.object({ unit: z.string().default("USD") })),
        [{}],
      ],
    ])("is refused: %s", async (_, before, after, price) => {
      const graph = await upgrade((isNew) => chain({ confirm }, keysWith(isNew ? after : before)), [], { price });
      await refuses(finish(graph));
      await refuses(graph.invoke({}, { ...thread, discardPause: true }));
      expect((await graph.getState(thread)).values.price).toEqual(price);
    });

    test.each([
      ["a transform", z.string().transform(Number), "5"],
      ["a default that the schema would refuse", lastValue(z.string().min(1)).default(""), undefined],
    ])("is not suspected for %s", async (_, schema, price) => {
      const build = (isNew: boolean) =>
        chain({ confirm }, { ...keysWith(schema), ...(isNew && { more: z.string().optional() }) });
      expect((await finish(await upgrade(build, [], { price }))).log).toEqual([price ? 5 : ""]);
    });

    const size = z.string().transform(Number);
    const valibotSize = v.pipe(v.string(), v.transform(Number));
    const tree: any = z.object({ size, children: z.lazy(() => z.array(tree)) });

    test.each([
      ["fields that transform", z.object({ a: size, b: size.optional(), c: size.nullable() }), { a: "5", c: null }],
      [
        "the same in Valibot",
        v.object({ a: valibotSize, b: v.nullish(valibotSize), c: v.exactOptional(v.string()) }),
        { a: "5" },
      ],
      ["an object that is transformed", z.object({ a: z.string() }).transform(({ a }) => a), { a: "5" }],
      ["one in Valibot", v.pipe(v.object({ a: v.string() }), v.transform(Object.keys)), { a: "5" }],
      ["a union", z.union([z.boolean(), size]), "5"],
      ["a Map that transforms", z.map(z.string(), size), new Map([["a", "5"]])],
      ["a recursive schema", tree, { size: "1", children: [{ size: "2", children: [] }] }],
      ["a coerced date", z.coerce.date(), "2020-01-01"],
      ["fallbacks", z.object({ a: z.string().min(1).default(""), b: z.email().catch("") }), { b: 5 }],
    ])("is not suspected for the output of %s", async (_, schema, price) => {
      const build = (isNew: boolean) =>
        chain({ confirm }, { ...keysWith(schema), ...(isNew && { more: z.string().optional() }) });
      expect((await finish(await upgrade(build, [], { price }))).log).toHaveLength(1);
    });

    test("is not suspected for a refinement that took it then", async () => {
      const build = (isNew: boolean) => chain({ confirm }, keysWith(isNew ? z.int().refine(() => false) : z.number()));
      expect((await finish(await upgrade(build, [], { price: 5 }))).log).toEqual([5]);
    });

    test("is refused in a finished write, also under new input", async () => {
      const graph = await upgrade((isNew) => parallel({ quote: isNew ? noop : quote, wait }, changed(isNew)), []);
      await refuses(finish(graph));
      await refuses(graph.invoke({}, { ...thread, discardPause: true }));
    });

    test("is refused in a subgraph, also under new input and after an edit", async () => {
      const build = (isNew: boolean) =>
        chain({ child: chain({ quote: isNew ? noop : quote, confirm }, changed(isNew)).compile() }, changed(isNew));
      const graph = await upgrade(build, []);
      await graph.updateState(thread, { log: [1] });
      await refuses(graph.invoke({}, { ...thread, discardPause: true }));
      await refuses(finish(graph));
    });

    test("is refused in a payload that a finished sibling has sent", async () => {
      const build = (isNew: boolean) =>
        parallel({ send: noop, wait }, state)
          .addNode("pay", report, { input: z.object({ price: isNew ? z.string() : z.number() }) })
          .addConditionalEdges("send", () => new Send("pay", { price: 5 }));
      await failure(finish(await upgrade(build, [])), "MIGRATION_NEEDED", "'pay'");
    });

    test("is not handed to a router by an edit of another key", async () => {
      const seen: unknown[] = [];
      const build = (isNew: boolean) =>
        loose(changed(isNew))
          .addNode("confirm", confirm)
          .addConditionalEdges(START, (s: any) => seen.push(s.price) && "confirm");
      await refuses((await upgrade(build, [], { price: 5 })).updateState(thread, { log: [1] }));
      expect(seen).toEqual([5]);
    });

    test("is mended by an edit or a migration, but not by a wrong one", async () => {
      const build = (isNew: boolean) => chain({ confirm }, changed(isNew));
      const graph = await upgrade(build, [], { price: 5 });
      const address = { ...thread, checkpointId: (await graph.getState(thread)).checkpointId };
      await refuses(finish(build(true).compile({ checkpointer: open(), migrate: [toCents] })));
      await graph.updateState(thread, { price: "edited" });
      expect((await finish(graph)).log).toEqual(["edited"]);
      const migrate = [{ version: 1, state: (s: any) => ({ ...s, price: `$${s.price}` }) }];
      expect((await build(true).compile({ checkpointer: open(), migrate }).invoke(yes, address)).values.log).toEqual([
        "$5",
      ]);
    });
  });
});
