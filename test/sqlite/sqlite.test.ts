import { execFile } from "node:child_process";
import { cpSync, existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { promisify } from "node:util";
import { DatabaseSync } from "@photostructure/sqlite";
import { Command } from "stepgraph";
import { SqliteCheckpointer, SqliteStore } from "stepgraph/sqlite";
import { checkpointerConformance, queueConformance, storeConformance } from "stepgraph/testing";
import { describe, expect, test } from "vitest";
import { openWithWasm } from "../../src/dev/server/wasm-sqlite.js";
import { check, options } from "../durable/fixtures/scenario.js";
import { withstandsProcesses } from "../durable/processes.js";
import { conforms, fixtures, scratchFiles } from "../durable/support.js";
import { chain, collect, failure, logs, noop, single, thread } from "../helpers.js";
import { lacksNativeSqlite, lacksNode, otherNodes } from "../support/programs.js";

const Better: any = lacksNativeSqlite() ? undefined : createRequire(import.meta.url)("better-sqlite3");
const path = scratchFiles();
const readPragma = (database: any, name: string) => database.prepare(`PRAGMA ${name}`).get()[name];
const run = promisify(execFile);
const graphOn = (source: any) => chain({ a: logs, b: logs }).compile({ checkpointer: new SqliteCheckpointer(source) });

describe.each([
  ["a path", () => path()],
  ...(Better ? [["better-sqlite3, with BigInts", () => new Better(":memory:").defaultSafeIntegers()] as const] : []),
  ["the inspector's WebAssembly", () => openWithWasm(path())],
  ["@photostructure/sqlite", () => new DatabaseSync(":memory:")],
])("on %s", (_, source) => {
  conforms(
    [checkpointerConformance, queueConformance].flatMap((suite) => suite(() => new SqliteCheckpointer(source()))),
  );
  conforms(storeConformance((options) => new SqliteStore(source(), options)));
});

describe("the driver", () => {
  /** A copy of the built package, beside which no other is installed. */
  function bare() {
    const folder = path("app");
    for (const name of ["dist", "package.json"])
      cpSync(join(import.meta.dirname, "../..", name), join(folder, name), { recursive: true });
    cpSync(join(import.meta.dirname, "conformance.mjs"), join(folder, "conformance.mjs"));
    return folder;
  }

  for (const major of [22, 24]) {
    test.skipIf(lacksNode(major))(`is Node ${major}'s own`, { timeout: 120_000 }, async () => {
      const folder = bare();
      expect((await run(otherNodes().get(major)!, [join(folder, "conformance.mjs"), folder])).stdout).toMatch(
        /^[1-9]\d+ passed/,
      );
    });
  }

  test.runIf(process.version.startsWith("v20"))("is named by the error, where there is none", async () => {
    const script = `const { SqliteCheckpointer } = require("stepgraph/sqlite");
      try { new SqliteCheckpointer("a.db") } catch (error) { console.log(error.code, error.message) }`;
    const { stdout } = await run(process.execPath, ["-e", script], { cwd: bare(), env: {} });
    expect(stdout).toMatch(/^MISSING_DRIVER .*npm install @photostructure\/sqlite/);
  });
});

describe("among processes", () => withstandsProcesses(path, (target) => new SqliteCheckpointer(target)));

test.each(fixtures(".sqlite"))("%s still opens, and its pause resumes", async (_, fixture) => {
  const copy = path();
  cpSync(fixture, copy);
  await check(new SqliteCheckpointer(copy, { codecs: options.codecs }), new SqliteStore(copy, options));
});

test("a path's folders are made, and a path that is no database is refused and left alone", async () => {
  const [deep, notes, folder] = [join(path("a"), "b", "threads.db"), path("txt"), path("folder")];
  await graphOn(deep).invoke({}, thread);
  expect(existsSync(deep)).toBe(true);
  writeFileSync(notes, "my notes ".repeat(100));
  await failure(graphOn(notes).invoke({}, thread), "STORAGE_FAILED", "thread 't'", "not a database");
  expect(readFileSync(notes, "utf8")).toBe("my notes ".repeat(100));
  mkdirSync(folder);
  await failure(() => graphOn(folder), "STORAGE_FAILED", folder);
  for (const source of ["", undefined, {}]) await failure(() => graphOn(source), "INVALID_OPTION", "a path");
});

test("a database that was passed in stays open, with its own settings and transactions", async () => {
  const database = new DatabaseSync(path());
  database.exec("PRAGMA synchronous = 3; CREATE TABLE mine (a)");
  const [checkpointer, store] = [new SqliteCheckpointer(database), new SqliteStore(database)];
  const graph = single(logs).compile({ checkpointer });
  await Promise.all([graph.invoke({}, thread), store.put([], "k", 1)]);
  database.exec("BEGIN; INSERT INTO mine VALUES (1)");
  await failure(graph.invoke({}, thread), "STORAGE_FAILED", "transaction");
  database.exec("COMMIT");
  await Promise.all([checkpointer.close(), store.close()]);
  expect([readPragma(database, "synchronous"), database.prepare("SELECT a FROM mine").all()]).toEqual([3, [{ a: 1 }]]);
  expect(readPragma(database, "fullfsync")).toBe(1);
  await failure(graph.getState(thread), "STORAGE_FAILED", "closed");
});

test.each([
  ...(Better ? [["better-sqlite3", (file: string) => new Better(file, { readonly: true })] as const] : []),
  ["@photostructure/sqlite", (file: string) => new DatabaseSync(file, { readOnly: true })],
])("a backup that %s opened read-only is read, and refuses a write clearly", async (_, open) => {
  const [database, backup] = [new DatabaseSync(path()), path()];
  await Promise.all([graphOn(database).invoke({}, thread), new SqliteStore(database).put([], "k", 1)]);
  database.prepare("VACUUM INTO ?").run(backup);
  expect((await graphOn(open(backup)).getState(thread)).values.log).toEqual(["a", "b"]);
  expect(await new SqliteStore(open(backup)).search([])).toHaveLength(1);
  await failure(graphOn(open(backup)).invoke({}, thread), "STORAGE_FAILED", "readonly");
});

test("the inspector's WebAssembly and a driver each read what the other left in mid-flight", async () => {
  // A copy of an open database's files is what a process that is killed leaves.
  const copyFiles = (from: string) => {
    const to = path();
    for (const suffix of ["", "-wal"]) cpSync(from + suffix, to + suffix);
    return to;
  };
  const first = path();
  await graphOn(first).invoke({}, thread);
  const second = copyFiles(first);
  await graphOn(openWithWasm(second)).invoke({}, thread);
  expect((await graphOn(copyFiles(second)).getState(thread)).values.log).toEqual([..."abab"]);
});

test("a database in UTF-16, which would sort ids otherwise, is refused", async () => {
  const database = new DatabaseSync(path());
  database.exec("PRAGMA encoding = 'UTF-16le'; CREATE TABLE mine (a)");
  await failure(graphOn(database).getState(thread), "STORAGE_FAILED", "UTF-16le");
});

test("a driver may give null for no row", async () => {
  const database = new DatabaseSync(":memory:");
  const prepare = (sql: string) => {
    const statement = database.prepare(sql);
    const [run, all] = [statement.run.bind(statement), statement.all.bind(statement)];
    return { run, all, get: (...values: unknown[]) => statement.get(...values) ?? null };
  };
  const graph = graphOn({ prepare, exec: (sql: string) => database.exec(sql) });
  expect([await graph.getState(thread), (await graph.invoke({}, thread)).status]).toEqual([undefined, "done"]);
});

test.runIf(Better)("writes of one turn of the event loop share the one commit that waits for the disk", async () => {
  const statements: unknown[] = [];
  const database = new Better(path(), { verbose: (sql: string) => statements.push(sql) });
  database.exec("PRAGMA synchronous = 1");
  const graph = graphOn(database);
  const durable = () => statements.splice(0).filter((sql) => sql === "PRAGMA synchronous = 2").length;
  await graph.invoke({}, thread);
  // The thread's first commit, and the run's last.
  expect(durable()).toBe(2);
  await graph.invoke({}, thread);
  expect(durable()).toBe(1);
  const checkpointer = new SqliteCheckpointer(database);
  await Promise.all([..."abcdefgh"].map((threadId) => checkpointer.createThread(threadId)));
  expect(durable()).toBe(1);
});

test("a full disk stops the run with a clear error, and the thread carries on", async () => {
  const database = new DatabaseSync(path());
  const fill = ({ log }: any) => ({ log: ["x".repeat(100_000) + log.length] });
  const graph = chain({ a: logs, b: fill, c: fill }).compile({ checkpointer: new SqliteCheckpointer(database) });
  for (const durability of ["sync", "async", "exit"]) {
    const options = { threadId: durability, durability };
    await graph.updateState(options, { log: ["start"] }, { asNode: "__start__" });
    database.exec(`PRAGMA max_page_count = ${Number(readPragma(database, "page_count")) + 5}`);
    await failure(graph.invoke(null, options), "STORAGE_FAILED", `thread '${durability}'`, "disk is full");
    database.exec("PRAGMA max_page_count = 1000000");
    expect((await graph.invoke(null, options)).values.log.map((one: string) => one.at(-1))).toEqual([..."ta23"]);
  }
});

test("a chat takes at most twice its text on disk, among other chats", async () => {
  const file = path();
  const checkpointer = new SqliteCheckpointer(file);
  const message = (role: string) => ({ log: [{ role, content: "x".repeat(1000) }] });
  const graph = single(() => message("assistant")).compile({ checkpointer });
  for (let turn = 0; turn < 100; turn++)
    await Promise.all([..."abc"].map((threadId) => graph.invoke(message("user"), { threadId })));
  await checkpointer.close();
  expect(statSync(file).size).toBeLessThan(2 * 3 * 200_000);
});

test("expired items are swept out of the file", async () => {
  const database = new DatabaseSync(":memory:");
  await new SqliteStore(database).put([], "old", 1, { ttlMs: 1 });
  await expect.poll(() => new SqliteStore(database).get([], "old")).toBeUndefined();
  await new SqliteStore(database).put([], "new", 1);
  expect(database.prepare("SELECT count(*) AS items FROM stepgraph_items").get()).toEqual({ items: 1 });
});

describe("names the thread and writes nothing, when it meets", () => {
  test.each([
    ["newer tables", "UPDATE stepgraph_format SET version = 3", "STORAGE_TOO_NEW"],
    [
      "a newer record",
      "UPDATE stepgraph_records SET text = '3' || substr(text, 2) WHERE key & 255 = 2",
      "STORAGE_TOO_NEW",
    ],
    ["a changed record", "UPDATE stepgraph_records SET text = replace(text, 'start', 'stark')", "STORAGE_DAMAGED"],
    [
      "a record that is cut short",
      "UPDATE stepgraph_records SET text = substr(text, 1, 30) WHERE key & 255 = 2",
      "STORAGE_DAMAGED",
    ],
    [
      "bytes in place of a record",
      "UPDATE stepgraph_records SET text = x'00ff' WHERE key & 255 = 2",
      "STORAGE_DAMAGED",
    ],
    ["no first record", "DELETE FROM stepgraph_records WHERE key & 255 = 1", "STORAGE_DAMAGED"],
    ["a gap", "DELETE FROM stepgraph_records WHERE key & 255 = 2", "STORAGE_DAMAGED"],
    ["no last record", "DELETE FROM stepgraph_records WHERE key & 255 = 3", "STORAGE_DAMAGED"],
    ["no record at all", "DELETE FROM stepgraph_records", "STORAGE_DAMAGED"],
  ])("%s", async (_, sql, code) => {
    const database = new DatabaseSync(":memory:");
    await graphOn(database).invoke({ log: ["start"] }, thread);
    const records = () => database.prepare("SELECT * FROM stepgraph_records").all();
    database.exec(sql);
    const before = records();
    const graph = graphOn(database);
    for (const attempt of [
      () => graph.getState(thread),
      () => collect(graph.getStateHistory(thread)),
      () => graph.invoke({}, thread),
      () => graph.invoke(new Command({ resume: 1 }), thread),
      () => graph.updateState(thread, {}),
      () => new SqliteCheckpointer(database).prune({ ...thread, keepLast: 1 }),
    ])
      await failure(attempt, code, /thread 't'/i);
    expect(records()).toEqual(before);
  });
});

test("a damaged thread keeps no other from being pruned, and can be deleted", async () => {
  const database = new DatabaseSync(":memory:");
  const checkpointer = new SqliteCheckpointer(database);
  await graphOn(database).invoke({}, { threadId: "bad" });
  database.exec("UPDATE stepgraph_records SET text = ''");
  await graphOn(database).invoke({}, thread);
  await failure(checkpointer.prune({ keepLast: 1 }), "STORAGE_DAMAGED", "'bad'");
  expect(await collect(single(noop).compile({ checkpointer }).getStateHistory(thread))).toHaveLength(1);
  await checkpointer.deleteThread("bad");
  await checkpointer.prune({ keepLast: 1 });
});
