import { Command, list, START, StateGraph } from "stepgraph";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { all, failure, gate, lacksServers, newThread, until, useServers } from "./setup.js";

const QUEUES = { waitForWorkerMs: Infinity };
const ABORTED = { code: "ABORTED" };
const answer = (resume: string) => new Command({ resume });

describe.skipIf(lacksServers())("the order and the results of calls on Temporal", { timeout: 120_000 }, () => {
  const servers = useServers();

  /** Its three nodes do what the input's `plan` says, and log what that gives. */
  function createGraph(more = {}) {
    const calls: string[] = [];
    const actions = {
      ask: ({ interrupt }) => interrupt("ok?"),
      nap: ({ sleep }) => sleep(100),
      sleep: ({ sleep }) => sleep("1h"),
      look: ({ receive }) => receive(["note"], { deadline: 0 })?.data ?? "no mail",
      wait: ({ receive }) => receive(["note"], { deadline: "5s" })?.data ?? "no mail",
      who: ({ context }) => context,
      ...more,
    };
    const state = { plan: z.array(z.string()).default([]), log: list<unknown>() };
    let builder: any = new StateGraph(state, { inbox: { note: z.string() } });
    for (const n of [0, 1, 2]) {
      const node = async ({ plan }, runtime) => {
        calls.push(`${runtime.threadId} ${n}`);
        return { log: [(await actions[plan[n]]?.(runtime)) ?? []].flat() };
      };
      builder = builder.addNode(`n${n}`, node).addEdge(n === 0 ? START : `n${n - 1}`, `n${n}`);
    }
    const graph = builder.compile({ name: "graph", checkpointer: servers.checkpointer });
    return { graph, hasRun: ({ threadId }, n: number) => calls.includes(`${threadId} ${n}`) };
  }
  const logOf = async (run: any) => (await run.result()).values.log;
  const remove = ({ threadId }) =>
    until(() =>
      servers.checkpointer.deleteThread(threadId).then(
        () => true,
        () => false,
      ),
    );
  /** Runs the cases side by side, each on a thread of its own. */
  const forEachCase = (cases: Record<string, (thread: any) => Promise<unknown>>) =>
    Promise.all(
      Object.entries(cases).map(([name, run]) =>
        run(newThread()).catch((error) => expect.soft(error, name).toBeUndefined()),
      ),
    );

  test("calls that were left as the last worker went keep their order and their time, and go ahead of its runs", async () => {
    const leave = gate();
    const { graph, hasRun } = createGraph({ hold: () => leave.opened });
    const onError = () => {};
    const stop = await servers.work({ graph }, { onError });
    // Each has yet to find out that the worker has gone, so its first call is sent as an update and then as a signal.
    const connect = () => servers.connect("graph", QUEUES);
    const remote = await connect();

    /** Each case waits for `down()` and then for `up()`, which come once all the cases do. */
    const createBarrier = (action: () => Promise<unknown>) => {
      const passed = gate();
      let arrived = 0;
      return async () => {
        if (++arrived === Object.keys(cases).length) await action().then(passed.open);
        await passed.opened;
      };
    };
    const down = createBarrier(() => Promise.all([stop(), leave.open()]));
    const up = createBarrier(() => servers.work({ graph }, { onError }));
    const cancelDrained = (plan: string[]) => async (thread) => {
      const [run, held] = [await remote.start({ plan }, thread), plan.indexOf("hold")];
      await until(() => hasRun(thread, held));
      await down();
      await run.cancel();
      await up();
      await expect(run.result()).rejects.toMatchObject(ABORTED);
      expect([(await graph.getState(thread)).status, hasRun(thread, held + 1)]).toEqual(["cancelled", false]);
    };
    const startAll = async (thread, inputs: unknown[]) => {
      const [own, runs] = [await connect(), [] as any[]];
      await down();
      for (const input of inputs) runs.push(await own.start(input, thread));
      await up();
      return runs;
    };

    const cases = {
      "a cancel of a drained run": cancelDrained(["hold"]),
      "a cancel of a woken and drained run": cancelDrained(["nap", "hold"]),
      async "mail for a drained run"(thread) {
        const run = await remote.start({ plan: ["hold", "look"] }, thread);
        await until(() => hasRun(thread, 0));
        await down();
        await remote.deliver({ name: "note", data: "mail" }, thread);
        await up();
        expect(await logOf(run)).toEqual(["mail"]);
      },
      async "mail for an invoke"(thread) {
        await down();
        await remote.deliver({ name: "note", data: "mail" }, thread);
        const running = remote.invoke({ plan: ["look"] }, thread);
        await up();
        expect((await running).values.log).toEqual(["mail"]);
      },
      async "a cancel, and then an answer by invoke"(thread) {
        const run = await remote.start({ plan: ["ask"] }, thread);
        await run.result();
        await down();
        await run.cancel();
        const answering = failure(remote.invoke(answer("yes"), { ...thread, whenBusy: "wait" }));
        await up();
        await expect(run.result()).rejects.toMatchObject(ABORTED);
        expect((await answering).code).toBe("INVALID_RESUME");
      },
      async starts(thread) {
        const runs = await startAll(
          thread,
          [1, 2, 3].map((n) => ({ log: [n] })),
        );
        expect(await Promise.all(runs.map(logOf))).toEqual([[1], [1, 2], [1, 2, 3]]);
      },
      async answers(thread) {
        await remote.invoke({ plan: ["ask"] }, thread);
        const [first, second] = await startAll(thread, [answer("first"), answer("second")]);
        expect(await logOf(first)).toEqual(["first"]);
        await expect(second.result()).rejects.toThrow();
      },
      async "a delay"(thread) {
        const own = await connect();
        await down();
        const called = Date.now();
        const run = await own.start({}, { ...thread, at: "1h" });
        const next = await own.start({}, thread);
        await up();
        await next.result();
        const [{ at }] = await servers.checkpointer["~threads"].log.queue!.findMessages([run.runId]);
        expect(at - called - 3_600_000).toBeGreaterThanOrEqual(0);
        expect(at - called - 3_600_000).toBeLessThan(5_000);
      },
      async "a requestId of a deleted thread"(thread) {
        const start = (n: number) => remote.start({ log: [n] }, { ...thread, requestId: "reused" });
        await logOf(await start(1));
        await remove(thread);
        await down();
        const log = logOf(await start(2));
        await up();
        expect(await log).toEqual([2]);
      },
    };
    await forEachCase(cases);
  });

  test("runs keep the order of their calls, whatever their clients' clocks say", async () => {
    const [remote, thread, runs] = [await servers.connect("graph", QUEUES), newThread(), [] as any[]];
    for (const [n, skewMs] of [3_600_000, 0, -3_600_000].entries()) {
      const clock = vi.spyOn(Date, "now").mockReturnValue(Date.now() + skewMs);
      const starting = remote.start({ log: [n] }, thread);
      clock.mockRestore();
      runs.push(await starting);
    }
    await servers.work({ graph: createGraph().graph });
    expect(await Promise.all(runs.map(logOf))).toEqual([[0], [0, 1], [0, 1, 2]]);
  });

  test("a result follows its run through answers, cancels and a deleted thread, and a fork has its turn's seed", async () => {
    const { graph } = createGraph();
    const remote = await servers.serve(graph);
    const startAsking = async (thread) => {
      const run = await remote.start({ plan: ["ask", "ask"] }, thread);
      expect((await run.result()).status).toBe("paused");
      return run;
    };
    await forEachCase({
      async answers(thread) {
        const run = await startAsking(thread);
        const { interrupts } = await remote.invoke(answer("one"), thread);
        expect(await run.result()).toMatchObject({ interrupts, values: { log: ["one"] } });
        await remote.invoke(answer("two"), thread);
        expect(await run.result()).toMatchObject({ status: "done", values: { log: ["one", "two"] } });
      },
      async "a cancel"(thread) {
        const run = await startAsking(thread);
        await run.cancel();
        await expect(run.result()).rejects.toMatchObject(ABORTED);
      },
      async "a requestId that is free again"(thread) {
        const start = (input: object) => remote.start(input, { ...thread, requestId: "reused" });
        expect(await logOf(await start({ log: [1] }))).toEqual([1]);
        await remove(thread);
        await expect(start({ logs: [] })).rejects.toThrow("Did you mean 'log'");
        expect(await logOf(await start({ log: [2] }))).toEqual([2]);
        expect(await logOf(await start({ log: [3] }))).toEqual([2]);
      },
      async "a run behind a deleted sleeper"(thread) {
        await remote.invoke({ plan: ["sleep"] }, thread);
        const run = await remote.start({}, thread);
        await remove(thread);
        await expect(run.result()).rejects.toMatchObject({ code: "UNKNOWN_RUN" });
      },
      async "a fork"(thread) {
        await remote.invoke({ plan: ["who", "nap", "who"] }, { ...thread, contextSeed: "ada" });
        const isDone = async () => (await graph.getState(thread)).status === "done";
        await until(isDone);
        const { checkpointId } = (await all<any>(graph.getStateHistory(thread))).findLast(({ values }) => values.plan);
        await remote.invoke({ plan: [] }, { ...thread, contextSeed: "bob", whenBusy: "wait" });
        await remote.invoke(null, { ...thread, checkpointId, whenBusy: "wait" });
        await until(isDone);
        expect((await graph.getState(thread)).values.log).toEqual(["ada", "ada"]);
      },
    });
  });

  test("a cancel ends a run whose node waits on a queue with no worker, and the node never runs", async () => {
    const [taskQueue, calls] = [`${servers.options.taskQueue}-gpu`, [] as string[]];
    const graph = new StateGraph({})
      .addNode("render", (_, { threadId }) => void calls.push(threadId!), { taskQueue })
      .addEdge(START, "render")
      .compile({ checkpointer: servers.checkpointer });
    const remote = await servers.serve(graph, QUEUES);
    const query = `TaskQueue = '${taskQueue}' AND ExecutionStatus = 'Running'`;
    const hasTasks = (count: number) => until(async () => (await servers.client.workflow.count(query)).count === count);
    const runs = await Promise.all(
      ["wait", "reject"].map((whenBusy) => remote.start({}, { ...newThread(), whenBusy })),
    );
    await hasTasks(2);
    await Promise.all(runs.map((run) => run.cancel()));
    for (const { threadId, result } of runs) {
      await expect(result()).rejects.toMatchObject(ABORTED);
      await until(async () => (await graph.getState({ threadId }))?.status === "cancelled");
    }
    await servers.work({ graph }, { taskQueue });
    await hasTasks(0);
    expect(calls).toEqual([]);
  });

  test("mail that a worker is slow to store still meets its deadline", async () => {
    const { graph } = createGraph();
    const [remote, thread] = [await servers.serve(graph), newThread()];
    const { wakeAt } = await remote.invoke({ plan: ["wait"] }, thread);
    const queue = servers.checkpointer["~threads"].log.queue!;
    const post = queue.post.bind(queue);
    vi.spyOn(queue, "post").mockImplementationOnce((...args) =>
      until(() => Date.now() > wakeAt.getTime() + 200).then(() => post(...args)),
    );
    const isInTime = Date.now() < wakeAt.getTime() - 1_000;
    await remote.deliver({ name: "note", data: "mail" }, thread);
    await until(async () => (await graph.getState(thread)).status === "done");
    expect(isInTime ? ["mail"] : ["mail", "no mail"]).toContain((await graph.getState(thread)).values.log[0]);
  });
});
