import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import pg from "pg";
import { PostgresCheckpointer, PostgresStore } from "stepgraph/postgres";
import { checkpointerConformance, storeConformance } from "stepgraph/testing";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import * as scenario from "../durable/fixtures/scenario.js";
import { withstandsProcesses } from "../durable/processes.js";
import { conforms, fixtures } from "../durable/support.js";
import { chain, failure, gate, logs, noop, single, thread } from "../helpers.js";
import { lacksPgBouncer, lacksPostgres, runSql, startPostgres, type TestPostgres } from "../support/postgres.js";
import { findProgram, lacking } from "../support/programs.js";

describe.skipIf(lacksPostgres())("PostgreSQL", () => {
  let server: TestPostgres;
  let schemas = 0;
  const fresh = () => ({ schema: `Our "tables"; $$ '\\ ${schemas++}` });
  beforeAll(async () => {
    // No test cuts the power, and recovery is slow when it has to sync every file.
    server = await startPostgres(["fsync=off"]);
  });
  afterAll(() => server?.stop());

  function opened(source: any = server.url, options: object = fresh()) {
    const checkpointer = new PostgresCheckpointer(source, options);
    onTestFinished(() => checkpointer.close());
    return checkpointer;
  }

  function poolOn(url: string, max: number) {
    const pool = new pg.Pool({ connectionString: url, max });
    onTestFinished(() => pool.end());
    return pool;
  }

  function conformsAt(url: () => string) {
    conforms(checkpointerConformance(() => new PostgresCheckpointer(url(), fresh())));
    conforms(storeConformance((options) => new PostgresStore(url(), { ...options, ...fresh() })));
  }

  describe("with a language's collation, and serializable by default", () => {
    let url: string;
    beforeAll(async () => {
      await runSql(server.url, "CREATE DATABASE strict TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en'");
      await runSql(server.url, "ALTER DATABASE strict SET default_transaction_isolation = serializable");
      url = server.url.replace(/postgres$/, "strict");
    });
    conformsAt(() => url);
  });

  describe.skipIf(lacksPgBouncer())("behind PgBouncer in transaction mode", () => {
    let url: string;
    beforeAll(async () => {
      url = await server.startPgBouncer();
    });
    conformsAt(() => url);
  });

  describe("among processes", () =>
    withstandsProcesses(
      () => server.createDatabase(),
      (target) => new PostgresCheckpointer(target),
    ));

  test.each(fixtures(".postgres.sql"))("%s still opens, and its pause resumes", async (_, fixture) => {
    const url = await server.createDatabase();
    await runSql(url, readFileSync(fixture, "utf8"));
    const store = new PostgresStore(url, scenario.options);
    await scenario.check(opened(url, scenario.options), store).finally(() => store.close());
  });

  test("checkpointers and stores that start at once make one schema between them", async () => {
    const options = fresh();
    const stores = [..."abcd"].map(() => new PostgresStore(server.url, options));
    await Promise.all(
      stores.flatMap((store, index) => [
        store.put([], `${index}`, 1),
        opened(server.url, options).createThread(`${index}`),
      ]),
    );
    expect(await stores[0]!.search([])).toHaveLength(4);
    await Promise.all(stores.map((store) => store.close()));
  });

  test("a role that may not create uses the tables that are there, and newer tables are refused", async () => {
    const url = await server.createDatabase();
    await opened(url, {}).getThread("t");
    await runSql(
      url,
      "CREATE ROLE app LOGIN; GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO app",
    );
    const graphOn = () => single(logs).compile({ checkpointer: opened(url.replace("postgres@", "app@"), {}) });
    expect((await graphOn().invoke({}, thread)).values.log).toEqual(["a"]);
    await runSql(url, "UPDATE stepgraph_format SET version = 2");
    await failure(graphOn().invoke({}, thread), "STORAGE_TOO_NEW", "thread 't'");
  });

  test("a pool that was passed in stays open, and its sessions are unchanged", async () => {
    const pool = poolOn(server.url, 1);
    const checkpointer = opened(pool);
    await chain({ a: logs, b: logs }).compile({ checkpointer }).invoke({}, thread);
    await checkpointer.close();
    expect((await pool.query("SHOW synchronous_commit")).rows).toEqual([{ synchronous_commit: "on" }]);
    expect(pool.listenerCount("error")).toBe(0);
  });

  test("a lease is renewed while the application holds every connection of the pool", async () => {
    const [url, started, finish] = [await server.createDatabase(), gate(), gate()];
    const pool = poolOn(url, 1);
    const hog = async () => {
      const client = await pool.connect();
      started.open();
      await finish.opened;
      client.release();
    };
    const running = single(hog)
      .compile({ checkpointer: opened(pool, {}), leaseMs: 150 })
      .invoke({}, thread);
    await started.opened;
    const expiry = async () => Number((await runSql(url, "SELECT expires_at FROM stepgraph_threads"))[0].expires_at);
    const first = await expiry();
    await expect
      .poll(expiry, { timeout: 20_000 })
      .toBeGreaterThan(first + 150)
      .finally(finish.open);
    expect((await running).status).toBe("done");
  });

  test("a step is one statement", async () => {
    const [pool, statements] = [poolOn(server.url, 1), [] as string[]];
    const checkpointer = opened({
      query: (text: string, values: unknown[]) => statements.push(text) && pool.query(text, values),
    });
    const graph = chain({ a: logs, b: logs, c: logs }).compile({ checkpointer, leaseMs: 600_000 });
    await graph.invoke({}, thread);
    statements.length = 0;
    await graph.invoke({}, thread);
    // The lease, the input, and three steps.
    expect(statements).toHaveLength(5);
  });

  describe("gives a clear error, and the thread carries on, after", () => {
    /** A graph in whose second node something goes wrong, once. Its lease would outlast the test. */
    function troubled(trouble: () => Promise<unknown>, url = server.url) {
      let calls = 0;
      const b = async () => {
        if (calls++ === 0) await trouble();
        return { log: ["b"] };
      };
      return chain({ a: logs, b, c: logs }).compile({ checkpointer: opened(url), leaseMs: 600_000 });
    }
    const carriesOn = async (graph: any) => {
      await expect.poll(() => graph.getState(thread).then(() => true, noop), { timeout: 20_000 }).toBe(true);
      expect((await graph.invoke(null, thread)).values.log).toEqual(["a", "b", "c"]);
    };
    /** A run that is stored for good, and has all its steps ahead. */
    const prepared = async (graph: any) => (await graph.updateState(thread, {}, { asNode: "__start__" })) && graph;

    test.each(["sync", "async"])("a restart, under %s", async (durability) => {
      const [down, failed] = [gate(), gate()];
      let restart: Promise<void> | undefined;
      const graph = await prepared(
        troubled(() => {
          restart = server.crash(() => {
            down.open();
            return failed.opened;
          });
          return down.opened;
        }),
      );
      await failure(graph.invoke(null, { ...thread, durability }), "STORAGE_FAILED", "thread 't'").finally(failed.open);
      await restart;
      await carriesOn(graph);
    });

    test("a connection that drops within a statement", async () => {
      const url = await server.createDatabase();
      const locker = await poolOn(url, 1).connect();
      let calls = 0;
      const lock = async () => {
        if (calls++ === 0) await locker.query("BEGIN; LOCK stepgraph_records");
        return { log: ["b"] };
      };
      const graph = chain({ a: logs, b: lock, c: logs }).compile({ checkpointer: opened(url, {}), leaseMs: 600_000 });
      const failing = failure(graph.invoke({}, thread), "STORAGE_FAILED", "thread 't'", "terminating connection");
      const drop =
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
      await expect.poll(() => runSql(url, drop), { timeout: 20_000 }).toHaveLength(1);
      await locker.query("ROLLBACK");
      locker.release();
      await failing;
      await carriesOn(graph);
    });

    // PostgreSQL treats a limit on the size of files as it does a full disk.
    test.skipIf(lacking(findProgram("prlimit"), "prlimit", "It is part of util-linux."))("a full disk", async () => {
      const pool = poolOn(server.url, 1).on("error", noop);
      const graph = await prepared(
        troubled(async () => {
          const { pid } = (await pool.query("SELECT pg_backend_pid() AS pid")).rows[0];
          execFileSync("prlimit", [`--pid=${pid}`, "--fsize=0"], server.user);
        }, pool as never),
      );
      await failure(graph.invoke(null, thread), "STORAGE_FAILED", "thread 't'", "could not write");
      await carriesOn(graph);
    });
  });

  test("a run whose last commits the database has lost cannot leave a gap", async () => {
    const url = await server.createDatabase();
    let calls = 0;
    const b = async () => {
      if (calls++ === 0)
        await runSql(url, "DELETE FROM stepgraph_records WHERE seq = 2; UPDATE stepgraph_threads SET seq = 1");
      return { log: ["b"] };
    };
    const graph = chain({ a: logs, b }).compile({ checkpointer: opened(url, {}) });
    await failure(graph.invoke({}, thread), "LEASE_LOST", "crashed");
    expect((await graph.invoke(null, thread)).values.log).toEqual(["a", "b"]);
  });

  test("an error does not show the password", async () => {
    const url = server.url.replace("postgres@", "nobody:secret@");
    const error = await failure(opened(url).getThread("t"), "STORAGE_FAILED", "nobody");
    expect(error.message).not.toContain("secret");
    await failure(() => new PostgresCheckpointer(undefined as never), "INVALID_OPTION", "URL");
    await failure(() => new PostgresCheckpointer(url, { schema: "x".repeat(64) }), "INVALID_OPTION", "schema");
  });
});
