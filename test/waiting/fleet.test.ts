import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import fc from "fast-check";
import type { Checkpointer } from "stepgraph";
import { PostgresCheckpointer } from "stepgraph/postgres";
import { createRunner } from "stepgraph/runner";
import { SqliteCheckpointer } from "stepgraph/sqlite";
import { afterAll, afterEach, beforeAll, describe, expect, test, vi } from "vitest";
import * as scenario from "../durable/fixtures/scenario.js";
import { finish } from "../durable/fixtures/waiting/scenario.js";
import { fixtures, scratchFiles } from "../durable/support.js";
import { collect, failure, noop, sleep } from "../helpers.js";
import { lacksPostgres, runSql, startPostgres, type TestPostgres } from "../support/postgres.js";
import { steps } from "./support.js";

const THREADS = 1_000;
const LOG = ["before", "one", "late", "two", "none"];

const children = new Set<ChildProcess>();
const opened: Checkpointer[] = [];
afterEach(async () => {
  for (const child of children) child.kill("SIGKILL");
  children.clear();
  for (const checkpointer of opened.splice(0)) await checkpointer.close();
});

const until = <T>(check: () => T | Promise<T>) => vi.waitFor(check, { timeout: 240_000, interval: 50 });

/** A frozen runner may hold SQLite's lock for longer than a call waits. The call is then sent again, as a client would. */
const insist = (call: () => Promise<unknown>): Promise<unknown> =>
  call().catch((error) => (error.cause?.message === "database is locked" ? insist(call) : Promise.reject(error)));

function startRunner(...args: string[]) {
  const child = spawn(process.execPath, [join(import.meta.dirname, "fleet-runner.mjs"), ...args], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  children.add(child);
  const lines: string[] = [];
  createInterface(child.stdout).on("line", (line) => lines.push(line));
  return { child, lines, ended: once(child, "close").then(([code, signal]) => signal ?? code) };
}

/** What a process that only accepts work has of a graph. */
function connect(target: string, name: string) {
  const options = { codecs: scenario.options.codecs };
  const checkpointer = target.startsWith("postgres:")
    ? new PostgresCheckpointer(target, options)
    : new SqliteCheckpointer(target, options);
  opened.push(checkpointer);
  const graph = steps({ a: noop }).compile({ name, checkpointer });
  return { checkpointer, graph, runner: createRunner({ graphs: { graph } }) as any };
}

function withRealRunners(create: () => Promise<string> | string, createFormat1: () => Promise<string> | string) {
  test("three runners that are killed, frozen and restarted serve 1,000 threads exactly", {
    timeout: 600_000,
  }, async () => {
    const target = await create();
    const { checkpointer, graph, runner } = connect(target, "work");
    const live = [startRunner(target), startRunner(target), startRunner(target)];
    const lives = [...live];
    const threadIds = Array.from({ length: THREADS }, (_, n) => `t${n}`);
    const deliver = (threadId: string, data: string) =>
      Promise.all([1, 2].map(() => insist(() => graph.deliver({ name: "note", data }, { threadId, requestId: data }))));

    // The work comes in ten waves. Each has a fault, at a moment when the runner that it hits is at work.
    const faults = fc.sample(fc.noBias(fc.record({ victim: fc.nat(2), after: fc.nat(30) })), { seed: 15, numRuns: 10 });
    const thaws: Promise<unknown>[] = [];
    for (const [wave, { victim, after }] of faults.entries()) {
      const [ids, { child, lines }] = [threadIds.slice(wave * 100, wave * 100 + 100), live[victim]!];
      await until(() => expect(lines).toContain("ready"));
      const seen = lines.length;
      const sending = ids.map(async (threadId, n) => {
        if (n % 2) await deliver(threadId, "one");
        await insist(() => runner.start("graph", {}, { threadId, requestId: "start" }));
        await sleep(n * 20);
        await deliver(threadId, "one");
        await deliver(threadId, "two");
      });
      await vi
        .waitFor(() => expect(lines.length).toBeGreaterThan(seen + after), { timeout: 1_500, interval: 1 })
        .catch(noop);
      if (wave % 3 === 1) {
        child.kill("SIGSTOP");
        thaws.push(sleep(2_500).then(() => child.kill("SIGCONT")));
      } else {
        child.kill(wave === 5 ? "SIGTERM" : "SIGKILL");
        live[victim] = startRunner(target);
        lives.push(live[victim]);
      }
      await Promise.all(sending);
    }
    await Promise.all(thaws);
    const listDone = async () =>
      (await collect(checkpointer.listThreads({ status: "done" }))).filter(({ metadata }) => !metadata.schedule);
    await vi.waitFor(async () => expect(await listDone()).toHaveLength(THREADS), { timeout: 240_000, interval: 500 });
    for (const { child, lines } of live)
      await until(() => expect(lines).toContain("ready")).then(() => child.kill("SIGTERM"));
    expect(await Promise.all(live.map(({ ended }) => ended))).toEqual([0, 0, 0]);

    for (const threadId of threadIds)
      expect(await graph.getState({ threadId })).toMatchObject({ status: "done", values: { log: LOG }, mail: [] });
    const lines = lives.flatMap((life) => life.lines);
    const effects = lines.filter((line) => /^effect t\d/.test(line));
    expect(new Set(effects)).toEqual(new Set(threadIds.flatMap((id) => LOG.map((name) => `effect ${id} ${name}`))));
    // Only a task that was under way at a fault runs again, and a runner has 20 slots.
    expect(effects.length - THREADS * LOG.length).toBeLessThanOrEqual(20 * faults.length);
    expect(lines.filter((line) => line.startsWith("error") && !/LEASE_LOST|STORAGE_FAILED/.test(line))).toEqual([]);

    const firings = await collect(checkpointer.listThreads({ metadata: { schedule: "tock" } }));
    expect(firings.length).toBeGreaterThan(3);
    expect(new Set(firings.map(({ metadata }) => metadata.scheduledAt)).size).toBe(firings.length);
    for (const { threadId, status } of firings)
      if (status === "done") expect((await graph.getState({ threadId })).values.log).toEqual(["tock"]);
  });

  test("a run that keeps killing its process is given up", { timeout: 300_000 }, async () => {
    const target = await create();
    const { runner, graph } = connect(target, "poison");
    const run = await runner.start("graph", {});
    for (let life = 0; life < 6; life++) expect(await startRunner(target, "poison").ended).toBe("SIGKILL");
    const last = startRunner(target, "poison");
    await failure(run.result(), "TOO_MANY_CRASHES", "6 times");
    await until(() => expect(last.lines).toEqual(["ready", "error TOO_MANY_CRASHES"]));
    expect(await graph.getState({ threadId: run.threadId })).toMatchObject({ status: "failed", next: ["a"] });
  });

  test("a database of format 1 is read as it is, and upgraded by several processes at once", {
    timeout: 300_000,
  }, async () => {
    const target = await createFormat1();
    const { checkpointer, graph } = connect(target, "work");
    const before = await collect(checkpointer.listThreads());
    const [{ threadId }] = before as [{ threadId: string }];
    expect((await graph.getState({ threadId })).mail).toEqual([]);
    const rivals = [1, 2, 3, 4].map(() => startRunner(target));
    await until(() => expect(rivals.flatMap(({ lines }) => lines)).toContain("ready"));
    const runs = await Promise.all([1, 2, 3].map(() => connect(target, "work").runner.start("graph", {})));
    for (const run of runs)
      await until(async () => expect((await checkpointer.getThread(run.threadId))?.status).toBe("paused"));
    for (const { child, lines } of rivals)
      await until(() => expect(lines).toContain("ready")).then(() => child.kill("SIGTERM"));
    expect(await Promise.all(rivals.map(({ ended }) => ended))).toEqual([0, 0, 0, 0]);
    expect(rivals.flatMap(({ lines }) => lines).filter((line) => line.startsWith("error"))).toEqual([]);
    expect(await collect(checkpointer.listThreads())).toEqual(expect.arrayContaining(before));
  });
}

const findFormat1 = (ending: ".sqlite" | ".postgres.sql") =>
  fixtures(ending).find(([name]) => name.startsWith("format-1"))![1];

describe("on SQLite", () => {
  const createPath = scratchFiles();
  test.each(fixtures(".sqlite", "waiting"))("the waits and queued runs of %s carry on", async (_, fixture) => {
    const path = createPath();
    copyFileSync(fixture, path);
    await finish(connect(path, "any").checkpointer);
  });

  withRealRunners(createPath, () => {
    const path = createPath();
    copyFileSync(findFormat1(".sqlite"), path);
    return path;
  });
});

describe.skipIf(lacksPostgres())("on PostgreSQL", () => {
  let server: TestPostgres;
  beforeAll(async () => {
    server = await startPostgres(["fsync=off"]);
  });
  afterAll(() => server.stop());
  test.each(fixtures(".postgres.sql", "waiting"))("the waits and queued runs of %s carry on", async (_, fixture) => {
    const url = await server.createDatabase();
    await runSql(url, readFileSync(fixture, "utf8"));
    await finish(connect(url, "any").checkpointer);
  });

  withRealRunners(
    () => server.createDatabase(),
    async () => {
      const url = await server.createDatabase();
      await runSql(url, readFileSync(findFormat1(".postgres.sql"), "utf8"));
      return url;
    },
  );
});
