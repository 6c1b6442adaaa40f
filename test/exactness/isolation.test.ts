import { setImmediate as nextTurn } from "node:timers/promises";
import {
  Command,
  entrypoint,
  getRuntime,
  interrupt,
  lastValue,
  list,
  MemoryStore,
  reducer,
  Send,
  START,
  task,
  typed,
} from "stepgraph";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import {
  basic,
  chain,
  collect,
  failure,
  gate,
  logs,
  loose,
  noop,
  parallel,
  saved,
  single,
  sleep,
  thread,
} from "../helpers.js";
import { onEachBackend } from "./backends.js";

const yes = new Command({ resume: "yes" });
const [ann, bob] = [{ threadId: "ann" }, { threadId: "bob" }];

describe("no two runs share", () => {
  const addToSet = (seen: Set<string>, name: string) => seen.add(name);
  const shared = new Set<string>();

  test.each([
    ["a default", lastValue().default(new Set())],
    [
      "a default that a function gives",
      lastValue().default(
        (
          (set) => () =>
            set
        )(new Set()),
      ),
    ],
    ["a schema's default", z.set(z.string()).default(new Set())],
    [
      "a reducer's first value",
      reducer(
        (_: unknown, next: unknown) => next,
        () => shared,
      ),
    ],
  ])("%s", async (_, seen) => {
    const graph = single((s: any) => ({ seen: s.seen.add(s.value) }), {}, { ...basic, seen }).compile();
    await graph.invoke({ value: "ann" });
    expect((await graph.invoke({ value: "bob" })).values.seen).toEqual(new Set(["bob"]));
  });

  test("a Set deep within a default", async () => {
    const keys = { ...basic, box: lastValue().default({ sets: [new Set()] }) };
    const graph = single((s: any) => void s.box.sets[0].add(s.value), {}, keys).compile();
    await graph.invoke({ value: "ann" });
    expect([...(await graph.invoke({ value: "bob" })).values.box.sets[0]]).toEqual(["bob"]);
  });

  test("an instance as a default, which is refused", () =>
    failure(() => lastValue().default({ tally: new (class Tally {})() }), "INVALID_GRAPH", "Tally"));

  test("a Map that a reducer changes in place: not with a preview, a snapshot or a subgraph", async () => {
    const count = (counts: Map<string, number>, name: string) => counts.set(name, (counts.get(name) ?? 0) + 1);
    const keys = { counts: reducer(count, () => new Map<string, number>()) };
    const add = () => ({ counts: "x" });
    const graph = parallel({ add, child: chain({ add }, keys).compile(), wait: () => void interrupt("?") }, keys)
      .addConditionalEdges("add", () => [])
      .compile(saved());
    expect((await graph.invoke({ counts: "x" }, thread)).values.counts.get("x")).toBe(3);
    for (const _ of [1, 2]) expect((await graph.getState(thread)).values.counts.get("x")).toBe(3);
    expect((await graph.invoke(yes, thread)).values.counts.get("x")).toBe(3);
  });

  test("the Set of a step's chunk with a later step", async () => {
    const keys = { seen: reducer(addToSet, () => new Set<string>()) };
    const graph = chain({ a: () => ({ seen: "a" }), b: () => ({ seen: "b" }) }, keys).compile();
    const chunks = await collect<any>(graph.stream({}, { streamMode: "values" }));
    expect(chunks.map(({ data }) => data.seen.size)).toEqual([0, 1, 2]);
  });

  test("a cached result: of a node, of its Send, or of a task", async () => {
    const load = task("load", () => ({ seen: new Set<string>() }), { cache: {} });
    const send = () => new Command({ update: { value: new Set() }, goto: new Send("use", new Set() as any) });
    const use = async (sent: Set<string>, { context }: any) => ({
      log: [...sent.add(context), ...(await load()).seen.add(context)],
    });
    const graph = single(send, { cache: { key: () => "all" }, ends: ["use"] })
      .addNode("use", use, { input: typed() })
      .addNode("last", (s: any, { context }: any) => ({ log: [...s.value.add(context)] }))
      .addEdge("use", "last")
      .compile();
    for (const context of ["ann", "bob", "eve"])
      expect((await graph.invoke({}, { context })).values.log).toEqual([context, context, context]);
  });

  test("a cached instance, which cannot be copied", async () => {
    class Cart {
      items: string[] = [];
    }
    const graph = single(() => ({ value: new Cart() }), { cache: {} }).compile();
    (await graph.invoke({})).values.value.items.push("ann");
    expect((await graph.invoke({})).values.value.items).toEqual([]);
  });
});

describe("a cached result is served to no other thread if it rests on", () => {
  const count = ({ turns }: any) => ({ turns: turns + 1, value: turns + 1 });
  const counter = () =>
    chain({ count }, { ...basic, turns: lastValue().default(0) }).compile({ checkpointer: "thread" });
  const readId = task("readId", () => getRuntime().threadId);
  const cachedId = task("cachedId", () => getRuntime().threadId, { cache: {} });
  const inner = single((_: unknown, { threadId }: any) => ({ value: threadId })).compile();

  test.each([
    ["its id", (_: unknown, { threadId }: any) => ({ value: threadId })],
    ["its id, spread with the runtime", (_: unknown, runtime: any) => ({ value: { ...runtime }.threadId })],
    ["its id, in a task", async () => ({ value: await readId() })],
    ["its id, in a task with a cache", async () => ({ value: await cachedId() })],
    ["its id, in a subgraph", inner],
    ["its id, in a graph that it invokes", async (_: unknown, { invoke }: any) => (await invoke(inner, {})).values],
  ])("%s", async (_, node) => {
    const graph = single(node, { cache: {} }).compile(saved());
    for (const one of [ann, bob]) expect((await graph.invoke({}, one)).values.value).toBe(one.threadId);
  });

  test("a task's id", async () => {
    const graph = single((_: unknown, { taskId }: any) => ({ value: taskId }), { cache: {} }).compile(saved());
    expect((await graph.invoke({}, ann)).values.value).not.toBe((await graph.invoke({}, bob)).values.value);
  });

  test("its id, without a checkpointer", async () => {
    const graph = single((_: unknown, { threadId }: any) => ({ value: threadId }), { cache: {} }).compile();
    for (const one of [ann, bob]) expect((await graph.invoke({}, one)).values.value).toBe(one.threadId);
  });

  test("the store", async () => {
    const store = new MemoryStore();
    const read = async (_: unknown, { store }: any) => ({ value: (await store.get(["notes"], "last")).value });
    const graph = single(read, { cache: {} }).compile({ store, ...saved() });
    for (const one of [ann, bob]) {
      await store.put(["notes"], "last", one.threadId);
      expect((await graph.invoke({}, one)).values.value).toBe(one.threadId);
    }
  });

  test("an answer", async () => {
    const graph = single(() => ({ value: interrupt("Name?") }), { cache: {} }).compile(saved());
    await graph.invoke({}, ann);
    await graph.invoke(new Command({ resume: "ann" }), ann);
    expect((await graph.invoke({}, bob)).status).toBe("paused");
  });

  test.each([
    ["as a node", counter],
    ["two levels down", () => chain({ sub: counter() }).compile()],
    ["invoked in a task", (child = counter()) => task("call", async () => (await child.invoke({})).values)],
  ])("a subgraph's memory: %s", async (_, create) => {
    const node = create();
    const graph = single(typeof node === "function" ? async () => ({ value: (await node()).value }) : node, {
      cache: { key: () => "all" },
    }).compile(saved());
    const values = [];
    for (const one of [ann, ann, bob]) values.push((await graph.invoke({}, one)).values.value);
    expect(values).toEqual([1, 2, 1]);
  });

  test("an entrypoint's previous value", async () => {
    const tally = entrypoint(
      { name: "tally", checkpointer: "thread" } as any,
      (_: unknown, { previous = 0 }: any) => previous + 1,
    ) as any;
    const graph = single(async () => ({ value: (await tally.invoke(0)).values }), {
      cache: { key: () => "all" },
    }).compile(saved());
    for (const one of [ann, ann]) await graph.invoke({}, one);
    expect((await graph.invoke({}, bob)).values.value).toBe(1);
  });

  test("but one that rests on none of these is", async () => {
    let runs = 0;
    const graph = single(chain({ work: () => ({ value: ++runs }) }).compile(), { cache: {} }).compile(saved());
    for (const one of [ann, bob]) expect((await graph.invoke({}, one)).values.value).toBe(1);
  });
});

describe("a graph that a node invokes", () => {
  const speak = (_: unknown, { context, threadId, emitMessage }: any) => {
    emitMessage({ type: "text", text: "token" });
    return { value: [context, threadId] };
  };
  const child = single(speak).compile();
  const run = async (node: any, options?: object) => {
    const graph = single(node).compile(saved());
    const chunks = await collect<any>(graph.stream({}, { ...ann, context: "ann", streamMode: "messages", ...options }));
    return { tokens: chunks.length, value: (await graph.getState(ann)).values.value };
  };

  test("gets no context, thread or stream from the async context alone", async () => {
    const bare = async () => (await child.invoke({})).values;
    expect(await run(bare)).toEqual({ tokens: 0, value: [undefined, undefined] });
    expect((await run(bare, { subgraphs: true })).tokens).toBe(1);
    const nested = single(async (_: unknown, { invoke }: any) => (await invoke(child, {})).values).compile();
    expect(await run(async () => (await nested.invoke({})).values)).toEqual({
      tokens: 0,
      value: [undefined, undefined],
    });
  });

  test("has to be passed the context that it declares", async () => {
    const strict = loose(basic, { context: z.string() }).addNode("a", speak).addEdge(START, "a").compile();
    await failure(
      run(() => strict.invoke({})),
      "INVALID_CONTEXT",
      "runtime.invoke",
    );
    expect((await run(async () => (await strict.invoke({}, { context: "own" })).values)).value[0]).toBe("own");
  });

  test.each([
    ["invoke", async (_: unknown, { invoke }: any) => (await invoke(child, {})).values],
    ["stream", async (_: unknown, { stream }: any) => (await collect<any>(stream(child, {})))[0].data],
  ])("inherits all through runtime.%s", async (_, node) => {
    expect(await run(node)).toEqual({ tokens: 1, value: ["ann", "ann"] });
  });

  /** Runs all its jobs in the async context of the one who started it. */
  function createQueue() {
    const [jobs, full]: [(() => Promise<void>)[], ReturnType<typeof gate>] = [[], gate()];
    const work = async () => {
      await full.opened;
      for (const job of jobs.toReversed()) await job();
    };
    return (job: () => unknown) =>
      new Promise<any>((resolve, reject) => {
        jobs.push(() => (async () => job())().then(resolve, reject));
        if (jobs.length === 1) void work();
        else full.open();
      });
  }
  const runBoth = (node: any) => {
    const graph = single(node).compile(saved());
    return Promise.all([ann, bob].map((one) => graph.invoke({}, { ...one, context: one.threadId })));
  };

  test("from a shared queue belongs to its own user, through runtime.invoke", async () => {
    const enqueue = createQueue();
    const runs = runBoth(async (_: unknown, { invoke }: any) => (await enqueue(() => invoke(child, {}))).values);
    expect((await runs).map(({ values }) => values.value)).toEqual([
      ["ann", "ann"],
      ["bob", "bob"],
    ]);
  });

  test("from a shared queue gets nothing of the user whose context that is", async () => {
    const enqueue = createQueue();
    const runs = runBoth(async () => (await enqueue(() => child.invoke({}))).values);
    expect((await runs)[1].values.value).toEqual([undefined, undefined]);
  });

  test("from a shared queue asks on its own thread, through runtime.bind", async () => {
    const enqueue = createQueue();
    const ask = task("ask", () => interrupt(getRuntime().context));
    const runs = runBoth((_: unknown, { bind }: any) => enqueue(bind(() => ask())));
    expect((await runs).map(({ interrupts }) => interrupts.map(({ value }: any) => value))).toEqual([["ann"], ["bob"]]);
  });
});

describe("a subgraph's own context schema", () => {
  const report = (_: unknown, { context }: any) => ({ value: context });
  const schema = z.object({ limit: z.coerce.number().default(10) });
  const child = loose(basic, { context: schema }).addNode("a", report).addEdge(START, "a").compile();
  const wrap = (node: any, context?: unknown) =>
    loose(basic, { context }).addNode("sub", node).addEdge(START, "sub").compile();

  describe.each([
    ["a node", child],
    ["invoked", async (_: unknown, { invoke }: any) => (await invoke(child, {})).values],
    ["two levels down", wrap(child)],
  ])("is applied when it is %s", (_, node) => {
    test.each([
      ["none", undefined],
      ["typed()", typed()],
      ["another", z.looseObject({ user: z.string() })],
    ])("and its parent's is %s", async (_, context) => {
      const invoke = (given: object) => wrap(node, context).invoke({}, { context: { user: "ann", ...given } });
      expect((await invoke({})).values.value).toEqual({ limit: 10 });
      expect((await invoke({ limit: "5" })).values.value).toEqual({ limit: 5 });
      await failure(invoke({ limit: "many" }), "INVALID_CONTEXT", "limit");
    });
  });

  test("is not applied twice if it is its parent's too", async () => {
    const context = z.number().transform((n) => n * 100);
    const graph = wrap(wrap(wrap(report, context)), context);
    expect((await graph.invoke({}, { context: 1 })).values.value).toBe(100);
  });
});

onEachBackend((open) => {
  describe.each([undefined, 1, 2])("a remembering subgraph, with maxConcurrency %s,", (maxConcurrency) => {
    const options = { ...thread, maxConcurrency };
    const createLedger = (work: (value: unknown) => unknown = () => nextTurn()) =>
      loose({ value: lastValue(), all: list() }, { input: { value: lastValue() } })
        .addSequence({ note: (s: any) => ({ all: [s.value] }), work: async (s: any) => void (await work(s.value)) })
        .addEdge(START, "note")
        .compile({ checkpointer: "thread", name: "ledger" });
    const sendAll = (node: any, nodeOptions?: object) =>
      loose({ ...basic, values: lastValue() })
        .addNode("sub", node, nodeOptions)
        .addConditionalEdges(START, (s: any) => s.values.map((value: unknown) => new Send("sub", { value })))
        .compile({ checkpointer: open() });
    const call =
      (ledger: any) =>
      async ({ value }: any) => ({ log: [(await ledger.invoke({ value })).values.all.join("")] });

    test("takes overlapping Sends in turn", async () => {
      const ledger = loose(
        { value: lastValue(), all: list(), log: list() },
        { input: { value: lastValue() }, output: { log: list() } },
      )
        .addSequence({
          note: (s: any) => sleep(s.value === "a" ? 10 : 0).then(() => ({ all: [s.value] })),
          show: (s: any) => ({ log: [s.all.join("")] }),
        })
        .addEdge(START, "note")
        .compile({ checkpointer: "thread" });
      await sendAll(ledger).invoke({ values: ["a", "b", "c"] }, options);
      expect((await sendAll(ledger).invoke({ values: ["d"] }, options)).values.log).toEqual(["a", "ab", "abc", "abcd"]);
    });

    test("takes the overlapping calls of one node in turn, also on a replay", async () => {
      const ledger = createLedger();
      const node = async ({ value }: any) => {
        const updates = await Promise.all([1, 2].map((n) => call(ledger)({ value: value + n })));
        return { log: [...updates.flatMap(({ log }) => log), ...(value === "a" ? [interrupt("?")] : [])] };
      };
      await sendAll(node).invoke({ values: ["a"] }, options);
      await sendAll(node).invoke(yes, options);
      const { values } = await sendAll(node).invoke({ values: ["b"] }, options);
      expect(values.log).toEqual(["a1", "a1a2", "yes", "a1a2b1", "a1a2b1b2"]);
    });

    test("is not taken from a call that has paused, and loses nothing by that", async () => {
      const node = call(createLedger((value) => value === "a" && interrupt("?")));
      await failure(sendAll(node).invoke({ values: ["a", "b"] }, options), "INVALID_CONCURRENT_GRAPH_UPDATE");
      expect((await sendAll(node).invoke(yes, options)).values.log).toEqual(["a", "ab"]);
    });

    test("is not taken from a call that has failed, and loses nothing by that", async () => {
      let isDown = true;
      const node = call(createLedger((value) => value === "a" && isDown && Promise.reject(new Error("down"))));
      await failure(sendAll(node).invoke({ values: ["a", "b"] }, options), "NODE_FAILED");
      isDown = false;
      expect((await sendAll(node).invoke(null, options)).values.log).toEqual(["a", "ab"]);
    });

    test("runs again after a timeout, and the late attempt changes nothing", async () => {
      const late = gate();
      let attempts = 0;
      const node = call(createLedger(() => ++attempts === 1 && late.opened));
      const graph = sendAll(node, { timeout: 500, retry: { initialMs: 0 } });
      await graph.invoke({ values: ["a"] }, options);
      late.open();
      expect((await graph.invoke({ values: ["b"] }, options)).values.log).toEqual(["a", "ab"]);
    });

    test("keeps its finished steps when new input follows its failure or its pause", async () => {
      const node = call(
        createLedger((value) => (value === "a" ? Promise.reject(new Error("down")) : value === "b" && interrupt("?"))),
      );
      await failure(sendAll(node).invoke({ values: ["a"] }, options), "NODE_FAILED");
      await sendAll(node).invoke({ values: ["b"] }, options);
      expect((await sendAll(node).invoke({ values: ["c"] }, { ...options, discardPause: true })).values.log).toEqual([
        "abc",
      ]);
    });

    test("can be called again by a node that has caught its error", async () => {
      const node = call(createLedger((value) => value === "a" && Promise.reject(new Error("down"))));
      const graph = sendAll((s: any) => node(s).catch(() => node({ value: "b" })));
      expect((await graph.invoke({ values: ["a"] }, options)).values.log).toEqual(["ab"]);
    });
  });

  test("a subgraph's memory belongs to one thread, and to one node", async () => {
    const count = ({ turns }: any) => ({ turns: turns + 1, log: [turns + 1] });
    const child = chain({ count }, { ...basic, turns: lastValue().default(0) }).compile({ checkpointer: "thread" });
    const graph = chain({ a: child, b: child }).compile({ checkpointer: open() });
    await graph.invoke({}, ann);
    expect((await graph.invoke({}, ann)).values.log).toEqual([1, 1, 2, 2]);
    expect((await graph.invoke({}, bob)).values.log).toEqual([1, 1]);
  });

  test("what a caller does to a result or a snapshot does not reach the thread", async () => {
    const graph = chain({ make: () => ({ value: { seen: new Set(), at: new Date(0) } }), noop, logs }).compile({
      checkpointer: open(),
    });
    for (const { values } of [await graph.invoke({}, thread), await graph.getState(thread)]) {
      values.value.seen.add("x");
      values.value.at.setTime(5);
    }
    expect((await graph.getState(thread)).values.value).toEqual({ seen: new Set(), at: new Date(0) });
  });
});
