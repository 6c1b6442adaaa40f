import { Command, entrypoint, getRuntime, interrupt, task, typed } from "stepgraph";
import { expect, test, vi } from "vitest";
import { z } from "zod";
import { collect, failure, logs, saved, single, sleep, thread } from "../helpers.js";

const resume = (answer: unknown) => new Command({ resume: answer });

test("an entrypoint stores its tasks, pauses, and saves for the next turn", async () => {
  const write = vi.fn(async (topic: string) => `on ${topic}`);
  const draft = task("draft", write);
  const essay = entrypoint({ name: "essay", ...saved() }, async (topic: string, { previous, interrupt }) => {
    const text = await draft(topic);
    return entrypoint.final({ value: [interrupt(text), previous], save: text });
  });
  expect(await essay.invoke("cats", thread)).toMatchObject({
    status: "paused",
    values: undefined,
    interrupts: [{ node: "essay", value: "on cats" }],
  });
  expect((await essay.invoke(resume(1), thread)).values).toEqual([1, undefined]);
  expect(write).toHaveBeenCalledOnce();
  await essay.invoke("dogs", thread);
  expect((await essay.invoke(resume(2), thread)).values).toEqual([2, "on cats"]);
  expect(await essay.getState(thread)).toMatchObject({ status: "done", values: [2, "on cats"] });
});

test("previous is the last result, which updateState replaces, and any input is one", async () => {
  const sum = entrypoint(
    { name: "sum", previous: typed<number>(), ...saved() },
    (n: number | undefined, { previous = 0 }) => previous + (n ?? 100),
  );
  const totals = [];
  for (const n of [1, 0, undefined]) totals.push((await sum.invoke(n, thread)).values);
  await sum.updateState(thread, 5);
  expect([...totals, (await sum.invoke(1, thread)).values]).toEqual([1, 1, 101, 6]);
});

test("an entrypoint parses its input, and streams its tasks' results", async () => {
  const double = task("double", (n: number) => n * 2);
  const flow = entrypoint({ name: "flow", input: z.string().transform(Number) }, async (n) => double(await double(n)));
  const chunks = await collect<any>(flow.stream("1", { streamMode: ["updates", "values"] }));
  expect(chunks.map(({ node, data }) => [node, data])).toEqual([
    ["double", 2],
    ["double", 4],
    ["flow", 4],
    [undefined, 4],
  ]);
  await failure(flow.invoke(1 as any), "INVALID_INPUT");
});

test("concurrent tasks get their own results back, whatever order they start in", async () => {
  let flip = false;
  const work = vi.fn(async (name: string) => `${name}${work.mock.calls.length}`);
  const job = task("job", work);
  const flow = entrypoint({ name: "flow", ...saved() }, async () => {
    flip = !flip;
    const results = await Promise.all(
      ["a", "b"].map((name, index) => sleep(+flip === index ? 5 : 0).then(() => job(name))),
    );
    results.push(await job("a"));
    interrupt("?");
    return results;
  });
  await flow.invoke({}, thread);
  expect((await flow.invoke(resume(1), thread)).values).toEqual(["a1", "b2", "a3"]);
});

test("tasks ask their own questions, and one that is in flight at a pause is stored", async () => {
  const [slow, starts] = [vi.fn(() => sleep(5).then(() => "slow")), [] as string[]];
  const ask = task("ask", (name: string) => starts.push(name) && `${name}${interrupt("same")}`);
  const flow = entrypoint({ name: "flow", ...saved() }, () => Promise.all([ask("x"), ask("y"), task("slow", slow)()]));
  const { interrupts }: any = await flow.invoke({}, thread);
  await flow.invoke(resume({ [interrupts[1].id]: 2 }), thread);
  expect((await flow.invoke(resume(1), thread)).values).toEqual(["x1", "y2", "slow"]);
  expect([slow.mock.calls.length, starts]).toEqual([1, ["x", "y", "y", "x"]]);
});

test("a task's error reaches its caller as it is, and the run's caller wrapped once", async () => {
  const [cause, good] = [new Error("boom"), vi.fn(() => 1)];
  const bad = vi
    .fn(async () => 2)
    .mockRejectedValueOnce(cause)
    .mockRejectedValueOnce(cause);
  const [first, second] = [task("good", good), task("bad", bad)];
  const flow = entrypoint(
    { name: "flow", ...saved() },
    async () => (await first()) + (await second().catch((error) => (error === cause ? second() : 0))),
  );
  expect((await failure(flow.invoke({}, thread), "NODE_FAILED")).cause).toBe(cause);
  expect([(await flow.invoke(null, thread)).values, good.mock.calls.length]).toEqual([3, 1]);
});

test("a task works within a node and within a task, with its policies and a runtime of its own", async () => {
  const ids = new Set<string>();
  const work = vi.fn(() => {
    const { attempt, taskId } = getRuntime();
    ids.add(taskId);
    if (attempt === 1) throw new Error("boom");
    return attempt;
  });
  const inner = task("inner", work, { retry: { initialMs: 0 }, cache: {} });
  const outer = task("outer", () => inner());
  const graph = single(async () => ({ value: await outer() })).compile();
  expect([(await graph.invoke({})).values.value, (await graph.invoke({})).values.value]).toEqual([2, 2]);
  expect([work.mock.calls.length, ids.size]).toEqual([2, 1]);
  await failure(() => outer(), "OUTSIDE_NODE", "'outer'");
});

test("a task that is not awaited still ends before its node does", async () => {
  const done = vi.fn();
  await single(() => void task("later", () => sleep(5).then(done))())
    .compile()
    .invoke({});
  expect(done).toHaveBeenCalled();
});

test("an entrypoint returns a Command, but never one inside final", async () => {
  const handoff = entrypoint({ name: "handoff" }, () => new Command({ graph: Command.PARENT, goto: "b" }));
  const graph = single(() => handoff.invoke({}), { ends: ["b"] })
    .addNode("b", logs)
    .compile();
  expect((await graph.invoke({})).values.log).toEqual(["b"]);
  const nested = entrypoint({ name: "nested" }, (): any => entrypoint.final({ value: new Command({}), save: 1 }));
  await failure(nested.invoke({}), "INVALID_UPDATE", "never one inside the other");
});

test("instances as arguments are told apart by a key, and refused without one", async () => {
  class User {
    #id: string;
    constructor(id: string) {
      this.#id = id;
    }
    get id() {
      return this.#id;
    }
  }
  const client = Object.assign(new EventTarget(), { sent: 0, send: () => client.sent++ });
  const work = (user: User, via: typeof client) => user.id + via.send();
  const unkeyed = entrypoint({ name: "flow", ...saved() }, () => task("greet", work)(new User("a"), client));
  await failure(unkeyed.invoke({}, thread), "UNSTORABLE_VALUE", "task 'greet'", "key");
  const greet = task("greet", work, { key: (user) => user.id });
  const order = ["a", "b"];
  const flow = entrypoint({ name: "flow", ...saved() }, async () => {
    const results = await Promise.all(order.reverse().map((id) => greet(new User(id), client)));
    return interrupt("?") && results;
  });
  await flow.invoke({}, thread);
  expect((await flow.invoke(resume(true), thread)).values).toEqual(["a1", "b0"]);
});

test("a task's caller may change its result, without changing what is stored or cached", async () => {
  const numbers = task("numbers", () => [2, 1], { cache: {} });
  const flow = entrypoint({ name: "flow", ...saved() }, async () => [
    (await numbers()).pop(),
    interrupt("?"),
    (await numbers()).pop(),
  ]);
  await flow.invoke({}, thread);
  expect((await flow.invoke(resume(0), thread)).values).toEqual([1, 0, 1]);
});

test("maxConcurrency limits a function's tasks", async () => {
  let [running, most] = [0, 0];
  const work = task("work", async () => {
    most = Math.max(most, ++running);
    await sleep();
    running--;
  });
  await entrypoint({ name: "flow" }, () => Promise.all([work(), work(), work(), work()])).invoke(
    {},
    { maxConcurrency: 2 },
  );
  expect(most).toBe(2);
});
