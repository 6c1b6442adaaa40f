import { once } from "node:events";
import fc from "fast-check";
import {
  AbortError,
  Command,
  END,
  entrypoint,
  GraphRecursionError,
  InvalidUpdateError,
  lastValue,
  list,
  MemoryCheckpointer,
  NodeError,
  Overwrite,
  START,
  StateGraph,
  task,
  untracked,
} from "stepgraph";
import { SqliteCheckpointer } from "stepgraph/sqlite";
import { createWorker, remoteGraph } from "stepgraph/temporal";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { freePort } from "../support/ports.js";
import { all, failure, gate, lacksServers, newThread, until, useServers } from "./setup.js";

class Money {
  constructor(readonly cents: number) {}
}
class Declined extends RangeError {
  code = "DECLINED";
}
const money = { name: "Money", type: Money, encode: (m) => m.cents, decode: (cents) => new Money(cents) };

describe.skipIf(lacksServers())("a graph on a worker", { timeout: 60_000 }, () => {
  const servers = useServers([money]);
  const state = { value: lastValue<any>().optional(), log: list<any>(), local: untracked<any>() };
  const sequence = (nodes, schemas = {}, checkpointer: any = servers.checkpointer): any =>
    StateGraph.dynamic(state, schemas)
      .addSequence(nodes)
      .addEdge(START, Object.keys(nodes)[0])
      .compile({ checkpointer });
  const echo = () => sequence({ echo: (s) => ({ log: [s.value] }) });

  test("keeps the types of values, both ways", async () => {
    const remote = await servers.serve(echo());
    const check = async (value) => {
      const run = await remote.invoke({ value: [value] }, newThread());
      expect(run).toStrictEqual({ status: "done", values: { value: [value], log: [[value]] }, unmetJoins: [] });
    };
    await check([new Money(5), -0, "\0\ud800\n", new URL("https://example.com/"), { $Date: [1] }, Buffer.from("a")]);
    const kinds = { withBigInt: true, withDate: true, withMap: true, withSet: true, withTypedArray: true };
    await fc.assert(fc.asyncProperty(fc.array(fc.anything(kinds), { minLength: 10 }), check), { seed: 1, numRuns: 8 });

    const thread = newThread();
    await remote.invoke({ log: [1] }, thread);
    expect((await remote.invoke({ value: 3, log: new Overwrite([2]) }, thread)).values.log).toEqual([2, 3]);
    await expect(remote.invoke({ value: () => {} }, thread)).rejects.toThrow(/input.value: it is a function/);
    await remote.invoke({ value: new Money(1) }, thread);
    const bare = await servers.connect("graph", { codecs: [] });
    await expect(bare.getState(thread)).rejects.toThrow(/codec "Money".*Give remoteGraph/);
  });

  test("keeps the class, code and cause of errors, and does not retry a node", async () => {
    let calls = 0;
    const graph = sequence({
      pay: (s) => {
        calls++;
        if (s.value === "loop") return new Command({ goto: "pay" });
        const error = Object.assign(new Declined("no funds", { cause: new TypeError("inner") }), { socket: () => {} });
        throw Object.assign(error, { self: error });
      },
    });
    const remote = await servers.serve(graph);
    const thread = newThread();
    const error = await failure(remote.invoke({}, thread));
    expect(error).toBeInstanceOf(NodeError);
    expect(error).toMatchObject({ code: "NODE_FAILED", node: "pay", path: [], message: "Node 'pay' failed: no funds" });
    expect(error.cause).toBeInstanceOf(RangeError);
    expect(error.cause).toMatchObject({ code: "DECLINED", stack: expect.stringContaining("runs.test.ts") });
    expect(error.cause.cause).toBeInstanceOf(TypeError);
    expect(calls).toBe(1);

    const knowing = await servers.connect("graph", { errors: [Declined] });
    expect((await failure(knowing.invoke(null, thread))).cause).toBeInstanceOf(Declined);
    await expect(remote.invoke({ typo: 1 }, newThread())).rejects.toBeInstanceOf(InvalidUpdateError);
    const looping = remote.invoke({ value: "loop" }, { ...newThread(), recursionLimit: 3 });
    await expect(looping).rejects.toBeInstanceOf(GraphRecursionError);
  });

  test("pauses without a worker, resumes on another, and has the thread calls", async () => {
    const graph = sequence({
      ask: (_, { interrupt }) => ({ log: [interrupt(new Date(5))] }),
      end: () => ({ log: ["end"] }),
    });
    const stop = await servers.work({ graph });
    const [remote, thread] = [await servers.connect(), newThread()];
    const started = await remote.start({ value: 1 }, thread);
    expect(await started.result()).toMatchObject({
      status: "paused",
      interrupts: [{ node: "ask", value: new Date(5) }],
    });
    await stop();
    await servers.work({ graph });

    const other = await servers.connect();
    expect(await other.result(started.runId)).toEqual(await started.result());
    await expect(other.result("nothing")).rejects.toMatchObject({ code: "UNKNOWN_RUN" });
    expect(await other.updateState(thread, { log: ["edit"] })).toEqual(await graph.getState(thread));
    expect((await other.invoke(new Command({ resume: null }), thread)).values.log).toEqual(["edit", null, "end"]);
    expect(await other.getState(thread)).toEqual(await graph.getState(thread));
    expect(await other.getState(newThread())).toBeUndefined();
    const history = await all<any>(graph.getStateHistory(thread));
    expect(await all(other.getStateHistory(thread))).toEqual(history);
    const query = { ...thread, before: history[0].checkpointId, limit: 2 };
    expect(await all(other.getStateHistory(query))).toEqual(history.slice(1, 3));
    await expect(other.getState({ ...thread, checkpointId: "1-x" })).rejects.toMatchObject({
      code: "UNKNOWN_CHECKPOINT",
    });
  });

  test("runs an entrypoint, and pages through a long history", async () => {
    const double = task("double", (n: number) => n * 2);
    const { checkpointer } = servers;
    const flow = entrypoint({ name: "flow", checkpointer }, async (n: number, { interrupt }) =>
      interrupt(await double(n)),
    );
    const graph = sequence({
      count: (s) => new Command({ update: { value: s.value + 1 }, goto: s.value < 250 ? "count" : END }),
    });
    await servers.work({ flow, graph });
    const [remote, counter, thread, long] = [
      await servers.connect("flow"),
      await servers.connect(),
      newThread(),
      newThread(),
    ];
    expect((await remote.invoke(2, thread)).interrupts[0].value).toBe(4);
    expect((await remote.invoke(new Command({ resume: 9n }), thread)).values).toBe(9n);
    await counter.invoke({ value: 0 }, long);
    expect(await all(counter.getStateHistory(long))).toEqual(await all(graph.getStateHistory(long)));
  });

  test("makes the context on the worker, and keeps untracked values there", async () => {
    const context = z.object({ greet: z.any() });
    const graph = sequence(
      { a: (_, run) => ({ local: run.context.greet }), b: (s) => ({ value: s.local() }) },
      { context },
    );
    const make = ({ user }, { threadId }) => ({ greet: () => `${user} on ${threadId}` });
    const remote = await servers.serve(graph, { context: { graph: make } });
    const run = await remote.invoke({}, { threadId: "seeded", contextSeed: { user: "ada" } });
    expect(run.values).toEqual({ value: "ada on seeded", log: [] });
    const chunks = await all<any>(remote.stream({}, { threadId: "seeded", contextSeed: { user: "bo" } }));
    expect(chunks.map(({ data }) => data)).toEqual([{}, { value: "bo on seeded" }]);
    await expect(remote.invoke({}, newThread())).rejects.toThrow(/Could not make the context of graph 'graph'/);
    await expect(remote.invoke({}, { ...newThread(), context: {} })).rejects.toThrow(/Pass contextSeed/);
  });

  test("keeps large inputs, results and streams out of Temporal's history, and leaves nothing behind", async () => {
    const value = `a${'😀"€\n'.repeat(300_000)}`;
    const [remote, thread] = [await servers.serve(echo()), newThread()];
    expect((await remote.invoke({ value }, thread)).values.log[0] === value).toBe(true);
    expect((await all<any>(remote.stream({ value }, newThread())))[0].data.log[0] === value).toBe(true);
    expect(await servers.largestHistory()).toBeLessThan(10_000);

    const small = newThread();
    await remote.invoke({ value: "€".repeat(15_000) }, small);
    // Reads that come at once share requests, as far as their replies fit.
    const [large, ...states] = await Promise.all<any>([thread, ...Array(40).fill(small)].map(remote.getState));
    expect(large.values.value === value).toBe(true);
    expect(states.map(({ values }) => values.value.length)).toEqual(Array(40).fill(15_000));
    expect(await servers.scratch()).toEqual([]);
  });

  test("has Temporal delete the requests that carried a large value, and only those", async () => {
    await servers.work({ graph: echo() });
    const { connection, workflowService } = servers.client;
    const remove = vi.spyOn(workflowService, "deleteWorkflowExecution");
    const [remote, small, large] = [await servers.connect("graph", { connection }), newThread(), newThread()];
    await remote.invoke({ value: "x" }, small);
    await remote.getState(small);
    expect(remove).not.toHaveBeenCalled();
    await remote.invoke({ value: "x".repeat(40_000) }, large);
    // One request wrote the input, and one read the result.
    expect(remove.mock.settledResults.map(({ type }) => type)).toEqual(["fulfilled", "fulfilled"]);
    remove.mockRestore();
  });

  test("serves more quiet streams than a worker has workflow slots, and reads state meanwhile", async () => {
    const [speak, listening] = [gate(), new Set<string>()];
    const graph = sequence({
      wait: async (_, { threadId }) => {
        listening.add(threadId);
        await speak.opened;
        return { value: threadId };
      },
    });
    const remote = await servers.serve(graph, { maxConcurrentWorkflowTaskExecutions: 6 });
    const threads = Array.from({ length: 10 }, newThread);
    const streams = threads.map((thread) => all<any>(remote.stream({}, thread)));
    await until(() => listening.size === threads.length);
    expect((await remote.getState(threads[0])).next).toEqual(["wait"]);
    speak.open();
    const values = (await Promise.all(streams)).map((chunks) => chunks.map(({ data }) => data.value));
    expect(values).toEqual(threads.map(({ threadId }) => [threadId]));
    expect(await servers.scratch()).toEqual([]);
  });

  test("refuses an unknown option of any call, and a bundle of other workflows", async () => {
    const [remote, thread] = [await servers.serve(echo()), newThread()];
    const calls = {
      "invoke has no option 'interruptBefore'": () => remote.invoke({}, { ...thread, interruptBefore: ["echo"] }),
      "start has no option 'streamMode'": () => remote.start({}, { ...thread, streamMode: "values" }),
      "Did you mean 'subgraphs'": () => all(remote.stream({}, { ...thread, subgraph: true })),
      "Did you mean 'asNode'": () => remote.updateState(thread, {}, { asnode: "echo" }),
      "Did you mean 'checkpointId'": () => remote.getState({ ...thread, checkpointID: "1" }),
      "Did you mean 'limit'": () => all(remote.getStateHistory({ ...thread, limits: 1 })),
      "Did you mean 'address'": () => servers.connect("graph", { adress: "" }),
      "Did you mean 'slots'": () => servers.work({ graph: echo() }, { slot: 1 }),
    };
    for (const [message, call] of Object.entries(calls))
      await expect(call()).rejects.toMatchObject({ code: "INVALID_OPTION", message: expect.stringContaining(message) });
    expect(await remote.getState(thread)).toBeUndefined();
    const workflowBundle = { code: servers.workflowBundle.code.replaceAll("stepgraphThread", "other") };
    await expect(servers.work({ graph: echo() }, { workflowBundle })).rejects.toThrow(/this release's bundleWorkflow/);
  });

  test("keeps a large result until keepMs has passed", async () => {
    const remote = await servers.serve(echo());
    const run = await remote.start({ value: "x".repeat(100_000) }, newThread());
    expect(await run.result()).toEqual(await remote.result(run.runId));
    await servers.work({ graph: echo() }, { keepMs: 0 });
    expect(await servers.scratch()).toEqual([]);
    await expect(run.result()).rejects.toMatchObject({
      code: "UNKNOWN_RUN",
      message: expect.stringContaining("keepMs"),
    });
  });

  test("streams what a local run does, while the run goes on", async () => {
    const heard = gate();
    const graph = sequence({
      talk: async (_, { emit }) => {
        emit("first");
        await heard.opened;
        for (let n = 0; n < 5_000; n++) await emit(n);
        return { value: new Date(1) };
      },
      ask: (_, { interrupt }) => void interrupt("?"),
    });
    const [remote, chunks] = [await servers.serve(graph), [] as any[]];
    const streamMode = ["values", "updates", "custom"];
    for await (const chunk of remote.stream({}, { ...newThread(), streamMode })) {
      chunks.push(chunk);
      if (chunk.data === "first") heard.open();
    }
    const local = await all(graph.stream({}, { ...newThread(), streamMode }));
    expect(chunks.slice(0, -1)).toEqual(local.slice(0, -1));
    expect(chunks.at(-1)).toMatchObject({ type: "paused", data: { next: ["ask"], interrupts: [{ value: "?" }] } });
    expect(await servers.largestHistory()).toBeLessThan(10_000);
  });

  test("ends a stream with the run's error, or with that of a chunk which cannot be sent", async () => {
    const remote = await servers.serve(
      sequence({
        a: (s, { emit }) => {
          emit(s.value ? () => {} : 1);
          if (!s.value) throw new Error("late");
        },
      }),
    );
    const chunks = remote.stream({}, { ...newThread(), streamMode: ["custom", "tasks"] });
    expect((await chunks.next()).value.data.status).toBe("started");
    expect((await chunks.next()).value.data).toBe(1);
    expect((await chunks.next()).value.data.error).toBeInstanceOf(NodeError);
    await expect(chunks.next()).rejects.toThrow("late");
    const unsendable = all(remote.stream({ value: true }, { ...newThread(), streamMode: "custom" }));
    await expect(unsendable).rejects.toMatchObject({
      code: "UNSTORABLE_VALUE",
      message: expect.stringContaining("custom chunk"),
    });
    await expect(all(remote.stream({}, { ...newThread(), streamMode: "typo" }))).rejects.toThrow(/streamMode/);
  });

  test("cancels through the node's signal: by id, by a signal, and by leaving a stream", async () => {
    const signals: AbortSignal[] = [];
    const graph = sequence({
      first: () => ({ log: ["first"] }),
      wait: async (_, { signal }) => {
        if (signals.push(signal) <= 3) await once(signal, "abort");
      },
    });
    const [remote, thread] = [await servers.serve(graph, { slots: 1 }), newThread()];
    const run = await remote.start({}, thread);
    await until(() => signals[0]);
    // The only slot is taken, and a thread can still be read.
    expect((await remote.getState(thread)).next).toEqual(["wait"]);
    await remote.cancel(run.runId);
    await expect(run.result()).rejects.toBeInstanceOf(AbortError);
    expect((await remote.getState(thread)).status).toBe("cancelled");

    const controller = new AbortController();
    const aborted = failure(remote.invoke(null, { ...thread, signal: controller.signal }));
    await until(() => signals[1]);
    controller.abort("enough");
    expect(await aborted).toMatchObject({ code: "ABORTED", cause: "enough" });

    const chunks = remote.stream(null, { ...thread, whenBusy: "wait" });
    const reading = chunks.next().catch(() => {});
    await until(() => signals[2]);
    await Promise.all([chunks.return(), reading]);
    await until(() => signals.every((signal) => signal.aborted));
    expect((await remote.invoke(null, { ...thread, whenBusy: "wait" })).values.log).toEqual(["first"]);
    await run.cancel();
  });

  test("refuses a second run on a busy thread, and drains: the step finishes, and the run moves on", async () => {
    const [entered, leave, calls] = [gate(), gate(), [] as string[]];
    const graphOn = (worker) =>
      sequence({
        a: async (_, { signal }) => {
          calls.push(`a on ${worker}`);
          entered.open();
          await leave.opened;
          return { log: [signal.aborted] };
        },
        b: () => void calls.push(`b on ${worker}`),
      });
    const stop = await servers.work({ graph: graphOn("old") });
    const [remote, thread] = [await servers.connect(), newThread()];
    const running = remote.invoke({ log: ["input"] }, thread);
    await entered.opened;
    await expect(remote.invoke({}, thread)).rejects.toMatchObject({ code: "THREAD_BUSY" });
    const stopped = stop();
    await servers.work({ graph: graphOn("new") });
    leave.open();
    await stopped;
    expect(await running).toMatchObject({ status: "done", values: { log: ["input", false] } });
    expect(calls).toEqual(["a on old", "b on new"]);
  });

  test("carries on a run that its worker gave up, and still reports the answer that went unused", async () => {
    let [question, waits] = ["first?", 0];
    const graph = sequence({
      ask: (_, { interrupt }) => void (question && interrupt(question)),
      drained: () => {
        stopped = stops[0]();
      },
      aborted: async (_, { signal }) => {
        if (++waits === 1) await Promise.all([once(signal, "abort"), void stops[1]()]);
        return { log: [signal.aborted] };
      },
    });
    const stops = [await servers.work({ graph })];
    let stopped: Promise<void> | undefined;
    const [remote, thread] = [await servers.connect(), newThread()];
    await remote.invoke({}, thread);
    question = "";
    const run = await remote.start(new Command({ resume: "yes" }), thread);
    await until(() => stopped !== undefined);
    await stopped;
    stops.push(await servers.work({ graph }, { shutdownGraceTime: 100 }));
    await until(() => waits === 1);
    await stops[1]();
    await servers.work({ graph });
    const done = { status: "done", values: { log: [false] }, unusedAnswers: [{ answer: "yes" }] };
    expect(await run.result()).toMatchObject(done);
    expect(await remote.getState(thread)).toMatchObject(done);
  });

  test("outlasts a crash of the database", async () => {
    let crash: Promise<void> | undefined;
    const down = gate();
    const graph = sequence({
      a: () => ({ log: ["a"] }),
      b: async () => {
        crash ??= servers.postgres.crash(async () => down.open());
        await down.opened;
        return { log: ["b"] };
      },
    });
    const remote = await servers.serve({ "~program": { ...graph["~program"], leaseMs: 1_000 } });
    const chunks = await all<any>(remote.stream({ log: ["input"] }, { ...newThread(), streamMode: "values" }));
    await crash;
    expect(chunks.at(-1).data.log).toEqual(["input", "a", "b"]);
  });

  test("passes everything through a payload codec of the user's", async () => {
    const seen: string[] = [];
    const flip = async (payloads) => payloads.map((one) => ({ ...one, data: one.data?.map((byte) => byte ^ 85) }));
    const decode = (payloads) => {
      seen.push(...payloads.map(({ data }) => Buffer.from(data ?? []).toString()));
      return flip(payloads);
    };
    const dataConverter = { payloadCodecs: [{ encode: flip, decode }] };
    await servers.work({ graph: echo() }, { dataConverter });
    const remote = await servers.connect("graph", { dataConverter });
    expect((await all<any>(remote.stream({ value: "secret" }, newThread())))[0].data).toEqual({ log: ["secret"] });
    expect(seen.length).toBeGreaterThan(3);
    expect(seen.join()).not.toContain("secret");
  });

  test("withdraws a run whose workers had gone just before", async () => {
    const stop = await servers.work({ graph: echo() });
    const [remote, thread] = [await servers.connect("graph", { waitForWorkerMs: 0 }), newThread()];
    await until(() => remote.invoke({}, newThread()).catch(() => {}));
    await stop();
    const running = failure(remote.invoke({}, thread));
    const now = Date.now;
    const twoMinutesLater = vi.spyOn(Date, "now").mockImplementation(() => now() + 120_000);
    expect((await running.finally(() => twoMinutesLater.mockRestore())).code).toBe("NO_WORKER");
    const query = `TaskQueue = '${servers.options.taskQueue}' AND ExecutionStatus = 'Running'`;
    await until(async () => (await servers.client.workflow.count(query)).count === 0);
  });

  test("says what is missing: a shared checkpointer, the graph, a worker, the namespace or the server", async () => {
    const nodes = { a: () => {} };
    for (const checkpointer of ["none", new MemoryCheckpointer(), new SqliteCheckpointer(":memory:")]) {
      const error = await failure(servers.work({ orders: sequence(nodes, {}, checkpointer) }));
      expect(error).toMatchObject({
        code: "MISSING_CHECKPOINTER",
        message: expect.stringMatching(/'orders'.*Postgres/),
      });
    }
    await expect(servers.work({ orders: new StateGraph(state) })).rejects.toThrow(/Call compile/);
    await expect(servers.work({ orders: echo() }, { context: { order: () => {} } })).rejects.toThrow(/mean 'orders'/);
    await expect(servers.work({ orders: echo() }, { namespace: "none" })).rejects.toThrow(/Namespace none/);

    const early = await servers.connect("orders", { waitForWorkerMs: 300 });
    const noWorker = { code: "NO_WORKER", message: expect.stringContaining(servers.options.taskQueue) };
    await expect(early.invoke({}, newThread())).rejects.toMatchObject(noWorker);
    await expect(early.getState(newThread())).rejects.toMatchObject(noWorker);
    await expect(early.invoke({}, {})).rejects.toThrow(/threadId/);
    const queued = await (await servers.connect("orders", { waitForWorkerMs: Infinity })).start({}, newThread());
    await servers.work({ orders: echo() });
    expect((await queued.result()).status).toBe("done");

    const typo = await servers.connect("ordres");
    const unknown = { code: "UNKNOWN_GRAPH", message: expect.stringMatching(/'ordres'. Did you mean 'orders'/) };
    await expect(typo.invoke({}, newThread())).rejects.toMatchObject(unknown);
    await expect(typo.getState(newThread())).rejects.toMatchObject(unknown);
    await expect(all(typo.stream({}, newThread()))).rejects.toMatchObject(unknown);
    const elsewhere = await servers.connect("orders", { namespace: "none" });
    await expect(elsewhere.invoke({}, newThread())).rejects.toThrow(/Namespace none/);

    const closed = { address: `127.0.0.1:${await freePort()}`, taskQueue: "q" };
    const unreachable = { code: "SERVER_UNREACHABLE", message: expect.stringContaining(closed.address) };
    await expect(remoteGraph("orders", { ...closed, connectTimeout: 300 })).rejects.toMatchObject(unreachable);
    await expect(createWorker({ graphs: { orders: echo() }, ...closed })).rejects.toMatchObject(unreachable);
  });
});
