import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Checkpointer, END, MemoryCheckpointer, START } from "stepgraph";
import { SqliteCheckpointer } from "stepgraph/sqlite";
import { describe, expect, it, onTestFinished } from "vitest";
import { onEachBackend } from "../exactness/backends.js";
import { chain, collect, logs, loose, saved, single } from "../helpers.js";
import { payments, refused, served } from "./support.js";

function sqliteFile() {
  const folder = mkdtempSync(join(tmpdir(), "stepgraph server "));
  const opened: SqliteCheckpointer[] = [];
  onTestFinished(async () => {
    for (const checkpointer of opened) await checkpointer.close();
    rmSync(folder, { recursive: true });
  });
  return () => opened[opened.push(new SqliteCheckpointer(join(folder, "threads.db"))) - 1]!;
}

describe("assistants", () => {
  it("are the graphs, by name", async () => {
    const { ann } = await served({ pay: payments().graph, "a b/c": single(logs).compile() }, { basePath: "/api/x" });
    expect(await ann.assistants.get("a b/c")).toMatchObject({ assistant_id: "a b/c", graph_id: "a b/c" });
    expect(
      await ann.assistants.search({ sortBy: "name", select: ["name"], limit: 1, includePagination: true }),
    ).toEqual({
      assistants: [{ name: "a b/c" }],
      next: "1",
    });
    expect(await ann.assistants.search({ graphId: "pay" })).toMatchObject([{ name: "pay" }]);
    await refused(ann.assistants.get("constructor"), 404, "no assistant 'constructor'");
  });

  it("give their schemas, with private keys only if those may be seen", async () => {
    const keysOf = async (allow?: "all") => {
      const schemas = await (await served({ pay: payments().graph }, { allow })).ann.assistants.getSchemas("pay");
      return ["input", "output", "state"].map((side) => Object.keys(schemas[`${side}_schema`].properties).join());
    };
    expect(await keysOf()).toEqual(["amount", "amount,log", "amount,log"]);
    expect(await keysOf("all")).toEqual(["amount", "amount,log", "amount,log,token"]);
  });

  it("give their nodes and edges, and open subgraphs with xray", async () => {
    const graph = loose()
      .addNode("sub", single(logs).addEdge("a", END).compile())
      .addEdge(START, "sub")
      .addConditionalEdges("sub", () => "stop", { stop: END })
      .compile();
    const { ann } = await served({ graph });
    const closed = await ann.assistants.getGraph("graph");
    expect(closed.nodes.map((node: any) => node.id)).toEqual([START, "sub", END]);
    expect(closed.edges[1]).toEqual({ source: "sub", target: END, conditional: true, data: "stop" });
    expect(closed.description).toEqual(graph.describe());
    const { edges } = await ann.assistants.getGraph("graph", { xray: true });
    expect(edges.map(({ source, target }: any) => `${source} ${target}`).sort()).toEqual([
      "__start__ sub:__start__",
      "sub:__end__ __end__",
      "sub:__start__ sub:a",
      "sub:a sub:__end__",
    ]);
  });
});

describe("threads", () => {
  it("are created, tagged and deleted", async () => {
    const { ann } = await served({ graph: single(logs).compile(saved()) });
    const metadata = { title: "Zoë\0", nested: { b: [1], a: null } };
    const thread = await ann.threads.create({ threadId: "mine", metadata });
    expect(thread).toMatchObject({ thread_id: "mine", status: "idle", metadata, values: {} });
    expect(await ann.threads.getState("mine")).toMatchObject({ values: {}, checkpoint: null });
    expect(await ann.threads.getHistory("mine")).toEqual([]);
    await refused(ann.threads.create({ threadId: "mine" }), 409, "is taken");
    expect(await ann.threads.create({ threadId: "mine", ifExists: "do_nothing" })).toEqual(thread);
    await ann.runs.wait("mine", "graph", { input: {} });
    expect(await ann.threads.update("mine", { metadata: { title: "New" } })).toMatchObject({
      metadata: { ...metadata, title: "New", graph_id: "graph" },
      values: { log: ["a"] },
    });
    await refused(ann.threads.update("mine", { metadata: { long: "x".repeat(12_000) } }), 422, "must stay below");
    await ann.threads.delete("mine");
    await refused(ann.threads.get("mine"), 404);
    await ann.threads.create({ threadId: "mine" });
    expect(await ann.runs.list("mine")).toEqual([]);
  });

  it("are searched by metadata, status and id, in order and in pages", async () => {
    const { ann } = await served({ graph: single(logs).compile(saved()), pay: payments().graph });
    for (const threadId of ["1", "2", "3", "4"])
      await ann.threads.create({ threadId, metadata: { kind: { odd: Number(threadId) % 2, z: 0 } } });
    await ann.runs.wait("4", "pay", { input: { amount: 1 } });
    await ann.runs.wait("1", "graph", { input: {} });
    const ids = async (query: object) => (await ann.threads.search(query)).map((one: any) => one.thread_id).join("");
    expect(await ids({})).toBe("4321");
    expect(await ids({ limit: 2, offset: 1 })).toBe("32");
    expect(await ids({ sortBy: "thread_id", sortOrder: "asc", limit: 3 })).toBe("123");
    expect(await ids({ metadata: { kind: { z: 0, odd: 1 } } })).toBe("31");
    expect(await ids({ metadata: { graph_id: "pay" } })).toBe("4");
    expect(await ids({ ids: ["2", "9"] })).toBe("2");
    const [paused] = await ann.threads.search({ status: "interrupted", select: ["interrupts"] });
    expect(Object.values(paused.interrupts)).toMatchObject([[{ value: { amount: 1 } }]]);
  });

  it("give their history in pages, and any checkpoint's state", async () => {
    const { ann, newThread } = await served({ graph: chain({ a: logs, b: logs, c: logs }).compile(saved()) });
    const id = await newThread();
    await ann.runs.wait(id, "graph", { input: {} });
    const [last, third] = await ann.threads.getHistory(id, { limit: 2 });
    expect(last).toEqual(await ann.threads.getState(id));
    expect(last.parent_checkpoint).toEqual(third.checkpoint);
    expect(Date.parse(last.created_at)).toBeGreaterThanOrEqual(Date.parse(third.created_at));
    expect(await ann.threads.getHistory(id, { before: { configurable: third.checkpoint }, select: ["next"] })).toEqual([
      { next: ["b"] },
      { next: ["a"] },
    ]);
    expect(await ann.threads.getState(id, third.checkpoint.checkpoint_id, { select: ["values.log"] })).toEqual({
      values: { log: ["a", "b"] },
    });
  });

  it("are edited, where that is allowed", async () => {
    const graph = chain({ a: logs, b: logs }).compile(saved());
    const { ann } = await served({ graph }, { allow: { edits: true } });
    const { thread_id: id } = await ann.threads.create({ graphId: "graph" });
    const { configurable } = await ann.threads.updateState(id, { values: { log: ["edit"] }, asNode: "a" });
    expect((await ann.runs.wait(id, "graph", { input: null })).log).toEqual(["edit", "b"]);
    const values = { log: { __overwrite__: ["fork"] } };
    await ann.threads.updateState(id, { values, checkpointId: configurable.checkpoint_id });
    expect((await ann.runs.wait(id, "graph", { input: null })).log).toEqual(["fork", "b"]);
    await refused(ann.threads.updateState(id, { values: { lgo: [] } }), 422, "'lgo'");
    await refused(ann.threads.updateState(id, { values: {}, asNode: "z" }), 422, "'z'");
  });

  it("survive a restart, with their owners and their pauses", async () => {
    const open = sqliteFile();
    const before = await served({ pay: payments(open()).graph });
    const [id, unused] = [await before.newThread(), await before.newThread()];
    await before.ann.runs.wait(id, "pay", { input: { amount: 7 } });

    const { graph, paid } = payments(open());
    const { ann, bob } = await served({ pay: graph });
    await refused(bob.runs.wait(id, "pay", { command: { resume: true } }), 404);
    await refused(bob.runs.wait(unused, "pay", { input: { amount: 1 } }), 404);
    expect(await ann.threads.search()).toHaveLength(2);
    await ann.runs.wait(id, "pay", { command: { resume: true } });
    expect(paid).toEqual([7]);
    expect((await graph.getState({ threadId: id }))?.status).toBe("done");
  });

  it.each([
    ["of their own", () => () => new MemoryCheckpointer()],
    ["on one database", sqliteFile],
  ])("live in the checkpointer of their graph, when the graphs have checkpointers %s", async (_, opener) => {
    const open = opener();
    const [first, second] = [open(), open()];
    const graphs = { one: single(logs).compile({ checkpointer: first }), pay: payments(second).graph };
    const { ann, bob } = await served(graphs);
    await ann.threads.create({ threadId: "t", metadata: { title: "T" } });
    await ann.runs.wait("t", "pay", { input: { amount: 1 } });
    expect(await ann.threads.search()).toMatchObject([{ metadata: { title: "T" }, values: { amount: 1 } }]);
    await refused(bob.threads.create({ threadId: "t" }), 409);
    await ann.threads.delete("t");
    expect([...(await collect(first.listThreads())), ...(await collect(second.listThreads()))]).toEqual([]);
  });
});

onEachBackend((open) => {
  it("does not tag a thread that took the place of the one that it checked", async () => {
    const checkpointer = open();
    const log = checkpointer["~threads"].log;
    const tag: typeof log.tag = async (...args) => {
      await checkpointer.deleteThread("t");
      await checkpointer.createThread("t", { metadata: { "server:owner": "bob" } });
      return log.tag(...args);
    };
    const { handler, ann } = await served({
      graph: single(logs).compile({ checkpointer: new Checkpointer({ ...log, tag }) }),
    });
    await ann.threads.create({ threadId: "t" });
    await refused(ann.threads.update("t", { metadata: { title: "hers" } }), 404);
    expect((await checkpointer.getThread("t"))?.metadata).toEqual({ "server:owner": "bob" });
    await log.tag("t", { title: "his" }, { "server:owner": "bob" });
    expect((await checkpointer.getThread("t"))?.metadata.title).toBe("his");
    await handler.drain();
  });
});
