import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { type Checkpointer, END, lastValue, list, START, StateGraph, type ThreadQuery } from "stepgraph";
import { figure, median, timed } from "../report.js";
import { type Backend, cold } from "./backends.js";

type Row = Record<string, string | number>;

const range = (count: number): number[] => Array.from({ length: count }, (_, index) => index);
/** 1 kB that no database can compress. */
const message = (role: string) => ({ role, content: randomBytes(750).toString("base64") });

async function typical(times: number, work: (index: number) => unknown): Promise<number> {
  const all: number[] = [];
  for (const index of range(times)) all.push(await timed(() => work(index)));
  return median(all);
}

async function inBatches(count: number, work: (index: number) => Promise<unknown>): Promise<void> {
  for (let start = 0; start < count; start += 100) await Promise.all(range(100).map((index) => work(start + index)));
}

const chatOn = (checkpointer: Checkpointer) =>
  new StateGraph({ messages: list<ReturnType<typeof message>>() })
    .addNode("reply", async () => ({ messages: [message("assistant")] }))
    .addEdge(START, "reply")
    .compile({ checkpointer });

async function talk(graph: ReturnType<typeof chatOn>, threadId: string, turns: number): Promise<void> {
  for (const _ of range(turns)) await graph.invoke({ messages: [message("user")] }, { threadId });
}

/** What a chat with its whole history adds to an empty database, and how long it takes to read. */
export async function chatSize(backend: Backend, turns: number): Promise<Row> {
  const name = `chat${turns}`;
  const first = backend.checkpointer(name);
  await first.createThread("chat");
  await first.close();
  const [empty, checkpointer] = [await backend.bytes(name), backend.checkpointer(name)];
  await talk(chatOn(checkpointer), "chat", turns);
  const read = await typical(15, async () => {
    assert.equal((await chatOn(cold(checkpointer)).getState({ threadId: "chat" }))?.values.messages?.length, 2 * turns);
  });
  let checkpoints = 0;
  const history = await timed(async () => {
    for await (const _ of chatOn(cold(checkpointer)).getStateHistory({ threadId: "chat" })) checkpoints++;
  });
  assert.equal(checkpoints, 2 * turns);
  const records = await checkpointer["~threads"].log.read("chat", 1, 2 ** 31);
  await checkpointer.close();
  const total = (await backend.bytes(name)) ?? records.reduce((sum, { text }) => sum + text.length, 0);
  return {
    turns,
    "text, kB": 2 * turns,
    "empty tables, kB": (empty ?? 0) / 1000,
    "added, kB": (total - (empty ?? 0)) / 1000,
    "added / text": (total - (empty ?? 0)) / (2000 * turns),
    "cold getState, ms": read,
    "whole history, ms": history,
  };
}

/** A turn early and late in a chat, taken alternately so that both meet the same machine. */
export async function turnCost(backend: Backend): Promise<Row> {
  const checkpointer = backend.checkpointer("turns");
  const graph = chatOn(checkpointer);
  await talk(graph, "long", 950);
  for (const index of range(20)) await talk(graph, `short${index}`, 7);
  const [early, late]: [number[], number[]] = [[], []];
  for (const index of range(100)) {
    early.push(await timed(() => talk(graph, `short${index % 20}`, 1)));
    late.push(await timed(() => talk(graph, "long", 1)));
  }
  await checkpointer.close();
  return { "turn 10, ms": median(early), "turn 1,000, ms": median(late), ratio: median(late) / median(early) };
}

/** A cold read of a small state, behind a short history and a long one. */
export async function coldRead(backend: Backend): Promise<Row> {
  const checkpointer = backend.checkpointer("cold");
  const graphOn = (on: Checkpointer) =>
    StateGraph.dynamic({ n: lastValue<number>() })
      .addNode("count", ({ n }) => ({ n: n - 1 }))
      .addEdge(START, "count")
      .addConditionalEdges("count", ({ n }) => (n > 0 ? "count" : END))
      .compile({ checkpointer: on });
  const row: Row = {};
  for (const steps of [1_000, 10_000, 100_000]) {
    const threadId = `${steps}`;
    await graphOn(checkpointer).invoke({ n: steps }, { threadId, recursionLimit: steps, durability: "async" });
    row[`${figure(steps)} steps, ms`] = await typical(25, async () => {
      assert.equal((await graphOn(cold(checkpointer)).getState({ threadId }))?.values.n, 0);
    });
  }
  await checkpointer.close();
  return row;
}

/** One page of threads, out of many. */
export async function listing(backend: Backend, threads: number): Promise<Row> {
  const checkpointer = backend.checkpointer(`list${threads}`);
  await inBatches(threads, (index) =>
    checkpointer.createThread(`t${index}`, { metadata: { app: "a", user: index % (threads / 20) } }),
  );
  await backend.settle?.();
  const page = (query: ThreadQuery, expected = 20) =>
    typical(15, async () => {
      let count = 0;
      for await (const _ of checkpointer.listThreads({ ...query, limit: 20 })) count++;
      assert.equal(count, expected);
    });
  const row = {
    threads,
    "newest, ms": await page({ orderBy: "updatedAt" }),
    "by status, ms": await page({ status: "paused", orderBy: "updatedAt" }, 0),
    "by a rare tag, ms": await page({ metadata: { app: "a", user: 7 }, orderBy: "updatedAt" }),
    "by a common tag, ms": await page({ metadata: { app: "a" }, orderBy: "updatedAt" }),
  };
  await checkpointer.close();
  return row;
}

/** The store's calls, among many items. A namespace has 100, with vectors of 256 numbers. */
export async function storeCalls(backend: Backend, items: number): Promise<Row> {
  const store = backend.store(`store${items}`, {
    embed: (texts) => texts.map((text) => range(256).map((at) => Math.sin(at * Number(text)))),
  });
  const put = (index: number) => store.put(["users", `${index % (items / 100)}`], `${index}`, { text: `${index}` });
  await inBatches(items, put);
  await backend.settle?.();
  const row = {
    items,
    "put, ms": await typical(100, put),
    "get, ms": await typical(100, async () => assert.ok(await store.get(["users", "7"], "7"))),
    "query in a namespace, ms": await typical(15, async () =>
      assert.equal((await store.search(["users", "7"], { query: "7" }))[0]?.key, "7"),
    ),
    "query over all, ms": await typical(3, async () =>
      assert.equal((await store.search([], { query: "7" })).length, 10),
    ),
    "filter over all, ms": await typical(3, async () =>
      assert.equal((await store.search([], { filter: { text: "7" } })).length, 1),
    ),
    "namespaces, ms": await typical(3, async () => assert.equal((await store.listNamespaces()).length, items / 100)),
  };
  await store.close();
  return row;
}
