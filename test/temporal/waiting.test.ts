import { once } from "node:events";
import { Checkpointer, Command, END, entrypoint, list, receive, START, StateGraph, sleep, task } from "stepgraph";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { all, failure, gate, lacksServers, newThread, until, useServers } from "./setup.js";

const inbox = { paid: z.object({ cents: z.number() }), note: z.string() };
const note = (data: string) => ({ name: "note", data });
const QUEUES = { waitForWorkerMs: Infinity };

describe.skipIf(lacksServers())("waiting on Temporal", { timeout: 90_000 }, () => {
  const servers = useServers();

  /** A graph of these nodes in a row. What each returns is logged. */
  function chain(nodes: Record<string, any>, { each = {}, schemas = {}, ...options }: any = {}) {
    let [builder, last]: any[] = [new StateGraph({ log: list<unknown>() }, { inbox, ...schemas }), START];
    for (const [name, node] of Object.entries(nodes)) {
      const logged = async (state, runtime) => ({ log: [(await node(runtime, state)) ?? name] });
      [builder, last] = [builder.addNode(name, logged, each).addEdge(last, name), name];
    }
    return builder.compile({ name: "graph", checkpointer: servers.checkpointer, ...options });
  }
  const reaches = (graph: any, thread: object, status = "done") =>
    until(async () => {
      const state = await graph.getState(thread);
      return state?.status === status && state;
    });
  const logOf = async (graph: any, thread: object) => (await reaches(graph, thread)).values.log;
  const listOpen = () => {
    const query = `TaskQueue = '${servers.options.taskQueue}' AND ExecutionStatus = 'Running'`;
    return all(servers.client.workflow.list({ query }));
  };
  const allClosed = () => until(async () => (await listOpen()).length === 0);
  const timerIsSet = () =>
    until(async () => {
      const [open] = (await listOpen()).filter(({ type }) => type === "stepgraphThread");
      const history = open && (await servers.client.workflow.getHandle(open.workflowId).fetchHistory());
      return history?.events?.at(-1)?.timerStartedEventAttributes && open;
    });
  const passes = (time: Date) => until(() => Date.now() > time.getTime());

  describe.each([
    ["on the run's worker", () => ({})],
    ["on a task queue", () => ({ taskQueue: servers.options.taskQueue })],
  ])("a node %s", (_, place) => {
    test("wakes from a sleep, a deadline and mail, with its context and options", async () => {
      const effects: string[] = [];
      const prepare = task("prepare", () => effects.push("prepare"));
      const graph = chain(
        {
          nap: async ({ sleep }) => void [await prepare(), sleep(300), sleep(300)],
          ask: ({ interrupt }) => interrupt("ok?", { deadline: 300, otherwise: "late" }),
          collect: ({ receive }) => receive(["paid"]),
          who: ({ context }) => context.user,
          over: () => {},
        },
        { each: place() },
      );
      const errors: any[] = [];
      const context = { graph: (seed) => ({ user: `user ${seed}` }) };
      const remote = await servers.serve(graph, { context, onError: (error) => errors.push(error) });
      const thread = newThread();
      await remote.invoke({}, { ...thread, contextSeed: 7 });
      await until(async () => (await graph.getState(thread)).waits[0]?.kind === "mail");
      await remote.deliver({ name: "paid", data: { cents: 5 } }, thread);
      expect(await logOf(graph, thread)).toEqual([
        "nap",
        "late",
        { name: "paid", data: { cents: 5 } },
        "user 7",
        "over",
      ]);
      expect([effects, errors]).toEqual([["prepare"], []]);
      await allClosed();
    });

    test("looks for mail without a pause, and takes early mail once and in order", async () => {
      const drain = ({ receive }) => {
        const mail = receive(["note"], { deadline: 0 });
        return mail ? [mail.data, ...drain({ receive })] : [];
      };
      const remote = await servers.serve(chain({ first: drain, second: drain }, { each: place() }));
      const thread = newThread();
      const send = (text: string) => remote.deliver(note(text), { ...thread, requestId: text });
      await Promise.all(["a", "b", "a", "c"].map(send));
      expect(await remote.invoke({}, thread)).toMatchObject({ status: "done", values: { log: [["a", "b", "c"], []] } });
    });

    test("is woken by mail that comes as it pauses", async () => {
      const [entered, leave] = [gate(), gate()];
      const wait = async ({ receive }) => {
        entered.open();
        await leave.opened;
        return receive(["note"]).data;
      };
      const graph = chain({ wait }, { each: place() });
      const [remote, threads] = [await servers.serve(graph), Array.from({ length: 6 }, newThread)];
      const runs = threads.map((thread, n) => (n % 2 ? remote.invoke({}, thread) : remote.start({}, thread)));
      await entered.opened;
      const send = (thread) => remote.deliver(note(thread.threadId), thread);
      await Promise.all(threads.slice(0, 2).map(send));
      leave.open();
      await Promise.all([...threads.slice(2).map(send), ...runs]);
      for (const thread of threads) expect(await logOf(graph, thread)).toEqual([thread.threadId]);
    });
  });

  test("a woken run keeps its options, and an answer keeps the thread's seed", async () => {
    const nodes = {
      ask: ({ interrupt, context }) => interrupt("ok?") && context,
      nap: ({ sleep, context }) => sleep("1h") ?? context,
      ...Object.fromEntries(["a", "b", "c", "d"].map((name) => [name, () => {}])),
    };
    const [graph, errors, thread] = [chain(nodes), [] as any[], newThread()];
    const remote = await servers.serve(graph, { onError: (error, where) => errors.push([error.code, where]) });
    await remote.invoke({}, { ...thread, contextSeed: "ada", recursionLimit: 3 });
    await remote.invoke(new Command({ resume: true }), thread);
    expect((await remote.endWait(thread)).wakeAt.getTime()).toBeLessThan(Date.now() + 60_000);
    expect((await reaches(graph, thread, "failed")).values.log.slice(0, 2)).toEqual(["ada", "ada"]);
    await until(() => errors[0]);
    expect(errors).toEqual([["GRAPH_RECURSION_LIMIT", { graph: "graph", ...thread }]]);
    await allClosed();
  });

  test("a run whose context came from no seed wakes, and one with a live context is reported", async () => {
    const [graph, errors] = [chain({ wait: ({ receive, context }) => receive(["note"]) && context.api }), [] as any[]];
    const options = { context: { graph: () => ({ api: "made" }) }, onError: (error) => errors.push(error.code) };
    const [remote, seeded, live] = [await servers.serve(graph, options), newThread(), newThread()];
    await remote.invoke({}, seeded);
    await graph.invoke({}, { ...live, context: { api: "live" } });
    for (const thread of [seeded, live]) await remote.deliver(note("go"), thread);
    expect(await logOf(graph, seeded)).toEqual(["made"]);
    expect(await until(() => errors[0])).toBe("INVALID_CONTEXT");
    expect((await graph.getState(live)).status).toBe("paused");
  });

  test("with no worker up, timers, delayed starts, mail and cancels wait for one, and count from when they were sent", async () => {
    const graph = chain({
      wait: ({ receive }, { log }) =>
        log[0] === "waits" && [1, 2].map((key) => receive(["note"], { key: `${key}`, deadline: "1h" })?.data),
      nap: ({ sleep }, { log }) => (log[0] === "naps" ? sleep("4s") : undefined),
      hurry: ({ receive }, { log }) => log[0] === "hurries" && receive(["note"], { deadline: "8s" })?.data,
    });
    const stop = await servers.work({ graph });
    const remote = await servers.connect("graph", QUEUES);
    const [waits, naps, hurries, later, never] = Array.from({ length: 5 }, newThread);
    await remote.invoke({ log: ["waits"] }, waits);
    const [napping, hurrying] = await Promise.all([
      remote.invoke({ log: ["naps"] }, naps),
      remote.invoke({ log: ["hurries"] }, hurries),
    ]);
    // No sleep holds up a shutdown.
    await stop();

    const isInTime = Date.now() < hurrying.wakeAt.getTime() - 500;
    const [, , , delayed, unwanted] = await Promise.all([
      remote.deliver(note("in time"), hurries),
      remote.deliver(note("one"), waits),
      remote.deliver(note("two"), waits),
      remote.start({ log: ["later"] }, { ...later, at: "1s" }),
      remote.start({}, { ...never, at: "1s" }),
    ]);
    await unwanted.cancel();
    await Promise.all([passes(napping.wakeAt), passes(hurrying.wakeAt)]);
    await servers.work({ graph });

    expect((await logOf(graph, waits))[1]).toEqual(["one", "two"]);
    expect((await logOf(graph, naps))[2]).toBe("nap");
    expect(isInTime ? ["in time"] : ["in time", "hurry"]).toContain((await logOf(graph, hurries))[3]);
    expect((await delayed.result()).status).toBe("done");
    await expect(unwanted.result()).rejects.toMatchObject({ code: "ABORTED" });
    expect(await graph.getState(never)).toBeUndefined();
    await allClosed();
  });

  test("a restart does not move a timer, and a waiter that has timed out does not take the next mail", async () => {
    const graph = chain({
      first: ({ receive }) => receive(["note"], { deadline: 200 })?.data ?? "timed out",
      nap: ({ sleep }) => sleep("3d"),
      second: ({ receive }) => receive(["note"]).data,
    });
    const [stop, remote, thread] = [await servers.work({ graph }), await servers.connect(), newThread()];
    const run = await remote.start({}, thread);
    const { wakeAt } = await until(async () => {
      const state = await graph.getState(thread);
      return state?.waits[0]?.kind === "sleep" && state;
    });
    await stop();
    await servers.work({ graph });
    await remote.deliver(note("next"), thread);
    expect(await remote.invoke(null, thread)).toMatchObject({ status: "paused", wakeAt });
    expect(await remote.getState(thread)).toMatchObject({ wakeAt, interrupts: [], mail: [note("next")] });
    expect(await run.result()).toMatchObject({ status: "paused", wakeAt });
    await remote.endWait(thread);
    expect(await run.result()).toMatchObject({ status: "done", values: { log: ["timed out", "nap", "next"] } });
  });

  test("starts on a thread run in order, behind a sleep or a question, and once for a requestId", async () => {
    const graph = chain({
      work: ({ sleep, interrupt }, { log }) =>
        log.at(-1) === 1 ? sleep(300) : log.at(-1) === 2 ? interrupt("ok?") : undefined,
    });
    const [remote, thread] = [await servers.serve(graph), newThread()];
    const runs = await Promise.all(
      [0, 1, 2, 1, 3].map((n) => remote.start({ log: [n] }, { ...thread, requestId: `${n}` })),
    );
    expect(runs[3].runId).toBe(runs[1].runId);
    expect((await runs[2].result()).interrupts).toHaveLength(1);
    const refused = await remote.start({}, { ...thread, whenBusy: "reject" });
    expect((await failure(refused.result())).code).toMatch(/THREAD_(PAUSED|BUSY)/);
    await remote.invoke(new Command({ resume: "yes" }), { ...thread, whenBusy: "wait" });
    expect((await runs[4].result()).values.log).toEqual([0, "work", 1, "work", 2, "yes", 3, "work"]);
    await allClosed();
  });

  test("a delayed start waits for its time, and lets later ones pass", async () => {
    const [remote, thread] = [await servers.serve(chain({ work: () => Date.now() })), newThread()];
    const distant = await remote.start({ log: ["distant"] }, { ...thread, at: "30d" });
    const at = new Date(Date.now() + 1_500);
    const { values } = await (await remote.start({}, { ...thread, at })).result();
    expect(values.log).toHaveLength(1);
    expect(values.log[0]).toBeGreaterThanOrEqual(at.getTime());
    await (await servers.connect()).cancel(distant.runId);
    await expect(distant.result()).rejects.toMatchObject({ code: "ABORTED" });
    await allClosed();
  });

  test("a cancelled wait never wakes, also once Temporal has forgotten its run", async () => {
    const graph = chain({ wait: ({ receive }) => receive(["note"], { deadline: "1h" }) });
    const [remote, thread] = [await servers.serve(graph), newThread()];
    const run = await remote.start({}, thread);
    await run.result();
    const handle = servers.client.workflow.getHandle(run.runId);
    await servers.client.workflowService.deleteWorkflowExecution({
      namespace: "default",
      workflowExecution: { workflowId: run.runId },
    });
    await until(() => handle.describe().then(() => false, Boolean));
    expect((await run.result()).status).toBe("paused");
    await run.cancel();
    await remote.deliver(note("too late"), thread);
    await allClosed();
    expect(await graph.getState(thread)).toMatchObject({ status: "cancelled", mail: [note("too late")] });
    await expect(run.result()).rejects.toMatchObject({ code: "ABORTED" });
  });

  test("a timer ends when its question is answered", async () => {
    const graph = chain({ ask: ({ interrupt }) => interrupt("ok?", { deadline: "300d", otherwise: "late" }) });
    const [remote, thread] = [await servers.serve(graph), newThread()];
    await remote.invoke({}, thread);
    await timerIsSet();
    expect((await remote.invoke(new Command({ resume: "yes" }), thread)).values.log).toEqual(["yes"]);
    await allClosed();
  });

  test("the timer of a deleted thread does nothing and ends, and so do the runs that were queued on it", async () => {
    const graph = chain({
      nap({ sleep }) {
        for (;;) sleep("1s");
      },
    });
    const [remote, thread] = [await servers.serve(graph), newThread()];
    await remote.invoke({}, thread);
    const queued = await remote.start({}, thread);
    await until(() =>
      servers.checkpointer.deleteThread(thread.threadId).then(
        () => true,
        () => false,
      ),
    );
    await expect(queued.result()).rejects.toMatchObject({ code: "UNKNOWN_RUN" });
    await allClosed();
    expect(await graph.getState(thread)).toBeUndefined();
  });

  test("a wake passes no question and no breakpoint, and revives no failed run", async () => {
    const calls: string[] = [];
    const graph = new StateGraph({ log: list<string>() }, { inbox })
      .addNode("wait", (_, { receive }) => ({ log: [receive(["note"]).data] }))
      .addNode("ask", (_, { interrupt }) => calls.push("ask") && { log: [interrupt("ok?")] })
      .addNode("guarded", () => Promise.reject(new Error(`failure ${calls.push("guarded")}`)))
      .addEdge(START, "wait")
      .addEdge(START, "ask")
      .addEdge(["wait", "ask"], "guarded")
      .compile({ name: "graph", checkpointer: servers.checkpointer, interruptBefore: ["guarded"] } as any);
    const [remote, thread] = [await servers.serve(graph), newThread()];
    const deliver = () => remote.deliver(note("go"), thread).then(allClosed);
    const call = (input) => remote.invoke(input, { ...thread, whenBusy: "wait" });
    await call({});
    await deliver();
    await until(async () => (await graph.getState(thread))?.waits.length === 0);
    expect(calls).toEqual(["ask"]);
    await call(new Command({ resume: "yes" }));
    await deliver();
    expect(await graph.getState(thread)).toMatchObject({ atBreakpoint: true });
    await expect(call(null)).rejects.toThrow("failure 3");
    await deliver();
    expect(calls).toEqual(["ask", "ask", "guarded"]);
  });

  test.each([
    ["drained", "20s"],
    ["aborted by its worker's shutdown", 100],
  ])("a woken run that is %s carries on", async (_, shutdownGraceTime) => {
    const [calls, leave, errors] = [[] as string[], gate(), [] as unknown[]];
    const graph = chain({
      nap: ({ sleep }) => sleep(100),
      async hold({ signal }) {
        calls.push("hold");
        await Promise.race([leave.opened, once(signal, "abort")]);
        signal.throwIfAborted();
      },
      last: () => void calls.push("last"),
    });
    const onError = (error) => errors.push(error);
    const [stop, thread] = [await servers.work({ graph }, { shutdownGraceTime, onError }), newThread()];
    await (await servers.connect()).invoke({}, thread);
    await until(() => calls[0]);
    const stopped = stop();
    if (shutdownGraceTime === 100) await stopped;
    leave.open();
    await stopped;
    expect(calls).toEqual(["hold"]);
    await servers.work({ graph }, { onError });
    expect(await logOf(graph, thread)).toEqual(["nap", "hold", "last"]);
    expect([calls, errors]).toEqual([shutdownGraceTime === 100 ? ["hold", "hold", "last"] : ["hold", "last"], []]);
  });

  test("an entrypoint waits in its tasks, and a stream ends at the pause", async () => {
    const collect = task("collect", () => receive(["note"]).data);
    const graph = entrypoint({ name: "flow", checkpointer: servers.checkpointer, inbox }, async () => {
      sleep("1h");
      return collect();
    });
    const [remote, thread] = [await servers.serve(graph), newThread()];
    const chunks = await all<any>(remote.stream("go", thread));
    expect(chunks.at(-1)).toMatchObject({ type: "paused", data: { waits: [{ kind: "sleep" }] } });
    await remote.deliver(note("x".repeat(100_000)), thread);
    await remote.endWait({ ...thread, id: chunks.at(-1).data.waits[0].id });
    expect((await reaches(graph, thread)).values).toHaveLength(100_000);
  });

  test("refuses bad times, mail and input at the call, and stores nothing", async () => {
    const graph = chain({ work: () => {} });
    const [remote, typo, thread] = [await servers.serve(graph), await servers.connect("grahp"), newThread()];
    const calls = {
      'at is "soon"': () => remote.start({}, { ...thread, at: "soon" }),
      "at is -1": () => remote.start({}, { ...thread, at: -1 }),
      "does not queue": () => remote.start({}, { ...thread, at: 1, whenBusy: "reject" }),
      "invoke has no option 'at'": () => remote.invoke({}, { ...thread, at: 1 }),
      "Did you mean 'log'": () => remote.start({ logs: [] }, thread),
      "Did you mean 'paid'": () => remote.deliver({ name: "payd", data: {} }, thread),
      "The mail 'paid' is invalid": () => remote.deliver({ name: "paid", data: { cents: "5" } }, thread),
      "such as { name, data }": () => remote.deliver("paid", thread),
      "Did you mean 'requestId'": () => remote.deliver(note(""), { ...thread, requestID: "1" }),
      threadId: () => remote.deliver(note(""), {}),
      "Did you mean 'graph'": () => typo.deliver(note(""), thread),
      "There is no thread": () => remote.endWait(thread),
      "There is no run": () => remote.cancel("stepgraph-run-1"),
    };
    for (const [message, call] of Object.entries(calls)) await expect(call()).rejects.toThrow(message);
    await allClosed();
    expect((await remote.invoke({}, thread)).values.log).toEqual(["work"]);
    expect((await remote.getState(thread)).mail).toEqual([]);
  });

  test("reports what was sent unchecked, if it turns out to be bad", async () => {
    const [remote, thread, errors] = [await servers.connect("graph", QUEUES), newThread(), [] as string[]];
    await remote.deliver({ name: "paid", data: {} }, thread);
    const bad = await remote.start({ logs: [] }, thread);
    const good = await Promise.all([1, 2, 3].map((n) => remote.start({ log: [n] }, thread)));
    await servers.work({ graph: chain({ work: () => {} }) }, { onError: (error) => errors.push(error.code) });
    await expect(bad.result()).rejects.toThrow("Did you mean 'log'");
    expect((await good[2].result()).values.log).toEqual([1, "work", 2, "work", 3, "work"]);
    expect(errors).toEqual(["INVALID_MAIL", (await failure(bad.result())).code]);
  });

  test("a thread's workflow continues as new, and keeps its mail in order and its runs awaited", async () => {
    const graph = chain({ wait: ({ receive }) => receive(["paid"]).name });
    const [remote, thread] = [await servers.connect("graph", QUEUES), newThread()];
    const first = await remote.start({}, thread);
    const second = await remote.start({}, thread);
    // Temporal suggests it from 4 MB on.
    const notes = Array.from({ length: 140 }, (_, n) => `${n}`.padEnd(32_000));
    for (const text of notes) await remote.deliver(note(text), thread);
    await servers.work({ graph });
    expect((await first.result()).status).toBe("paused");
    for (const cents of [1, 2]) await remote.deliver({ name: "paid", data: { cents } }, thread);
    expect((await second.result()).values.log).toEqual(["paid", "paid"]);
    expect((await graph.getState(thread)).mail.map(({ data }) => data.trim())).toEqual(
      notes.map((text) => text.trim()),
    );
    const query = `TaskQueue = '${servers.options.taskQueue}' AND ExecutionStatus = 'ContinuedAsNew'`;
    await until(async () => (await servers.client.workflow.count(query)).count > 0);
  });

  test("a run that is cancelled at work can be carried on at once", async () => {
    const calls: string[] = [];
    const graph = chain({
      hold: ({ signal }) =>
        calls.push("hold") === 1 ? once(signal, "abort").then(() => signal.throwIfAborted()) : undefined,
      ask: ({ interrupt }) => interrupt("ok?"),
    });
    const [remote, thread] = [await servers.serve(graph), newThread()];
    const run = await remote.start({}, thread);
    await until(() => calls[0]);
    await run.cancel();
    await expect(run.result()).rejects.toMatchObject({ code: "ABORTED" });
    await remote.invoke(null, { ...thread, whenBusy: "wait" });
    await allClosed();
    expect((await graph.getState(thread)).status).toBe("paused");
  });

  test("a back end with no queue still starts runs, and says what it cannot do", async () => {
    const { log } = servers.checkpointer["~threads"];
    const get = (_, key) => (key === "queue" ? undefined : (log[key]?.bind?.(log) ?? log[key]));
    const graph = chain({ work: () => {} }, { checkpointer: new Checkpointer(new Proxy(log, { get })) });
    const [remote, thread] = [await servers.serve(graph), newThread()];
    for (const _ of ["first", "repeat"]) {
      const run = await remote.start({}, { ...thread, requestId: "once" });
      expect((await run.result()).values.log).toEqual(["work"]);
    }
    await expect(remote.start({}, { ...thread, at: 1 })).rejects.toMatchObject({ code: "MISSING_CHECKPOINTER" });
  });

  test("a subgraph on a task queue waits for mail in a loop, beside a node that sleeps", async () => {
    const inner = new StateGraph({ log: list<string>() }, { inbox })
      .addNode("take", (_, { receive }) => ({ log: [receive(["note"]).data] }))
      .addEdge(START, "take")
      .addConditionalEdges("take", ({ log }) => (log.at(-1) === "last" ? END : "take"))
      .compile();
    const graph = new StateGraph({ log: list<string>() })
      .addNode("inner", inner, { taskQueue: servers.options.taskQueue })
      .addNode("nap", (_, { sleep }) => sleep(300))
      .addEdge(START, "inner")
      .addEdge(START, "nap")
      .compile({ name: "graph", checkpointer: servers.checkpointer });
    const [remote, thread] = [await servers.serve(graph), newThread()];
    await remote.deliver(note("early"), thread);
    const run = await remote.start({}, thread);
    await run.result();
    for (const text of ["late", "last"]) await remote.deliver(note(text), thread);
    expect(await logOf(graph, thread)).toEqual(["early", "late", "last"]);
  });

  describe("a schedule", () => {
    let count = 0;
    function declare(options: object, node: any = () => {}) {
      const [name, fired] = [`job-${++count}`, [] as number[]];
      const graph = chain({
        async work(runtime) {
          const { metadata } = (await servers.checkpointer.getThread(runtime.threadId))!;
          fired.push(Date.parse(metadata.scheduledAt as string));
          return node(runtime);
        },
      });
      const work = (changes = {}) =>
        servers.work({ graph }, { schedules: { [name]: { graph: "graph", input: {}, ...options, ...changes } } });
      const handle = servers.client.schedule.getHandle(`stepgraph/${servers.options.taskQueue}/${name}`);
      return { graph, fired, work, handle };
    }

    test("fires each time once on several workers, and only the latest after downtime", async () => {
      const { fired, work, handle } = declare({ cron: "* * * * * *" });
      const stops = await Promise.all([work(), work()]);
      await until(() => fired.length >= 4);
      await Promise.all(stops.map((stop) => stop()));
      const down = Date.now();
      // Longer than the times that Temporal has been given.
      await passes(new Date(down + 11_000));
      const up = Date.now();
      await work();
      await until(() => fired.filter((time) => time > up).length >= 2);
      expect(new Set(fired).size).toBe(fired.length);
      expect(fired.filter((time) => time > down && time < up - 1_000)).toEqual([]);
      await handle.delete();
    });

    test("fires for a fleet that was at zero, is skipped while its last run waits, and follows a change", async () => {
      const { graph, fired, work, handle } = declare(
        { cron: "0 0 1 1 *", threadId: "nightly", contextSeed: "seed" },
        ({ receive, context }) => receive(["note"]) && context,
      );
      await (await work())();
      await (await work({ cron: "* * * * * *" }))();
      const countFirings = async () => (await handle.describe()).info.numActionsTaken;
      await until(countFirings);
      await work({ cron: "* * * * * *" });
      await reaches(graph, { threadId: "nightly" }, "paused");
      const before = await countFirings();
      await until(async () => (await countFirings()) >= before + 3);
      expect(fired).toHaveLength(1);
      await (await servers.connect()).deliver(note("go"), { threadId: "nightly" });
      await until(() => new Set(fired).size === 2);
      expect((await graph.getState({ threadId: "nightly" })).values.log).toEqual(["seed"]);
      await handle.delete();
    });

    test("starts nothing once no worker has it, and is then deleted", async () => {
      const { graph, fired, work, handle } = declare({ cron: "* * * * * *" });
      await (await work())();
      const stopped = Date.now();
      await servers.work({ graph });
      await until(() => handle.describe().then(() => false, Boolean));
      expect(fired.filter((time) => time > stopped)).toEqual([]);
    });

    test.each([
      ["forward", "30 2 * 3 0#L", "T01:30:00.000Z"],
      ["back", "30 2 * 10 0#L", "T00:30:00.000Z"],
    ])("fires neither twice nor never on the day that the clocks go %s", async (_, cron, time) => {
      const { work, handle } = declare({ cron, timeZone: "Europe/Oslo" });
      await work();
      const times = (await handle.describe()).info.nextActionTimes;
      expect(times.map((one) => one.toISOString().slice(10))).toEqual(Array(10).fill(time));
      expect(times.map((one) => one.getUTCFullYear() - times[0].getUTCFullYear())).toEqual([...Array(10).keys()]);
    });

    test.each([
      ["0 0 0 1 1 * 2020", 0],
      ["0 0 0 1 1 * 2100-2110", 1],
    ])("of %s gives Temporal the times that it can take", async (cron, count) => {
      const { work, handle } = declare({ cron });
      await work();
      expect((await handle.describe()).spec.calendars ?? []).toHaveLength(count);
    });

    test("is refused at the call if it is bad", async () => {
      const { work, handle } = declare({ cron: "0 3 * * *" });
      const changes = {
        "The cron of": { cron: "61 * * * *" },
        "no time zone": { timeZone: "Europe/Olso" },
        "no graph 'grahp'": { graph: "grahp" },
        "Did you mean 'log'": { input: { logs: [] } },
        "Did you mean 'timeZone'": { timezone: "UTC" },
      };
      for (const [message, change] of Object.entries(changes)) await expect(work(change)).rejects.toThrow(message);
      await expect(handle.describe()).rejects.toThrow(/not found/);
    });
  });
});
