import {
  Command,
  END,
  interrupt,
  lastValue,
  list,
  MemoryCheckpointer,
  reducer,
  Send,
  START,
  topic,
  typed,
  untracked,
} from "stepgraph";
import { afterEach, describe, expect, test, vi } from "vitest";
import {
  aborted,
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

afterEach(() => vi.useRealTimers());

const history = (graph: any, query = {}) => collect<any>(graph.getStateHistory({ ...thread, ...query }));
const asks = () => ({ log: [interrupt("?")] });

describe("history", () => {
  test("is newest first, linked by parentId, and can be paged, whatever the clock does", async () => {
    vi.useFakeTimers({ toFake: ["Date"] });
    const back = (s: any, runtime: any) => vi.setSystemTime(Date.now() - 1000) && logs(s, runtime);
    const graph = chain({ a: back, b: back }).compile(saved());
    await graph.invoke({}, thread);
    const all = await history(graph);
    expect(all.map(({ step, next, values }) => [step, next, values.log])).toEqual([
      [2, [], ["a", "b"]],
      [1, ["b"], ["a"]],
      [0, ["a"], []],
    ]);
    expect(all.map(({ parentId }) => parentId)).toEqual([all[1].checkpointId, all[2].checkpointId, undefined]);
    expect(await history(graph, { before: all[0].checkpointId, limit: 1 })).toEqual([all[1]]);
    for (const one of all) expect(await graph.getState({ ...thread, checkpointId: one.checkpointId })).toEqual(one);
    expect(await history(graph, { threadId: "unknown" })).toEqual([]);
  });

  test("reads the same after a reducer's code has changed", async () => {
    const options = saved();
    const build = (reduce: any) => single(() => ({ n: 3 }), {}, { n: reducer(reduce, () => 1) }).compile(options);
    const old = build((a: number, b: number) => a + b);
    await old.invoke({ n: 2 }, thread);
    expect(await history(build((a: number, b: number) => a * b * 10))).toEqual(await history(old));
  });

  test.each(["sync", "async", "exit"])("under durability %s ends with the same state", async (durability) => {
    const graph = chain({ a: logs, b: asks, c: logs }).compile(saved());
    await graph.invoke({}, { ...thread, durability });
    await graph.invoke(new Command({ resume: "b" }), { ...thread, durability });
    const all = await history(graph);
    expect([all[0].values.log, all.length]).toEqual([["a", "b", "c"], durability === "exit" ? 2 : 5]);
  });

  test("has a task's writes as soon as it ends", async () => {
    const { open, opened } = gate();
    const graph = parallel({ a: logs, b: () => opened }).compile(saved());
    const run = graph.invoke({}, thread);
    await vi.waitFor(async () =>
      expect(await graph.getState(thread)).toMatchObject({ status: "pending", values: { log: ["a"] }, next: ["b"] }),
    );
    open();
    await run;
  });
});

describe("a fork", () => {
  test("changes no old checkpoint, and has task ids of its own", async () => {
    const ids = new Set();
    const graph = chain({ a: logs, b: (s: any, runtime: any) => ids.add(runtime.taskId) && logs(s, runtime) }).compile(
      saved(),
    );
    await graph.invoke({}, thread);
    const before = await history(graph);
    const { checkpointId } = before[1];
    expect((await graph.invoke(null, { ...thread, checkpointId })).values.log).toEqual(["a", "b"]);
    const edited = await graph.updateState({ ...thread, checkpointId }, { log: ["edit"] });
    expect(edited.parentId).toBe(checkpointId);
    expect((await graph.invoke(null, thread)).values.log).toEqual(["a", "edit", "b"]);
    expect([(await history(graph)).slice(-3), ids.size]).toEqual([before, 3]);
  });

  test("from a pause takes the new answer, at the first pause as at the second", async () => {
    const graph = single(() => ({ log: [interrupt(1), interrupt(2)] })).compile(saved());
    const pauses = [];
    for (const input of [{}, new Command({ resume: "a" }), new Command({ resume: "b" })]) {
      await graph.invoke(input, thread);
      pauses.push(await graph.getState(thread));
    }
    expect((await history(graph)).slice(0, -1)).toEqual(pauses.toReversed());
    const from = ({ checkpointId }: any, resume: string) =>
      graph.invoke(new Command({ resume }), { ...thread, checkpointId });
    expect((await from(pauses[1], "B")).values.log).toEqual(["a", "B"]);
    await from(pauses[0], "A");
    expect((await graph.invoke(new Command({ resume: "C" }), thread)).values.log).toEqual(["A", "C"]);
  });
});

describe("updateState", () => {
  const payments = (pay: any, options?: any) =>
    loose({ amounts: lastValue(), log: list() })
      .addNode("pay", pay, { input: typed() })
      .addConditionalEdges(START, (s: any) => s.amounts.map((amount: number) => new Send("pay", amount)))
      .compile({ ...saved(), ...options });

  test("asks the routers again, so that a corrected amount is the one that is sent", async () => {
    const graph = payments((amount: number) => ({ log: [amount] }), { interruptBefore: ["pay"] });
    await graph.invoke({ amounts: [1000] }, thread);
    expect(await graph.updateState(thread, { amounts: [100, 5] })).toMatchObject({
      status: "paused",
      next: ["pay", "pay"],
    });
    expect((await graph.invoke(null, thread)).values.log).toEqual([100, 5]);
  });

  test("repeats no Send that has finished, and applies no approval to a corrected one", async () => {
    const paid: number[] = [];
    const graph = payments((amount: number) => void ((amount < 50 || interrupt(amount)) && paid.push(amount)));
    await graph.invoke({ amounts: [5, 1000] }, thread);
    await graph.updateState(thread, { amounts: [5, 100] });
    expect((await graph.invoke(new Command({ resume: true }), thread)).interrupts).toMatchObject([{ value: 100 }]);
    await graph.invoke(new Command({ resume: true }), thread);
    expect(paid).toEqual([5, 100]);
  });

  test("sends a corrected item that takes the place of a finished one", async () => {
    const graph = payments((amount: number) => (amount < 0 ? Promise.reject("bad") : { log: [amount] }));
    await failure(graph.invoke({ amounts: [1, -2] }, thread), "NODE_FAILED");
    await failure(graph.updateState(thread, { amounts: [2] }), "FINISHED_SEND", "drops the Send to 'pay'");
    // 2 may correct either item, so the finished one is dropped in an edit of its own.
    await failure(graph.updateState(thread, { amounts: [2] }, { finishedSends: "keep" }), "FINISHED_SEND", "{ key }");
    await graph.updateState(thread, { amounts: [-2] }, { finishedSends: "keep" });
    await graph.updateState(thread, { amounts: [2] });
    expect((await graph.invoke(null, thread)).values.log.toSorted()).toEqual([1, 2]);
  });

  test.each([
    ["copies it", (s: any, item: number) => ({ ...s, item }), (p: any) => p.item * p.value],
    ["is derived from it", (s: any, item: number) => ({ total: item * s.value }), (p: any) => p.total],
  ])("repeats no finished Send whose payload %s", async (_, payload, total) => {
    const graph = loose()
      .addNode("pay", (p: any) => (total(p) > 10 ? Promise.reject("too much") : { log: [total(p)] }), {
        input: typed(),
      })
      .addConditionalEdges(START, (s: any) => [1, 2].map((item) => new Send("pay", payload(s, item))))
      .compile(saved());
    await failure(graph.invoke({ value: 10 }, thread), "NODE_FAILED");
    await failure(graph.updateState(thread, { value: 3 }), "FINISHED_SEND", "changes the Send to 'pay'");
    await graph.updateState(thread, { value: 3 }, { finishedSends: "keep" });
    expect((await graph.invoke(null, thread)).values.log).toEqual([10, 6]);
  });

  test("of one key leaves alone the routers that do not read it, and the questions", async () => {
    const state = { ...basic, news: topic(), client: untracked() };
    const graph = chain({ first: () => ({ news: [1], client: { to: "z" } }), a: logs }, state)
      .addNodes({ b: logs, c: noop, x: logs, y: logs, z: logs, old: logs, edited: logs })
      .addEdge("first", "b")
      .addEdge("first", "c")
      .addConditionalEdges("a", (s: any) => [s.news.length ? "x" : END, s.log.length === 1 ? "y" : END, s.client.to])
      .addConditionalEdges("b", () => interrupt("where?"))
      .addConditionalEdges("c", (s: any) => (s.value ? "edited" : ["old", "x"]))
      .compile({ ...saved(), interruptBefore: ["x"] });
    await graph.invoke({}, thread);

    expect((await graph.invoke(new Command({ resume: "y" }), thread)).next).toEqual(["old", "x", "y", "z"]);
    expect((await graph.updateState(thread, { value: true })).next).toEqual(["edited", "x", "y", "z"]);
  });

  test("leaves a paused subgraph and its question as they are, unless its payload is corrected", async () => {
    const charge = vi.fn();
    const child = chain({ charge, ask: (s: any) => ({ log: [interrupt(s.value)] }) }).compile();
    const graph = loose({ ...basic, note: lastValue().optional() })
      .addNode("sub", child)
      .addConditionalEdges(START, (s: any) => [1, 2].map((value) => new Send("sub", { ...s, value })))
      .compile(saved());
    const { interrupts } = await graph.invoke({}, thread);
    await graph.invoke(new Command({ resume: { [interrupts[0].id]: "one" } }), thread);
    for (const update of [{}, { note: 1 }])
      expect((await graph.updateState(thread, update, { finishedSends: "keep" })).interrupts).toEqual([interrupts[1]]);
    expect((await graph.invoke(new Command({ resume: "two" }), thread)).values.log).toEqual(["one", "two"]);
    expect(charge).toHaveBeenCalledTimes(2);
  });

  test("can change the branch, and keeps the tasks that came from a Command", async () => {
    const graph = single(() => new Command({ goto: "kept" }))
      .addNodes({ kept: logs, x: logs, y: logs })
      .addConditionalEdges("a", (s: any) => s.value)
      .compile({ ...saved(), interruptAfter: ["a"] });
    await graph.invoke({ value: "x" }, thread);
    expect((await graph.updateState(thread, { value: END })).next).toEqual(["kept"]);
    expect((await graph.updateState(thread, { value: "y" }, { asNode: "a" })).next).toEqual(["kept", "y"]);
    expect((await graph.updateState(thread, {}, { asNode: "x" })).next).toEqual(["kept"]);
  });

  test("keeps what a router gave for each of several tasks", async () => {
    const graph = loose()
      .addNodes({ x: (n: any) => ({ log: [n.value] }), y: (s: any) => ({ log: [`y${s.value}`] }) })
      .addConditionalEdges(START, () => ["1", "2"].map((value) => new Send("x", { value })))
      .addConditionalEdges("x", (s: any) => new Send("y", { value: s.log[0] }))
      .compile({ ...saved(), interruptBefore: ["y"] });
    await graph.invoke({}, thread);
    await graph.updateState(thread, { value: "edit" });
    expect((await graph.invoke(null, thread)).values.log).toEqual(["1", "2", "y1", "y2"]);
  });

  test("with asNode stands for that node's result, and leaves its siblings pending", async () => {
    const graph = parallel({ a: asks, b: asks }).addNode("c", logs).addEdge("a", "c").compile(saved());
    await graph.invoke({}, thread);
    expect(await graph.updateState(thread, { log: ["human"] }, { asNode: "a" })).toMatchObject({
      next: ["b"],
      interrupts: [{ node: "b" }],
    });
    expect((await graph.invoke(new Command({ resume: "b" }), thread)).values.log).toEqual(["human", "b", "c"]);
  });

  test("wins over what a finished sibling wrote, and keeps the open question", async () => {
    const graph = parallel({ a: asks, b: () => ({ value: "b", log: ["b"] }) }).compile(saved());
    const { interrupts } = await graph.invoke({}, thread);
    expect(await graph.updateState(thread, { value: "edit", log: ["edit"] })).toMatchObject({
      status: "paused",
      interrupts,
    });
    expect((await graph.invoke(new Command({ resume: "a" }), thread)).values).toEqual({
      value: "edit",
      log: ["b", "edit", "a"],
    });
  });

  test("starts an unknown thread, and leaves one as it was on a mistake", async () => {
    const graph = single(logs).compile(saved());
    const seeded = await graph.updateState(thread, { log: ["seed"] });
    expect(seeded).toMatchObject({ next: ["a"], values: { log: ["seed"] } });
    await failure(graph.updateState(thread, { nope: 1 }), "INVALID_UPDATE", "'nope'");
    await failure(graph.updateState(thread, {}, { asNode: "b" }), "INVALID_ROUTE", "asNode is 'b'");
    expect(await graph.getState(thread)).toEqual(seeded);
  });

  test("asks for the context only if a router reads it", async () => {
    const graph = single(noop)
      .addConditionalEdges("a", (s: any, { context }: any) => (s.value ? context.to : END))
      .compile(saved());
    await graph.invoke({}, { ...thread, context: { to: END } });
    await failure(graph.updateState(thread, { value: 1 }), "INVALID_CONTEXT", "pass { context }");
    expect((await graph.updateState(thread, { value: 1 }, { context: { to: "a" } })).next).toEqual(["a"]);
  });
});

describe("one run at a time", () => {
  test("a second is refused before any node runs, or waits its turn", async () => {
    const a = vi.fn(() => sleep(2));
    const graph = single(a).compile(saved());
    const first = graph.invoke({ log: ["0"] }, thread);
    await failure(graph.invoke({ log: ["refused"] }, thread), "THREAD_BUSY", "whenBusy");
    await failure(graph.updateState(thread, {}), "THREAD_BUSY");
    await Promise.all([
      first,
      ...["1", "2", "3"].map((turn) => graph.invoke({ log: [turn] }, { ...thread, whenBusy: "wait" })),
    ]);
    expect([(await graph.getState(thread)).values.log, a.mock.calls.length]).toEqual([["0", "1", "2", "3"], 4]);
  });

  test("a lease is renewed while a node works, and is not lost merely by expiring", async () => {
    vi.useFakeTimers();
    const graph = single(() => sleep(60_000).then(() => void vi.setSystemTime(Date.now() + 60_000))).compile(saved());
    const run = graph.invoke({}, thread);
    await vi.waitFor(() => expect(vi.getTimerCount()).toBe(2));
    await vi.advanceTimersByTimeAsync(50_000);
    await failure(graph.invoke({}, thread), "THREAD_BUSY");
    await vi.advanceTimersByTimeAsync(10_000);
    expect((await run).status).toBe("done");
  });

  test("a run whose lease was taken is aborted, and cannot write", async () => {
    vi.useFakeTimers();
    const a = vi
      .fn(logs)
      .mockImplementationOnce(((_: any, { signal }: any) => aborted(signal).then(() => ({ log: ["zombie"] }))) as any);
    const graph = single(a).compile(saved());
    const loser = failure(graph.invoke({}, thread), "LEASE_LOST", "'t'");
    await vi.waitFor(() => expect(a).toHaveBeenCalled());
    vi.setSystemTime(Date.now() + 11_000);
    await graph.invoke(null, thread);
    await vi.advanceTimersByTimeAsync(4_000);
    await loser;
    expect((await graph.getState(thread)).values.log).toEqual(["a"]);
  });

  test("a request id is taken once, whenever it is repeated", async () => {
    const work = vi.fn(logs).mockRejectedValueOnce(new Error("boom"));
    const graph = chain({ work, b: asks }).compile(saved());
    const turn = () => graph.invoke({ log: ["in"] }, { ...thread, requestId: "1" });
    const answer = () => graph.invoke(new Command({ resume: "yes" }), { ...thread, requestId: "2" });
    await failure(turn(), "NODE_FAILED");
    const paused = await turn();
    expect(await turn()).toEqual(paused);
    const done = await answer();
    await graph.invoke({}, thread);
    const latest = await history(graph);
    expect([await answer(), await turn(), await history(graph)]).toEqual([done, paused, latest]);
    expect(done.values.log).toEqual(["in", "work", "yes"]);
    const edit = () => graph.updateState(thread, { log: ["edit"] }, { requestId: "3" });
    expect(await edit()).toEqual(await edit());
  });

  test("a repeated request carries on after a drain, but not past a breakpoint", async () => {
    for (const [interruptBefore, status] of [
      [[], "done"],
      [["b"], "paused"],
    ]) {
      const controller = new AbortController();
      const graph = single(chain({ a: () => controller.abort(), b: logs }).compile({ interruptBefore })).compile(
        saved(),
      );
      await graph.invoke({}, { ...thread, requestId: "1", drain: controller.signal });
      expect((await graph.invoke({}, { ...thread, requestId: "1" })).status).toBe(status);
    }
  });
});

describe("a graph that has changed", () => {
  const stored = async () => {
    const checkpointer = new MemoryCheckpointer();
    const builder = parallel({ check: asks, side: () => ({ old: "kept" }) }, { ...basic, old: lastValue().optional() });
    await builder
      .addNode("last", logs)
      .addEdge(["check", "side"], "last")
      .compile({ checkpointer })
      .invoke({ value: "x" }, thread);
    return checkpointer;
  };
  const renamed = () =>
    parallel({ review: asks, side: noop }, { ...basic, fresh: lastValue().optional() })
      .addNode("last", logs)
      .addEdge(["review", "side"], "last");
  const migrate = [
    { version: 1, renameNodes: { check: "review" }, renameKeys: { old: "fresh" } },
    { version: 2, state: (values: any) => ({ ...values, value: [values.value] }) },
  ];

  test("refuses a thread whose pending node is gone, and still shows it", async () => {
    const graph = renamed().compile({ checkpointer: await stored() });
    await failure(graph.invoke(new Command({ resume: "yes" }), thread), "MIGRATION_NEEDED", "'check'", "migrate");
    expect(await graph.getState(thread)).toMatchObject({ status: "paused", next: ["check"] });
  });

  test("migrates each thread once, and an older graph then refuses it", async () => {
    const checkpointer = await stored();
    const graph = renamed().compile({ checkpointer, migrate });
    expect(await graph.getState(thread)).toMatchObject({ next: ["review"], values: { value: ["x"], fresh: "kept" } });
    expect((await graph.invoke(new Command({ resume: "yes" }), thread)).values).toEqual({
      value: ["x"],
      fresh: "kept",
      log: ["yes", "last"],
    });
    expect((await graph.invoke({}, thread)).values.value).toEqual(["x"]);
    expect((await graph.invoke({ value: "y" }, { threadId: "new" })).values.value).toBe("y");
    await failure(renamed().compile({ checkpointer }).getState(thread), "MIGRATION_NEEDED", "version 2");
  });

  test("carries a key that it no longer has along, unread", async () => {
    const options = saved();
    const wide = single(noop, {}, { ...basic, extra: lastValue() }).compile(options);
    await wide.invoke({ extra: 1 }, thread);
    expect((await single(logs).compile(options).invoke({}, thread)).values).toEqual({ log: ["a"] });
    expect((await wide.getState(thread)).values).toEqual({ log: ["a"], extra: 1 });
  });
});
