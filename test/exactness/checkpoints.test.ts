import { Command, getRuntime, interrupt, lastValue, Send, START, task, typed } from "stepgraph";
import { expect, test } from "vitest";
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
  sleep,
  thread,
} from "../helpers.js";
import { onEachBackend } from "./backends.js";

const resume = (answer: any) => new Command({ resume: answer });
const ask = (_: unknown, { node }: any) => ({ log: [`${node}=${interrupt("ok?")}`] });
const readHistory = async (graph: any, query?: object): Promise<any[]> =>
  (await collect(graph.getStateHistory({ ...thread, ...query }))).reverse();

onEachBackend((open) => {
  test.each(["sync", "async"])("a checkpoint stays as it was announced, whatever follows (%s)", async (durability) => {
    let fails = true;
    const flaky = () => (fails ? Promise.reject(new Error("down")) : { log: ["flaky"] });
    const twice = () => ({ log: [`${interrupt(1)}${interrupt(2)}`] });
    const child = chain({ first: logs, twice }).compile({ checkpointer: "thread" });
    const build = () => parallel({ child, done: logs, flaky }).compile({ checkpointer: open() });
    const announced: any[] = [];
    const run = async (input: unknown, options?: object) => {
      for await (const { type, data } of build().stream(input, {
        ...thread,
        ...options,
        durability,
        streamMode: "checkpoints",
      }))
        if (type === "checkpoints") announced.push(data);
    };
    await failure(run({}), "NODE_FAILED");
    fails = false;
    await run(resume("a"));
    announced.push(await build().updateState(thread, { log: ["edit"] }));
    await run(resume("b"));
    await run(resume("c"), { checkpointId: announced[2].checkpointId });

    expect(announced.map(({ source }) => source)).toEqual(["input", "stop", "stop", "edit", "step", "fork", "step"]);
    expect(await readHistory(build())).toEqual(announced);
    for (const snapshot of announced)
      expect(await build().getState({ ...thread, checkpointId: snapshot.checkpointId })).toEqual(snapshot);
    await open().prune({ keepLast: 4 });
    expect(await readHistory(build())).toEqual(announced.slice(-4));
  });

  test("what a live run shows of its step stays readable, and the step's start stays empty", async () => {
    const slow = gate();
    const graph = parallel({ quick: logs, slow: () => slow.opened }).compile({ checkpointer: open() });
    const running = graph.invoke({}, thread);
    await expect.poll(async () => (await graph.getState(thread))?.values.log).toEqual(["quick"]);
    const progress = await graph.getState(thread);
    slow.open();
    await running;
    expect(await graph.getState({ ...thread, checkpointId: progress.checkpointId })).toEqual(progress);
    const start = await graph.getState({ ...thread, checkpointId: progress.parentId });
    expect(start).toMatchObject({ source: "input", values: { log: [] }, next: ["quick", "slow"] });
  });

  test("a fork from a step's start runs all of it anew, and one from a stop only the rest", async () => {
    const [ran, ids]: [string[], Set<string>] = [[], new Set()];
    const note = (name: string) => () => {
      ran.push(name);
      ids.add(getRuntime().taskId);
    };
    const [hold, pay] = [task("hold", note("hold")), task("pay", note("pay"))];
    const child = chain({ first: note("first"), second: () => hold().then(() => interrupt("ok?") && pay()) }).compile();
    const graph = parallel({ child, sibling: note("sibling") }).compile({ checkpointer: open() });
    await graph.invoke({}, thread);
    await graph.invoke(resume(true), thread);
    const [start, stop] = await readHistory(graph);
    const all = ran.splice(0).sort();

    await graph.invoke(null, { ...thread, checkpointId: start.checkpointId });
    await graph.invoke(resume(true), thread);
    expect(ran.splice(0).sort()).toEqual(all);
    for (const _ of [1, 2]) await graph.invoke(resume(true), { ...thread, checkpointId: stop.checkpointId });
    expect(ran).toEqual(["pay", "pay"]);
    expect(ids.size).toBe(10);
  });

  test("a fork takes a subgraph's memory back with it", async () => {
    const count = ({ turns }: any) => ({ turns: turns + 1, value: turns + 1 });
    const child = chain({ count }, { ...basic, turns: lastValue().default(0) }).compile({ checkpointer: "thread" });
    const graph = chain({ child }).compile({ checkpointer: open() });
    await graph.invoke({}, thread);
    const { checkpointId } = await graph.getState(thread);
    for (const _ of [2, 3]) await graph.invoke({}, thread);
    expect((await graph.invoke({}, { ...thread, checkpointId })).values.value).toBe(2);
    expect((await graph.invoke({}, thread)).values.value).toBe(3);
  });

  test("a call that is refused adds no checkpoint", async () => {
    const graph = chain({ ask }).compile({ checkpointer: open() });
    await graph.invoke({}, thread);
    const before = await readHistory(graph);
    const first = { ...thread, checkpointId: before[0].checkpointId };
    await failure(graph.invoke(resume(1), first), "INVALID_RESUME");
    await failure(graph.invoke({}, thread), "THREAD_PAUSED");
    await failure(graph.updateState(first, { nope: 1 }), "INVALID_UPDATE");
    await failure(graph.updateState(thread, { value: noop }), "UNSTORABLE_VALUE");
    await failure(graph.invoke(new Command({ resume: 1, update: { value: noop } }), thread), "UNSTORABLE_VALUE");
    expect(await readHistory(chain({ ask }).compile({ checkpointer: open() }))).toEqual(before);
    expect((await graph.invoke(resume(1), thread)).values.log).toEqual(["ask=1"]);
  });

  test("a snapshot lists its tasks, each with what it came to", async () => {
    const ids: string[] = [];
    const work = ({ n }: any, { taskId }: any) => {
      ids[n] = taskId;
      if (n === 2) throw new Error("broken");
      return { log: [n === 0 ? "zero" : `${interrupt("first?")}${interrupt("second?")}`] };
    };
    const build = () =>
      loose()
        .addNode("work", work, { input: typed() })
        .addConditionalEdges(START, () => [0, 1, 2].map((n) => new Send("work", { n })))
        .compile({ checkpointer: open() });
    await failure(build().invoke({}, thread), "NODE_FAILED");
    await failure(build().invoke(resume("yes"), thread), "NODE_FAILED");
    const [start, , last] = await readHistory(build());
    expect(start.tasks).toEqual(
      ids.map((id, n) => ({ id, node: "work", status: "pending", payload: { n }, interrupts: [], answers: [] })),
    );
    expect(last).toMatchObject({
      status: "failed",
      tasks: [
        { id: ids[0], status: "done", result: [{ log: ["zero"] }] },
        { status: "paused", interrupts: [{ value: "second?" }], answers: [{ value: "first?", answer: "yes" }] },
        { status: "failed", payload: { n: 2 }, error: { message: expect.stringContaining("broken") } },
      ],
    });
  });

  test("a task that has finished still shows its answers, and an abort is a stop of its own", async () => {
    const stop = new AbortController();
    const wait = async (_: unknown, { signal }: any) => {
      interrupt("wait?");
      await sleep(20).then(() => stop.abort());
      await aborted(signal);
    };
    const graph = parallel({ ask, wait }).compile({ checkpointer: open() });
    const { interrupts } = await graph.invoke({}, thread);
    const answers = Object.fromEntries(interrupts.map(({ id }: any) => [id, 1]));
    await failure(graph.invoke(resume(answers), { ...thread, signal: stop.signal }), "ABORTED");
    await expect.poll(async () => (await graph.getState(thread)).status).toBe("cancelled");
    const history = await readHistory(graph);
    expect(history.map(({ source, status }) => `${source} ${status}`)).toEqual([
      "input pending",
      "stop paused",
      "stop cancelled",
    ]);
    expect(history[2].tasks).toMatchObject([{ status: "done", answers: [{ answer: 1 }] }, { status: "pending" }]);
  });

  test("a subgraph's state and history can be read, at any depth", async () => {
    const keys = { ...basic, own: lastValue().default(0) };
    const step = ({ own }: any) => ({ own: own + 1 });
    const inner = chain({ a: step, b: step, ask }, keys).compile();
    const graph = chain({ middle: chain({ before: logs, inner }).compile() }).compile({ checkpointer: open() });
    const path = ["middle", "inner"];
    await graph.invoke({}, thread);
    const paused = await graph.getState({ ...thread, path });
    expect(paused).toMatchObject({ status: "paused", values: { own: 2, log: ["before"] }, next: ["ask"] });
    expect(paused.interrupts).toEqual((await graph.getState(thread)).interrupts);
    await graph.invoke(resume(1), thread);

    const history = await readHistory(graph, { path });
    expect(history.map(({ values, status, next }) => `${values.own} ${status} ${next}`)).toEqual(
      expect.arrayContaining(["0 pending a", "1 pending b", "2 pending ask", "2 paused ask", "2 done "]),
    );
    for (const snapshot of history)
      expect(await graph.getState({ ...thread, path, checkpointId: snapshot.checkpointId })).toEqual(snapshot);
    expect(await graph.getState({ ...thread, path })).toBeUndefined();
    await failure(graph.getState({ ...thread, path: ["midle"] }), "INVALID_OPTION", "'middle'");
  });

  test("one of several subgraphs at a node is named by its task's id", async () => {
    const invoked = chain({ ask }).compile({ checkpointer: "inherit" });
    const child = chain({ call: ({ value }: any) => invoked.invoke({ value: -value }) }).compile();
    const graph = loose()
      .addNode("child", child)
      .addConditionalEdges(START, () => [1, 2].map((value) => new Send("child", { value })))
      .compile({ checkpointer: open() });
    await graph.invoke({}, thread);
    const { id } = (await graph.getState(thread)).tasks[1];
    await failure(graph.getState({ ...thread, path: ["child"] }), "INVALID_OPTION", id);
    expect((await graph.getState({ ...thread, path: [id] })).values.value).toBe(2);
    expect((await graph.getState({ ...thread, path: [id, "call"] })).values.value).toBe(-2);
  });
});
