import { runInNewContext } from "node:vm";
import { Command, interrupt, isTransient, lastValue, MemoryStore, sleep, task } from "stepgraph";
import { expect, test } from "vitest";
import { failure, saved, single, thread } from "../helpers.js";

/** The value of this code in another realm, as under Jest. */
const foreign = (code: string) => runInNewContext(`(${code})`);
const here = (code: string) => new Function(`return (${code})`)();

test.each([
  "new Date(5)",
  "new Map([[1, { a: [new Set([2])] }]])",
  "/x/g",
  "Uint8Array.of(1)",
  "Float64Array.of(1).buffer",
  "new DataView(new ArrayBuffer(1))",
])("%s of another realm is stored, and read as one of this", async (code) => {
  const graph = single(() => ({ log: [foreign(code)] })).compile(saved());
  await graph.invoke({}, thread);
  const { log } = (await graph.getState(thread)).values;
  expect(log).toEqual([here(code)]);
});

test.each(["new (class extends Map {})()", "new (class Date {})()"])("%s is still refused", async (code) => {
  const graph = single(() => ({ log: [foreign(code)] })).compile(saved());
  await failure(graph.invoke({}, thread), "UNSTORABLE_VALUE", "codec");
});

test("no two runs share a default from another realm", async () => {
  const state = { seen: lastValue<Set<number>>().default(foreign("new Set()")), size: lastValue().optional() };
  const graph = single(({ seen }: any) => ({ size: seen.add(Math.random()).size }), {}, state).compile();
  for (const _ of [1, 2]) expect((await graph.invoke({})).values.size).toBe(1);
});

test("a cache tells its values apart, and knows equal ones", async () => {
  let calls = 0;
  const graph = single(() => ({ log: [++calls] }), { cache: {} }).compile();
  for (const time of [1, 1, 2]) await graph.invoke({ log: [foreign(`new Date(${time})`)] });
  expect(calls).toBe(2);
});

test("its Date is a time to sleep until, and to filter by", async () => {
  const graph = single(() => sleep(foreign("new Date(4e12)"))).compile({ ...saved(), name: "nap" });
  expect((await graph.invoke({}, thread)).wakeAt).toEqual(new Date(4e12));
  const store = new MemoryStore();
  await store.put([], "k", { at: new Date(5) });
  expect(await store.search([], { filter: { at: { $gt: foreign("new Date(4)") } } })).toHaveLength(1);
});

test("its error is replayed with its class and fields, and its bugs are not retried", async () => {
  const fail = task("fail", () => Promise.reject(foreign("Object.assign(new RangeError('far'), { status: 7 })")));
  const describeError = (error: any) => [error instanceof RangeError, error.message, error.status];
  const graph = single(async () => ({ log: [await fail().catch(describeError), interrupt("?")] })).compile(saved());
  await graph.invoke({}, thread);
  expect((await graph.invoke(new Command({ resume: 1 }), thread)).values.log).toEqual([[true, "far", 7], 1]);
  expect(
    ["x is not a function", "fetch failed"].map((text) => isTransient(foreign(`new TypeError("${text}")`))),
  ).toEqual([false, true]);
});
