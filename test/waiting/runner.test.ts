import { Command, lastValue, MemoryCheckpointer, START, sleep, task, untracked } from "stepgraph";
import { createRunner } from "stepgraph/runner";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { onEachBackend } from "../exactness/backends.js";
import {
  aborted,
  basic,
  collect,
  failure,
  gate,
  logs,
  loose,
  noop,
  parallel,
  saved,
  single,
  thread,
} from "../helpers.js";
import { pass, steps, until, useRunners } from "./support.js";

const note = (data: string) => ({ name: "note", data });
const take = (_: any, r: any) => ({ log: [r.receive("note").data] });
const ask = (_: any, r: any) => ({ value: r.interrupt("?") });

onEachBackend((open) => {
  const makeRunner = useRunners();
  /** A graph and its runner, as one process has them. */
  const deploy = (builder: any, options?: object, compile?: object) => {
    const checkpointer = open();
    const graph = builder.compile({ name: "g", checkpointer, ...compile });
    return { graph, checkpointer, runner: makeRunner({ graphs: { g: graph }, ...options }) };
  };
  const getStatus = async (graph: any, at = thread) => (await graph.getState(at))?.status;

  describe("start", () => {
    test("stores the run, for any process to carry out and to ask about", async () => {
      const builder = steps({ a: logs });
      const run = await deploy(builder).runner.start("g", { log: ["in"] });
      await deploy(builder).runner.tick();
      const expected = { status: "done", values: { log: ["in", "a"] }, unmetJoins: [] };
      expect(await run.result()).toEqual(expected);
      const { graph, runner } = deploy(builder);
      await graph.invoke({}, { threadId: run.threadId });
      expect(await runner.result(run.runId)).toEqual(expected);
      await failure(runner.result("nothing"), "UNKNOWN_RUN");
    });

    test("runs a thread's starts in order, and a later turn waits for the pause before it", async () => {
      const { graph, runner } = deploy(steps({ a: (s: any, r: any) => (s.log.length === 2 ? ask(s, r) : {}) }));
      const runs = await Promise.all(["1", "2", "3", "4"].map((text) => runner.start("g", { log: [text] }, thread)));
      await runner.tick();
      expect(await runs[1].result()).toMatchObject({ status: "paused", values: { log: ["1", "2"] } });
      const answer = await runner.start("g", new Command({ resume: "yes" }), thread);
      await runner.tick();
      expect((await answer.result()).values).toEqual({ log: ["1", "2"], value: "yes" });
      expect((await graph.getState(thread)).values.log).toEqual(["1", "2", "3", "4"]);
      expect(runner.errors).toEqual([]);
    });

    test("holds a delayed run back, and not those behind it", async () => {
      const { graph, runner } = deploy(steps({ a: () => {} }));
      await runner.start("g", { log: ["tomorrow"] }, { ...thread, at: "1d" });
      const soon = await runner.start("g", { log: ["soon"] }, { ...thread, at: new Date(Date.now() + 1_500) });
      await runner.start("g", { log: ["now"] }, thread);
      void runner.run();
      await soon.result();
      expect((await graph.getState(thread)).values.log).toEqual(["now", "soon"]);
    });

    test("starts one run however often its node is replayed", async () => {
      const runIds = new Set();
      let children = 0;
      const checkpointer = open();
      const child = single(() => void children++).compile({ name: "child", checkpointer });
      const spawn = async (s: any, r: any) => {
        runIds.add((await runner.start("child", {}, { requestId: r.taskId })).runId);
        return ask(s, r);
      };
      const parent = single(spawn).compile({ name: "parent", checkpointer });
      const runner = makeRunner({ graphs: { child, parent } });
      await parent.invoke({}, thread);
      await runner.tick();
      await parent.invoke(new Command({ resume: 1 }), thread);
      await runner.tick();
      expect([children, runIds.size]).toEqual([1, 1]);
    });

    test("shares its requestId with invoke", async () => {
      const { graph, runner } = deploy(steps({ a: logs }));
      await graph.invoke({}, { ...thread, requestId: "1" });
      for (const requestId of ["1", "2"]) await runner.start("g", {}, { ...thread, requestId });
      await runner.tick();
      expect((await graph.invoke({}, { ...thread, requestId: "2" })).values.log).toEqual(["a", "a"]);
    });

    test("lets a node await the run that it has started, with one slot", async () => {
      const parent = async (s: any) =>
        s.value ? {} : (await (await runner.start("g", { value: "child" })).result()).values;
      const { runner } = deploy(steps({ parent }), { slots: 1 });
      void runner.run();
      expect((await (await runner.start("g", {})).result()).values.value).toBe("child");
    });

    test("goes on behind a run that failed beside an open question", async () => {
      const boom = (s: any) => (s.value ? Promise.reject(new Error("boom")) : {});
      const { runner } = deploy(parallel({ boom, ask: (s: any, r: any) => (s.value ? ask(s, r) : {}) }));
      const [, next] = [await runner.start("g", { value: 1 }, thread), await runner.start("g", { value: 0 }, thread)];
      await runner.tick();
      expect((await next.result()).status).toBe("done");
    });

    test("has its input migrated, or is kept until a step says how", async () => {
      const old = deploy(
        single(() => {}, {}, { dollars: lastValue<number>(), rate: lastValue<number>().default(100) }),
      ).runner;
      const next = (step: object) =>
        deploy(
          single(() => {}, {}, { cents: lastValue<number>() }),
          {},
          { migrate: [{ version: 1, renameKeys: { dollars: "cents" }, ...step }] },
        ).runner;
      const state = (values: any) => ({ cents: values.cents * values.rate });
      const whole = await old.start("g", { dollars: 5 });
      await next({ state: (values: any) => ({ ...values, cents: values.cents * 100 }) }).tick();
      expect((await next({}).result(whole.runId)).values).toEqual({ cents: 500 });

      const [part, unsure] = [await old.start("g", { dollars: 6 }), next({ state })];
      await unsure.tick();
      expect(unsure.errors).toMatchObject([{ code: "MIGRATION_NEEDED", message: expect.stringContaining("update") }]);
      const sure = next({ state, update: ({ cents }: any) => ({ cents: cents * 100 }) });
      void sure.run();
      expect((await sure.result(part.runId)).values).toEqual({ cents: 600 });
    });

    test("has a new thread's input converted as a whole state, unless a schema had transformed it", async () => {
      const state = ({ dollars, log }: any) => ({ cents: dollars * 100, log: log.map((text: string) => `${text}!`) });
      const { runner } = deploy(
        single(noop, {}, { ...basic, cents: lastValue<number>() }),
        {},
        { migrate: [{ version: 1, state }] },
      );
      const start = (schema: any, dollars: unknown) =>
        deploy(single(noop, {}, { ...basic, dollars: schema })).runner.start("g", { dollars, log: ["a"] });
      const { runId } = await start(z.number(), 2);
      await start(z.string().transform(Number), "2");
      await runner.tick();
      expect((await runner.result(runId)).values).toEqual({ cents: 200, log: ["a!"] });
      expect(runner.errors).toMatchObject([{ code: "MIGRATION_NEEDED" }]);
    });

    test("refuses a bad call, and stores nothing", async () => {
      const state = { n: lastValue(z.number()), client: untracked<object>() };
      const { runner, checkpointer } = deploy(single(() => {}, {}, state));
      await failure(runner.start("gg", { n: 1 }), "UNKNOWN_GRAPH", "Did you mean 'g'");
      await failure(runner.start("g", { n: "1" }), "INVALID_INPUT");
      await failure(runner.start("g", {}, thread), "INVALID_INPUT", "'n'");
      await failure(runner.start("g", { n: 1, client: {} }), "UNSTORABLE_VALUE");
      await failure(runner.start("g", { n: 1 }, { at: "soon" }), "INVALID_OPTION", "at");
      await failure(runner.start("g", { n: 1 }, { context: {} }), "INVALID_OPTION", "context");
      await failure(runner.start("g", { n: 1 }, { contextSeed: () => {} }), "UNSTORABLE_VALUE");
      await failure(runner.start("g", { n: 1 }, { recursionLimit: 0 }), "INVALID_OPTION");
      await runner.tick();
      expect([await collect(checkpointer.listThreads()), runner.errors]).toEqual([[], []]);
    });

    test("fails a run that its thread refuses, and goes on to the next", async () => {
      const { runner } = deploy(steps({ a: logs }));
      const refused = await runner.start("g", new Command({ resume: 1 }), thread);
      const next = await runner.start("g", {}, thread);
      await runner.tick();
      await failure(refused.result(), "UNKNOWN_THREAD");
      expect((await next.result()).status).toBe("done");
      expect(runner.errors).toMatchObject([{ code: "UNKNOWN_THREAD" }]);
    });

    test("gives a queued bare answer to no question that was asked after it", async () => {
      const { graph, runner } = deploy(steps({ a: ask, b: ask }));
      await graph.invoke({}, thread);
      const answers = [
        await runner.start("g", new Command({ resume: 1 }), thread),
        await runner.start("g", new Command({ resume: 2 }), thread),
      ];
      await runner.tick();
      await failure(answers[1].result(), "INVALID_RESUME");
      expect(await graph.getState(thread)).toMatchObject({ next: ["b"], values: { value: 1 } });
    });

    test("counts an answer from when it was accepted, so a slow runner does not make it late", async () => {
      const { graph, runner } = deploy(
        single((_: any, r: any) => ({ value: r.interrupt("?", { deadline: "1d", otherwise: "late" }) })),
      );
      await graph.invoke({}, thread);
      await runner.start("g", new Command({ resume: "yes" }), thread);
      await new Promise((resolve) => setTimeout(resolve, 5));
      await graph.endWait(thread);
      expect((await graph.invoke(null, thread)).status).toBe("paused");
      await runner.tick();
      expect((await graph.getState(thread)).values.value).toBe("yes");
    });
  });

  describe("waking", () => {
    test("follows a sleep, a deadline and mail, whoever started the thread", async () => {
      const late = (_: any, r: any) => ({ log: [r.interrupt("?", { deadline: 20, otherwise: "late" })] });
      const builder = steps({ nap: () => sleep(20), late, take });
      const { graph } = deploy(builder);
      await graph.invoke({}, thread);
      const { runner } = deploy(builder);
      void runner.run();
      await until(async () => expect((await graph.getState(thread)).next).toEqual(["take"]));
      await graph.deliver(note("mail"), thread);
      await until(async () =>
        expect(await graph.getState(thread)).toMatchObject({ status: "done", values: { log: ["late", "mail"] } }),
      );
      expect(runner.errors).toEqual([]);
    });

    test("follows mail that comes just as the run pauses", async () => {
      const hooks = [
        {
          task: (_: any, next: any) =>
            Promise.resolve()
              .then(next)
              .finally(() => sent++ || other.deliver(note("close"), thread)),
        },
      ];
      let sent = 0;
      const builder = steps({ take });
      const other = deploy(builder).graph;
      const { graph, runner } = deploy(builder, {}, { hooks });
      expect((await graph.invoke({}, thread)).status).toBe("paused");
      await runner.tick();
      expect(await getStatus(graph)).toBe("done");
    });

    test("gives a run's later result once its mail has come", async () => {
      const { graph, runner } = deploy(steps({ take }));
      void runner.run();
      const run = await runner.start("g", {}, thread);
      expect((await run.result()).status).toBe("paused");
      await graph.deliver(note("mail"), thread);
      expect((await run.result()).values.log).toEqual(["mail"]);
    });

    test("passes no question and no breakpoint, and revives no run that failed or was edited since", async () => {
      let runs = 0;
      const boom = () => {
        runs++;
        throw new Error("boom");
      };
      const { graph, runner } = deploy(steps({ nap: () => sleep(10), boom }), {}, { interruptBefore: ["boom"] });
      await pass(await graph.invoke({}, thread));
      await runner.tick();
      await runner.tick();
      expect(await graph.getState(thread)).toMatchObject({ atBreakpoint: true, next: ["boom"] });
      await failure(graph.invoke(null, thread), "NODE_FAILED");
      await runner.tick();
      await graph.updateState(thread, { value: 1 });
      await runner.tick();
      expect([runs, runner.errors]).toEqual([1, []]);
    });

    test("keeps the run's options", async () => {
      const { runner } = deploy(steps({ nap: () => sleep(10), a: logs, b: logs, c: logs }));
      const run = await runner.start("g", {}, { recursionLimit: 2 });
      void runner.run();
      await until(() => expect(runner.errors).toMatchObject([{ code: "GRAPH_RECURSION_LIMIT" }]));
      await failure(run.result(), "GRAPH_RECURSION_LIMIT");
    });

    test("works on no more runs at once than it has slots", async () => {
      let [now, most] = [0, 0];
      const work = async () => {
        most = Math.max(most, ++now);
        await new Promise((resolve) => setTimeout(resolve, 20));
        now--;
      };
      const { runner } = deploy(steps({ work }), { slots: 3 });
      const runs = await Promise.all(Array.from({ length: 12 }, () => runner.start("g", {})));
      await runner.tick();
      await Promise.all(runs.map((run) => run.result()));
      expect(most).toBeGreaterThan(1);
      expect(most).toBeLessThanOrEqual(3);
    });
  });

  describe("context", () => {
    const context = z.object({ tenant: z.string().default("public") }).prefault({});
    const builder = () =>
      steps({ nap: () => sleep("1d"), a: (_: any, r: any) => ({ log: [r.context.tenant] }) }, { context });
    const factories = { context: { g: (seed: any) => ({ tenant: seed?.tenant }) } };

    test("is made from the seed of the run, in whichever process it wakes", async () => {
      const { graph, runner } = deploy(builder(), factories);
      await runner.start("g", {}, { ...thread, contextSeed: { tenant: "acme" } });
      await runner.tick();
      const other = { threadId: "other" };
      await graph.invoke({}, { ...other, context: { tenant: "zeta" }, contextSeed: { tenant: "zeta" } });
      for (const at of [thread, other]) await graph.endWait(at);
      await deploy(builder(), factories).runner.tick();
      expect((await graph.getState(thread)).values.log).toEqual(["acme"]);
      expect((await graph.getState(other)).values.log).toEqual(["zeta"]);
    });

    test("is never the schema's default, nor that of an earlier turn", async () => {
      const { graph, runner } = deploy(builder(), factories);
      await graph.invoke({}, { ...thread, context: { tenant: "first" }, contextSeed: { tenant: "first" } });
      await graph.invoke({}, { ...thread, context: { tenant: "acme" }, discardPause: true });
      await graph.endWait(thread);
      await runner.tick();
      expect(runner.errors).toMatchObject([
        { code: "INVALID_CONTEXT", message: expect.stringContaining("contextSeed") },
      ]);
      expect(await getStatus(graph)).toBe("paused");
      expect((await graph.invoke(null, { ...thread, context: { tenant: "acme" } })).values.log).toEqual(["acme"]);
    });

    test("of a fork is that of the turn which it leaves from", async () => {
      const { graph, runner } = deploy(steps({ a: (_: any, r: any) => ({ log: [r.context.tenant] }) }, { context }));
      for (const tenant of ["ann", "bob"]) await runner.start("g", {}, { ...thread, contextSeed: { tenant } });
      await runner.tick();
      const { checkpointId } = (await collect<any>(graph.getStateHistory(thread))).at(-1);
      const fork = await runner.start("g", null, { ...thread, checkpointId });
      await runner.tick();
      expect((await fork.result()).values.log).toEqual(["ann"]);
    });

    test("can be given to a thread that lacks its seed, before it is due or after", async () => {
      const { graph, runner } = deploy(builder(), factories);
      const [context, other] = [{ tenant: "acme" }, { threadId: "other" }];
      for (const at of [thread, other]) await graph.invoke({}, { ...at, context });
      await graph.invoke(null, { ...thread, context, contextSeed: context });
      for (const at of [thread, other]) await graph.endWait(at);
      await runner.tick();
      const [bare, seeded] = [
        await runner.start("g", null, other),
        await runner.start("g", null, { ...other, contextSeed: context }),
      ];
      await runner.tick();
      await failure(bare.result(), "INVALID_CONTEXT");
      expect([(await graph.getState(thread)).values.log, (await seeded.result()).values.log]).toEqual([
        ["acme"],
        ["acme"],
      ]);
    });

    test("that cannot be made is tried again later", async () => {
      let calls = 0;
      const flaky = (seed: any) => (++calls === 2 ? Promise.reject(new Error("away")) : seed);
      const { graph, runner } = deploy(builder(), { context: { g: flaky } });
      const run = await runner.start("g", {}, { ...thread, contextSeed: { tenant: "acme" } });
      await runner.tick();
      await graph.endWait(thread);
      void runner.run();
      expect((await run.result()).values.log).toEqual(["acme"]);
      expect(runner.errors).toMatchObject([{ code: "INVALID_CONTEXT" }]);
    });

    test("that a start lacks is refused at the call", async () => {
      const { runner } = deploy(steps({ a: logs }, { context: z.object({ tenant: z.string() }) }));
      await failure(runner.start("g", {}), "INVALID_CONTEXT", "contextSeed");
      await failure(runner.start("g", {}, { contextSeed: { tenant: 1 } }), "INVALID_CONTEXT", "tenant");
    });
  });

  describe("cancel", () => {
    test("stops a run that is queued, running or waiting, from another process", async () => {
      const began = gate();
      const node = (s: any, r: any) => {
        if (s.value === "nap") sleep("1d");
        if (s.value !== "block") return;
        began.open();
        return aborted(r.signal);
      };
      const builder = steps({ node, after: logs });
      const [{ graph, runner }, other] = [deploy(builder), deploy(builder).runner];
      void runner.run();
      const [running, queued] = [
        await runner.start("g", { value: "block" }, thread),
        await runner.start("g", { log: ["queued"] }, thread),
      ];
      const waiting = await runner.start("g", { value: "nap" });
      await Promise.all([began.opened, waiting.result()]);

      await other.cancel(queued.runId);
      await failure(queued.result(), "ABORTED");
      await other.cancel(waiting.runId);
      expect(await getStatus(graph, { threadId: waiting.threadId })).toBe("cancelled");
      await failure(waiting.result(), "ABORTED");
      await other.cancel(running.runId);
      await failure(other.result(running.runId), "ABORTED");
      await other.tick();
      expect(await graph.getState(thread)).toMatchObject({ status: "cancelled", values: { log: [] } });
      expect([runner.errors, other.errors]).toEqual([[], []]);
    });

    test("is undone by no edit and no answer, but by null", async () => {
      const { graph, runner } = deploy(steps({ nap: (s: any) => (s.value ? sleep("1d") : {}), ask }));
      const other = { threadId: "other" };
      const [asking, napping] = [await runner.start("g", {}, thread), await runner.start("g", { value: 1 }, other)];
      await runner.tick();
      const answer = await runner.start("g", new Command({ resume: "queued" }), thread);
      await Promise.all([asking.cancel(), napping.cancel()]);
      await graph.updateState(other, { log: ["cancelled"] });
      await graph.endWait(other);
      await runner.tick();
      await failure(answer.result(), "ABORTED");
      await failure(graph.invoke(new Command({ resume: "late" }), thread), "INVALID_RESUME");
      await failure(napping.result(), "ABORTED");
      expect(await graph.getState(other)).toMatchObject({ next: ["nap"], wakeAt: undefined });
      await graph.invoke(null, thread);
      expect((await graph.invoke(new Command({ resume: "again" }), thread)).values.value).toBe("again");
    });

    test("reaches a turn that a queued answer has taken over, and does not outlast a revival", async () => {
      const began = gate();
      let blocks = true;
      const work = (_: any, r: any) => {
        began.open();
        return blocks ? aborted(r.signal) : sleep("1d");
      };
      const { graph, runner } = deploy(steps({ ask, work }));
      const run = await runner.start("g", {}, thread);
      await runner.tick();
      const answer = await runner.start("g", new Command({ resume: 1 }), thread);
      void runner.tick();
      await began.opened;
      void runner.shutdown();
      await run.cancel();
      await failure(answer.result(), "ABORTED");
      blocks = false;
      await graph.invoke(null, { ...thread, whenBusy: "wait" });
      await deploy(steps({ ask, work })).runner.tick();
      expect(await getStatus(graph)).toBe("paused");
    });

    test("leaves an ended run and its thread's next as they are, and a cancelled question holds nothing up", async () => {
      const { runner } = deploy(steps({ a: (s: any, r: any) => (s.value ? {} : ask(s, r)) }));
      const [asking, next] = [await runner.start("g", {}, thread), await runner.start("g", { value: 1 }, thread)];
      await runner.tick();
      await asking.cancel();
      await runner.tick();
      await asking.cancel();
      await next.cancel();
      expect((await next.result()).status).toBe("done");
    });
  });

  test("a shutdown lets the step end, waits for no sleep, and leaves the rest to the next runner", async () => {
    const [began, mayEnd] = [gate(), gate()];
    let runs = 0;
    const inner = steps({
      slow: () => {
        runs++;
        began.open();
        return mayEnd.opened;
      },
      second: logs,
    }).compile();
    const builder = steps({ nap: (s: any) => (s.value ? sleep("3d") : undefined), inner, last: logs });
    const { graph, runner } = deploy(builder);
    const running = runner.run();
    await (await runner.start("g", { value: "sleeps" })).result();
    const run = await runner.start("g", {}, thread);
    const result = run.result();
    await began.opened;
    void runner.shutdown();
    mayEnd.open();
    await running;
    expect(await getStatus(graph)).toBe("paused");
    await deploy(builder).runner.tick();
    expect([(await result).values.log, runs]).toEqual([["second", "last"], 1]);
  });

  test("a node that blocks the process for longer than its lease keeps its thread", async () => {
    let runs = 0;
    const block = async () => {
      if (runs++ > 0) return;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 400);
      await runner.tick();
    };
    const { graph, runner } = deploy(steps({ block }), {}, { leaseMs: 300 });
    expect([(await graph.invoke({}, thread)).status, runs]).toEqual(["done", 1]);
  });

  test("a queued run that stores no steps still counts as running, and is stored whole at its end", async () => {
    const look = async () => ({ value: await getStatus(graph) });
    const { graph, runner } = deploy(steps({ a: logs, look, b: logs }));
    const run = await runner.start("g", {}, { ...thread, durability: "exit" });
    await runner.tick();
    const values = { log: ["a", "b"], value: "pending" };
    expect([(await run.result()).values, (await deploy(steps({ a: logs })).graph.getState(thread)).values]).toEqual([
      values,
      values,
    ]);
    expect(await collect(graph.getStateHistory(thread))).toHaveLength(2);
  });

  test("in a rolling deploy, an old runner leaves a new graph's runs and threads to a new one", async () => {
    const next = loose({ ...basic, added: lastValue<number>() })
      .addSequence({ nap: () => sleep("1d"), fresh: logs })
      .addEdge(START, "nap");
    const [old, { graph, runner }] = [deploy(steps({ a: logs })).runner, deploy(next)];
    const run = await runner.start("g", { added: 1 }, thread);
    await old.tick();
    void runner.run();
    await run.result();
    await runner.shutdown();
    await graph.endWait(thread);
    await old.tick();
    expect(old.errors).toMatchObject([{ code: "INVALID_INPUT" }, { code: "MIGRATION_NEEDED" }]);
    void deploy(next).runner.run();
    expect((await run.result()).values.log).toEqual(["fresh"]);
  });

  test("rival runners do each piece of work once", async () => {
    const effects: string[] = [];
    const effect = task("effect", (text: string) => void effects.push(text));
    const builder = steps({
      a: async (_: any, r: any) => {
        await effect(`${r.threadId} before`);
        sleep(5);
        return effect(`${r.threadId} ${r.receive("note").data}`);
      },
    });
    const rivals = [deploy(builder), deploy(builder), deploy(builder)];
    for (const { runner } of rivals) void runner.run();
    const ids = Array.from({ length: 30 }, (_, n) => `t${n}`);
    await Promise.all(
      ids.flatMap((threadId, n) => [
        rivals[n % 3]!.runner.start("g", {}, { threadId }),
        rivals[n % 2]!.graph.deliver(note("mail"), { threadId }),
      ]),
    );
    await until(async () => expect(await collect(open().listThreads({ status: "done" }))).toHaveLength(30));
    expect(effects.sort()).toEqual(ids.flatMap((id) => [`${id} before`, `${id} mail`]).sort());
    expect(rivals.flatMap(({ runner }) => runner.errors)).toEqual([]);
  });
});

test("createRunner refuses what it could not serve", async () => {
  const builder = single(logs);
  const graph = builder.compile({ name: "g", ...saved() });
  const make = (options: any) => () => createRunner(options);
  await failure(make({ graphs: { g: builder.compile({ name: "g" }) } }), "MISSING_CHECKPOINTER", "'g'");
  await failure(make({ graphs: { g: builder.compile(saved()) } }), "INVALID_GRAPH", "name");
  await failure(make({ graphs: { g: builder } }), "INVALID_GRAPH", "compile");
  await failure(make({ graphs: { a: graph, b: graph } }), "INVALID_GRAPH", "both");
  await failure(make({ graphs: { graph }, context: { grpah: () => {} } }), "UNKNOWN_GRAPH", "Did you mean");
  await failure(make({ graphs: { graph }, slots: 0 }), "INVALID_OPTION", "slots");
  await failure(make({ graphs: { graph }, schedule: {} }), "INVALID_OPTION", "schedules");
});

test("a run that fails here gives its own error, with its cause", async () => {
  const cause = new Error("boom");
  const graph = single(() => Promise.reject(cause), {}, basic).compile({
    name: "g",
    checkpointer: new MemoryCheckpointer(),
  });
  const sites: unknown[] = [];
  const runner = createRunner({ graphs: { key: graph }, onError: (_, where) => sites.push(where) }) as any;
  const { runId, threadId, result } = await runner.start("key", {});
  await runner.tick();
  expect((await failure(result(), "NODE_FAILED")).cause).toBe(cause);
  expect(sites).toEqual([{ graph: "key", threadId, runId }]);
});
