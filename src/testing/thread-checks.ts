import assert from "node:assert/strict";
import { list } from "../channels/aggregate.js";
import { Command } from "../core/command.js";
import { START } from "../core/constants.js";
import { Checkpointer } from "../durable/checkpointer.js";
import type { ThreadQuery } from "../durable/log/thread-log.js";
import { StateGraph } from "../graph/state-graph.js";
import { AWKWARD_TEXTS, assertDefined, type Checks, collect, createAwkwardValue, eventually } from "./check.js";

const thread = { threadId: "t" };

/** A graph that pauses on the input "ask", and fails on "fail". It has a cache of its own, as another process would. */
function createGraph(checkpointer: Checkpointer) {
  return new StateGraph({ log: list<unknown>() })
    .addNode("reply", ({ log }, { interrupt }) => {
      if (log.at(-1) === "fail") throw new Error("as asked");
      return { log: [log.at(-1) === "ask" ? interrupt("?") : log.length] };
    })
    .addEdge(START, "reply")
    .compile({ checkpointer: new Checkpointer(checkpointer["~threads"].log) });
}

async function listIds(checkpointer: Checkpointer, query?: ThreadQuery): Promise<string[]> {
  return (await collect(checkpointer.listThreads(query))).map(({ threadId }) => threadId);
}

/** What users of a checkpointer rely on. */
export const THREAD_CHECKS: Checks<Checkpointer> = {
  async "a pause is resumed by another process, with every value intact"(checkpointer) {
    for (const durability of ["sync", "async", "exit"] as const) {
      const options = { threadId: durability, durability };
      await createGraph(checkpointer).invoke({ log: [createAwkwardValue(), "ask"] }, options);
      const { values } = await createGraph(checkpointer).invoke(new Command({ resume: 7n }), options);
      assert.deepEqual(values.log, [createAwkwardValue(), "ask", 7n]);
    }
  },

  async "turns that overlap are each kept once"(checkpointer) {
    const graphs = [createGraph(checkpointer), createGraph(checkpointer)];
    await Promise.all(
      [..."abcdef"].map((turn, index) =>
        assertDefined(graphs[index % 2]).invoke({ log: [turn] }, { ...thread, whenBusy: "wait" }),
      ),
    );
    for (const graph of graphs) {
      const { log } = assertDefined(await graph.getState(thread)).values;
      assert.deepEqual(log?.toSorted(), [1, 11, 3, 5, 7, 9, ..."abcdef"]);
    }
  },

  async "prune keeps the newest checkpoints, a fork and an open pause as they were"(checkpointer) {
    const graph = createGraph(checkpointer);
    await graph.invoke({ log: ["a"] }, thread);
    const { checkpointId } = assertDefined(await graph.getState(thread));
    await graph.invoke({ log: ["b"] }, thread);
    await graph.invoke({ log: ["ask"] }, { ...thread, checkpointId });
    const history = await collect(graph.getStateHistory(thread));
    await checkpointer.prune({ olderThanMs: 3_600_000 });
    assert.deepEqual(await collect(createGraph(checkpointer).getStateHistory(thread)), history);
    await checkpointer.prune({ keepLast: 2 });
    assert.deepEqual(await collect(createGraph(checkpointer).getStateHistory(thread)), history.slice(0, 2));
    await assert.rejects(graph.getState({ ...thread, checkpointId }), { code: "UNKNOWN_CHECKPOINT" });
    const { values } = await createGraph(checkpointer).invoke(new Command({ resume: "yes" }), thread);
    assert.deepEqual(values.log, ["a", 1, "ask", "yes"]);
  },

  async "a deleted thread leaves nothing, and its id starts afresh"(checkpointer) {
    const graph = createGraph(checkpointer);
    await graph.invoke({ log: ["kept"] }, { threadId: "neighbour" });
    await graph.invoke({ log: ["old"] }, { ...thread, metadata: { user: 1 } });
    await checkpointer.deleteThread("t");
    await checkpointer.deleteThread("unknown");
    assert.deepEqual([await graph.getState(thread), await listIds(checkpointer)], [undefined, ["neighbour"]]);
    await createGraph(checkpointer).invoke({ log: ["new"] }, thread);
    assert.deepEqual((await graph.getState(thread))?.values.log, ["new", 1]);
    assert.deepEqual(await listIds(checkpointer, { metadata: { user: 1 } }), []);
    assert.deepEqual((await createGraph(checkpointer).getState({ threadId: "neighbour" }))?.values.log, ["kept", 1]);
  },

  async "a thread is created once, is empty until it runs, and keeps its metadata"(checkpointer) {
    const graph = createGraph(checkpointer);
    const made = await Promise.all(
      [0, 1, 2, 3].map((by) => checkpointer.createThread("t", { metadata: { by, old: 1 } })),
    );
    assert.equal(made.filter(Boolean).length, 1);
    assert.deepEqual([await graph.getState(thread), await collect(graph.getStateHistory(thread))], [undefined, []]);
    await assert.rejects(graph.invoke(new Command({ resume: 1 }), thread));
    const empty = assertDefined(await checkpointer.getThread("t"));
    assert.equal(empty.status, "empty");
    await graph.invoke({ log: [] }, { ...thread, metadata: { run: "x" } });
    const { status, metadata, createdAt } = assertDefined(
      await checkpointer.updateThread("t", {
        metadata: { old: undefined, new: null },
      }),
    );
    assert.deepEqual(
      [status, metadata, createdAt],
      ["done", { by: made.indexOf(true), run: "x", new: null }, empty.createdAt],
    );
    assert.deepEqual(
      [await listIds(checkpointer, { metadata: { old: 1 } }), await listIds(checkpointer, { metadata })],
      [[], ["t"]],
    );
    assert.equal(await checkpointer.updateThread("unknown", { metadata: {} }), undefined);
  },

  async "threads are listed by status and by metadata of the same type"(checkpointer) {
    const graph = createGraph(checkpointer);
    await graph.invoke({ log: ["ask"] }, { threadId: "a", metadata: { n: 1, team: "x" } });
    await graph.invoke({ log: [] }, { threadId: "b", metadata: { n: "1", team: "x" } });
    await assert.rejects(graph.invoke({ log: ["fail"] }, { threadId: "c", metadata: { n: true } }));
    await checkpointer.createThread("d", { metadata: { n: null } });
    for (const [index, status] of (["paused", "done", "failed", "empty"] as const).entries()) {
      assert.deepEqual(await listIds(checkpointer, { status }), ["abcd"[index]]);
      assert.deepEqual(await listIds(checkpointer, { metadata: { n: [1, "1", true, null][index] ?? null } }), [
        "abcd"[index],
      ]);
    }
    assert.deepEqual(await listIds(checkpointer, { metadata: { team: "x" }, status: "done" }), ["b"]);
    assert.deepEqual(await listIds(checkpointer, { metadata: { team: "x", n: true } }), []);
    assert.deepEqual(await listIds(checkpointer, { metadata: { team: null } }), []);
  },

  async "any text is an id or a tag of its own, and ids are listed by code point"(checkpointer) {
    const all = [...AWKWARD_TEXTS, "😀".repeat(256)];
    await Promise.all(all.toReversed().map((text) => checkpointer.createThread(text, { metadata: { [text]: text } })));
    assert.deepEqual(await listIds(checkpointer), all);
    assert.deepEqual(await listIds(checkpointer, { after: "B", offset: 1, limit: 2 }), ["\\", "_"]);
    for (const text of all) assert.deepEqual(await listIds(checkpointer, { metadata: { [text]: text } }), [text]);
  },

  async "threads are listed newest first, and pages neither skip nor repeat"(checkpointer) {
    await Promise.all(
      Array.from({ length: 520 }, (_, index) => checkpointer.createThread(`t${index}`, { metadata: { all: 1 } })),
    );
    await eventually(async () => {
      await createGraph(checkpointer).invoke({ log: [] }, { threadId: "t0" });
      return (await listIds(checkpointer, { orderBy: "updatedAt", limit: 1 }))[0] === "t0";
    });
    for (const orderBy of ["createdAt", "updatedAt"] as const) {
      const all = await collect(checkpointer.listThreads({ orderBy }));
      assert.deepEqual(
        all,
        all.toSorted((a, b) => +b[orderBy] - +a[orderBy] || (a.threadId < b.threadId ? 1 : -1)),
      );
      assert.equal(new Set(all.map(({ threadId }) => threadId)).size, 520);
      assert.deepEqual(
        await collect(checkpointer.listThreads({ orderBy, after: all[9], metadata: { all: 1 } })),
        all.slice(10),
      );
      assert.deepEqual(
        await collect(checkpointer.listThreads({ orderBy, offset: 510, limit: 3 })),
        all.slice(510, 513),
      );
    }
  },
};
