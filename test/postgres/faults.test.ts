import { setTimeout as wait } from "node:timers/promises";
import pg from "pg";
import { PostgresCheckpointer, PostgresStore } from "stepgraph/postgres";
import { afterAll, beforeAll, describe, expect, type TestContext, test } from "vitest";
import { aborted, chain, collect, failure, gate, logs, noop, single, thread } from "../helpers.js";
import { lacksPostgres, runSql, startPostgres, type TestPostgres } from "../support/postgres.js";
import { startProxy } from "../support/proxy.js";

const FAULTS = ["reset before", "reset after", "mute before", "mute after"] as const;

/** A graph of the nodes a, b and c, in which b does something. `calls` lists the nodes that ran. */
function createChain(checkpointer: PostgresCheckpointer, during: (runtime: any) => unknown, leaseMs?: number) {
  const calls: string[] = [];
  const node = async (state: unknown, runtime: any) => {
    calls.push(runtime.node);
    if (runtime.node === "b") await during(runtime);
    return logs(state, runtime);
  };
  return { calls, graph: chain({ a: node, b: node, c: node }).compile({ checkpointer, leaseMs }) };
}

describe.skipIf(lacksPostgres())("PostgreSQL", () => {
  describe.concurrent("through a proxy", () => {
    let server: TestPostgres;
    let schemas = 0;
    beforeAll(async () => {
      server = await startPostgres(["fsync=off"]);
    });
    afterAll(() => server?.stop());

    /** A checkpointer and a store behind a proxy, on a pool with no limits of its own, and a checkpointer with none. */
    async function setUp({ onTestFinished }: TestContext, timeoutMs?: number, max = 10) {
      const [proxy, schema] = [await startProxy(server.url), `proxied${schemas++}`];
      const pool = new pg.Pool({ connectionString: proxy.url, max }).on("error", noop);
      const checkpointer = new PostgresCheckpointer(pool, { schema, timeoutMs });
      const store = new PostgresStore(pool, { schema, timeoutMs });
      const direct = new PostgresCheckpointer(server.url, { schema });
      onTestFinished(async () => {
        await proxy.stop();
        await Promise.all([checkpointer.close(), store.close(), direct.close(), pool.end()]);
      });
      await direct.getThread("t");
      // All of the pool's connections are open, so that a fault leaves dead ones behind.
      await Promise.all(Array.from({ length: max }, () => pool.query("SELECT pg_sleep(0.02)")));
      await Promise.all([checkpointer.getThread("t"), store.get([], "k")]);
      const expectStored = async (log: string[]) =>
        expect(await single(noop).compile({ checkpointer: direct }).getState(thread)).toMatchObject({
          values: { log },
        });
      return { proxy, checkpointer, store, direct, expectStored };
    }

    for (const fault of FAULTS) {
      test.for([
        ["the claim", /_acquire/],
        ["the input", /_append/],
        ["a step", /_append.*\["b"\]/s],
        ["the last commit", /_append.*done/s],
      ] as const)(`a ${fault} %s costs nothing`, async ([, pattern], context) => {
        const { proxy, checkpointer, expectStored } = await setUp(context, 500);
        const { graph, calls } = createChain(checkpointer, noop);
        proxy.trap(pattern, fault);
        await graph.invoke({ log: ["in"] }, thread);
        expect([calls, proxy.armed()]).toEqual([["a", "b", "c"], 0]);
        await expectStored(["in", "a", "b", "c"]);
        // The thread was let go.
        await checkpointer.deleteThread("t");
      });

      test(`a ${fault} a read, a deletion or a put costs nothing`, async (context) => {
        const { proxy, checkpointer, store, direct } = await setUp(context, 500);
        await createChain(direct, noop).graph.invoke({}, thread);
        for (const pattern of [/FROM \S+_records/, /_remove/, /INSERT INTO \S+_items/, /SELECT id.*_items/])
          proxy.trap(pattern, fault);
        expect((await createChain(checkpointer, noop).graph.getState(thread)).values.log).toEqual(["a", "b", "c"]);
        await checkpointer.deleteThread("t");
        await store.put([], "k", 1);
        expect([(await store.get([], "k"))?.value, await direct.getThread("t"), proxy.armed()]).toEqual([
          1,
          undefined,
          0,
        ]);
      });

      test(`a ${fault} an update never applies it twice`, async (context) => {
        const { proxy, store } = await setUp(context, 500);
        await store.put([], "k", 1);
        proxy.trap(/UPDATE \S+_items/, fault);
        const updating = store.update<number>([], "k", (count = 0) => count + 1);
        if (fault.endsWith("before")) expect(await updating).toBe(2);
        else await failure(updating, "STORAGE_FAILED", "may or may not");
        expect((await store.get([], "k"))?.value).toBe(2);
      });
    }

    test("a write that was given up, and arrives after later ones, undoes none of them", async (context) => {
      const { proxy, checkpointer, store, expectStored } = await setUp(context, 500);
      const writes: [RegExp, () => Promise<unknown>][] = [
        [/INSERT INTO \S+_items/, () => store.put([], "k", "old")],
        [/DELETE FROM \S+_items/, () => store.delete([], "k")],
        [/INSERT INTO \S+_threads/, () => checkpointer.createThread("gone")],
        [/_append/, () => createChain(checkpointer, noop).graph.invoke({}, thread)],
        [/SET metadata/, () => checkpointer.updateThread("t", { metadata: { by: "old" } })],
      ];
      for (const [pattern, write] of writes) {
        proxy.trap(pattern, "hold");
        await write();
      }
      await store.put([], "k", "new");
      await checkpointer.deleteThread("gone");
      await checkpointer.updateThread("t", { metadata: { by: "new" } });
      expect(await proxy.deliver()).toHaveLength(writes.length);
      expect((await store.get([], "k"))?.value).toBe("new");
      expect(await collect(checkpointer.listThreads())).toMatchObject([{ threadId: "t", metadata: { by: "new" } }]);
      await expectStored(["a", "b", "c"]);
    });

    test("a run keeps its thread when all open connections go silent", async (context) => {
      const { proxy, checkpointer, direct, expectStored } = await setUp(context);
      const rival = createChain(direct, noop).graph;
      const during = async () => {
        proxy.mute();
        await wait(3_500);
        await failure(rival.invoke(null, thread), "THREAD_BUSY");
      };
      await createChain(checkpointer, during, 3_000).graph.invoke({}, thread);
      await expectStored(["a", "b", "c"]);
    });

    test("a slow network only makes a run slow", async (context) => {
      const { proxy, checkpointer, expectStored } = await setUp(context);
      proxy.delay(250);
      await createChain(checkpointer, () => wait(2_000), 2_000).graph.invoke({}, thread);
      await expectStored(["a", "b", "c"]);
    });

    for (const how of ["refusing", "silent"] as const) {
      test(`a short ${how} partition costs nothing, also where it leaves the pool's one place blocked`, async (context) => {
        const { proxy, checkpointer, expectStored } = await setUp(context, 500, 1);
        const { graph, calls } = createChain(checkpointer, () => {
          proxy.partition(how);
          setTimeout(proxy.heal, 1_500);
        });
        await graph.invoke({}, thread);
        expect(calls).toEqual(["a", "b", "c"]);
        await expectStored(["a", "b", "c"]);
      });

      test(`in a long ${how} partition, a run is aborted before another gets its thread`, async (context) => {
        const { proxy, checkpointer, direct, expectStored } = await setUp(context, 1_000);
        const [events, cut] = [[] as string[], gate()];
        const during = async ({ signal }: any) => {
          proxy.partition(how);
          cut.open();
          await aborted(signal);
          events.push("aborted");
          throw signal.reason;
        };
        const first = createChain(checkpointer, during, 4_000).graph.invoke({}, thread);
        const failing = failure(first, "STORAGE_FAILED", "thread 't'");
        await cut.opened;
        await createChain(direct, () => events.push("taken")).graph.invoke(null, { ...thread, whenBusy: "wait" });
        await failing;
        expect(events).toEqual(["aborted", "taken"]);
        await expectStored(["a", "b", "c"]);
      });

      test(`in a ${how} partition, every call ends`, async (context) => {
        const { proxy, checkpointer, store } = await setUp(context, 500);
        const { graph } = createChain(checkpointer, noop);
        const bare = new pg.Pool({ connectionString: proxy.url }).on("error", noop);
        const others = [proxy.url, { query: (text: string, values?: unknown[]) => bare.query(text, values) }].map(
          (source) => new PostgresCheckpointer(source, { timeoutMs: 500 }),
        );
        proxy.partition(how);
        const calls = [
          graph.invoke({}, thread),
          graph.getState(thread),
          checkpointer.createThread("u"),
          checkpointer.prune({ keepLast: 1 }),
          store.search([]),
          store.update([], "k", String),
          ...others.map((other) => other.getThread("t").finally(() => other.close())),
        ];
        await Promise.all(calls.map((call) => failure(call, "STORAGE_FAILED")));
      });
    }

    test.for([/_acquire/, /FROM \S+_records/])("an abort ends the wait for %s", async (pattern, context) => {
      const { proxy, checkpointer, direct } = await setUp(context, 600_000);
      await createChain(direct, noop).graph.invoke({}, thread);
      const [{ graph }, controller] = [createChain(checkpointer, noop, 600_000), new AbortController()];
      proxy.trap(pattern, "mute after");
      const failing = failure(graph.invoke({}, { ...thread, signal: controller.signal }), "ABORTED");
      while (proxy.armed() > 0) await wait(10);
      await wait(100);
      controller.abort();
      await failing;
      expect((await graph.invoke({}, thread)).status).toBe("done");
    });
  });

  describe("through a crash of the server", () => {
    let server: TestPostgres;
    beforeAll(async () => {
      // The WAL writer sleeps for so long that the crash loses every commit that did not wait for it.
      server = await startPostgres(["fsync=off", "wal_writer_delay=10s", "bgwriter_delay=10s", "autovacuum=off"]);
    });
    afterAll(() => server?.stop());

    async function open({ onTestFinished }: TestContext, url?: string) {
      url ??= await server.createDatabase();
      const checkpointer = new PostgresCheckpointer(url);
      onTestFinished(() => checkpointer.close());
      return { url, checkpointer };
    }
    const countRecords = async (url: string) => (await runSql(url, "SELECT * FROM stepgraph_records")).length;

    test.for(["sync", "async"])("a run under %s writes again what the crash lost", async (durability, context) => {
      const { url, checkpointer } = await open(context);
      let left = 0;
      const { graph, calls } = createChain(
        checkpointer,
        async () => {
          await expect.poll(() => countRecords(url)).toBe(2);
          await server.crash();
          left = await countRecords(url);
        },
        60_000,
      );
      await graph.invoke({ log: ["in"] }, { ...thread, durability });
      expect(calls).toEqual(["a", "b", "c"]);
      // Under "async", the first step can share the input's commit.
      if (durability === "sync") expect(left).toBe(1);
      const other = createChain((await open(context, url)).checkpointer, noop).graph;
      expect((await other.getState(thread)).values.log).toEqual(["in", "a", "b", "c"]);
    });

    test("a run waits for the server to come back, and claims again a lease that the crash lost", async (context) => {
      const { checkpointer } = await open(context);
      const down = gate();
      let restart: Promise<void> | undefined;
      const during = () => {
        restart = server.crash(() => Promise.all([down.open(), wait(300)]));
        return down.opened;
      };
      const { graph, calls } = createChain(checkpointer, during, 60_000);
      await graph.invoke({}, { ...thread, durability: "exit" });
      await restart;
      expect([calls, (await graph.getState(thread)).values.log]).toEqual([[..."abc"], [..."abc"]]);
    });

    test.for([0, 1])("a taskId outlasts a crash that the run does not, after %i turns", async (turns, context) => {
      const { url, checkpointer } = await open(context);
      if (turns > 0) await createChain(checkpointer, noop).graph.invoke({}, thread);
      const [ids, request] = [[] as string[], { ...thread, requestId: "order", whenBusy: "wait" }];
      const dies = async ({ taskId }: any) => {
        ids.push(taskId);
        await server.crash(() => checkpointer.close());
      };
      await failure(createChain(checkpointer, dies, 1_000).graph.invoke({ log: ["pay"] }, request), "STORAGE_FAILED");
      const { graph } = createChain((await open(context, url)).checkpointer, ({ taskId }) => ids.push(taskId));
      expect((await graph.getState(thread)).values.log.at(-1)).toBe("pay");
      await graph.invoke({ log: ["pay"] }, request);
      await graph.invoke({ log: ["other work"] }, thread);
      expect([ids.length, ids[1] === ids[0], ids[2] === ids[0]]).toEqual([3, true, false]);
    });
  });
});
