import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import {
  Command,
  END,
  getRuntime,
  interrupt,
  lastValue,
  list,
  Overwrite,
  remainingSteps,
  Send,
  START,
  StateGraph,
  task,
  typed,
  untracked,
} from "stepgraph";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { all, failure, gate, lacksServers, newThread, until, useServers } from "./setup.js";

describe.skipIf(lacksServers())("a node on a task queue", { timeout: 60_000 }, () => {
  const servers = useServers();
  const state = { value: lastValue<any>().optional(), log: list<any>() };
  const builder = (more = {}, schemas = {}): any => StateGraph.dynamic({ ...state, ...more }, schemas);
  const single = (node, options = {}, more = {}) => builder(more).addNode("a", node, options).addEdge(START, "a");
  const queued = (options = {}) => ({ taskQueue: servers.options.taskQueue, ...options });
  const stored = () => ({ checkpointer: servers.checkpointer });
  const fanOut = (width, node, options = {}) =>
    builder()
      .addNode("a", node, queued({ input: typed(), ...options }))
      .addConditionalEdges(START, () => Array.from({ length: width }, (_, n) => new Send("a", n)), ["a"])
      .compile(stored());

  /** Plays a script against the graph itself and against its workers, and expects the same of both. */
  async function same(graph, script: (graph, thread) => Promise<unknown>) {
    const play = async (target) => JSON.stringify(await script(target, newThread())).replace(/interrupt_\w+/g, "id");
    const local = await play(graph);
    expect(JSON.parse(await play(await servers.serve(graph, { slots: 1 })))).toEqual(JSON.parse(local));
    expect(await servers.scratch()).toEqual([]);
    return JSON.parse(local);
  }
  const resume = (answer) => new Command({ resume: answer });
  const caught = async (running) => {
    const { name, code, message, node, path } = await failure(running);
    return { name, code, message, node, path };
  };

  test("runs on the worker of its queue, with the runtime that it has locally", async () => {
    const graphOn = (worker) =>
      builder({ left: remainingSteps() }, { context: typed() })
        .addNode("cpu", (_, { taskId }) => ({ log: [worker], value: taskId }))
        .addNode(
          "gpu",
          (s, { context, node, step, attempt, threadId, taskId }) => ({
            log: [worker, { context, node, step, attempt, threadId, left: s.left }, taskId, getRuntime().taskId],
          }),
          { taskQueue: "gpu" },
        )
        .addEdge(START, "cpu")
        .addEdge("cpu", "gpu")
        .compile(stored());
    await servers.work({ graph: graphOn("gpu") }, { taskQueue: "gpu", context: { graph: (seed) => `${seed} on gpu` } });
    const [remote, thread] = [await servers.serve(graphOn("cpu")), newThread()];
    const { values } = await remote.invoke({}, { ...thread, contextSeed: "ada" });
    const taskId = values.value.replace(/1$/, "2");
    const runtime = { context: "ada on gpu", node: "gpu", step: 2, attempt: 1, ...thread, left: 999 };
    expect(values.log).toEqual(["cpu", "gpu", runtime, taskId, taskId]);
  });

  test("returns Commands, Sends and Overwrites, has routers, emits in order, and parses nothing twice", async () => {
    const tagged = z.object({ n: z.number() }).transform(({ n }) => ({ n: n + 1 }));
    const graph = builder({ tagged })
      .addNode(
        "plan",
        (s, { emit }) => {
          emit("planning");
          const goto = [new Send("work", new Date(7)), "side"];
          return [{ tagged: s.tagged }, new Command({ update: { log: new Overwrite(["planned"]) }, goto })];
        },
        queued({ ends: ["work", "side"] }),
      )
      .addNode("work", (date) => ({ value: date.getTime() }), queued({ input: typed() }))
      .addNode("side", () => {})
      .addNode("last", () => ({ log: ["last"] }))
      .addEdge(START, "plan")
      .addConditionalEdges("work", (s) => (s.value === 7 ? "last" : END), ["last"])
      .compile(stored());
    const chunks = await same(graph, (target, thread) =>
      all(target.stream({ tagged: { n: 0 }, log: ["old"] }, { ...thread, streamMode: ["custom", "values"] })),
    );
    expect(chunks[1].data).toBe("planning");
    expect(chunks.at(-1).data).toEqual({ value: 7, log: ["planned", "last"], tagged: { n: 1 } });
  });

  test("asks questions, remembers its task() calls, and can be forked at its pause", async () => {
    let drafts = 0;
    const draft = task("draft", () => ++drafts);
    const node = async () => ({ log: [await draft(), interrupt("first?"), interrupt("second?")] });
    const graph = single(node, queued({ answer: z.string() })).compile(stored());
    const results = await same(graph, async (target, thread) => {
      drafts = 0;
      const steps = [await target.invoke({}, thread), await caught(target.invoke(resume(1), thread))];
      steps.push(await target.invoke(resume("a"), thread));
      const { checkpointId } = await target.getState(thread);
      steps.push(await target.invoke(resume("b"), thread));
      return [...steps, await target.invoke(resume("c"), { ...thread, checkpointId })];
    });
    expect(results.slice(3).map(({ values }) => values.log.join())).toEqual(["1,a,b", "1,a,c"]);
  });

  test("follows its policy with the original error, and keeps finished task() calls after a failure", async () => {
    class Flaky extends Error {}
    let calls: unknown[] = [];
    const prepare = task("prepare", () => void calls.push("prepare"));
    const node = async (s, { attempt }) => {
      await prepare();
      calls.push(attempt);
      if (s.value === "typo") return { lgo: [] };
      throw s.value === "rescue" ? new Flaky("flaky") : new TypeError("broken");
    };
    const retry = { initialMs: 1, retryOn: (error) => error instanceof Flaky };
    const onError = (error) => (error instanceof Flaky ? { log: ["rescued"] } : Promise.reject(error));
    const graph = single(node, queued({ retry, onError })).compile(stored());
    const results = await same(graph, async (target, thread) => {
      calls = [];
      const rescued = await target.invoke({ value: "rescue" }, thread);
      const failures = [
        await caught(target.invoke({ value: "fail" }, thread)),
        await caught(target.invoke(null, thread)),
      ];
      return [calls, rescued, failures, await caught(target.invoke({ value: "typo" }, thread))];
    });
    expect(results[0]).toEqual(["prepare", 1, 2, 3, "prepare", 1, 1, "prepare", 1]);
  });

  test("replays a task() error that it has caught, and does not call the task again", async () => {
    let calls: string[] = [];
    const card = task("card", () => {
      if (calls.push("card") === 1) throw new RangeError("declined");
    });
    const invoice = task("invoice", () => void calls.push("invoice"));
    const node = async () => {
      const isDeclined = await card().catch((error) => invoice().then(() => error instanceof RangeError));
      return { log: [isDeclined, interrupt("ship?")] };
    };
    const results = await same(single(node, queued()).compile(stored()), async (target, thread) => {
      calls = [];
      await target.invoke({}, thread);
      return [(await target.invoke(resume("yes"), thread)).values.log, calls];
    });
    expect(results).toEqual([
      [true, "yes"],
      ["card", "invoice"],
    ]);
  });

  test("fails when its replay drifts, and no retry or onError around it hides that", async () => {
    let [token, charges] = ["", 0];
    const charge = task("charge", (_token: string) => ++charges);
    const inner = single(async () => ({ log: [await charge(token), interrupt("wrap?")] }), queued()).compile();
    const graph = single(inner, { retry: { initialMs: 1 }, onError: () => ({ log: ["hidden"] }) }).compile(stored());
    const results = await same(graph, async (target, thread) => {
      [token, charges] = ["monday", 0];
      await target.invoke({}, thread);
      token = "tuesday";
      const error = await caught(target.invoke(resume(true), thread));
      token = "monday";
      return [error, (await target.invoke(null, thread)).values.log];
    });
    expect(results).toMatchObject([{ code: "REPLAY_DIVERGED" }, [1, true]]);
  });

  test("reports an answer that it has not used, once", async () => {
    let question = "";
    const graph = single(() => ({ log: [question && interrupt(question)] }), queued()).compile(stored());
    const results = await same(graph, async (target, thread) => {
      question = "Jan 9?";
      await target.invoke({}, thread);
      question = "Jan 16?";
      const reworded = await target.invoke(resume("first"), thread);
      question = "";
      return [reworded, await target.invoke(resume("second"), thread)];
    });
    expect(results).toMatchObject([
      { status: "paused", unusedAnswers: [{ answer: "first" }] },
      { status: "done", unusedAnswers: [{ answer: "second" }] },
    ]);
  });

  test("acts on neither of two answers if one is refused, and no stream hears of the check", async () => {
    let paid: string[] = [];
    const pay = (_, { node, emit }) => {
      emit(node);
      if (interrupt(`${node}?`, { answer: z.boolean() })) paid.push(node);
    };
    const graph = single(pay, queued()).addNode("b", pay, queued()).addEdge(START, "b").compile(stored());
    const results = await same(graph, async (target, thread) => {
      paid = [];
      const [a, b] = (await target.invoke({ value: 10 }, thread)).interrupts;
      const answer = (second) => new Command({ resume: { [a.id]: true, [b.id]: second }, update: { value: 900 } });
      const { code } = await caught(target.invoke(answer("yes"), thread));
      const { values, interrupts } = await target.getState(thread);
      const refused = [code, values.value, interrupts.length, [...paid]];
      const chunks = await all<any>(target.stream(answer(true), { ...thread, streamMode: "custom" }));
      return [refused, chunks.map(({ data }) => data).sort(), paid.sort()];
    });
    expect(results).toEqual([["INVALID_ANSWER", 10, 2, []], ...Array(2).fill(["a", "b"])]);
  });

  test("does not run again when its router fails or asks", async () => {
    let [runs, routes] = [0, 0];
    const router = () => {
      if (++routes === 1) throw new Error("no route");
      return interrupt("where?");
    };
    const graph = single(() => ({ log: [++runs] }), queued())
      .addNode("b", () => ({ log: ["b"] }))
      .addConditionalEdges("a", router, ["b"])
      .compile(stored());
    const results = await same(graph, async (target, thread) => {
      [runs, routes] = [0, 0];
      const steps = [await caught(target.invoke({}, thread)), await target.invoke(null, thread)];
      return [...steps, await target.invoke(resume("b"), thread)];
    });
    expect(results).toMatchObject([{ code: "NODE_FAILED" }, { status: "paused" }, { values: { log: [1, "b"] } }]);
  });

  test("streams its questions, and lets the subgraph that it is be read and edited", async () => {
    const inner = single(() => ({ log: ["inner"] }))
      .addNode("ask", (s) => ({ log: [interrupt("ok?"), s.value] }))
      .addEdge("a", "ask")
      .compile();
    const results = await same(single(inner, queued()).compile(stored()), async (target, thread) => {
      const chunks = await all<any>(target.stream({ value: 1 }, { ...thread, streamMode: "interrupts" }));
      const subgraph = { ...thread, path: ["a"] };
      const { values, next } = await target.getState(subgraph);
      const edited = await target.updateSubgraphState(subgraph, { value: 2 });
      const [latest] = await all<any>(target.getStateHistory({ ...subgraph, limit: 1 }));
      const done = await target.invoke(resume("yes"), thread);
      return [chunks.map(({ type }) => type), values, next, edited.values.value, latest.values.value, done.values.log];
    });
    expect(results).toEqual([
      ["interrupts", "paused"],
      { value: 1, log: ["inner"] },
      ["ask"],
      2,
      2,
      ["inner", "yes", 2],
    ]);
  });

  test("is done again after an edit, if it was sent for an old value and finishedSends says so", async () => {
    const check = (what) => ({ log: [what.endsWith("credit") ? `${what} ${interrupt("allowed?")}` : what] });
    const graph = builder()
      .addNode("check", check, queued({ input: typed() }))
      .addConditionalEdges(START, (s) => ["list", "credit"].map((kind) => new Send("check", `${s.value} ${kind}`)), [
        "check",
      ])
      .compile(stored());
    const results = await same(graph, async (target, thread) => {
      await target.invoke({ value: "ann" }, thread);
      const { code } = await caught(target.updateState(thread, { value: "eve" }));
      await target.updateState(thread, { value: "eve" }, { finishedSends: "redo" });
      await target.invoke(null, thread);
      return [code, (await target.invoke(resume("yes"), thread)).values.log];
    });
    expect(results).toEqual(["FINISHED_SEND", ["eve list", "eve credit yes"]]);
  });

  test("gets its answer when the run changes workers after the answers were checked", async () => {
    const [paid, leave] = [[] as string[], gate()];
    const pay = async (_, { node }) => {
      paid.push(interrupt(`${node}?`, { answer: z.string() }));
      await leave.opened;
      return { log: [node] };
    };
    const apart = { taskQueue: "payments" };
    const graph = single(pay, apart).addNode("b", pay, apart).addEdge(START, "b").compile(stored());
    const [stop] = await Promise.all([servers.work({ graph }), servers.work({ graph }, apart)]);
    const [remote, thread] = [await servers.connect(), newThread()];
    const [a, b] = (await remote.invoke({}, thread)).interrupts;
    const run = await remote.start(resume({ [a.id]: "one", [b.id]: "two" }), thread);
    await until(() => paid.length === 2);
    await stop();
    leave.open();
    await servers.work({ graph });
    expect(await run.result()).toMatchObject({ status: "done", values: { log: ["a", "b"] } });
    expect(paid.sort()).toEqual(["one", "two"]);
  });

  test("acts on neither of two answers if the run changes workers while one is being refused", async () => {
    const [paid, leave] = [[] as string[], gate()];
    let entered = 0;
    const pay = async (_, { node }) => {
      if (++entered > 2) await leave.opened;
      paid.push(interrupt(`${node}?`, { answer: z.string() }));
    };
    const apart = { taskQueue: "checks" };
    const graph = single(pay, apart).addNode("b", pay, apart).addEdge(START, "b").compile(stored());
    const [stop] = await Promise.all([servers.work({ graph }), servers.work({ graph }, apart)]);
    const [remote, thread] = [await servers.connect(), newThread()];
    const [a, b] = (await remote.invoke({}, thread)).interrupts;
    const run = await remote.start(resume({ [a.id]: "one", [b.id]: 2 }), thread);
    await until(() => entered === 4);
    await stop();
    leave.open();
    await servers.work({ graph }, { onError: () => {} });
    await expect(run.result()).rejects.toMatchObject({ code: "INVALID_ANSWER" });
    expect([paid, (await remote.getState(thread)).interrupts.length]).toEqual([[], 2]);
  });

  test("may be a subgraph, or lie in one, with pauses, memory and Command.PARENT, all on one slot", async () => {
    const leaf = (s) => new Command({ graph: Command.PARENT, goto: "after", update: { log: [interrupt(s.turns)] } });
    const inner = builder({ turns: list() })
      .addNode("count", () => ({ turns: [1], log: ["counted"] }))
      .addNode("leaf", leaf, queued())
      .addEdge(START, "count")
      .addEdge("count", "leaf")
      .compile({ checkpointer: "thread" });
    const graph = single(inner, queued({ ends: ["after"] }))
      .addNode("after", () => ({ log: ["after"] }))
      .compile(stored());
    const results = await same(graph, async (target, thread) => [
      await all(target.stream({}, { ...thread, subgraphs: true })),
      await target.invoke(resume("yes"), thread),
      await target.invoke({}, thread),
    ]);
    expect(results[1].values.log).toEqual(["counted", "yes", "after"]);
    expect(results[2].interrupts).toMatchObject([{ node: "leaf", path: ["a"], value: [1, 1] }]);
  });

  test("runs again when the subgraph around it is retried", async () => {
    let calls = 0;
    const inner = single(
      () => (++calls % 2 ? Promise.reject(new Error("odd")) : { log: ["even"] }),
      queued(),
    ).compile();
    const graph = single(inner, { retry: { initialMs: 1 } }).compile(stored());
    expect((await same(graph, (target, thread) => target.invoke({}, thread))).values.log).toEqual(["even"]);
  });

  test("never has more at work than there are slots, and waiting runs leave theirs to the tasks", async () => {
    let [busy, most] = [0, 0];
    const graph = fanOut(4, async (n) => {
      most = Math.max(most, ++busy);
      await sleep(30);
      busy--;
      return { log: [n] };
    });
    const remote = await servers.serve(graph, { slots: 2 });
    const runs = await Promise.all(Array.from({ length: 6 }, () => remote.invoke({}, newThread())));
    expect(runs.map(({ values }) => values.log)).toEqual(Array(6).fill([0, 1, 2, 3]));
    expect(most).toBeLessThanOrEqual(2);
  });

  test("keeps a large state out of Temporal's history", async () => {
    const graph = builder()
      .addNode("grow", () => ({ value: "x".repeat(3_000_000) }))
      .addNode("copy", (s) => ({ log: [s.value] }), queued())
      .addEdge(START, "grow")
      .addEdge("grow", "copy")
      .compile(stored());
    const { values } = await (await servers.serve(graph)).invoke({}, newThread());
    expect(values.log[0] === values.value).toBe(true);
    expect(await servers.scratch()).toEqual([]);
    expect(await servers.largestHistory()).toBeLessThan(10_000);
  });

  test("hears that its run is cancelled, and tasks that still wait in the queue never start", async () => {
    const signals: AbortSignal[] = [];
    const graph = fanOut(3, (_, { signal }) => signals.push(signal) && once(signal, "abort"));
    const [remote, thread] = [await servers.serve(graph, { slots: 1 }), newThread()];
    const run = await remote.start({}, thread);
    await until(() => signals[0]);
    await run.cancel();
    await expect(run.result()).rejects.toMatchObject({ code: "ABORTED" });
    expect(signals.map(({ aborted }) => aborted)).toEqual([true]);
    expect(await remote.getState(thread)).toMatchObject({ status: "cancelled", next: ["a", "a", "a"] });
  });

  test("stops when its run ends while no worker has that run", async () => {
    const signals: AbortSignal[] = [];
    const graph = fanOut(1, (_, { signal }) => signals.push(signal) && once(signal, "abort"), { taskQueue: "apart" });
    const [stop] = await Promise.all([servers.work({ graph }), servers.work({ graph }, { taskQueue: "apart" })]);
    const run = await (await servers.connect()).start({}, newThread());
    await until(() => signals[0]);
    await stop();
    await servers.client.workflow.getHandle(run.runId).terminate("by an operator");
    await expect(run.result()).rejects.toThrow(/by an operator/);
    await until(() => signals[0].aborted);
  });

  test("lets the only worker drain while tasks wait, and the next repeats none", async () => {
    const [calls, leave] = [[] as number[], gate()];
    const graph = fanOut(4, async (n) => {
      calls.push(n);
      await leave.opened;
      return { log: [n] };
    });
    const stop = await servers.work({ graph }, { slots: 1 });
    const run = await (await servers.connect()).start({}, newThread());
    await until(() => calls.length > 0);
    const stopped = stop();
    leave.open();
    await stopped;
    await servers.work({ graph });
    expect(await run.result()).toMatchObject({ status: "done", values: { log: [0, 1, 2, 3] } });
    expect(calls.toSorted()).toEqual([0, 1, 2, 3]);
  });

  test("says why it cannot run: no worker, an untracked key, or a graph that only code knows", async () => {
    const local = { client: untracked() };
    const hidden = single(() => {}, queued()).compile();
    const graphs = {
      idle: single(() => {}, { taskQueue: "nobody" }),
      writes: single(() => ({ client: 1 }), queued(), local),
      reads: single(() => ({ client: () => {} }), {}, local)
        .addNode("b", (s) => ({ log: [s.value ? s.client() : "unread"] }), queued())
        .addEdge("a", "b"),
      hides: single(() => hidden.invoke({})),
    };
    const compiled = Object.entries(graphs).map(([name, graph]) => [name, graph.compile(stored())]);
    await servers.work(Object.fromEntries(compiled), { waitForWorkerMs: 1_000 });
    const run = async (name, input = {}) => (await servers.connect(name)).invoke(input, newThread());
    expect((await run("reads")).values.log).toEqual(["unread"]);
    await expect(run("reads", { value: true })).rejects.toThrow(/'b' runs on a task queue and reads 'client'/);
    await expect(run("writes")).rejects.toThrow(/'a' runs on a task queue and writes 'client'/);
    await expect(run("hides")).rejects.toThrow(/Add that graph with addNode/);
    await expect(run("idle")).rejects.toThrow(/No worker polls task queue 'nobody'/);
  });
});
