import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import pg from "pg";
import { PostgresCheckpointer, PostgresStore } from "stepgraph/postgres";
import { checkpointerConformance, queueConformance, storeConformance } from "stepgraph/testing";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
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

  function poolOn(url: string, max: number, settings?: object) {
    const pool = new pg.Pool({ connectionString: url, max, ...settings });
    onTestFinished(() => pool.end());
    return pool;
  }

  function conformsAt(url: () => any) {
    conforms(
      [checkpointerConformance, queueConformance].flatMap((suite) =>
        suite(() => new PostgresCheckpointer(url(), fresh())),
      ),
    );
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

    test("runs go on where a statement that was prepared on one server connection meets another", async () => {
      const options = fresh();
      const runs = [..."abcdef"].map((threadId) =>
        chain({ a: logs, b: logs, c: logs })
          .compile({ checkpointer: opened(url, options) })
          .invoke({}, { threadId }),
      );
      for (const { values } of await Promise.all(runs)) expect(values.log).toEqual(["a", "b", "c"]);
    });
  });

  describe("on a pool in binary mode, with type parsers of its own", () => {
    let pool: pg.Pool;
    beforeAll(() => {
      const types = { getTypeParser: () => () => "garbage" };
      pool = new pg.Pool({ connectionString: server.url, binary: true, types } as pg.PoolConfig);
    });
    afterAll(() => pool.end());
    conformsAt(() => pool);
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
    await scenario.check(opened(url, { codecs: scenario.options.codecs }), store).finally(() => store.close());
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
    await runSql(url, "UPDATE stepgraph_format SET version = 3");
    await failure(graphOn().invoke({}, thread), "STORAGE_TOO_NEW", "thread 't'");
  });

  test("threads that write at once share statements, and one that the database refuses fails alone", async () => {
    const url = await server.createDatabase();
    const pool = poolOn(url, 4);
    let statements = 0;
    const query = (text: string, values?: unknown[]) => {
      statements++;
      return pool.query(text, values);
    };
    const graph = single(logs).compile({ checkpointer: opened({ query }, {}) });
    const texts = Array.from({ length: 60 }, (_, n) => `'"\\u0000 😀 {${n}}`);
    const runAll = (turn: string) =>
      Promise.allSettled(
        texts.map((text) => graph.invoke({ value: text }, { threadId: turn + text, metadata: { text } })),
      );
    await graph.invoke({}, thread);
    statements = 0;
    expect(await runAll("first")).toMatchObject(texts.map((value) => ({ value: { values: { value } } })));
    expect(statements).toBeLessThan(texts.length);

    await runSql(url, "ALTER TABLE stepgraph_threads ADD CHECK (id NOT LIKE 'second%{7}' OR status IS NULL)");
    const results = await runAll("second");
    expect(results.flatMap((one, n) => (one.status === "rejected" ? [[n, one.reason.code]] : []))).toEqual([
      [7, "STORAGE_FAILED"],
    ]);
    const reader = single(logs).compile({ checkpointer: opened(url, {}) });
    for (const value of texts) expect((await reader.getState({ threadId: `first${value}` })).values.value).toBe(value);
  });

  test("a pool that was passed in stays open, and its sessions are unchanged", async () => {
    const pool = poolOn(server.url, 1);
    const checkpointer = opened(pool);
    await chain({ a: logs, b: logs }).compile({ checkpointer }).invoke({}, thread);
    await checkpointer.close();
    expect((await pool.query("SHOW synchronous_commit")).rows).toEqual([{ synchronous_commit: "on" }]);
    expect((await pool.query("SELECT name FROM pg_prepared_statements")).rows).toEqual([]);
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

  test("a thread whose row another transaction has locked holds up no other", async () => {
    const url = await server.createDatabase();
    const locker = await poolOn(url, 1).connect();
    const locked = gate();
    const arrive = vi.fn(() => locked.opened);
    // No statement times out within this test, so only giving up on the lock lets the others go on.
    const checkpointer = opened(url, { timeoutMs: 600_000 });
    const graph = chain({ a: arrive, b: logs }).compile({ checkpointer, leaseMs: 600_000 });
    const [first, ...others] = ["t0", "t1", "t2"].map((threadId) => graph.invoke({}, { threadId }));
    await expect.poll(() => arrive).toHaveBeenCalledTimes(3);
    await locker.query("BEGIN; SELECT FROM stepgraph_threads WHERE id = 't0' FOR UPDATE");
    locked.open();
    expect((await Promise.all(others)).map(({ values }) => values.log)).toEqual([["b"], ["b"]]);
    await locker.query("ROLLBACK");
    locker.release();
    expect((await first).values.log).toEqual(["b"]);
  });

  test("a connection that the server ends within a statement costs nothing", async () => {
    const url = await server.createDatabase();
    const locker = await poolOn(url, 1).connect();
    const lock = vi.fn(() => locker.query("BEGIN; LOCK stepgraph_records").then(() => ({ log: ["b"] })));
    const running = chain({ a: logs, b: lock, c: logs })
      .compile({ checkpointer: opened(url, {}) })
      .invoke({}, thread);
    const drop =
      "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
    await expect.poll(() => runSql(url, drop), { timeout: 20_000 }).toHaveLength(1);
    await locker.query("ROLLBACK");
    locker.release();
    expect((await running).values.log).toEqual(["a", "b", "c"]);
    expect(lock).toHaveBeenCalledOnce();
  });

  // PostgreSQL treats a limit on the size of files as it does a full disk.
  test.skipIf(lacking(findProgram("prlimit"), "prlimit", "It is part of util-linux."))(
    "a full disk gives a clear error, and the thread carries on",
    async () => {
      const pool = poolOn(server.url, 1).on("error", noop);
      const b = vi.fn(logs).mockImplementationOnce((async () => {
        const { pid } = (await pool.query("SELECT pg_backend_pid() AS pid")).rows[0];
        execFileSync("prlimit", [`--pid=${pid}`, "--fsize=0"], server.user);
        return { log: ["b"] };
      }) as never);
      const graph = chain({ a: logs, b, c: logs }).compile({ checkpointer: opened(pool), leaseMs: 600_000 });
      await failure(graph.invoke({}, thread), "STORAGE_FAILED", "thread 't'", "could not write");
      await expect.poll(() => graph.getState(thread).then(() => true, noop), { timeout: 20_000 }).toBe(true);
      expect((await graph.invoke(null, thread)).values.log).toEqual(["a", "b", "c"]);
    },
  );

  test("a run on a database that went back to before its input cannot leave a gap", async () => {
    const url = await server.createDatabase();
    const b = () => runSql(url, "DELETE FROM stepgraph_records; UPDATE stepgraph_threads SET seq = 0").then(noop);
    const graph = chain({ a: logs, b }).compile({ checkpointer: opened(url, {}) });
    await failure(graph.invoke({}, thread), "LEASE_LOST", "older state");
    expect(await runSql(url, "SELECT * FROM stepgraph_records")).toEqual([]);
  });

  test("tables are looked for only in the first schema of the search path", async () => {
    const url = await server.createDatabase();
    await runSql(url, 'CREATE SCHEMA "Own one"; CREATE SCHEMA shared');
    const on = (path: string) => opened(poolOn(url, 1, { options: `-c search_path=${path}` }), {});
    await on("shared").createThread("theirs");
    const own = on('missing,"Own\\ one",shared');
    expect([await own.getThread("theirs"), await own.createThread("ours")]).toEqual([undefined, true]);
    expect(await runSql(url, 'SELECT id FROM "Own one".stepgraph_threads')).toEqual([{ id: "ours" }]);
  });

  test("a read-only database is read, and refuses a write clearly", async () => {
    const url = await server.createDatabase();
    const graphOn = (source: unknown) => single(logs).compile({ checkpointer: opened(source, {}) });
    await graphOn(url).invoke({}, thread);
    await new PostgresStore(poolOn(url, 1)).put([], "k", 1);
    const pool = poolOn(url, 1, { options: "-c default_transaction_read_only=on" });
    expect((await graphOn(pool).getState(thread)).values.log).toEqual(["a"]);
    expect(await new PostgresStore(pool).search([])).toHaveLength(1);
    await failure(graphOn(pool).invoke({}, thread), "STORAGE_FAILED", "read-only");
  });

  test.each(["LATIN1", "SQL_ASCII"])("a database in %s is refused, and left alone", async (encoding) => {
    const name = encoding.toLowerCase();
    await runSql(server.url, `CREATE DATABASE ${name} TEMPLATE template0 ENCODING '${encoding}'`);
    const url = server.url.replace(/postgres$/, name);
    await failure(opened(url, {}).getThread("t"), "STORAGE_FAILED", encoding, "UTF8");
    await failure(new PostgresStore(poolOn(url, 1)).get([], "k"), "STORAGE_FAILED", encoding);
    expect(await runSql(url, "SELECT 1 FROM pg_tables WHERE tablename LIKE 'stepgraph%'")).toEqual([]);
  });

  test("an error does not show the password", async () => {
    const url = server.url.replace("postgres@", "nobody:secret@");
    const error = await failure(opened(url).getThread("t"), "STORAGE_FAILED", "nobody");
    expect(error.message).not.toContain("secret");
    await failure(() => new PostgresCheckpointer(undefined as never), "INVALID_OPTION", "URL");
    await failure(() => new PostgresCheckpointer(url, { schema: "x".repeat(64) }), "INVALID_OPTION", "schema");
    await failure(() => new PostgresCheckpointer(url, { timeoutMs: 0 }), "INVALID_OPTION", "timeoutMs");
    await failure(() => new PostgresCheckpointer(url, { shema: "a" } as never), "INVALID_OPTION", "'schema'");
    await failure(() => new PostgresStore(url, { ttl: 1 } as never), "INVALID_OPTION", "'ttlMs'");
  });
});
