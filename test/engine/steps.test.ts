import { Command, END, NodeError, Send, START, typed, untracked } from "stepgraph";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import {
  aborted,
  basic,
  chain,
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

const fanOut = (node: any, items: unknown[], options?: any) =>
  loose()
    .addNode("w", node, { input: typed(), ...options })
    .addConditionalEdges(START, () => items.map((item) => new Send("w", item)));

describe("a step", () => {
  test("applies writes by name in code-point order, then Sends as they were sent, whatever the timing", async () => {
    const slow = (ms: number) => async (s: any, runtime: any) => {
      await sleep(ms);
      return { log: [`${runtime.node}${s.log.length}`] };
    };
    const graph = parallel({ "😀": slow(0), "～": slow(1), b: slow(3), B: slow(6) })
      .addNode("A", async (n: number) => sleep(n).then(() => ({ log: [`sent${n}`] })), { input: typed() })
      .addConditionalEdges(START, () => [new Send("A", 5), new Send("A", 0)])
      .compile();
    for (const maxConcurrency of [undefined, 1, 2]) {
      expect((await graph.invoke({}, { maxConcurrency })).values.log).toEqual([
        "B0",
        "b0",
        "～0",
        "😀0",
        "sent5",
        "sent0",
      ]);
    }
  });

  test("runs a node once for several edges, and once for each Send", async () => {
    const graph = parallel({ a: () => new Command({ goto: ["c", new Send("c", { log: [], value: 1 })] }), b: noop })
      .addNode("c", (s: any) => ({ log: [`c${s.value}`] }))
      .addEdge("a", "c")
      .addEdge("b", "c")
      .compile();
    expect((await graph.invoke({ value: 0 })).values.log).toEqual(["c0", "c1"]);
  });

  test("lets a router see its own task's writes only, and adds goto to the edges", async () => {
    const seen: unknown[] = [];
    const graph = parallel({ a: () => new Command({ update: { log: ["a"] }, goto: "x" }), b: logs })
      .addNodes({ x: logs, y: logs, z: logs, w: logs })
      .addEdge("a", "y")
      .addConditionalEdges("a", (s: any) => seen.push(s.log) && "z")
      .addConditionalEdges("a", async () => true, { true: "w" })
      .compile();
    expect((await graph.invoke({ log: ["in"] })).values.log).toEqual(["in", "a", "b", "w", "x", "y", "z"]);
    expect(seen).toEqual([["in", "a"]]);
  });

  test("takes a list of updates and Commands", async () => {
    const graph = single(() => [{ log: ["1"] }, new Command({ update: { log: ["2"] }, goto: "b" })], {
      ends: ["b"],
    }).addNode("b", logs);
    expect((await graph.compile().invoke({})).values.log).toEqual(["1", "2", "b"]);
  });

  test("parses and freezes a Send's payload", async () => {
    const input = z.object({ n: z.string().transform(Number) });
    const node = (payload: any) => ({ log: [[payload.n, Object.isFrozen(payload)]] });
    expect(
      (
        await fanOut(node, [{ n: "1" }], { input })
          .compile()
          .invoke({})
      ).values.log,
    ).toEqual([[1, true]]);
    await failure(
      fanOut(node, [{ n: 1 }], { input })
        .compile()
        .invoke({}),
      "INVALID_ROUTE",
      "wrong payload to 'w'",
    );
  });

  test("stores no untracked value with a Send that copies the state", async () => {
    const graph = loose({ ...basic, client: untracked() })
      .addNode("w", (s: any) => ({ value: typeof s.client }))
      .addConditionalEdges(START, (s: any) => new Send("w", { ...s }));
    expect((await graph.compile(saved()).invoke({ client: noop }, thread)).values.value).toBe("function");
  });

  test("gives each task its runtime", async () => {
    const seen: any[] = [];
    const look = (_: any, { node, step, attempt, threadId, taskId, signal }: any) =>
      void seen.push({ node, step, attempt, threadId, taskId, aborted: signal.aborted });
    const graph = chain({ a: look, b: look }).compile(saved());
    await graph.invoke({}, thread);
    await graph.invoke({}, thread);
    await graph.invoke({}, { threadId: "other" });
    expect(seen[1]).toMatchObject({ node: "b", step: 2, attempt: 1, threadId: "t", aborted: false });
    expect(new Set(seen.map(({ taskId }) => taskId)).size).toBe(6);
  });
});

describe("joins and deferred nodes", () => {
  const uneven = () => chain({ a: logs, a2: logs, a3: logs }).addNode("b", logs).addEdge(START, "b");
  const half = (options?: any) =>
    loose()
      .addNodes({ a: logs, b: logs, c: logs })
      .addConditionalEdges(START, (s: any) => s.value)
      .addEdge(["a", "b"], "c", options);

  test("a join runs once all its sources have", async () => {
    const { values, unmetJoins } = await uneven().addNode("c", logs).addEdge(["a3", "b"], "c").compile().invoke({});
    expect([values.log, unmetJoins]).toEqual([["a", "b", "a2", "a3", "c"], []]);
  });

  test("a half-filled join is listed, and does not carry into the next turn", async () => {
    const graph = half().compile(saved());
    expect((await graph.invoke({ value: "a" }, thread)).unmetJoins).toEqual([
      { from: ["a", "b"], to: "c", missing: ["b"], path: [] },
    ]);
    expect(await graph.invoke({ value: "b" }, thread)).toMatchObject({
      values: { log: ["a", "b"] },
      unmetJoins: [{ missing: ["a"] }],
    });
    expect((await graph.invoke({ value: ["a", "b"] }, thread)).unmetJoins).toEqual([]);
    const outer = single(half().compile()).compile();
    expect((await outer.invoke({ value: "a" })).unmetJoins).toMatchObject([{ to: "c", path: ["a"] }]);
  });

  test("a required join that is half filled is an error, and keeps the writes", async () => {
    const graph = half({ required: true }).compile(saved());
    await failure(graph.invoke({ value: "a" }, thread), "UNMET_JOIN", "'c'", "'b'");
    expect(await graph.getState(thread)).toMatchObject({ status: "failed", values: { log: ["a"] } });
    await failure(graph.invoke({ value: "b" }, thread), "UNMET_JOIN", "'a'");
  });

  test("a deferred node waits for Sends too, and runs once", async () => {
    const graph = uneven()
      .addNode("w", (n: number) => new Command({ update: { log: [`w${n}`] }, goto: n ? new Send("w", n - 1) : [] }), {
        input: typed(),
      })
      .addNode("last", logs, { defer: true })
      .addConditionalEdges("a3", () => new Send("w", 1))
      .addEdge("b", "last")
      .addEdge("a2", "last")
      .compile({ ...saved(), interruptAfter: ["a2"] });
    await graph.invoke({}, thread);
    expect((await graph.invoke(null, thread)).values.log).toEqual(["a", "b", "a2", "a3", "w1", "w0", "last"]);
  });
});

describe("mistakes are never silent", () => {
  const routed = (result: unknown, pathMap?: unknown) =>
    chain({ a: noop, publish: noop })
      .addNode("w", noop, { input: typed() })
      .addConditionalEdges("publish", () => [], ["w"])
      .addConditionalEdges("a", () => result, pathMap)
      .compile();

  test.each([
    ["pubish", undefined, "goes to 'pubish', which is not a node. Did you mean 'publish'?"],
    [new Send("nope", {}), undefined, "sends to 'nope'"],
    [new Send(END, {}), undefined, "not a node"],
    [new Send("publish", 1), undefined, "wrong payload"],
    ["w", undefined, "takes a Send payload"],
    [undefined, undefined, "END to stop"],
    [true, undefined, "needs a path map"],
    [[["publish"]], undefined, "a list"],
    ["a", ["publish"], "not among its declared targets"],
    ["constructor", { yes: "publish" }, "path map misses"],
  ])("a router's %o", async (result, pathMap, text) => {
    await failure(routed(result, pathMap).invoke({}), "INVALID_ROUTE", "Node 'a'", text);
  });

  test("a Command's", async () => {
    const returning = (fields: any, options?: any) =>
      single(() => new Command(fields), options)
        .compile()
        .invoke({});
    await failure(returning({ goto: "x" }), "INVALID_ROUTE", "'x'");
    await failure(returning({ goto: null }), "INVALID_ROUTE", "null");
    await failure(returning({ goto: "a" }, { ends: [] }), "INVALID_ROUTE", "declared");
    await failure(returning({ graph: Command.PARENT }), "INVALID_ROUTE", "no parent");
    await failure(returning({ resume: 1 }), "INVALID_RESUME", "Node 'a'");
  });

  test("the input's", async () => {
    const graph = single(noop).compile();
    await failure(graph.invoke({ nope: 1 }), "INVALID_INPUT", "'nope'");
    await failure(graph.invoke("text"), "INVALID_INPUT", "a string");
    await failure(graph.invoke(new Command({})), "EMPTY_INPUT");
    await failure(graph.invoke(null), "EMPTY_INPUT");
    for (const options of [
      { recursionLimit: 0 },
      { maxConcurrency: 1.5 },
      { durability: "fast" },
      { configurable: {} },
    ]) {
      await failure(graph.invoke({}, options), "INVALID_OPTION", Object.keys(options)[0]!);
    }
    await failure(single(noop).compile(saved()).invoke({}), "INVALID_OPTION", "threadId");
  });
});

describe("limits", () => {
  test("recursionLimit allows exactly that many steps, and the thread can carry on", async () => {
    const graph = chain({ a: logs, b: logs, c: logs }).compile(saved());
    expect((await graph.invoke({}, { threadId: "fits", recursionLimit: 3 })).status).toBe("done");
    await failure(graph.invoke({}, { ...thread, recursionLimit: 2 }), "GRAPH_RECURSION_LIMIT", "'c'");
    expect((await graph.invoke(null, thread)).values.log).toEqual(["a", "b", "c"]);
    await failure(single(noop).addEdge("a", "a").compile().invoke({}), "GRAPH_RECURSION_LIMIT", "1000 steps");
  });

  test("maxConcurrency holds across subgraphs", async () => {
    let [running, most] = [0, 0];
    const busy = async () => {
      most = Math.max(most, ++running);
      await sleep(1);
      running--;
    };
    const child = parallel({ x: busy, y: busy }).compile();
    await parallel({ a: child, b: child, c: busy }).compile().invoke({}, { maxConcurrency: 2 });
    expect(most).toBe(2);
    await parallel({ a: () => child.invoke({}).then(noop) })
      .compile()
      .invoke({}, { maxConcurrency: 1 });
  });
});

describe("a task that fails", () => {
  const flaky = () => {
    const cause = new Error("boom");
    const good = vi.fn(async (s: any, runtime: any) => sleep(5).then(() => logs(s, runtime)));
    const bad = vi.fn(logs).mockRejectedValueOnce(cause);
    return {
      cause,
      good,
      graph: parallel({ bad, good }).addNode("after", logs).addEdge("good", "after").compile(saved()),
    };
  };

  test("lets its siblings finish, and carrying on runs only the rest", async () => {
    const { cause, good, graph } = flaky();
    const error = await failure(graph.invoke({}, thread), "NODE_FAILED", "'bad'", "boom");
    expect(error).toBeInstanceOf(NodeError);
    expect([error.node, error.path, error.cause === cause]).toEqual(["bad", [], true]);
    expect(await graph.getState(thread)).toMatchObject({
      status: "failed",
      values: { log: ["good"] },
      next: ["bad"],
      error: { node: "bad" },
    });
    expect((await graph.invoke(null, thread)).values.log).toEqual(["bad", "good", "after"]);
    expect(good).toHaveBeenCalledOnce();
    expect((await graph.getState(thread)).error).toBeUndefined();
  });

  test("is reported with the others that failed beside it, in the order of their tasks", async () => {
    const graph = parallel({
      a: () => sleep(2).then(() => Promise.reject("late")),
      b: () => Promise.reject("early"),
    }).compile();
    expect(await failure(graph.invoke({}), "NODE_FAILED")).toMatchObject({
      cause: "late",
      others: [{ node: "b", cause: "early" }],
    });
  });

  test("new input keeps the finished writes, and drops the pending tasks", async () => {
    const { graph } = flaky();
    await graph.invoke({}, thread).catch(noop);
    expect((await graph.invoke({ log: ["again"] }, thread)).values.log).toEqual([
      "good",
      "again",
      "bad",
      "good",
      "after",
    ]);
  });

  test("aborts its siblings under failFast", async () => {
    const graph = parallel({
      a: (_: any, { signal }: any) => aborted(signal).then(() => ({ log: ["cut short"] })),
      b: () => Promise.reject("no"),
    }).compile(saved());
    expect((await failure(graph.invoke({}, { ...thread, failFast: true }), "NODE_FAILED")).cause).toBe("no");
    expect(await graph.getState(thread)).toMatchObject({ values: { log: [] }, next: ["a", "b"] });
  });

  test("a conflict leaves a thread that can be read and repaired", async () => {
    const writer = vi.fn((_: any, { node }: any) => ({ value: node, log: [node] }));
    const graph = parallel({ a: writer, b: writer }).addNode("c", logs).addEdge("a", "c").compile(saved());
    await failure(graph.invoke({}, thread), "INVALID_CONCURRENT_GRAPH_UPDATE");
    expect(await graph.getState(thread)).toMatchObject({ status: "failed", values: { log: ["a", "b"] } });
    await failure(graph.invoke(null, thread), "INVALID_CONCURRENT_GRAPH_UPDATE");
    expect((await graph.updateState(thread, { value: "chosen" })).next).toEqual(["c"]);
    expect((await graph.invoke(null, thread)).values).toEqual({ value: "chosen", log: ["a", "b", "c"] });
    expect(writer).toHaveBeenCalledTimes(2);
  });

  test("a write that cannot be stored fails its own task only", async () => {
    const a = vi.fn(logs).mockReturnValueOnce({ value: { deep: [noop] } } as any);
    const b = vi.fn(logs);
    const graph = parallel({ a, b }).compile(saved());
    await failure(graph.invoke({}, thread), "UNSTORABLE_VALUE", "value.deep[0]");
    expect((await graph.invoke(null, thread)).values).toEqual({ log: ["a", "b"] });
    expect(b).toHaveBeenCalledOnce();
  });
});

describe("stopping", () => {
  test("a signal reaches the node and stops the run, which can carry on", async () => {
    const controller = new AbortController();
    const b = vi.fn(logs).mockImplementationOnce(((_: any, { signal }: any) => {
      controller.abort("enough");
      return aborted(signal);
    }) as any);
    const graph = chain({ a: logs, b, c: logs }).compile(saved());
    const error = await failure(graph.invoke({}, { ...thread, signal: controller.signal }), "ABORTED");
    expect([error.name, error.cause]).toEqual(["AbortError", "enough"]);
    expect((await graph.invoke(null, thread)).values.log).toEqual(["a", "b", "c"]);
  });

  test("a signal that has aborted already changes nothing", async () => {
    const graph = single(logs).compile(saved());
    await failure(graph.invoke({}, { ...thread, signal: AbortSignal.abort() }), "ABORTED");
    expect(await graph.getState(thread)).toBeUndefined();
  });

  test("a node that ignores the signal does not hold up the caller, but keeps the thread and its writes", async () => {
    const [controller, { open, opened }] = [new AbortController(), gate()];
    const a = vi.fn(async () => {
      controller.abort();
      await opened;
      return { log: ["a"] };
    });
    const graph = chain({ a, b: logs }).compile(saved());
    await failure(graph.invoke({}, { ...thread, signal: controller.signal }), "ABORTED");
    await failure(graph.invoke(null, thread), "THREAD_BUSY");
    open();
    expect((await graph.invoke(null, { ...thread, whenBusy: "wait" })).values.log).toEqual(["a", "b"]);
    expect(a).toHaveBeenCalledOnce();
  });

  test("drain lets the step finish and pauses, also within a subgraph", async () => {
    const controller = new AbortController();
    const child = chain({ x: () => sleep().then(() => controller.abort()), y: logs }).compile();
    const graph = chain({ a: logs, sub: child, z: logs }).compile(saved());
    expect(await graph.invoke({}, { ...thread, drain: controller.signal })).toMatchObject({
      status: "paused",
      next: ["sub"],
      interrupts: [],
    });
    expect((await graph.invoke(null, thread)).values.log).toEqual(["a", "y", "z"]);
    await failure(single(noop).compile().invoke({}, { drain: controller.signal }), "MISSING_CHECKPOINTER", "drain");
  });

  test("timers fire during a run of instant nodes", async () => {
    const graph = single(noop).addEdge("a", "a").compile();
    await failure(graph.invoke({}, { recursionLimit: Infinity, signal: AbortSignal.timeout(5) }), "ABORTED");
  });

  test("many runs and tasks share one signal without a warning", async () => {
    const warn = vi.spyOn(process, "emitWarning");
    const { signal } = new AbortController();
    const graph = fanOut(
      (_: any, runtime: any) => runtime.signal.addEventListener("abort", noop),
      Array(50).fill(0),
    ).compile();
    await Promise.all(Array.from({ length: 50 }, () => graph.invoke({}, { signal })));
    expect(warn).not.toHaveBeenCalled();
    warn.mockRestore();
  });
});
