import { cpSync } from "node:fs";
import fc from "fast-check";
import {
  type Checkpointer,
  Command,
  END,
  entrypoint,
  interrupt,
  lastValue,
  list,
  MemoryCheckpointer,
  Send,
  START,
  StateGraph,
  sleep,
  task,
} from "stepgraph";
import { createRunner } from "stepgraph/runner";
import { SqliteCheckpointer } from "stepgraph/sqlite";
import { mockClock, verifyThreads } from "stepgraph/testing";
import { expect, test, vi } from "vitest";
import { z } from "zod";
import * as inFlight from "../durable/fixtures/in-flight/scenarios.js";
import { cold, fixtures, scratchFiles, storedTexts } from "../durable/support.js";
import { onEachBackend } from "../exactness/backends.js";
import { served } from "../server/support.js";

const ask = () => void interrupt("ok?");
const state = { price: z.number() };
/** A graph whose nodes all follow START. A node is a function, or a function with its options. */
function build(nodes: Record<string, any>, options: object, keys: object = state, schemas: object = {}): any {
  const builder = StateGraph.dynamic(keys as any, schemas);
  for (const [name, node] of Object.entries(nodes))
    (builder as any).addNode(name, ...[node].flat()).addEdge(START, name);
  return builder.compile(options);
}
const verify = async (graph: any, options?: object) => (await verifyThreads({ graph }, options)).causes;

class Money {
  constructor(readonly cents: number) {}
}
const codecs = [
  {
    name: "Money",
    test: (v: unknown) => v instanceof Money,
    encode: (m: any) => m.cents,
    decode: (c: any) => new Money(c),
  },
];

onEachBackend((open) => {
  const stored = (more: object = {}) => ({ name: "g", checkpointer: open(), ...more });
  const start = async (graph: any, ...ids: string[]) => {
    for (const threadId of ids.length > 0 ? ids : ["t"]) await graph.invoke({ price: 1 }, { threadId }).catch(() => {});
  };

  test("it groups the threads by cause, runs nothing, writes nothing, and its step mends them", async () => {
    await start(build({ review: ask }, stored()), "a", "b", "c");
    await start(build({ pack: () => Promise.reject(new Error("down")) }, stored()), "failed");
    await start(build({ ship: ask }, stored()), "fine");
    await start(build({ gone: () => {} }, stored()), "done");
    const [checkpointer, node, hook] = [open(), vi.fn(), vi.fn()];
    const read = async () => [await storedTexts(checkpointer, "a"), await checkpointer.getThread("a")];
    const before = await read();
    const create = (migrate?: object[]) =>
      build({ reviews: node, ship: node }, { name: "g", checkpointer, migrate, hooks: [{ run: hook }] });
    const progress: unknown[] = [];
    const report = await verifyThreads({ orders: create() }, { maxIds: 2, onProgress: (one) => progress.push(one) });
    expect(report).toMatchObject({
      checked: 5,
      stranded: 4,
      causes: [
        {
          kind: "node",
          graph: "orders",
          name: "review",
          count: 3,
          threadIds: ["a", "b"],
          step: '{ version: 1, renameNodes: { review: "reviews" } }',
        },
        {
          kind: "node",
          name: "pack",
          threadIds: ["failed"],
          step: '{ version: 1, renameNodes: { pack: "<the new node>" } }',
        },
      ],
    });
    expect(progress.at(-1)).toEqual({ checked: 5, stranded: 4 });
    expect(await verify(create([new Function(`return ${report.causes[0]!.step}`)()]))).toMatchObject([
      { name: "pack" },
    ]);
    expect([await read(), node.mock.calls, hook.mock.calls]).toEqual([before, [], []]);
  });

  test("it checks a thread that a run holds, and leaves that run alone", async () => {
    let causes: unknown;
    const node = async () => {
      causes = await verify(build({ other: ask }, stored()));
    };
    expect((await build({ node }, stored()).invoke({ price: 1 }, { threadId: "t" })).status).toBe("done");
    expect(causes).toMatchObject([{ kind: "node", name: "node" }]);
  });

  test.each<[string, () => any, object]>([
    ["a new required key", () => build({ ask }, stored(), { ...state, tax: z.number() }), { kind: "key", name: "tax" }],
    [
      "a renamed key",
      () => build({ ask }, stored(), { prices: z.number() }),
      { kind: "key", step: '{ version: 1, renameKeys: { price: "prices" } }' },
    ],
    [
      "a key that a node needs",
      () => build({ ask: [ask, { needs: ["tax"] }] }, stored(), { ...state, tax: z.number().optional() }),
      { kind: "key", name: "tax" },
    ],
    [
      "a value that does not fit",
      () => build({ ask }, stored(), { price: z.string() }),
      { kind: "value", name: "price" },
    ],
    ["a value that is no list", () => build({ ask }, stored(), { price: list() }), { kind: "value", name: "price" }],
    [
      "a migration that fails",
      () => build({ ask }, stored({ migrate: [{ version: 1, state: (v: any) => v.a.b }] })),
      { kind: "migration", problem: expect.stringContaining("reading 'b'") },
    ],
    ["another name", () => build({ ask }, stored({ name: "h" })), { kind: "graph", name: "g" }],
  ])("it finds %s, also in a thread that sleeps", async (_, create, cause) => {
    await start(build({ ask }, stored()), "asks");
    await start(build({ ask: () => sleep("3d") }, stored()), "sleeps");
    expect(await verify(create())).toMatchObject([{ ...cause, threadIds: ["asks", "sleeps"] }]);
  });

  test("it finds a thread of newer code, and looks at those that are done only if asked", async () => {
    await start(build({ a: () => {} }, stored({ migrate: [{ version: 2 }] })));
    expect(await verifyThreads({ graph: build({ ask }, stored()) })).toEqual({ checked: 0, stranded: 0, causes: [] });
    expect(await verify(build({ ask }, stored()), { all: true })).toMatchObject([{ kind: "version", name: "2" }]);
  });

  test("it finds a finished write, a join and a payload that do not fit", async () => {
    const create = (key: string, source: string, input: any) =>
      StateGraph.dynamic({ ...state, [key]: lastValue().optional() })
        .addNodes({ first: () => {}, write: () => ({ [key]: 1 }), [source]: () => {}, last: () => {} })
        .addNode("each", ask, { input })
        .addEdge(START, "first")
        .addEdge("first", "write")
        .addConditionalEdges("first", () => new Send("each", 1), ["each", source])
        .addEdge(["first", source], "last")
        .compile(stored());
    await start(create("note", "other", z.number()));
    expect(await verify(create("note", "other", z.number()))).toEqual([]);
    expect(await verify(create("notes", "other", z.number()))).toMatchObject([{ kind: "write", name: "note" }]);
    expect(await verify(create("note", "another", z.number()))).toMatchObject([
      { kind: "join", step: expect.stringContaining("other:") },
    ]);
    expect(await verify(create("note", "other", z.string()))).toMatchObject([{ kind: "payload", name: "each" }]);
  });

  test("it finds a missing codec in the state, a task's result, a question and mail", async () => {
    const price = task("price", () => new Money(1));
    const inbox = { paid: z.any() };
    const create = (node: any, options?: object) =>
      build({ node }, stored({ checkpointer: open(options) }), { price: z.any() }, { inbox });
    await create(ask, { codecs }).invoke({ price: new Money(1) }, { threadId: "state" });
    await start(
      create(() => price().then(ask), { codecs }),
      "task",
    );
    await start(
      create(() => void interrupt(new Money(1)), { codecs }),
      "question",
    );
    await create(ask, { codecs }).deliver({ name: "paid", data: new Money(1) }, { threadId: "mail" });
    expect(await verify(create(ask, { codecs }))).toEqual([]);
    expect(await verify(create(ask))).toMatchObject([
      { kind: "codec", threadIds: ["mail", "question", "state", "task"] },
    ]);
  });

  test("it looks into a sleeping subgraph, and into what a subgraph remembers", async () => {
    const create = (name: string, seen: any) => {
      const inner = build({ inner: build({ [name]: () => sleep("1d") }, {}) }, {});
      return build(
        { inner, memo: build({ a: () => ({ seen: 1 }) }, { checkpointer: "thread" }, { seen: seen.optional() }) },
        stored(),
      );
    };
    await start(create("nap", z.number()));
    expect(await verify(create("nap", z.number()))).toEqual([]);
    expect(await verify(create("doze", z.number()))).toMatchObject([
      { kind: "node", path: ["inner", "inner"], name: "nap" },
    ]);
    expect(await verify(create("nap", z.string()))).toMatchObject([{ kind: "value", path: ["memo"], name: "seen" }]);
  });

  test("it finds mail that has no inbox or does not fit, and a wait that no mail can end", async () => {
    const create = (inbox: object) =>
      build({ wait: (_: any, { receive }: any) => void receive("paid") }, stored(), state, { inbox });
    const old = create({ paid: z.number(), note: z.string() });
    await start(old, "waits");
    for (const threadId of ["early", "waits"])
      for (let n = 0; n < 60; n++) await old.deliver({ name: "note", data: "hi" }, { threadId });
    expect(await verifyThreads({ old })).toEqual({ checked: 2, stranded: 0, causes: [] });
    const both = { kind: "mail", name: "note", count: 2, threadIds: ["early", "waits"] };
    const lacking = create({ paid: z.number() });
    expect(await verify(lacking)).toMatchObject([
      { kind: "mail", threadIds: ["early"] },
      { kind: "mail", graph: "graph", threadIds: ["waits"] },
    ]);
    expect(await verify(lacking, { only: ["graph"] })).toMatchObject([{ threadIds: ["waits"] }]);
    expect(await verify(create({ paid: z.number(), note: z.number() }))).toMatchObject([both]);
    expect(await verify(create({ settled: z.number(), note: z.string() }))).toMatchObject([
      { kind: "mail", name: "paid", threadIds: ["waits"] },
    ]);
  });

  test("it finds a queued run whose input no longer fits, also on a thread that does not exist yet", async () => {
    const runner = createRunner({ graphs: { g: build({ ask }, stored()) } });
    await runner.start("g", { price: 1 }, { threadId: "t", at: "1d" });
    await runner.start("g", {}, { threadId: "t", at: "2d" });
    const keys = { cost: z.number() };
    expect(await verify(build({ ask }, stored(), keys))).toMatchObject([{ kind: "input", threadIds: ["t"] }]);
    expect(
      await verify(build({ ask }, stored({ migrate: [{ version: 1, renameKeys: { price: "cost" } }] }), keys)),
    ).toEqual([]);
  });

  test.each<[string, object, object]>([
    ["requires", { ...state, tax: z.number() }, {}],
    ["needs in its first node", { ...state, tax: z.number().optional() }, { needs: ["tax"] }],
  ])("it finds a key that a subgraph which has yet to begin %s", async (_, keys, options) => {
    const create = (inner: any) => build({ child: build({ inner }, {}) }, stored({ interruptBefore: ["child"] }));
    await start(create(build({ a: () => {} }, {})));
    expect(await verify(create(build({ a: () => {} }, {}, { ...state, tax: z.number().default(0) })))).toEqual([]);
    const graph = create(build({ a: [() => {}, options] }, {}, keys));
    const causes = await verify(graph);
    expect(causes).toMatchObject([{ kind: "key", name: "tax", path: ["child", "inner"] }]);
    await expect(graph.invoke(null, { threadId: "t" })).rejects.toThrow(causes[0]!.error);
  });

  test("a subgraph that has yet to begin may have a required key from its memory, and its routers are not asked", async () => {
    const router = vi.fn(() => "a");
    const child = StateGraph.dynamic({ seen: z.number() })
      .addNode("a", () => {})
      .addConditionalEdges(START, router, ["a"])
      .compile({ checkpointer: "thread" });
    const graph: any = StateGraph.dynamic(state)
      .addNode("child", child as any)
      .addConditionalEdges(START, (s) => new Send("child", s.price === 1 ? { seen: 1 } : {}) as any, ["child"])
      .compile(stored({ interruptBefore: ["child"] }));
    for (const input of [{ price: 1 }, null, { price: 2 }]) await graph.invoke(input, { threadId: "t" });
    router.mockClear();
    expect([await verify(graph), router.mock.calls]).toEqual([[], []]);
    expect((await graph.invoke(null, { threadId: "t" })).status).toBe("done");
  });

  test.each<[string, (old: any) => Promise<[unknown, object?]>, () => any, object]>([
    [
      "answer that no longer fits",
      async (old) => start(old).then(() => [new Command({ resume: "yes" })]),
      () => build({ ask: [ask, { answer: z.boolean() }] }, stored()),
      { kind: "input", fix: expect.stringContaining("answer again") },
    ],
    [
      "fork from a node that is gone",
      async (old) => {
        await start(old);
        const { checkpointId } = await old.getState({ threadId: "t" });
        await old.invoke(new Command({ resume: true }), { threadId: "t" });
        return [null, { checkpointId }];
      },
      () => build({ other: ask }, stored()),
      { kind: "node", name: "ask" },
    ],
    [
      "input that lacks what the first node needs",
      async () => [{ price: 1 }],
      () => build({ ask: [ask, { needs: ["tax"] }] }, stored(), { ...state, tax: z.number().optional() }),
      { kind: "key", name: "tax" },
    ],
    [
      "turn that lacks a new required key, on a thread that is done",
      async (old) => {
        await start(old);
        await old.invoke(new Command({ resume: true }), { threadId: "t" });
        return [{ price: 2 }];
      },
      () => build({ ask }, stored(), { ...state, tax: z.number() }),
      { kind: "input" },
    ],
  ])("it finds a queued %s, as the runner then does", async (_, prepare, create, cause) => {
    const old = build({ ask }, stored());
    const [input, options] = await prepare(old);
    await createRunner({ graphs: { g: old } }).start("g", input as any, { threadId: "t", ...options });
    expect(await verify(old)).toEqual([]);
    const [graph, onError] = [create(), vi.fn()];
    const causes = await verify(graph);
    expect(causes).toMatchObject([cause]);
    await createRunner({ graphs: { g: graph }, onError }).tick();
    expect(onError.mock.calls[0]?.[0].message).toContain(causes[0]!.error);
  });

  test("it gives each thread to its own graph, by name or by its keys and nodes, however they share the database", async () => {
    const create = (price: any) => ({
      named: build({ ask }, stored(), { price }),
      first: build({ ask, one: () => {} }, { checkpointer: open() }, { price }),
      second: build({ ask, two: () => {} }, { checkpointer: open() }),
    });
    for (const [name, graph] of Object.entries(create(z.number()))) await start(graph, name);
    expect(await verifyThreads(create(z.number()))).toEqual({ checked: 3, stranded: 0, causes: [] });
    expect(
      (await verifyThreads(create(z.string()))).causes.map(({ graph, threadIds }) => [graph, ...threadIds]),
    ).toEqual([
      ["named", "named"],
      ["first", "first"],
    ]);
    expect(await verifyThreads(create(z.string()), { only: ["second"] })).toEqual({
      checked: 1,
      stranded: 0,
      causes: [],
    });
  });

  test("it knows an entrypoint's threads, and those that a server has started", async () => {
    const create = (name: string, price: any) => ({
      flow: entrypoint({ name, checkpointer: open() }, ask),
      named: build({ ask }, stored(), { price }),
      bare: build({ ask }, { checkpointer: open() }, { price }),
    });
    const { flow, ...graphs } = create("flow", z.number());
    await start(flow, "flow");
    const { ann, newThread, handler } = await served(graphs);
    const ids = [await newThread(), await newThread()];
    for (const [index, name] of ["named", "bare"].entries())
      await ann.runs.wait(ids[index], name, { input: { price: 1 } });
    await handler.drain();
    expect(await verifyThreads(create("flow", z.number()))).toEqual({ checked: 3, stranded: 0, causes: [] });
    const { causes } = await verifyThreads(create("stream", z.string()));
    expect(Object.fromEntries(causes.map(({ graph, threadIds }) => [threadIds[0], graph]))).toMatchObject({
      [ids[0]!]: "named",
      [ids[1]!]: "bare",
    });
    expect(causes).toHaveLength(3);
  });

  test("it reports a damaged thread, and goes on with the others", async () => {
    await start(build({ ask }, stored()), "a", "b");
    const { log } = open()["~threads"];
    await log.truncate("a", (await log.read("a", 1, 99)).at(-1)!, "2 0 []");
    expect(await verifyThreads({ graph: build({ ask }, stored()) })).toMatchObject({
      checked: 2,
      causes: [{ kind: "unreadable", threadIds: ["a"] }],
    });
  });

  test("its report stays small when each thread fails in its own words", async () => {
    const old = build({ ask }, stored());
    await Promise.all(Array.from({ length: 600 }, (_, price) => old.invoke({ price }, { threadId: `t${price}` })));
    const fail = ({ price }: any) => expect.fail(`cannot take ${price}`);
    const { stranded, causes } = await verifyThreads({
      graph: build({ ask }, stored({ migrate: [{ version: 1, state: fail }] })),
    });
    expect([stranded, causes.length, causes[0]!.count]).toEqual([600, 101, 500]);
  });

  // A program stops at one place, within up to two subgraphs. Its next version changes some of its parts, and has steps
  // of `migrate` that mend some of those changes, or fail.
  const stops = ["question", "sleep", "mail", "failure", "breakpoint"] as const;
  const changes = [
    "node",
    "written key",
    "required key",
    "new key",
    "schema",
    "payload",
    "join",
    "needs",
    "list",
    "codec",
  ] as const;
  const mends = ["node", "written key", "required key", "new key", "schema", "payload", "throws"] as const;
  const level = fc.record({
    changes: fc.subarray([...changes], { maxLength: 2 }),
    mends: fc.subarray([...mends], { maxLength: 2 }),
    isMended: fc.boolean(),
  });
  const scenario = fc.record({
    stop: fc.constantFrom(...stops),
    levels: fc.array(level, { minLength: 1, maxLength: 3 }),
    wasNewer: fc.integer({ min: 0, max: 19 }),
  });

  let shared: Checkpointer;
  const openStorage = (options: object) => cold(shared, options);

  function buildVersion(plan: any, isNew: boolean, name: string, depth = 0): any {
    const { changes, mends, isMended } = plan.levels[depth];
    const has = (change: string) => isNew && changes.includes(change);
    const mended = (change: string) => isNew && (isMended ? changes : mends).includes(change);
    const [id, note, size, tax] = [
      has("required key") ? `ids${depth}` : `id${depth}`,
      has("written key") ? `notes${depth}` : `note${depth}`,
      `size${depth}`,
      `tax${depth}`,
    ];
    const [stop, other] = [has("node") ? "halt" : "stop", has("join") ? "another" : "other"];
    const keys = {
      [id]: depth === 0 ? z.string() : z.string().optional(),
      [note]: lastValue().optional(),
      [size]: has("list") ? list() : (has("schema") ? z.string() : z.number()).optional(),
      [tax]: has("new key") && depth === 0 ? z.number() : z.number().optional(),
      [`cash${depth}`]: lastValue().optional(),
    };
    const wait = (_: any, { receive }: any) => {
      if (plan.stop === "question") ask();
      if (plan.stop === "sleep") sleep("1d");
      if (plan.stop === "mail") receive("go");
      if (plan.stop === "failure" && !isNew) throw new Error("down");
    };
    const isLast = depth === plan.levels.length - 1;
    const step = {
      version: 1,
      renameNodes: mended("node") ? { stop: "halt" } : {},
      renameKeys: {
        ...(mended("written key") && { [`note${depth}`]: `notes${depth}` }),
        ...(mended("required key") && { [`id${depth}`]: `ids${depth}` }),
      },
      ...(["schema", "new key", "throws"].some(mended) && {
        state: (values: any) =>
          mended("throws")
            ? values.no.such
            : { ...values, ...(mended("schema") && { [size]: "1" }), ...(mended("new key") && { [tax]: 1 }) },
      }),
      ...(mended("payload") && { payload: String }),
    };
    const lacksCodec = isNew && plan.levels.some((one: any) => one.changes.includes("codec") && !one.isMended);
    return StateGraph.dynamic(keys as any, { inbox: { go: z.null() } })
      .addNodes({
        first: () => ({ [size]: 1, [`cash${depth}`]: new Money(1) }),
        write: () => ({ [note]: 1 }),
        [other]: () => {},
        last: () => {},
      })
      .addNode(stop, isLast ? wait : buildVersion(plan, isNew, name, depth + 1), {
        needs: has("needs") ? [tax] : [],
      } as any)
      .addNode("each", () => void (isNew || (isLast && plan.stop === "failure" && expect.fail())), {
        input: has("payload") ? z.string() : z.number(),
      })
      .addEdge(START, "first")
      .addConditionalEdges("first", () => [stop, "write", new Send("each", 1)], [stop, "write", "each", other])
      .addEdge(["first", other], "last")
      .addEdge("last", END)
      .compile({
        ...(depth === 0 && { name, checkpointer: openStorage({ codecs: lacksCodec ? [] : codecs }) }),
        ...(isLast && plan.stop === "breakpoint" && { interruptBefore: [stop] }),
        migrate: isNew
          ? isMended || mends.length > 0
            ? [step]
            : []
          : depth === 0 && plan.wasNewer === 7
            ? [{ version: 2 }]
            : [],
      } as any);
  }

  test("it calls a thread stranded exactly if a real resume fails, and with the same error", {
    timeout: 240_000,
  }, async () => {
    const outcomes = new Map<string, number>();
    let count = 0;
    shared = open();
    const agrees = async (plan: any) => {
      const threadId = `t${count++}`;
      await buildVersion(plan, false, "g")
        .invoke({ id0: "x" }, { threadId })
        .catch(() => {});
      const graph = buildVersion(plan, true, "g");
      const { checked, causes } = await verifyThreads({ graph });
      mockClock(graph).advance("1d");
      if (plan.stop === "mail") await graph.deliver({ name: "go", data: null }, { threadId });
      const input = plan.stop === "question" ? new Command({ resume: true }) : null;
      const outcome = await graph.invoke(input, { threadId }).then(
        ({ status }: any) => status,
        ({ message }: Error) => message,
      );
      expect([checked, causes[0]?.error ?? "done"]).toEqual([1, outcome]);
      const kind = causes[0]?.kind ?? "none";
      outcomes.set(kind, (outcomes.get(kind) ?? 0) + 1);
      await shared.deleteThread(threadId);
    };
    await fc.assert(fc.asyncProperty(scenario, agrees), {
      seed: Number(process.env.SEED ?? 1),
      numRuns: Number(process.env.RUNS ?? 200),
    });
    expect([...outcomes.keys()].sort()).toEqual([
      "codec",
      "join",
      "key",
      "migration",
      "node",
      "none",
      "payload",
      "value",
      "version",
      "write",
    ]);
    expect(outcomes.get("none")).toBeGreaterThan(count / 10);
  });
});

const createPath = scratchFiles();
test("it strands none of the threads that format 1 left in mid-flight, which all carry on", async () => {
  const path = createPath();
  cpSync(fixtures(".sqlite", "in-flight")[0]![1], path);
  const checkpointer = new SqliteCheckpointer(path, { codecs: inFlight.codecs });
  for (const [name, create] of Object.entries(inFlight.scenarios)) {
    const world = new inFlight.World(checkpointer, name, true);
    const { checked, causes } = await verifyThreads({ graph: create(world).graph }, { all: true });
    expect(checked).toBeGreaterThanOrEqual(Object.keys(inFlight.scenarios).length);
    expect([causes.filter(({ threadIds }) => threadIds.includes(world.thread.threadId)), world.effects]).toEqual([
      [],
      [],
    ]);
  }
  await checkpointer.close();
});

test("it refuses what it cannot check", async () => {
  await expect(verifyThreads({ graph: build({ ask }, {}) })).rejects.toThrow("No graph has a checkpointer");
  await expect(verifyThreads(build({ ask }, {}))).rejects.toThrow("an object such as { name: graph }");
  await expect(
    verifyThreads({ graph: build({ ask }, { checkpointer: new MemoryCheckpointer() }) }, { only: ["grap"] }),
  ).rejects.toThrow("Did you mean 'graph'?");
});
